import * as z from "zod";
import type { WorkloadRef } from "../target.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { autoscalingSchema, readScaling } from "./autoscaling.ts";
import { FORCE_ACTIVATION, readPause } from "./keda-annotations.ts";
import { complaintBy, count, type Kind, parseSpec, type Scaler, type TargetObject } from "./kind.ts";

const specSchema = z.object({
  scaleTargetRef: z.object({
    name: z.string(),
    kind: z.string().default("Deployment"),
    envSourceContainerName: z.string().optional(),
  }),
  minReplicaCount: count.optional(),
  ...autoscalingSchema.shape,
});

const readSpec = (object: TargetObject): z.infer<typeof specSchema> => parseSpec(specSchema, object);

export const SCALED_OBJECT: Kind = {
  name: "ScaledObject",
  apiVersion: "keda.sh/v1alpha1",
  plural: "scaledobjects",
  tag: undefined,
  minimum: { path: ["minReplicaCount"], absent: 0 },
  activation: FORCE_ACTIVATION,
  workload(object): WorkloadRef {
    const { kind, name, envSourceContainerName: container } = readSpec(object).scaleTargetRef;
    return { kind, name, container };
  },
  triggers: (object): TriggerSpec[] => readSpec(object).triggers,
  read: (object, annotations, workload): Scaler => ({
    scaling: readScaling(readSpec(object), annotations, workload),
    behaviorField: "spec.advanced.horizontalPodAutoscalerConfig.behavior",
  }),
  pause: readPause,
  complaint: complaintBy("KEDA", ["Ready"]),
};
