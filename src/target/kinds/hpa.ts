import * as z from "zod";
import type { WorkloadRef } from "../target.ts";
import { cpuMetric, metricSchema, metricToTrigger } from "../triggers/hpa-metric.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { behaviorSchema, readScaler } from "./autoscaling.ts";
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

export const HPA: Kind = {
  name: "HorizontalPodAutoscaler",
  apiVersion: "autoscaling/v2",
  plural: "horizontalpodautoscalers",
  tag: "hpa",
  // KEDA makes one for each ScaledObject. Leaving them out of the list halves what a tick reads.
  labelSelector: "!scaledobject.keda.sh/name",
  minimum: { path: ["minReplicas"], absent: 1, least: 1 },
  metricsField: "spec.metrics",
  behaviorField: "spec.behavior",
  workload: (object): WorkloadRef => parseSpec(specSchema, object).scaleTargetRef,
  triggers,
  read(object, annotations, workload): Scaler {
    const { maxReplicas, behavior } = parseSpec(specSchema, object);
    const advanced = { horizontalPodAutoscalerConfig: { behavior } };
    return readScaler({ maxReplicaCount: maxReplicas, triggers: triggers(object), advanced }, annotations, workload);
  },
  complaint: complaintBy("The HPA", ["AbleToScale", "ScalingActive"]),
};
