import { expect, test } from "vitest";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { addSnapshot } from "../../../src/savings/config-snapshots.ts";
import { findIncident } from "../../../src/savings/incident.ts";
import { byColumn } from "../../../src/savings/record.ts";
import { describeSavingsBasis } from "../../../src/savings/report/words.ts";
import { segmentAround } from "../../../src/savings/segments.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { computeSavings } from "../../support/record.ts";
import { batchingServer, modelServer, triggerOn } from "../../support/triggers.ts";

/** The record of two hours with a burst from minute 30 to 40, for which `floor` was set five minutes ahead. */
function recordBurst(settings, { rate, floor }) {
  const minutes = (value) => Float64Array.from({ length: 120 }, (_, minute) => value(minute));
  const demand = minutes((minute) => (minute >= 30 && minute < 40 ? rate : 0));
  const floors = minutes((minute) => (minute >= 20 && minute < 40 ? floor : 1));
  const simulation = new Simulation({ start: 0, step: MINUTE, values: demand }, { from: 0, to: 2 * HOUR }, 7);
  const { timeline, ...outcome } = simulation.runInDetail(floors, settings);
  const found = (values) => minutes((minute) => values[Math.max(0, minute - 1)]);
  const expected = floors.map((count) => count * settings.throughput);
  const record = {
    ...byColumn(() => minutes(() => NaN)),
    ...{ demand, floor: floors, p50: expected, p90: expected },
    ...{ replicas: found(timeline.replicas), ready: found(timeline.ready), backlog: found(timeline.waiting) },
    start: 0,
    setups: [{ from: 0, mode: "active", settings }],
  };
  return { record, outcome };
}

const explain = (record) => findIncident(segmentAround(record, 30 * MINUTE), 30 * MINUTE);

test("explain blames the forecast for a backlog that waits at the old pods while new ones have room", () => {
  const settings = { ...modelServer(), coldStart: 90, maxWait: 60 };
  const { record, outcome } = recordBurst(settings, { rate: 6, floor: 3 });
  expect(outcome.lateShare).toBeGreaterThan(0.1);
  // All the Ready pods together could have cleared each backlog in time.
  expect(record.backlog.every((waiting, minute) => waiting <= record.ready[minute] * 60)).toBe(true);
  expect(explain(record).faults).toEqual(["forecast"]);
  expect(explain(recordBurst(settings, { rate: 6, floor: 12 }).record).faults).toEqual([]);
});

test("explain finds slow tokens although nothing waited", () => {
  const settings = { ...batchingServer(), routing: "least-request" };
  const { record } = recordBurst(settings, { rate: 5.4, floor: 3 });
  expect(Math.max(...record.backlog)).toBe(0);
  expect(explain(record).late).toBeDefined();
  expect(explain(recordBurst(settings, { rate: 5.4, floor: 6 }).record).late).toBeUndefined();
});

test("savings gives the same late share for demand in tokens as in requests", () => {
  const [requests, tokens] = [1, 900].map((size) => {
    const settings = { ...modelServer(), throughput: size, requestSize: size };
    return computeSavings(recordBurst(settings, { rate: 6 * size, floor: 3 }).record)[0];
  });
  expect(requests.forewarm.lateShare).toBeGreaterThan(0.1);
  expect(tokens.forewarm.lateShare).toBeCloseTo(requests.forewarm.lateShare, 2);
  expect(tokens.missedPeaks).toHaveLength(1);
});

test("savings counts the empty places on nodes, and checks the simulator by the pods", () => {
  const settings = { ...modelServer([triggerOn("inside", 12)]), podsPerNode: 4, nodeLinger: 10 * MINUTE };
  const { record, outcome } = recordBurst(settings, { rate: 6, floor: 9 });
  const [savings] = computeSavings(record);
  const { forewarm, check } = savings;
  const empty = (forewarm.replicaHours - check.observedHours).toFixed(1);
  expect(describeSavingsBasis(savings)).toContainEqual(expect.stringContaining(`were billed: ${empty} replica-hours`));
  expect(outcome.billedHours).toBeGreaterThan(2 * outcome.replicaHours);
  expect(forewarm.replicaHours / outcome.billedHours).toBeCloseTo(1, 1);
  expect(check.observedHours / outcome.replicaHours).toBeCloseTo(1, 1);
});

test.each(["active", "observe"])("in %s mode, only forewarm's side of the savings has its scale-in", (mode) => {
  const settings = { ...modelServer([triggerOn("inside", 1)]), podsPerNode: 4, base: 4 };
  const { record } = recordBurst(settings, { rate: 12, floor: 16 });
  // Pods that go one at a time leave every node partly full, unless the emptiest node goes first.
  record.replicas = record.replicas.map((pods, minute) => (minute < 45 ? pods : Math.max(4, 85 - minute)));
  const [plain, ordered] = [undefined, "emptiest-node"].map(
    (scaleIn) => computeSavings({ ...record, setups: [{ from: 0, mode, settings: { ...settings, scaleIn } }] })[0],
  );
  expect(ordered.keda).toEqual(plain.keda);
  expect(ordered.forewarm.replicaHours).toBeLessThan(0.9 * plain.forewarm.replicaHours);
});

test("a time before the throughput was measured takes the whole of the later speed, its request size too", () => {
  const settings = { ...modelServer(), throughput: 900, requestSize: 900 };
  const { record } = recordBurst(settings, { rate: 6 * 900, floor: 3 });
  const unmeasured = { ...settings, throughput: undefined, serviceTime: undefined, requestSize: undefined };
  const [known, borrowed] = [settings, unmeasured].map((first) => {
    const setups = [
      { from: 0, mode: "active", settings: first },
      { from: HOUR, mode: "active", price: 1, settings },
    ];
    return computeSavings({ ...record, setups });
  });
  expect(borrowed).toEqual(known);
});

test("savings claims no dollars while the tokens in a request are guessed", () => {
  const settings = { ...modelServer([triggerOn("inside", 40)]), throughput: 900, requestSize: 900 };
  const { record } = recordBurst(settings, { rate: 6 * 900, floor: 7 });
  const [known, guessed] = [900, undefined].map((requestSize) => {
    const setups = [{ from: 0, mode: "active", price: 1, settings: { ...settings, requestSize } }];
    return computeSavings({ ...record, setups })[0];
  });
  expect(known.savedDollars).toBeGreaterThan(0);
  // The pods agree with what ran, and yet the guess moves the saving by more than its error.
  expect(guessed.check.simulatedHours / guessed.check.observedHours).toBeCloseTo(1, 0.6);
  expect(Math.abs(guessed.savedHours - known.savedHours)).toBeGreaterThan(guessed.errorHours + known.errorHours);
  expect(guessed).toMatchObject({ basis: "assumed", estimatedDollars: null, savedDollars: null });
  expect(describeSavingsBasis(guessed)).toContainEqual(expect.stringContaining("forewarm.dev/request-size"));
});

test.each([
  [{ routing: "least-request" }, 2],
  [{ podsPerNode: 4 }, 2],
  [{ nodeLinger: 300 }, 2],
  [{ scaleIn: "emptiest-node" }, 2],
  [{ maxTokenTime: 0.08 }, 2],
  [{ maxBatch: 128 }, 2],
  [{ maxBatch: 66 }, 1],
  [{ routing: "random", podsPerNode: 1 }, 1],
])("after a change to %o the record has %i setups", (change, count) => {
  const before = { from: 0, mode: "active", settings: batchingServer() };
  const after = { from: HOUR, mode: "active", settings: { ...before.settings, ...change } };
  expect(addSnapshot([before], after)).toHaveLength(count);
});
