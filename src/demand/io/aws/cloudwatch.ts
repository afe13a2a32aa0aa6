import { fill, gapsIn } from "../../../series/gaps.ts";
import { gaps, type Series, seriesEnd } from "../../../series/series.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../../../series/time.ts";
import type { CloudWatchSource } from "../../../target/metrics/source.ts";
import type { MetricData, MetricQuery } from "./metric-data.ts";

const COARSE: Seconds = 5 * MINUTE;
/** How long CloudWatch keeps each period, less an hour: a read that starts too early gets nothing, and no error. */
const FINE_KEPT: Seconds = 15 * DAY - HOUR;
const COARSE_KEPT: Seconds = 63 * DAY - HOUR;
/** A point is usually published within three minutes. A missing point counts as zero only after this long. */
const MAY_BE_LATE: Seconds = 10 * MINUTE;

function splitByPeriod({ from, to }: TimeRange, now: Instant): Pick<MetricQuery, "period" | "range">[] {
  const coarse = {
    from: alignDown(Math.max(from, now - COARSE_KEPT), COARSE),
    to: Math.min(fineFrom(now), Math.ceil(to / COARSE) * COARSE),
  };
  return [
    { period: COARSE, range: coarse },
    { period: MINUTE, range: { from: Math.max(from, fineFrom(now)), to } },
  ].filter(({ range }) => range.from < range.to);
}

/** Before this, only five-minute points remain. */
export const fineFrom = (now: Instant): Instant => alignDown(now - FINE_KEPT, COARSE);

/** A metric for each minute: a count as a rate, and an `Average` as it is. A five-minute point fills its five minutes evenly. */
export async function readMinutes(
  read: MetricData,
  { metric, statistic }: Pick<MetricQuery, "metric" | "statistic">,
  range: TimeRange,
  now: Instant,
): Promise<Series> {
  const series = gaps(range, MINUTE);
  await Promise.all(
    splitByPeriod(range, now).map(async (part) => {
      const divisor = statistic === "Average" ? 1 : part.period;
      for (const [from, value] of await read({ metric, statistic, ...part })) {
        if (value >= 0) fill(series, { from, to: from + part.period }, value / divisor);
      }
    }),
  );
  return series;
}

export async function cloudWatchArrivals(
  read: MetricData,
  source: CloudWatchSource,
  range: TimeRange,
  now: Instant,
): Promise<Series> {
  const series = await readMinutes(read, source, range, now);
  if (source.missing === "gap") return series;
  // Before its first point the metric may not have existed, and a wrong name has no points at all.
  for (const { from, to } of gapsIn(series).filter((gap) => gap.from > series.start)) {
    fill(series, { from, to: to === seriesEnd(series) ? now - MAY_BE_LATE : to }, 0);
  }
  return series;
}
