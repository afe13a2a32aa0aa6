import { joinId, splitId, type TargetId } from "../target-id.ts";
import { HPA } from "./hpa.ts";
import { INFERENCE_SERVICE } from "./inference-service.ts";
import type { Kind, TargetObject } from "./kind.ts";
import { LLM_PREFILL, LLM_SERVICE } from "./llm-inference-service.ts";
import { SCALED_JOB } from "./scaled-job.ts";
import { SCALED_OBJECT } from "./scaled-object.ts";

/** Each floor that forewarm can move. After a change, rewrite infra/ with: npx vitest run test/unit/controller/io/chart -u */
export const REGISTRY: readonly Kind[] = [SCALED_OBJECT, SCALED_JOB, HPA, INFERENCE_SERVICE, LLM_SERVICE, LLM_PREFILL];

/** One for each resource of the API server. */
export const KINDS = REGISTRY.filter(({ part }) => part === undefined);

export function findKind({ kind = SCALED_OBJECT.name, part }: TargetObject): Kind {
  const found = REGISTRY.find((each) => each.name === kind && each.part === part);
  if (!found) throw new Error(`forewarm sets no floor on a ${kind}`);
  return found;
}

/** The object that an id names. Undefined when no object could have that id. */
export function locate(id: TargetId): { kind: Kind; namespace: string; name: string } | undefined {
  const parts = splitId(id);
  const kind = parts && REGISTRY.find(({ tag }) => tag === parts.tag);
  return parts && kind && { kind, namespace: parts.namespace, name: parts.objectName };
}

export function identifyTarget(object: TargetObject): TargetId {
  return joinId(object.metadata.namespace, findKind(object).tag, object.metadata.name);
}
