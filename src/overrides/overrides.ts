import { EVERYTHING, type Override, overrideSchema } from "../floor/override.ts";
import type { Log, StorePorts } from "../platform/ports.ts";
import { Refusal } from "../platform/refusal.ts";
import type { Recurrence } from "../series/recurrence.ts";
import { isoTime } from "../series/time.ts";
import { getStatus } from "../status/store.ts";
import { readOutlook, unknownTarget } from "./outlook.ts";
import { caveatsOf, checkCeiling, checkRoom, checkTimes, excessOf, rangeOf, type Timing } from "./rules.ts";
import { type Entry, type Scope, saveEntry } from "./store.ts";

export interface OverrideChange {
  action: "created" | "cancelled";
  id: string;
  kind: string;
  by: string;
  reason: string;
}

export interface OverridePorts extends StorePorts {
  publisher: {
    events(
      events: readonly { type: "OverrideChanged"; detail: { target: Scope; at: string } & OverrideChange }[],
    ): Promise<void>;
  };
  log: Log;
}

export type OverrideRequest = Timing & { reason: string } & (
    | { kind: "hold"; replicas: number; recurrence?: Recurrence | undefined }
    | { kind: "scale"; factor: number }
    | { kind: "suspend" | "exclude" }
  );

interface Change {
  scope: Scope;
  id: string;
  caller: string;
  /** Different for each request, a retry included. */
  requestId: string;
}

export interface Creation extends Change {
  request: OverrideRequest;
  /** The same id and fingerprint make a retry, which creates nothing. */
  fingerprint: string;
}

export interface Outcome {
  entry: Entry;
  /** False when an earlier request had done the same. */
  changed: boolean;
  /** Whether this request started a tick. If not, the next scheduled one reads the change. */
  applies: "now" | "next-tick";
  warnings: string[];
}

/** The event starts a tick. The change is stored already, so a failure here only delays it. */
async function announce(
  { publisher, clock, log }: OverridePorts,
  action: "created" | "cancelled",
  { scope, caller }: Change,
  { id, kind, reason }: Override,
): Promise<Outcome["applies"]> {
  const detail = { target: scope, at: isoTime(clock.now()), action, id, kind, by: caller, reason };
  log.info(`Override ${action}`, detail);
  try {
    await publisher.events([{ type: "OverrideChanged", detail }]);
    return "now";
  } catch (error) {
    log.warn("The change of an override could not be announced, and waits for the next tick", { id, error });
    return "next-tick";
  }
}

export async function createOverride(ports: OverridePorts, creation: Creation): Promise<Outcome> {
  const { scope, id, caller, request, fingerprint, requestId } = creation;
  const now = Math.floor(ports.clock.now());
  const status = scope === EVERYTHING ? undefined : await getStatus(ports.table, scope);
  const outlook = status && request.kind === "scale" ? await readOutlook(ports.table, scope, now) : undefined;
  const entry = await saveEntry(ports, scope, now, (entries) => {
    const earlier = entries.find(({ override }) => override.id === id);
    if (earlier?.fingerprint === fingerprint) return earlier;
    if (earlier) {
      const message = `This idempotency key made override ${id}, from a different request`;
      throw new Refusal("key-reused", message, { field: "Idempotency-Key" });
    }
    if (scope !== EVERYTHING && !status) throw unknownTarget(scope);
    const override = overrideSchema.parse({
      ...request,
      ...rangeOf(request.kind, request, now),
      id,
      caller,
      createdAt: now,
    });
    checkTimes(override, request.to === undefined ? "duration" : "to", now);
    if (status) checkCeiling(override, status);
    checkRoom(override, entries, now);
    return { override, fingerprint, requestId };
  });
  const changed = entry.requestId === requestId;
  return {
    entry,
    changed,
    applies: changed ? await announce(ports, "created", creation, entry.override) : "next-tick",
    warnings: [
      ...(status ? caveatsOf(entry.override, status) : []),
      ...(outlook ? excessOf(entry.override, outlook) : []),
    ],
  };
}

/** It is never limited, and needs no target, so that what was made can always be undone. */
export async function cancelOverride(ports: OverridePorts, change: Change): Promise<Outcome> {
  const { scope, id, requestId } = change;
  const now = Math.floor(ports.clock.now());
  const entry = await saveEntry(ports, scope, now, (entries) => {
    const found = entries.find(({ override }) => override.id === id);
    if (!found)
      throw new Refusal("unknown-override", `${scope} has no override ${id}. It may have ended`, { field: "id" });
    return found.cancelledAt === undefined ? { ...found, cancelledAt: now, requestId } : found;
  });
  const changed = entry.requestId === requestId;
  const applies = changed ? await announce(ports, "cancelled", change, entry.override) : "next-tick";
  return { entry, changed, applies, warnings: [] };
}
