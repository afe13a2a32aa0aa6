// One object may have several floors, as an LLMInferenceService has for decode and for prefill. Each is a target of its
// own. A part's annotations have its name in front, as in prefill.forewarm.dev/state, and this file takes it off.

import { PREFIX } from "../annotations.ts";
import type { Patch } from "../patch.ts";
import { type Kind, nameForPart, type TargetObject } from "./kind.ts";
import { REGISTRY } from "./registry.ts";

/** What a part takes from its object, unless it has its own. The others describe a replica, or count replicas. */
const INHERITED = [
  "mode",
  "actuator",
  "demand",
  "timezone",
  "holidays",
  "late-cost",
  "max-wait",
  "max-floor",
  "pool",
  "priority",
];

function selectAnnotations(all: Record<string, string>, part: string | undefined): Record<string, string> {
  const entries = Object.entries(all);
  const isShared = (name: string): boolean =>
    !name.includes(PREFIX) || (name.startsWith(PREFIX) && (!part || INHERITED.includes(name.slice(PREFIX.length))));
  const own = entries.filter(([name]) => part && name.startsWith(`${part}.${PREFIX}`));
  return Object.fromEntries([
    ...entries.filter(([name]) => isShared(name)),
    ...own.map(([name, text]) => [name.slice(name.indexOf(PREFIX)), text]),
  ]);
}

/** One view of the object for each floor. Each has only its own spec and state, so a patch to one leaves the others equal. */
export function splitParts<T extends TargetObject>(object: T): T[] {
  const kinds = REGISTRY.filter(({ name }) => name === object.kind);
  if (kinds.length <= 1 || object.part !== undefined) return [object];
  const fields = Object.entries(Object(object.spec));
  const all = kinds.map(({ part, hasFloor }) => {
    const spec = Object.fromEntries(
      fields.filter(([field]) => kinds.find((each) => each.part === field)?.part === part),
    );
    const annotations = selectAnnotations(object.metadata.annotations ?? {}, part);
    const view = { ...object, part, metadata: { ...object.metadata, annotations }, spec };
    return { view, isTarget: hasFloor?.(view) ?? true };
  });
  const targets = all.filter(({ isTarget }) => isTarget).map(({ view }) => view);
  // An object that is opted in, and has no floor at all, stays so that its owner is told why.
  return targets.length === 0 && object.metadata.annotations?.[`${PREFIX}mode`] ? [object] : targets;
}

/** The patch of a part, as its whole object must be sent it. */
export function addressPart(kind: Kind, patch: Patch): Patch {
  const annotations = Object.entries(patch.metadata.annotations).map(([name, text]) => [nameForPart(kind, name), text]);
  return { ...patch, metadata: { ...patch.metadata, annotations: Object.fromEntries(annotations) } };
}
