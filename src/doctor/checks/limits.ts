import { PREFIX } from "../../target/annotations.ts";
import { getField, listObjects } from "../../target/inventory.ts";
import { KEDA_PREFIX } from "../../target/kinds/keda-annotations.ts";
import { parseQuantity } from "../../target/quantity.ts";
import { computeCeiling } from "../../target/settings.ts";
import { sumRequests, uncountedGpus } from "../../target/workload.ts";
import { atAnnotation } from "../finding.ts";
import { type Check, type Field, isKeda, onlyFor } from "../subject.ts";

/** Only extended resources: other workloads share a quota's CPU and memory, and few fleets are bound by them. */
const DEVICE_QUOTA = /^requests\.(.+\/.+)$/;

const annotation = (name: string): Field => ({ name: PREFIX + name, at: atAnnotation(PREFIX + name) });

const zeroMaximum: Check = (subject) => {
  if (subject.settings.scaling.maxReplicas > 0) return [];
  const { name, at } = subject.limits.max;
  const pause = subject.kind.name === "ScaledJob" ? 'paused: "true"' : 'paused-replicas: "0"';
  const stop = isKeda(subject) ? `use the pause annotation ${KEDA_PREFIX}${pause}` : "scale it to 0 replicas";
  const message = `${isKeda(subject) ? "KEDA" : "Kubernetes"} refuses ${name} 0, so it does not stop the workload.`;
  return { code: "zero-maximum", message, fix: `Set a maximum of 1 or more. To stop the workload, ${stop}.`, at };
};

const minAboveMax: Check = (subject) => {
  const { min, max } = subject.limits;
  const { maxReplicas } = subject.settings.scaling;
  return [
    { ...min, count: subject.minimum.live, effect: "the autoscaler cannot scale" },
    { ...annotation("base-replicas"), count: subject.minimum.declared, effect: "forewarm does not pre-warm" },
  ]
    .filter(({ count }) => maxReplicas > 0 && (count ?? 0) > maxReplicas)
    .map(({ name, at, count, effect }) => ({
      code: "min-above-max",
      message: `${name} is ${count}, above the ${max.name} of ${maxReplicas}, so ${effect} this workload.`,
      fix: `Lower ${name} to ${maxReplicas} or less, or raise ${max.name}.`,
      at,
    }));
};

const noRoom: Check = (subject) => {
  const { settings, annotations } = subject;
  const { base, scaling } = settings;
  const hasOtherFinding = base > scaling.maxReplicas || scaling.maxReplicas === 0;
  if (annotations.mode === undefined || computeCeiling(settings) > base || hasOtherFinding) return [];
  const partitions = { name: "partitionLimitation", at: ["spec", "triggers"] };
  const lower = (settings.maxFloor ?? scaling.maxReplicas) <= base ? annotation("max-floor") : partitions;
  const { name, at } = base === scaling.maxReplicas ? subject.limits.max : lower;
  const message = `${name} leaves no room above the minimum of ${base}, so forewarm can never raise the floor.`;
  return { code: "no-room", message, fix: `Raise ${name}.`, at };
};

const noMaximum: Check = (subject) => {
  const { object, settings } = subject;
  const { name, at } = subject.limits.max;
  const gpus = subject.gpus * settings.scaling.maxReplicas;
  if (gpus === 0 || !isKeda(subject) || getField(object, ...at) !== undefined) return [];
  const message = `There is no ${name}, so KEDA's own ${settings.scaling.maxReplicas} holds. One bad reading can ask for ${gpus} GPUs.`;
  return { code: "no-maximum", message, fix: `Set ${name}.`, at };
};

const maxAboveQuota: Check = (subject) => {
  const { namespace, workload, inventory } = subject;
  const { name, at } = subject.limits.max;
  const { maxReplicas } = subject.settings.scaling;
  // A quota with a scope binds only some pods.
  const quotas = listObjects(inventory, "ResourceQuota", namespace).filter(
    ({ spec }) => !getField(spec, "scopes") && !getField(spec, "scopeSelector"),
  );
  return quotas.flatMap((quota) =>
    Object.entries(Object(getField(quota.spec, "hard"))).flatMap(([key, amount]) => {
      const resource = DEVICE_QUOTA.exec(key)?.[1];
      const each = workload && resource ? sumRequests(workload, resource) : 0;
      const [needed, allowed] = [each * maxReplicas, parseQuantity(String(amount))];
      if (allowed === undefined || needed <= Math.max(0, allowed)) return [];
      const message =
        `${name} ${maxReplicas} needs ${needed} GPUs, but the ResourceQuota ${quota.metadata.name} allows ` +
        `${allowed}. At a peak the pods past the quota are refused, though the replica count rises.`;
      const fix = `Set ${name}: ${Math.floor(allowed / each)}, or raise ${key} to ${needed}.`;
      return { code: "max-above-quota", message, fix, at };
    }),
  );
};

const outsidePool: Check = ({ annotations, workload }) => {
  const why = annotations.pool !== undefined && workload && uncountedGpus(workload);
  if (!why) return [];
  const fix = "Ask for accelerators in the container's resources, or take the target out of its pool.";
  return { code: "uncounted-gpus", message: `${why}.`, fix, at: atAnnotation(`${PREFIX}pool`) };
};

const paused: Check = ({ pause: { raising, lowering } }) => {
  const consequence = (annotation: string): string => {
    if (raising === lowering) return "neither KEDA nor forewarm changes the replicas";
    return annotation === raising ? "no replica is added for a peak" : "idle replicas are kept, and paid for";
  };
  return [...new Set([raising, lowering])]
    .filter((annotation) => annotation !== undefined)
    .map((annotation) => ({
      code: "paused",
      message: `Scaling is paused by ${annotation}, so ${consequence(annotation)}.`,
      fix: `Remove ${annotation} once the pause has served its purpose.`,
      at: atAnnotation(annotation),
    }));
};

const idleReplicas: Check = ({ settings, minimum, annotations }) => {
  const idle = settings.scaling.idleReplicas;
  if (idle === undefined) return [];
  const fix = `Remove idleReplicaCount, and set minReplicaCount: ${idle}.`;
  const problem = { code: "idle-replicas", fix, at: ["spec", "idleReplicaCount"] } as const;
  // In this rule KEDA takes a written minimum of 0 for 1, and an absent one for 0.
  if (idle >= (minimum.own === null ? 0 : Math.max(1, minimum.own))) {
    const message = `idleReplicaCount is ${idle}, which is not below minReplicaCount, so KEDA does not scale.`;
    return { ...problem, severity: "error", message };
  }
  if (idle > 0)
    return { ...problem, message: `idleReplicaCount is ${idle}, but KEDA supports only 0, so the replicas may flap.` };
  const message =
    "With idleReplicaCount a floor does nothing while the workload is idle. forewarm has to pre-warm it by KEDA's " +
    "force-activation annotation, which needs KEDA 2.18 or later.";
  return { ...problem, severity: annotations.mode === undefined ? "info" : "warning", message };
};

const hpaAtZero: Check = ({ minimum, limits: { min } }) => {
  if (minimum.live !== 0) return [];
  if (minimum.least === 0) {
    const message = "Before 1.37, Kubernetes takes minReplicas 0 only with the feature gate HPAScaleToZero.";
    return { code: "invalid-spec", severity: "info", message, fix: "Without it, set minReplicas: 1.", at: min.at };
  }
  const message =
    "Kubernetes refuses minReplicas 0 without an Object or External metric, so this HPA never reaches zero.";
  return { code: "ignored-setting", message, fix: "Add such a metric, or set minReplicas: 1.", at: min.at };
};

export const LIMIT_CHECKS: readonly Check[] = [
  zeroMaximum,
  minAboveMax,
  noRoom,
  noMaximum,
  maxAboveQuota,
  outsidePool,
  paused,
  idleReplicas,
  onlyFor(["HorizontalPodAutoscaler"], hpaAtZero),
];
