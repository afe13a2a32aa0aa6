import { allocatePool, type Holding, type Pool, type TenantClaim } from "../../capacity/pool.ts";
import { firstShortfall, SHORTFALL_NOTICE, timesToCheck } from "../../capacity/shortfall.ts";
import { occurrencesAt } from "../../floor/override.ts";
import { type PlannedFloor, plannedFloors } from "../../floor/plan/planned-floors.ts";
import { limitsOf } from "../../floor/resolve.ts";
import type { Instant } from "../../series/time.ts";
import { dueRaise, type Status } from "../../status/status.ts";
import { ANNOTATIONS, PREFIX } from "../../target/annotations.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { replicasAboveBase } from "../../target/minimum.ts";
import { pauseOf } from "../../target/read-target.ts";
import { leadTimeOf } from "../../target/settings.ts";
import { gpusOf } from "../../target/workload.ts";
import type { Decided } from "../tick/decide.ts";
import { workloadOf } from "../workload.ts";

export interface Member extends TenantClaim {
  decided: Decided;
  /** Replicas above base that it has now. */
  held: number;
  /** False when this tick cannot lower its floor, whatever the budget says. */
  yields: boolean;
  observing: boolean;
}

/** Those of one pod. When the workload cannot be read, it may take any number. */
async function gpusOfObject(cluster: Cluster, object: TargetObject): Promise<number> {
  try {
    const workload = await workloadOf(cluster, object);
    return workload ? gpusOf(workload) : 0;
  } catch {
    return Number.MAX_SAFE_INTEGER;
  }
}

/** What an object keeps of its pool while its floor stays as it is. */
export async function holdingOf(cluster: Cluster, object: TargetObject): Promise<Holding> {
  const held = replicasAboveBase(object);
  return { namespace: object.metadata.namespace, gpus: held && held * (await gpusOfObject(cluster, object)) };
}

/** The replicas above its base that a member asks for with a floor, and how many of them are not its buffer. */
function claimFor({ basis }: Decided, { at, floor, wanted }: PlannedFloor): Pick<TenantClaim, "replicas" | "demand"> {
  if (!basis) return { replicas: 0, demand: 0 };
  const { settings, overrides } = basis;
  const replicas = Math.max(0, floor - settings.base);
  if (settings.buffer === 0) return { replicas, demand: replicas };
  const holds = occurrencesAt(overrides, at, leadTimeOf(settings)).map(({ override }) =>
    override.kind === "hold" ? override.replicas : 0,
  );
  return { replicas, demand: Math.max(settings.base, wanted - settings.buffer, ...holds) - settings.base };
}

export async function memberOf(cluster: Cluster, decided: Decided): Promise<Member> {
  const { object, decision, action, basis } = decided;
  return {
    decided,
    namespace: object.metadata.namespace,
    gpus: await gpusOfObject(cluster, object),
    ...claimFor(decided, decision),
    priority: basis?.target.annotations.priority ?? 0,
    held: replicasAboveBase(object),
    yields: typeof action === "object" && decision.reason !== "suspended" && !pauseOf(object).lowering,
    observing: basis?.target.annotations.mode === "observe",
  };
}

export function holding({ namespace, held, gpus }: Member): Holding {
  return { namespace, gpus: held * gpus };
}

/** What a member that is late to be decided is likely to ask for, beyond what it has, by its last status. */
export async function likelyClaimOf(
  cluster: Cluster,
  object: TargetObject,
  status: Status | undefined,
  now: Instant,
): Promise<TenantClaim> {
  const { namespace, annotations } = object.metadata;
  const { mode, floor = 0, ceiling = 0, present } = status ?? {};
  const wanted = Math.max(present?.wish.wanted ?? 0, (status && dueRaise(status, now)) ?? 0);
  const annotated = (name: "priority" | "buffer"): number =>
    ANNOTATIONS[name].read(annotations?.[PREFIX + name]?.trim() ?? "") ?? 0;
  return {
    namespace,
    gpus: await gpusOfObject(cluster, object),
    replicas:
      mode === "active" && status?.state !== "suspended" && !present?.pause?.raising
        ? Math.max(0, Math.min(ceiling, wanted) - floor)
        : 0,
    demand: Math.max(0, wanted - annotated("buffer") - floor),
    priority: annotated("priority"),
  };
}

/** What those `likely` claims would be granted beside the members', which is kept for them. */
export function reservedFor(
  likely: readonly TenantClaim[],
  pool: Pool,
  absent: readonly Holding[],
  members: readonly Member[],
): Holding[] {
  if (likely.length === 0) return [];
  const holdings = [...absent, ...members.filter(({ yields }) => !yields).map(holding)];
  const grants = allocatePool(pool, holdings, [...members.filter(({ yields }) => yields), ...likely]);
  return likely.map((claim) => ({ namespace: claim.namespace, gpus: claim.gpus * (grants.get(claim) ?? 0) }));
}

/** Those in observe mode are told what they would get, and take nothing from the others. */
export function grantsOf(pool: Pool, absent: readonly Holding[], members: readonly Member[]): Map<Member, number> {
  const holdings = [...absent, ...members.filter(({ yields }) => !yields).map(holding)];
  const active = members.filter(({ yields }) => yields);
  const observing = members.filter((member) => member.observing);
  return new Map([
    ...(observing.length > 0 ? allocatePool(pool, holdings, [...active, ...observing]) : []),
    ...allocatePool(pool, holdings, active),
  ]);
}

function floorsWanted({ basis, decision }: Decided, now: Instant): PlannedFloor[] {
  if (!basis) return [];
  const { settings, plan, overrides } = basis;
  return plannedFloors({
    plan,
    overrides,
    limits: { ...limitsOf(settings), leadTime: leadTimeOf(settings), throughput: settings.throughput },
    range: { from: now, to: now + SHORTFALL_NOTICE },
    currentFloor: decision.floor,
  });
}

/** Tells each member of the first stretch ahead in which the pool cannot give it its planned floor. */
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
    return {
      at,
      claims,
      grants: claims.some(({ replicas }) => replicas > 0) ? grantsOf(pool, absent, claims) : undefined,
    };
  });
  return members.map((member, i) => {
    const { basis } = member.decided;
    if (!basis) return member;
    const { base } = basis.settings;
    const shortfall = firstShortfall(
      futures.flatMap(({ at, claims, grants }) => {
        const claim = claims[i];
        return claim
          ? [{ at, needed: base + claim.replicas, available: base + (grants?.get(claim) ?? claim.replicas) }]
          : [];
      }),
    );
    const poolShortfall = shortfall && { ...shortfall, pool: pool.name };
    return { ...member, decided: { ...member.decided, basis: { ...basis, poolShortfall } } };
  });
}
