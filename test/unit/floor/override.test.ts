import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeDecision } from "../../../src/floor/describe.ts";
import { occurrencesAt } from "../../../src/floor/override.ts";
import { plannedFloors } from "../../../src/floor/plan/planned-floors.ts";
import { readFloorLimits, resolve, toDesired } from "../../../src/floor/resolve.ts";
import { occurrencesIn } from "../../../src/series/recurrence.ts";
import { DAY, fromIsoTime, HOUR, isoTime } from "../../../src/series/time.ts";
import { computeCeiling, computeLeadTime, DEFAULT_SETTINGS, limitFloor } from "../../../src/target/settings.ts";

const NINE = fromIsoTime("2026-03-12T09:00:00Z");
const SETTINGS = { ...DEFAULT_SETTINGS, throughput: 2, base: 1, maxFloor: 60 };
const LEAD = computeLeadTime(SETTINGS);
const LIMITS = { base: 1, ceiling: computeCeiling(SETTINGS), leadTime: LEAD, throughput: 2, buffer: 0 };

const override = (fields) => ({
  id: "a",
  reason: "launch",
  caller: "ops",
  createdAt: 0,
  from: NINE,
  to: NINE + HOUR,
  ...fields,
});
const hold = (replicas, fields) => override({ kind: "hold", replicas, ...fields });
const scale = (factor, fields) => override({ kind: "scale", factor, ...fields });
const suspend = (fields) => override({ kind: "suspend", ...fields });

/** The forecast wants 12, the usual demand is 10 replicas' worth, and the live demand is far more. */
function decided(overrides, now = NINE, fields = {}, settings = SETTINGS) {
  const expected = { at: now, p50: 90, p90: 100, usual: 20, evidence: "" };
  const decision = { at: now, floor: 12, wanted: 12, reason: "peak-now", message: "", expected, ...fields };
  const constraints = { limits: readFloorLimits(settings), live: 12, acting: occurrencesAt(overrides, now, LEAD) };
  return describeDecision(decision, resolve(toDesired(decision, settings), constraints, now), {}, settings);
}

describe("a decision", () => {
  test.each([
    ["hold", hold(30), NINE - LEAD, 30],
    ["larger forecast", scale(3), NINE - LEAD, 30],
    ["smaller forecast", scale(0.5), NINE, 5],
  ])("follows a %s from its first second to its last", (_, one, start, floor) => {
    const floors = [start - 1, start, NINE + HOUR - 1, NINE + HOUR].map((now) => decided([one], now).floor);
    expect(floors).toEqual([12, floor, floor, 12]);
  });

  test("says what was asked, why and by whom, on the target's clock", () => {
    expect(decided([hold(30)], NINE, {}, { ...SETTINGS, timezone: "Europe/Berlin" }).message).toBe(
      "Holding at least 30 replicas from 2026-03-12 10:00 to 2026-03-12 11:00 Europe/Berlin: launch (asked by ops)",
    );
  });

  test.each([
    ["a hold below the forecast changes nothing", [hold(5)], { floor: 12, reason: "peak-now" }],
    ["the highest hold wins", [hold(30), hold(20)], { floor: 30, reason: "hold" }],
    ["a hold wins over a smaller forecast", [hold(8), scale(0.5)], { floor: 8, reason: "hold" }],
    ["a hold does not cap a larger forecast", [hold(20), scale(3)], { floor: 30, reason: "forecast-scaled" }],
    ["a suspension wins over both", [hold(20), scale(3), suspend()], { reason: "suspended" }],
    ["a factor above 1 never lowers the floor", [scale(1.1)], { floor: 12, reason: "peak-now" }],
    ["the ceiling holds", [scale(10)], { floor: 60, wanted: 100 }],
    ["the base holds", [scale(0)], { floor: 1, wanted: 0 }],
    ["the next factor starts early, over the last", [scale(3, { from: NINE + 60 }), scale(0.5)], { floor: 30 }],
    ["an exclusion changes nothing", [override({ kind: "exclude" })], { floor: 12 }],
  ])("shows that %s", (_, overrides, expected) => {
    expect(decided(overrides)).toMatchObject(expected);
  });

  test("is scaled when forewarm is standing down, with the buffer on top", () => {
    const standingDown = { wanted: 0, floor: 1, reason: "standing-down" };
    expect(decided([scale(2)], NINE, standingDown, { ...SETTINGS, buffer: 3 }).floor).toBe(23);
  });

  test("is not scaled down from under work in flight, nor at all with no forecast", () => {
    expect(decided([scale(0.5)], NINE, { reason: "work-in-flight" }).floor).toBe(12);
    expect(decided([scale(3)], NINE, { expected: undefined }).floor).toBe(12);
  });
});

describe("a recurring hold", () => {
  const startsOf = (cron, from) =>
    occurrencesIn(
      { cron, timezone: "Europe/Berlin", duration: 600 },
      { from: fromIsoTime(from), to: fromIsoTime(from) + 2 * DAY },
    ).map((each) => isoTime(each.from));

  test("keeps its local time when the clocks change", () => {
    expect(startsOf("0 9 * * *", "2026-03-28T00:00:00Z")).toEqual(["2026-03-28T08:00:00Z", "2026-03-29T07:00:00Z"]);
  });

  test("occurs once at a time that the change skips or repeats", () => {
    expect(startsOf("30 2 * * SUN", "2026-03-28T00:00:00Z")).toEqual(["2026-03-29T01:30:00Z"]);
    expect(startsOf("30 2 * * SUN", "2026-10-24T00:00:00Z")).toEqual(["2026-10-25T00:30:00Z"]);
  });

  test("runs past midnight, and is cut short by the hold's own start and end", () => {
    const recurrence = { cron: "0 22 * * *", timezone: "UTC", duration: 12 * HOUR };
    const overrides = [hold(9, { recurrence, to: NINE + 14 * HOUR })];
    const floors = plannedFloors({
      plan: undefined,
      overrides,
      limits: LIMITS,
      range: { from: NINE - HOUR, to: NINE + DAY },
    });
    expect(floors.map(({ at, floor }) => [at - NINE, floor])).toEqual([
      [-HOUR, 1],
      [-LEAD, 9],
      [HOUR, 1],
      [13 * HOUR - LEAD, 9],
      [14 * HOUR, 1],
    ]);
  });
});

describe("the planned floor", () => {
  const planOf = (wanted, p50 = wanted) => ({ start: NINE, step: 600, wanted, p10: p50, p50, p90: p50, usual: p50 });
  const range = { from: NINE, to: NINE + 2 * HOUR };

  test("stays where it is through a suspension, and returns to the base when the plan runs out", () => {
    const overrides = [suspend({ to: NINE + 300 }), suspend({ from: NINE + 900, to: NINE + 1500 })];
    const floors = plannedFloors({ plan: planOf([4, 7, 9]), overrides, limits: LIMITS, range, currentFloor: 2 });
    expect(floors.map(({ at, floor }) => `${at - NINE}: ${floor}`)).toEqual([
      "0: 2",
      "300: 4",
      "600: 7",
      "900: 7",
      "1500: 9",
      "1800: 1",
    ]);
  });

  test.each([
    ["promises no rise that the tick has declined", [2, 17, 17, 17, 3], 16, ["720: 16", "2400: 3"]],
    ["does not take the plan's fall for a rise", [20, 20, 17, 17, 3], 11, ["720: 11", "2400: 3"]],
    ["ignores the noise of past days, and not a peak", [12, 12, 11, 13, 30], 11, ["720: 11", "2400: 30"]],
    ["stays until the plan falls, on a plateau", [17, 17, 17, 17, 3], 16, ["720: 16", "2400: 3"]],
    ["stays down after a burst that ended early", [8, 8, 0, 0, 8], 0, ["720: 1", "2400: 8"]],
    ["stays until the plan runs out, if that never changes", [17, 17, 17], 16, ["720: 16", "1800: 1"]],
  ])("from a wish below the plan %s", (_, steps, wanted, expected) => {
    const floors = plannedFloors({
      plan: planOf(steps),
      overrides: [],
      limits: LIMITS,
      range: { from: NINE + 720, to: NINE + 3000 },
      present: { wish: { wanted } },
    });
    expect(floors.map(({ at, floor }) => `${at - NINE}: ${floor}`)).toEqual(expected);
  });

  test("is at every time what a decision would be", () => {
    const times = fc
      .record({ from: fc.nat(HOUR), length: fc.integer({ min: 60, max: HOUR }) })
      .map(({ from, length }) => ({ from: NINE + from, to: NINE + from + length }));
    const recurrence = fc.constantFrom(undefined, { cron: "*/20 * * * *", timezone: "Asia/Kolkata", duration: 300 });
    const any = fc.oneof(
      fc
        .tuple(fc.integer({ min: 1, max: 80 }), times, recurrence)
        .map(([count, when, recurrence]) => hold(count, { ...when, recurrence })),
      fc.tuple(fc.constantFrom(0, 0.5, 2, 3), times).map(([factor, when]) => scale(factor, when)),
    );
    const levels = fc.array(fc.nat(30), { minLength: 14, maxLength: 14 });
    const property = fc.property(fc.array(any, { maxLength: 4 }), levels, levels, (overrides, wanted, p50) => {
      const floors = plannedFloors({ plan: planOf(wanted, p50), overrides, limits: LIMITS, range });
      for (let now = range.from; now < range.to; now += 97) {
        const step = Math.floor((now - NINE) / 600);
        const plain = {
          wanted: wanted[step],
          floor: limitFloor(wanted[step], SETTINGS),
          expected: { usual: p50[step] },
        };
        expect(floors.findLast(({ at }) => at <= now).floor).toBe(decided(overrides, now, plain).floor);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});
