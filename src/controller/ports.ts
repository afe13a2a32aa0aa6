import type { TenantLimits } from "../capacity/pool.ts";
import type { TokenSeries } from "../demand/token-log.ts";
import type { Series } from "../series/series.ts";
import type { Instant, Seconds, TimeRange } from "../series/time.ts";
import type { Grants } from "../target/grants.ts";
import type { Kind, TargetObject } from "../target/kinds/kind.ts";
import type { DemandSource, PresetSource } from "../target/metrics/source.ts";
import type { Patch } from "../target/patch.ts";
import type { Pod } from "../target/pod.ts";
import type { TargetId } from "../target/target-id.ts";
import type { Workload } from "../target/workload.ts";
import type { ServiceEvent } from "./report/events.ts";
import type { Metric } from "./report/metrics.ts";

// Use cases call a port once for each target, many targets at a time. An adapter may batch calls that are made
// together. It holds no policy, gives every call a deadline, and rejects with a message that names the dependency.

export type PatchResult = "patched" | "conflict" | "gone";

/** Hears of a kind whose list failed. */
export type Unlisted = (kind: Kind, error: unknown) => void;

export interface Cluster {
  /**
   * Every object of every kind in the operator's scope, opted in or not. A list that fails rejects, unless it is not
   * that of the ScaledObjects and there is an `unlisted` to tell.
   */
  objects(unlisted?: Unlisted): Promise<TargetObject[]>;
  /** True when `objects` would surely list that target, if it existed. */
  covers(id: TargetId): boolean;
  object(id: TargetId): Promise<TargetObject | undefined>;
  patch(id: TargetId, patch: Patch): Promise<PatchResult>;
  /** The Deployments and StatefulSets of a namespace. */
  workloads(namespace: string): Promise<Workload[]>;
  pods(workload: Workload): Promise<Pod[]>;
  configMap(namespace: string, name: string): Promise<Record<string, string> | undefined>;
}

export interface QueueDepth {
  waiting: number;
  inFlight: number;
  delayed: number;
}

/** Series are rates a second, in one-minute buckets that cover the range, whose ends are whole minutes. */
export interface Demand {
  arrivals(source: DemandSource, range: TimeRange): Promise<Series>;
  /** Undefined where the source does not count finished work. */
  completions(source: DemandSource, range: TimeRange): Promise<Series | undefined>;
  /** For a source that weighs tokens. */
  tokens(source: PresetSource, range: TimeRange): Promise<TokenSeries>;
  /** The queue as it stands. Undefined where the source has none. */
  depth(source: DemandSource): Promise<QueueDepth | undefined>;
  /** The latest age of the oldest waiting message within the range. Undefined where the source does not tell. */
  oldestAge(source: DemandSource, range: TimeRange): Promise<Seconds | undefined>;
}

export interface Key {
  partition: string;
  sort: string;
}

export interface Item extends Key {
  /** Versioned JSON. */
  body: string;
  /** Counts the item's conditional writes. */
  revision?: number | undefined;
  /** The table may drop the item after this, but can take days to. */
  expiresAt?: Instant | undefined;
}

export interface ItemQuery {
  partition: string;
  /** Only sort keys that begin with this. */
  prefix?: string | undefined;
  /** Only items past this sort key, in the order of the query. */
  after?: string | undefined;
  descending?: boolean | undefined;
  /** All of them when absent. */
  limit?: number | undefined;
}

/** A read sees every write that was acknowledged before it. */
export interface Table {
  get(key: Key): Promise<Item | undefined>;
  put(item: Item): Promise<void>;
  /** Writes only if the stored revision is `revision`, or if there is no item and it is undefined. */
  putIf(item: Item, revision: number | undefined): Promise<boolean>;
  delete(key: Key): Promise<void>;
  query(query: ItemQuery): Promise<Item[]>;
}

export interface FitQueue {
  /** One message for one target. */
  request(id: TargetId): Promise<void>;
}

export interface Publisher {
  metrics(metrics: readonly Metric[]): Promise<void>;
  events(events: readonly ServiceEvent[]): Promise<void>;
}

export interface Clock {
  now(): Instant;
  sleep(duration: Seconds): Promise<void>;
  /** Calls `ring` once `duration` has passed, unless the function that it gives is called first. */
  setAlarm(duration: Seconds, ring: () => void): () => void;
}

export interface Log {
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
  error(message: string, fields?: Record<string, unknown>): void;
}

/** Each use case picks the ones it needs. */
export interface Ports {
  cluster: Cluster;
  demand: Demand;
  table: Table;
  fits: FitQueue;
  publisher: Publisher;
  clock: Clock;
  log: Log;
}

/** What the operator sets for the whole service. */
export interface OperatorConfig extends TenantLimits {
  /** The GPUs that each pool's floors may take, above their bases. */
  pools: ReadonlyMap<string, number>;
  grants?: Grants | undefined;
  metricDelay: Seconds;
}
