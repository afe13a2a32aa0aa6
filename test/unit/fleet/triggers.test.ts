import { describe, expect, test } from "vitest";
import { readFleet } from "../../../src/fleet/fleet.ts";
import { unmodelled } from "../../../src/fleet/modelled.ts";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { readManifests } from "../../../src/target/io/manifests.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { level, modelServer, triggerOn } from "../../support/triggers.ts";

const HOURS = { from: 0, to: 3 * 3600 };
const timelineOf = (settings, { rate = 10, floors = [], incidents = [] } = {}) =>
  new Simulation(level(rate), HOURS, "average").runInDetail(floors, settings, incidents).timeline;
const settled = (triggers, scaling = {}, settings = {}) =>
  timelineOf({ ...modelServer(triggers, scaling), ...settings }).replicas.at(-1);

const MEAN = { aggregation: "mean", metricType: "Value" };
const cron = {
  label: "day",
  type: "cron",
  signal: "cron",
  start: "0 1 * * *",
  end: "0 2 * * *",
  timezone: "UTC",
  replicas: 30,
};

describe("a steady offered load of ten replicas", () => {
  test.each([
    ["requests inside", [triggerOn("inside", 8)], 20],
    ["the arrival rate", [triggerOn("arrivals", 0.4)], 25],
    ["mean utilization", [triggerOn("utilization", 0.5, MEAN)], 20],
    ["the higher of two triggers", [triggerOn("inside", 8), triggerOn("arrivals", 0.4)], 25],
  ])("settles where %s meets its threshold", (_, triggers, replicas) => {
    expect(Math.abs(settled(triggers) / replicas - 1)).toBeLessThanOrEqual(0.1);
  });

  test("is held to one replica a partition", () => {
    expect(settled([triggerOn("inside", 8, { reads: "queue", partitions: 4 })])).toBe(4);
  });

  test("settles where the seconds of prompts being read meet their threshold", () => {
    // 10 requests a second that take 2 s each: 20 prompts, and 40 s of reading.
    expect(Math.abs(settled([triggerOn("prefill", 2)], {}, { firstTokenTime: 2 }) - 20)).toBeLessThanOrEqual(2);
  });

  test("a mean under AverageValue is divided twice, and holds too few", () => {
    expect(settled([triggerOn("utilization", 0.5, { aggregation: "mean" })])).toBe(2);
  });

  test("a cpu trigger follows busy-cpu, and is named as left out without it", () => {
    const cpu = [triggerOn("cpu", 0.2, { ...MEAN, type: "cpu" })];
    expect(settled(cpu, {}, { busyCpu: 0.4 })).toBeCloseTo(20, -1);
    expect(settled(cpu, {}, { busyCpu: 0.1 })).toBe(1);
    expect(unmodelled(modelServer(cpu))).toMatchObject([{ label: "cpu", why: expect.stringContaining("busy-cpu") }]);
    expect(unmodelled({ ...modelServer(cpu), busyCpu: 0.4 })).toEqual([]);
  });

  test.each([
    ["waiting requests", triggerOn("waiting", 3)],
    ["a quantile of the wait", triggerOn("latency", 5, { ...MEAN, quantile: 0.95 })],
  ])("is never held by %s, which read zero when there are pods enough", (_, trigger) => {
    const lastHour = timelineOf({ ...modelServer([trigger]), timeout: 120 }).replicas.subarray(120);
    expect(Math.min(...lastHour)).toBeLessThan(10);
    expect(Math.max(...lastHour)).toBeGreaterThan(15);
  });

  test("a latency threshold under a request's own time pins the fleet at its maximum", () => {
    expect(settled([triggerOn("latency", 20, { ...MEAN, quantile: 0.95, includesService: true })])).toBe(40);
  });

  test.each([
    ["sum", 30],
    ["max", 20],
  ])("a formula's %s replaces the triggers' own thresholds", (combine, replicas) => {
    const terms = [
      { label: "inside", weight: 1 },
      { label: "arrivals", weight: 8 },
    ];
    const formula = { combine, terms, target: 8, activation: 0, metricType: "AverageValue" };
    const triggers = [triggerOn("inside", 1), triggerOn("arrivals", 0.01)];
    expect(Math.abs(settled(triggers, { formula }) / replicas - 1)).toBeLessThanOrEqual(0.1);
  });
});

test.each([
  ["queue", "shared-queue", 5],
  ["saturation", "shared-queue", 5],
  ["tokens", "random", 0],
])("llm-d's ScaledObject on %s is simulated whole", async (name, router, window) => {
  const [object] = await readManifests(`test/fixtures/llm-d/${name}.yaml`);
  const settings = { ...readTarget(object).settings, throughput: 1, serviceTime: 20 };
  expect(unmodelled(settings)).toEqual([]);
  expect(readFleet(settings).router).toBe(router);
  const demand = { start: 0, step: 3600, values: Float64Array.of(0.1, 4, 4) };
  const { replicas } = new Simulation(demand, HOURS, "average").runInDetail([], settings, []).timeline;
  const firstRise = replicas.findIndex((count) => count > 1) - 60;
  expect(firstRise).toBeGreaterThanOrEqual(window - 1);
  expect(firstRise).toBeLessThanOrEqual(window + 1);
  expect(replicas.at(-1)).toBeGreaterThanOrEqual(5);
});

test("a cron trigger holds its replicas from its start until the scale-down window after its end", () => {
  const { replicas } = timelineOf(modelServer([triggerOn("inside", 8), cron]), { rate: 1 });
  expect([58, 62, 123, 126].map((minute) => replicas[minute])).toEqual([2, 30, 30, 2]);
});

test("the pods' own metrics cannot wake a workload from zero, and a gateway's can", () => {
  const demand = { start: 0, step: 3600, values: Float64Array.of(0, 1, 1) };
  const last = (trigger) =>
    new Simulation(demand, HOURS, "average")
      .runInDetail([], { ...modelServer([trigger]), base: 0 })
      .timeline.ready.at(-1);
  expect([last(triggerOn("waiting", 3)), last(triggerOn("arrivals", 1))]).toEqual([0, 1]);
});

test("a StatefulSet that starts its pods in order takes a cold start for each", () => {
  const { ready } = timelineOf(modelServer(undefined, { startsInOrder: true }), {
    rate: 0,
    floors: [1, ...Array(60).fill(4)],
  });
  expect([5, 6, 11, 16].map((minute) => ready[minute])).toEqual([1, 2, 3, 4]);
});

test("a floor that is a metric is ignored within the tolerance, and falls after the window", () => {
  const floors = [...Array(10).fill(10), ...Array(10).fill(11)];
  const { replicas } = timelineOf({ ...modelServer(), actuator: "metric" }, { rate: 0, floors });
  expect([19, 24, 25].map((minute) => replicas[minute])).toEqual([10, 10, 1]);
});

describe("for an hour", () => {
  const during = (kind, factor = undefined) => [{ kind, factor, from: 3600, to: 7200 }];
  const blind = (trigger, scaling = {}) =>
    timelineOf(modelServer([triggerOn("inside", 8, trigger)], scaling), { incidents: during("metrics-down") })
      .replicas[110];
  const fallback = (behavior) => ({ fallback: { failureThreshold: 3, replicas: 6, behavior } });

  test("with no metrics, the fleet stays, unless nulls are ignored or a fallback says otherwise", () => {
    expect(blind({})).toBeCloseTo(20, -1);
    expect(blind({ ignoresNull: true }, fallback("static"))).toBe(1);
    expect(blind({}, fallback("static"))).toBe(6);
    expect(blind({}, fallback("currentReplicasIfHigher"))).toBe(blind({}));
  });

  test.each([
    ["no-nodes", undefined, 125],
    ["slow-start", 3, 85],
  ])("with %s, a floor's pods are Ready late", (kind, factor, minute) => {
    const floors = [...Array(70).fill(1), ...Array(110).fill(5)];
    const { ready } = timelineOf(modelServer(), { rate: 0, floors, incidents: during(kind, factor) });
    expect(Math.abs(ready.indexOf(5) - minute)).toBeLessThanOrEqual(1);
  });
});
