import { type Series, valueAt } from "../../series/series.ts";
import { quantile } from "../../series/statistics.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";

/** Minutes are pooled until they hold this many requests, so that chance moves a sample by about a tenth. */
const POOLED_REQUESTS = 100;
const MIN_SAMPLES = 20;
/** Replicas are at full speed only in a backlog, which can be a few minutes a day. */
const BUSIEST = 0.995;

/**
 * The most that a warm replica has finished, a second, from the histories of completions and of replicas. It is too
 * low for a fleet that was never busy, so whatever rests on it must be checked against those replicas.
 */
export function pastThroughput(completions: Series, replicas: Series, coldStart: Seconds): number | undefined {
  const samples: number[] = [];
  let pool = { finished: 0, seconds: 0 };
  completions.values.forEach((rate, index) => {
    const start = completions.start + index * completions.step;
    const countsFrom = (first: number, last: number): number[] =>
      Array.from({ length: last - first + 1 }, (_, minute) => valueAt(replicas, start + (first + minute) * MINUTE));
    const starting = Math.ceil(coldStart / MINUTE);
    // Where pods may have become Ready, or ended, within the minute, it is not known how many were at work.
    const [surely, possibly] = [
      Math.min(...countsFrom(-starting - 1, 1)),
      Math.min(...countsFrom(2 - Math.max(2, starting), 0)),
    ];
    if (!(rate > 0 && surely > 0 && surely === possibly)) return;
    pool = { finished: pool.finished + rate * completions.step, seconds: pool.seconds + surely * completions.step };
    if (pool.finished < POOLED_REQUESTS) return;
    samples.push(pool.finished / pool.seconds);
    pool = { finished: 0, seconds: 0 };
  });
  return samples.length >= MIN_SAMPLES ? Number(quantile(samples, BUSIEST).toPrecision(3)) : undefined;
}
