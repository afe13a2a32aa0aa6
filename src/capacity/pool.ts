import { sum } from "../series/statistics.ts";

/** The replicas that one target asks for above its base. */
export interface Claim {
  replicas: number;
  /** For each replica. */
  gpus: number;
  priority: number;
}

export interface TenantClaim extends Claim {
  namespace: string;
  /** How many of the replicas a forecast or a hold asks for. The rest are a buffer. */
  demand: number;
}

const descending = (numbers: readonly number[]): number[] => [...new Set(numbers)].sort((a, b) => b - a);

/**
 * The replicas that each claim gets of `budget` GPUs. A higher priority is served in full first. Equals are cut in
 * proportion, and GPUs that rounding leaves over go to them in order.
 */
export function allocate<T extends Claim>(budget: number, claims: readonly T[]): Map<T, number> {
  const grants = new Map<T, number>();
  let left = Math.max(0, budget);
  const grant = (claim: T, most: number): void => {
    const before = grants.get(claim) ?? 0;
    const affordable = claim.gpus === 0 ? claim.replicas : Math.min(most, Math.floor(left / claim.gpus));
    const more = Math.min(claim.replicas - before, affordable);
    grants.set(claim, before + more);
    left -= more * claim.gpus;
  };
  for (const priority of descending(claims.map((claim) => claim.priority))) {
    const equals = claims.filter((claim) => claim.priority === priority);
    const asked = sum(equals.map(({ replicas, gpus }) => replicas * gpus));
    const share = asked > left ? left / asked : 1;
    for (const claim of equals) grant(claim, Math.floor(claim.replicas * share));
    for (const claim of equals) grant(claim, 1);
    for (const claim of equals) grant(claim, claim.replicas);
  }
  return grants;
}

/** What the operator allows each namespace. `*` stands for those that are not named. */
export interface TenantLimits {
  /** The highest priority that counts against other namespaces. 0 when absent. */
  priorities?: ReadonlyMap<string, number> | undefined;
  /** The most of each pool that its floors may take, from 0 to 1. */
  shares?: ReadonlyMap<string, number> | undefined;
}

function limitOn(limits: ReadonlyMap<string, number> | undefined, namespace: string): number | undefined {
  return limits?.get(namespace) ?? limits?.get("*");
}

export interface Pool extends TenantLimits {
  name: string;
  /** In GPUs. */
  budget: number;
  /** The GPUs that are paid for, whether they are used or not. */
  reserved?: number | undefined;
}

/** In GPUs. */
export function findShare({ budget, shares }: Pool, namespace: string): number {
  return Math.floor(budget * (limitOn(shares, namespace) ?? 1) + 1e-9);
}

/** GPUs that a namespace has already, and will keep. */
export interface Holding {
  namespace: string;
  gpus: number;
}

/** Max-min fairness: the highest level of GPUs to which the `free` ones can raise every namespace, up to what it asks. */
function fairLevel(free: number, budget: number, tenants: readonly { has: number; asks: number }[]): number {
  let [low, high] = [0, budget];
  while (low < high) {
    const level = Math.ceil((low + high) / 2);
    if (sum(tenants.map(({ has, asks }) => Math.min(asks, Math.max(0, level - has)))) <= free) low = level;
    else high = level - 1;
  }
  return low;
}

/**
 * Allocates what `holdings` leave of a pool: all demand before any buffer, and each by the priority that the operator
 * grants. Namespaces of equal priority get equal GPUs, so a larger claim takes nothing more from the others.
 */
export function allocatePool<T extends TenantClaim>(
  pool: Pool,
  holdings: readonly Holding[],
  claims: readonly T[],
): Map<T, number> {
  const grants = new Map(claims.map((claim) => [claim, 0]));
  const taken = new Map<string, number>();
  let free = pool.budget;
  const room = (namespace: string): number => findShare(pool, namespace) - (taken.get(namespace) ?? 0);
  const take = (namespace: string, gpus: number): void => {
    taken.set(namespace, (taken.get(namespace) ?? 0) + gpus);
    free -= gpus;
  };
  // A tenant could forge a holding, so it counts against the others only up to its namespace's share.
  for (const { namespace, gpus } of holdings) take(namespace, Math.min(gpus, room(namespace)));

  const rank = ({ namespace, priority }: T): number => Math.min(priority, limitOn(pool.priorities, namespace) ?? 0);
  function serve(equals: readonly T[], wanted: (claim: T) => number): void {
    const unmet = (namespace: string): (Claim & { claim: T })[] =>
      equals
        .filter((claim) => claim.namespace === namespace)
        .map((claim) => {
          const { gpus, priority } = claim;
          return { claim, gpus, priority, replicas: wanted(claim) - (grants.get(claim) ?? 0) };
        });
    const give = (namespace: string, most: number): void => {
      for (const [{ claim }, replicas] of allocate(Math.min(most, free, room(namespace)), unmet(namespace))) {
        grants.set(claim, (grants.get(claim) ?? 0) + replicas);
        take(namespace, replicas * claim.gpus);
      }
    };
    const tenants = [...new Set(equals.map(({ namespace }) => namespace))].map((namespace) => ({
      namespace,
      has: taken.get(namespace) ?? 0,
      asks: Math.min(room(namespace), sum(unmet(namespace).map(({ replicas, gpus }) => replicas * gpus))),
    }));
    const level = fairLevel(free, pool.budget, tenants);
    for (const { namespace, has } of tenants) give(namespace, level - has);
    // What rounding to whole replicas leaves over goes first to those that have least.
    const neediest = tenants.toSorted((a, b) => (taken.get(a.namespace) ?? 0) - (taken.get(b.namespace) ?? 0));
    for (const { namespace, has, asks } of neediest)
      if (has + asks > (taken.get(namespace) ?? 0)) give(namespace, free);
  }

  for (const wanted of [(claim: T) => Math.min(claim.demand, claim.replicas), (claim: T) => claim.replicas]) {
    for (const priority of descending(claims.map(rank))) {
      serve(
        claims.filter((claim) => rank(claim) === priority),
        wanted,
      );
    }
  }
  return grants;
}
