import * as z from "zod";
import { parseStored } from "../../platform/stored.ts";
import { PREFIX } from "../annotations.ts";
import { DEFAULT_SCALING } from "../scaling.ts";
import { STATE_ANNOTATION } from "../state.ts";
import type { WorkloadRef } from "../target.ts";
import { cpuMetric, metricSchema, metricToTrigger, plainNumber, targetSchema } from "../triggers/hpa-metric.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import type { Workload } from "../workload.ts";
import { behaviorSchema, readScaling } from "./autoscaling.ts";
import { complaintBy, count, type Kind, parseSpec, type Scaler, type TargetObject, type WriteRefusal } from "./kind.ts";
import { KSERVE, KSERVE_CLASS, readStop } from "./kserve.ts";

const MODE = `${KSERVE}deploymentMode`;

const querySchema = z
  .object({ metric: z.object({ backend: z.string().default("prometheus"), query: z.string() }), target: targetSchema })
  .optional();

const kserveMetricSchema = metricSchema
  .pick({ type: true, resource: true })
  .extend({ external: querySchema, podmetric: querySchema });

const specSchema = z.object({
  predictor: z.object({
    minReplicas: count.optional(),
    maxReplicas: count.optional(),
    scaleMetric: z.string().default("cpu"),
    scaleTarget: count.optional(),
    autoScaling: z
      .object({ metrics: z.array(kserveMetricSchema).default([]), behavior: behaviorSchema.optional() })
      .prefault({}),
  }),
});

/** KServe gives KEDA no metric type, so each is an `AverageValue`, whatever its target's type says. */
function toTrigger({ external, podmetric, ...metric }: z.infer<typeof kserveMetricSchema>): TriggerSpec {
  const source = external ?? podmetric;
  if (!source) return metricToTrigger(metric);
  const { backend, query } = source.metric;
  const threshold = plainNumber(source.target.value ?? source.target.averageValue);
  if (podmetric) return { type: "prometheus", metadata: { query: `sum(${query})`, threshold } };
  return { type: backend, metadata: { query, threshold } };
}

function triggers(object: TargetObject): TriggerSpec[] {
  const { scaleMetric, scaleTarget, autoScaling } = parseSpec(specSchema, object).predictor;
  if (autoScaling.metrics.length > 0) return autoScaling.metrics.map(toTrigger);
  return [scaleMetric === "cpu" ? metricToTrigger(cpuMetric(scaleTarget)) : { type: scaleMetric, metadata: {} }];
}

/** The name of its Deployment, and of the autoscaler that KServe makes for that. */
export const namePredictor = ({ metadata, spec }: TargetObject): string =>
  [metadata.name, Object(spec).predictor?.name, "predictor"].filter(Boolean).join("-");

export const readClass = ({ metadata }: TargetObject): string => metadata.annotations?.[KSERVE_CLASS] ?? "hpa";

/** Undefined when only KServe's ConfigMap could tell. */
export function readMode({ metadata, spec, status }: TargetObject, workload?: Workload): string | undefined {
  const mode = Object(status).deploymentMode || metadata.annotations?.[MODE];
  if (mode || workload) return mode;
  // KServe's webhook writes any default mode but Knative on the object, so one that has run and has none is in Knative.
  // Only Knative scales on concurrency or rps.
  const hasRun = Object(status).conditions?.length > 0;
  return hasRun || ["concurrency", "rps"].includes(Object(spec).predictor?.scaleMetric) ? "Knative" : undefined;
}

/** KServe passes only the two windows on to KEDA, and nothing to an HPA of its own. */
function readBehavior(object: TargetObject): z.infer<typeof behaviorSchema> | undefined {
  if (readClass(object) !== "keda") return {};
  const { behavior } = parseSpec(specSchema, object).predictor.autoScaling;
  return (
    behavior && {
      scaleUp: { stabilizationWindowSeconds: behavior.scaleUp?.stabilizationWindowSeconds },
      scaleDown: { stabilizationWindowSeconds: behavior.scaleDown?.stabilizationWindowSeconds },
    }
  );
}

export const INFERENCE_SERVICE: Kind = {
  name: "InferenceService",
  apiVersion: `${KSERVE}v1beta1`,
  plural: "inferenceservices",
  tag: "isvc",
  defaults: {
    configMap: "inferenceservice-config",
    annotations({ deploy }): Record<string, string> {
      const mode = parseStored(z.object({ defaultDeploymentMode: z.string() }), String(deploy))?.defaultDeploymentMode;
      return mode ? { [MODE]: mode } : {};
    },
  },
  minimum: { path: ["predictor", "minReplicas"], absent: 1 },
  rewrites: [
    { annotation: MODE, from: "", to: "Standard" },
    { annotation: MODE, from: "RawDeployment", to: "Standard" },
    // No floor is raised in this mode, but a base may have to be restored.
    { annotation: MODE, from: "Serverless", to: "Knative" },
  ],
  metricsField: "spec.predictor.autoScaling.metrics",
  workload: (object): WorkloadRef => ({ kind: "Deployment", name: namePredictor(object) }),
  triggers,
  read(object, annotations, workload): Scaler {
    const { maxReplicas } = parseSpec(specSchema, object).predictor;
    // Without a maximum, KServe takes the minimum for it: any floor is allowed, and nothing else scales.
    const isFixed = !maxReplicas || readClass(object) === "none";
    const spec = {
      maxReplicaCount: maxReplicas || DEFAULT_SCALING.maxReplicas,
      triggers: isFixed ? [] : triggers(object),
      advanced: { horizontalPodAutoscalerConfig: { behavior: readBehavior(object) } },
    };
    const behaviorField = readClass(object) === "keda" ? "spec.predictor.autoScaling.behavior" : undefined;
    const neverSleeps = readClass(object) === "hpa";
    return { scaling: { ...readScaling(spec, annotations, workload), neverSleeps }, behaviorField };
  },
  pause: readStop,
  refusal(object, workload): WriteRefusal | undefined {
    const mode = readMode(object, workload) ?? "";
    if (["Serverless", "Knative", "ModelMesh"].includes(mode)) {
      const fix = `Use the Standard mode, with the annotation ${MODE}: Standard`;
      return { why: `In KServe's ${mode} mode a new minReplicas redeploys the model`, fix };
    }
    if (Object(object.spec).predictor?.workerSpec) {
      return {
        why: "With workerSpec, a new minReplicas redeploys the model on every node, and adds no workers",
        fix: "Serve a multi-node model with an LLMInferenceService or a LeaderWorkerSet",
      };
    }
    if (readClass(object) === "external") {
      return {
        why: "With autoscalerClass external, minReplicas does nothing",
        fix: "Annotate your own autoscaler instead",
      };
    }
    // By default KServe copies both annotations, so if the pods have the mode they would get the state too.
    const ours = [`${PREFIX}mode`, STATE_ANNOTATION];
    if (!ours.some((name) => workload?.spec.template.metadata?.annotations?.[name] !== undefined)) return undefined;
    return {
      why: "KServe copies forewarm's annotations to the pods, so each new floor would restart them all",
      fix: `Add ${ours.join(" and ")} to serviceAnnotationDisallowedList in KServe's inferenceservice-config`,
    };
  },
  complaint: complaintBy("KServe", ["PredictorReady", "Ready"]),
};
