import { joinId, splitId, type TargetId } from "../target-id.ts";
import { HPA } from "./hpa.ts";
import { INFERENCE_SERVICE } from "./inference-service.ts";
import type { Kind, TargetObject } from "./kind.ts";
import { SCALED_JOB } from "./scaled-job.ts";
import { SCALED_OBJECT } from "./scaled-object.ts";

export const KINDS: readonly Kind[] = [SCALED_OBJECT, SCALED_JOB, HPA, INFERENCE_SERVICE];

export function findKind({ kind = SCALED_OBJECT.name }: TargetObject): Kind {
  const found = KINDS.find(({ name }) => name === kind);
  if (!found) throw new Error(`forewarm sets no floor on a ${kind}`);
  return found;
}

/** The object that an id names. Undefined when no object could have that id. */
export function locate(id: TargetId): { kind: Kind; namespace: string; name: string } | undefined {
  const parts = splitId(id);
  const kind = parts && KINDS.find(({ tag }) => tag === parts.tag);
  return parts && kind && { kind, namespace: parts.namespace, name: parts.objectName };
}

export function identifyTarget(object: TargetObject): TargetId {
  return joinId(object.metadata.namespace, findKind(object).tag, object.metadata.name);
}
