import type { OverrideRequest } from "../api-client/schemas.ts";
import { EVERYTHING, overrideSchema, parseNamespaceScope } from "../floor/override.ts";
import type { Log, StorePorts } from "../platform/ports.ts";
import { Refusal } from "../platform/refusal.ts";
import { isoTime } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import { getStatus, listStatuses } from "../status/store.ts";
import { readOutlook, unknownTarget } from "./outlook.ts";
import { previewOverride, type Schedule } from "./preview.ts";
import { checkCeiling, checkRoom, checkTimes, listCaveats, resolveRange } from "./rules.ts";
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

interface Change {
  scope: Scope;
  id: string;
  caller: string;
  /** Different for each request, a retry included. */
  requestId: string;
}

interface Creation extends Change {
  request: OverrideRequest;
  /** A request with the id and fingerprint of an earlier one is a retry, and creates nothing. */
  fingerprint: string;
}

export interface Outcome {
  entry: Entry;
  /** False when an earlier request had done the same. */
  changed: boolean;
  /** Whether this request started a tick. If not, the next scheduled one reads the change. */
  applies: "now" | "next-tick";
  schedule?: Schedule | undefined;
  warnings: string[];
}

/** Publishes an event, which starts a tick, if this request made the change. A failure only delays the stored change. */
async function announce(
  { publisher, clock, log }: OverridePorts,
  action: OverrideChange["action"],
  { scope, caller, requestId }: Change,
  entry: Entry,
): Promise<Omit<Outcome, "warnings">> {
  if (entry.requestId !== requestId) return { entry, changed: false, applies: "next-tick" };
  const { id, kind, reason } = entry.override;
  const detail = { target: scope, at: isoTime(clock.now()), action, id, kind, by: caller, reason };
  log.info(`Override ${action}`, detail);
  try {
    await publisher.events([{ type: "OverrideChanged", detail }]);
    return { entry, changed: true, applies: "now" };
  } catch (error) {
    log.warn("The change of an override could not be announced, and waits for the next tick", { id, error });
    return { entry, changed: true, applies: "next-tick" };
  }
}

/** A factor is previewed for up to this many targets, since each one's model must be read. */
const MAX_PREVIEWED = 100;

/** The targets of a namespace, or the one that `scope` names. */
async function readStatuses({ table }: StorePorts, scope: Scope): Promise<Status[]> {
  const namespace = parseNamespaceScope(scope);
  if (namespace) return (await listStatuses(table, namespace)).entries;
  const status = scope === EVERYTHING ? undefined : await getStatus(table, scope);
  return status ? [status] : [];
}

export async function createOverride(ports: OverridePorts, creation: Creation): Promise<Outcome> {
  const { scope, id, caller, request, fingerprint, requestId } = creation;
  const now = Math.floor(ports.clock.now());
  const statuses = await readStatuses(ports, scope);
  const scaled = request.kind === "scale" && statuses.length <= MAX_PREVIEWED ? statuses : [];
  const outlooks = await Promise.all(scaled.map(({ target }) => readOutlook(ports.table, target, now)));
  const entry = await saveEntry(ports, scope, now, (entries) => {
    const earlier = entries.find(({ override }) => override.id === id);
    if (earlier?.fingerprint === fingerprint) return earlier;
    if (earlier) {
      const message = `This idempotency key made override ${id}, from a different request`;
      throw new Refusal("key-reused", message, { field: "Idempotency-Key" });
    }
    if (scope !== EVERYTHING && statuses.length === 0) throw unknownTarget(scope);
    const override = overrideSchema.parse({ ...request, ...resolveRange(request, now), id, caller, createdAt: now });
    checkTimes(override, request.to === undefined ? "duration" : "to", now);
    for (const status of statuses) checkCeiling(override, status);
    checkRoom(override, entries, now);
    return { override, fingerprint, requestId };
  });
  const outcome = await announce(ports, "created", creation, entry);
  const { schedule, warnings } = previewOverride(entry.override, outlooks, now);
  const caveats = statuses.flatMap((status) => listCaveats(entry.override, status));
  return { ...outcome, schedule, warnings: [...caveats, ...warnings] };
}

/** No limit applies and the target need not exist, so that every override can be undone. */
export async function cancelOverride(ports: OverridePorts, change: Change): Promise<Outcome> {
  const { scope, id, requestId } = change;
  const now = Math.floor(ports.clock.now());
  const entry = await saveEntry(ports, scope, now, (entries) => {
    const found = entries.find(({ override }) => override.id === id);
    if (!found)
      throw new Refusal("unknown-override", `${scope} has no override ${id}. It may have ended`, { field: "id" });
    return found.cancelledAt === undefined ? { ...found, cancelledAt: now, requestId } : found;
  });
  return { ...(await announce(ports, "cancelled", change, entry)), warnings: [] };
}
