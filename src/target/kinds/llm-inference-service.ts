import * as z from "zod";
import { InvalidTarget } from "../annotations.ts";
import type { WorkloadRef } from "../target.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { autoscalingSchema, behaviorSchema, readScaling } from "./autoscaling.ts";
import { complaintBy, count, type Kind, parseSpec, type Scaler, type TargetObject, type WriteRefusal } from "./kind.ts";
import { KSERVE, readStop } from "./kserve.ts";

const kedaSchema = autoscalingSchema.omit({ maxReplicaCount: true });

const scalingSchema = z.object({
  minReplicas: count.min(1).optional(),
  maxReplicas: count,
  keda: kedaSchema.optional(),
  wva: z
    .object({
      keda: kedaSchema.omit({ triggers: true }).optional(),
      hpa: z.object({ behavior: behaviorSchema.optional() }).optional(),
    })
    .optional(),
});

/** llm-d's variant autoscaler works out the replicas by itself, and KServe has KEDA or an HPA follow that number. */
const WVA_TRIGGER: TriggerSpec = { type: "prometheus", metadata: { query: "wva_desired_replicas", threshold: "1" } };

const reportedSchema = z.object({ kind: z.string(), name: z.string() });

/** Decode, or the whole model, is set at the top of the spec. Prefill has the same fields under `prefill`. */
function defineKind(tag: string, part?: "prefill"): Kind {
  const path = part ? [part, "scaling"] : ["scaling"];
  const field = ["spec", ...path].join(".");
  const findSection = ({ spec }: TargetObject): { scaling?: unknown; worker?: unknown } =>
    Object(part ? Object(spec)[part] : spec);

  function readSection(object: TargetObject): z.infer<typeof scalingSchema> {
    if (!findSection(object).scaling) {
      throw new InvalidTarget(
        `${field} is absent, so there is no floor to move. Set it here, and not through baseRefs`,
      );
    }
    const section = z.object({ scaling: scalingSchema });
    const schema = part ? z.object({ [part]: section }).transform((spec) => spec[part]) : section;
    return parseSpec(schema, object).scaling;
  }

  const triggers = (object: TargetObject): TriggerSpec[] => readSection(object).keda?.triggers ?? [WVA_TRIGGER];

  return {
    name: "LLMInferenceService",
    apiVersion: `${KSERVE}v1alpha2`,
    plural: "llminferenceservices",
    tag,
    ...(part && { part }),
    hasFloor: (object) => findSection(object).scaling !== undefined,
    minimum: { path: [...path, "minReplicas"], absent: 1, least: () => 1 },
    metricsField: `${field}.keda.triggers`,
    workload(object): WorkloadRef {
      // The status also knows of workers that come from baseRefs, and of a long name that KServe has shortened.
      const reported = reportedSchema.safeParse(Object(object.status).workloads?.[part ?? "primary"]).data;
      const { worker } = findSection(object);
      const name = [object.metadata.name, "kserve", worker && "mn", part].filter(Boolean).join("-");
      return reported ?? { kind: worker ? "LeaderWorkerSet" : "Deployment", name };
    },
    triggers,
    read(object, annotations, workload): Scaler {
      const { maxReplicas, keda, wva } = readSection(object);
      const scaler = keda ?? wva?.keda ?? { advanced: { horizontalPodAutoscalerConfig: wva?.hpa } };
      const spec = { ...scaler, maxReplicaCount: maxReplicas, triggers: triggers(object) };
      const config = wva?.hpa ? "hpa" : "keda.advanced.horizontalPodAutoscalerConfig";
      const behaviorField = `${field}.${wva ? "wva." : ""}${config}.behavior`;
      return { scaling: readScaling(spec, annotations, workload), behaviorField };
    },
    pause: readStop,
    refusal(object): WriteRefusal | undefined {
      const { keda, wva } = Object(findSection(object).scaling);
      if ((keda ?? wva?.keda)?.idleReplicaCount === undefined) return undefined;
      // KServe resets its ScaledObject's annotations, so KEDA's force-activation cannot be used.
      return { why: "With idleReplicaCount, a floor does not wake an idle model", fix: "Remove idleReplicaCount" };
    },
    complaint: complaintBy("KServe", [part ? "PrefillWorkloadReady" : "MainWorkloadReady", "Ready"]),
  };
}

export const LLM_SERVICE = defineKind("llmisvc");
export const LLM_PREFILL = defineKind("prefill", "prefill");
