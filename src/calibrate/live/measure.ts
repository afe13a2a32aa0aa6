import * as z from "zod";
import { asWork } from "../../demand/arrivals.ts";
import type { Demand, QueueDepth } from "../../demand/demand.ts";
import { dueTokens, NO_TOKENS, observeTokens, tokenLogSchema } from "../../demand/token-log.ts";
import { gaps } from "../../series/series.ts";
import { type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import type { Cluster } from "../../target/cluster.ts";
import { countsCompletions, type DemandSource, weighsTokens } from "../../target/metrics/source.ts";
import type { Pod } from "../../target/pod.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import type { Workload } from "../../target/workload.ts";
import { errorMessage } from "../../text/failure.ts";
import { coldStartLogSchema, estimateColdStarts, NO_COLD_STARTS, observePods } from "./cold-start.ts";
import { countWarmReplicas, LOOK_BACK } from "./load.ts";
import { countPodsByNode, placementSchema } from "./placement.ts";
import {
  dueCompletions,
  estimateServiceTime,
  estimateThroughput,
  NO_WORK,
  observeCompletions,
  observeQueue,
  type WorkLog,
  workLogSchema,
} from "./throughput.ts";

/** What has been learnt of one target's pods and their speed. It is stored between ticks. */
export const measurementsSchema = z.object({
  version: z.literal(1),
  /** The workload's state when its pods were last listed, and the latest of their Ready times. */
  listed: z.object({ workload: z.string(), lastReadyAt: z.number(), nodes: placementSchema.optional() }).optional(),
  coldStarts: coldStartLogSchema,
  work: workLogSchema,
  /** For a source that weighs tokens. */
  tokens: tokenLogSchema.optional(),
  /** When a delayed message was last seen. */
  delayedAt: z.number().optional(),
});

export type Measurements = z.infer<typeof measurementsSchema>;

export const NO_MEASUREMENTS: Measurements = { version: 1, coldStarts: NO_COLD_STARTS, work: NO_WORK };

export interface MeasureInput {
  target: Target;
  workload: Workload;
  source: DemandSource;
  depth: QueueDepth | undefined;
  previous: Measurements;
  metricDelay: Seconds;
  now: Instant;
}

export interface Measured {
  measurements: Measurements;
  /** The cold starts that were sampled in this tick. */
  coldStarts: Seconds[];
  warnings: string[];
}

function fingerprint({ metadata, status }: Workload): string {
  return `${metadata.resourceVersion ?? ""}/${status.replicas}/${status.readyReplicas}`;
}

function learnsSpeed({ target: { settings }, source }: MeasureInput): boolean {
  return countsCompletions(source) && (settings.throughput === undefined || settings.serviceTime === undefined);
}

function needsPods(input: MeasureInput): boolean {
  const { target, workload, depth, previous, now } = input;
  if (previous.listed?.workload !== fingerprint(workload)) return true;
  if (workload.status.readyReplicas < workload.status.replicas) return true;
  // Just after a change, a backlog's completions are shared out by each pod's own Ready time.
  const justChanged = previous.listed.lastReadyAt + target.settings.warmUp > now - LOOK_BACK;
  return justChanged && learnsSpeed(input) && (depth?.waiting ?? 0) > 0;
}

/** Without `pods`, the ready replicas have not changed. */
function withQueue({ target, workload, depth, previous, now }: MeasureInput, pods: Pod[] | undefined): WorkLog {
  if (!depth) return previous.work;
  const warmReplicas = pods ? countWarmReplicas(pods, target.settings.warmUp) : () => workload.status.readyReplicas;
  return observeQueue(previous.work, { ...depth, warmReplicas, now });
}

function withPods(input: MeasureInput, pods: Pod[] | undefined): Omit<Measured, "warnings"> {
  const { target, workload, previous, now } = input;
  const work = learnsSpeed(input) ? withQueue(input, pods) : previous.work;
  if (!pods) return { measurements: { ...previous, work }, coldStarts: [] };
  const { log, sampled } = observePods(previous.coldStarts, pods, target.settings.coldStart, now);
  const lastReadyAt = pods.reduce((last, { readyAt = 0 }) => Math.max(last, readyAt), 0);
  const listed = { workload: fingerprint(workload), lastReadyAt, nodes: countPodsByNode(pods, target.settings) };
  return { measurements: { ...previous, listed, coldStarts: log, work }, coldStarts: sampled };
}

/** One tick's measuring of one target. A read that fails is a warning, and what was known is kept. */
export async function measure(ports: { cluster: Cluster; demand: Demand }, tick: MeasureInput): Promise<Measured> {
  // Kubernetes' times are whole seconds too, and they are shorter to store.
  const input = { ...tick, now: Math.floor(tick.now) };
  const { workload, source, depth, previous, metricDelay, now } = input;
  const warnings: string[] = [];
  const warn = (what: string, error: unknown): undefined => {
    warnings.push(`${what}: ${errorMessage(error)}`);
  };

  const listing = needsPods(input);
  const pods = listing
    ? await ports.cluster.pods(workload).catch((error) => warn("Pods could not be read", error))
    : undefined;
  const seen = listing && !pods ? { measurements: previous, coldStarts: [] } : withPods(input, pods);
  const measurements = { ...seen.measurements, ...(depth?.delayed && { delayedAt: now }) };

  const { demand } = ports;
  const log = measurements.tokens ?? NO_TOKENS;
  const unweighed = dueTokens(log, metricDelay, now);
  if (unweighed && weighsTokens(source)) {
    const tokens = await demand.tokens(source, unweighed).catch((error) => warn("Tokens could not be read", error));
    if (tokens) measurements.tokens = observeTokens(log, tokens);
  }
  if (weighsTokens(source) && measurements.tokens?.firstDay.requests === 0) {
    warnings.push("No tokens have been counted yet, so each request weighs the same");
  }

  const range = learnsSpeed(input) ? dueCompletions(measurements.work, metricDelay, now) : undefined;
  if (range) {
    const completions = await demand
      .completions(source, range)
      .then((ended) => (ended && weighsTokens(source) ? asWork(demand, source, ended, measurements.tokens) : ended))
      .catch((error) => warn("Completions could not be read", error));
    measurements.work = observeCompletions(measurements.work, completions ?? gaps(range, MINUTE), now);
  }
  return { measurements, coldStarts: seen.coldStarts, warnings };
}

/** A measured cold start replaces the annotated one. For throughput and service time, an annotation wins. */
export function withMeasurements({ settings }: Target, { coldStarts, work }: Measurements, now: Instant): Settings {
  return {
    ...settings,
    ...estimateColdStarts(coldStarts, settings, now),
    throughput: settings.throughput ?? estimateThroughput(work),
    serviceTime: settings.serviceTime ?? estimateServiceTime(work),
  };
}

/** What an unknown throughput is waiting for. */
export function awaitedMeasurement(target: Target, source: DemandSource, { work }: Measurements): string {
  const annotate = `annotate ${target.id} with ${PREFIX}throughput, the requests a second that one replica sustains`;
  if (!countsCompletions(source)) {
    return `Throughput cannot be measured, as this source of demand does not count finished work: ${annotate}`;
  }
  const awaited =
    work.concurrencies.length === 0
      ? "a backlog, which shows how fast a busy replica works"
      : "a few more minutes of backlog, and the completions counted in them";
  return `Throughput is not measured yet. It is waiting for ${awaited}. To start sooner, ${annotate}`;
}
