import type { Pause } from "../target.ts";
import { parseGoBoolean } from "../value-readers.ts";
import type { TargetObject } from "./kind.ts";

export const KEDA_PREFIX = "autoscaling.keda.sh/";
export const FORCE_ACTIVATION = `${KEDA_PREFIX}force-activation`;

/** KEDA takes a value that it cannot read, even an empty one, for true. */
export function isSwitchedOn({ metadata }: TargetObject, annotation: string): boolean {
  const text = metadata.annotations?.[annotation];
  return text !== undefined && (parseGoBoolean(text) ?? true);
}

export function readPause(object: TargetObject): Pause {
  const ifOn = (name: string): string | undefined =>
    isSwitchedOn(object, KEDA_PREFIX + name) ? KEDA_PREFIX + name : undefined;
  // paused-replicas holds a count, and pauses by being present.
  const pinned = `${KEDA_PREFIX}paused-replicas`;
  const both = object.metadata.annotations?.[pinned] === undefined ? ifOn("paused") : pinned;
  return { raising: both ?? ifOn("paused-scale-out"), lowering: both ?? ifOn("paused-scale-in") };
}
