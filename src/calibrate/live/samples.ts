import * as z from "zod";
import { quantile } from "../../series/statistics.ts";
import { HOUR, type Instant, type Seconds } from "../../series/time.ts";

/** The median of nine survives four bad samples, and follows a change after five. */
const KEPT = 9;
/** Three samples are enough, and so are two that are this close. A burst from zero replicas often gives only two. */
const AGREEMENT = 1.1;
/** Two values that are this many times apart are not of the same replicas in the same state. */
const CONTRADICTION = 2;
/** A day's peak outranks the quiet night after it, and yields to the next day's peak. */
const HALF_LIFE: Seconds = 12 * HOUR;

/** Each is a time, a value, and the replicas or messages that it was measured on. */
export const samplesSchema = z.array(z.tuple([z.number(), z.number(), z.number()]));

export type Samples = z.infer<typeof samplesSchema>;

/** Precision grows with the square root of a sample's size, and relevance halves with each half-life. */
const rank = ([at, , size]: Samples[number]): number => Math.log2(size) / 2 + at / HALF_LIFE;

/** Four digits keep the stored form short. */
export const rounded = (value: number): number => Number(value.toPrecision(4));

/** Keeps the largest and newest samples. One that contradicts them takes a place, however small it is. */
export function withSample(samples: Samples, at: Instant, value: number, size: number): Samples {
  const sample: Samples[number] = [at, rounded(value), rounded(size)];
  const contradicts = (other = value): boolean => Math.max(value, other) > CONTRADICTION * Math.min(value, other);
  const isChange = samples.length === KEPT && contradicts(typical(samples));
  const kept = isChange
    ? samples.toSpliced(
        samples.findLastIndex(([, other]) => contradicts(other)),
        1,
      )
    : samples;
  return [sample, ...kept].sort((a, b) => rank(b) - rank(a)).slice(0, KEPT);
}

/** The median. Undefined until there are samples enough. */
export function typical(samples: Samples): number | undefined {
  const values = samples.map(([, value]) => value);
  const enough = values.length > 2 || (values.length === 2 && Math.max(...values) <= AGREEMENT * Math.min(...values));
  return enough ? quantile(values, 0.5) : undefined;
}

/** When the middle sample was taken. */
export function typicalTime(samples: Samples): Instant {
  const times = samples.map(([at]) => at);
  return quantile(times, 0.5) || 0;
}
