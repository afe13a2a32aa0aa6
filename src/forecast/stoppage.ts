import { seriesEnd, within } from "../series/series.ts";
import { orElse, weightedMedian } from "../series/statistics.ts";
import { HOUR, type Instant, type Seconds } from "../series/time.ts";
import type { History } from "./history.ts";
import { average, highest, type SqrtDemand } from "./sqrt-demand.ts";

const QUARTERS = [0, 1, 2, 3];

/** Demand ahead is a peak of its own when its root is this many times that of the hour which stayed silent. */
const OWN_PEAK = 2;

/**
 * Whether a stream that usually runs through this time has stopped: a whole hour has been silent, in which past days
 * had demand throughout. A trickle needs that long to be missed. One skipped job, or a quiet night before a peak, is none.
 */
export function hasStopped(past: History, recent: SqrtDemand, windowEnd: Instant): boolean {
  const end = seriesEnd(recent);
  if (highest(recent, end, HOUR) !== 0) return false;
  const silence = within(recent, { from: end - Math.max(HOUR, recent.step), to: end });
  if (silence.values.length * recent.step < HOUR || silence.values.some(Number.isNaN)) return false;
  const days = past.daysLike(end);
  const usual = (until: Instant, span: Seconds, of = average): number =>
    weightedMedian(days, ({ daysAgo }) =>
      orElse(of(past.sqrtDemand, until - past.sinceSameTime(end, daysAgo), span), 0),
    );
  const span = Math.max(recent.step, HOUR / QUARTERS.length);
  const busy = QUARTERS.filter((back) => usual(end - (span < HOUR ? back * span : 0), span) > 0);
  return (
    busy.length >= QUARTERS.length - 1 &&
    usual(windowEnd, windowEnd - end, highest) <= OWN_PEAK * usual(end, HOUR, highest)
  );
}
