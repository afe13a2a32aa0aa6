// Compares an object's minimum with what the last tick saved, to find what others have changed since.

import { HOUR, type Instant, type Seconds } from "../../series/time.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind } from "../../target/kinds/registry.ts";
import { liveMinimum, readMinimum } from "../../target/minimum.ts";
import { FIELD_MANAGER, type Patch } from "../../target/patch.ts";
import { readableState, STATE_ANNOTATION } from "../../target/state.ts";
import type { State, Target } from "../../target/target.ts";
import type { ControllerState } from "../state-store.ts";

/** How long a person's raise is kept: enough for an incident, but not a night of GPUs if they forget it. */
const RAISE_RESPECTED: Seconds = 2 * HOUR;

function withState(object: TargetObject, state: State): TargetObject {
  // The restored state exists only in memory. `unwritten` makes its text differ, so that the next patch includes it.
  const text = JSON.stringify({ ...state, unwritten: true });
  const annotations = { ...object.metadata.annotations, [STATE_ANNOTATION]: text };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Writes back a state annotation from its backup. It changes no minimum, so a pause or a suspension does not stop it. */
export function restorePatch(object: TargetObject): Patch | undefined {
  const { resourceVersion, annotations } = object.metadata;
  const state = readableState(object);
  if (state?.floor !== liveMinimum(object) || !JSON.parse(annotations?.[STATE_ANNOTATION] ?? "{}").unwritten) return;
  return { metadata: { resourceVersion, annotations: { [STATE_ANNOTATION]: JSON.stringify(state) } } };
}

/** Whether the object still has the floor that forewarm wrote with `state`. */
function hasFloor(object: TargetObject, state: State): boolean {
  const { minimum, activation = "" } = findKind(object);
  const { annotations = {}, managedFields = [] } = object.metadata;
  if (liveMinimum(object) !== state.floor) return state.forcedActivation === true && activation in annotations;
  // After a release, a person may set the same number again. Only `managedFields` shows who wrote it.
  const managers = managedFields.filter(({ fieldsV1 }) =>
    ["spec", ...minimum.path].reduce((parent, field) => Object(parent)[`f:${field}`], fieldsV1),
  );
  return managers.length === 0 || managers.some(({ manager }) => manager === FIELD_MANAGER);
}

/**
 * A floor is forewarm's until someone writes another minimum. So this restores a removed or damaged state annotation
 * from its backup, and corrects a base that a tenant edited in the annotation.
 */
export function withTrueState(object: TargetObject, { backup, own }: ControllerState): TargetObject {
  const state = readableState(object);
  const { generation } = object.metadata;
  if (!state) {
    const stands = backup && (backup.generation === generation || hasFloor(object, backup.state));
    return stands ? withState(object, backup.state) : object;
  }
  if (!own || generation === undefined || own.generation !== generation) return object;
  if (readMinimum(object).own === own.minimum) return object;
  return withState(object, { ...state, base: own.minimum, floor: liveMinimum(object) ?? state.floor });
}

export function backUpBase(object: TargetObject): Pick<ControllerState, "backup" | "own"> {
  const { generation = 0, annotations } = object.metadata;
  const state = readableState(object);
  const damaged = !state && annotations?.[STATE_ANNOTATION] !== undefined;
  return {
    backup: state && { generation, state },
    own: damaged ? undefined : { generation, minimum: readMinimum(object).own },
  };
}

/** With `base-replicas`, editing the minimum does not change the base. An edit that raises it is kept for two hours. */
export function manualRaiseOn(
  { minimum: { live, own, declared, state }, annotations }: Target,
  saved: ControllerState,
  now: Instant,
): ControllerState["manual"] {
  if (annotations.mode !== "active" || declared === undefined || own === null || own <= declared) return undefined;
  const until = now + RAISE_RESPECTED;
  const { manual } = saved;
  if (manual?.floor === own && now < manual.until) return { floor: own, until: Math.min(until, manual.until) };
  const edited = (state && state.floor !== live) || (saved.own && saved.own.minimum !== own);
  return edited ? { floor: own, until } : undefined;
}
