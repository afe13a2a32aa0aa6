import type { KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { DEADLINES, type Deadlines } from "../../platform/io/timeouts.ts";
import type { Instant } from "../../series/time.ts";
import type { PresetSource, QuerySource } from "../../target/metrics/source.ts";
import type { Queue } from "../../target/metrics/sqs-queue.ts";
import type { Demand, QueueDepth } from "../demand.ts";
import { cloudWatchArrivals } from "./aws/cloudwatch.ts";
import { type MetricData, metricData } from "./aws/metric-data.ts";
import { queueDepths, readOldestAge, readSent, readSqsCount, readVisible, sumQueues } from "./aws/sqs.ts";
import { presetArrivals, presetCompletions, presetDepth, presetTokens } from "./prometheus/preset-demand.ts";
import { type Prometheus, prometheus } from "./prometheus/prometheus.ts";
import { queryArrivals } from "./prometheus/scope.ts";
import { PROMETHEUS_VARIABLE, type PrometheusServers } from "./prometheus/servers.ts";

export interface DemandOptions {
  /** For queues and metrics that name none. The SDK's own when absent. */
  region?: string | undefined;
  /** The caller's own. Taken from the credentials when absent, although not all of them say. */
  account?: string | undefined;
  prometheus?: PrometheusServers | undefined;
  /** For Prometheus servers that are reached through the service proxy. */
  kubernetes?: KubernetesApi | undefined;
  deadlines?: Deadlines | undefined;
  /** What CloudWatch still keeps, and what may only be late, depends on the time. */
  now?: (() => Instant) | undefined;
}

/** Makes one client for each region that is asked for. */
function byRegion<T>(make: (region: string | undefined) => T, home: string | undefined): (region?: string) => T {
  const made = new Map<string | undefined, T>();
  return (region = home) => {
    const client = made.get(region) ?? make(region);
    made.set(region, client);
    return client;
  };
}

/** Tenants name servers, and only the operator says where they are and who may read them. */
function serverFinder(options: DemandOptions): (source: QuerySource | PresetSource) => Prometheus {
  const servers = Object.entries(options.prometheus ?? {}).map(([name, server]) => ({
    name,
    namespaces: server.namespaces,
    clientFor: prometheus(name, server, options.kubernetes, options.deadlines ?? DEADLINES),
  }));
  return ({ server, tenant }) => {
    const open = servers.filter(({ namespaces }) => !namespaces || namespaces.some((each) => each === tenant));
    const found = open.find(({ name }) => name === server);
    if (found) return found.clientFor(tenant);
    const names = open.map(({ name }) => name).join(", ") || "none";
    throw new Error(`${PROMETHEUS_VARIABLE} has no server "${server}" for this namespace (it has: ${names})`);
  };
}

function totalDepth(depths: readonly QueueDepth[]): QueueDepth {
  const total = (count: keyof QueueDepth): number => depths.reduce((sum, depth) => sum + depth[count], 0);
  return { waiting: total("waiting"), inFlight: total("inFlight"), delayed: total("delayed") };
}

/** Demand from SQS, CloudWatch and Prometheus. Keep it: it holds the connections and the pace of calls. */
export function liveDemand(options: DemandOptions = {}): Demand {
  const { deadlines = DEADLINES, now = systemClock.now } = options;
  const cloudWatch = byRegion((region) => metricData(region, deadlines, options.account), options.region);
  const sqs = byRegion((region) => queueDepths(region, deadlines.recent), options.region);
  const serverOf = serverFinder(options);
  const read: MetricData = (query) => cloudWatch(query.metric.region)(query);
  const each = <T>(queues: readonly Queue[], one: (queue: Queue) => Promise<T>): Promise<T[]> =>
    Promise.all(queues.map(one));

  return {
    async arrivals(source, range): ReturnType<Demand["arrivals"]> {
      switch (source.kind) {
        case "sqs": {
          const readQueue = source.delays ? readVisible : readSent;
          return sumQueues(await each(source.queues, (queue) => readQueue(read, queue, range, now())), range);
        }
        case "cloudwatch":
          return cloudWatchArrivals(read, source, range, now());
        case "prometheus":
          return queryArrivals(serverOf(source), source, range);
        default:
          return presetArrivals(serverOf(source), source, range);
      }
    },

    async completions(source, range): ReturnType<Demand["completions"]> {
      if (source.kind === "cloudwatch" || source.kind === "prometheus") return undefined;
      if (source.kind !== "sqs") return presetCompletions(serverOf(source), source, range);
      const deleted = await each(source.queues, (queue) =>
        readSqsCount(read, queue, "NumberOfMessagesDeleted", range, now()),
      );
      return sumQueues(deleted, range);
    },

    tokens: async (source, range) => presetTokens(serverOf(source), source, range),

    async depth(source): ReturnType<Demand["depth"]> {
      if (source.kind === "cloudwatch" || source.kind === "prometheus") return undefined;
      if (source.kind !== "sqs") return presetDepth(serverOf(source), source);
      return totalDepth(await each(source.queues, (queue) => sqs(queue.region)(queue)));
    },

    async oldestAge(source, range): ReturnType<Demand["oldestAge"]> {
      if (source.kind !== "sqs") return undefined;
      const ages = await each(source.queues, (queue) => readOldestAge(read, queue, range));
      const known = ages.filter((age) => age !== undefined);
      return known.length > 0 ? Math.max(...known) : undefined;
    },
  };
}
