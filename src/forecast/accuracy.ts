import * as z from "zod";
import { latest, type Series, seriesEnd, within } from "../series/series.ts";
import type { TimeRange } from "../series/time.ts";

/** A check takes about ten minutes, so this remembers about the last two days. */
const FADE = 0.997;

/** A running score of the forecast, beside the guess that demand stays as it is. */
export const accuracySchema = z.object({
  error: z.number(),
  naiveError: z.number(),
  /** The one forecast that is waiting for its outcome. */
  pending: z.object({ from: z.number(), to: z.number(), forecast: z.number(), naive: z.number() }).optional(),
});

export type Accuracy = z.infer<typeof accuracySchema>;

export const NO_ACCURACY: Accuracy = { error: 0, naiveError: 0 };

/** `forecast` is the most demand expected in `window`. */
export function trackAccuracy(skill: Accuracy, recent: Series, window: TimeRange, forecast: number): Accuracy {
  let { error, naiveError, pending } = skill;
  if (pending && seriesEnd(recent) < pending.to) return skill;
  const seen = pending ? within(recent, pending).values.filter((value) => !Number.isNaN(value)) : [];
  if (pending && seen.length > 0) {
    const actual = Math.max(...seen);
    error = FADE * error + Math.abs(actual - pending.forecast);
    naiveError = FADE * naiveError + Math.abs(actual - pending.naive);
  }
  const naive = latest(recent);
  return { error, naiveError, pending: naive === undefined ? undefined : { ...window, forecast, naive } };
}

/** 1 is a perfect forecast, 0 is no better than the guess, and -1 stands for anything twice as bad or worse. */
export function scoreAccuracy({ error, naiveError }: Accuracy): number | undefined {
  return naiveError > 0 ? Math.max(-1, 1 - error / naiveError) : undefined;
}
