import type { TenantLimits } from "../capacity/pool.ts";
import type { Demand } from "../demand/demand.ts";
import type { Clock, ItemTable, Log } from "../platform/ports.ts";
import type { Seconds } from "../series/time.ts";
import type { Cluster } from "../target/cluster.ts";
import type { Grants } from "../target/grants.ts";
import type { TargetId } from "../target/target-id.ts";
import type { ServiceEvent } from "./report/events.ts";
import type { MetricSample } from "./report/metrics.ts";

export interface FitQueue {
  /** One message for one target. */
  request(id: TargetId): Promise<void>;
}

export interface Publisher {
  metrics(metrics: readonly MetricSample[]): Promise<void>;
  events(events: readonly ServiceEvent[]): Promise<void>;
}

/** The calls by which a tick reads the floors that are in force, and changes them. */
export type Actuator = Pick<Cluster, "objects" | "object" | "patch" | "placement">;

/** Each use case picks the ones it needs. */
export interface Ports {
  cluster: Cluster;
  /** Present where floors can be published as metrics. It takes the place of the same calls of `cluster`. */
  actuator?: Actuator;
  demand: Demand;
  table: ItemTable;
  fits: FitQueue;
  publisher: Publisher;
  clock: Clock;
  log: Log;
}

/** What the operator sets for the whole service. */
export interface OperatorConfig extends TenantLimits {
  /** The GPUs that each pool's floors may take, above their bases. */
  pools: ReadonlyMap<string, number>;
  /** The GPUs of each pool that are paid for in advance, whether they are used or not. */
  reserved?: ReadonlyMap<string, number> | undefined;
  grants?: Grants | undefined;
  metricDelay: Seconds;
  /** The zone of a target that has no `timezone` and no cron trigger. */
  timezone?: string | undefined;
}

export interface TickConfig extends OperatorConfig {
  /** The name under which this deployment holds floors. When absent, the name that is stored in the table. */
  writer?: string | undefined;
  /** Whether a target may have `actuator: metric`. A tick sets it from its ports. */
  publishesFloors?: boolean;
}
