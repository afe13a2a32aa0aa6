import { parseStored } from "../platform/stored.ts";
import { InvalidTarget, PREFIX } from "./annotations.ts";
import type { TargetObject } from "./kinds/kind.ts";
import { type State, stateSchema } from "./target.ts";

export const STATE_ANNOTATION = `${PREFIX}state`;

/** Undefined when the annotation is absent or cannot be read. */
export function readableState({ metadata }: TargetObject): State | undefined {
  const text = metadata.annotations?.[STATE_ANNOTATION];
  return text === undefined ? undefined : parseStored(stateSchema, text);
}

/** Throws `InvalidTarget` when the annotation is there but cannot be read: the base is then unknown. */
export function readState(object: TargetObject): State | undefined {
  const state = readableState(object);
  if (state || object.metadata.annotations?.[STATE_ANNOTATION] === undefined) return state;
  throw new InvalidTarget(
    `${STATE_ANNOTATION} is damaged or from a newer forewarm, so the base is unknown. ` +
      "Upgrade forewarm, or set minReplicaCount to your own minimum and remove the annotation",
  );
}
