import * as z from "zod";
import { DEFAULT_SCALING } from "../scaling.ts";
import type { Pause, WorkloadRef } from "../target.ts";
import type { Trigger } from "../triggers/trigger.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { templateSchema, type Workload } from "../workload.ts";
import { readScaling, triggerSchema } from "./autoscaling.ts";
import { isSwitchedOn, KEDA_PREFIX } from "./keda-annotations.ts";
import { complaintBy, count, type Kind, parseSpec, type Scaler, type WriteRefusal } from "./kind.ts";

const NAME = "ScaledJob";

/** How many seconds a Job is assumed to wait for another message before it exits. No manifest tells. */
const JOB_IDLE_TIME = 60;

const strategySchema = z.object({
  strategy: z.string().optional(),
  customScalingRunningJobPercentage: z.coerce.string().optional(),
  multipleScalersCalculation: z.string().optional(),
});

const specSchema = z.object({
  jobTargetRef: z.object({ parallelism: z.int().positive().catch(1), template: templateSchema }),
  envSourceContainerName: z.string().optional(),
  minReplicaCount: count.optional(),
  maxReplicaCount: count.default(DEFAULT_SCALING.maxReplicas),
  pollingInterval: count.default(DEFAULT_SCALING.pollingInterval),
  scalingStrategy: strategySchema.prefault({}),
  triggers: z.array(triggerSchema).min(1),
});

/** The trigger that would give the same Jobs under the default strategy, which is the one that is simulated. */
function applyStrategy(trigger: Trigger, spec: z.infer<typeof strategySchema>, triggerCount: number): Trigger {
  const unknown = (why: string): Trigger => ({ label: trigger.label, type: trigger.type, signal: "unknown", why });
  const { strategy, multipleScalersCalculation: calculation } = spec;
  if (triggerCount > 1 && (calculation || "max") !== "max") return unknown("its multipleScalersCalculation is not max");
  // Without a percentage, KEDA takes custom for the default.
  const isCustom = strategy === "custom" && spec.customScalingRunningJobPercentage;
  if (isCustom || strategy === "eager") return unknown(`its scalingStrategy is ${strategy}`);
  if (strategy !== "accurate" || trigger.signal === "unknown") return trigger;
  // Each poll adds Jobs for the waiting messages to those that are at work.
  if (trigger.signal === "waiting") return { ...trigger, signal: "inside" };
  return unknown("the accurate strategy adds Jobs for it at every poll, and it counts more than waiting messages");
}

export const SCALED_JOB: Kind = {
  name: NAME,
  apiVersion: "keda.sh/v1alpha1",
  plural: "scaledjobs",
  tag: "sj",
  minimum: { path: ["minReplicaCount"], absent: 0 },
  caveat: "its Jobs are simulated as workers that take one message after another, and exit after a minute without one",
  workload(object): WorkloadRef {
    return { kind: NAME, name: object.metadata.name, container: parseSpec(specSchema, object).envSourceContainerName };
  },
  ownWorkload(object): Workload {
    const { namespace, name } = object.metadata;
    const { template, parallelism } = parseSpec(specSchema, object).jobTargetRef;
    const selector = { matchLabels: { "scaledjob.keda.sh/name": name } };
    const spec = { selector, template, workers: { count: parallelism - 1, template } };
    return { kind: NAME, metadata: { namespace, name }, spec, status: { replicas: 0, readyReplicas: 0 } };
  },
  triggers: (object): TriggerSpec[] => parseSpec(specSchema, object).triggers,
  read(object, annotations, workload): Scaler {
    const { scalingStrategy, ...spec } = parseSpec(specSchema, object);
    // There is no HPA: a poll makes all the Jobs that are missing, and each exits by itself.
    const policies = [{ type: "Pods" as const, value: spec.maxReplicaCount, periodSeconds: 1 }];
    const atOnce = { stabilizationWindowSeconds: 0, tolerance: 0, policies };
    const scaleDown = { ...atOnce, stabilizationWindowSeconds: JOB_IDLE_TIME };
    const advanced = { horizontalPodAutoscalerConfig: { behavior: { scaleUp: atOnce, scaleDown } } };
    const polled = readScaling({ ...spec, cooldownPeriod: JOB_IDLE_TIME, advanced }, annotations, workload);
    const triggers = polled.triggers.map((trigger) => applyStrategy(trigger, scalingStrategy, spec.triggers.length));
    const countsMinimum = scalingStrategy.strategy === "accurate";
    return { scaling: { ...polled, triggers, runsJobs: true, countsMinimum } };
  },
  pause(object): Pause {
    const paused = isSwitchedOn(object, `${KEDA_PREFIX}paused`) ? `${KEDA_PREFIX}paused` : undefined;
    return { raising: paused, lowering: paused };
  },
  refusal(object): WriteRefusal | undefined {
    const { rolloutStrategy, rollout } = Object(object.spec);
    if ((rolloutStrategy || rollout?.strategy) === "gradual") return undefined;
    const fix = `Set rollout.strategy: gradual${rolloutStrategy ? ", and remove rolloutStrategy" : ""}`;
    return { why: "A change of minReplicaCount would delete this ScaledJob's running Jobs", fix, barsRelease: true };
  },
  complaint: complaintBy("KEDA", ["Ready"]),
};
