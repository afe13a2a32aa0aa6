// What a tick remembers of an object's minimum, and so can tell of what others have done to it since.

import { HOUR, type Instant, type Seconds } from "../../series/time.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { kindOf } from "../../target/kinds/registry.ts";
import { liveMinimum, readMinimum } from "../../target/minimum.ts";
import { FIELD_MANAGER, type Patch } from "../../target/patch.ts";
import { readableState, STATE_ANNOTATION } from "../../target/state.ts";
import type { State, Target } from "../../target/target.ts";
import type { BaseNotes } from "../state-store.ts";

/** Long enough for an incident, and short enough that one who forgets it pays for no night of GPUs. */
const RAISE_RESPECTED: Seconds = 2 * HOUR;

function withState(object: TargetObject, state: State): TargetObject {
  // A patch leaves out what is there already. No patch has this mark, so the next one writes the state back.
  const text = JSON.stringify({ ...state, unwritten: true });
  const annotations = { ...object.metadata.annotations, [STATE_ANNOTATION]: text };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Writes back a state that came from the notes. It moves no minimum, so no pause or suspension holds it back. */
export function restorePatch(object: TargetObject): Patch | undefined {
  const { resourceVersion, annotations } = object.metadata;
  const state = readableState(object);
  if (state?.floor !== liveMinimum(object) || !JSON.parse(annotations?.[STATE_ANNOTATION] ?? "{}").unwritten) return;
  return { metadata: { resourceVersion, annotations: { [STATE_ANNOTATION]: JSON.stringify(state) } } };
}

/** Whether the object still bears what forewarm wrote with `state`. */
function bears(object: TargetObject, state: State): boolean {
  const { minimum, activation = "" } = kindOf(object);
  const { annotations = {}, managedFields = [] } = object.metadata;
  if (liveMinimum(object) !== state.floor) return state.forcedActivation === true && activation in annotations;
  // After a release, a person may set the very same number. Only the API server's record of writers tells the two apart.
  const managers = managedFields.filter(({ fieldsV1 }) =>
    ["spec", ...minimum.path].reduce((parent, field) => Object(parent)[`f:${field}`], fieldsV1),
  );
  return managers.length === 0 || managers.some(({ manager }) => manager === FIELD_MANAGER);
}

/**
 * A floor is forewarm's until someone writes another minimum, whatever becomes of the annotations. So a state that was
 * removed or damaged comes back from the notes, and a base that a tenant forged buys nothing.
 */
export function withTrueState(object: TargetObject, { backup, own }: BaseNotes): TargetObject {
  const state = readableState(object);
  const { generation } = object.metadata;
  if (!state) {
    const stands = backup && (backup.generation === generation || bears(object, backup.state));
    return stands ? withState(object, backup.state) : object;
  }
  if (!own || generation === undefined || own.generation !== generation) return object;
  if (readMinimum(object).own === own.minimum) return object;
  return withState(object, { ...state, base: own.minimum, floor: liveMinimum(object) ?? state.floor });
}

export function baseNotesOf(object: TargetObject): BaseNotes {
  const { generation = 0, annotations } = object.metadata;
  const state = readableState(object);
  const damaged = !state && annotations?.[STATE_ANNOTATION] !== undefined;
  return {
    backup: state && { generation, state },
    own: damaged ? undefined : { generation, minimum: readMinimum(object).own },
  };
}

export interface ManualRaise {
  floor: number;
  until: Instant;
}

/** Under `base-replicas` an edit of the minimum changes no base. One that raises it is a person's, and stands a while. */
export function manualRaiseOn(
  { minimum: { live, own, declared, state }, annotations }: Target,
  notes: BaseNotes & { manual?: ManualRaise | undefined },
  now: Instant,
): ManualRaise | undefined {
  if (annotations.mode !== "active" || declared === undefined || own === null || own <= declared) return undefined;
  const until = now + RAISE_RESPECTED;
  const { manual } = notes;
  if (manual?.floor === own && now < manual.until) return { floor: own, until: Math.min(until, manual.until) };
  const edited = (state && state.floor !== live) || (notes.own && notes.own.minimum !== own);
  return edited ? { floor: own, until } : undefined;
}
