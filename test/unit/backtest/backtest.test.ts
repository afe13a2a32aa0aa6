import { describe, expect, test } from "vitest";
import { runBacktest } from "../../../src/backtest/backtest.ts";
import { scaledBy as underManifest, withTrackingSignal } from "../../../src/backtest/baselines/baselines.ts";
import { addedCronTriggers, cronSchedules } from "../../../src/backtest/baselines/cron.ts";
import { sampleDays } from "../../../src/backtest/baselines/sample.ts";
import { tune } from "../../../src/backtest/baselines/search.ts";
import { changesBetween, fixedFloorsFor, listKnobs } from "../../../src/backtest/baselines/tuning.ts";
import { SCALED_OBJECT_FACTS } from "../../../src/backtest/facts.ts";
import { findFrontier, hoursAtLateness, latenessAtHours } from "../../../src/backtest/frontier.ts";
import { replayByDay, runHere } from "../../../src/backtest/jobs.ts";
import { largestPeaks } from "../../../src/backtest/peaks.ts";
import { choosePeriods, splitInHalves } from "../../../src/backtest/periods.ts";
import { kedaAlone } from "../../../src/backtest/policy.ts";
import { replay } from "../../../src/backtest/replay.ts";
import { searchForSlo } from "../../../src/backtest/slo.ts";
import { judge } from "../../../src/backtest/verdict.ts";
import { cronAt } from "../../../src/fleet/autoscaler/cron.ts";
import { chooseRouter } from "../../../src/fleet/fleet.ts";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { DAY, HOUR } from "../../../src/series/time.ts";
import { batchBacktest, START, settingsOf } from "../../support/backtests.ts";

const days = (from, to) => ({ from: START + from * DAY, to: START + to * DAY });
const hourly = (length, rate = () => 1) => ({
  start: START,
  step: HOUR,
  values: Float64Array.from({ length: length * 24 }, (_, hour) => rate(hour)),
});
const point = (billedHours, lateShare = 0) => ({ billedHours, lateShare });

describe("the periods", () => {
  test.each([
    [2, 1],
    [9, 4],
    [28, 14],
    [40, 14],
    [365, 337],
  ])("%i days of history are scored from day %i", (length, first) => {
    expect(choosePeriods(hourly(length), {})).toEqual({ training: days(0, first), scored: days(first, length) });
  });

  test("a range that overhangs the history is cut to it", () => {
    expect(choosePeriods(hourly(4), days(-1, 9)).scored).toEqual(days(0, 4));
  });

  test.each([
    [hourly(1), {}, "needs 2d of history"],
    [hourly(4), days(5, 6), "less than 1h to score"],
    [hourly(400), days(0, 400), "limit of 366d"],
    [hourly(4, (hour) => (hour < 48 ? 1 : 0)), {}, "no demand to score"],
    [hourly(4, (hour) => (hour < 48 ? 1 : Number.NaN)), {}, "no demand to score"],
  ])("what cannot be scored is refused (%#)", (history, asked, message) => {
    expect(() => choosePeriods(history, asked)).toThrow(message);
  });

  test("an SLO is chosen on whole earlier days, and needs two", () => {
    expect(splitInHalves(days(7, 14))).toEqual({ earlier: days(7, 10), later: days(10, 14) });
    expect(() => splitInHalves(days(7, 8.5))).toThrow("an SLO needs 2d");
  });
});

const trigger = (fields) => ({
  label: "0",
  type: "prometheus",
  reads: "pods",
  metricType: "AverageValue",
  aggregation: "sum",
  activation: 0,
  field: "threshold",
  unit: 1,
  window: 0,
  ...fields,
});
const scaledBy = (...triggers) => settingsOf({ base: 1, throughput: 2, serviceTime: 4 }, { triggers });

describe("a cron schedule", () => {
  function scheduleFor(rate, settings = settingsOf()) {
    const [, usual] = cronSchedules({ history: hourly(14, rate), range: days(0, 7) }, settings);
    return { base: usual(settings).base, triggers: addedCronTriggers(settings, usual(settings)) };
  }

  test("opens a cold start early, keeps weekends apart, and knows nothing of the scored days", () => {
    // Weekdays at 09:00 in training. Afterwards, demand all day.
    expect(scheduleFor((hour) => (hour >= 168 || (hour % 24 === 9 && hour < 120) ? 1 : 0))).toMatchObject({
      base: 0,
      triggers: [{ start: "54 8 * * 1,2,3,4,5", end: "0 10 * * 1,2,3,4,5", replicas: 10, timezone: "UTC" }],
    });
  });

  test("is one trigger for a batch that recurs through the day, across midnight too, above what is always needed", () => {
    expect(scheduleFor((hour) => (hour % 6 === 0 ? 1 : 0.2))).toMatchObject({
      base: 2,
      triggers: [{ start: "54 5,11,17,23 * * *", end: "0 1,7,13,19 * * *", replicas: 10 }],
    });
  });

  test("stacks triggers, in the local zone, so that KEDA's highest is the level of each hour", () => {
    const shape = [0, 0, 0.2, 0.6, 1, 1, 0.4, 0.4, 0.8, 0.2];
    const { triggers } = scheduleFor((hour) => shape[hour % 24] ?? 0, settingsOf({ timezone: "Asia/Tokyo" }));
    const at = (hour) =>
      Math.max(...triggers.map((each) => cronAt(each, START + 9 * DAY + (hour + 0.5) * HOUR).replicas));
    expect([...shape, 0].map((_, hour) => at(hour))).toEqual([0, 0, 2, 6, 10, 10, 4, 4, 8, 2, 0]);
  });
});

describe("tuning", () => {
  const tried = (settings) => listKnobs(settings, SCALED_OBJECT_FACTS)[0].worthTrying;

  test("a fractional threshold, which KEDA's SQS trigger refuses, is tried only for someone who has one", () => {
    expect(tried(settingsOf({}, { queueLength: 5 })).every(Number.isInteger)).toBe(true);
    expect(tried(settingsOf({}, { queueLength: 0.85 }))).toContain(0.4);
  });

  test("no threshold is tried at which a replica's own line would be late", () => {
    const settings = settingsOf({ throughput: 1, serviceTime: 16, maxWait: 10 }, { queueLength: 16 });
    expect(Math.max(...tried(settings))).toBe(21);
  });

  test.each([
    [{ signal: "inside", threshold: 25_000 }, 2, 68],
    [{ signal: "arrivals", threshold: 0.1, window: 60 }, 1, 2],
    [{ signal: "utilization", threshold: 0.05, unit: 0.01 }, 40, 90],
  ])("finds a sound threshold from %j, in the manifest's own unit", (fields, least, most) => {
    const configured = { ...scaledBy(trigger(fields)), routing: "shared-queue" };
    const period = { history: hourly(1, (hour) => [4, 8, 6][hour % 3]), range: { from: START, to: START + 6 * HOUR } };
    const { settings } = tune({
      ...period,
      configured,
      start: kedaAlone(configured),
      kind: SCALED_OBJECT_FACTS,
      bases: [],
    });
    const [{ field, to }] = changesBetween(configured, settings);
    expect(field).toBe("spec.triggers[].metadata.threshold");
    expect(to).toBeGreaterThanOrEqual(least);
    expect(to).toBeLessThanOrEqual(most);
  });

  test("a change names its trigger among several, and its field in the target's own kind", () => {
    const waiting = trigger({ signal: "waiting", threshold: 10 });
    const latency = (threshold) => trigger({ label: "slo", signal: "latency", threshold, unit: 0.001 });
    const [before, after] = [scaledBy(waiting, latency(2)), { ...scaledBy(waiting, latency(3)), base: 2 }];
    expect(changesBetween(before, after)).toEqual([
      { setting: "threshold", field: "spec.triggers[1].metadata.threshold", trigger: "slo", from: 2000, to: 3000 },
      { setting: "minReplicaCount", field: "spec.minReplicaCount", from: 1, to: 2 },
    ]);
    const hpa = { ...SCALED_OBJECT_FACTS, minimumField: "spec.minReplicas", hasTriggers: false };
    expect(changesBetween(before, after, hpa).map(({ field }) => field)).toEqual([
      "metrics[1].target",
      "spec.minReplicas",
    ]);
  });

  test("another signal is tried only where none tracks the load, and where the source can give it", () => {
    const other = (fields) => withTrackingSignal(scaledBy(trigger({ threshold: 5, ...fields })))?.scaling.triggers;
    expect(other({ signal: "waiting" })).toMatchObject([{ signal: "inside", reads: "pods", threshold: 8 }]);
    expect(other({ signal: "inside" })).toBeUndefined();
    expect(other({ signal: "waiting", type: "redis", reads: "queue" })).toBeUndefined();
  });

  test("workers on one queue stay on it under a manifest that reads only their pods", () => {
    const other = scaledBy(trigger({ signal: "utilization", threshold: 0.7 }));
    expect(
      [settingsOf(), other].map((own) => chooseRouter(underManifest(own, other).settings) === "shared-queue"),
    ).toEqual([true, false]);
  });

  test("a few days stand for a period whose days differ", () => {
    const period = {
      history: hourly(10, (hour) => (hour >= 216 ? 0.4 : 0.1 + 0.01 * Math.floor(hour / 24))),
      range: days(0, 10),
    };
    const settings = settingsOf({}, { queueLength: 2 });
    const whole = new Simulation(period.history, period.range).run([], settings);
    expect(sampleDays(period, false)(kedaAlone(settings)).billedHours / whole.billedHours).toBeCloseTo(1, 1);
  });

  test("the minimum stays above 0 where only the pods' own metrics could wake the workload", () => {
    expect(fixedFloorsFor(scaledBy(trigger({ signal: "waiting", threshold: 5 })), Float64Array.of(10))[0]).toBe(1);
    expect(fixedFloorsFor(settingsOf({ base: 1 }), Float64Array.of(10))[0]).toBe(0);
  });

  test("a fixed floor is above the idle count and within the maximum", () => {
    const floors = fixedFloorsFor(settingsOf({ base: 2 }, { idleReplicas: 0, maxReplicas: 20 }), Float64Array.of(50));
    expect([Math.min(...floors), Math.max(...floors)]).toEqual([1, 20]);
  });
});

test("KEDA alone is credited with a mix of two settings, but not with more than it can do", () => {
  const points = [point(100, 0.2), point(250, 0.25), point(300, 0.1)];
  expect(findFrontier(points)).toEqual([points[0], points[2]]);
  expect(hoursAtLateness(points, 0.15)).toBeCloseTo(200);
  expect(latenessAtHours(points, 150)).toBeCloseTo(0.175);
  expect([hoursAtLateness(points, 0.05), latenessAtHours(points, 99)]).toEqual([undefined, undefined]);
});

test("the largest peaks are separate, and each window reaches back before its rise", () => {
  const load = new Float64Array(3000).fill(5, 100, 130).fill(9, 2000, 2060).fill(8, 2300, 2310);
  load[2050] = 10;
  expect(largestPeaks(load)).toEqual([
    { at: 2050, from: 1959, to: 2100 },
    { at: 100, from: 59, to: 170 },
  ]);
});

describe("the verdict", () => {
  function verdictOn(tuned, forewarm, both, others = {}, contest = {}) {
    const points = {
      static: point(500),
      keda: point(100),
      "keda-tuned": point(tuned),
      "keda-cron": point(tuned),
      forewarm: point(forewarm),
      "forewarm-tuned": point(both),
      ...others,
    };
    const score = ({ billedHours }) => billedHours;
    return judge({
      points,
      kedaAlone: [points["keda-tuned"]],
      score,
      lateCost: 10,
      baseline: "keda",
      isAtMaximum: true,
      ...contest,
    });
  }

  test.each([
    [100, 60, 59, "helps", "forewarm"],
    [90, 80, 50, "helps", "forewarm-tuned"],
    [100, 96, 94, "helps", "forewarm-tuned"],
    [100, 96, 96, "no-help", "keda"],
    [100, 130, 120, "no-help", "keda"],
    [60, 70, 59, "tune-keda", "keda-tuned"],
    [60, 70, 50, "tune-keda", "forewarm-tuned"],
  ])("from 100, tuning to %i, forewarm to %i and both to %i is %s: use %s", (tuned, forewarm, both, code, advised) => {
    expect(verdictOn(tuned, forewarm, both)).toMatchObject({ code, advised });
  });

  test.each([
    [{ "keda-signal": point(55) }, "keda-signal"],
    [{ "keda-signal": point(59) }, "forewarm"],
    [{ "keda-cron": point(59) }, "forewarm"],
    [{ "keda-cron": point(55) }, "keda-cron"],
  ])("beside forewarm's 60, %j makes the advice %s", (alternatives, advised) => {
    expect(verdictOn(100, 60, 60, alternatives).advised).toBe(advised);
  });

  test.each([
    ["keda-tuned", "slower"],
    ["keda-signal", "slower"],
    ["keda-cron", "slower"],
    ["forewarm-tuned", "slower"],
    ["forewarm-tuned", "lowerFloor"],
  ])("%s is not advised when it is worse than today under the stress %s", (name, stress) => {
    const advice = (cost) =>
      verdictOn(100, 100, 100, { [name]: { ...point(50), stressed: { [stress]: point(cost) } } });
    expect([advice(101).advised, advice(103).advised]).toEqual([name, "keda"]);
  });

  test.each([
    [0.12, 10, "forewarm-tuned"],
    [0.34, 10, "keda"],
    [0.34, 3, "forewarm-tuned"],
  ])(
    "beside today's 9%% late, a better score with %f late at late cost %i makes the advice %s",
    (late, lateCost, advised) => {
      const points = { keda: point(100, 0.09), "forewarm-tuned": point(50, late) };
      expect(verdictOn(100, 100, 100, points, { lateCost }).advised).toBe(advised);
    },
  );

  test("an assumed KEDA is credited with good settings, so tuning it is no gain", () => {
    const assumed = { baseline: "keda-tuned" };
    expect(verdictOn(60, 70, 59, {}, assumed)).toMatchObject({ code: "no-help", advised: "keda-tuned" });
    expect(verdictOn(60, 70, 50, {}, assumed)).toMatchObject({ code: "helps", advised: "forewarm-tuned" });
  });

  test("a fleet that is late even at its maximum is told so, whatever forewarm gains", () => {
    expect(verdictOn(100, 50, 50, { static: point(500, 0.3) })).toMatchObject({
      code: "over-capacity",
      advised: "keda",
    });
  });

  test.each([
    [99, 0],
    [70, 0.75],
    [50, 1],
  ])("beside forewarm's 60, a cron schedule's %i is %f of the gain", (cron, share) => {
    expect(verdictOn(100, 60, 60, { "keda-cron": point(cron) }).cronShareOfGain).toBe(share);
  });
});

describe("a whole backtest", () => {
  test("finds that floors help a scheduled batch, and that nothing beats perfect foresight", async () => {
    const { policies, peakReplicas, verdict } = await batchBacktest();
    expect(verdict.gain).toBeGreaterThan(0.5);
    expect(policies.forewarm.lateShare).toBeLessThan(policies.keda.lateShare / 2);
    expect(policies["keda-cron"].lateShare).toBeLessThan(policies.keda.lateShare / 2);
    expect(policies.static.coldStarts).toBe(0);
    expect(policies.static.lateShare).toBeLessThan(0.01);
    expect(policies.static.replicaHours).toBeGreaterThanOrEqual(24 * peakReplicas);
    expect(policies.perfect.lateShare).toBeLessThan(0.01);
    expect(policies.perfect.replicaHours).toBeLessThan(policies.forewarm.replicaHours);
  });

  const level = hourly(2, () => 10);
  const lastHours = { from: START + 42 * HOUR };
  const batching = (settings) => settingsOf({ throughput: 1, serviceTime: 20, ...settings }, { queueLength: 18 });

  test("finds that forewarm will not help level demand", async () => {
    const { verdict } = await runBacktest(level, batching(), lastHours);
    expect(verdict.advised).toMatch(/^keda/);
    expect(verdict.gain).toBeLessThan(0.05);
  });

  test("finds the one setting that is wasting replicas", async () => {
    const { verdict, policies } = await runBacktest(level, batching({ base: 40 }), lastHours);
    expect(verdict).toMatchObject({ code: "tune-keda", advised: "keda-tuned" });
    expect(policies.keda.replicaHours).toBe(240);
    expect(policies["keda-tuned"].replicaHours).toBeLessThan(80);
  });
});

describe("an SLO", () => {
  const settings = settingsOf({ throughput: 1, serviceTime: 20 }, { queueLength: 18, maxReplicas: 30 });
  // Two days, of which only the later has a burst, at noon.
  const search = (burst, floors, staticReplicas = 30) => {
    const history = hourly(2, (hour) => (hour === 36 ? burst : 2));
    const replays = floors.map((floor) => ({
      settings: { ...settings, lateCost: floor },
      floors: new Int32Array(2880).fill(floor),
    }));
    return searchForSlo(runHere, {
      history,
      range: days(0, 2),
      settings,
      kind: SCALED_OBJECT_FACTS,
      lateShare: 0.01,
      staticReplicas,
      replays,
    });
  };

  test("passes over a setting that missed on the later days, and says that those days had a part", async () => {
    const slo = await search(20, [3, 22, 30]);
    expect(slo).toMatchObject({ held: true, advised: "forewarm", keda: { settings: { base: 30 } } });
    expect(slo.forewarm).toMatchObject({ settings: { lateCost: 22 }, secondChoice: true });
  });

  test("advises a static fleet, grown until it holds, over floors that cost more", async () => {
    const slo = await search(20, [30], 20);
    const { base, scaling } = slo.keda.settings;
    expect(slo).toMatchObject({ held: true, advised: "keda", forewarm: { held: true } });
    expect(base).toBeGreaterThan(20);
    expect([scaling.maxReplicas, slo.fixed.billedHours]).toEqual([base, 48 * base]);
    expect(changesBetween(settings, slo.keda.settings).map(({ field }) => field)).toEqual([
      "spec.minReplicaCount",
      "spec.maxReplicaCount",
    ]);
  });

  test("does not hold when it is met only while replicas are as fast as believed", async () => {
    const { held, forewarm } = await search(28.5, [30]);
    expect(forewarm.later.lateShare).toBeLessThan(0.01);
    expect(held).toBe(false);
  });

  test("does not hold when every setting misses", async () => {
    const slo = await search(60, [30]);
    expect(slo.held).toBe(false);
    expect(slo[slo.advised].earlier.lateShare).toBeLessThanOrEqual(0.01);
  });
});

test("a replay that is run a day at a time gives the floors of one that is run whole", async () => {
  const history = hourly(9, (hour) => (hour % 24 === 9 ? 4 : 0.5) * (1 + (hour % 5) / 4));
  const period = { history, range: { from: START + 5.25 * DAY, to: START + 8.5 * DAY } };
  // The budget is soon spent, so each day depends on what the last one left.
  const settings = settingsOf({ throughput: 0.2, idleBudget: 5 });
  const shares = [];
  const { dial } = await replayByDay(runHere, period, settings, {
    lateCosts: [3, 100],
    onProgress: (share) => shares.push(share),
  });
  expect(dial.map(({ floors }) => floors)).toEqual(replay({ ...period, settings, lateCosts: [3, 100] }));
  expect(Math.max(...dial[1].floors)).toBeGreaterThan(10);
  expect(shares).toEqual([4 / 13, 8 / 13, 12 / 13, 1]);
});
