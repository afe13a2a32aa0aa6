import type { Seconds } from "../../series/time.ts";

/** One level of load on one replica, and what came of it. */
export interface LoadStep {
  /** Requests a second that the test tried to send. Infinite when it sent all at once, and absent with `clients`. */
  offered?: number | undefined;
  /** Clients that each wait for one answer before they ask again. */
  clients?: number | undefined;
  /** Requests a second that succeeded. */
  throughput: number;
  /** The share of requests that failed, were refused, or could not be sent. */
  lost: number;
  /** The mean, of those that succeeded. */
  latency: Seconds | undefined;
  p95: Seconds | undefined;
  /** Means, from a tool that reads the answers as a stream. */
  firstTokenTime?: Seconds | undefined;
  tokenTime?: Seconds | undefined;
  /** What a request took before the queue had formed, in a test whose clients already waited in its first step. */
  soloTime?: Seconds | undefined;
}

export interface LoadTest {
  steps: LoadStep[];
  /** How long the replica was slow at the start. Absent where the results have no timeline. */
  warmUp?: Seconds | undefined;
  warnings: string[];
}
