import { gpuHours } from "../../fleet/capacity.ts";
import { readFleet, type Sized } from "../../fleet/fleet.ts";
import { Simulation } from "../../fleet/simulate.ts";
import { type Series, seriesEnd, valueAt, within } from "../../series/series.ts";
import { alignDown, DAY, HOUR, type Instant, type Seconds, type TimeRange, WEEK } from "../../series/time.ts";
import { limitFloor, TICK } from "../../target/settings.ts";
import { RECENT_SPAN, recommendAt, settle } from "../decide.ts";
import { type Estimate, estimateAt } from "../estimate.ts";
import { POLICY_SETTINGS, type SimulationResult, type Tuning } from "../policy.ts";
import type { Recommendation } from "../recommend.ts";
import type { Memory } from "../stabilize.ts";
import type { Model } from "./model.ts";
import { plansForNoise } from "./sizing.ts";

/** A shorter simulation is mostly noise. */
const MIN_SPAN: Seconds = 10 * HOUR;

/** For speed, a forecast is made this often, and each minute only where a floor moves by more than this share. */
const STRIDE: Seconds = 4 * TICK;
const SHARP_CHANGE = 0.25;

export interface TuningInput {
  /** With isolated spikes clipped. `load` is the offered load of these arrivals. */
  arrivals: Series;
  load: Series;
  /** To hindcast with. */
  model: Model;
  settings: Sized;
  previous: Tuning | undefined;
}

/** What one tick would have known, and its recommendation with no floor and then at each setting. */
interface Hindcast {
  estimate: Estimate;
  recommendations: (Recommendation | undefined)[];
}

function hindcastAt(now: Instant, { arrivals, model, settings }: TuningInput): Hindcast {
  const estimate = estimateAt(model, within(arrivals, { from: now - RECENT_SPAN, to: now }), settings, now);
  return { estimate, recommendations: [undefined, ...POLICY_SETTINGS.map((each) => recommendAt(estimate, each))] };
}

function differsSharply(before: Hindcast, after: Hindcast): boolean {
  const middle = POLICY_SETTINGS.length >> 1;
  const [first = 0, second = 0] = [before, after].map(({ recommendations }) => recommendations[middle]?.scaleUp);
  return Math.abs(first - second) > 1 + SHARP_CHANGE * Math.min(first, second);
}

/** One floor a minute, by the tick's own steps and within the target's limits: with no forecast, and at each setting. */
function hindcastFloors(input: TuningInput, range: TimeRange): Int32Array[] {
  const { settings, load } = input;
  const columns = [undefined, ...POLICY_SETTINGS].map(() => ({
    floors: new Int32Array((range.to - range.from) / TICK),
    memory: undefined as Memory | undefined,
  }));
  let after = hindcastAt(range.from, input);
  for (let from = range.from; from < range.to; from += STRIDE) {
    const before = after;
    after = hindcastAt(from + STRIDE, input);
    const isSharp = differsSharply(before, after);
    for (let now = from; now < from + STRIDE; now += TICK) {
      const nearest = now - from < STRIDE / 2 ? before : after;
      const { estimate, recommendations } = isSharp && now > from ? hindcastAt(now, input) : nearest;
      // Demand in a gap is not known, so no floor is simulated there.
      const isKnown = valueAt(load, now) >= 0;
      columns.forEach((column, index) => {
        column.memory = settle(estimate, recommendations[index], { settings, memory: column.memory, now });
        const { held } = column.memory;
        column.floors[(now - range.from) / TICK] = isKnown && held > 0 ? limitFloor(held, settings) : 0;
      });
    }
  }
  return columns.map(({ floors }) => floors);
}

/** Each setting keeps the nodes that it had `before`, since a floor can hold thinly filled nodes for days. */
function simulateSettings(input: TuningInput, range: TimeRange, before?: Tuning): Tuning {
  const { arrivals, load, settings } = input;
  const { throughput } = readFleet(settings);
  const demand = within(arrivals, range);
  const work = demand.values.reduce((total, rate) => total + (rate || 0) * demand.step, 0);
  const workHours = gpuHours(settings, work / throughput / HOUR);
  const busy = Int32Array.from({ length: (range.to - range.from) / TICK }, (_, tick) =>
    Math.max(settings.base, Math.ceil(valueAt(load, range.from + tick * TICK) / throughput || 0)),
  );
  const simulation = new Simulation(demand, range, plansForNoise(settings, demand.step) ? 1 : "average");
  const earlier = before ? [before.alone, ...before.tried] : [];
  const [alone, ...tried] = hindcastFloors(input, range).map((floors, column): SimulationResult => {
    const { billedHours, lateShare, onNodes } = simulation.resume(floors, settings, earlier[column]?.onNodes);
    const idleTicks = floors.reduce((total, floor, tick) => total + Math.max(0, floor - (busy[tick] ?? 0)), 0);
    return { billedHours, lateHours: lateShare * workHours, idleHours: (idleTicks * TICK) / HOUR, onNodes };
  });
  return { span: range.to - range.from, until: range.to, workHours, alone: alone as SimulationResult, tried };
}

/** Adds `newer` to `older`, which fades so that the two together stand for a week. */
function join(older: Tuning, newer: Tuning): Tuning {
  const share = Math.min(1, (WEEK - newer.span) / older.span);
  const add = (before: SimulationResult, after: SimulationResult): SimulationResult => ({
    billedHours: share * before.billedHours + after.billedHours,
    lateHours: share * before.lateHours + after.lateHours,
    idleHours: share * before.idleHours + after.idleHours,
    onNodes: after.onNodes,
  });
  return {
    span: share * older.span + newer.span,
    until: newer.until,
    workHours: share * older.workHours + newer.workHours,
    alone: add(older.alone, newer.alone),
    tried: newer.tried.map((result, index) => add(older.tried[index] as SimulationResult, result)),
  };
}

/**
 * Simulates the last week at each setting, or as much of it as had a day behind it. What `previous` has simulated is
 * not run again. The range is of whole hours, so the minute at which a history starts or a fit runs changes little.
 */
export function tune(input: TuningInput): Tuning | undefined {
  const { arrivals, previous } = input;
  const to = alignDown(seriesEnd(arrivals), HOUR);
  const from = Math.max(to - WEEK, alignDown(arrivals.start + DAY + HOUR, HOUR));
  if (previous && previous.until > from && previous.until <= to) {
    return previous.until === to
      ? previous
      : join(previous, simulateSettings(input, { from: previous.until, to }, previous));
  }
  return to - from < MIN_SPAN ? undefined : simulateSettings(input, { from, to });
}
