import PQueue from "p-queue";
import { PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind } from "../../target/kinds/registry.ts";
import { readDemand } from "../../target/metrics/read-demand.ts";
import { SQS_TRIGGER } from "../../target/triggers/sqs.ts";

/** Targets that a tick works on at once: enough to fill a batch of calls, even while some hang. */
const CONCURRENCY = 100;
/** The same, for one namespace's targets that read Prometheus, which has no batches and takes few queries at once. */
const TENANT_CONCURRENCY = 20;

/** A late raise makes requests late. A late fall only costs a minute of GPUs, so it goes last. */
export const PRIORITY = { raise: { priority: 2 }, gather: { priority: 1 }, fall: { priority: 0 } } as const;

/** With neither a `demand` annotation nor an SQS trigger, demand is inferred, and is always read from Prometheus. */
function readsPrometheus(object: TargetObject): boolean {
  const text = object.metadata.annotations?.[`${PREFIX}demand`];
  try {
    if (text !== undefined) return "server" in readDemand(text.trim());
    return findKind(object)
      .triggers(object)
      .every(({ type }) => type !== SQS_TRIGGER);
  } catch {
    return false;
  }
}

/**
 * One tick's semaphores. A tenant can make its own Prometheus queries slow, so such an object is read under its
 * namespace's semaphore. All other work, for which no object is given, shares one.
 */
export function createSemaphores(): (reading?: TargetObject) => PQueue {
  const semaphores = new Map<string | undefined, PQueue>();
  return (reading) => {
    const tenant = reading && readsPrometheus(reading) ? reading.metadata.namespace : undefined;
    const semaphore = semaphores.get(tenant) ?? new PQueue({ concurrency: tenant ? TENANT_CONCURRENCY : CONCURRENCY });
    semaphores.set(tenant, semaphore);
    return semaphore;
  };
}
