import type { Series } from "../series/series.ts";
import { sum } from "../series/statistics.ts";
import type { Seconds, TimeRange } from "../series/time.ts";
import type { DemandSource, PresetSource } from "../target/metrics/source.ts";
import type { LatencyLimits } from "../target/settings.ts";
import type { ServingHistory, StartHistory } from "./pod-history.ts";
import type { TokenSeries } from "./token-log.ts";

export interface QueueDepth {
  waiting: number;
  inFlight: number;
  delayed: number;
}

export function sumDepths(depths: readonly QueueDepth[]): QueueDepth {
  const total = (count: keyof QueueDepth): number => sum(depths.map((depth) => depth[count]));
  return { waiting: total("waiting"), inFlight: total("inFlight"), delayed: total("delayed") };
}

/** Series are rates a second, in one-minute buckets that cover the range, whose ends are whole minutes. */
export interface Demand {
  /** The operator has named no Prometheus that this source could read. */
  lacksServer?(source: PresetSource): boolean;
  arrivals(source: DemandSource, range: TimeRange): Promise<Series>;
  /** Undefined where the source does not count finished work. */
  completions(source: DemandSource, range: TimeRange): Promise<Series | undefined>;
  /** For a source that weighs tokens. */
  tokens(source: PresetSource, range: TimeRange): Promise<TokenSeries>;
  /** How each pod served. Undefined where the source is not a model server. */
  serving(source: PresetSource, range: TimeRange): Promise<ServingHistory | undefined>;
  /** The past pods of the source's workload, and their nodes. Undefined where they are not recorded. */
  starts(source: PresetSource, range: TimeRange): Promise<StartHistory | undefined>;
  /** The queue as it stands. Undefined where the source has none. */
  depth(source: DemandSource): Promise<QueueDepth | undefined>;
  /** The latest age of the oldest waiting message within the range. Undefined where the source does not tell. */
  oldestAge(source: DemandSource, range: TimeRange): Promise<Seconds | undefined>;
}

/** For each minute: the messages that wait and that are in flight at its end, and those finished a second. */
export type QueueHistory = Record<"waiting" | "inFlight" | "completions", Series>;

/** What a backtest reads besides, to learn from and to be checked against. Each is undefined where it is not recorded. */
export interface Evidence {
  queueHistory(source: DemandSource, range: TimeRange): Promise<QueueHistory | undefined>;
  lateShare(source: PresetSource, range: TimeRange, limits: LatencyLimits): Promise<LateShare | undefined>;
}

/** The bounds of the share of requests that were really late. */
export interface LateShare {
  low: number;
  high: number;
}
