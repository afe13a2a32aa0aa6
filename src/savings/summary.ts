import * as z from "zod";
import { hoursAgree } from "../backtest/check.ts";
import { sum } from "../series/statistics.ts";
import { HOUR, isoTime, rangeLength, type TimeRange } from "../series/time.ts";
import type { Tally } from "./tally.ts";

/** KEDA alone, or with forewarm's floors. */
const side = z.object({
  /** As billed: the empty places on nodes count too. */
  replicaHours: z.number(),
  /** Simulated on both sides, since nothing records each request's wait. */
  lateShare: z.number(),
  peaksMet: z.number(),
  peaksMissed: z.number(),
});

/**
 * What the floors bought while a target was in one mode, as `savings --json` prints it, the weekly event carries it and
 * the table keeps it. In `active` mode the replica-hours and peaks of `forewarm` are real and those of `keda` simulated.
 * In `observe` mode it is the other way round.
 */
export const summarySchema = z.object({
  mode: z.enum(["active", "observe"]),
  from: z.string(),
  to: z.string(),
  /** The time in that range for which both the demand and the replicas are known. Nothing else counts. */
  recordedHours: z.number(),
  /** That time as a share of the period that was asked for. */
  coverage: z.number(),
  /** `unclear` when the difference is within the simulator's error, or the basis is not `checked`. */
  outcome: z.enum(["gain", "loss", "unclear"]),
  basis: z.enum(["assumed", "checked", "contradicted"]),
  /** Below zero for a loss. It leaves out `reservedHours`, which were paid for in advance. */
  savedHours: z.number(),
  reservedHours: z.number(),
  /** How far `savedHours` may be off, either way. */
  errorHours: z.number(),
  /** At the price of each time, even if the outcome is `unclear`. Null with no price, or when the basis is not `checked`. */
  estimatedDollars: z.number().nullable(),
  errorDollars: z.number().nullable(),
  /** Null with no price, or when the outcome is `unclear`. */
  savedDollars: z.number().nullable(),
  /** The replica-hours of floors above the base that no demand needed, then or within the next lead time. */
  idleHours: z.number(),
  keda: side,
  forewarm: side,
  /** The pods that really ran, and the simulator's figure for the same floors. */
  check: z.object({ observedHours: z.number(), simulatedHours: z.number() }),
  /** The triggers that the simulator cannot model, and the settings that it had to guess. */
  unmodelled: z.array(z.string()),
});

export type SavingsSummary = z.infer<typeof summarySchema>;

/** A shorter record gives no savings, because pods take minutes to start. */
const MIN_RECORDED_HOURS = 1;

/** The stated error includes this many standard deviations of the simulations. */
const DEVIATIONS = 2;

/** More decimals than the figures are good for, and few enough to hide floating-point noise. */
const DECIMALS = 5;

/** The saving and its error, with each replica-hour multiplied by `unit`. Biases add up, and noise adds as variances. */
function estimate(tallies: readonly Tally[], unit: (tally: Tally) => number): { saved: number; error: number } {
  const total = (of: (tally: Tally) => number): number => sum(tallies.map((tally) => unit(tally) * of(tally)));
  const chance = DEVIATIONS * Math.sqrt(total((tally) => unit(tally) * tally.error.variance));
  return {
    saved: total(({ keda, forewarm, reservedHours }) => keda.replicaHours - forewarm.replicaHours - reservedHours),
    error: Math.abs(total(({ error }) => error.bill)) + Math.abs(total(({ error }) => error.metricAge)) + chance,
  };
}

function summarize(tallies: readonly Tally[], range: TimeRange, given: number | undefined): SavingsSummary[] {
  const total = (of: (tally: Tally) => number): number => sum(tallies.map(of));
  const recordedHours = total((tally) => tally.recordedHours);
  if (recordedHours < MIN_RECORDED_HOURS - 1e-9) return [];
  const sumSide = (name: "keda" | "forewarm"): SavingsSummary["keda"] => ({
    replicaHours: total((tally) => tally[name].replicaHours),
    lateShare: Math.min(1, total((tally) => tally[name].late) / total((tally) => tally[name].arrived) || 0),
    peaksMet: total((tally) => tally[name].peaksMet),
    peaksMissed: total((tally) => tally[name].peaksMissed),
  });
  const check = {
    observedHours: total((tally) => tally.check.observedHours),
    simulatedHours: total((tally) => tally.check.simulatedHours),
  };
  const unmodelled = [...new Set(tallies.flatMap((tally) => tally.unmodelled))];
  const basis = unmodelled.length > 0 ? "assumed" : hoursAgree(check) ? "checked" : "contradicted";
  const hours = estimate(tallies, () => 1);
  const fallback = given ?? tallies.find(({ price }) => price !== undefined)?.price;
  const dollars =
    basis === "checked" && fallback !== undefined ? estimate(tallies, ({ price }) => price ?? fallback) : undefined;
  // In observe mode with no floor, the saving can equal the error. The 1e-6 stops rounding from making that a gain.
  const isClear = basis === "checked" && Math.abs(hours.saved) > hours.error + 1e-6;
  const summary = {
    mode: tallies[0]?.mode,
    from: isoTime(tallies[0]?.from ?? range.from),
    to: isoTime(tallies.at(-1)?.to ?? range.to),
    recordedHours,
    coverage: (recordedHours * HOUR) / rangeLength(range),
    outcome: isClear ? (hours.saved > 0 ? "gain" : "loss") : "unclear",
    basis,
    savedHours: hours.saved,
    reservedHours: total((tally) => tally.reservedHours),
    errorHours: hours.error,
    estimatedDollars: dollars?.saved ?? null,
    errorDollars: dollars?.error ?? null,
    savedDollars: isClear && dollars ? dollars.saved : null,
    idleHours: total((tally) => tally.idleHours),
    keda: sumSide("keda"),
    forewarm: sumSide("forewarm"),
    check,
    unmodelled,
  };
  return [summarySchema.parse(JSON.parse(toRoundedJson(summary)))];
}

export function toRoundedJson(value: object): string {
  return JSON.stringify(value, (_, each) => (typeof each === "number" ? Number(each.toFixed(DECIMALS)) : each));
}

/**
 * One result for each mode that the target was in, since what was saved and what would have been must not be added.
 * `tallies` are oldest first. A time with no price takes `price`, or else the first price of the period.
 */
export function summarizeSavings(tallies: readonly Tally[], range: TimeRange, price?: number): SavingsSummary[] {
  const inMode = (mode: Tally["mode"]): Tally[] => tallies.filter((tally) => tally.mode === mode);
  return [inMode("active"), inMode("observe")].flatMap((each) => summarize(each, range, price));
}
