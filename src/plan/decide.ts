import type { Decision } from "../model/decision.ts";
import { readFleet } from "../model/fleet.ts";
import type { Settings } from "../model/settings.ts";
import type { Series } from "../series/series.ts";
import { weightedMedian } from "../series/statistics.ts";
import { HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { type Estimate, estimateAt } from "./estimate.ts";
import { explain } from "./explain.ts";
import { type Recommendation, recommend, SLIVER } from "./floor-costs.ts";
import type { Model } from "./model.ts";
import { pricesOf, standDownOf } from "./policy.ts";
import { isSized } from "./reactive.ts";
import { type Memory, type Support, stabilize } from "./stabilize.ts";

export { type Memory, memorySchema } from "./stabilize.ts";

/** Work in flight holds a floor for this many service times, and for this long at least, since they may not be known. */
const LONGEST_WORK = { serviceTimes: 3, least: 15 * MINUTE } as const;

/** How much recent demand a decision wants: the forecast's context, and room for late or long buckets. */
export const RECENT_SPAN: Seconds = 3 * HOUR;

interface Queue {
  waiting: number;
  inFlight: number;
}

export interface DecideInput {
  model: Model | undefined;
  /** Arrivals a second. When it is undefined or stale, the seasonal forecast is used alone. */
  recent: Series | undefined;
  queue?: Queue | undefined;
  settings: Settings;
  /** From the last tick. */
  memory: Memory | undefined;
  now: Instant;
}

function workInFlight(queue: Queue | undefined, settings: Settings): { busy: number; busyLimit: Seconds } {
  if (!queue) return { busy: 0, busyLimit: 0 };
  const [slots, time] = isSized(settings)
    ? [readFleet(settings).concurrency, readFleet(settings).replica.soloTime]
    : [1, settings.serviceTime ?? 0];
  return {
    busy: Math.ceil((queue.waiting + queue.inFlight) / Math.max(1, slots)),
    busyLimit: Math.max(LONGEST_WORK.least, LONGEST_WORK.serviceTimes * time),
  };
}

/** What the forecast and the observed demand call for, before the buffer. Undefined when standing aside. */
function recommendationOf(
  { costs, followed, model, newest, afterPeak }: Estimate,
  settings: Settings,
): Recommendation | undefined {
  const validation = model?.learned?.payoff;
  if (!costs) return followed;
  if (standDownOf(validation, settings)) return undefined;
  const { needed, kept } = recommend(costs, pricesOf(validation, settings));
  if (afterPeak !== undefined) return { needed: Math.min(needed, afterPeak), kept: Math.min(kept, afterPeak) };
  return { needed, kept: Math.max(kept, Math.ceil(newest - SLIVER)) };
}

function usualDemand({ ahead }: Estimate, { throughput = 1 }: Settings): Support["unseen"] {
  const median = (key: "before" | "peak"): number =>
    weightedMedian(ahead?.forecast.mixture ?? [], (each) => each[key]) ** 2 / throughput || 0;
  return { before: median("before"), peak: median("peak") };
}

/** The part of a decision that depends on the late cost. The `held` of its memory is the replicas wanted. */
export function settle(
  estimate: Estimate,
  { settings, memory, queue }: Pick<DecideInput, "settings" | "memory" | "queue">,
): { recommended: Recommendation; memory: Memory } {
  const planned = recommendationOf(estimate, settings);
  const recommended = planned ?? { needed: 0, kept: 0 };
  const { buffer, quietWindow } = settings;
  const buffered = (replicas: number): number => Math.max(replicas, Math.ceil(estimate.demand - SLIVER)) + buffer;
  const withBuffer =
    buffer > 0 ? { needed: buffered(recommended.needed), kept: buffered(recommended.kept) } : recommended;
  const { busy, busyLimit } = workInFlight(queue, settings);
  // A queue that can be read, and is empty, is quiet.
  const isBlind = planned !== undefined && !estimate.isSighted && (!queue || busy > 0);
  const unseen = isBlind ? usualDemand(estimate, settings) : undefined;
  return { recommended, memory: stabilize(memory, withBuffer, { quietWindow, busy, busyLimit, unseen }, estimate.now) };
}

/** The floor for one tick, and why. The memory goes to the next tick. */
export function decide(input: DecideInput): { decision: Decision; memory: Memory } {
  const estimate = estimateAt(input.model, input.recent, input.settings, input.now);
  const { recommended, memory } = settle(estimate, input);
  return { decision: explain(estimate, recommended, memory, input.settings), memory };
}
