import PQueue from "p-queue";
import { PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { readDemand } from "../../target/metrics/source.ts";

/** Targets in hand at once: enough to fill a batch, and to spare some for calls that hang. */
const CONCURRENCY = 100;
/** Of one namespace's targets that read Prometheus. Queries are not batched, and a server takes only a few at once. */
const TENANT_CONCURRENCY = 20;

/** A late raise makes requests late. A late fall costs a minute of GPUs, so it waits for the rest. */
const PRIORITY = { raise: 2, gather: 1, fall: 0 } as const;

export interface Turns {
  toGather<T>(object: TargetObject, work: () => Promise<T>): Promise<T>;
  toWrite<T>(urgent: boolean, work: () => Promise<T>): Promise<T>;
}

function readsPrometheus({ metadata }: TargetObject): boolean {
  const text = metadata.annotations?.[`${PREFIX}demand`];
  try {
    return text !== undefined && "server" in readDemand(text.trim());
  } catch {
    return false;
  }
}

/** Who is in hand during one tick. A tenant can make its own queries slow, so they wait in a line of its own. */
export function takingTurns(): Turns {
  const shared = new PQueue({ concurrency: CONCURRENCY });
  const lines = new Map<string, PQueue>();
  const lineFor = (object: TargetObject): PQueue => {
    if (!readsPrometheus(object)) return shared;
    const line = lines.get(object.metadata.namespace) ?? new PQueue({ concurrency: TENANT_CONCURRENCY });
    lines.set(object.metadata.namespace, line);
    return line;
  };
  return {
    toGather: (object, work) => lineFor(object).add(work, { priority: PRIORITY.gather }),
    toWrite: (urgent, work) => shared.add(work, { priority: urgent ? PRIORITY.raise : PRIORITY.fall }),
  };
}
