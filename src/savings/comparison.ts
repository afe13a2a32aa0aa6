import { kedaAlone } from "../backtest/policy.ts";
import { aboveBase, Simulation } from "../fleet/simulate.ts";
import { sum } from "../series/statistics.ts";
import { MINUTE, type TimeRange } from "../series/time.ts";
import type { Mode } from "../target/annotations.ts";
import type { Settings } from "../target/settings.ts";
import { timeAtMinute } from "./record.ts";
import { findBill, type Requests, simulateLateness } from "./recorded-pods.ts";
import type { Segment } from "./segments.ts";

/** Several seeds, because the noise of a single one would be the same for every target, and would add up in a total. */
const SEEDS = { fresh: [1, 3, 5], stale: [7, 9, 11] } as const;

/** One fleet, minute by minute: its pods, the replicas that are paid for, and its requests. */
export interface Side extends Requests {
  pods: Float64Array;
  billed: Float64Array;
}

/** One segment three ways: as it ran, simulated with KEDA alone, and simulated with the recorded floors. */
export interface Comparison {
  segment: Segment;
  mode: Mode;
  /** The minutes that count: those within the range whose demand, floor and pods are known. */
  minutes: number[];
  real: Side;
  /** Each is the mean of its runs. */
  keda: Side;
  forewarm: Side;
  /** What was billed in each run of the fleet that did not exist. */
  runs: Record<keyof typeof SEEDS, Float64Array[]>;
}

function withFreshMetrics(settings: Settings): Settings {
  const triggers = settings.scaling.triggers.map((trigger) => ({ ...trigger, isFresh: true }));
  return { ...settings, scaling: { ...settings.scaling, triggers } };
}

function average(sides: readonly Side[]): Side {
  const mean = (name: keyof Side): Float64Array =>
    Float64Array.from(sides[0]?.[name] ?? [], (_, at) => sum(sides.map((side) => side[name][at] ?? 0)) / sides.length);
  return { pods: mean("pods"), billed: mean("billed"), arrived: mean("arrived"), late: mean("late") };
}

/**
 * How old a scraped metric is when the HPA reads it is not known, and it matters: each second lets a burst's backlog
 * grow, and that backlog holds KEDA's fleet up afterwards. Half of the runs read it fresh, and half 15 seconds old.
 */
export function compareSides(segment: Segment, { from, to }: TimeRange): Comparison[] {
  const { start, mode, settings, demand, floor, replicas } = segment;
  const minutes = [...demand.keys()].filter((minute) => {
    const time = timeAtMinute(segment, minute);
    return time >= from && time < to && [demand, floor, replicas].every((column) => !Number.isNaN(column[minute]));
  });
  const last = minutes.at(-1);
  if (last === undefined || mode === "paused") return [];

  const alone = kedaAlone({ ...settings, base: segment.minimum ?? settings.base }).settings;
  const { billed, emptyShare } = findBill(segment, minutes, mode === "active" ? settings : alone);
  const range = { from: start, to: timeAtMinute(segment, last + 1) };
  const run = (seed: number, floors: ArrayLike<number>, as: Settings): Side => {
    const { timeline } = new Simulation({ start, step: MINUTE, values: demand }, range, seed).runInDetail(floors, as);
    // The record counts pods at the start of a minute, and the simulator at its end.
    const atStart = (values: Int32Array): Float64Array =>
      Float64Array.from(values, (_, minute) => values[Math.max(0, minute - 1)] ?? 0);
    const [pods, places] = [atStart(timeline.replicas), atStart(timeline.billed)];
    const paid = pods.map((count, minute) => count + emptyShare * ((places[minute] ?? 0) - count));
    return { pods, billed: paid, arrived: timeline.arrived, late: timeline.late };
  };
  const runAll = (floors: ArrayLike<number>, as: Settings): Record<keyof typeof SEEDS, Side[]> => ({
    fresh: SEEDS.fresh.map((seed) => run(seed, floors, withFreshMetrics(as))),
    stale: SEEDS.stale.map((seed) => run(seed, floors, as)),
  });
  const [keda, forewarm] = [runAll([], alone), runAll(aboveBase(floor, settings), settings)];
  const { fresh, stale } = mode === "active" ? keda : forewarm;
  return [
    {
      segment,
      mode,
      minutes,
      real: { ...simulateLateness(segment), pods: replicas, billed },
      keda: average(Object.values(keda).flat()),
      forewarm: average(Object.values(forewarm).flat()),
      runs: { fresh: fresh.map((side) => side.billed), stale: stale.map((side) => side.billed) },
    },
  ];
}

/** The two fleets whose difference is the saving. One of them is the real one. */
export function pairSides({ mode, real, keda, forewarm }: Comparison): Record<"keda" | "forewarm", Side> {
  return mode === "active" ? { keda, forewarm: real } : { keda: real, forewarm };
}
