import { InvalidTarget, PREFIX, readAnnotation, readAnnotations, withAnnotations } from "./annotations.ts";
import { describeRefusal, type TargetObject } from "./kinds/kind.ts";
import { findKind, identifyTarget } from "./kinds/registry.ts";
import { SCALED_OBJECT } from "./kinds/scaled-object.ts";
import { inferDemand } from "./metrics/infer-demand.ts";
import { readDemand } from "./metrics/read-demand.ts";
import { isQueue } from "./metrics/source.ts";
import { maximumField, minimumField, readMinimum } from "./minimum.ts";
import { DEFAULT_SETTINGS } from "./settings.ts";
import { STATE_ANNOTATION } from "./state.ts";
import type { Pause, Target } from "./target.ts";
import { readSqsMetadata, SQS_TRIGGER } from "./triggers/sqs.ts";
import { findLimitTriggers } from "./triggers/trigger.ts";
import { countGpus, type Workload } from "./workload.ts";

export function isOptedIn({ metadata }: TargetObject): boolean {
  return metadata.annotations?.[`${PREFIX}mode`] !== undefined;
}

/** Its floor is published for a trigger to read, and is not written to it. */
export function usesMetric(object: TargetObject): boolean {
  return findKind(object) === SCALED_OBJECT && readAnnotation(object, "actuator") === "metric";
}

/** It is opted in, or still has a floor that forewarm raised. */
export function isOurs(object: TargetObject): boolean {
  return isOptedIn(object) || object.metadata.annotations?.[STATE_ANNOTATION] !== undefined;
}

/**
 * Leaves out the autoscalers that KEDA or KServe made for another object, which may have a copy of its annotations.
 * One that is annotated while its owner is not stays, so that the doctor and its status can say where they belong.
 */
export function withoutCopies<T extends TargetObject>(objects: readonly T[]): T[] {
  const makeKey = (kind: string | undefined, namespace: string, name: string): string => `${kind}/${namespace}/${name}`;
  const collectKeys = (some: readonly T[]): Set<string> =>
    new Set(some.map(({ kind, metadata }) => makeKey(kind, metadata.namespace, metadata.name)));
  const [all, ours] = [collectKeys(objects), collectKeys(objects.filter(isOurs))];
  return objects.filter((object) => {
    const { namespace, ownerReferences = [] } = object.metadata;
    const owners = isOurs(object) ? ours : all;
    return ownerReferences.every(
      ({ kind, name }) => kind !== "ScaledObject" && !owners.has(makeKey(kind, namespace, name)),
    );
  });
}

/** Throws `InvalidTarget` if the target is to be patched, and its kind says that this would do harm. */
export function checkWritable(object: TargetObject, { annotations }: Target, workload?: Workload): void {
  const refusal = annotations.mode === "active" ? findKind(object).refusal?.(object, workload) : undefined;
  if (refusal) throw new InvalidTarget(describeRefusal(refusal));
}

export function readObjectPause(object: TargetObject): Pause {
  return findKind(object).pause?.(object) ?? {};
}

/** As `readTarget`, but the base may be outside the object's limits. It reads the annotations before the spec. */
export function readUnchecked(
  object: TargetObject,
  workload?: Workload,
  defaultZone = DEFAULT_SETTINGS.timezone,
): Target {
  const { namespace, annotations: texts = {} } = object.metadata;
  const annotations = readAnnotations(texts);
  const demandText = texts[`${PREFIX}demand`];
  const annotated = demandText === undefined ? undefined : readDemand(demandText.trim(), namespace);
  const minimum = readMinimum(object);
  const kind = findKind(object);
  const { scaling, behaviorField } = kind.read(object, annotations, workload);
  const triggers = kind.triggers(object);
  const sqsTriggers = triggers.filter(({ type }) => type === SQS_TRIGGER).map(readSqsMetadata);
  const scaled = kind.workload(object);
  if (annotations["scale-in"] && scaled.kind !== "Deployment") {
    const message = `${PREFIX}scale-in needs a Deployment, since a ${scaled.kind} ignores the deletion cost of its pods`;
    throw new InvalidTarget(message, { annotation: "scale-in" });
  }
  const demand = annotated ?? (sqsTriggers.length > 0 ? undefined : inferDemand(triggers, namespace, workload));
  // Workers take from their queue, whatever they are scaled on.
  const routing = demand && isQueue(demand) && ({ routing: "shared-queue" } as const);
  const timezone = scaling.triggers.find((trigger) => trigger.signal === "cron")?.timezone ?? defaultZone;
  const { "max-wait": onWait, "max-token-time": onTokens } = findLimitTriggers(scaling.triggers);
  const limits = {
    ...(onWait && { maxWait: onWait.threshold }),
    ...(onTokens && { maxTokenTime: onTokens.threshold }),
  };
  const unannotated = { ...DEFAULT_SETTINGS, ...routing, ...limits, timezone, base: minimum.base, scaling };
  return {
    id: identifyTarget(object),
    namespace,
    annotations,
    demand,
    sqsTriggers,
    behaviorField,
    workload: scaled,
    gpus: workload && countGpus(workload),
    minimum,
    pause: readObjectPause(object),
    settings: withAnnotations(annotations, unannotated),
  };
}

/** Reads an object of any kind, opted in or not. Throws `InvalidTarget`, with a message for its owner. */
export function readTarget(object: TargetObject, workload?: Workload, defaultZone?: string): Target {
  const target = readUnchecked(object, workload, defaultZone);
  const { base, scaling } = target.settings;
  if (base > scaling.maxReplicas) {
    const field = target.annotations["base-replicas"] === undefined ? minimumField(object) : `${PREFIX}base-replicas`;
    throw new InvalidTarget(
      `${field} is ${base}, but must be at most ${maximumField(object)}, such as "${scaling.maxReplicas}"`,
    );
  }
  if (base !== target.minimum.base) {
    const message = `${PREFIX}base-replicas is ${base}, but this ${findKind(object).name} needs at least ${target.minimum.least}`;
    throw new InvalidTarget(message, { annotation: "base-replicas" });
  }
  return target;
}
