import type { Command } from "commander";
import { connectCluster } from "../../cli/io/cluster-flags.ts";
import { blaming, UsageError, warn } from "../../cli/io/errors.ts";
import { connectDemand, isProxied } from "../../cli/io/live-demand.ts";
import type { LoadedTarget } from "../../cli/io/target.ts";
import { explainNoDemand, explainShortRetention, readArrivals, visibleRange } from "../../demand/arrivals.ts";
import { findDemandSource, findWorkload } from "../../demand/find-source.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { formatDuration } from "../../series/duration.ts";
import { type Series, seriesEnd, within } from "../../series/series.ts";
import { DAY, isoTime, type Seconds } from "../../series/time.ts";
import type { DemandSource } from "../../target/metrics/source.ts";
import { parseQueue } from "../../target/metrics/sqs-queue.ts";
import { queueVariable } from "../../target/triggers/sqs.ts";
import { formatShare } from "../../text/format.ts";
import { gapShare } from "../periods.ts";

/** Two weeks to learn from, and the two that CloudWatch still keeps by the minute to score. */
const LIVE_SPAN: Seconds = 28 * DAY;

/** A short retention is the same for every target of a fleet, and is said once. */
const warned = new Set<string | undefined>();

export interface LiveSource {
  name: string;
  source: DemandSource;
}

export function sourceOfQueue(text: string): LiveSource {
  const queue = parseQueue(text);
  if (!queue) {
    throw new UsageError(
      "--queue must be a name or a URL, such as https://sqs.us-east-1.amazonaws.com/123456789012/jobs",
    );
  }
  return { name: queue.name, source: { kind: "sqs", queues: [queue] } };
}

export async function sourceOfTarget(command: Command, target: LoadedTarget): Promise<LiveSource> {
  // Only a queue that is named by an environment variable needs the cluster.
  const needsCluster = !target.demand && target.sqsTriggers.some(queueVariable);
  const cluster = needsCluster ? (await connectCluster(command)).cluster : undefined;
  const workload =
    target.ownWorkload ?? findWorkload(target.workload, (await cluster?.workloads(target.namespace)) ?? []);
  const configMaps = { configMap: async (namespace: string, name: string) => cluster?.configMap(namespace, name) };
  return { name: target.id, source: await blaming(target.id, () => findDemandSource(configMaps, target, workload)) };
}

export async function connectTo(command: Command, source: DemandSource): Promise<ReturnType<typeof connectDemand>> {
  return connectDemand(isProxied(source) ? (await connectCluster(command)).api : undefined);
}

/** Says what was read. For a fleet it says nothing, since its lines would break up the progress bar. */
export function tell(command: Command, message: string): void {
  if (!command.getOptionValue("all")) console.error(message);
}

/** Reads a source's latest history, from its first value to its last, and says on stderr what it found. */
export async function loadLiveHistory(command: Command, { name, source }: LiveSource, delay: Seconds): Promise<Series> {
  const demand = await connectTo(command, source);
  const series = await readArrivals(demand, source, visibleRange(LIVE_SPAN, delay, systemClock.now()));
  const short = explainShortRetention(source, series);
  if (short && !warned.has(short)) warn(short);
  warned.add(short);

  const { start, step, values } = series;
  if (!values.some((rate) => rate > 0)) {
    const advice = explainNoDemand(source, series) ?? "Check its name, the region and the account";
    throw new UsageError(`${name} has no arrivals in the last ${formatDuration(LIVE_SPAN)}. ${advice}`);
  }
  const isKnown = (rate: number): boolean => !Number.isNaN(rate);
  const range = {
    from: start + values.findIndex(isKnown) * step,
    to: start + (values.findLastIndex(isKnown) + 1) * step,
  };
  const history = within(series, range);
  tell(
    command,
    `Read the arrivals of ${name}: ${isoTime(history.start)} to ${isoTime(seriesEnd(history))}, ` +
      `with ${formatShare(gapShare(history, range))} missing.`,
  );
  return history;
}
