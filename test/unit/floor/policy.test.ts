import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { replay } from "../../../src/backtest/replay.ts";
import { simulate } from "../../../src/fleet/simulate.ts";
import { fitModel } from "../../../src/floor/fit/fit.ts";
import { choosePolicy, POLICY_SETTINGS } from "../../../src/floor/policy.ts";
import { Random } from "../../../src/series/random.ts";
import { within } from "../../../src/series/series.ts";
import { DAY, HOUR, MINUTE, WEEK } from "../../../src/series/time.ts";
import { batchingServer, modelServer, triggerOn } from "../../support/triggers.ts";

const result = ([billedHours, lateHours]) => ({ billedHours, lateHours, idleHours: 0 });
const tuningOf = (alone, tried) => ({
  span: WEEK,
  until: WEEK,
  workHours: 50,
  alone: result(alone),
  tried: tried.map(result),
});

/** A week in which the setting at each position was billed `hoursAt(position)`, and nothing was late. */
const riskAfter = (hoursAt) =>
  choosePolicy(
    tuningOf(
      [300, 0],
      POLICY_SETTINGS.map((_, position) => [hoursAt(position), 0]),
    ),
    10,
  ).setting.risk;

describe("the choice of a setting", () => {
  test.each(POLICY_SETTINGS.map((_, position) => position))("is the one at %i when that plainly did best", (best) => {
    expect(riskAfter((position) => 100 + 50 * Math.abs(position - best))).toBeCloseTo(POLICY_SETTINGS[best].risk, 4);
  });

  test("stays near the usual one when the bills jump about, as they do on shared nodes", () => {
    const bills = [104, 112, 103, 111, 105, 113, 97, 114];
    expect(riskAfter((position) => bills[position]) / riskAfter(() => 100)).toBeGreaterThan(0.6);
  });

  test("is no floor when such bills beat KEDA's only by luck", () => {
    const causeAt = (alone) =>
      choosePolicy(
        tuningOf(
          [alone, 1],
          [104, 112, 103, 111, 105, 113, 97, 114].map((bill) => [bill, 1]),
        ),
        10,
      ).noBenefit?.cause;
    expect([100, 110].map(causeAt)).toEqual(["harm", undefined]);
  });

  test("moves little when two neighbours change places by a little", () => {
    const [bolder, safer] = [2, 3].map((best) =>
      riskAfter((at) => (at === best ? 100 : at === 5 - best ? 100.2 : 150)),
    );
    expect(safer).toBeLessThan(bolder);
    expect(bolder / safer).toBeLessThan(Math.sqrt(POLICY_SETTINGS[2].risk / POLICY_SETTINGS[3].risk));
  });

  test("is never bolder at a higher late cost, whatever the week showed", () => {
    const outcome = fc.tuple(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 0, max: 50 }));
    const tried = fc.array(outcome, { minLength: POLICY_SETTINGS.length, maxLength: POLICY_SETTINGS.length });
    const property = fc.property(outcome, tried, fc.nat(200), fc.nat(2000), (alone, results, lateCost, more) => {
      const [low, high] = [lateCost, lateCost + more].map((each) => choosePolicy(tuningOf(alone, results), each));
      expect(high.setting.risk).toBeLessThanOrEqual(low.setting.risk + 1e-12);
      expect(high.setting.headroom).toBeGreaterThanOrEqual(low.setting.headroom - 1e-12);
      if (!low.noBenefit) expect(high.noBenefit).toBeUndefined();
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

const START = Date.parse("2026-03-02T00:00:00Z") / 1000;

function arrivals(days, rateAt) {
  const random = new Random(3);
  const values = Float64Array.from({ length: days * 1440 }, (_, minute) => random.poisson(60 * rateAt(minute)) / 60);
  return { start: START, step: MINUTE, values };
}

describe("an hourly burst that needs six replicas", () => {
  const history = arrivals(5, (minute) => (minute % 60 < 5 ? 3 : 0.1));
  const server = modelServer([triggerOn("waiting", 5)], { maxReplicas: 20 });
  const settings = { ...server, throughput: 0.5, serviceTime: 8, coldStart: 60, maxWait: 30 };
  const tuningWith = (changes) =>
    fitModel({ history, now: START + 3 * DAY, settings: { ...settings, ...changes } }).learned.tuning;

  test("gets the same floor whenever its history starts, and whenever it is fitted", () => {
    const floors = [
      [0, 0],
      [3, 0],
      [17, 2],
      [0, 31],
    ].map(([dropped, fitMinute]) => {
      const from = START + 4 * DAY + fitMinute * MINUTE;
      const seen = within(history, { from: START + dropped * MINUTE, to: Number.POSITIVE_INFINITY });
      const [minutes] = replay({
        history: seen,
        range: { from, to: from + HOUR + 5 * MINUTE },
        settings,
        lateCosts: [10],
      });
      return minutes[60 - fitMinute];
    });
    expect(floors[0]).toBeGreaterThanOrEqual(7);
    expect(new Set(floors).size).toBe(1);
  });

  test("is tuned within its max-floor, with its buffer and its quiet window", () => {
    const [plain, capped, buffered, slow] = [{}, { maxFloor: 3 }, { buffer: 2 }, { quietWindow: 20 * MINUTE }].map(
      tuningWith,
    );
    expect(capped.tried.at(-1).lateHours).toBeGreaterThan(5 * plain.tried.at(-1).lateHours);
    expect(buffered.alone.idleHours).toBeGreaterThan(plain.alone.idleHours + 24);
    expect(slow.tried[3].billedHours).toBeGreaterThan(1.3 * plain.tried[3].billedHours);
  });

  test("gets no floor where a cron trigger already warms it", () => {
    const cron = {
      label: "c",
      type: "cron",
      signal: "cron",
      start: "57 * * * *",
      end: "6 * * * *",
      timezone: "UTC",
      replicas: 9,
    };
    const scheduled = tuningWith({ scaling: { ...settings.scaling, triggers: [...settings.scaling.triggers, cron] } });
    expect(choosePolicy(tuningWith({}), 10).noBenefit).toBeUndefined();
    expect(choosePolicy(scheduled, 10).noBenefit).toMatchObject({ cause: "no-need" });
  });

  test("has no lower floor in any minute at a higher late cost", () => {
    const range = { from: START + 2 * DAY, to: START + 3 * DAY };
    const columns = replay({ history, range, settings, lateCosts: [1, 10, 100, 1000] });
    const falls = columns
      .slice(1)
      .flatMap((floors, at) => [...floors].filter((floor, minute) => floor < columns[at][minute]));
    expect(falls).toEqual([]);
  });
});

test("a burst every half hour is warmed on days 3 and 4, within the default idle budget", () => {
  const history = arrivals(4, (minute) => (minute % 30 < 3 ? 8 : 0));
  const settings = { ...modelServer([triggerOn("inside", 16, { reads: "queue" })]), base: 0, coldStart: 6 * MINUTE };
  const [floors] = replay({
    history,
    range: { from: START + 2 * DAY, to: START + 4 * DAY },
    settings,
    lateCosts: [10],
  });
  const ahead = floors.filter((_, minute) => minute % 30 === 27);
  expect(ahead.filter((floor) => floor >= 6).length).toBeGreaterThan(0.95 * ahead.length);
});

test("a nightly batch that may wait for hours gets no floor, from its third night on", () => {
  const history = arrivals(3, (minute) => (minute % 1440 >= 120 && minute % 1440 < 130 ? 20 : 0));
  const worker = modelServer([triggerOn("inside", 4000, { reads: "queue" })]);
  const settings = { ...worker, base: 0, maxWait: 6 * HOUR };
  const range = { from: START + 2 * DAY, to: START + 2 * DAY + 10 * HOUR };
  const [floors] = replay({ history, range, settings, lateCosts: [10] });
  const [ours, alone] = [floors, []].map((each) => simulate({ demand: history, range, floors: each, settings }));
  expect(alone.lateShare).toBe(0);
  expect(ours.billedHours).toBeLessThan(1.1 * alone.billedHours);
});

test("a floor fills the last node that it has half filled, since those places are paid for", () => {
  const history = arrivals(4, (minute) => (minute % 240 < 20 ? 7 : 0.2));
  const peakFloor = (podsPerNode) => {
    const settings = { ...batchingServer([triggerOn("inside", 24)]), podsPerNode };
    const from = START + 3 * DAY - 10 * MINUTE;
    return replay({ history, range: { from, to: from + 10 * MINUTE }, settings, lateCosts: [10] })[0].at(-1);
  };
  expect(peakFloor(1)).toBeLessThan(8);
  expect(peakFloor(8)).toBe(8);
});
