import * as z from "zod";
import { readFleet } from "../fleet/fleet.ts";
import type { Series } from "../series/series.ts";
import { DAY, HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { type Settings, TICK } from "../target/settings.ts";

/**
 * The default budget is the idle hours of `usualDays` simulated days, plus a margin for an unusual day: `marginHours` of
 * the highest recent floor, and at least 24 replica-hours. Before the first tuning it is `marginHoursAlone` of that floor.
 */
const DEFAULT = { usualDays: 4, marginHours: 2, marginHoursAlone: 6, leastMargin: 24 } as const;

/** A floor outlives its tick by no more than this, so a longer wait was an outage or a step of the clock. */
const MAX_CHARGE: Seconds = 30 * MINUTE;

/** The idle time of the last day. It is stored each minute, so it is kept short. */
export const idleTallySchema = z.object({
  /** From `at`, a floor of `floor` has kept `idle` replicas idle. */
  at: z.number(),
  idle: z.number(),
  floor: z.number(),
  /** Each is up to an hour: its start and its length in minutes, its idle replica-hours, and its highest floor. */
  stretches: z.array(z.tuple([z.number(), z.number(), z.number(), z.number()])),
});

export type IdleTally = z.infer<typeof idleTallySchema>;

/** The tally brought up to `now`. */
function charged({ at, idle, floor, stretches }: IdleTally, now: Instant): IdleTally["stretches"] {
  const isRecent = (stretch: IdleTally["stretches"][number]): boolean =>
    (stretch[0] + stretch[1]) * MINUTE > now - DAY && stretch[0] * MINUTE < now + DAY;
  const kept = stretches.every(isRecent) ? stretches : stretches.filter(isRecent);
  // When the clock was set back, one tick is taken to have passed.
  const elapsed = now < at ? TICK : Math.min(now - at, MAX_CHARGE);
  if (idle === 0 || elapsed === 0) return kept;
  const [from, to] = [Math.floor((now - elapsed) / MINUTE), Math.ceil(now / MINUTE)];
  const last = kept.at(-1);
  const continues = last !== undefined && last[0] <= from && (to - last[0]) * MINUTE <= HOUR;
  const [start, , hours, highest] = continues ? last : [from, 0, 0, 0];
  const sum = Math.ceil(1000 * (hours + (idle * elapsed) / HOUR)) / 1000;
  return [...(continues ? kept.slice(0, -1) : kept), [start, to - start, sum, Math.max(highest, floor)]];
}

/** In replica-hours. */
export const idleSpendingSchema = z.object({
  budget: z.number(),
  spent: z.number(),
  /** The replicas that have work. */
  busy: z.number(),
});

export type IdleSpending = z.infer<typeof idleSpendingSchema>;

export interface IdleInput {
  settings: Settings;
  /** The replica-hours a day that floors kept idle in the target's own replay. */
  usual?: number | undefined;
  busy: number;
  now: Instant;
}

/** What the last 24 hours have used of the budget, and the tally to which `withIdle` adds this tick's floor. */
export function tallyIdleSpending(
  previous: IdleTally | undefined,
  { settings, usual, busy, now }: IdleInput,
): { spending: IdleSpending; tally: IdleTally } {
  const stretches = previous ? charged(previous, now) : [];
  let [spent, highest] = [0, 0];
  // Taken apart by index, which is several times quicker than as an array.
  for (const { 0: start, 1: length, 2: hours, 3: floor } of stretches) {
    // An hour that is partly older than a day counts in part, so yesterday's pre-warm drops out as today's is charged.
    spent += hours * Math.min(1, (start + length - (now - DAY) / MINUTE) / length);
    highest = Math.max(highest, floor);
  }
  const margin = highest * (usual === undefined ? DEFAULT.marginHoursAlone : DEFAULT.marginHours);
  const budget = settings.idleBudget ?? DEFAULT.usualDays * (usual ?? 0) + Math.max(DEFAULT.leastMargin, margin);
  return { spending: { budget, spent, busy }, tally: { at: now, idle: 0, floor: 0, stretches } };
}

export function withIdle(tally: IdleTally, { floor, idle }: { floor: number; idle: number }): IdleTally {
  return { ...tally, floor, idle };
}

export interface LoadInput {
  recent: Series | undefined;
  queue?: { waiting: number; inFlight: number } | undefined;
  /** The seasonal forecast in replicas, which stands in while demand cannot be read. */
  usual?: number | undefined;
  settings: Settings;
  now: Instant;
}

/** The mean of the visible demand that would still be in service. NaN if none of it is known. */
function demandInService({ recent, settings, now }: LoadInput): number {
  if (!recent) return Number.NaN;
  const { start, step, values } = recent;
  const end = Math.min(values.length, Math.floor((now - settings.metricDelay - start) / step));
  // Two buckets, so that one that comes late is not taken for an outage.
  const span = Math.max(2, Math.ceil((settings.serviceTime ?? 0) / step));
  let [sum, count] = [0, 0];
  for (let i = Math.max(0, end - span); i < end; i++) {
    const rate = values[i] ?? Number.NaN;
    if (rate >= 0) [sum, count] = [sum + rate, count + 1];
  }
  return sum / count;
}

/**
 * The replicas that have work: the lesser of what the demand and the requests in flight show, plus the backlog. Stuck
 * messages would inflate the requests in flight, and a throughput that is too low would inflate the demand.
 */
export function countBusyReplicas(input: LoadInput): number {
  const { queue, usual = 0, settings } = input;
  if (settings.throughput === undefined) return 0;
  const rate = demandInService(input);
  const byDemand = Number.isNaN(rate) ? usual : rate / readFleet(settings).throughput;
  // Some sources never tell what is in flight.
  const working = queue?.inFlight ? Math.min(byDemand, queue.inFlight) : byDemand;
  return Math.ceil(working + (queue?.waiting ?? 0) / (readFleet(settings).requestRate * TICK) - 1e-9);
}
