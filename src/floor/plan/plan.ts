import * as z from "zod";
import { HOUR, type Seconds } from "../../series/time.ts";

/** Two days, and an hour more because a plan is shown until the next hourly fit. */
export const PLAN_HORIZON: Seconds = 49 * HOUR;

/** Checked in place, since a tick opens every target's plan and `z.array` would copy each list. */
const numbers = z.custom<number[]>((list) => Array.isArray(list) && list.every(Number.isFinite));

/** What a model expects of the next two days. Entry `i` of each list covers one `step` from `start + i * step`. */
export const planSchema = z.object({
  start: z.number(),
  step: z.number().positive(),
  /** Quantiles of demand, in arrivals a second. Empty when there is too little history to forecast. */
  p10: numbers,
  p50: numbers,
  p90: numbers,
  /** The replicas wanted warm in that step if demand follows the forecast, before the base and the ceiling. */
  wanted: numbers,
  /** What a factor multiplies in that step: the usual peak within one lead time, in arrivals a second. */
  usual: numbers.optional(),
  /** The seconds into the step at which its `wanted` and `usual` begin. Until then, those of the step before hold. */
  delay: numbers.optional(),
});

export type Plan = z.infer<typeof planSchema>;
