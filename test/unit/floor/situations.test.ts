import { describe, expect, test } from "vitest";
import { replay } from "../../../src/backtest/replay.ts";
import { simulate } from "../../../src/fleet/simulate.ts";
import { DAY, MINUTE } from "../../../src/series/time.ts";
import { morningPeak, situation } from "../../support/situations.ts";

const onWeekdays = (time) => (time.weekday < 5 ? morningPeak(time) : 0);

/** Cold until one lead time before 09:00, then warm, and cold again after the peak. */
function expectWarmAtNine(floors, replicas = 20) {
  expect(floors.at("08:45")).toBe(0);
  expect(floors.at("08:54")).toBeGreaterThanOrEqual(0.95 * replicas);
  expect(floors.at("08:54")).toBeLessThanOrEqual(1.3 * replicas);
  expect(floors.at("10:30")).toBe(0);
}

describe("the calendar", () => {
  test.each([
    ["America/New_York", "2026-02-26"],
    ["America/New_York", "2026-10-22"],
    ["Europe/Berlin", "2026-03-19"],
    ["Australia/Lord_Howe", "2026-03-26"],
  ])("a 09:00 peak in %s stays at 09:00 when the clocks change ten days after %s", (timezone, firstDay) => {
    const { replayed } = situation(morningPeak, { timezone, firstDay });
    for (const day of [10, 11]) {
      const floors = replayed(day, "07:30");
      expect(floors.at("07:58")).toBe(0);
      expectWarmAtNine(floors);
    }
  });

  test("weekends stay cold, and Monday is warm", () => {
    const { replayed } = situation(onWeekdays);
    expect([replayed(19).most, replayed(20).most]).toEqual([0, 0]);
    expectWarmAtNine(replayed(21));
  });

  test("a listed holiday is planned like a weekend, and does not teach the next week", () => {
    const { replayed } = situation((time) => (time.day === 16 ? 0 : onWeekdays(time)), { holidays: ["2026-02-18"] });
    expect(replayed(16).most).toBe(0);
    expectWarmAtNine(replayed(17));
    expectWarmAtNine(replayed(23));
    expect(replayed(17).why("08:54").message).toContain("seen on 7 of the last 7 weekdays");
  });
});

describe("one odd day", () => {
  const busy = (time) => 5 + morningPeak(time);
  const usual = situation(busy);

  test.each([
    ["one huge hour", (time) => (time.hour >= 11 && time.hour < 12 ? 90 : busy(time))],
    ["a day of outage", () => 0],
    ["an 8-hour gap", (time) => (time.hour >= 6 && time.hour < 14 ? Number.NaN : busy(time))],
  ])("%s changes neither the next day nor the next week", (_, odd) => {
    const { replayed } = situation((time) => (time.day === 15 ? odd : busy)(time));
    for (const day of [16, 22]) {
      const [expected, floors] = [usual, { replayed }].map((each) => each.replayed(day, "08:00", "13:00"));
      expect(Math.abs(floors.at("08:54") - expected.at("08:54"))).toBeLessThanOrEqual(2);
      expect(Math.abs(floors.most - expected.most)).toBeLessThanOrEqual(2);
      expect(floors.hours / expected.hours).toBeCloseTo(1, 1);
    }
  });

  test("one burst is not taken for an hourly job, even when lateness is dear", () => {
    const rule = ({ day, hour }) => (day === 10 && hour >= 9 && hour < 9.2 ? 50 : 5);
    expect(situation(rule, { lateCost: 1000 }).replayed(10, "10:30", "13:00").most).toBeLessThan(12);
  });
});

describe("habits", () => {
  test("a weekly job is caught after three sightings, and on no other day", () => {
    const { replayed } = situation((time) => (time.weekday === 2 ? morningPeak(time) : 0));
    expectWarmAtNine(replayed(23));
    expect(replayed(23).why("08:54").message).toContain("Wednesdays");
    expect([replayed(22).most, replayed(24).most]).toEqual([0, 0]);
  });

  test.each([
    ["a new target", 0],
    ["a target with a week behind it", 7],
  ])("an hourly job on %s is caught within two days", (_, first) => {
    const rule = ({ day, hour }) => (day >= first && hour % 1 < 0.15 ? 20 : 0);
    const floors = situation(rule).replayed(first + 2, "00:30", "02:00");
    expect(floors.at("00:54")).toBeGreaterThanOrEqual(19);
    expect(floors.at("01:35")).toBe(0);
  });

  test.each([1, 5, 10])("a peak that does not come is released within 30 minutes, in %s-minute buckets", (minutes) => {
    const rule = ({ day, hour }) => (day < 10 && hour >= 9 && hour < 12 ? 20 : 0);
    const floors = situation(rule, { step: minutes * MINUTE }).replayed(10);
    expect(floors.at("09:00")).toBeGreaterThanOrEqual(19);
    expect(Math.max(...floors.floors.subarray(90))).toBe(0);
  });

  test.each([
    ["Monday", 14],
    ["Thursday", 17],
  ])("a job that retires on a %s stops being warmed within five days", (_, last) => {
    const { replayed } = situation((time) => (time.day < last ? morningPeak(time) : 0));
    expectWarmAtNine(replayed(last));
    for (const later of [4, 5, 6, 7]) expect(replayed(last + later).most).toBe(0);
  });

  test("growth is followed", () => {
    const { replayed } = situation((time) => morningPeak(time) * 1.05 ** time.day);
    expectWarmAtNine(replayed(20), 20 * 1.05 ** 20);
  });
});

describe("short history", () => {
  test("three days are enough for a daily peak", () => {
    const floors = situation(morningPeak).replayed(3);
    expectWarmAtNine(floors);
    expect(floors.why("08:54").message).toMatch(/at 09:00 UTC \(seen on 3 of the last 3 days\)/);
  });

  test("with too little, it says what is missing and when it will be ready", () => {
    expect(situation(morningPeak).replayed(1, "00:02", "00:03").why("00:02")).toMatchObject({
      floor: 0,
      reason: "too-little-history",
      message: "A forecast needs 1d 12h of history and has 1d; the other 12h will be in by 2026-02-03 12:02 UTC",
    });
  });
});

describe("shapes with nothing to foresee", () => {
  /** What two days cost with floors, over what they cost with KEDA alone. */
  function costRatio(rule, options = {}) {
    const { history, settings, at } = situation(rule, options);
    const range = { from: at(10), to: at(10) + 2 * DAY };
    const [floors] = replay({ history, range, settings, lateCosts: [settings.lateCost] });
    const workHours = history.values.subarray(10 * 288, 12 * 288).reduce((sum, rate) => sum + rate, 0) / 12;
    const [ours, alone] = [floors, []].map((each) => {
      const { replicaHours, lateShare } = simulate({ demand: history, range, floors: each, settings });
      return replicaHours + settings.lateCost * lateShare * workHours;
    });
    return ours / alone;
  }

  test("all zeros are never warmed", () => {
    expect(situation(() => 0, { lateCost: 3000 }).replayed(10, "00:00", "24:00").most).toBe(0);
  });

  test("on a constant it stands down, and says why", () => {
    expect(
      situation(() => 10, { noise: 0 })
        .replayed(10)
        .why("09:00"),
    ).toMatchObject({
      floor: 0,
      reason: "standing-down",
      message: expect.stringMatching(
        /^Not starting replicas early: in a simulation of the last 7d, .*autoscaler alone/,
      ),
    });
  });

  test.each([
    ["a falling ramp", ({ day, hour }) => Math.max(0, 50 - 4 * (day + hour / 24))],
    ["pure noise", ({ random }) => 20 * random()],
    ["rare bursts at random", ({ random }) => (random() < 0.01 ? 40 : 1)],
  ])("%s costs at most 3% more than with KEDA alone", (_, rule) => {
    expect(costRatio(rule)).toBeLessThan(1.03);
  });
});

describe("other fleets", () => {
  test.each([
    [1, "08:56", "08:58"],
    [15, "08:42", "08:44"],
  ])("with a cold start of %s minutes, the floor rises between %s and %s", (minutes, cold, warm) => {
    const floors = situation(morningPeak, { coldStart: minutes * MINUTE }).replayed(10);
    expect(floors.at(cold)).toBe(0);
    expect(floors.at(warm)).toBeGreaterThanOrEqual(20);
  });

  test.each([4, 2000])("a peak of %s replicas gets that many", (replicas) => {
    const scaling = { ...situation(() => 0, { days: 1 }).settings.scaling, maxReplicas: 5000 };
    expectWarmAtNine(situation((time) => (morningPeak(time) * replicas) / 20, { scaling }).replayed(10), replicas);
  });
});
