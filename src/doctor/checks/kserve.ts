// The settings of an InferenceService that KServe does not pass on.

import { getField } from "../../target/inventory.ts";
import { readClass, readMode } from "../../target/kinds/inference-service.ts";
import { KSERVE_CLASS } from "../../target/kinds/kserve.ts";
import { type Check, type Found, onlyFor, type Subject } from "../subject.ts";

function neverZero({ object, annotations }: Subject, component: string): Found {
  const at = ["spec", component, "minReplicas"];
  const wantsZero = getField(object, ...at) === 0 || (component === "predictor" && annotations["base-replicas"] === 0);
  // Only the Standard mode has a class.
  const mode = readMode(object) ?? (object.metadata.annotations[KSERVE_CLASS] && "Standard");
  if (!wantsZero || readClass(object) !== "hpa" || (mode !== "Standard" && mode !== "RawDeployment")) return [];
  const message = `In the Standard mode, KServe's HPA takes ${component}.minReplicas 0 for 1, so one replica is paid for even when idle.`;
  const fix = "To reach zero, use autoscalerClass keda with an External metric. Otherwise set minReplicas: 1.";
  return { code: "ignored-setting", message, fix, at };
}

function droppedBehavior({ object }: Subject, component: string): Found {
  const at = ["spec", component, "autoScaling", "behavior"];
  const scaler = readClass(object);
  const fields = Object.values(Object(getField(object, ...at))).flatMap((rules) => Object.keys(Object(rules)));
  const dropped = new Set(fields.filter((field) => scaler !== "keda" || field !== "stabilizationWindowSeconds"));
  if (dropped.size === 0) return [];
  const message = `With autoscalerClass ${scaler}, KServe drops ${[...dropped].join(" and ")} from the ${component}'s behavior.`;
  const fix =
    "Keep only stabilizationWindowSeconds, with class keda. For the rest, use class external and your own autoscaler.";
  return { code: "ignored-setting", message, fix, at };
}

export const KSERVE_CHECKS: readonly Check[] = ["predictor", "transformer", "explainer"].map((component) =>
  onlyFor(["InferenceService"], (subject) =>
    [neverZero(subject, component), droppedBehavior(subject, component)].flat(),
  ),
);
