import { sum } from "../../series/statistics.ts";
import { DAY, MINUTE } from "../../series/time.ts";
import type { Backtest } from "../backtest.ts";
import { changesBetween } from "../baselines/tuning.ts";
import type { PolicyResult } from "../policy.ts";
import { scoreFor, toReplicaHours } from "../policy.ts";
import { STRESSES, type Stressed, underStress } from "../stress.ts";
import { settingName } from "./advice.ts";
import { type Figures, getResult, monthly } from "./month.ts";

/** Under real KEDA, the simulator's replica-hours were within this share of those that were measured. */
export const SIMULATOR_ERROR = 0.08;
/** About 95% of means lie within this many standard errors. */
const STANDARD_ERRORS = 2;

/** One part of the advice, taken after the part before it. The names are public: they appear in `--json`. */
export interface Part {
  name: "tuning" | "floors";
  /** What it changes, in words. */
  changes: string[];
  from: PolicyResult;
  to: PolicyResult;
}

/** The advice in two parts that add up to it: its changes with no floors, and then its floors. */
export function splitAdvice(backtest: Backtest, { action, now, advised }: Figures): Part[] {
  if (!advised || action === "none") return [];
  const { policies, withoutFloors, kind, load, settings } = backtest;
  const [from, to] = [getResult(backtest, now.policy), getResult(backtest, advised)];
  const changes = [
    ...(action === "change-signal" ? ["a trigger on the requests that wait or run"] : []),
    ...(action === "schedule" ? ["cron triggers"] : []),
    ...changesBetween(policies.keda.settings, to.settings, kind).map(
      (change) => `${settingName(change)} from ${change.from} to ${change.to}`,
    ),
  ];
  // Where the advice is compared with a well-tuned KEDA, its changes count only if they do better than that.
  const score = scoreFor(load, settings);
  const isTunedAlready = now.policy === "keda-tuned" && withoutFloors && score(withoutFloors) >= score(from);
  const tuned = changes.length === 0 || isTunedAlready ? from : (withoutFloors ?? to);
  return [
    { name: "tuning", changes, from, to: tuned },
    { name: "floors", changes: [], from: tuned, to },
  ];
}

/** The billed replica-hours of each whole day. */
function billByDay({ timeline: { billed } }: PolicyResult): number[] {
  const minutes = DAY / MINUTE;
  return Array.from({ length: Math.floor(billed.length / minutes) }, (_, day) =>
    toReplicaHours(billed.subarray(day * minutes, (day + 1) * minutes)),
  );
}

/** How far the hours saved could differ over as many other days like these. */
function measureSpread(now: PolicyResult, after: PolicyResult): number {
  const later = billByDay(after);
  const saved = billByDay(now).map((hours, day) => hours - (later[day] ?? 0));
  if (saved.length < 2) return 0;
  const mean = sum(saved) / saved.length;
  const variance = sum(saved.map((each) => (each - mean) ** 2)) / (saved.length - 1);
  return STANDARD_ERRORS * Math.sqrt(variance * saved.length);
}

/**
 * The least and the most replica-hours that the advice saves in a month: its savings with and without each stress,
 * widened by the simulator's error on the larger bill and by the spread between days.
 */
export function boundSaving(backtest: Backtest, figures: Figures): [low: number, high: number] {
  const now: Stressed<PolicyResult> = getResult(backtest, figures.now.policy);
  const after: Stressed<PolicyResult> = getResult(backtest, figures.after.policy);
  const savings = [
    now.billedHours - after.billedHours,
    ...STRESSES.map((stress) => underStress(now, stress).billedHours - underStress(after, stress).billedHours),
  ];
  const { check } = backtest;
  const error = Math.max(SIMULATOR_ERROR, check ? Math.abs(check.simulatedHours / (check.observedHours || 1) - 1) : 0);
  const margin = Math.hypot(error * Math.max(now.billedHours, after.billedHours), measureSpread(now, after));
  const [low, high] = [Math.min(...savings) - margin, Math.min(now.billedHours, Math.max(...savings) + margin)];
  return [monthly(backtest, low), monthly(backtest, high)];
}
