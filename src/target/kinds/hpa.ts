import * as z from "zod";
import type { WorkloadRef } from "../target.ts";
import { cpuMetric, metricSchema, metricToTrigger } from "../triggers/hpa-metric.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { behaviorSchema, readScaling } from "./autoscaling.ts";
import { complaintBy, count, type Kind, parseSpec, type Scaler, type TargetObject } from "./kind.ts";

const specSchema = z.object({
  scaleTargetRef: z.object({ kind: z.string(), name: z.string() }),
  minReplicas: count.optional(),
  maxReplicas: count,
  metrics: z.array(metricSchema).default([]),
  /** What `autoscaling/v1` has in the place of `metrics`. */
  targetCPUUtilizationPercentage: count.optional(),
  behavior: behaviorSchema.optional(),
});

function triggers(object: TargetObject): TriggerSpec[] {
  const { metrics, targetCPUUtilizationPercentage } = parseSpec(specSchema, object);
  return (metrics.length > 0 ? metrics : [cpuMetric(targetCPUUtilizationPercentage)]).map(metricToTrigger);
}

/** An HPA may rest at 0 only with a metric that can be read while there is no pod. */
function findLeast({ spec }: TargetObject): number {
  return specSchema.safeParse(spec).data?.metrics.some((metric) => metric.object ?? metric.external) ? 0 : 1;
}

export const HPA: Kind = {
  name: "HorizontalPodAutoscaler",
  apiVersion: "autoscaling/v2",
  plural: "horizontalpodautoscalers",
  tag: "hpa",
  // KEDA makes one for each ScaledObject. Leaving them out of the list halves what a tick reads.
  labelSelector: "!scaledobject.keda.sh/name",
  minimum: { path: ["minReplicas"], absent: 1, least: findLeast },
  metricsField: "spec.metrics",
  workload: (object): WorkloadRef => parseSpec(specSchema, object).scaleTargetRef,
  triggers,
  read(object, annotations, workload): Scaler {
    const { maxReplicas, behavior } = parseSpec(specSchema, object);
    const advanced = { horizontalPodAutoscalerConfig: { behavior } };
    const spec = { maxReplicaCount: maxReplicas, triggers: triggers(object), advanced };
    return { scaling: readScaling(spec, annotations, workload), behaviorField: "spec.behavior" };
  },
  complaint: complaintBy("The HPA", ["AbleToScale", "ScalingActive"]),
};
