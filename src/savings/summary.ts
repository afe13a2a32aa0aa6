import * as z from "zod";
import { type Instant, isoTime, type TimeRange } from "../series/time.ts";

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
  /** `unclear` when the difference is within the simulator's error, or the basis is not `checked`. */
  outcome: z.enum(["gain", "loss", "unclear"]),
  basis: z.enum(["assumed", "checked", "contradicted"]),
  /** Below zero for a loss. */
  savedHours: z.number(),
  /** Null with no price, or when the outcome is `unclear`. */
  savedDollars: z.number().nullable(),
  /** The replica-hours of floors above the base that no demand needed, then or within the next lead time. */
  idleHours: z.number(),
  keda: side,
  forewarm: side,
  /** The pods that really ran, and the simulator's figure for the same floors. */
  check: z.object({ observedHours: z.number(), simulatedHours: z.number() }),
  /** The triggers that the simulator cannot model. */
  unmodelled: z.array(z.string()),
});

export type SavingsSummary = z.infer<typeof summarySchema>;

export interface RecordedPeak {
  at: Instant;
  /** Its highest demand, in replicas. */
  needed: number;
  /** The Ready pods when it began. */
  ready: number;
  /** The share of its requests that those pods served late. */
  lateShare: number;
}

/** A `SavingsSummary` before it is rounded, with the details that only the command shows. */
export interface Savings extends Omit<SavingsSummary, "from" | "to" | "savedDollars">, TimeRange {
  savedDollars?: number | undefined;
  /** The peaks that the real pods missed, oldest first. */
  missedPeaks: RecordedPeak[];
  /** The replica-hours of each local date. */
  days: { date: string; keda: number; forewarm: number }[];
}

/** More decimals than the figures are good for, and few enough to hide floating-point noise. */
const DECIMALS = 5;

export function summarizeSavings({ from, to, savedDollars, ...rest }: Savings): SavingsSummary {
  const summary = { ...rest, from: isoTime(from), to: isoTime(to), savedDollars: savedDollars ?? null };
  const text = JSON.stringify(summary, (_, value) =>
    typeof value === "number" ? Number(value.toFixed(DECIMALS)) : value,
  );
  return summarySchema.parse(JSON.parse(text));
}
