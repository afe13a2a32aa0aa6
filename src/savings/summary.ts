import * as z from "zod";
import { isoTime } from "../series/time.ts";
import type { Savings } from "./savings.ts";

const side = z.object({
  replicaHours: z.number(),
  lateShare: z.number(),
  peaksMet: z.number(),
  peaksMissed: z.number(),
});

/** Savings as JSON: what `savings --json` prints, the weekly event carries and the table keeps. */
export const summarySchema = z.object({
  mode: z.enum(["active", "observe"]),
  from: z.string(),
  to: z.string(),
  recordedHours: z.number(),
  outcome: z.enum(["gain", "loss", "unclear"]),
  basis: z.enum(["assumed", "checked", "contradicted"]),
  savedHours: z.number(),
  savedDollars: z.number().nullable(),
  idleHours: z.number(),
  keda: side,
  forewarm: side,
  check: z.object({ observedHours: z.number(), simulatedHours: z.number() }),
  unmodelled: z.array(z.string()),
});

export type SavingsSummary = z.infer<typeof summarySchema>;

/** Well past what the figures can bear, and short of a float's noise. */
const DECIMALS = 5;

export function summaryOf({ from, to, savedDollars, ...rest }: Savings): SavingsSummary {
  const summary = { ...rest, from: isoTime(from), to: isoTime(to), savedDollars: savedDollars ?? null };
  const text = JSON.stringify(summary, (_, value) =>
    typeof value === "number" ? Number(value.toFixed(DECIMALS)) : value,
  );
  return summarySchema.parse(JSON.parse(text));
}
