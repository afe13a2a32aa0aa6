// Each target of a ranking is simulated alone. This bills those of one pool together.

import { joinByMinute, shareAboveReservation } from "../../capacity/bill.ts";
import { highest, quantile, sum } from "../../series/statistics.ts";
import { HOUR, type Instant, MINUTE } from "../../series/time.ts";
import type { Target } from "../../target/target.ts";
import { formatNumber } from "../../text/format.ts";
import type { Backtest } from "../backtest.ts";
import { isFirm } from "../basis.ts";
import { firmPrice, getResult, type Month, monthly, toDollars } from "./month.ts";
import type { Ranked, Ranking } from "./ranking.ts";

type When = "now" | "after";

/** The shares of the time for which the GPUs in use are given. A reservation is sized from them. */
const TIME_SHARES = { all: 1, threeQuarters: 0.75, half: 0.5, quarter: 0.25, peak: 0 } as const;

/** One target's pods, and the replicas that it pays for, in each minute from `start`. */
export interface Member extends Record<When, { pods: Int32Array; billed: Int32Array }> {
  ranked: Ranked;
  pool: string | undefined;
  /** For each replica. Undefined without the workload, and then taken as 1. */
  gpus: number | undefined;
  podsPerNode: number;
  price: number | undefined;
  start: Instant;
  /** The replica-hours a month that one replica-minute of its period stands for. */
  toMonth: number;
}

export interface PoolUse extends Record<When, Record<keyof typeof TIME_SHARES, number>> {
  /** Undefined for the targets that are in none. */
  pool: string | undefined;
  reserved: number;
  targets: number;
  /** How many of them have no known workload. */
  uncounted: number;
  /** How many have a basis that is assumed or contradicted. */
  doubtful: number;
  /** How many are absent from each minute, because their histories cover other times. */
  missing: number;
  /** The GPUs that are paid for, in the minutes that most targets have. */
  minutes: Record<"times" | When, number[]>;
}

export interface PooledRanking extends Ranking {
  pools: PoolUse[];
}

export function toMember(ranked: Ranked, backtest: Backtest, { annotations, gpus }: Target, price?: number): Member {
  const read = ({ policy }: Month): Member[When] => {
    const { replicas, billed } = getResult(backtest, policy).timeline;
    return { pods: replicas, billed };
  };
  return {
    ranked,
    pool: annotations.pool,
    gpus,
    podsPerNode: backtest.settings.podsPerNode ?? 1,
    price: firmPrice(backtest, { name: ranked.target, price }),
    start: backtest.scored.from,
    toMonth: monthly(backtest, MINUTE / HOUR),
    now: read(ranked.now),
    after: read(ranked.after),
  };
}

const countGpus = ({ gpus = 1 }: Member): number => gpus;

function joinGpus(
  members: readonly Member[],
  of: (member: Member) => ArrayLike<number>,
  join?: typeof Math.max,
): Map<Instant, number> {
  const toGpus = (member: Member): Float64Array => Float64Array.from(of(member), (count) => count * countGpus(member));
  return joinByMinute(
    members.map((member) => ({ start: member.start, values: toGpus(member) })),
    join,
  );
}

/**
 * The replicas that each member pays for. Members of a pool whose nodes hold as many GPUs share them: together they
 * need the nodes that their pods fill, and at least those that any one needs alone. They split the empty places.
 */
function shareNodes(members: readonly Member[], when: When): Map<Member, Float64Array> {
  const bills = new Map(members.map((member) => [member, Float64Array.from(member[when].billed)]));
  const sizeNode = (member: Member): number => member.podsPerNode * countGpus(member);
  const sharing = members.filter(({ pool, podsPerNode }) => pool !== undefined && podsPerNode > 1);
  for (const size of new Set(sharing.map(sizeNode))) {
    const group = sharing.filter((member) => sizeNode(member) === size);
    const used = joinGpus(group, (member) => member[when].pods);
    const apart = joinGpus(group, (member) => member[when].billed);
    const largest = joinGpus(group, (member) => member[when].billed, Math.max);
    for (const member of group) {
      const shared = Float64Array.from(member[when].pods, (pods, minute) => {
        const [filled = 0, alone = 0, least = 0] = [used, apart, largest].map((gpus) =>
          gpus.get(member.start + minute * MINUTE),
        );
        const together = Math.max(least, Math.ceil(filled / size) * size);
        const emptyShare = together < alone ? (together - filled) / (alone - filled) : 1;
        return pods + emptyShare * ((member[when].billed[minute] ?? 0) - pods);
      });
      bills.set(member, shared);
    }
  }
  return bills;
}

/** A target's figures under its pool's `bills`. `shares` has, for each minute, the part of a saving that is not reserved. */
function rebill(member: Member, bills: Record<When, Float64Array>, shares: Float64Array): Ranked {
  const { ranked, price, toMonth } = member;
  const total = (of: (minute: number) => number): number =>
    toMonth * sum(Array.from(shares, (_, minute) => of(minute)));
  const toShared = (when: When): Month => {
    const change = total((minute) => (bills[when][minute] ?? 0) - (member[when].billed[minute] ?? 0));
    const monthlyHours = ranked[when].monthlyHours + change;
    return { ...ranked[when], monthlyHours, monthlyDollars: toDollars(monthlyHours, price) };
  };
  const [now, after] = [toShared("now"), toShared("after")];
  const freed = now.monthlyHours - after.monthlyHours;
  const monthlyHoursSaved = shares.every((share) => share === 1)
    ? freed
    : total((minute) => (shares[minute] ?? 1) * ((bills.now[minute] ?? 0) - (bills.after[minute] ?? 0)));
  const monthlyHoursReserved = freed - monthlyHoursSaved;
  const notes = [
    ...ranked.notes,
    ...(now.monthlyHours < ranked.now.monthlyHours - 1
      ? ["It shares its nodes within its pool. Its own report bills them all to it."]
      : []),
    ...(Math.abs(monthlyHoursReserved) >= 1
      ? [
          `The advice ${monthlyHoursReserved > 0 ? "frees" : "adds"} ${formatNumber(Math.abs(monthlyHoursReserved))} replica-hours a month within the reservation. Its own report prices them, and this ranking does not.`,
        ]
      : []),
  ];
  return {
    ...ranked,
    now,
    after,
    monthlyHoursSaved,
    monthlyHoursReserved,
    monthlySaving: toDollars(monthlyHoursSaved, price),
    notes,
  };
}

function billPool(members: readonly Member[], reserved: number): { targets: Ranked[]; use: PoolUse } {
  const bills = { now: shareNodes(members, "now"), after: shareNodes(members, "after") };
  const getBill = (when: When, member: Member): Float64Array => bills[when].get(member) ?? new Float64Array();
  const before = joinGpus(members, (member) => getBill("now", member));
  const after = joinGpus(members, (member) => getBill("after", member));
  const targets = members.map((member) => {
    const own = { now: getBill("now", member), after: getBill("after", member) };
    const shares = own.now.map((_, minute) => {
      const time = member.start + minute * MINUTE;
      return shareAboveReservation(before.get(time) ?? 0, after.get(time) ?? 0, reserved);
    });
    return rebill(member, own, shares);
  });

  const present = joinByMinute(members.map(({ start, now }) => ({ start, values: now.pods.map(() => 1) })));
  const most = highest([...present.values()]);
  const times = [...present.keys()].filter((time) => present.get(time) === most).sort((a, b) => a - b);
  const atTimes = (gpus: Map<Instant, number>): number[] => times.map((time) => Math.round(gpus.get(time) ?? 0));
  const minutes = { times, now: atTimes(before), after: atTimes(after) };
  const toLevels = (when: When): PoolUse[When] =>
    Object.fromEntries(
      Object.entries(TIME_SHARES).map(([name, share]) => [name, quantile(minutes[when], 1 - share)]),
    ) as PoolUse[When];
  const counts = {
    targets: members.length,
    uncounted: members.filter(({ gpus }) => gpus === undefined).length,
    doubtful: members.filter(({ ranked }) => !isFirm(ranked.basis)).length,
    missing: members.length - most,
  };
  return {
    targets,
    use: { pool: members[0]?.pool, reserved, ...counts, now: toLevels("now"), after: toLevels("after"), minutes },
  };
}

/** If no target names a pool and only one is reserved, all targets are taken to be in it. A target with no GPUs is in none. */
export function billPools(
  all: readonly Member[],
  reserved: ReadonlyMap<string, number> = new Map(),
): { targets: Ranked[]; pools: PoolUse[] } {
  const [only] = reserved.size === 1 && all.every(({ pool }) => pool === undefined) ? reserved.keys() : [];
  const members = all.filter(({ gpus }) => gpus !== 0).map((member) => ({ ...member, pool: member.pool ?? only }));
  const billed = [...new Set(members.map(({ pool }) => pool))].sort().map((name) =>
    billPool(
      members.filter(({ pool }) => pool === name),
      reserved.get(name ?? "") ?? 0,
    ),
  );
  return {
    targets: [
      ...billed.flatMap(({ targets }) => targets),
      ...all.flatMap(({ gpus, ranked }) => (gpus === 0 ? ranked : [])),
    ],
    pools: billed.map(({ use }) => use),
  };
}
