// The fields of each kind, as KEDA 2.20's CRDs and Kubernetes 1.34 have them.
import * as z from "zod";

/** A field's value, a mapping of fields, or a list of one shape. */
export type Shape = z.ZodType | { readonly [field: string]: Shape } | readonly [Shape];

const whole = (least: number, most?: number): z.ZodType => {
  const error = `a whole number ${most ? `from ${least} to ${most}` : `of ${least} or more`}, with no quotes or unit`;
  return z
    .int({ error })
    .min(least, error)
    .max(most ?? 2 ** 31 - 1, error);
};
const oneOf = (...values: string[]): z.ZodType => z.enum(values, { error: `one of ${values.join(", ")}` });

const any = z.unknown().optional();
const name = z.string({ error: "a name" }).min(1, "a name");
const text = z.string({ error: "text, in quotes" }).optional();
const flag = z.boolean({ error: "true or false, with no quotes" }).optional();
const count = whole(0).optional();

const rules = {
  stabilizationWindowSeconds: whole(0, 3600).optional(),
  selectPolicy: oneOf("Max", "Min", "Disabled").optional(),
  policies: [{ type: oneOf("Pods", "Percent"), value: whole(1), periodSeconds: whole(1, 1800) }],
  tolerance: any,
} as const;
const behavior = { scaleUp: rules, scaleDown: rules };

const keda = {
  minReplicaCount: count,
  maxReplicaCount: count,
  pollingInterval: whole(1).optional(),
  triggers: [
    {
      type: name,
      name: text,
      metricType: oneOf("AverageValue", "Value", "Utilization").optional(),
      metadata: any,
      useCachedMetrics: flag,
      authenticationRef: { name, kind: oneOf("TriggerAuthentication", "ClusterTriggerAuthentication").optional() },
    },
  ],
} as const;

const scaledObject = {
  ...keda,
  scaleTargetRef: { name, kind: text, apiVersion: text, envSourceContainerName: text },
  idleReplicaCount: count,
  cooldownPeriod: count,
  initialCooldownPeriod: count,
  fallback: {
    failureThreshold: whole(0),
    replicas: whole(0),
    behavior: oneOf(
      "static",
      "currentReplicas",
      "currentReplicasIfHigher",
      "currentReplicasIfLower",
      "scalingModifiers",
    ).optional(),
  },
  advanced: {
    restoreToOriginalReplicaCount: flag,
    horizontalPodAutoscalerConfig: { name: text, behavior },
    scalingModifiers: {
      formula: text,
      target: text,
      activationTarget: text,
      metricType: oneOf("AverageValue", "Value").optional(),
    },
  },
};

const rollout = oneOf("gradual", "immediate").optional();
const scaledJob = {
  ...keda,
  jobTargetRef: any,
  envSourceContainerName: text,
  successfulJobsHistoryLimit: count,
  failedJobsHistoryLimit: count,
  rolloutStrategy: rollout,
  rollout: { strategy: rollout, propagationPolicy: oneOf("foreground", "background").optional() },
  scalingStrategy: {
    strategy: oneOf("default", "custom", "accurate", "eager").optional(),
    multipleScalersCalculation: oneOf("min", "avg", "sum", "max").optional(),
    customScalingQueueLengthDeduction: any,
    customScalingRunningJobPercentage: text,
    pendingPodConditions: any,
  },
};

const hpaV1 = {
  scaleTargetRef: { name, kind: name, apiVersion: text },
  minReplicas: count,
  maxReplicas: whole(0),
};
const metric = {
  name: text,
  container: text,
  metric: { name, selector: any },
  describedObject: any,
  target: {
    type: oneOf("AverageValue", "Value", "Utilization"),
    value: any,
    averageValue: any,
    averageUtilization: count,
  },
};
const hpa = {
  ...hpaV1,
  behavior,
  metrics: [
    {
      type: oneOf("Resource", "ContainerResource", "Pods", "Object", "External"),
      ...Object.fromEntries(
        ["resource", "containerResource", "pods", "object", "external"].map((key) => [key, metric]),
      ),
    },
  ],
} as const;

/** The doctor recommends the version in a kind's first row. */
export const SPECS: readonly { kind: string; apiVersion: string; spec: Shape }[] = [
  { kind: "ScaledObject", apiVersion: "keda.sh/v1alpha1", spec: scaledObject },
  { kind: "ScaledJob", apiVersion: "keda.sh/v1alpha1", spec: scaledJob },
  { kind: "HorizontalPodAutoscaler", apiVersion: "autoscaling/v2", spec: hpa },
  {
    kind: "HorizontalPodAutoscaler",
    apiVersion: "autoscaling/v1",
    spec: { ...hpaV1, targetCPUUtilizationPercentage: count },
  },
];

export function objectShape(spec: Shape): Shape {
  return {
    apiVersion: any,
    kind: any,
    metadata: z.looseObject({ name }, { error: "a mapping with a name" }),
    spec,
    status: any,
  };
}
