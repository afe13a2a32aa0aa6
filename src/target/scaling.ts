import type { Seconds } from "../series/time.ts";
import { type Fallback, type Formula, isMetric, type Trigger } from "./triggers/trigger.ts";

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
  /** When absent, the next three fields stand for one trigger on a queue. Read them through `triggersOf`. */
  triggers?: readonly Trigger[] | undefined;
  /** The messages for each replica that the HPA aims at. Undefined when no trigger counts messages. */
  queueLength: number | undefined;
  /** The trigger is active when it counts more messages than this. */
  activationQueueLength: number;
  scaleOnInFlight: boolean;
  /** Undefined when the ScaledObject has no `behavior` block: the HPA then limits growth by an older rule. */
  behavior: Behavior | undefined;
  formula?: Formula | undefined;
  fallback?: Fallback | undefined;
  /** Each pod is created once the one before it is Ready, as in an `OrderedReady` StatefulSet. */
  startsInOrder?: boolean | undefined;
  /** A ScaledJob. It runs its minimum on top of what its triggers ask for, and a Job stays until it has no work. */
  runsJobs?: boolean | undefined;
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

/** KEDA's defaults for a ScaledObject with one `aws-sqs-queue` trigger. */
export const DEFAULT_SCALING = {
  maxReplicas: 100,
  idleReplicas: undefined,
  pollingInterval: 30,
  cooldownPeriod: 300,
  queueLength: 5,
  activationQueueLength: 0,
  scaleOnInFlight: true,
  behavior: undefined,
} as const satisfies Scaling;

export function triggersOf({
  triggers,
  queueLength,
  activationQueueLength,
  scaleOnInFlight,
}: Scaling): readonly Trigger[] {
  if (triggers) return triggers;
  const source = { label: "0", type: "aws-sqs-queue" };
  if (queueLength === undefined) return [{ ...source, signal: "unknown", why: "it has no queueLength" }];
  return [
    {
      ...source,
      signal: scaleOnInFlight ? "inside" : "waiting",
      reads: "queue",
      metricType: "AverageValue",
      aggregation: "sum",
      threshold: queueLength,
      activation: activationQueueLength,
      field: "queueLength",
      unit: 1,
      window: 0,
    },
  ];
}

/**
 * `scaling`, with `queueLength` as the threshold of each trigger that counts requests, and no formula.
 * Where none does, a trigger on a queue takes the place of all but the cron triggers.
 */
export function withQueueLength(scaling: Scaling, queueLength: number): Scaling {
  const plain = { ...scaling, queueLength, formula: undefined, triggers: undefined };
  if (!scaling.triggers) return plain;
  const counts = ({ signal }: Trigger): boolean => ["waiting", "running", "inside"].includes(signal);
  const triggers = scaling.triggers.some(counts)
    ? scaling.triggers.map((each) => (isMetric(each) && counts(each) ? { ...each, threshold: queueLength } : each))
    : [...triggersOf(plain), ...scaling.triggers.filter(({ signal }) => signal === "cron")];
  return { ...plain, triggers };
}
