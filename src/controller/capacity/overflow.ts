import { decide } from "../../floor/decide.ts";
import type { Decision } from "../../floor/decision.ts";
import type { Instant } from "../../series/time.ts";
import { leadTimeOf, type Settings } from "../../target/settings.ts";
import type { WatchNotes } from "../state-store.ts";
import type { Facts } from "../tick/gather.ts";

/** A target that spills, as it was decided in this tick. */
export interface Feeder {
  decision: Decision;
  notes: WatchNotes | undefined;
  basis: (Facts & { feeders: readonly Feeder[]; busy: number }) | undefined;
}

type Working = Feeder & { basis: NonNullable<Feeder["basis"]> };

/** A feeder that is only observed must not move a real floor. */
function workingFeeders({ target }: Facts, feeders: readonly Feeder[]): Working[] {
  return feeders.filter((feeder): feeder is Working => {
    const mode = feeder.basis?.target.annotations.mode;
    return mode === "active" || (mode !== undefined && target.annotations.mode === "observe");
  });
}

const sourceKey = ({ seen }: Facts): string => JSON.stringify(seen.source ?? null);

/** A target that counts the same arrivals as its feeder would otherwise warm for all of them a second time. */
function sharesDemand(facts: Facts, feeders: readonly Working[]): boolean {
  return !facts.seen.source || feeders.some(({ basis }) => sourceKey(basis) === sourceKey(facts));
}

/** The replicas that a feeder can count on, up to `until`. */
function capacityOf({ basis: { target, settings, seen }, notes }: Working, now: Instant, until: Instant): number {
  const { awaited, pooled } = notes ?? {};
  const ready = seen.workload?.status.readyReplicas ?? Number.POSITIVE_INFINITY;
  const overdue = awaited && ready < awaited.floor && now >= (awaited.dueAt ?? awaited.readyBy);
  return Math.min(
    settings.scaling.maxReplicas,
    overdue || target.pause.raising ? ready : Number.POSITIVE_INFINITY,
    pooled && pooled.from <= until && now < pooled.to ? pooled.floor : Number.POSITIVE_INFINITY,
  );
}

/** The most demand expected of a feeder within the lead time of the `taker`, which is the one that must be warm. */
function demandOn({ basis, decision }: Working, taker: Settings, now: Instant): number {
  const { settings, seen, fit } = basis;
  const feeders = workingFeeders(basis, basis.feeders);
  const spilled = beyond(feeders, (feeder) => demandOn(feeder, taker, now), taker, now);
  const overridden = decision.steps?.some(({ cause }) => cause === "hold" || cause === "scale");
  const asked = overridden ? decision.wanted * (settings.throughput ?? 0) : 0;
  if (feeders.length > 0 && sharesDemand(basis, feeders)) return Math.max(asked, spilled);
  const { coldStart, coldStartRange, warmUp } = taker;
  const input = { model: fit.fit?.model, recent: seen.recent, memory: undefined, now };
  const { expected } = decide({ ...input, settings: { ...settings, coldStart, coldStartRange, warmUp } }).decision;
  return Math.max(asked, spilled, expected?.p50 ?? 0);
}

/** The demand that the feeders cannot serve. Those with one source serve it together. */
function beyond(
  feeders: readonly Working[],
  demandOf: (feeder: Working) => number,
  taker: Settings,
  now: Instant,
): number {
  const sources = new Map<string, { demand: number; capacity: number }>();
  for (const feeder of feeders) {
    const { seen, target, settings } = feeder.basis;
    if (settings.throughput === undefined) continue;
    const key = seen.source ? sourceKey(feeder.basis) : target.id;
    const { demand = 0, capacity = 0 } = sources.get(key) ?? {};
    const own = capacityOf(feeder, now, now + leadTimeOf(taker)) * settings.throughput;
    sources.set(key, { demand: Math.max(demand, demandOf(feeder)), capacity: capacity + own });
  }
  return [...sources.values()].reduce((sum, { demand, capacity }) => sum + Math.max(0, demand - capacity), 0);
}

/** A target's wish, and its replicas that have work. */
export interface Load {
  wish: Decision;
  busy: number;
}

/** Adds to a target's `own` load what its feeders cannot take. It keeps no memory, so it is released before they are. */
export function withSpill(facts: Facts, own: Load, all: readonly Feeder[], now: Instant): Load {
  const { target, settings } = facts;
  const { throughput, buffer } = settings;
  if (all.some(({ decision }) => decision.reason === "failed")) {
    const wanted = Math.min(own.wish.wanted, target.minimum.live ?? 0);
    const message = "A target that spills to this one could not be read, so the floor does not rise";
    return { ...own, wish: { ...own.wish, wanted, reason: "spill-over", message } };
  }
  const feeders = workingFeeders(facts, all);
  if (feeders.length === 0 || throughput === undefined) return own;

  const replicasFor = (demandOf: (feeder: Working) => number): number =>
    Math.round(beyond(feeders, demandOf, settings, now) / throughput);
  const spilled = replicasFor((feeder) => demandOn(feeder, settings, now));
  const busy = replicasFor(({ basis }) => basis.busy * (basis.settings.throughput ?? 0));
  const shared = sharesDemand(facts, feeders);
  // Demand of its own has the overflow of past days in it already, so the two are not added.
  if (!shared && own.wish.wanted >= spilled + buffer) return own;
  const names = feeders.map(({ basis }) => basis.target.id).join(", ");
  const found =
    spilled > 0
      ? `Expecting ${spilled} ${spilled === 1 ? "replica's" : "replicas'"} worth more than ${names} can serve`
      : `Nothing is expected that ${names} cannot serve`;
  const message = buffer > 0 ? `${found}; keeping a buffer of ${buffer}` : found;
  return {
    wish: { ...own.wish, wanted: spilled + buffer, reason: "spill-over", message },
    busy: shared ? busy : Math.max(busy, own.busy),
  };
}
