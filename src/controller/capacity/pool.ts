import { allocatePool, findShare, type Pool } from "../../capacity/pool.ts";
import type { Clock } from "../../platform/ports.ts";
import type { Seconds } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { readAnnotation } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { identifyTarget } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { OperatorConfig, Ports } from "../ports.ts";
import { type Decided, decideFrom } from "../tick/decide.ts";
import type { Written } from "../tick/write.ts";
import {
  allocateWith,
  estimateClaim,
  grantReplicas,
  holding,
  type Member,
  readHolding,
  readMember,
  withShortfalls,
} from "./pool-member.ts";
import { withReservedGpus } from "./reserved.ts";

/** How long a pool waits for its other members after the first is decided. Only a read that hangs takes this long. */
const MEMBER_TIMEOUT: Seconds = 4;

/** Read from the bare annotation, since an invalid target still holds its share. */
export function readPoolName(object: TargetObject): string | undefined {
  return readAnnotation(object, "pool");
}

/** Undefined unless the group shares a pool that has a budget. */
export function findPool([object]: readonly TargetObject[], config: OperatorConfig): Pool | undefined {
  const { pools, reserved, priorities, shares } = config;
  const name = object && readPoolName(object);
  const budget = name === undefined ? undefined : pools.get(name);
  if (name === undefined || budget === undefined) return undefined;
  return { name, budget, reserved: reserved?.get(name), priorities, shares };
}

function limited(pool: Pool, { decided, namespace, replicas }: Member, granted: number): Decided {
  const { decision, basis } = decided;
  if (!basis || granted >= replicas) return decided;
  const { name, budget } = pool;
  const constraint = { name, budget, share: findShare(pool, namespace), floor: decision.floor - (replicas - granted) };
  return decideFrom(decided, { ...basis, constraints: { ...basis.constraints, pool: constraint } });
}

export interface PoolSteps {
  previous: ReadonlyMap<TargetId, Status>;
  decide(object: TargetObject): Promise<Decided>;
  write(decided: Decided): Promise<Written>;
}

type PoolPorts = Pick<Ports, "cluster" | "clock">;

/**
 * Writes the floors of the members that are decided. The `rest` and the `late` keep their GPUs, and more are held back
 * for what the `late` will likely need. A raise gets only GPUs that are known to be free, so no write exceeds the budget.
 */
async function writeMembers(
  { cluster, clock }: PoolPorts,
  pool: Pool,
  unordered: readonly Decided[],
  { rest, late = [] }: { rest: readonly TargetObject[]; late?: readonly TargetObject[] },
  { previous, write }: PoolSteps,
): Promise<Written[]> {
  // Rounding favours whoever is first, so an order that changed from tick to tick would make floors flap.
  const ordered = unordered.toSorted((a, b) => (identifyTarget(a.object) < identifyTarget(b.object) ? -1 : 1));
  const kept = await Promise.all([...rest, ...late].map((object) => readHolding(cluster, object)));
  const likely = await Promise.all(
    late.map((object) => estimateClaim(cluster, object, previous.get(identifyTarget(object)), clock.now())),
  );
  const claims = await Promise.all(ordered.map((each) => readMember(cluster, each)));
  const heldBack = allocateWith(pool, kept, claims, likely);
  const absent = [...kept, ...likely.map((claim) => ({ ...claim, gpus: claim.gpus * (heldBack.get(claim) ?? 0) }))];
  const warned = withShortfalls(pool, absent, claims, clock.now());
  const members = await withReservedGpus(cluster, pool, warned, [...rest, ...late]);
  const grants = grantReplicas(pool, absent, members);
  const findGrant = (member: Member): number => grants.get(member) ?? member.replicas;
  const rises = (member: Member): boolean => member.yields && findGrant(member) > member.held;

  const rising = members.filter(rises);
  const raises = rising.map((member) => ({
    ...member,
    member,
    replicas: findGrant(member) - member.held,
    demand: Math.max(0, member.demand - member.held),
  }));
  const settling = Promise.all(
    members.filter((member) => !rises(member)).map((member) => write(limited(pool, member, findGrant(member)))),
  );
  let extras = allocatePool(pool, [...absent, ...members.map(holding)], raises);
  // Raises wait for the falls only when they need the room.
  if ([...extras].some(([raise, extra]) => extra < raise.replicas)) {
    const settled = await Promise.all((await settling).map(({ after }) => readHolding(cluster, after)));
    extras = allocatePool(pool, [...absent, ...settled, ...rising.map(holding)], raises);
  }
  const raised = [...extras].map(([{ member }, extra]) => write(limited(pool, member, member.held + extra)));
  return [...(await settling), ...(await Promise.all(raised))];
}

/** The results that arrive within `MEMBER_TIMEOUT` of the first. */
async function awaitPrompt<T>(clock: Clock, promises: readonly Promise<T>[]): Promise<T[]> {
  const arrived: T[] = [];
  const all = Promise.all(promises.map(async (promise) => arrived.push(await promise)));
  await Promise.race(promises);
  await new Promise((resolve, reject) => {
    const cancel = clock.setAlarm(MEMBER_TIMEOUT, () => resolve(undefined));
    all.then(resolve, reject).finally(cancel);
  });
  return [...arrived];
}

/** Decides and writes a pool. A member that is slow to read holds up no other, and is written after them. */
export async function writePool(
  ports: PoolPorts,
  pool: Pool,
  objects: readonly TargetObject[],
  steps: PoolSteps,
): Promise<Written[]> {
  const deciding = objects.map(steps.decide);
  const early = await awaitPrompt(ports.clock, deciding);
  const ids = new Set(early.map(({ object }) => identifyTarget(object)));
  const isLate = (object: TargetObject): boolean => !ids.has(identifyTarget(object));
  const written = await writeMembers(ports, pool, early, { rest: [], late: objects.filter(isLate) }, steps);
  if (early.length === objects.length) return written;
  const late = (await Promise.all(deciding)).filter(({ object }) => isLate(object));
  const rest = written.map(({ after, unconfirmed }) => unconfirmed ?? after);
  return [...written, ...(await writeMembers(ports, pool, late, { rest }, steps))];
}
