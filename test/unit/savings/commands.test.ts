import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { serveApi } from "../../../src/api/io/serve.ts";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { findIncident } from "../../../src/savings/incident.ts";
import { readRecord } from "../../../src/savings/record-store.ts";
import { segmentAround } from "../../../src/savings/segments.ts";
import { explainNoSavings } from "../../../src/savings/tally.ts";
import { HOUR } from "../../../src/series/time.ts";
import { NOW, portsWith } from "../../support/api.ts";
import { forewarm, scratchFolder } from "../../support/cli.ts";
import { addIdleHours, computeSavings, recordedMorning } from "../../support/record.ts";
import { ID, scenario, timeOf } from "../../support/scenario.ts";

const { world, worker } = await recordedMorning();
const { url, close } = await serveApi(world, 0);
afterAll(close);

const textOf = async (...args) => (await forewarm(...args, "--api", url)).stdout;
const jsonOf = async (...args) => JSON.parse(await textOf(...args, "--json"));

const record = await readRecord(world.table, ID, { from: timeOf("08:40"), to: timeOf("10:00") });
const [setup] = record.setups;
const withSettings = (settings) => ({
  ...record,
  setups: [{ ...setup, settings: { ...setup.settings, ...settings } }],
});

describe("savings", () => {
  test("gives the replica-hours that really ran, and for KEDA alone what a twin in observe mode ran", async () => {
    const { targets } = await jsonOf("savings", "--last", "1d");
    const [active, watched] = [ID, "media/watched"].map((id) => targets.find(({ target }) => target === id));
    const isNear = (a, b) => expect(Math.abs(a / b - 1)).toBeLessThan(0.05);
    isNear(active.forewarm.replicaHours, worker.workload.outcome().replicaHours);
    isNear(active.keda.replicaHours, watched.keda.replicaHours);
    isNear(watched.forewarm.replicaHours, active.forewarm.replicaHours);
    const peaks = { keda: { peaksMet: 0, peaksMissed: 1 }, forewarm: { peaksMet: 1, peaksMissed: 0 } };
    expect(active).toMatchObject({ mode: "active", outcome: "gain", basis: "checked", ...peaks, missedPeaks: [] });
    expect(active.savedDollars).toBeCloseTo(4 * (active.keda.replicaHours - active.forewarm.replicaHours), 2);
    expect(watched).toMatchObject({ mode: "observe", outcome: "gain", savedDollars: null, ...peaks });
  });

  test("says a loss as plainly as a gain, puts it first, and keeps what would have been out of the sum", async () => {
    expect(await textOf("savings", "media/vain")).toMatch(
      /forewarm cost [\d.]+ replica-hours \(\$[\d.]+\) more than KEDA alone.*warm for nothing.*an error of/s,
    );
    expect(await textOf("savings", "media")).toMatch(
      /On 5 active targets.*\n.*\nOn 1 observed target, forewarm would have saved.*\n.*\n\nTARGET.*\nmedia\/vain +active +loss .* -\$/,
    );
    expect(await textOf("savings", "media/watched", "--price", "1")).toMatch(
      /would have saved [\d.]+ replica-hours \(\$/,
    );
  });

  const page = join(scratchFolder().folder, "savings.html");
  test("--report writes a page that says what the terminal does, and is refused early with nowhere to go", async () => {
    const [, total] = (await textOf("savings", "--report", page)).split("\n");
    expect(readFileSync(page, "utf8")).toContain(total);
    expect(readFileSync(page, "utf8")).toMatch(/class="loss".*media\/vain.*class="gain".*2026-03-12.*fewer/s);
    await expect(textOf("savings", "--report", join(page, "in.html"))).rejects.toThrow("there is no folder");
  });

  test("claims no dollars where the simulator does not match what ran, or cannot model a trigger", () => {
    const doubled = { ...record, replicas: record.replicas.map((count) => 3 * count) };
    expect(computeSavings(doubled)).toMatchObject([{ basis: "contradicted", outcome: "unclear", savedDollars: null }]);
    const triggers = [
      ...setup.settings.scaling.triggers,
      { label: "1", type: "datadog", signal: "unknown", why: "no" },
    ];
    expect(computeSavings(withSettings({ scaling: { ...setup.settings.scaling, triggers } }))).toMatchObject([
      { basis: "assumed", unmodelled: ["1 (datadog)"], savedDollars: null },
    ]);
  });

  test("leaves out the time with no ticks or with a pause, and keeps the modes apart", async () => {
    const { table } = await portsWith();
    await addIdleHours(table, NOW);
    const idle = await readRecord(table, ID, { from: NOW, to: NOW + 2 * HOUR });
    const missing = (minutes) =>
      computeSavings({ ...idle, replicas: idle.replicas.slice().fill(NaN, 50, 50 + minutes) });
    expect([missing(5), missing(30)]).toMatchObject([
      [{ recordedHours: 2 }],
      [{ recordedHours: 1.5, savedHours: -4.5 }],
    ]);
    const after = (mode) =>
      computeSavings({ ...idle, setups: [...idle.setups, { ...idle.setups[0], from: NOW + HOUR, mode }] });
    expect(after("paused")).toMatchObject([{ mode: "active", recordedHours: 1 }]);
    expect(after("observe")).toMatchObject([
      { mode: "active", recordedHours: 1 },
      { mode: "observe", recordedHours: 1 },
    ]);
    const unsized = withSettings({ throughput: undefined });
    expect([computeSavings(unsized), explainNoSavings(unsized)]).toEqual([[], expect.stringContaining("throughput")]);
  });
});

describe("explain", () => {
  test.each([
    ["render", [], /^Nothing fell short\.$/],
    ["vain", [], /floor of \d+ was well above the 0/],
    ["surprised", ["forecast"], /from 09:00 to 09:0\d\. The forecast fell short/],
    ["capped", ["floor"], /The floor fell short: it was 5/],
    ["slow", ["pods-slow"], /0 were Ready at 09:00.*lead time of 6m 15s/],
    ["watched", ["mode"], /observe mode/],
  ])("finds what fell short for %s", async (name, faults, message) => {
    expect(await jsonOf("explain", `media/${name}`, "--at", "09:03")).toMatchObject({
      faults,
      message: expect.stringMatching(message),
    });
  });

  test("tells pods that were never made, a maximum and a wrong throughput apart", () => {
    const faultsOf = (changed) => findIncident(segmentAround(changed, timeOf("09:00")), timeOf("09:00")).faults;
    const atMost = (most) => record.ready.map((count) => Math.min(most, count));
    const starved = { replicas: atMost(8), ready: atMost(8), backlog: record.backlog.map(() => NaN) };
    expect(faultsOf({ ...record, ...starved })).toEqual(["pods-missing"]);
    expect(
      faultsOf({ ...withSettings({ scaling: { ...setup.settings.scaling, maxReplicas: 8 } }), ...starved }),
    ).toEqual(["maximum"]);
    expect(faultsOf({ ...record, backlog: record.backlog.slice().fill(9000, 25, 35) })).toEqual(["throughput"]);
  });

  test("says what was expected, what came, the floor and why, and when pods were Ready, however the time is typed", async () => {
    const text = await textOf("explain", "media/capped", "--at", "2026-03-12 09:00");
    expect(text).toMatch(
      /Expected +work for 20 .*Came +work for 20 replicas .*Floor +5 .*Why .*max-floor.*Pods +5 of 5 Ready at 09:00; enough at 09:0\d/s,
    );
    for (const at of ["9:00", "1h ago", "2026-03-12T10:00+01:00"])
      expect(await textOf("explain", "media/capped", "--at", at)).toBe(text);
    expect(await textOf("explain", ID, "--at", "10:00", "--timezone", "Europe/Berlin")).toMatch(
      /^media\/render at 2026-03-12 10:00 Europe/,
    );
  });

  test.each([
    [ID, "teatime", /--at must be a time such as/, true],
    [ID, "2026-03-13 09:00", /yet to come/, true],
    [ID, "36d ago", /keeps 35 days/, true],
    ["media/gone", "09:00", /no target media\/gone/, true],
    [ID, "2d ago", /nothing was recorded/, false],
  ])("%s at %s is refused", async (target, at, message, isUsage) => {
    const error = await textOf("explain", target, "--at", at).catch((thrown) => thrown);
    expect([error.message, error instanceof UsageError]).toEqual([expect.stringMatching(message), isUsage]);
  });
});

test("observe mode does not apply base-replicas, so KEDA alone is simulated at the object's own minimum", async () => {
  const annotations = { mode: "observe", "base-replicas": "2", price: "4" };
  const s = scenario({ from: "03:00", usual: () => 0, spec: { minReplicaCount: 6 }, annotations });
  await s.runTo("04:05");
  const quiet = await readRecord(s.world.table, ID, { from: timeOf("03:00"), to: timeOf("04:00") });
  expect(computeSavings(quiet)).toMatchObject([
    { basis: "checked", check: { observedHours: 6, simulatedHours: 6 }, savedHours: 4, errorHours: 0 },
  ]);
});

test("a target that sleeps below its minimum is simulated asleep", async () => {
  const s = scenario({ from: "03:00", usual: () => 0, spec: { minReplicaCount: 2, idleReplicaCount: 0 } });
  await s.runTo("03:01");
  const { floor } = await readRecord(s.world.table, ID, { from: timeOf("03:00"), to: timeOf("03:02") });
  expect([...floor]).toEqual([0, 0]);
});

test("a source of demand that matches nothing is not promised a history", async () => {
  const s = scenario();
  s.world.demand.queues.get("render").arrivals.values.fill(NaN);
  await s.runTo("08:40");
  expect(s.statusAt("08:40").message).toMatch(/has no data at all.*forewarm.dev\/demand/);
});
