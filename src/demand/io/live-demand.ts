import { LRUCache } from "lru-cache";
import type { KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { DEADLINES, type Deadlines } from "../../platform/io/timeouts.ts";
import type { Instant } from "../../series/time.ts";
import { DEFAULT_SERVER, type PresetSource, type QuerySource } from "../../target/metrics/source.ts";
import { type Demand, type Evidence, sumDepths } from "../demand.ts";
import { cloudWatchArrivals } from "./aws/cloudwatch.ts";
import { type MetricData, metricData } from "./aws/metric-data.ts";
import {
  queueDepths,
  readOldestAge,
  readQueueHistory,
  readSent,
  readSqsCount,
  readVisible,
  sumQueues,
} from "./aws/sqs.ts";
import { readLateShare } from "./prometheus/late-share.ts";
import {
  presetArrivals,
  presetCompletions,
  presetDepth,
  presetQueueHistory,
  presetTokens,
} from "./prometheus/preset-demand.ts";
import { type Prometheus, prometheus } from "./prometheus/prometheus.ts";
import { queryArrivals } from "./prometheus/scope.ts";
import { chooseServer, PROMETHEUS_VARIABLE, type PrometheusServers } from "./prometheus/servers.ts";
import { readServing } from "./prometheus/serving-history.ts";
import { readStarts } from "./prometheus/start-history.ts";

export interface DemandOptions {
  /** For queues and metrics that name none. The SDK's own when absent. */
  region?: string | undefined;
  /** The caller's own AWS account. When absent, it is taken from the credentials if they name one. */
  account?: string | undefined;
  prometheus?: PrometheusServers | undefined;
  /** For Prometheus servers that are reached through the service proxy. */
  kubernetes?: KubernetesApi | undefined;
  deadlines?: Deadlines | undefined;
  /** The time decides which periods CloudWatch still keeps, and which missing points may yet arrive. */
  now?: (() => Instant) | undefined;
}

/** More than AWS has. */
const MAX_REGIONS = 100;

/** Makes one client for each region that is asked for. */
function byRegion<T extends object>(make: (region?: string) => T, home = ""): (region?: string) => T {
  const clients = new LRUCache<string, T>({ max: MAX_REGIONS, memoMethod: (region): T => make(region || undefined) });
  return (region = home) => clients.memo(region);
}

/** Tenants name servers, and only the operator says where they are and who may read them. */
function serverFinder(options: DemandOptions): (source: QuerySource | PresetSource) => Prometheus {
  const { prometheus: servers = {}, kubernetes, deadlines = DEADLINES } = options;
  const clients = new Map(
    Object.entries(servers).map(([name, server]) => [name, prometheus(name, server, kubernetes, deadlines)]),
  );
  return (source) => {
    const { open, chosen = "" } = chooseServer(servers, source);
    const client = clients.get(chosen)?.(source.tenant);
    if (client) return client;
    const isDefault = source.server === DEFAULT_SERVER;
    if (isDefault && open.length === 0)
      throw new Error(`no Prometheus is named. Give --prometheus URL, or set ${PROMETHEUS_VARIABLE}`);
    const [name, names] = [isDefault ? "main" : source.server, open.join(", ") || "none"];
    throw new Error(`${PROMETHEUS_VARIABLE} has no server "${name}" for this namespace (it has: ${names})`);
  };
}

/** Demand from SQS, CloudWatch and Prometheus. Reuse it: it holds the connections and the rate limits. */
export function liveDemand(options: DemandOptions = {}): Demand & Evidence {
  const { deadlines = DEADLINES, now = systemClock.now } = options;
  const cloudWatch = byRegion((region) => metricData(region, deadlines, options.account), options.region);
  const sqs = byRegion((region) => queueDepths(region, deadlines.recent), options.region);
  const findServer = serverFinder(options);
  const read: MetricData = (query) => cloudWatch(query.metric.region)(query);

  return {
    lacksServer: (source) => chooseServer(options.prometheus ?? {}, source).chosen === undefined,

    async arrivals(source, range): ReturnType<Demand["arrivals"]> {
      switch (source.kind) {
        case "sqs": {
          const readQueue = source.delays ? readVisible : readSent;
          return sumQueues(
            await Promise.all(source.queues.map((queue) => readQueue(read, queue, range, now()))),
            range,
          );
        }
        case "cloudwatch":
          return cloudWatchArrivals(read, source, range, now());
        case "prometheus":
          return queryArrivals(findServer(source), source, range);
        default:
          return presetArrivals(findServer(source), source, range);
      }
    },

    async completions(source, range): ReturnType<Demand["completions"]> {
      if (source.kind === "cloudwatch" || source.kind === "prometheus") return undefined;
      if (source.kind !== "sqs") return presetCompletions(findServer(source), source, range);
      const deleted = source.queues.map((queue) => readSqsCount(read, queue, "NumberOfMessagesDeleted", range, now()));
      return sumQueues(await Promise.all(deleted), range);
    },

    tokens: async (source, range) => presetTokens(findServer(source), source, range),

    serving: async (source, range) => readServing(findServer(source), source, range),
    starts: async (source, range) => readStarts(findServer(source), source, range),

    lateShare: async (source, range, limits) => readLateShare(findServer(source), source, range, limits),

    async queueHistory(source, range): ReturnType<Evidence["queueHistory"]> {
      if (source.kind === "sqs") return readQueueHistory(read, source.queues, range, now());
      return "labels" in source ? presetQueueHistory(findServer(source), source, range) : undefined;
    },

    async depth(source): ReturnType<Demand["depth"]> {
      if (source.kind === "cloudwatch" || source.kind === "prometheus") return undefined;
      if (source.kind !== "sqs") return presetDepth(findServer(source), source);
      return sumDepths(await Promise.all(source.queues.map((queue) => sqs(queue.region)(queue))));
    },

    async oldestAge(source, range): ReturnType<Demand["oldestAge"]> {
      if (source.kind !== "sqs") return undefined;
      const ages = await Promise.all(source.queues.map((queue) => readOldestAge(read, queue, range)));
      const known = ages.filter((age) => age !== undefined);
      return known.length > 0 ? Math.max(...known) : undefined;
    },
  };
}
