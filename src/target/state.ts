import { parseStored } from "../platform/stored.ts";
import { PREFIX } from "./annotations.ts";
import type { TargetObject } from "./kinds/kind.ts";
import { type State, stateSchema } from "./target.ts";

export const STATE_ANNOTATION = `${PREFIX}state`;

/** Undefined when the annotation is absent or cannot be read. */
export function readableState({ metadata }: TargetObject): State | undefined {
  const text = metadata.annotations?.[STATE_ANNOTATION];
  return text === undefined ? undefined : parseStored(stateSchema, text);
}
