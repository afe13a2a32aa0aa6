import { quantile, sum } from "../../series/statistics.ts";
import type { Instant, Seconds, TimeRange } from "../../series/time.ts";

/** Latencies are counted in buckets this far apart, so that memory does not grow with the requests. */
const BUCKET_RATIO = 1.02;
const SHORTEST_LATENCY: Seconds = 1e-6;

/** One second of a test. A request counts in the second that it began, and as `completed` in the one that it ended. */
export interface SecondTotals {
  succeeded: number;
  /** Failed, refused, or never sent. */
  lost: number;
  completed: number;
  /** The total latency of those that succeeded, and how many fell in each bucket. */
  latency: Seconds;
  buckets?: Map<number, number>;
  /** From a tool that reports its own. */
  p95?: Seconds | undefined;
  clients?: number;
}

/** A test that was recorded as it went, by the second. */
export class Timeline {
  readonly #seconds = new Map<Instant, SecondTotals>();
  first = Number.POSITIVE_INFINITY;
  last = Number.NEGATIVE_INFINITY;
  /** The lowest latency of a request that succeeded. */
  fastest: Seconds = Number.POSITIVE_INFINITY;

  at(time: Instant): SecondTotals {
    const second = Math.floor(time);
    let totals = this.#seconds.get(second);
    if (!totals) {
      totals = { succeeded: 0, lost: 0, completed: 0, latency: 0 };
      this.#seconds.set(second, totals);
      this.first = Math.min(this.first, second);
      this.last = Math.max(this.last, second);
    }
    return totals;
  }

  addSuccess(began: Instant, latency: Seconds): void {
    const totals = this.at(began);
    const bucket = Math.round(Math.log(Math.max(SHORTEST_LATENCY, latency)) / Math.log(BUCKET_RATIO));
    this.fastest = Math.min(this.fastest, latency);
    totals.succeeded++;
    totals.latency += latency;
    totals.buckets ??= new Map();
    totals.buckets.set(bucket, (totals.buckets.get(bucket) ?? 0) + 1);
    this.at(began + latency).completed++;
  }

  within({ from, to }: TimeRange): SecondTotals[] {
    return Array.from({ length: to - from }, (_, index) => this.#seconds.get(from + index) ?? []).flat();
  }

  total(range: TimeRange, ...counts: ("succeeded" | "lost" | "completed" | "latency")[]): number {
    return sum(this.within(range).flatMap((totals) => counts.map((count) => totals[count])));
  }

  /** NaN where nothing succeeded. */
  meanLatency(range: TimeRange): Seconds {
    return this.total(range, "latency") / this.total(range, "succeeded");
  }

  /** NaN where none were counted. */
  clients(range: TimeRange): number {
    const counts = this.within(range).flatMap(({ clients }) => clients ?? []);
    return quantile(counts, 0.5);
  }

  /** NaN where it is not known. */
  p95(range: TimeRange): Seconds {
    const seconds = this.within(range);
    const counts = new Map<number, number>();
    for (const { buckets = [] } of seconds) {
      for (const [bucket, count] of buckets) counts.set(bucket, (counts.get(bucket) ?? 0) + count);
    }
    let slower = 0.05 * sum([...counts.values()]);
    for (const [bucket, count] of [...counts].sort(([a], [b]) => b - a)) {
      slower -= count;
      if (slower < 0) return BUCKET_RATIO ** bucket;
    }
    // A tool's own figure looks back some seconds, so only the second half of the range is used.
    const reported = seconds.slice(seconds.length >> 1).flatMap(({ p95 }) => p95 ?? []);
    return quantile(reported, 0.5);
  }
}
