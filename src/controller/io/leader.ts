import type { Authorizer } from "../../api/io/access.ts";
import { createApi } from "../../api/io/handler.ts";
import type { Handler } from "../../api/io/request.ts";
import type { ItemTable } from "../../platform/ports.ts";
import { MetricActuator } from "../metric-actuator.ts";
import type { Actuator, Ports, TickConfig } from "../ports.ts";
import { type LoopOptions, TickLoop } from "./loop.ts";
import type { PrometheusMetrics } from "./metrics.ts";
import { joinPublishers } from "./publishers.ts";

export interface Store {
  table: ItemTable;
  /** Drops what has expired, for a table that does not do so itself. */
  sweep?(shouldRun: () => boolean): Promise<void>;
  /** Resolves once no write is under way. */
  settle?(): Promise<void>;
}

export interface LeaderOptions extends LoopOptions {
  ports: Omit<Ports, "table" | "fits">;
  config: TickConfig;
  authorize: Authorizer;
  metrics: PrometheusMetrics;
}

export interface Leader {
  loop: TickLoop;
  actuator: MetricActuator;
  api: Handler;
}

/** Builds what runs during one term as leader. None of it writes once `leads` is false, and the next term starts afresh. */
export function createLeader(options: LeaderOptions, store: Store, leads: () => boolean): Leader {
  const { config, authorize, metrics, compute, hourlyLog, onTick } = options;
  const fenced = async <T>(write: () => Promise<T>): Promise<T> => {
    if (!leads()) throw new Error("This replica no longer leads, and so writes nothing");
    return write();
  };
  const stored = <T>(write: () => Promise<T>): Promise<T> =>
    fenced(write).catch((error) => {
      metrics.storeErrors.inc();
      throw error;
    });
  const table: ItemTable = {
    get: (key) => store.table.get(key),
    query: (query) => store.table.query(query),
    put: (item) => stored(() => store.table.put(item)),
    putIf: (item, revision) => stored(() => store.table.putIf(item, revision)),
    delete: (key) => stored(() => store.table.delete(key)),
  };
  const publisher = joinPublishers(options.ports.publisher, {
    metrics: (samples) => metrics.record(samples),
    // Here there is no EventBridge rule to turn an override's event into a tick.
    events: (events) => {
      for (const { type, detail } of events) if (type === "OverrideChanged") loop.wake(detail.target);
    },
  });

  const { cluster } = options.ports;
  const { placement } = cluster;
  const patcher: Actuator = {
    objects: (unlisted) => cluster.objects(unlisted),
    object: (id) => cluster.object(id),
    patch: (id, patch) => fenced(() => cluster.patch(id, patch)),
    placement: placement && {
      ...placement,
      setDeletionCost: (pod, cost) => fenced(() => placement.setDeletionCost(pod, cost)),
    },
  };
  const actuator = new MetricActuator(patcher, { table, clock: options.ports.clock });
  const ports = { ...options.ports, table, publisher, actuator };
  const loop = new TickLoop({ ...ports, compute, hourlyLog, onTick }, config);
  return { loop, actuator, api: createApi(ports, authorize).fetch };
}
