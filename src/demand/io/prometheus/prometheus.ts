import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import * as z from "zod";
import type { KubernetesApi } from "../../../platform/io/kubernetes/api.ts";
import { chooseTimeouts, type Deadlines, withDeadline } from "../../../platform/io/timeouts.ts";
import { fill } from "../../../series/gaps.ts";
import { gaps, type Series } from "../../../series/series.ts";
import { DAY, type Instant, MINUTE, type Seconds, type TimeRange } from "../../../series/time.ts";
import type { PrometheusServer } from "./servers.ts";
import { type Transport, transportTo } from "./transport.ts";

/**
 * Prometheus allows 11,000 steps and 50 million samples a query, and a day stays within both for 20,000 series.
 * Each step also visits every pod of the whole span, so a longer one costs more where pods come and go.
 */
const MAX_QUERY_SPAN: Seconds = DAY;

/** Half of the queries that Prometheus runs at once, so that dashboards and KEDA keep theirs. */
const CONCURRENCY = 10;
/** If one namespace's queries hang, three places remain for the other namespaces. */
const TENANT_CONCURRENCY = 7;
/** Each namespace has its own queue of queries. Past this many namespaces, the one that was used longest ago is dropped. */
const MAX_TENANTS = 10_000;

const LOST_DATA = /partial|incomplete|truncat|unavailable|error|fail|refused|deadline|time(d )?out/i;

const labelsSchema = z.record(z.string(), z.string());
// "NaN" and "+Inf" both become NaN, and no rate is below zero.
const pointSchema = z.tuple([
  z.number(),
  z.string().transform((text) => (Number(text) >= 0 ? Number(text) : Number.NaN)),
]);
const rangeSchema = z.object({
  data: z.object({ result: z.array(z.object({ metric: labelsSchema, values: z.array(pointSchema) })) }),
});
const instantSchema = z.object({ data: z.object({ result: z.array(z.object({ value: pointSchema })) }) });

/** A server that could not reach all of its data still answers 200, with a warning. A warning about the PromQL is harmless. */
const partialSchema = z.union([
  z.object({ isPartial: z.literal(true) }),
  z.object({
    warnings: z
      .array(z.string())
      .refine((all) => all.some((text) => !text.startsWith("PromQL") && LOST_DATA.test(text))),
  }),
]);

const BLOCKED_PROXY =
  "If it always times out, the API server may not reach the Service's port. The node security group of the Terraform " +
  "EKS module blocks 9090: allow it from the cluster's security group, in node_security_group_additional_rules";

/** One series of an answer: its labels, and each time with its value. */
export interface Row {
  labels: Record<string, string>;
  values: [Instant, number][];
}

export interface Prometheus {
  /** Every series of a query, at each `step` from the range's start. The caller bounds their number. */
  rows(query: string, range: TimeRange, step: Seconds): Promise<Row[]>;
  /** The query's one series. Each minute holds the value at its end, since a rate looks back. */
  range(query: string, range: TimeRange): Promise<Series>;
  /** The present value of a query that gives one series at most. */
  value(query: string): Promise<number | undefined>;
  heartbeat: string;
  namespaceLabel: string;
}

/** A series as PromQL writes it. */
export function selector(name: string, labels: Readonly<Record<string, string>>, ...more: string[]): string {
  // A JSON string is a PromQL string too, so a value cannot end its quotes.
  const matchers = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
  return `${name}{${[...matchers, ...more].join(",")}}`;
}

function requireOneSeries(labelSets: readonly Record<string, string>[]): void {
  const [first, second] = new Set(labelSets.map(({ __name__ = "", ...labels }) => selector(__name__, labels)));
  if (second) throw new Error(`the query gives several series, such as ${first} and ${second}. Put sum(...) around it`);
}

function client(name: string, server: PrometheusServer, transport: Transport, deadlines: Deadlines): Prometheus {
  async function call<T>(
    schema: z.ZodType<T>,
    path: string,
    parameters: Record<string, string>,
    signal: AbortSignal,
  ): Promise<T> {
    const reply = await transport(`/api/v1/${path}`, parameters, signal);
    // The forecast would learn a partial answer as a dip in demand.
    if (partialSchema.safeParse(reply).success) throw new Error("it answered from only a part of its stores");
    const { data } = schema.safeParse(reply);
    if (!data) throw new Error("the reply is not a series of numbers");
    return data;
  }

  async function readRange(query: string, range: TimeRange, signal: AbortSignal): Promise<Series> {
    const series = gaps(range, MINUTE);
    const labelSets = [];
    for (let from = range.from; from < range.to; from += MAX_QUERY_SPAN) {
      // Two series are enough to refuse a query, and a million would not fit in memory. The line break ends a comment.
      const parameters = {
        query: `topk(2, ${query}\n)`,
        start: String(from + MINUTE),
        end: String(Math.min(range.to, from + MAX_QUERY_SPAN)),
        step: String(MINUTE),
      };
      const { result } = (await call(rangeSchema, "query_range", parameters, signal)).data;
      labelSets.push(...result.map(({ metric }) => metric));
      requireOneSeries(labelSets);
      for (const [to, value] of result[0]?.values ?? []) fill(series, { from: to - MINUTE, to }, value);
    }
    return series;
  }

  async function readValue(query: string, signal: AbortSignal): Promise<number | undefined> {
    const value = (await call(instantSchema, "query", { query }, signal)).data.result[0]?.value[1];
    return Number.isNaN(value) ? undefined : value;
  }

  const failed = (error: Error): never => {
    const isBlocked = server.service && /no answer in|i\/o timeout|answered 504/.test(error.message);
    throw new Error(`Prometheus "${name}": ${error.message}${isBlocked ? `. ${BLOCKED_PROXY}` : ""}`, { cause: error });
  };
  return {
    rows: (query, { from, to }, step) =>
      withDeadline(deadlines.history.total, async (signal) => {
        const parameters = { query, start: String(from), end: String(to), step: String(step) };
        const { result } = (await call(rangeSchema, "query_range", parameters, signal)).data;
        return result.map(({ metric, values }) => ({ labels: metric, values }));
      }).catch(failed),
    range: (query, range) =>
      withDeadline(chooseTimeouts(range, deadlines).total, (signal) => readRange(query, range, signal)).catch(failed),
    value: (query) => withDeadline(deadlines.recent.total, (signal) => readValue(query, signal)).catch(failed),
    heartbeat: server.heartbeat,
    namespaceLabel: server.namespaceLabel,
  };
}

/** Gives each tenant's client for one server. Reuse it: it holds the credentials, and limits the queries that run at once. */
export function prometheus(
  name: string,
  server: PrometheusServer,
  api: KubernetesApi | undefined,
  deadlines: Deadlines,
): (tenant: string | undefined) => Prometheus {
  const transport = transportTo(server, api);
  const shared = new PQueue({ concurrency: CONCURRENCY });
  const clients = new LRUCache<string, Prometheus>({
    max: MAX_TENANTS,
    memoMethod: (): Prometheus => {
      const own = new PQueue({ concurrency: TENANT_CONCURRENCY });
      // A free place goes to the tenant that had the fewest queries in progress.
      const send: Transport = (path, query, signal) =>
        own.add(() => shared.add(() => transport(path, query, signal), { signal, priority: -own.pending }), { signal });
      return client(name, server, send, deadlines);
    },
  });
  return (tenant = "") => clients.memo(tenant);
}
