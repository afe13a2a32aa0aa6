import { describe, expect, test } from "vitest";
import { replay } from "../../../src/backtest/replay.ts";
import { Simulation, simulate } from "../../../src/fleet/simulate.ts";
import { decide } from "../../../src/floor/decide.ts";
import { fitModel } from "../../../src/floor/fit/fit.ts";
import { seriesEnd } from "../../../src/series/series.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { DEFAULT_SCALING } from "../../../src/target/scaling.ts";
import { computeLeadTime } from "../../../src/target/settings.ts";
import { queueScaling } from "../../support/scaling.ts";
import { morningPeak, situation } from "../../support/situations.ts";
import { modelServer, triggerOn } from "../../support/triggers.ts";

const server = (trigger) => ({ ...modelServer([trigger]), timeout: 240, step: MINUTE, days: 5 });

describe("on level demand", () => {
  const costRatio = ({ history, settings, at }, day) => {
    const range = { from: at(day, "01:00"), to: at(day, "09:00") };
    const [floors] = replay({ history, range, settings, lateCosts: [10] });
    const [ours, alone] = [floors, []].map((each) => simulate({ demand: history, range, floors: each, settings }));
    return (ours.replicaHours + 10 * ours.lateShare * 64) / (alone.replicaHours + 10 * alone.lateShare * 64);
  };

  test.each([
    ["with no forecast", 0],
    ["with one", 3],
  ])("a floor holds the fleet that a count of waiting requests cannot, %s", (_, day) => {
    expect(
      costRatio(
        situation(() => 8, server(triggerOn("waiting", 3))),
        day,
      ),
    ).toBeLessThan(0.7);
  });

  test("it says so from the first hour, with the headroom that each pod's own queue needs", () => {
    expect(
      situation(() => 8, server(triggerOn("waiting", 3)))
        .replayed(0, "00:20", "00:21")
        .why("00:20"),
    ).toMatchObject({
      floor: 11,
      reason: "steady-demand",
      message: expect.stringMatching(
        /^There is work for 8 replicas; asking for 11 replicas, since the trigger alone would scale up and down/,
      ),
    });
  });

  test.each([{}, { buffer: 2 }])("noise changes no reason while the floor stays, with %o", (options) => {
    const { history, settings, at } = situation(() => 40, {
      days: 4,
      step: MINUTE,
      noise: 0.15,
      quietWindow: 600,
      ...options,
    });
    const reasons = new Set();
    const range = { from: at(3, "08:00"), to: at(3, "11:00") };
    replay({ history, range, settings, lateCosts: [10], onDecision: (_, { reason }) => reasons.add(reason) });
    expect([...reasons]).toEqual(["peak-now"]);
  });

  test("a trigger that tracks the load needs no floor before there is a forecast", () => {
    expect(situation(() => 8, server(triggerOn("arrivals", 0.7))).replayed(0, "00:20", "02:00").most).toBe(1);
  });
});

test("ten half-hour jobs that arrive together get ten replicas, for as long as they run", () => {
  const jobs = ({ hour }) => (Math.round(hour * 60) === 540 ? 10 / 60 : 0);
  const options = { step: MINUTE, days: 6, noise: 0, throughput: 1 / 1800, serviceTime: 1800 };
  const floors = situation(jobs, { ...options, scaling: queueScaling({ queueLength: 1 }) }).replayed(5);
  expect(floors.at("08:54")).toBeGreaterThanOrEqual(10);
  expect(floors.most).toBeLessThanOrEqual(12);
  expect(floors.at("09:25")).toBeGreaterThanOrEqual(10);
  expect(floors.at("09:40")).toBe(0);
});

test("demand and throughput in tokens give the floors that requests give", () => {
  const floorsWith = (size) =>
    situation((time) => size * morningPeak(time), { throughput: size, days: 6 }).replayed(5).floors;
  expect(floorsWith(512)).toEqual(floorsWith(1));
});

describe("a burst that has ended on time every hour", () => {
  const { history, settings, at, replayed } = situation(({ hour }) => (hour % 1 < 0.08 ? 8 : 0), {
    step: MINUTE,
    days: 8,
  });

  test("loses its floor within two minutes of its end, before the metrics show that", () => {
    const floors = replayed(7, "08:50", "09:20");
    expect(floors.at("09:04")).toBeGreaterThanOrEqual(8);
    expect(floors.at("09:07")).toBe(0);
  });

  test("keeps it while the live queue disagrees", () => {
    const now = at(7, "09:07");
    const model = fitModel({ history, now, settings });
    const memory = { version: 1, held: 9, marks: [{ replicas: 0, at: now - MINUTE }] };
    const { decision } = decide({ model, recent: history, queue: { waiting: 0, inFlight: 80 }, settings, memory, now });
    expect(decision).toMatchObject({ floor: 8, reason: "work-in-flight" });
  });
});

test.each([
  ["a trickle, within the hour", MINUTE, ({ random }) => (random() < 0.2 ? 1 / 60 : 0), "13:05"],
  ["hourly buckets, once an empty one is seen", HOUR, () => 0.08, "13:05"],
])("a stream that stops early loses its floor: %s", (_, step, rate, clock) => {
  const rule = (time) => (time.hour >= 9 && time.hour < (time.day === 9 ? 12 : 17) ? rate(time) : 0);
  const options = { step, days: 10, noise: 0, throughput: 0.05, serviceTime: undefined, scaling: DEFAULT_SCALING };
  const { replayed } = situation(rule, options);
  expect(replayed(9, "11:00", "11:30").most).toBeGreaterThan(0);
  expect(replayed(9, clock, "16:00").most).toBe(0);
});

describe("every reason to hold a floor has an end", () => {
  const { history, settings, at } = situation((time) => 2 + 2 * morningPeak(time), { days: 6 });
  const model = fitModel({ history, now: at(5, "09:00"), settings });
  /** The decisions of each minute from `from`, starting at a floor of 40. `input` is given each minute's number. */
  const decisions = (from, minutes, input) => {
    let memory = { version: 1, held: 40, marks: [{ replicas: 40, at: at(5, from) - MINUTE }] };
    return Array.from({ length: minutes }, (_, minute) => {
      const result = decide({
        model,
        recent: history,
        settings,
        memory,
        now: at(5, from) + minute * MINUTE,
        ...input(minute),
      });
      ({ memory } = result);
      return result.decision;
    });
  };

  test("work that never leaves flight holds for a quarter of an hour", () => {
    const stuck = decisions("11:00", 120, () => ({ queue: { waiting: 0, inFlight: 320 } }));
    expect(stuck[10]).toMatchObject({ floor: 32, reason: "work-in-flight" });
    expect(Math.max(...stuck.slice(20).map(({ floor }) => floor))).toBeLessThanOrEqual(3);
  });

  test("while demand cannot be read, a floor falls only with past days, or after an hour", () => {
    const unexpected = decisions("13:00", 70, () => ({ recent: undefined }));
    expect(unexpected[55].floor).toBeGreaterThanOrEqual(39);
    expect(unexpected[55].reason).toBe("demand-unknown");
    expect(unexpected[65].floor).toBeLessThanOrEqual(3);
    const usual = decisions("09:40", 30, () => ({ recent: undefined }));
    expect(usual[15].floor).toBeGreaterThanOrEqual(40);
    expect(usual[25].floor).toBeLessThanOrEqual(4);
  });

  test.each([-3 * HOUR, 3 * HOUR])(
    "a step of the clock by %i seconds leaves the quiet window as long as it was",
    (step) => {
      const quiet = { ...settings, quietWindow: 10 * MINUTE };
      const floors = decisions("15:00", 15, (minute) => ({
        settings: quiet,
        now: at(5, "15:00") + minute * MINUTE + (minute > 3 ? step : 0),
      })).map(({ floor }) => floor);
      expect(floors[9]).toBe(40);
      expect(floors[12]).toBeLessThanOrEqual(3);
    },
  );
});

describe("one absurd point", () => {
  const scaling = queueScaling({ queueLength: 10, maxReplicas: 2 ** 31 - 1 });
  const withPoint = (size) => {
    const made = situation(morningPeak, { scaling, days: 7 });
    made.history.values[(made.at(5, "14:00") - made.history.start) / made.history.step] = size;
    return made;
  };

  test.each([1e9, 1e12, 1e300])(
    "of %d raises no floor past four times the sustained peak, and ends no pre-warming",
    (size) => {
      const { replayed } = withPoint(size);
      expect(replayed(5, "13:50", "16:00").most).toBeLessThanOrEqual(64);
      const next = replayed(6);
      expect(next.at("08:54")).toBeGreaterThanOrEqual(19);
      expect(next.most).toBeLessThanOrEqual(26);
    },
  );
});

test.each([100, 2 ** 31 - 1])("a glitch on three days ends no pre-warming, under a maximum of %d", (maxReplicas) => {
  const scaling = queueScaling({ queueLength: 10, maxReplicas });
  const { history, at, replayed } = situation(morningPeak, { scaling, days: 12, step: MINUTE });
  for (const day of [1, 4, 7]) history.values[(at(day, "14:00") - history.start) / history.step] = 1e12;
  const next = replayed(11);
  expect(next.at("08:54")).toBeGreaterThanOrEqual(19);
  expect(next.most).toBeLessThanOrEqual(26);
});

test("gaps before the first reading change nothing", () => {
  const { history, settings } = situation(morningPeak, { days: 4 });
  const padded = { ...history, start: history.start - 500 * history.step };
  padded.values = Float64Array.from([...Array(500).fill(Number.NaN), ...history.values]);
  const now = seriesEnd(history);
  expect(fitModel({ history: padded, now, settings })).toEqual(fitModel({ history, now, settings }));
});

test("with idleReplicaCount, a pre-warm to the minimum wakes the workload, a poll earlier", () => {
  const scaling = queueScaling({ queueLength: 10, idleReplicas: 0, pollingInterval: 120 });
  const { history, settings, at } = situation((time) => morningPeak(time) / 15, { scaling, base: 2, days: 6 });
  expect(computeLeadTime(settings)).toBe(computeLeadTime({ ...settings, scaling: DEFAULT_SCALING }) + 120);
  const range = { from: at(5, "08:00"), to: at(5, "11:00") };
  const [floors] = replay({ history, range, settings, lateCosts: [10], showsIdle: true });
  const lateWith = (each) => new Simulation(history, range).run(each, settings).lateShare;
  expect(Math.max(...floors)).toBe(2);
  expect(lateWith([])).toBeGreaterThan(0.05);
  expect(lateWith(floors)).toBe(0);

  const [plain] = replay({ history, range, settings, lateCosts: [10] });
  const [asleep, alone] = [plain, []].map((each) => simulate({ demand: history, range, floors: each, settings }));
  expect(new Set(plain)).toEqual(new Set([2]));
  expect(asleep).toEqual(alone);
});

test("a two-minute burst that has come three weeks running is no absurd point", () => {
  const burst = ({ weekday, hour }) => (weekday === 2 && hour >= 9 && hour < 9.02 ? 30 : 1);
  const { history, settings, at } = situation(burst, { step: MINUTE, days: 20, noise: 0 });
  const early = { ...settings, throughput: undefined };
  expect(fitModel({ history, now: at(19), settings: early }).sustained.load).toBe(30);
});
