import { resampleRates } from "../../fleet/requests/arrivals.ts";
import { Simulation } from "../../fleet/simulate.ts";
import { sum } from "../../series/statistics.ts";
import { DAY, MINUTE, type TimeRange } from "../../series/time.ts";
import { type Period, type Point, type Policy, policyFrom } from "../policy.ts";

/** A sample has the busiest day and three others: a quiet one, a middling one and a busy one. */
const OTHER_DAYS = 3;
/** A quick one has only the middling day beside the busiest. */
const QUICK_OTHER_DAYS = 1;

interface Part {
  range: TimeRange;
  arrivals: number;
  /** How many days it stands for. */
  weight: number;
}

function pickDays({ history, range, isQuick }: Period, isWhole: boolean): Part[] {
  const others = isQuick ? QUICK_OTHER_DAYS : OTHER_DAYS;
  const rates = resampleRates(history, range, MINUTE);
  const minutes = DAY / MINUTE;
  const days = Array.from({ length: Math.floor(rates.length / minutes) }, (_, day) => ({
    range: { from: range.from + day * DAY, to: range.from + (day + 1) * DAY },
    arrivals: sum(rates.subarray(day * minutes, (day + 1) * minutes)),
    weight: 1,
  }));
  if (isWhole || days.length <= others + 1) return [{ range, arrivals: sum(rates), weight: 1 }];
  days.sort((a, b) => a.arrivals - b.arrivals);
  const weight = (days.length - 1) / others;
  const middles = Array.from({ length: others }, (_, third) => Math.floor((third + 0.5) * weight));
  return [...days.filter((_, rank) => middles.includes(rank)).map((day) => ({ ...day, weight })), ...days.slice(-1)];
}

/**
 * Estimates a policy's result from a few days of `period`, or from all of it with `isWhole`, so that a long period does
 * not slow a search. No reported figure comes from it.
 */
export function sampleDays(period: Period, isWhole: boolean): (policy: Policy) => Point {
  const parts = pickDays(period, isWhole).map((part) => ({
    ...part,
    simulation: new Simulation(period.history, part.range),
  }));
  return (policy) => {
    let [billedHours, late, all] = [0, 0, 0];
    for (const { range, arrivals, weight, simulation } of parts) {
      const outcome = simulation.run(policyFrom(policy, period.range.from, range.from).floors, policy.settings);
      billedHours += weight * outcome.billedHours;
      late += weight * arrivals * outcome.lateShare;
      all += weight * arrivals;
    }
    return { billedHours, lateShare: all > 0 ? late / all : 0 };
  };
}
