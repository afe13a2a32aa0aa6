import { isSized, readFleet } from "../fleet/fleet.ts";
import { applyPolicy, RECENT_SPAN } from "../floor/decide.ts";
import type { Decision } from "../floor/decision.ts";
import { describeDecision } from "../floor/describe.ts";
import { type Estimate, estimateAt } from "../floor/estimate.ts";
import { explain } from "../floor/explain.ts";
import { type FitInput, fitModel } from "../floor/fit/fit.ts";
import { type Model, policyFor } from "../floor/fit/model.ts";
import { countBusyReplicas, type IdleTally, tallyIdleSpending, withIdle } from "../floor/idle-budget.ts";
import { readFloorLimits, resolve } from "../floor/resolve.ts";
import type { Memory } from "../floor/stabilize.ts";
import { summarize } from "../forecast/summary.ts";
import { type Series, within } from "../series/series.ts";
import { HOUR, type Seconds, type TimeRange } from "../series/time.ts";
import { type Settings, TICK } from "../target/settings.ts";

export interface ReplayInput extends Pick<FitInput, "priors"> {
  history: Series;
  range: TimeRange;
  settings: Settings;
  lateCosts: readonly number[];
  /** `column` is the index of the late cost. */
  onDecision?: (column: number, decision: Decision) => void;
  /** Like `onDecision`, but with only the recommended floor. Writing the messages takes most of a replay's time. */
  onRecommendation?: (column: number, wanted: number, estimate: Estimate) => void;
  /**
   * While forewarm recommends no floor, gives `idleReplicas` in place of the base. A `Simulation` can then tell an idle
   * target from one that is pre-warmed to its base.
   */
  showsIdle?: boolean | undefined;
  /** Called at each fit, with the share of the range that is done. */
  onProgress?: (share: number) => void;
}

/** What the last tick left for the next, at one late cost. */
export interface Carried {
  live: number;
  memory: Memory | undefined;
  tally: IdleTally | undefined;
}

/** While demand cannot be read, past days say how many replicas have work, as they do in the service. */
function usualWhileStale({ ahead, isFresh }: Estimate, settings: Settings): number | undefined {
  if (!ahead || isFresh || !isSized(settings)) return undefined;
  return summarize(ahead.past, ahead.forecast).usual / readFleet(settings).throughput;
}

const ticksIn = ({ from, to }: TimeRange): number => Math.max(0, Math.ceil((to - from) / TICK));

/** `range` in pieces of `span`. The last may be shorter. */
export function splitRange({ from, to }: TimeRange, span: Seconds): TimeRange[] {
  return Array.from({ length: Math.max(0, Math.ceil((to - from) / span)) }, (_, piece) => ({
    from: from + piece * span,
    to: Math.min(to, from + (piece + 1) * span),
  }));
}

interface HourlyFits extends Omit<FitInput, "now" | "trained"> {
  range: TimeRange;
  /** One for each hour. */
  trained?: readonly Model[] | undefined;
}

/** The model of each hour of `range`. No fit depends on a decision, so fits can run ahead of them. */
export function fitHourly({ range, previous, trained, ...input }: HourlyFits): Model[] {
  const models: Model[] = [];
  for (const [hour, { from: now }] of splitRange(range, HOUR).entries()) {
    models.push(fitModel({ ...input, now, previous: models.at(-1) ?? previous, trained: trained?.[hour] }));
  }
  return models;
}

/** A part of a replay, with the model of each of its hours. */
export interface ReplaySegment extends ReplayInput {
  models: readonly Model[];
  /** From the segment before, for each late cost. */
  carried: readonly Carried[];
}

export function replaySegment(input: ReplaySegment): { floors: Int32Array[]; carried: Carried[] } {
  const { history, range, settings, lateCosts, models, carried, onDecision, onRecommendation } = input;
  const ticks = ticksIn(range);
  const idleReplicas = input.showsIdle ? settings.scaling.idleReplicas : undefined;
  const limits = readFloorLimits(settings);
  const columns = lateCosts.map((lateCost, index) => ({
    settings: { ...settings, lateCost },
    floors: new Int32Array(ticks),
    usual: undefined as number | undefined,
    live: carried[index]?.live ?? limits.base,
    memory: carried[index]?.memory,
    tally: carried[index]?.tally,
  }));
  let model: Model | undefined;
  for (let tick = 0; tick < ticks; tick++) {
    const now = range.from + tick * TICK;
    if ((tick * TICK) % HOUR === 0) {
      model = models[(tick * TICK) / HOUR];
      for (const column of columns) column.usual = policyFor(model, column.settings).usualIdleHours;
    }
    // These are the steps of `decide`, with the one that all late costs share taken once.
    const estimate = estimateAt(model, within(history, { from: now - RECENT_SPAN, to: now }), settings, now);
    const busy = countBusyReplicas({ recent: history, usual: usualWhileStale(estimate, settings), settings, now });
    columns.forEach((column, index) => {
      const { live, usual } = column;
      const memory = applyPolicy(estimate, { settings: column.settings, memory: column.memory, now });
      const { spending: idle, tally } = tallyIdleSpending(column.tally, {
        settings: column.settings,
        usual,
        busy,
        now,
      });
      const resolution = resolve({ wanted: memory.held }, { limits, live, idle, acting: [] }, now);
      column.memory = memory;
      column.tally = withIdle(tally, resolution);
      column.live = resolution.floor;
      column.floors[tick] = memory.held > 0 ? resolution.floor : (idleReplicas ?? resolution.floor);
      onRecommendation?.(index, memory.held, estimate);
      onDecision?.(index, describeDecision(explain(estimate, memory, column.settings), resolution, { idle }, settings));
    });
  }
  return {
    floors: columns.map(({ floors }) => floors),
    carried: columns.map(({ live, memory, tally }) => ({ live, memory, tally })),
  };
}

/** For each late cost, the floor that the service would have set each minute, knowing only what was visible then. */
export function replay(input: ReplayInput): Int32Array[] {
  const { history, range, settings, lateCosts, priors, onProgress } = input;
  const columns = lateCosts.map(() => new Int32Array(ticksIn(range)));
  let [models, carried]: [Model[], Carried[]] = [[], []];
  for (const hour of splitRange(range, HOUR)) {
    const tick = (hour.from - range.from) / TICK;
    models = fitHourly({ history, range: hour, settings, priors, previous: models.at(-1) });
    onProgress?.(tick / ticksIn(range));
    const segment = replaySegment({ ...input, range: hour, models, carried });
    for (const [column, floors] of segment.floors.entries()) columns[column]?.set(floors, tick);
    carried = segment.carried;
  }
  return columns;
}
