import { allocatePool, type Holding, type Pool, type TenantClaim } from "../../capacity/pool.ts";
import { firstShortfall, SHORTFALL_NOTICE, timesToCheck } from "../../capacity/shortfall.ts";
import { findThroughput } from "../../fleet/fleet.ts";
import { occurrencesAt } from "../../floor/override.ts";
import { type PlannedFloor, plannedFloors } from "../../floor/plan/planned-floors.ts";
import { highestHold, readFloorLimits } from "../../floor/resolve.ts";
import type { Instant } from "../../series/time.ts";
import { dueRaise, type Status } from "../../status/status.ts";
import { readAnnotation } from "../../target/annotations.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { replicasAboveBase } from "../../target/minimum.ts";
import { readObjectPause } from "../../target/read-target.ts";
import { computeLeadTime } from "../../target/settings.ts";
import { countGpus } from "../../target/workload.ts";
import type { Decided } from "../tick/decide.ts";
import { readWorkload } from "../workload.ts";

export interface Member extends TenantClaim {
  decided: Decided;
  /** Replicas above base that it has now. */
  held: number;
  /** False when this tick cannot lower its floor, whatever the budget says. */
  yields: boolean;
  observing: boolean;
}

/** The GPUs of one replica, and of all that exist. If they cannot be read, assumes the most, so that the budget holds. */
export async function readGpus(cluster: Cluster, object: TargetObject): Promise<{ each: number; inUse: number }> {
  try {
    const workload = await readWorkload(cluster, object);
    const each = workload ? countGpus(workload) : 0;
    return { each, inUse: each * (workload?.status.replicas ?? 0) };
  } catch {
    return { each: Number.MAX_SAFE_INTEGER, inUse: Number.MAX_SAFE_INTEGER };
  }
}

/** The pool's GPUs that an object's present floor takes. */
export async function readHolding(cluster: Cluster, object: TargetObject): Promise<Holding> {
  const held = replicasAboveBase(object);
  return { namespace: object.metadata.namespace, gpus: held && held * (await readGpus(cluster, object)).each };
}

/** The replicas above its base that a member asks for with a floor, and how many of them are not its buffer. */
function claimFor({ basis }: Decided, { at, floor, wanted }: PlannedFloor): Pick<TenantClaim, "replicas" | "demand"> {
  if (!basis) return { replicas: 0, demand: 0 };
  const { settings, overrides } = basis;
  const replicas = Math.max(0, floor - settings.base);
  if (settings.buffer === 0) return { replicas, demand: replicas };
  const held = highestHold(occurrencesAt(overrides, at, computeLeadTime(settings)));
  return { replicas, demand: Math.max(settings.base, wanted - settings.buffer, held) - settings.base };
}

export async function readMember(cluster: Cluster, decided: Decided): Promise<Member> {
  const { object, decision, action, basis } = decided;
  return {
    decided,
    namespace: object.metadata.namespace,
    gpus: (await readGpus(cluster, object)).each,
    ...claimFor(decided, decision),
    priority: basis?.target.annotations.priority ?? 0,
    held: replicasAboveBase(object),
    yields: typeof action === "object" && decision.reason !== "suspended" && !readObjectPause(object).lowering,
    observing: basis?.target.annotations.mode === "observe",
  };
}

export function holding({ namespace, held, gpus }: Member): Holding {
  return { namespace, gpus: held * gpus };
}

/** Estimates, from its last status, how many more replicas a member that is not yet decided will ask for. */
export async function estimateClaim(
  cluster: Cluster,
  object: TargetObject,
  status: Status | undefined,
  now: Instant,
): Promise<TenantClaim> {
  const { mode, floor = 0, ceiling = 0, present } = status ?? {};
  const wanted = Math.max(present?.wish.wanted ?? 0, (status && dueRaise(status, now)) ?? 0);
  return {
    namespace: object.metadata.namespace,
    gpus: (await readGpus(cluster, object)).each,
    replicas:
      mode === "active" && status?.state !== "suspended" && !present?.pause?.raising
        ? Math.max(0, Math.min(ceiling, wanted) - floor)
        : 0,
    demand: Math.max(0, wanted - (readAnnotation(object, "buffer") ?? 0) - floor),
    priority: readAnnotation(object, "priority") ?? 0,
  };
}

/** Allocates the pool among the members that can be lowered and the `extra` claims. The others keep what they have. */
export function allocateWith<T extends TenantClaim>(
  pool: Pool,
  absent: readonly Holding[],
  members: readonly Member[],
  extra: readonly T[],
): Map<Member | T, number> {
  const holdings = [...absent, ...members.filter(({ yields }) => !yields).map(holding)];
  return allocatePool<Member | T>(pool, holdings, [...members.filter(({ yields }) => yields), ...extra]);
}

/** Each member's replicas. A member in observe mode is told what it would get, and takes nothing from the others. */
export function grantReplicas(pool: Pool, absent: readonly Holding[], members: readonly Member[]): Map<Member, number> {
  const observing = members.filter((member) => member.observing);
  const observed = observing.length > 0 ? allocateWith(pool, absent, members, observing) : [];
  return new Map([...observed, ...allocateWith(pool, absent, members, [])]);
}

function floorsWanted({ basis, decision }: Decided, now: Instant): PlannedFloor[] {
  if (!basis) return [];
  const { settings, plan, overrides } = basis;
  return plannedFloors({
    plan,
    overrides,
    limits: { ...readFloorLimits(settings), leadTime: computeLeadTime(settings), throughput: findThroughput(settings) },
    range: { from: now, to: now + SHORTFALL_NOTICE },
    currentFloor: decision.floor,
  });
}

/** Adds to each member the first period ahead in which the pool cannot give it its planned floor. */
export function withShortfalls(
  pool: Pool,
  absent: readonly Holding[],
  members: readonly Member[],
  now: Instant,
): Member[] {
  const planned = members.map(({ decided }) => floorsWanted(decided, now));
  const futures = timesToCheck(now).map((at, step) => {
    const claims = members.map((member, i) => {
      const { floor = 0, wanted = 0 } = planned[i]?.findLast((change) => change.at <= at) ?? {};
      return step === 0 ? member : { ...member, ...claimFor(member.decided, { at, floor, wanted }) };
    });
    const isClaimed = claims.some(({ replicas }) => replicas > 0);
    return { at, claims, grants: isClaimed ? grantReplicas(pool, absent, claims) : undefined };
  });
  return members.map((member, i) => {
    const { basis } = member.decided;
    if (!basis) return member;
    const { base } = basis.settings;
    const needs = futures.map(({ at, claims, grants }) => {
      const claim = claims[i] ?? member;
      return { at, needed: base + claim.replicas, available: base + (grants?.get(claim) ?? claim.replicas) };
    });
    const shortfall = firstShortfall(needs);
    const poolShortfall = shortfall && { ...shortfall, pool: pool.name };
    return { ...member, decided: { ...member.decided, basis: { ...basis, poolShortfall } } };
  });
}
