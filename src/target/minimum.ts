import { InvalidTarget, readAnnotation } from "./annotations.ts";
import { nameForPart, type TargetObject } from "./kinds/kind.ts";
import { findKind } from "./kinds/registry.ts";
import { readableState, STATE_ANNOTATION } from "./state.ts";
import type { Minimum, State, Target } from "./target.ts";

/** As in `minReplicaCount`. */
export function minimumField(object: TargetObject): string {
  return findKind(object).minimum.path.join(".");
}

/** As in `maxReplicaCount`. */
export function maximumField(object: TargetObject): string {
  return minimumField(object).replace("min", "max");
}

export function liveMinimum(object: TargetObject): number | null {
  const value = findKind(object).minimum.path.reduce((parent, field) => Object(parent)[field], object.spec);
  return Number.isSafeInteger(value) ? Number(value) : null;
}

/** The minimum in force, whether or not the field is there. */
export function liveFloor(object: TargetObject): number {
  return liveMinimum(object) ?? findKind(object).minimum.absent;
}

/** Throws `InvalidTarget` when the annotation is there but cannot be read: the base is then unknown. */
export function readState(object: TargetObject): State | undefined {
  const state = readableState(object);
  if (state || object.metadata.annotations?.[STATE_ANNOTATION] === undefined) return state;
  throw new InvalidTarget(
    `${nameForPart(object, STATE_ANNOTATION)} is damaged or from a newer forewarm, so the base is unknown. ` +
      `Upgrade forewarm, or set ${minimumField(object)} to your own minimum and remove the annotation`,
    { annotation: "state" },
  );
}

/** It works on an object that is otherwise invalid, so that a base can always be restored. */
export function readMinimum(object: TargetObject): Minimum {
  const live = liveMinimum(object);
  const state = readState(object);
  // Any value other than the one that forewarm wrote counts as the user's own minimum.
  const own = state?.floor === live ? state.base : live;
  const field = findKind(object).minimum;
  const least = field.least?.(object) ?? 0;
  const written = readAnnotation(object, "base-replicas");
  // The API server would refuse to restore a lower one.
  const declared = written !== undefined && written >= least ? written : undefined;
  return { live, own, declared, least, absent: field.absent, base: declared ?? own ?? field.absent, state };
}

/** The minimum in force between peaks. `base-replicas` is applied only in active mode. */
export function restingMinimum({ annotations, minimum }: Pick<Target, "annotations" | "minimum">): number {
  return annotations.mode === "active" ? minimum.base : (minimum.own ?? minimum.absent);
}

/** True when another writer, most often GitOps, has put the old base back under a floor that forewarm wrote. */
export function wasReset({ live, state }: Pick<Minimum, "live" | "state">): boolean {
  return state !== undefined && live !== state.floor && live === state.base;
}

/** The replicas that forewarm's floor adds. If the state annotation is damaged, the whole floor counts. */
export function replicasAboveBase(object: TargetObject): number {
  const damaged = !readableState(object) && object.metadata.annotations?.[STATE_ANNOTATION] !== undefined;
  if (damaged) return liveFloor(object);
  const { live, base, state } = readMinimum(object);
  return state?.floor === live ? Math.max(0, live - base) : 0;
}
