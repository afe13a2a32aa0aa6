import { describe, expect, test } from "vitest";
import { replay } from "../../../src/backtest/replay.ts";
import { decide } from "../../../src/floor/decide.ts";
import { fitModel } from "../../../src/floor/fit/fit.ts";
import { updateSummary } from "../../../src/floor/fit/hourly-summary.ts";
import { planAhead } from "../../../src/floor/plan/plan-ahead.ts";
import { inferTimezone } from "../../../src/forecast/clock-change.ts";
import { nextMonthlyPeak } from "../../../src/forecast/monthly.ts";
import { takeRoots } from "../../../src/forecast/sqrt-demand.ts";
import { MemoryTable } from "../../../src/platform/memory-table.ts";
import { wallTime } from "../../../src/series/calendar.ts";
import { Random } from "../../../src/series/random.ts";
import { within } from "../../../src/series/series.ts";
import { DAY, HOUR, isoTime, MINUTE } from "../../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { queueScaling } from "../../support/scaling.ts";

const at = (text) => Date.parse(`${text}:00Z`) / 1000;
const settings = { ...DEFAULT_SETTINGS, throughput: 1, serviceTime: 10, scaling: queueScaling({ queueLength: 8 }) };

/** `rateAt` gets the local date and hour. */
function historyOf(from, days, rateAt, timezone = "UTC") {
  const [start, step, random] = [at(`${from}T00:00`), 10 * MINUTE, new Random(1)];
  const values = Float64Array.from({ length: (days * DAY) / step }, (_, index) => {
    const wall = wallTime(start + index * step, timezone);
    return rateAt(isoTime(wall).slice(0, 10), (wall % DAY) / HOUR) * (1 + 0.03 * random.normal());
  });
  return { start, step, values };
}

/** The floor at each of `times`, which are in order and within a day. */
function floorsAt(history, times, own = settings) {
  const range = { from: at(times[0]) - 10 * MINUTE, to: at(times.at(-1)) + MINUTE };
  const [floors] = replay({ history, range, settings: own, lateCosts: [10] });
  return times.map((time) => floors[(at(time) - range.from) / MINUTE]);
}

const isWarm = (floor) => (floor >= 38 ? true : floor < 20 ? false : floor);
const warmAt = (...args) => floorsAt(...args).map(isWarm);

/** Smooth days that peak at 10, and 40 from 09:00 to 12:00 on `dates`. */
const withBigDays = (dates, timezone) =>
  historyOf(
    "2026-01-01",
    160,
    (date, hour) => (dates.includes(date) && hour >= 9 && hour < 12 ? 40 : 7 - 3 * Math.cos((hour * Math.PI) / 12)),
    timezone,
  );

const LAST_WORKING_DAYS = ["2026-01-30", "2026-02-27", "2026-03-31", "2026-04-30", "2026-05-29"];

describe("a peak that follows the month", () => {
  test.each([
    ["the last working day of the month", LAST_WORKING_DAYS],
    ["the first working day of the month", ["2026-02-02", "2026-03-02", "2026-04-01", "2026-05-01"]],
    ["the last day of the month", ["2026-01-31", "2026-02-28", "2026-03-31", "2026-04-30"]],
    ["day 1 of the month", ["2026-02-01", "2026-03-01", "2026-04-01", "2026-05-01"]],
    ["day 15 of the month", ["2026-01-15", "2026-02-15", "2026-03-15", "2026-04-15"]],
  ])("is warmed on %s once there have been three, and named with its next date", (pattern, dates) => {
    const history = withBigDays(dates);
    const times = ["08:30", "08:56", "12:40"].map((clock) => `${dates[3]}T${clock}`);
    expect(warmAt(history, times)).toEqual([false, true, false]);
    const unsized = { ...settings, throughput: undefined };
    expect(fitModel({ history, now: at(`${dates[2]}T08:56`), settings: unsized }).learned.monthly).toEqual([]);

    const now = at(`${dates[3]}T08:56`) - DAY;
    const model = fitModel({ history, now, settings });
    expect(decide({ model, recent: history, settings, memory: undefined, now }).decision.floor).toBeLessThan(15);
    expect(nextMonthlyPeak(model.learned.monthly, settings, now)).toEqual({ pattern, at: at(`${dates[3]}T09:00`) });
    expect(Math.max(...planAhead({ model, settings, now }).wanted)).toBeGreaterThanOrEqual(38);
  });

  test("says what it rests on", () => {
    const [history, now] = [withBigDays(LAST_WORKING_DAYS), at("2026-05-29T08:56")];
    const model = fitModel({ history, now, settings });
    expect(decide({ model, recent: history, settings, memory: undefined, now }).decision.message).toMatch(
      /at 09:00 UTC \(seen on the last working day of the month, in each of the last 4 months\)/,
    );
  });

  test("follows the local clock and the holidays", () => {
    const history = withBigDays([...LAST_WORKING_DAYS.slice(0, 3), "2026-04-29"], "Europe/Berlin");
    const local = { ...settings, timezone: "Europe/Berlin", holidays: ["2026-04-30"] };
    expect(warmAt(history, ["2026-04-29T06:56"], local)).toEqual([true]);
  });

  test("is let go when it does not come, and is not expected the month after", () => {
    const history = withBigDays(LAST_WORKING_DAYS.slice(0, 3));
    expect(warmAt(history, ["2026-04-30T09:30", "2026-04-30T10:30"])).toEqual([true, false]);
    expect(warmAt(history, ["2026-05-29T08:56"])).toEqual([false]);
  });

  test.each([1, 2, 3, 4, 5, 6])("is not made of big days that follow no rule (seed %i)", (seed) => {
    const random = new Random(seed);
    const days = Array.from(
      { length: 3 * seed },
      () => at("2026-01-01T00:00") + Math.floor(150 * random.uniform()) * DAY,
    );
    const history = withBigDays(days.map((time) => isoTime(time).slice(0, 10)));
    const unsized = { ...settings, throughput: undefined };
    expect(fitModel({ history, now: at("2026-06-01T00:00"), settings: unsized }).learned.monthly).toEqual([]);
  });

  test("is learned from the stored summary when the metrics are kept for only 15 days", async () => {
    const [history, table] = [withBigDays(LAST_WORKING_DAYS), new MemoryTable()];
    const visible = (now) => within(history, { from: now - 15 * DAY, to: now });
    const update = (now, source = "a") =>
      updateSummary(
        table,
        { id: "media/render", source, arrivals: visible(now), excluded: [], settings, now },
        expect.unreachable,
      );
    const now = at("2026-04-20T00:00");
    for (let time = at("2026-01-10T00:00"); time < now; time += 10 * DAY) await update(time);
    await update(now + 500 * DAY);
    const rulesFrom = (summary) =>
      fitModel({ history: visible(now), summary, now, settings }).learned.monthly.map(({ rule }) => rule);
    expect(rulesFrom(await update(now))).toEqual(["last working day"]);
    expect(rulesFrom(await update(now, "another source"))).toEqual([]);
  });
});

describe("with no time zone, a clock change costs only the first peak", () => {
  const peakAtNine = (date, hour) => (hour >= 9 && hour < 9.5 && new Date(date).getUTCDay() % 6 !== 0 ? 40 : 2);

  test.each([
    ["Europe/Berlin", "2026-03-10", "2026-03-31T06:56", "2026-03-31T07:56"],
    ["Europe/Berlin", "2026-10-06", "2026-10-27T07:56", "2026-10-27T06:56"],
    ["America/Los_Angeles", "2026-02-17", "2026-03-10T15:56", "2026-03-10T16:56"],
    ["America/Chicago", "2026-10-13", "2026-11-03T14:56", "2026-11-03T13:56"],
    ["Asia/Tokyo", "2026-03-10", "2026-03-30T23:56", "2026-03-30T22:56"],
  ])("in %s, from %s", (timezone, from, due, notDue) => {
    const history = historyOf(from, 24, peakAtNine, timezone);
    const times = [due, notDue].sort();
    expect(warmAt(history, times)).toEqual(times.map((time) => time === due));
  });

  test("and the noise of the first night does not move a job that keeps to UTC", () => {
    const zones = Array.from({ length: 20 }, (_, day) => {
      const history = historyOf(`2026-09-${10 + day}`, 46, (_, hour) => (hour >= 9 && hour < 9.5 ? 40 : 2));
      return inferTimezone(takeRoots(within(history, { from: history.start, to: at("2026-10-25T06:00") })));
    });
    expect(zones.filter(Boolean)).toEqual([]);
  });
});

test("a sentence does not credit past days with demand that they never had", () => {
  const history = historyOf("2026-01-01", 15, (date, hour) => (date === "2026-01-14" && hour >= 8 ? 40 : 10));
  const evidenceAt = (time) => {
    const model = fitModel({ history, now: at(time), settings });
    return decide({ model, recent: history, settings, memory: undefined, now: at(time) }).decision.expected.evidence;
  };
  expect(evidenceAt("2026-01-14T07:00")).toMatch(/^seen on 7 of the last 7 /);
  expect(evidenceAt("2026-01-14T11:00")).toMatch(/^more than on any of the last 7 /);
});
