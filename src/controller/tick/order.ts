import { type SpillLink, spillLinksOf, spillTargetOf } from "../../capacity/overflow-links.ts";
import { EVERYTHING } from "../../floor/override.ts";
import type { Table } from "../../platform/ports.ts";
import { DAY, type Instant, type Seconds } from "../../series/time.ts";
import { dueRaise, type Status } from "../../status/status.ts";
import { listStatuses } from "../../status/store.ts";
import type { Kind, TargetObject } from "../../target/kinds/kind.ts";
import { idOf, locate } from "../../target/kinds/registry.ts";
import { FLOOR_LIFETIME } from "../../target/patch.ts";
import { isOurs } from "../../target/read-target.ts";
import { readableState } from "../../target/state.ts";
import type { TargetId } from "../../target/target-id.ts";
import { messageOf } from "../../text/failure.ts";
import { poolNameOf } from "../capacity/pool.ts";
import { getNotes } from "../state-store.ts";
import { withTrueState } from "./base.ts";
import type { TickPorts } from "./reads.ts";

/** A status that no tick has written for this long belongs to none. */
const ABANDONED_AFTER: Seconds = DAY;

export interface Roster {
  /** In the order in which to take them. The members of a pool are one group. */
  groups: TargetObject[][];
  spills: ReadonlyMap<TargetId, SpillLink>;
  previous: ReadonlyMap<TargetId, Status>;
  /** Targets that have a status, and are no longer forewarm's. */
  departed: TargetId[];
  /** How many the tick cannot take, because a kind could not be listed or notes could not be read. */
  unreached: number;
}

interface Recovered {
  restored: TargetObject[];
  unknown: Set<TargetId>;
}

/** Lower goes first: a raise that the plan says is due, then whoever has waited longest. */
function urgency(status: Status | undefined, now: Instant): number {
  if (!status || status.state === "failing") return 1;
  return dueRaise(status, now) === undefined ? status.at : 0;
}

/** A group goes as early as the most urgent of its members. */
function grouped(objects: readonly TargetObject[]): TargetObject[][] {
  const groups = new Map<string | TargetObject, TargetObject[]>();
  for (const object of objects) {
    const key = poolNameOf(object) ?? object;
    groups.set(key, [...(groups.get(key) ?? []), object]);
  }
  return [...groups.values()];
}

/** The groups of some targets, and those that are joined to them by spilling. */
function bearingOn(targets: readonly TargetId[], groups: readonly TargetObject[][]): TargetObject[][] {
  const idsIn = (group: readonly TargetObject[]): TargetId[] =>
    group.flatMap((object) => [idOf(object), spillTargetOf(object) ?? idOf(object)]);
  const joined = new Set(targets);
  const linked = groups.map((group) => ({ group, ids: idsIn(group) }));
  // A set's loop goes on to what is added during it.
  for (const id of joined)
    for (const { ids } of linked) if (ids.includes(id)) for (const other of ids) joined.add(other);
  return linked.filter(({ ids }) => ids.some((id) => joined.has(id))).map(({ group }) => group);
}

/**
 * The groups that cannot be decided without the `missing`: a pool would hand out the GPUs that they hold, and a target
 * that they spill to would take all of their demand for its own. That ends when their floors have expired.
 */
function waitingFor(missing: readonly Status[], groups: readonly TargetObject[][], now: Instant): TargetObject[][] {
  const recent = missing.filter(({ at }) => now - at < FLOOR_LIFETIME);
  const holding = recent.filter(({ mode, floor, base = 0 }) => mode === "active" && floor > base);
  const pools = new Set<string | undefined>(holding.flatMap(({ pool }) => pool ?? []));
  const members = groups.flat().filter((object) => pools.has(poolNameOf(object)));
  return bearingOn([...members.map(idOf), ...recent.flatMap(({ spillsTo }) => spillsTo ?? [])], groups);
}

/** Whether a tick must have an object's lost state first: to take it at all, or to count what it holds of a pool. */
function isStripped(object: TargetObject, last: Status | undefined): boolean {
  if (!last || readableState(object)) return false;
  const wasRaised = last.mode === "active" && last.floor > (last.base ?? 0);
  return !isOurs(object) || (wasRaised && poolNameOf(object) !== undefined);
}

/** Those that are still forewarm's once the notes have restored their states, and those whose notes could not be read. */
async function recover(table: Table, stripped: readonly TargetObject[]): Promise<Recovered> {
  const found: Recovered = { restored: [], unknown: new Set() };
  const read = async (object: TargetObject): Promise<void> => {
    const restored = withTrueState(object, await getNotes(table, object));
    if (isOurs(restored)) found.restored.push(restored);
  };
  await Promise.all(stripped.map((object) => read(object).catch(() => found.unknown.add(idOf(object)))));
  return found;
}

/** Who a tick is for: every target, or `only` one and those that it bears on. */
export async function listTargets(
  { actuator, cluster, table, log }: TickPorts,
  only: TargetId,
  now: Instant,
): Promise<Roster> {
  const unlisted = new Map<Kind | undefined, string>();
  const [listed, stored] = await Promise.all([
    actuator.list((kind, error) => unlisted.set(kind, `${kind.plural}: ${messageOf(error)}`)),
    listStatuses(table),
  ]);
  const previous = new Map(stored.entries.map((status) => [status.target, status]));
  const stripped = new Set(listed.filter((object) => isStripped(object, previous.get(idOf(object)))));
  const { restored, unknown } = await recover(table, [...stripped]);
  const ours = [...listed.filter((object) => isOurs(object) && !stripped.has(object)), ...restored];
  const own = (object: TargetObject): number => urgency(previous.get(idOf(object)), now);
  const groups = grouped(ours.toSorted((a, b) => own(a) - own(b)));
  const present = new Set(ours.map(idOf));
  const absent = stored.entries.filter(({ target }) => !present.has(target));
  const isMissing = ({ target }: Status): boolean => unknown.has(target) || unlisted.has(locate(target)?.kind);
  const missing = absent.filter(isMissing);
  const waiting = new Set(missing.length > 0 ? waitingFor(missing, groups, now) : []);
  const unreached = missing.length + [...waiting].flat().length;
  for (const error of unlisted.values()) {
    log[unreached > 0 ? "error" : "warn"]("A kind could not be listed, so its floors stand still", {
      error,
      unreached,
    });
  }
  // Another forewarm, with another scope, may keep its statuses in the same table.
  const hasLeft = (status: Status): boolean =>
    (cluster.covers(status.target) && !isMissing(status)) || now - status.at > ABANDONED_AFTER;
  return {
    groups: (only === EVERYTHING ? groups : bearingOn([only], groups)).filter((group) => !waiting.has(group)),
    spills: spillLinksOf(ours),
    previous,
    departed: absent.filter(hasLeft).map(({ target }) => target),
    unreached,
  };
}
