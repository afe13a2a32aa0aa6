import { linkOverflow, readSpillTarget, type SpillLink } from "../../capacity/overflow-links.ts";
import { EVERYTHING, listScopes } from "../../floor/override.ts";
import { DAY, type Instant, type Seconds } from "../../series/time.ts";
import { dueRaise, type Status } from "../../status/status.ts";
import { listStatuses } from "../../status/store.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { identifyTarget, locate } from "../../target/kinds/registry.ts";
import { FLOOR_LIFETIME } from "../../target/patch.ts";
import { isOurs } from "../../target/read-target.ts";
import { readableState } from "../../target/state.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import { readPoolName } from "../capacity/pool.ts";
import type { Ports } from "../ports.ts";
import { getControllerState } from "../state-store.ts";
import { withTrueState } from "./base.ts";

/** A status that no tick has updated for this long is deleted, whichever forewarm wrote it. */
const ABANDONED_AFTER: Seconds = DAY;

export interface TargetList {
  /** In order of urgency. The members of a pool are one group. */
  groups: TargetObject[][];
  spills: ReadonlyMap<TargetId, SpillLink>;
  previous: ReadonlyMap<TargetId, Status>;
  /** Targets that have a status, but were deleted or have opted out. */
  departed: TargetId[];
  /** How many targets the tick must skip, because a kind could not be listed or controller state could not be read. */
  unreached: number;
}

/** Lower goes first: a planned raise that is due, then new and failing targets, then the oldest status. */
function urgency(status: Status | undefined, now: Instant): number {
  if (!status || status.state === "failing") return 1;
  return dueRaise(status, now) === undefined ? status.at : 0;
}

/** A group goes as early as the most urgent of its members. */
function grouped(objects: readonly TargetObject[]): TargetObject[][] {
  const groups = new Map<string | TargetObject, TargetObject[]>();
  for (const object of objects) {
    const key = readPoolName(object) ?? object;
    groups.set(key, [...(groups.get(key) ?? []), object]);
  }
  return [...groups.values()];
}

/** The groups that hold `targets`, and every group that `spill-to` links to those, directly or not. */
function findLinked(targets: readonly TargetId[], groups: readonly TargetObject[][]): TargetObject[][] {
  const idsIn = (group: readonly TargetObject[]): TargetId[] =>
    group.flatMap((object) => [identifyTarget(object), readSpillTarget(object) ?? identifyTarget(object)]);
  const joined = new Set(targets);
  const linked = groups.map((group) => ({ group, ids: idsIn(group) }));
  // Iterating over a Set also visits the ids that the loop adds.
  for (const id of joined)
    for (const { ids } of linked) if (ids.includes(id)) for (const other of ids) joined.add(other);
  return linked.filter(({ ids }) => ids.some((id) => joined.has(id))).map(({ group }) => group);
}

/**
 * The groups that must wait while the `missing` targets cannot be read, for up to 30 minutes. Otherwise a pool would
 * hand out GPUs that those still hold, and their overflow destination would warm for all of their demand.
 */
function waitingFor(missing: readonly Status[], groups: readonly TargetObject[][], now: Instant): TargetObject[][] {
  const recent = missing.filter(({ at }) => now - at < FLOOR_LIFETIME);
  const holding = recent.filter(({ mode, floor, base = 0 }) => mode === "active" && floor > base);
  const pools = new Set<string | undefined>(holding.flatMap(({ pool }) => pool ?? []));
  const members = groups.flat().filter((object) => pools.has(readPoolName(object)));
  return findLinked([...members.map(identifyTarget), ...recent.flatMap(({ spillsTo }) => spillsTo ?? [])], groups);
}

/** Whether the object lost a state annotation that the tick needs now, to list it or to count its share of a pool. */
function isStripped(object: TargetObject, last: Status | undefined): boolean {
  if (!last || readableState(object)) return false;
  const wasRaised = last.mode === "active" && last.floor > (last.base ?? 0);
  return !isOurs(object) || (wasRaised && readPoolName(object) !== undefined);
}

/** Lists a tick's targets: all of them, or those of the scope `only` with any that share their pools or their overflow. */
export async function listTargets({ cluster, table, log }: Ports, only: TargetId, now: Instant): Promise<TargetList> {
  const unlisted = new Map<string | undefined, string>();
  const [listed, stored] = await Promise.all([
    cluster.objects((kind, error) => unlisted.set(kind.name, `${kind.plural}: ${errorMessage(error)}`)),
    listStatuses(table),
  ]);
  const previous = new Map(stored.entries.map((status) => [status.target, status]));
  const unknown = new Set<TargetId>();
  const recover = (object: TargetObject): Promise<TargetObject | undefined> =>
    getControllerState(table, object)
      .then((saved) => withTrueState(object, saved))
      .catch(() => void unknown.add(identifyTarget(object)));
  const stripped = new Set(listed.filter((object) => isStripped(object, previous.get(identifyTarget(object)))));
  const restored = (await Promise.all([...stripped].map(recover))).filter((object) => object !== undefined);
  const ours = [...listed.filter((object) => !stripped.has(object)), ...restored].filter(isOurs);
  const rank = (object: TargetObject): number => urgency(previous.get(identifyTarget(object)), now);
  const groups = grouped(ours.toSorted((a, b) => rank(a) - rank(b)));
  const present = new Set(ours.map(identifyTarget));
  const named = [...present].filter((id) => listScopes(id).includes(only));
  const absent = stored.entries.filter(({ target }) => !present.has(target));
  const isMissing = ({ target }: Status): boolean => unknown.has(target) || unlisted.has(locate(target)?.kind.name);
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
    groups: (only === EVERYTHING ? groups : findLinked(named, groups)).filter((group) => !waiting.has(group)),
    spills: linkOverflow(ours),
    previous,
    departed: absent.filter(hasLeft).map(({ target }) => target),
    unreached,
  };
}
