import type { Random } from "../../series/random.ts";
import type { Series } from "../../series/series.ts";
import type { Instant, Seconds, TimeRange } from "../../series/time.ts";
import { STEP } from "./queue.ts";

/** A copy with a straight line across each gap, and level ends. All zeros if there is no value at all. */
function bridgeGaps(series: Series): Series {
  const values = series.values.slice();
  let known = -1;
  for (let index = 0; index < values.length; index++) {
    const value = values[index] ?? 0;
    if (Number.isNaN(value)) continue;
    const before = known < 0 ? value : (values[known] ?? 0);
    for (let gap = known + 1; gap < index; gap++) {
      values[gap] = before + ((value - before) * (gap - known)) / (index - known);
    }
    known = index;
  }
  return { ...series, values: values.fill(values[known] ?? 0, known + 1) };
}

/** The mean arrivals a second in each `step` of the range. Outside the series, its nearest value holds. */
export function resampleRates(demand: Series, range: TimeRange, step: Seconds): Float64Array {
  const { values } = bridgeGaps(demand);
  const rates = new Float64Array(Math.max(0, Math.ceil((range.to - range.from) / step)));
  const width = step / demand.step;
  for (let index = 0; index < rates.length; index++) {
    const from = (range.from + index * step - demand.start) / demand.step;
    let sum = 0;
    for (let bucket = Math.floor(from); bucket < from + width; bucket++) {
      const overlap = Math.min(from + width, bucket + 1) - Math.max(from, bucket);
      sum += overlap * (values[Math.max(0, Math.min(values.length - 1, bucket))] ?? 0);
    }
    rates[index] = sum / width;
  }
  return rates;
}

/**
 * Whole arrivals for each step after `from`. A history already holds its own noise, so each bucket of `demand`
 * keeps its `expected` total, and only the times within it are drawn. Fractions of a request are carried over.
 */
export function drawArrivals(expected: Float64Array, demand: Series, from: Instant, random: Random): Float64Array {
  const counts = expected.slice();
  const toBucket = (step: number): number => Math.floor((from + step * STEP - demand.start) / demand.step);
  let owed = 0.5;
  for (let first = 0, end = 0; first < counts.length; first = end) {
    for (const bucket = toBucket(first); end < counts.length && toBucket(end) === bucket; end++) {
      owed += counts[end] ?? 0;
    }
    let left = Math.floor(owed);
    owed -= left;
    for (let step = first; step < end; step++) {
      const count = left > 0 ? random.binomial(left, 1 / (end - step)) : 0;
      counts[step] = count;
      left -= count;
    }
  }
  return counts;
}
