import * as z from "zod";
import type { Annotations } from "../annotations.ts";
import { parseQuantity } from "../quantity.ts";
import { DEFAULT_BEHAVIOR, DEFAULT_SCALING, type Scaling, type ScalingRules } from "../scaling.ts";
import { modifiersSchema } from "../triggers/formula.ts";
import { checkSqsFields, SQS_TRIGGER } from "../triggers/sqs.ts";
import type { Fallback } from "../triggers/trigger.ts";
import { readTriggers, type TriggerSpec } from "../triggers/triggers.ts";
import { startsInOrder, sumCpuRequests, type Workload } from "../workload.ts";
import { count } from "./kind.ts";

const rulesSchema = z.object({
  stabilizationWindowSeconds: count.optional(),
  selectPolicy: z.enum(["Max", "Min", "Disabled"]).optional(),
  policies: z.array(z.object({ type: z.enum(["Pods", "Percent"]), value: count, periodSeconds: count })).optional(),
  // The API server returns 0.05 as "50m".
  tolerance: z
    .union([z.number(), z.string()])
    .transform((quantity) => parseQuantity(String(quantity)))
    .pipe(z.number().nonnegative())
    .optional(),
});

export const behaviorSchema = z.object({ scaleUp: rulesSchema.optional(), scaleDown: rulesSchema.optional() });

export const triggerSchema = z.object({
  type: z.string(),
  name: z.string().optional(),
  metricType: z.string().optional(),
  metadata: z.record(z.string(), z.coerce.string()).default({}),
  authenticationRef: z.object({ name: z.string(), kind: z.string().optional() }).optional(),
  useCachedMetrics: z.unknown().optional(),
});

/** The part of a ScaledObject's spec that says how it scales. */
export const autoscalingSchema = z.object({
  maxReplicaCount: count.default(DEFAULT_SCALING.maxReplicas),
  idleReplicaCount: count.optional(),
  pollingInterval: count.default(DEFAULT_SCALING.pollingInterval),
  cooldownPeriod: count.default(DEFAULT_SCALING.cooldownPeriod),
  fallback: z
    .object({ failureThreshold: count, replicas: count.optional(), behavior: z.string().optional() })
    .optional(),
  advanced: z
    .object({
      horizontalPodAutoscalerConfig: z.object({ behavior: behaviorSchema.optional() }).optional(),
      scalingModifiers: modifiersSchema.optional(),
    })
    .optional(),
  triggers: z.array(triggerSchema).min(1),
});

type Spec = z.infer<typeof autoscalingSchema>;

/** What scales any kind of object, in a ScaledObject's terms. */
type Autoscaling = Pick<Spec, "maxReplicaCount"> &
  Partial<Omit<Spec, "triggers">> & { triggers: readonly TriggerSpec[] };

function readRules(rules: z.infer<typeof rulesSchema> | undefined, defaults: ScalingRules): ScalingRules {
  return {
    stabilizationWindow: rules?.stabilizationWindowSeconds ?? defaults.stabilizationWindow,
    selectPolicy: rules?.selectPolicy ?? defaults.selectPolicy,
    tolerance: rules?.tolerance ?? defaults.tolerance,
    policies:
      rules?.policies?.map(({ type, value, periodSeconds }) => ({ type, value, period: periodSeconds })) ??
      defaults.policies,
  };
}

const FALLBACK_BEHAVIORS = ["static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower"] as const;

/** Undefined too when a formula stands in for failed triggers, and KEDA has no count of its own to ask for. */
function readFallback({ fallback }: Autoscaling): Fallback | undefined {
  const behavior = FALLBACK_BEHAVIORS.find((each) => each === (fallback?.behavior ?? "static"));
  return (
    fallback && behavior && { failureThreshold: fallback.failureThreshold, replicas: fallback.replicas ?? 0, behavior }
  );
}

/** Without the `workload`, pods are taken to start together, and a trigger that counts cores is unknown. */
export function readScaling(spec: Autoscaling, { signals }: Annotations = {}, workload?: Workload): Scaling {
  const behavior = spec.advanced?.horizontalPodAutoscalerConfig?.behavior;
  for (const { type, metadata } of spec.triggers) if (type === SQS_TRIGGER) checkSqsFields(metadata);
  return {
    maxReplicas: spec.maxReplicaCount,
    idleReplicas: spec.idleReplicaCount,
    pollingInterval: spec.pollingInterval ?? DEFAULT_SCALING.pollingInterval,
    cooldownPeriod: spec.cooldownPeriod ?? DEFAULT_SCALING.cooldownPeriod,
    ...readTriggers(spec.triggers, {
      signals,
      cpuRequest: workload && sumCpuRequests(workload),
      modifiers: spec.advanced?.scalingModifiers,
    }),
    fallback: readFallback(spec),
    startsInOrder: workload && startsInOrder(workload),
    behavior: behavior && {
      scaleUp: readRules(behavior.scaleUp, DEFAULT_BEHAVIOR.scaleUp),
      scaleDown: readRules(behavior.scaleDown, DEFAULT_BEHAVIOR.scaleDown),
    },
  };
}
