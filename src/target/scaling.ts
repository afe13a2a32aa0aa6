import type { Seconds } from "../series/time.ts";
import { type Fallback, type Formula, isMetric, type MetricTrigger, type Trigger } from "./triggers/trigger.ts";

/** One entry of an HPA's `behavior.scaleUp.policies` or `behavior.scaleDown.policies`. */
export interface ScalingPolicy {
  type: "Pods" | "Percent";
  value: number;
  period: Seconds;
}

/** One direction of an HPA's `behavior`. */
export interface ScalingRules {
  stabilizationWindow: Seconds;
  selectPolicy: "Max" | "Min" | "Disabled";
  policies: readonly ScalingPolicy[];
  /** The HPA ignores a metric that is within this share of its target. */
  tolerance: number;
}

export interface Behavior {
  scaleUp: ScalingRules;
  scaleDown: ScalingRules;
}

/** How KEDA and the HPA scale a workload by themselves. */
export interface Scaling {
  maxReplicas: number;
  idleReplicas: number | undefined;
  pollingInterval: Seconds;
  cooldownPeriod: Seconds;
  triggers: readonly Trigger[];
  /** These belong to a trigger. `never` makes the compiler refuse them, even beside a spread. */
  queueLength?: never;
  activationQueueLength?: never;
  scaleOnInFlight?: never;
  /** Undefined when the ScaledObject has no `behavior` block: the HPA then limits growth by an older rule. */
  behavior: Behavior | undefined;
  formula?: Formula | undefined;
  fallback?: Fallback | undefined;
  /** Each pod is created once the one before it is Ready, as in an `OrderedReady` StatefulSet. */
  startsInOrder?: boolean | undefined;
  /** A ScaledJob. It runs its minimum on top of what its triggers ask for, and a Job stays until it has no work. */
  runsJobs?: boolean | undefined;
  /** A ScaledJob's `accurate` strategy: Jobs of the minimum that are at work count towards what its triggers ask for. */
  countsMinimum?: boolean | undefined;
  /** An HPA that takes a minimum of 0 for 1, as KServe's does. */
  neverSleeps?: boolean | undefined;
}

/** What Kubernetes fills in when a `behavior` block leaves something out. */
export const DEFAULT_BEHAVIOR: Behavior = {
  scaleUp: {
    stabilizationWindow: 0,
    selectPolicy: "Max",
    tolerance: 0.1,
    policies: [
      { type: "Pods", value: 4, period: 15 },
      { type: "Percent", value: 100, period: 15 },
    ],
  },
  scaleDown: {
    stabilizationWindow: 300,
    selectPolicy: "Max",
    tolerance: 0.1,
    policies: [{ type: "Percent", value: 100, period: 15 }],
  },
};

/** An `aws-sqs-queue` trigger with KEDA's defaults. */
export const QUEUE_TRIGGER: MetricTrigger = {
  label: "0",
  type: "aws-sqs-queue",
  signal: "inside",
  reads: "queue",
  metricType: "AverageValue",
  aggregation: "sum",
  threshold: 5,
  activation: 0,
  field: "queueLength",
  unit: 1,
  window: 0,
  activationField: "activationQueueLength",
};

/** KEDA's defaults for a ScaledObject with one trigger on a queue. */
export const DEFAULT_SCALING = {
  maxReplicas: 100,
  idleReplicas: undefined,
  pollingInterval: 30,
  cooldownPeriod: 300,
  triggers: [QUEUE_TRIGGER],
  behavior: undefined,
} as const satisfies Scaling;

export const hasFlowControl = ({ triggers }: Scaling): boolean =>
  triggers.some((each) => isMetric(each) && each.hasFlowControl);

/** The most replicas that can work: the maximum, or the partitions where they are fewer, as each has one consumer. */
export function countUsableReplicas({ maxReplicas, triggers }: Scaling): number {
  const sources = triggers.filter(({ type }) => !["cron", "cpu", "memory"].includes(type));
  const partitions = sources.map((each) => (isMetric(each) && each.partitions) || maxReplicas);
  return partitions.length > 0 ? Math.min(maxReplicas, Math.max(...partitions)) : maxReplicas;
}

/** A JavaScript caller gets no type error for these fields, and would otherwise have its threshold silently ignored. */
export function refuseMisplacedFields(scaling: Scaling): void {
  const field = ["queueLength", "activationQueueLength", "scaleOnInFlight"].find((name) => name in scaling);
  if (field) throw new TypeError(`scaling.${field} is not read. Describe the trigger in scaling.triggers`);
}

/**
 * `scaling`, with `queueLength` as the threshold of each trigger that counts requests, and no formula.
 * Where none does, a trigger on a queue takes the place of all but the cron triggers.
 */
export function withQueueLength(scaling: Scaling, queueLength: number): Scaling {
  const counts = ({ signal }: Trigger): boolean => ["waiting", "running", "inside"].includes(signal);
  const triggers = scaling.triggers.some(counts)
    ? scaling.triggers.map((each) => (isMetric(each) && counts(each) ? { ...each, threshold: queueLength } : each))
    : [{ ...QUEUE_TRIGGER, threshold: queueLength }, ...scaling.triggers.filter(({ signal }) => signal === "cron")];
  return { ...scaling, formula: undefined, triggers };
}
