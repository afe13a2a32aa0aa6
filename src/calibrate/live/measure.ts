import * as z from "zod";
import type { Demand, QueueDepth } from "../../demand/demand.ts";
import { dueTokens, NO_TOKENS, observeTokens, tokenLogSchema } from "../../demand/token-log.ts";
import { formatDuration } from "../../series/duration.ts";
import { gaps } from "../../series/series.ts";
import { type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import { ANNOTATIONS, PREFIX } from "../../target/annotations.ts";
import type { Cluster } from "../../target/cluster.ts";
import { countsCompletions, type DemandSource, isQueue, weighsTokens } from "../../target/metrics/source.ts";
import type { Pod } from "../../target/pod.ts";
import { formatColdStart } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import type { Workload } from "../../target/workload.ts";
import { errorMessage } from "../../text/failure.ts";
import { applyLearned, type Estimates, type Learned, NOTHING_LEARNED } from "../learn/learned.ts";
import { coldStartLogSchema, estimateColdStarts, NO_COLD_STARTS, observePods } from "./cold-start.ts";
import { countWarmReplicas, LOOK_BACK } from "./load.ts";
import { countPodsByNode, placementSchema } from "./placement.ts";
import { observeRevision, revisionSchema } from "./revision.ts";
import {
  dueCompletions,
  estimateServiceTime,
  estimateThroughput,
  NO_WORK,
  observeCompletions,
  observeQueue,
  restartWork,
  type WorkLog,
  workLogSchema,
} from "./throughput.ts";

/** What has been learnt of one target's pods and their speed. It is stored between ticks. */
export const measurementsSchema = z.object({
  version: z.literal(1),
  /** The workload's state when its pods were last listed, and the latest of their Ready times. */
  listed: z.object({ workload: z.string(), lastReadyAt: z.number(), nodes: placementSchema.optional() }).optional(),
  revision: revisionSchema.optional(),
  coldStarts: coldStartLogSchema,
  work: workLogSchema,
  /** For a source that weighs tokens. */
  tokens: tokenLogSchema.optional(),
  /** When a delayed message was last seen. */
  delayedAt: z.number().optional(),
});

export type Measurements = z.infer<typeof measurementsSchema>;

export const NO_MEASUREMENTS: Measurements = { version: 1, coldStarts: NO_COLD_STARTS, work: NO_WORK };

/** A worker's measured throughput is this near to the truth in simulations. */
const PRECISION = 1.15;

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

/** Queue workers are measured beside an annotation too, to notice when that becomes wrong. */
function learnsSpeed({ source }: MeasureInput): boolean {
  return isQueue(source) && countsCompletions(source);
}

function withRevision({ previous, workload }: MeasureInput, now: Instant): Measurements {
  const revision = observeRevision(previous.revision, workload, now);
  const isNew = revision.since !== previous.revision?.since;
  return { ...previous, revision, work: isNew ? restartWork(previous.work) : previous.work };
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
  const listed = { workload: fingerprint(workload), lastReadyAt, nodes: countPodsByNode(pods) };
  return { measurements: { ...previous, listed, coldStarts: log, work }, coldStarts: sampled };
}

/** One tick's measuring of one target. A read that fails is a warning, and what was known is kept. */
export async function measure(ports: { cluster: Cluster; demand: Demand }, tick: MeasureInput): Promise<Measured> {
  // Kubernetes' times are whole seconds too, and they are shorter to store.
  const now = Math.floor(tick.now);
  const input = { ...tick, now, previous: withRevision(tick, now) };
  const { workload, source, depth, previous, metricDelay } = input;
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
      .catch((error) => warn("Completions could not be read", error));
    measurements.work = observeCompletions(measurements.work, completions ?? gaps(range, MINUTE), now);
  }
  return { measurements, coldStarts: seen.coldStarts, warnings };
}

function estimateWorkers(work: WorkLog): Estimates {
  const [rate, time] = [estimateThroughput(work), estimateServiceTime(work)];
  const from = "completions and work in flight";
  return {
    ...(rate && {
      throughput: { value: String(rate), range: { low: rate / PRECISION, high: rate * PRECISION }, from },
    }),
    ...(time && { "service-time": { value: `${time}s`, from } }),
  };
}

/**
 * A target's settings, with what its ticks measured and its fit learned, and where each came from. An annotation wins,
 * except that the starts which the ticks saw replace `cold-start`.
 */
export function applyMeasurements(
  target: Target,
  { coldStarts, work }: Measurements,
  learned: Learned = NOTHING_LEARNED,
  now: Instant,
): ReturnType<typeof applyLearned> {
  // A measurement that no annotation could hold is absurd, and must not set the target aside.
  const estimates = Object.entries({ ...estimateWorkers(work), ...learned.settings }).filter(
    ([name, { value }]) => ANNOTATIONS[name as keyof Estimates].read(value) !== undefined,
  );
  const applied = applyLearned(target, { ...learned, settings: Object.fromEntries(estimates) });
  const { modelLoad, ...starts } = estimateColdStarts(coldStarts, applied.settings, now);
  const load = target.annotations["model-load"] === undefined && modelLoad !== undefined && { modelLoad };
  const settings = { ...applied.settings, ...starts, ...load };
  const seen: Record<string, string | false> = {
    "cold-start": starts.coldStart !== undefined && formatColdStart(settings),
    "model-load": load && formatDuration(load.modelLoad),
  };
  const origins = applied.origins.map((each) => {
    const value = seen[each.name];
    return value ? { name: each.name, value, origin: "measured" as const, from: "the latest starts" } : each;
  });
  return { settings, origins };
}

/** What an unknown throughput is waiting for. */
export function awaitedMeasurement(target: Target, source: DemandSource, { work }: Measurements): string {
  const annotate = `annotate ${target.id} with ${PREFIX}throughput, the requests a second that one replica sustains`;
  if (!countsCompletions(source)) {
    return `Throughput cannot be measured, as this source of demand does not count finished work: ${annotate}`;
  }
  if (!isQueue(source))
    return `Throughput is not learned yet. Each hourly fit tries again. To start sooner, ${annotate}`;
  const awaited =
    work.concurrencies.length === 0
      ? "a backlog, which shows how fast a busy replica works"
      : "a few more minutes of backlog, and the completions counted in them";
  return `Throughput is not measured yet. It is waiting for ${awaited}. To start sooner, ${annotate}`;
}
