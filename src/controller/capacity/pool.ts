import { allocatePool, type Pool, shareOf } from "../../capacity/pool.ts";
import type { Clock } from "../../platform/ports.ts";
import type { Seconds } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { idOf } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { OperatorConfig, Ports } from "../ports.ts";
import { type Decided, decideFrom } from "../tick/decide.ts";
import type { Written } from "../tick/write.ts";
import {
  grantsOf,
  holding,
  holdingOf,
  likelyClaimOf,
  type Member,
  memberOf,
  reservedFor,
  withShortfalls,
} from "./pool-member.ts";

/** How long after its first member a pool waits for the rest. Members are gathered together, so only a hang takes this. */
const PATIENCE: Seconds = 4;

/** Read from the bare annotation, since a target that is set aside still holds its share. */
export function poolNameOf({ metadata }: TargetObject): string | undefined {
  return metadata.annotations?.[`${PREFIX}pool`]?.trim();
}

/** Undefined unless the group shares a pool that has a budget. */
export function poolOf([object]: readonly TargetObject[], config: OperatorConfig): Pool | undefined {
  const { pools, priorities, shares } = config;
  const name = object && poolNameOf(object);
  const budget = name === undefined ? undefined : pools.get(name);
  return name === undefined || budget === undefined ? undefined : { name, budget, priorities, shares };
}

function limited(pool: Pool, { decided, namespace, replicas }: Member, granted: number): Decided {
  const { decision, basis } = decided;
  if (!basis || granted >= replicas) return decided;
  const { name, budget } = pool;
  const restraint = { name, budget, share: shareOf(pool, namespace), floor: decision.floor - (replicas - granted) };
  return decideFrom(decided, { ...basis, restraints: { ...basis.restraints, pool: restraint } });
}

export interface PoolSteps {
  previous: ReadonlyMap<TargetId, Status>;
  decide(object: TargetObject): Promise<Decided>;
  write(decided: Decided): Promise<Written>;
}

type PoolPorts = Pick<Ports, "cluster" | "clock">;

/**
 * Writes the floors of some of a pool's members, while the `rest` keep what they have, and the `late` what they
 * are likely to need as well. Only GPUs that are known to be
 * free are handed on, so the budget holds after every single write, whichever of them fail.
 */
async function writeMembers(
  { cluster, clock }: PoolPorts,
  pool: Pool,
  unordered: readonly Decided[],
  { rest, late = [] }: { rest: readonly TargetObject[]; late?: readonly TargetObject[] },
  { previous, write }: PoolSteps,
): Promise<Written[]> {
  // Rounding favours whoever is first, so an order that changed from tick to tick would make floors flap.
  const ordered = unordered.toSorted((a, b) => (idOf(a.object) < idOf(b.object) ? -1 : 1));
  const kept = await Promise.all([...rest, ...late].map((object) => holdingOf(cluster, object)));
  const likely = await Promise.all(
    late.map((object) => likelyClaimOf(cluster, object, previous.get(idOf(object)), clock.now())),
  );
  const weighed = await Promise.all(ordered.map((each) => memberOf(cluster, each)));
  const absent = [...kept, ...reservedFor(likely, pool, kept, weighed)];
  const members = withShortfalls(pool, absent, weighed, clock.now());
  const grants = grantsOf(pool, absent, members);
  const grantOf = (member: Member): number => grants.get(member) ?? member.replicas;
  const rises = (member: Member): boolean => member.yields && grantOf(member) > member.held;

  const rising = members.filter(rises);
  const wishes = rising.map((member) => ({
    ...member,
    member,
    replicas: grantOf(member) - member.held,
    demand: Math.max(0, member.demand - member.held),
  }));
  const settling = Promise.all(
    members.filter((member) => !rises(member)).map((member) => write(limited(pool, member, grantOf(member)))),
  );
  let extras = allocatePool(pool, [...absent, ...members.map(holding)], wishes);
  // Raises wait for the falls only when they need the room.
  if ([...extras].some(([wish, extra]) => extra < wish.replicas)) {
    const settled = await Promise.all((await settling).map(({ after }) => holdingOf(cluster, after)));
    extras = allocatePool(pool, [...absent, ...settled, ...rising.map(holding)], wishes);
  }
  const raised = [...extras].map(([{ member }, extra]) => write(limited(pool, member, member.held + extra)));
  return [...(await settling), ...(await Promise.all(raised))];
}

/** What has come within `PATIENCE` of the first. */
async function punctual<T>(clock: Clock, promises: readonly Promise<T>[]): Promise<T[]> {
  const come: T[] = [];
  const all = Promise.all(promises.map(async (promise) => come.push(await promise)));
  await Promise.race(promises);
  await new Promise((resolve, reject) => {
    const cancel = clock.setAlarm(PATIENCE, () => resolve(undefined));
    all.then(resolve, reject).finally(cancel);
  });
  return [...come];
}

/** Decides and writes a pool. A member that is slow to read holds up no other, and is written after them. */
export async function writePool(
  ports: PoolPorts,
  pool: Pool,
  objects: readonly TargetObject[],
  steps: PoolSteps,
): Promise<Written[]> {
  const deciding = objects.map(steps.decide);
  const early = await punctual(ports.clock, deciding);
  const ids = new Set(early.map(({ object }) => idOf(object)));
  const isLate = (object: TargetObject): boolean => !ids.has(idOf(object));
  const written = await writeMembers(ports, pool, early, { rest: [], late: objects.filter(isLate) }, steps);
  if (early.length === objects.length) return written;
  const late = (await Promise.all(deciding)).filter(({ object }) => isLate(object));
  const rest = written.map(({ after, unconfirmed }) => unconfirmed ?? after);
  return [...written, ...(await writeMembers(ports, pool, late, { rest }, steps))];
}
