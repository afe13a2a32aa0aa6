// What Prometheus remembers of a workload's pods: how each one served, how it started, and its node.
import { type Instant, MINUTE, type Seconds } from "../series/time.ts";
import type { Pod } from "../target/pod.ts";

/** Long enough to hold several scrapes and whole requests, and short enough for a load to hold still. */
export const POD_WINDOW: Seconds = 5 * MINUTE;

/** One pod's means over a `POD_WINDOW` that it was scraped throughout. What the server does not export is absent. */
export interface PodWindow {
  pod: string;
  /** Tells a pod from an earlier one of the same name. */
  instance: string;
  model: string;
  endedAt: Instant;
  running: number;
  runningVariance?: number;
  runningAtEnd?: number;
  /** Requests a second, and their tokens. */
  completions?: number;
  promptRate?: number;
  outputRate?: number;
  waiting?: number;
  /** The fewest that waited at any scrape. */
  leastWaiting?: number;
  kvUsage?: number;
  tokenTime?: Seconds;
  /** With the wait before it. */
  firstTokenTime?: Seconds;
}

export const waitedThroughout = ({ leastWaiting = 0 }: PodWindow): boolean => leastWaiting >= 1;

export interface ServingHistory {
  /** An even sample of the range, which begins with the windows that end at its start. */
  windows: PodWindow[];
  /** Windows in which requests waited throughout, where the sample has too few. */
  backlogs?: PodWindow[];
  /** How many times each series is stored, as when two jobs scrape the same pods. */
  copies: number;
}

/** From kube-state-metrics. Each list is empty where its series are missing. */
export interface StartHistory {
  pods: Pod[];
  /** For each of the latest nodes, its GPUs over those of a pod. */
  places: number[];
  /** The most GPU pods of this workload that shared a node. */
  mostOnNode: number;
  /** For each of the latest nodes that were removed, how long it had been empty. */
  lingers: Seconds[];
}
