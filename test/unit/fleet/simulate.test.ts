import { expect, test } from "vitest";
import { resampleRates } from "../../../src/fleet/requests/arrivals.ts";
import { Simulation, simulate } from "../../../src/fleet/simulate.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { queueScaling } from "../../support/scaling.ts";

const minutes = (...values) => ({ start: 0, step: 60, values: Float64Array.from(values) });
const repeat = (count, value) => Array(count).fill(value);
const settingsOf = (settings, scaling) => ({
  ...DEFAULT_SETTINGS,
  throughput: 1,
  ...settings,
  scaling: queueScaling(scaling),
});
const HOUR = { from: 0, to: 3600 };

// One replica, and twice its capacity for ten minutes: a message that arrives at second t waits t seconds.
const overload = new Simulation(minutes(...repeat(10, 2), ...repeat(50, 0)), HOUR, "average");
const oneReplica = (maxWait) => settingsOf({ base: 1, maxWait }, { maxReplicas: 1 });

test.each([0, 30, 40, 300, 700])("the late share is that of messages that waited over %i seconds", (maxWait) => {
  expect(overload.run([], oneReplica(maxWait)).lateShare).toBeCloseTo(Math.max(0, 1 - maxWait / 600), 2);
});

test("the percentiles are those of the waits, and the timeline holds every late message", () => {
  const { p95Wait, p99Wait, timeline } = overload.runInDetail([], oneReplica(300));
  expect(p95Wait / 570).toBeCloseTo(1, 1);
  expect(p99Wait / 594).toBeCloseTo(1, 1);
  expect(timeline.late.reduce((sum, late) => sum + late)).toBeCloseTo(600, -1);
});

test("steady demand is not scored as a burst at the start", () => {
  const outcome = simulate({
    demand: minutes(10),
    range: HOUR,
    floors: [],
    settings: settingsOf({ serviceTime: 10 }, { queueLength: 8 }),
  });
  expect(outcome.lateShare).toBe(0);
  expect(outcome.replicaHours).toBeLessThan(16);
});

test.each([undefined, 0])(
  "a floor serves a burst only if set a cold start ahead, with idle replicas of %s",
  (idleReplicas) => {
    const lateWithFloorFrom = (minute) =>
      simulate({
        demand: minutes(...repeat(30, 0), ...repeat(10, 10), 0),
        range: HOUR,
        floors: [...repeat(minute, 0), ...repeat(40 - minute, 10)],
        settings: settingsOf({ base: 1 }, { idleReplicas }),
      }).lateShare;
    expect(lateWithFloorFrom(24)).toBe(0);
    expect(lateWithFloorFrom(27)).toBeGreaterThan(0.3);
  },
);

test("a floor is kept between the base and the maximum", () => {
  const settings = settingsOf({ base: 2 }, { maxReplicas: 5, behavior: undefined });
  const { timeline } = new Simulation(minutes(0), { from: 0, to: 180 }).runInDetail([0, 9, 0], settings);
  expect([...timeline.replicas]).toEqual([2, 5, 2]);
});

test("a gap is crossed in a straight line, not read as zero", () => {
  const rates = resampleRates(minutes(Number.NaN, 2, Number.NaN, Number.NaN, 8, Number.NaN), { from: 0, to: 360 }, 60);
  expect([...rates]).toEqual([2, 2, 4, 6, 8, 8]);
});

test("buckets shorter than a step lose no arrivals", () => {
  const demand = { start: 0, step: 10, values: Float64Array.from([0, 3, 0]) };
  expect([...resampleRates(demand, { from: 0, to: 30 }, 15)]).toEqual([1, 1]);
});

test.each(["queueLength", "activationQueueLength", "scaleOnInFlight"])(
  "scaling.%s is refused, not ignored",
  (field) => {
    const settings = settingsOf();
    expect(() => overload.run([], { ...settings, scaling: { ...settings.scaling, [field]: 1 } })).toThrow(field);
  },
);
