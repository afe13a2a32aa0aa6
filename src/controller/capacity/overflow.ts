import { findThroughput } from "../../fleet/fleet.ts";
import { decide } from "../../floor/decide.ts";
import type { Decision } from "../../floor/decision.ts";
import type { Instant } from "../../series/time.ts";
import { countUsableReplicas } from "../../target/scaling.ts";
import { computeLeadTime, type Settings } from "../../target/settings.ts";
import type { ControllerState } from "../state-store.ts";
import type { Facts } from "../tick/gather.ts";

/** A target that spills, as it was decided in this tick. */
export interface OverflowSource {
  decision: Decision;
  saved: ControllerState | undefined;
  basis: (Facts & { overflowSources: readonly OverflowSource[]; busy: number }) | undefined;
}

type Working = OverflowSource & { basis: NonNullable<OverflowSource["basis"]> };

/** The sources that count. One in observe mode counts only if the destination is in observe mode too. */
function filterSources({ target }: Facts, sources: readonly OverflowSource[]): Working[] {
  return sources.filter((source): source is Working => {
    const mode = source.basis?.target.annotations.mode;
    return mode === "active" || (mode !== undefined && target.annotations.mode === "observe");
  });
}

const demandKey = ({ seen }: Facts): string => JSON.stringify(seen.source ?? null);

/** Whether the destination has no demand, or reads the same as one of its sources. It then warms only for overflow. */
function sharesDemand(facts: Facts, sources: readonly Working[]): boolean {
  return !facts.seen.source || sources.some(({ basis }) => demandKey(basis) === demandKey(facts));
}

/** The replicas that a source can count on, up to `until`. */
function findCapacity({ basis: { target, settings, seen }, saved }: Working, now: Instant, until: Instant): number {
  const { awaited, pooled } = saved ?? {};
  const ready = seen.workload?.status.readyReplicas ?? Number.POSITIVE_INFINITY;
  const overdue = awaited && ready < awaited.floor && now >= (awaited.dueAt ?? awaited.readyBy);
  return Math.min(
    countUsableReplicas(settings.scaling),
    overdue || target.pause.raising ? ready : Number.POSITIVE_INFINITY,
    pooled && pooled.from <= until && now < pooled.to ? pooled.floor : Number.POSITIVE_INFINITY,
  );
}

/** A source's peak demand within the destination's lead time, since it is the destination that must be warm. */
function demandOn({ basis, decision }: Working, destination: Settings, now: Instant): number {
  const { settings, seen, fit } = basis;
  const sources = filterSources(basis, basis.overflowSources);
  const spilled = sumUnserved(sources, (source) => demandOn(source, destination, now), destination, now);
  const overridden = decision.steps?.some(({ cause }) => cause === "hold" || cause === "scale");
  const asked = overridden ? decision.wanted * (findThroughput(settings) ?? 0) : 0;
  if (sources.length > 0 && sharesDemand(basis, sources)) return Math.max(asked, spilled);
  const { coldStart, coldStartRange, warmUp } = destination;
  const input = { model: fit.fit?.model, recent: seen.recent, memory: undefined, now };
  const { expected } = decide({ ...input, settings: { ...settings, coldStart, coldStartRange, warmUp } }).decision;
  return Math.max(asked, spilled, expected?.p50 ?? 0);
}

/** The demand that the sources cannot serve. Sources that read the same demand add up their capacity. */
function sumUnserved(
  sources: readonly Working[],
  findDemand: (source: Working) => number,
  destination: Settings,
  now: Instant,
): number {
  const byDemand = new Map<string, { demand: number; capacity: number }>();
  for (const source of sources) {
    const { seen, target, settings } = source.basis;
    const throughput = findThroughput(settings);
    if (throughput === undefined) continue;
    const key = seen.source ? demandKey(source.basis) : target.id;
    const { demand = 0, capacity = 0 } = byDemand.get(key) ?? {};
    const own = findCapacity(source, now, now + computeLeadTime(destination)) * throughput;
    byDemand.set(key, { demand: Math.max(demand, findDemand(source)), capacity: capacity + own });
  }
  return [...byDemand.values()].reduce((sum, { demand, capacity }) => sum + Math.max(0, demand - capacity), 0);
}

/** A target's desired replicas, and its replicas that have work. */
export interface Load {
  desired: Decision;
  busy: number;
}

/** Adds its sources' overflow to a target's `own` load. Overflow has no quiet window, so this floor falls before theirs. */
export function withSpill(facts: Facts, own: Load, all: readonly OverflowSource[], now: Instant): Load {
  const { target, settings } = facts;
  const { buffer } = settings;
  const throughput = findThroughput(settings);
  if (all.some(({ decision }) => decision.reason === "failed")) {
    const wanted = Math.min(own.desired.wanted, target.minimum.live ?? 0);
    const message = "A target that spills to this one could not be read, so the floor does not rise";
    return { ...own, desired: { ...own.desired, wanted, reason: "spill-over", message } };
  }
  const sources = filterSources(facts, all);
  if (sources.length === 0 || throughput === undefined) return own;

  const replicasFor = (findDemand: (source: Working) => number): number =>
    Math.round(sumUnserved(sources, findDemand, settings, now) / throughput);
  const spilled = replicasFor((source) => demandOn(source, settings, now));
  const busy = replicasFor(({ basis }) => basis.busy * (findThroughput(basis.settings) ?? 0));
  const shared = sharesDemand(facts, sources);
  // The destination's own history already includes past overflow, so it takes the larger of the two, and not their sum.
  if (!shared && own.desired.wanted >= spilled + buffer) return own;
  const names = sources.map(({ basis }) => basis.target.id).join(", ");
  const found =
    spilled > 0
      ? `Expecting work for ${spilled} more ${spilled === 1 ? "replica" : "replicas"} than ${names} can run`
      : `Nothing is expected that ${names} cannot serve`;
  const message = buffer > 0 ? `${found}; keeping a buffer of ${buffer}` : found;
  return {
    desired: { ...own.desired, wanted: spilled + buffer, reason: "spill-over", message },
    busy: shared ? busy : Math.max(busy, own.busy),
  };
}
