import type { Instant, Seconds, TimeRange } from "./time.ts";

/**
 * Evenly spaced buckets: `values[i]` covers one `step` from `start + i * step`. NaN is a gap, which is not a zero.
 * Demand is always a rate, in arrivals a second, so that series of different steps compare.
 */
export interface Series {
  start: Instant;
  step: Seconds;
  values: Float64Array;
}

/** A series of nothing but gaps that covers `range`, to be filled. */
export function gaps(range: TimeRange, step: Seconds): Series {
  const length = Math.max(0, Math.ceil((range.to - range.from) / step));
  return { start: range.from, step, values: new Float64Array(length).fill(Number.NaN) };
}

export function seriesEnd(series: Series): Instant {
  return series.start + series.values.length * series.step;
}

/** The value of the bucket that holds `time`; NaN outside the series. */
export function valueAt(series: Series, time: Instant): number {
  return series.values[Math.floor((time - series.start) / series.step)] ?? Number.NaN;
}

/** The buckets that lie wholly inside `range`. The result shares its values with `series`. */
export function within(series: Series, range: TimeRange): Series {
  const first = Math.max(0, Math.ceil((range.from - series.start) / series.step));
  const last = Math.max(first, Math.floor((range.to - series.start) / series.step));
  return { start: series.start + first * series.step, step: series.step, values: series.values.subarray(first, last) };
}

/** A copy in which every bucket that touches one of `ranges` is a gap. */
export function without(series: Series, ranges: readonly TimeRange[]): Series {
  const values = series.values.slice();
  for (const { from, to } of ranges) {
    const first = Math.max(0, Math.floor((from - series.start) / series.step));
    values.fill(Number.NaN, first, Math.max(0, Math.ceil((to - series.start) / series.step)));
  }
  return { ...series, values };
}

/** The newest value that is not a gap. */
export function latest(series: Series): number | undefined {
  return series.values.findLast((value) => !Number.isNaN(value));
}
