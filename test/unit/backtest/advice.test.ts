import { describe, expect, test } from "vitest";
import { runBacktest } from "../../../src/backtest/backtest.ts";
import { withTrackingSignal } from "../../../src/backtest/baselines/baselines.ts";
import { listThresholds } from "../../../src/backtest/baselines/thresholds.ts";
import { fixedFloorsFor, withScaleDownWindow, withScaling } from "../../../src/backtest/baselines/tuning.ts";
import { loadInReplicas, scoreFor } from "../../../src/backtest/policy.ts";
import { replay } from "../../../src/backtest/replay.ts";
import { renderBacktestJson } from "../../../src/backtest/report/json.ts";
import { readFleet, slowedBy } from "../../../src/fleet/fleet.ts";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { Random } from "../../../src/series/random.ts";
import { highest } from "../../../src/series/statistics.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { readAnnotations, withAnnotations } from "../../../src/target/annotations.ts";
import { START, settingsOf } from "../../support/backtests.ts";

const trigger = (signal, threshold, fields = {}) => ({
  ...{ label: "0", type: "prometheus", reads: "pods", metricType: "AverageValue", aggregation: "sum" },
  ...{ signal, threshold, activation: 0, field: "threshold", unit: 1, window: 0, ...fields },
});
const TOKEN_TIME = { metricType: "Value", aggregation: "mean" };

function minutely(days, rate) {
  const random = new Random(1);
  const arrivals = (_, minute) => random.poisson(rate(minute) * MINUTE) / MINUTE;
  return { start: START, step: MINUTE, values: Float64Array.from({ length: (days * DAY) / MINUTE }, arrivals) };
}

/** Tokens take 20 ms alone, 40 ms in a batch of 20.4, and 80 ms in a full one. */
const CURVE = { throughput: 1.525, serviceTime: 10, maxBatch: 61, tokenTime: 0.02, firstTokenTime: 0.3 };
const server = (settings, ...triggers) =>
  settingsOf({ base: 1, maxWait: 5, ...settings }, { maxReplicas: 20, triggers });

// Under the real KEDA operator, a threshold of 8 and a window of 60 s were advised here, and 9.8% were late for 1.2%.
test("advice for an hourly burst holds with slower replicas or a lower floor, and its floors are the service's", async () => {
  const history = minutely(6, (minute) => (minute % 60 < 5 ? 3 : 0.1));
  const settings = server({ throughput: 0.5, serviceTime: 8, coldStart: 60, maxWait: 30 }, trigger("waiting", 5));
  const range = { from: START + 5 * DAY, to: START + 5 * DAY + 12 * HOUR };
  const { verdict, policies } = await runBacktest(history, settings, range);
  const advised = policies[verdict.advised];
  const simulation = new Simulation(history, range);
  const lower = advised.floors.map((floor) => floor - 1);

  expect(policies.keda.lateShare).toBeGreaterThan(0.15);
  const knifeEdge = withScaleDownWindow(withScaling(settings, { triggers: [trigger("waiting", 8)] }), 60);
  const asItRan = advised.floors.map((floor) => Math.min(6, floor));
  expect(simulation.run(asItRan, knifeEdge).lateShare).toBeGreaterThan(0.05);
  expect(simulation.run(lower, advised.settings).lateShare).toBeLessThan(0.05);
  expect(simulation.run(advised.floors, slowedBy(1.1, advised.settings)).lateShare).toBeLessThan(0.05);
  const tuned = policies["forewarm-tuned"];
  expect([tuned.floors]).toEqual(replay({ history, range, settings: tuned.settings, lateCosts: [settings.lateCost] }));
});

describe("a model server with no curve", () => {
  const flat = (...triggers) => server({ throughput: 2, serviceTime: 16 }, ...triggers);

  test.each([trigger("inside", 16), trigger("waiting", 2), trigger("utilization", 0.5), trigger("arrivals", 1)])(
    "is offered only lower thresholds for $signal, where a queue worker is offered higher ones too",
    (own) => {
      expect(Math.max(...listThresholds(own, flat(own)))).toBeLessThanOrEqual(own.threshold);
      expect(Math.max(...listThresholds(own, { ...flat(own), routing: "shared-queue" }))).toBeGreaterThan(
        own.threshold,
      );
    },
  );

  test("keeps a minimum that alone carries its peak", () => {
    const least = (peak) => fixedFloorsFor({ ...flat(trigger("inside", 16)), base: 8 }, Float64Array.of(peak))[0];
    expect([least(4), least(12)]).toEqual([8, 1]);
  });

  test("is no fuller on another signal", () => {
    expect(withTrackingSignal(flat(trigger("utilization", 0.5))).scaling.triggers).toMatchObject([{ threshold: 16 }]);
  });
});

describe("a model server with a curve", () => {
  const limited = (own) => server({ ...CURVE, maxTokenTime: 0.04 }, own);

  test.each([
    [trigger("running", 40), 20.4],
    [trigger("inside", 40), 20.4],
    [trigger("utilization", 0.9), 20.4 / 61],
    [trigger("token-time", 0.1, TOKEN_TIME), 0.04],
  ])("is offered thresholds up to the limit on tokens (%#)", (own, limit) => {
    const highest = Math.max(...listThresholds(own, limited(own)));
    expect(highest).toBeLessThanOrEqual(limit);
    expect(highest).toBeGreaterThan(0.8 * limit);
  });

  test("is offered no longer line when tokens are late before anything waits", () => {
    const own = trigger("waiting", 1);
    expect(Math.max(...listThresholds(own, limited(own)))).toBeLessThanOrEqual(1);
    expect(Math.max(...listThresholds(own, server(CURVE, own)))).toBeGreaterThan(1);
  });

  test("weighs late work by the GPU time that it takes within the limits", () => {
    const score = scoreFor(new Float64Array(60).fill(1), limited(trigger("inside", 10)));
    expect(score({ billedHours: 0, lateShare: 1 })).toBeGreaterThan(11);
  });

  test("on nodes is billed for the empty places, and the report says what it took the fleet to be", async () => {
    const nodes = { podsPerNode: 4, nodeLinger: 300, modelLoad: 120, routing: "least-request" };
    const settings = { ...limited(trigger("inside", 14)), ...nodes, base: 5 };
    const history = minutely(2, () => 1);
    const backtest = await runBacktest(history, settings, { from: START + 45 * HOUR });
    const { policies, verdict, assumptions, annotations } = JSON.parse(renderBacktestJson(backtest, { price: 2 }));

    expect(policies.find(({ name }) => name === "keda")).toMatchObject({ replicaHours: 15, cost: 2 * 8 * 3 });
    expect([verdict.now.monthlyDollars, verdict.monthlySaving]).toEqual([2 * 8 * 720, 2 * 4 * 720]);
    expect(verdict.terms).toContain("its first token takes over 5s, or its tokens come over 40ms apart");
    expect(verdict.details.join(" ")).toContain("With replicas that are 10% slower");
    expect(assumptions.join(" ")).toMatch(/20ms alone and 80ms in a full batch of 61.*A node holds 4 pods.*the fewest/);
    expect(readFleet(withAnnotations(readAnnotations(annotations)))).toEqual(readFleet(settings));
  });

  test("on shared nodes is advised to scale in by the node, which KEDA alone cannot do", async () => {
    const settings = { ...limited(trigger("inside", 14)), podsPerNode: 4, nodeLinger: 60, routing: "least-request" };
    const history = minutely(2, (minute) => (minute % 180 < 30 ? 13 : 3));
    const range = { from: START + 42 * HOUR };
    const backtest = await runBacktest(history, settings, range);
    const { policies, verdict, annotations } = JSON.parse(renderBacktestJson(backtest, {}));
    const emptying = policies.filter(({ changes }) => changes.some(({ to }) => to === "emptiest-node"));

    expect(emptying.map(({ name }) => name)).toEqual(["forewarm-tuned"]);
    expect(verdict.after.policy).toBe("forewarm-tuned");
    expect(annotations).toMatchObject({ "forewarm.dev/mode": "active", "forewarm.dev/scale-in": "emptiest-node" });
    expect(verdict.details.join(" ")).toContain("gains less where a node autoscaler already repacks");

    const annotated = await runBacktest(history, { ...settings, scaleIn: "emptiest-node" }, range);
    expect(annotated.policies.keda.billedHours).toBe(backtest.policies.keda.billedHours);
    expect(annotated.policies.forewarm.billedHours).toBeLessThan(0.9 * backtest.policies.forewarm.billedHours);
  });
});

test("workers on one queue stay on it under another signal", () => {
  const settings = server({ routing: "shared-queue", busyCpu: 1 }, trigger("cpu", 0.7));
  expect(readFleet(withTrackingSignal(settings)).router).toBe("shared-queue");
});

test("ten 30-minute jobs in one minute are a peak of 10 replicas", () => {
  const history = { start: START, step: MINUTE, values: new Float64Array(120).fill(10 / MINUTE, 60, 61) };
  const settings = settingsOf({ throughput: 1 / 1800, serviceTime: 1800 });
  expect(highest(loadInReplicas({ history, range: { from: START, to: START + 2 * HOUR } }, settings))).toBeCloseTo(10);
});

test("an SLO that KEDA meets for less on another signal is met that way", async () => {
  const history = minutely(4, (minute) => 3 - 2.5 * Math.cos((2 * Math.PI * minute) / 1440));
  // With no floors to be had, only KEDA's own settings compete.
  const settings = server({ ...CURVE, maxTokenTime: 0.04, maxFloor: 1 }, trigger("waiting", 3));
  const backtest = await runBacktest(history, settings, { slo: 98, from: START + 2 * DAY });
  const { verdict, signal } = JSON.parse(renderBacktestJson(backtest, { name: "chat" }));
  expect(verdict).toMatchObject({ action: "change-signal", after: { policy: "slo" } });
  expect(signal.metadata.query).toContain("num_requests_running");
  expect(backtest.policies.slo.lateShare).toBeLessThan(0.02);
  expect(backtest.policies.slo.billedHours).toBeLessThan(0.8 * backtest.policies.static.billedHours);
});
