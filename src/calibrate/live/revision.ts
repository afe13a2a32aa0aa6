import * as z from "zod";
import { alignDown, type Instant, MINUTE } from "../../series/time.ts";
import { TICK } from "../../target/settings.ts";
import { countGpus, WORKLOAD_KINDS, type Workload } from "../../target/workload.ts";

export const revisionSchema = z.object({
  /** Of what the workload's pods run. */
  digest: z.number(),
  /** When the rollout of that began. Absent for what the pods ran when they were first seen. */
  since: z.number().optional(),
  /** When the template changed again, while old pods are left. */
  changedAt: z.number().optional(),
});

export type Revision = z.infer<typeof revisionSchema>;

/** Arguments can hold an API key, so only this number is stored. */
function digestTemplate(workload: Workload): number {
  const { template, workers } = workload.spec;
  const containers = [...template.spec.containers, ...(workers?.template.spec.containers ?? [])];
  const programs = containers.map(({ image, command, args }) => [image, command, args]);
  const text = JSON.stringify([programs, countGpus(workload)]);
  return text.split("").reduce((digest, character) => (Math.imul(digest, 31) + character.charCodeAt(0)) | 0, 0);
}

/** A workload leaves `updatedReplicas` out when it is 0. A ScaledJob has no such count. */
function hasOldPods({ kind, status }: Workload): boolean {
  const updated = status.updatedReplicas ?? (WORKLOAD_KINDS.includes(kind) ? 0 : status.replicas);
  return updated < status.replicas;
}

/** A new image, new arguments or another number of GPUs make a new revision once they have replaced every old pod. */
export function observeRevision(known: Revision | undefined, workload: Workload, now: Instant): Revision {
  const digest = digestTemplate(workload);
  if (!known || digest === known.digest) return { digest, since: known?.since };
  // No new pod can have been there at the last tick.
  const changedAt = known.changedAt ?? alignDown(now - TICK, MINUTE);
  return hasOldPods(workload) ? { ...known, changedAt } : { digest, since: changedAt };
}
