import * as z from "zod";
import type { Series } from "../series/series.ts";
import { alignDown, type Instant, type Seconds } from "../series/time.ts";

/**
 * The square roots of demand. Arrivals scatter in proportion to this root, so on its scale a quiet night and a
 * busy noon are about equally noisy, and one model serves both.
 */
export type SqrtDemand = Series;

export function takeRoots(demand: Series): SqrtDemand {
  const values = demand.values.slice();
  for (let index = 0; index < values.length; index++) {
    const root = Math.sqrt(values[index] ?? 0);
    values[index] = Number.isFinite(root) ? root : Number.NaN;
  }
  // Not a spread: V8 gives the copy another shape, which slows every loop below and costs a replay a quarter of its time.
  return { start: demand.start, step: demand.step, values };
}

/** The nearest whole number of buckets. As a 32-bit integer it keeps the loops below, a forecast's hottest, fast. */
export function bucketsIn(span: Seconds, step: Seconds): number {
  return Math.floor(span / step + 0.5) | 0;
}

/** The highest bucket in the `span` before `end`; NaN if all are gaps. */
export function highest({ start, step, values }: Series, end: Instant, span: Seconds): number {
  const to = bucketsIn(end - start, step);
  const from = Math.max(0, to - Math.max(1, bucketsIn(span, step)));
  const stop = Math.min(to, values.length);
  let most = -1;
  for (let index = from; index < stop; index++) {
    const value = values[index] as number;
    if (value > most) most = value;
  }
  return most < 0 ? Number.NaN : most;
}

/** The mean of the buckets in the `span` before `end`; NaN if all are gaps. */
export function average({ start, step, values }: Series, end: Instant, span: Seconds): number {
  const to = bucketsIn(end - start, step);
  const from = Math.max(0, to - Math.max(1, bucketsIn(span, step)));
  const stop = Math.min(to, values.length);
  let sum = 0;
  let count = 0;
  for (let index = from; index < stop; index++) {
    const value = values[index] as number;
    if (value >= 0) {
      sum += value;
      count++;
    }
  }
  return sum / count;
}

/** Means over whole buckets of `step`, unless the series is that coarse already. */
export function coarsen(series: Series, step: Seconds): Series {
  if (series.step >= step) return series;
  const start = -alignDown(-series.start, step);
  const length = Math.max(0, Math.floor((series.start + series.values.length * series.step - start) / step));
  const values = new Float64Array(length).map((_, index) => average(series, start + (index + 1) * step, step));
  return { start, step, values };
}

/**
 * Each bucket is two digits, from `#` to `[`: the longest run of characters that JSON leaves unescaped.
 * `series/packing.ts` is a fifth shorter, but takes three times as long to read, which a tick does for each model.
 */
const ZERO = "#".charCodeAt(0);
const BASE = 57;
const GAP = BASE * BASE - 1;

export const packedDemandSchema = z.object({
  start: z.number(),
  step: z.number().positive(),
  /** The root that one count stands for. */
  unit: z.number(),
  digits: z.string(),
});

export type PackedDemand = z.infer<typeof packedDemandSchema>;

export function pack(sqrtDemand: SqrtDemand): PackedDemand {
  const { start, step, values } = sqrtDemand;
  const span = values.length * step;
  const unit = (highest(sqrtDemand, start + span, span) || 1) / (GAP - 1);
  const digits = new Uint8Array(2 * values.length);
  for (let index = 0; index < values.length; index++) {
    const root = values[index] ?? 0;
    const count = root >= 0 ? (root / unit + 1e-6) | 0 : GAP;
    const high = (count / BASE) | 0;
    digits[2 * index] = ZERO + high;
    digits[2 * index + 1] = ZERO + count - high * BASE;
  }
  return { start, step, unit, digits: new TextDecoder().decode(digits) };
}

export function unpack({ start, step, unit, digits }: PackedDemand): SqrtDemand {
  const codes = new TextEncoder().encode(digits);
  const values = new Float64Array(codes.length >> 1);
  for (let index = 0; index < values.length; index++) {
    const count = ((codes[2 * index] ?? 0) - ZERO) * BASE + (codes[2 * index + 1] ?? 0) - ZERO;
    values[index] = count === GAP ? Number.NaN : count * unit;
  }
  return { start, step, values };
}
