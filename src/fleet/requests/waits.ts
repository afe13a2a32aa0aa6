import { type Instant, MINUTE, type Seconds } from "../../series/time.ts";

/** Each bucket is 4% wider than the last, up to three days. */
const BUCKETS_AN_OCTAVE = 16;
const BUCKETS = 18 * BUCKETS_AN_OCTAVE;

const waitAt = (bucket: number): Seconds => 2 ** (bucket / BUCKETS_AN_OCTAVE) - 1;

/** A histogram of the waits that were above zero. */
export class WaitHistogram {
  private readonly counts = new Float64Array(BUCKETS);
  private count = 0;
  private sum = 0;

  add(wait: Seconds, count: number): void {
    const bucket = Math.min(BUCKETS - 1, Math.floor(BUCKETS_AN_OCTAVE * Math.log2(1 + wait)));
    this.counts[bucket] = (this.counts[bucket] ?? 0) + count;
    this.count += count;
    this.sum += wait * count;
  }

  /** Multiplies every count by `share`. */
  fade(share: number): void {
    if (this.count === 0) return;
    const kept = this.count < 1e-3 ? 0 : share;
    for (let bucket = 0; bucket < BUCKETS; bucket++) this.counts[bucket] = (this.counts[bucket] ?? 0) * kept;
    this.count *= kept;
    this.sum *= kept;
  }

  /** `requests` counts those that did not wait too. */
  mean(requests: number): Seconds {
    return this.sum / requests;
  }

  quantile(share: number, requests: number): Seconds {
    let above = (1 - share) * requests;
    for (let bucket = BUCKETS - 1; bucket >= 0 && above < this.count; bucket--) {
      const count = this.counts[bucket] ?? 0;
      if (count > above) return waitAt(bucket + 1 - above / count);
      above -= count;
    }
    return 0;
  }
}

/** Counts the requests that were late, by their wait or by their tokens. */
export class Waits {
  late = 0;
  /** Those whose clients left. They are late too. */
  abandoned = 0;
  readonly maxWait: Seconds;
  /** Each is given every wait. They cost time, so there are none unless someone asks. */
  readonly histograms: WaitHistogram[] = [];
  /** Late requests, by the minute of their arrival. */
  timeline: { start: Instant; late: Float64Array } | undefined = undefined;

  constructor(maxWait: Seconds) {
    this.maxWait = maxWait;
  }

  record(arrivedAt: Instant, wait: Seconds, count: number, lateShare = wait > this.maxWait ? 1 : 0): void {
    for (const histogram of this.histograms) histogram.add(wait, count);
    this.recordLate(arrivedAt, count * lateShare);
  }

  recordLate(arrivedAt: Instant, count: number): void {
    this.late += count;
    if (!this.timeline || count === 0) return;
    const { start, late } = this.timeline;
    const minute = Math.floor((arrivedAt - start) / MINUTE);
    late[minute] = (late[minute] ?? 0) + count;
  }

  /** For requests whose waits are spread evenly from `first` to `last`. */
  recordSpread(arrivedAt: Instant, first: Seconds, last: Seconds, count: number): void {
    const most = first < last ? last : first;
    if (most <= 0) return;
    const lateShare = most <= this.maxWait ? 0 : Math.min(1, (most - this.maxWait) / Math.abs(last - first));
    this.record(arrivedAt, Math.max(0, (first + last) / 2), count, lateShare);
  }

  recordAbandoned(arrivedAt: Instant, wait: Seconds, count: number): void {
    this.abandoned += count;
    this.record(arrivedAt, wait, count, 1);
  }
}
