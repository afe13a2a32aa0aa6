import type { Pool } from "../../capacity/pool.ts";
import { estimateAt } from "../../floor/estimate.ts";
import type { PolicySetting } from "../../floor/policy.ts";
import { recommend } from "../../floor/recommend.ts";
import { sum } from "../../series/statistics.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { liveFloor } from "../../target/minimum.ts";
import { type Basis, decideFrom } from "../tick/decide.ts";
import { type Member, readGpus } from "./pool-member.ts";

/** Reserved replicas cost nothing more, so they cover any rise with a chance above 1 in 200. */
const FREE_SETTING: PolicySetting = { risk: 0.005, headroom: 1.3 };

/** The floor that the forecast would ask for if replicas cost nothing, whether or not paid floors are worthwhile. */
function recommendFree({ fit, seen, settings, desired }: Basis, live: number): number {
  const { basis } = estimateAt(fit.fit?.model, seen.recent, settings, desired.at);
  if (basis.kind !== "forecast" || desired.reason === "spill-over") return 0;
  const { scaleUp, scaleDown } = recommend(basis.outlook, FREE_SETTING);
  return Math.max(scaleUp, Math.min(live, scaleDown));
}

/** Decides a member again, knowing that `room` of its replicas are paid for. */
function decideWithin(pool: Pool, member: Member, basis: Basis, room: number): Member {
  const { decided, demand } = member;
  const wanted = Math.min(room, recommendFree(basis, liveFloor(decided.object)));
  const message = `Asking for ${wanted} in case more comes, since pool ${pool.name} has reserved GPUs to spare`;
  const isMore = wanted > Math.max(basis.desired.wanted, basis.settings.base);
  const desired = isMore ? { ...basis.desired, wanted, reason: "reserved-gpus" as const, message } : basis.desired;
  const again = decideFrom(decided, { ...basis, desired, constraints: { ...basis.constraints, reserved: room } });
  const replicas = Math.max(0, again.decision.floor - basis.settings.base);
  // Its `demand` does not grow, so the pool serves these replicas after every paid forecast, as it does a buffer.
  return { ...member, decided: again, replicas, demand: Math.min(demand, replicas) };
}

/** Offers each member in turn the reserved GPUs that no other member runs on, or has a floor on. */
export async function withReservedGpus(
  cluster: Cluster,
  pool: Pool,
  members: readonly Member[],
  others: readonly TargetObject[],
): Promise<readonly Member[]> {
  const { reserved } = pool;
  if (!reserved) return members;
  const objects = [...members.map(({ decided }) => decided.object), ...others];
  const taken = await Promise.all(objects.map(async (object) => (await readGpus(cluster, object)).inUse));
  const take = (member: Member, index: number): Member => {
    if (!member.observing) taken[index] = Math.max(taken[index] ?? 0, member.decided.decision.floor * member.gpus);
    return member;
  };
  return members.map(take).map((member, index) => {
    const { basis } = member.decided;
    const room = Math.floor((reserved - sum(taken.with(index, 0))) / member.gpus);
    return basis && member.gpus > 0 && room > 0 ? take(decideWithin(pool, member, basis, room), index) : member;
  });
}
