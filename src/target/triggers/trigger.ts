import type { Seconds } from "../../series/time.ts";

/**
 * What a trigger measures, and in which unit.
 * - `waiting`, `running` and `inside`, which is both: requests.
 * - `arrivals` and `completions`: requests a second.
 * - `latency`: seconds. `token-time`: the seconds between two tokens of a request.
 * - `prefill`: the seconds that one replica needs for the prompts that have no first token yet.
 * - `utilization`: the share of a replica's capacity that is in use, as a GPU's or a KV cache's gauge tells it.
 * - `cpu`: the share of a pod's CPU request that it uses.
 */
export const SIGNALS = [
  "waiting",
  "running",
  "inside",
  "arrivals",
  "completions",
  "latency",
  "token-time",
  "prefill",
  "utilization",
  "cpu",
] as const;

export type Signal = (typeof SIGNALS)[number];

interface Named {
  /** Its name, or else its index from 0: what the `signals` annotation and a formula call it. */
  label: string;
  /** As the manifest has it, such as `prometheus`. */
  type: string;
}

export interface MetricTrigger extends Named {
  signal: Signal;
  /** A queue is shared by all replicas, and read live. The others are scraped, and the pods' metrics end with them. */
  reads: "queue" | "pods" | "gateway";
  metricType: "AverageValue" | "Value";
  /** How the query joins its pods' values, before the HPA divides anything. A fleet's latency is a `mean`. */
  aggregation: "sum" | "mean" | "max";
  /** In the signal's unit. The trigger is active above `activation`. */
  threshold: number;
  activation: number;
  /** The field that holds the threshold, and the signal's value when that field is 1: 0.01 for a percent, 0.001 for milliseconds. */
  field: string;
  unit: number;
  /** The field that sets `activation`, whether or not the manifest has it. Absent where there is no such field. */
  activationField?: string | undefined;
  /** For `waiting`: the field that makes it leave out the messages in flight, and how to count them too. */
  omission?: { field: string; cause: string; fix: string } | undefined;
  /** It reads a router that holds the waiting requests in one queue for all replicas, as llm-d's flow control does. */
  hasFlowControl?: boolean | undefined;
  /** The partitions that it reads, where the manifest tells. It asks for at most one replica for each. */
  partitions?: number | undefined;
  /** The range that a rate or a mean is taken over. 0 for a gauge. */
  window: Seconds;
  /** For `latency`: which quantile, or none for the mean, and whether the request's own work counts or only its wait. */
  quantile?: number | undefined;
  includesService?: boolean | undefined;
  /** A failed or empty read counts as 0, and not as a failure: KEDA's `ignoreNullValues`. */
  ignoresNull?: boolean | undefined;
  /** Simulate it as scraped just before the HPA reads it, and not one step earlier. */
  isFresh?: boolean | undefined;
}

/** Asks for `replicas` from each `start` to the next `end`, which are cron expressions. */
export interface CronTrigger extends Named {
  signal: "cron";
  start: string;
  end: string;
  timezone: string;
  replicas: number;
}

export interface UnknownTrigger extends Named {
  signal: "unknown";
  /** Completes "it is not modelled, because". */
  why: string;
  /** The field of a cron trigger that is at fault. */
  field?: string;
}

export type Trigger = MetricTrigger | CronTrigger | UnknownTrigger;

export function isMetric(trigger: Trigger): trigger is MetricTrigger {
  return trigger.signal !== "cron" && trigger.signal !== "unknown";
}

/**
 * The triggers whose thresholds stand for the owner's limits on latency. One on the end-to-end latency sets no limit:
 * nothing tells how much of it is meant for waiting.
 */
export function findLimitTriggers(
  triggers: readonly Trigger[],
): Record<"max-wait" | "max-token-time", MetricTrigger | undefined> {
  const plausible = triggers.filter(isMetric).filter(({ threshold }) => threshold >= 0.001 && threshold <= 60);
  return {
    "max-wait": plausible.find(({ signal, includesService }) => signal === "latency" && !includesService),
    "max-token-time": plausible.find(({ signal }) => signal === "token-time"),
  };
}

/** KEDA's `scalingModifiers`, which replace every trigger's own threshold but that of `cpu`. */
export interface Formula {
  combine: "sum" | "max";
  /** Each weight multiplies a trigger's value as its query gives it, which is the signal over the trigger's `unit`. */
  terms: readonly { label: string; weight: number }[];
  target: number;
  activation: number;
  metricType: "AverageValue" | "Value";
}

/** What KEDA asks for once a trigger has failed more than `failureThreshold` times in a row. */
export interface Fallback {
  failureThreshold: number;
  replicas: number;
  behavior: "static" | "currentReplicas" | "currentReplicasIfHigher" | "currentReplicasIfLower";
}
