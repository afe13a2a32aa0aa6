import { InvalidTarget, PREFIX, readAnnotations, withAnnotations } from "./annotations.ts";
import { describeRefusal, type TargetObject } from "./kinds/kind.ts";
import { idOf, kindOf } from "./kinds/registry.ts";
import { SCALED_OBJECT } from "./kinds/scaled-object.ts";
import { PRESETS } from "./metrics/presets.ts";
import { type DemandSource, readDemand } from "./metrics/source.ts";
import { minimumField, readMinimum } from "./minimum.ts";
import { DEFAULT_SETTINGS } from "./settings.ts";
import { STATE_ANNOTATION } from "./state.ts";
import type { Pause, Target } from "./target.ts";
import type { Workload } from "./workload.ts";

export function isOptedIn({ metadata }: TargetObject): boolean {
  return metadata.annotations?.[`${PREFIX}mode`] !== undefined;
}

/** Its floor is published for a trigger to read, and is not written to it. */
export function usesMetric(object: TargetObject): boolean {
  return kindOf(object) === SCALED_OBJECT && object.metadata.annotations?.[`${PREFIX}actuator`]?.trim() === "metric";
}

/** Opted in, or still bearing a floor of forewarm's. */
export function isOurs(object: TargetObject): boolean {
  return isOptedIn(object) || object.metadata.annotations?.[STATE_ANNOTATION] !== undefined;
}

/**
 * Without those that only stand for another. KEDA and KServe copy an object's annotations to the autoscaler that they
 * make for it, and so it would pass for a target too.
 */
export function withoutCopies<T extends TargetObject>(objects: readonly T[]): T[] {
  const keyOf = (kind: string | undefined, namespace: string, name: string): string => `${kind}/${namespace}/${name}`;
  const ours = new Set(
    objects.filter(isOurs).map(({ kind, metadata }) => keyOf(kind, metadata.namespace, metadata.name)),
  );
  return objects.filter(({ metadata: { namespace, ownerReferences = [] } }) =>
    ownerReferences.every(({ kind, name }) => kind !== "ScaledObject" && !ours.has(keyOf(kind, namespace, name))),
  );
}

/** Throws `InvalidTarget` if the target is to be patched, and its kind says that this would do harm. */
export function checkWritable(object: TargetObject, { annotations }: Target, workload?: Workload): void {
  const refusal = annotations.mode === "active" ? kindOf(object).refusal?.(object, workload) : undefined;
  if (refusal) throw new InvalidTarget(describeRefusal(refusal));
}

export function pauseOf(object: TargetObject): Pause {
  return kindOf(object).pause?.(object) ?? {};
}

function isQueue({ kind }: DemandSource): boolean {
  return kind === "sqs" || (kind !== "cloudwatch" && kind !== "prometheus" && PRESETS[kind].reads === "queue");
}

/** Reads an object of any kind, opted in or not. Throws `InvalidTarget`, with a message for its owner. */
export function readTarget(object: TargetObject, workload?: Workload): Target {
  const { namespace, annotations: texts = {} } = object.metadata;
  const annotations = readAnnotations(texts);
  const kind = kindOf(object);
  const { scaling, sqsTriggers } = kind.read(object, annotations, workload);
  const minimum = readMinimum(object);
  const demandText = texts[`${PREFIX}demand`];
  const demand = demandText === undefined ? undefined : readDemand(demandText.trim(), namespace);
  // Workers take from their queue, whatever they are scaled on.
  const routing = demand && isQueue(demand) && ({ routing: "shared-queue" } as const);
  const settings = withAnnotations(annotations, { ...DEFAULT_SETTINGS, ...routing, base: minimum.base, scaling });
  if (settings.base > scaling.maxReplicas) {
    const field = annotations["base-replicas"] === undefined ? minimumField(object) : `${PREFIX}base-replicas`;
    const maximum = minimumField(object).replace("min", "max");
    throw new InvalidTarget(
      `${field} is ${settings.base}, but must be at most ${maximum}, such as "${scaling.maxReplicas}"`,
    );
  }
  if (settings.base !== minimum.base) {
    throw new InvalidTarget(
      `${PREFIX}base-replicas is ${settings.base}, but a ${kind.name} needs at least ${kind.minimum.least}`,
      { annotation: "base-replicas" },
    );
  }
  return {
    id: idOf(object),
    namespace,
    annotations,
    demand,
    sqsTriggers,
    workload: kind.workload(object),
    minimum,
    pause: pauseOf(object),
    settings,
  };
}
