import * as z from "zod";
import { PREFIX } from "../annotations.ts";
import { DEFAULT_SCALING } from "../scaling.ts";
import { STATE_ANNOTATION } from "../state.ts";
import type { Pause, WorkloadRef } from "../target.ts";
import { cpuMetric, metricSchema, metricToTrigger, plainNumber, targetSchema } from "../triggers/hpa-metric.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { behaviorSchema, readScaler } from "./autoscaling.ts";
import { complaintBy, count, type Kind, parseSpec, type Scaler, type TargetObject, type WriteRefusal } from "./kind.ts";

const KSERVE = "serving.kserve.io/";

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

const readKServeAnnotation = ({ metadata }: TargetObject, name: string): string | undefined =>
  metadata.annotations?.[KSERVE + name];

export const INFERENCE_SERVICE: Kind = {
  name: "InferenceService",
  apiVersion: `${KSERVE}v1beta1`,
  plural: "inferenceservices",
  tag: "isvc",
  minimum: { path: ["predictor", "minReplicas"], absent: 1 },
  metricsField: "spec.predictor.autoScaling.metrics",
  behaviorField: "spec.predictor.autoScaling.behavior",
  workload: ({ metadata }): WorkloadRef => ({ kind: "Deployment", name: `${metadata.name}-predictor` }),
  triggers,
  read(object, annotations, workload): Scaler {
    const { maxReplicas, autoScaling } = parseSpec(specSchema, object).predictor;
    // Without a maximum, KServe takes the minimum for it: any floor is allowed, and nothing else scales.
    const isFixed = !maxReplicas || readKServeAnnotation(object, "autoscalerClass") === "none";
    const scaling = {
      maxReplicaCount: maxReplicas || DEFAULT_SCALING.maxReplicas,
      triggers: isFixed ? [] : triggers(object),
      advanced: { horizontalPodAutoscalerConfig: { behavior: autoScaling.behavior } },
    };
    return readScaler(scaling, annotations, workload);
  },
  pause(object): Pause {
    const stop = readKServeAnnotation(object, "stop")?.toLowerCase() === "true" ? `${KSERVE}stop` : undefined;
    return { raising: stop };
  },
  refusal(object, workload): WriteRefusal | undefined {
    const mode = Object(object.status).deploymentMode ?? readKServeAnnotation(object, "deploymentMode");
    if (["Serverless", "Knative", "ModelMesh"].includes(mode)) {
      return { why: `In KServe's ${mode} mode a new minReplicas redeploys the model`, fix: "Use the Standard mode" };
    }
    if (readKServeAnnotation(object, "autoscalerClass") === "external") {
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
