import {
  CloudWatchClient,
  GetMetricDataCommand,
  type MessageData,
  type MetricDataQuery,
  type MetricDataResult,
} from "@aws-sdk/client-cloudwatch";
import PQueue from "p-queue";
import { batched, Unprocessed } from "../../../platform/io/aws/batch.ts";
import { clientOptions } from "../../../platform/io/aws/client.ts";
import { chooseTimeouts, type Deadlines, withDeadline } from "../../../platform/io/timeouts.ts";
import type { Instant, Seconds, TimeRange } from "../../../series/time.ts";
import type { CloudWatchMetric } from "../../../target/metrics/source.ts";

/** GetMetricData's limits for one call. */
const MAX_QUERIES = 500;
const MAX_POINTS = 100_800;
/** Half of a region's quota of 50, which dashboards and other tools share. */
const CALLS_PER_SECOND = 25;

export interface MetricQuery {
  metric: CloudWatchMetric;
  statistic: "Sum" | "SampleCount" | "Maximum" | "Average";
  period: Seconds;
  range: TimeRange;
}

/** A period's start, and its value. */
export type Point = [Instant, number];

/** The points of one metric, oldest first. Queries that are made at about the same time share one call. */
export type MetricData = (query: MetricQuery) => Promise<Point[]>;

function toSdk({ metric, statistic, period }: MetricQuery, index: number, ownAccount?: string): MetricDataQuery {
  const Dimensions = Object.entries(metric.dimensions).map(([Name, Value]) => ({ Name, Value }));
  return {
    Id: `q${index}`,
    // Without it, another account's queue would be read as this account's queue of the same name.
    // It is documented only for a monitoring account, so it is left out for this account's own metrics.
    AccountId: metric.account === ownAccount ? undefined : metric.account,
    MetricStat: {
      Metric: { Namespace: metric.namespace, MetricName: metric.name, Dimensions },
      Stat: statistic,
      Period: period,
    },
  };
}

/** `results` are one query's, from each page. A reply can be a success although some of its queries failed. */
function readPoints({ metric }: MetricQuery, results: MetricDataResult[], general: MessageData[]): Point[] | Error {
  const failed = results.find(({ StatusCode }) => StatusCode === "InternalError" || StatusCode === "Forbidden");
  const { StatusCode = "no result", Messages = [] } = failed ?? results.at(-1) ?? {};
  if (StatusCode === "Complete" && Messages.length === 0) {
    return results.flatMap(({ Timestamps = [], Values = [] }) =>
      Timestamps.map((time, index): Point => [time.getTime() / 1000, Values[index] ?? Number.NaN]),
    );
  }
  const reasons = [StatusCode, ...[...Messages, ...general].map(({ Code, Value }) => `${Code}: ${Value}`)];
  if (StatusCode === "Forbidden" && metric.account) {
    reasons.push(`account ${metric.account} must share its metrics with this one, by cross-account observability`);
  }
  const message = `${metric.namespace}/${metric.name}: ${reasons.join("; ")}`;
  return StatusCode === "InternalError" ? new Unprocessed(message) : new Error(message);
}

export function metricData(region: string | undefined, deadlines: Deadlines, ownAccount?: string): MetricData {
  const client = new CloudWatchClient({ ...clientOptions(deadlines.history.attempt), region });
  const pace = new PQueue({ interval: 1000, intervalCap: CALLS_PER_SECOND, strict: true });

  async function send(
    queries: readonly MetricQuery[],
    range: TimeRange,
    signal: AbortSignal,
  ): Promise<(Point[] | Error)[]> {
    const accountId = ownAccount ?? (await client.config.credentials()).accountId;
    const input = {
      MetricDataQueries: queries.map((query, index) => toSdk(query, index, accountId)),
      StartTime: new Date(range.from * 1000),
      EndTime: new Date(range.to * 1000),
      ScanBy: "TimestampAscending" as const,
    };
    const options = { abortSignal: signal, requestTimeout: chooseTimeouts(range, deadlines).attempt * 1000 };
    const results: MetricDataResult[] = [];
    const messages: MessageData[] = [];
    let NextToken: string | undefined;
    do {
      const command = new GetMetricDataCommand({ ...input, NextToken });
      const page = await pace.add(() => client.send(command, options), { signal });
      results.push(...(page.MetricDataResults ?? []));
      messages.push(...(page.Messages ?? []));
      NextToken = page.NextToken;
    } while (NextToken);
    const select = (index: number): MetricDataResult[] => results.filter(({ Id }) => Id === `q${index}`);
    return queries.map((query, index) => readPoints(query, select(index), messages));
  }

  // Queries share a call only if they have the same range and account, so that one account's refusal fails no other's.
  const gathering = new Map<string, MetricData>();
  return (query) => {
    const { range, period, metric } = query;
    const key = [range.from, range.to, period, metric.account].join();
    const size = Math.max(1, Math.min(MAX_QUERIES, Math.floor((MAX_POINTS * period) / (range.to - range.from))));
    const load =
      gathering.get(key) ??
      batched("CloudWatch", size, (queries: readonly MetricQuery[]) => {
        gathering.delete(key);
        return withDeadline(chooseTimeouts(range, deadlines).total, (signal) => send(queries, range, signal));
      });
    gathering.set(key, load);
    return load(query);
  };
}
