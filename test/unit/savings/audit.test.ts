import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test, vi } from "vitest";
import { serveApi } from "../../../src/api/io/serve.ts";
import { countPodsByNode } from "../../../src/calibrate/live/placement.ts";
import { dispatch } from "../../../src/controller/fit/dispatch.ts";
import { fit } from "../../../src/controller/fit/fit.ts";
import { keepSavings } from "../../../src/controller/fit/savings.ts";
import { measureUsage } from "../../../src/controller/report/usage.ts";
import { readDays } from "../../../src/savings/day-store.ts";
import { byColumn } from "../../../src/savings/record.ts";
import { addToRecord, readRecord } from "../../../src/savings/record-store.ts";
import { listRecorded } from "../../../src/savings/recorded-targets.ts";
import { sumSavings } from "../../../src/savings/report/totals.ts";
import { sum } from "../../../src/series/statistics.ts";
import { alignDown, DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { gatewayTo, NOW, portsWith } from "../../support/api.ts";
import { forewarm } from "../../support/cli.ts";
import { computeSavings } from "../../support/record.ts";
import { ID, scenario, timeOf } from "../../support/scenario.ts";
import { drawBurst, RIG, runTwin } from "../../support/twin-fleet.ts";

const YESTERDAY = alignDown(NOW, DAY) - DAY;

/** Records `hours` of a floor of 3 that nothing needed, which is a loss of 3 replica-hours an hour. */
async function addWaste(table, id, from, { hours = 1, settings = {}, nodes, poolGpus, ...setup }) {
  const entry = { floor: 3, replicas: 3, ready: 3, nodes, poolGpus };
  const all = { mode: "active", ...setup, settings: { ...DEFAULT_SETTINGS, throughput: 1, ...settings } };
  for (let at = from; at < from + hours * HOUR; at += MINUTE) {
    const demand = { start: at, step: MINUTE, values: Float64Array.of(0) };
    await addToRecord(table, id, { at, demand, ...entry, setup: all });
  }
}

async function serve(ports) {
  const { url, close } = await serveApi(ports, 0);
  afterAll(close);
  const text = async (...args) => (await forewarm("savings", ...args, "--api", url)).stdout;
  return { text, json: async (...args) => JSON.parse(await text(...args, "--json")) };
}

describe("a target that was deleted, and whose price changed", async () => {
  const ports = await portsWith([]);
  await addWaste(ports.table, "media/gone", YESTERDAY + HOUR, { price: 2 });
  await addWaste(ports.table, "media/gone", YESTERDAY + 2 * HOUR, { price: 10 });
  await addWaste(ports.table, "media/gone", YESTERDAY + DAY + HOUR, { price: 1 });
  const { text, json } = await serve(ports);
  const requested = [];
  const cluster = { objects: async () => [], object: async () => undefined, covers: () => true };
  const service = { ...ports, cluster, fits: { request: async (id) => requested.push(id) } };

  test("counts at the price of each time, with its coverage, before and after its days are totalled", async () => {
    const before = await json("--last", "30d");
    expect(before.totals).toMatchObject([{ savedHours: -9, savedDollars: -39, losses: 1 }]);
    expect(await text("--last", "30d")).toContain("$39.00, in the 0.42% of the period that was recorded");
    for (const id of await dispatch(service)) await fit(service, {}, id);
    expect(await readDays(ports.table, "media/gone", { from: YESTERDAY, to: NOW })).toHaveLength(2);
    expect(await json("--last", "30d")).toEqual(before);
    const part = await json("--from", "2026-03-11T02:00Z", "--to", "2026-03-12");
    expect(part.totals).toMatchObject([{ savedDollars: -30 }]);
  });

  test("is in its calendar month a year later, when its record is gone", async () => {
    ports.clock.time += DAY;
    await keepSavings(ports, "media/gone");
    for (const item of await ports.table.query({ partition: "record/media/gone" })) await ports.table.delete(item);
    ports.clock.time += 365 * DAY;
    const { totals } = await json("--from", "2026-03-01", "--to", "2026-04-01");
    expect(totals).toMatchObject([{ savedDollars: -39, coverage: expect.closeTo(3 / (31 * 24), 4) }]);
    const get = async (path) => (await gatewayTo(ports)("GET", `${path}?from=2026-03-12T00:00:00Z`)).body.targets;
    expect(await get("/v1/savings")).toMatchObject([{ target: "media/gone", savings: [{ savedDollars: -3 }] }]);
    expect(await get("/v1/namespaces/shop/savings")).toEqual([]);
    expect([await dispatch(service), (await json()).targets]).toEqual([[], []]);
  });

  test.each([
    [["--from", "2026-03-11T09:00Z"], /midnight in UTC/],
    [["--from", "2025-01-01"], /kept for 400 days/],
    [["--from", "2026-04-01", "--to", "2026-03-01"], /before --to/],
    [["--from", "March"], /starts with its year/],
  ])("%s is refused", (args, message) => expect(text(...args)).rejects.toThrow(message));
});

describe("two targets that each waste 3 replicas of 2 GPUs, in a pool with 8 reserved", async () => {
  const ports = await portsWith([]);
  const reservation = { pool: "a100", gpus: 8, gpusPerReplica: 2 };
  for (const id of ["media/a", "shop/b"])
    await addWaste(ports.table, id, YESTERDAY, { price: 6, reservation, poolGpus: 12 });
  const { text, json } = await serve(ports);

  test("lose only the 4 GPUs above it, together", async () => {
    const lost = {
      savedHours: expect.closeTo(-2),
      reservedHours: expect.closeTo(-4),
      savedDollars: expect.closeTo(-12),
    };
    expect((await json()).totals).toMatchObject([lost]);
    expect(await text()).toContain("leaves out 4 replica-hours that forewarm added within a reservation");
    await keepSavings(ports, "media/a");
    expect((await json("shop")).totals).toMatchObject([{ savedDollars: -6 }]);
  });
});

test("a node that two targets share is billed once", async () => {
  const settings = { podsPerNode: 8 };
  const workload = { status: { replicas: 3 }, spec: { template: { spec: { containers: [], resourceClaims: [{}] } } } };
  const onNodes = (id, names) => {
    const pods = names.map((node) => ({ node, scheduledAt: node && 0 }));
    const measurements = { listed: { nodes: countPodsByNode(pods) } };
    return { basis: { target: { id, annotations: { pool: "p" } }, settings, seen: { workload, measurements } } };
  };
  const targets = [onNodes("a", ["x", "x", "x"]), onNodes("b", ["x", "y", undefined])];
  expect([...measureUsage(targets, new Map([["p", 4]]), true).values()]).toMatchObject([
    { nodes: 0.75, poolGpus: 24, reservation: { gpus: 4, gpusPerReplica: 1 } },
    { nodes: 2.25, poolGpus: 24 },
  ]);

  const { table } = await portsWith();
  await addWaste(table, ID, NOW, { settings, nodes: 0.75 });
  const record = await readRecord(table, ID, { from: NOW, to: NOW + HOUR });
  expect(computeSavings(record)).toMatchObject([{ savedHours: -6 }]);
  expect(computeSavings({ ...record, nodes: record.nodes.map(() => NaN) })[0].savedHours).toBeCloseTo(-8, 0);
});

test("a tick records the GPUs of a pool that has a reservation", async () => {
  const s = scenario({
    from: "09:05",
    annotations: { pool: "a100" },
    config: { pools: new Map([["a100", 99]]), reserved: new Map([["a100", 8]]) },
  });
  await s.runTo("09:08");
  const { poolGpus, replicas, setups } = await readRecord(s.world.table, ID, {
    from: timeOf("09:08"),
    to: timeOf("09:09"),
  });
  expect(setups).toMatchObject([{ reservation: { pool: "a100", gpus: 8, gpusPerReplica: 1 } }]);
  expect([poolGpus[0], replicas[0] > 0]).toEqual([replicas[0], true]);
  expect((await listRecorded(s.world.table)).entries).toMatchObject([{ target: ID, pool: "a100" }]);
});

test("a tick warns of a reservation whose pool has no member", async () => {
  const pools = new Map(Object.entries({ a100: 8, h100: 8 }));
  const s = scenario({ from: "09:05", annotations: { pool: "a100" }, config: { pools, reserved: pools } });
  const warn = vi.spyOn(s.world.log, "warn");
  await s.runTo("09:06");
  expect(new Set(warn.mock.calls.flat())).toEqual(
    new Set(["No target has forewarm.dev/pool: h100, so its reservation is left out"]),
  );
});

test("the first version of the daily totals opens whole", async () => {
  const { table } = await portsWith();
  const [day, recorded] = JSON.parse(readFileSync("test/fixtures/stored/days-1.json", "utf8"));
  await Promise.all([table.put(day), table.put(recorded)]);
  expect(await readDays(table, "media/a", { from: YESTERDAY, to: NOW })).toEqual(JSON.parse(day.body).tallies);
  expect((await listRecorded(table)).entries).toEqual([JSON.parse(recorded.body)]);
});

test.each([5, 15, 30])("the stated error covers what twin fleets show, with a scrape every %i s", (scrapeInterval) => {
  const floorAt = (minute) => (minute >= 8 && minute < 16 ? 9 : 1);
  const minutes = (value) => Float64Array.from({ length: 60 }, (_, minute) => value(minute));
  const twins = [1, 2, 3, 4, 5, 6].map((seed) => {
    const arrivals = drawBurst(seed);
    const alone = runTwin(arrivals, { seed: seed + 100, scrapeInterval });
    const { replicas, ready } = runTwin(arrivals, { seed: seed + 200, scrapeInterval, floorAt });
    const [claim] = computeSavings({
      ...byColumn(() => minutes(() => NaN)),
      demand: minutes((minute) => sum(arrivals.slice(60 * minute, 60 * minute + 60)) / 60),
      ...{ floor: minutes(floorAt), replicas: Float64Array.from(replicas), ready: Float64Array.from(ready) },
      start: 0,
      setups: [{ from: 0, mode: "active", settings: RIG }],
    });
    return { claim, shown: (sum(alone.replicas) - sum(replicas)) / 60 };
  });
  const [total] = sumSavings(twins.map(({ claim }) => claim));
  const shown = sum(twins.map((twin) => twin.shown));
  expect(total.gains).toBe(6);
  expect(Math.abs(total.savedHours - shown)).toBeLessThan(Math.min(total.errorHours, 0.12 * shown));
  expect(total.errorHours).toBeLessThan(0.3 * shown);
});
