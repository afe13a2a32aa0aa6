import { isSized, readFleet } from "../fleet/fleet.ts";
import type { Series } from "../series/series.ts";
import { weightedMedian } from "../series/statistics.ts";
import { HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import type { Decision } from "./decision.ts";
import { type Estimate, estimateAt } from "./estimate.ts";
import { explain } from "./explain.ts";
import { type Model, policyFor } from "./fit/model.ts";
import { type PolicySetting, withholdsFloor } from "./policy.ts";
import { type Recommendation, recommend, SLIVER } from "./recommend.ts";
import { type Memory, type Support, stabilize } from "./stabilize.ts";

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

const NO_FLOOR: Recommendation = { scaleUp: 0, scaleDown: 0 };

/** What the forecast and the observed demand call for at one setting, before the buffer. Undefined when nothing does. */
export function recommendAt({ basis, newest }: Estimate, setting: PolicySetting): Recommendation | undefined {
  if (basis.kind !== "forecast") return basis.kind === "nothing" ? undefined : basis.recommendation;
  const { scaleUp, scaleDown } = recommend(basis.outlook, setting);
  const { afterPeak } = basis;
  if (afterPeak === undefined) return { scaleUp, scaleDown: Math.max(scaleDown, Math.ceil(newest - SLIVER)) };
  return { scaleUp: Math.min(scaleUp, afterPeak), scaleDown: Math.min(scaleDown, afterPeak) };
}

function usualDemand({ ahead }: Estimate, settings: Settings): Support["unseen"] {
  const { throughput } = readFleet(settings);
  const median = (key: "before" | "peak"): number =>
    weightedMedian(ahead?.forecast.mixture ?? [], (each) => each[key]) ** 2 / throughput || 0;
  return { before: median("before"), peak: median("peak") };
}

type Tick = Pick<DecideInput, "settings" | "memory" | "queue" | "now">;

/** Adds the buffer to a recommendation, and holds back a fall. The `held` of the result is the desired replicas. */
export function settle(estimate: Estimate, planned: Recommendation | undefined, tick: Tick): Memory {
  const { settings, memory, queue, now } = tick;
  const { buffer, quietWindow } = settings;
  const recommended = planned ?? NO_FLOOR;
  const buffered = (replicas: number): number => Math.max(replicas, Math.ceil(estimate.demand - SLIVER)) + buffer;
  const withBuffer =
    buffer > 0 ? { scaleUp: buffered(recommended.scaleUp), scaleDown: buffered(recommended.scaleDown) } : recommended;
  const { busy, busyLimit } = workInFlight(queue, settings);
  // A queue that can be read, and is empty, is quiet.
  const isStale = planned !== undefined && !estimate.isFresh && (!queue || busy > 0);
  const unseen = isStale ? usualDemand(estimate, settings) : undefined;
  return stabilize(memory, withBuffer, { quietWindow, busy, busyLimit, unseen }, now);
}

/** The part of a decision that depends on the late cost. */
export function applyPolicy(estimate: Estimate, tick: Tick): Memory {
  const policy = policyFor(estimate.model, tick.settings);
  const isWithheld = estimate.ahead && withholdsFloor(policy, estimate.ahead.forecast);
  const planned = isWithheld ? undefined : recommendAt(estimate, policy.setting);
  return settle(estimate, planned, tick);
}

/** The floor for one tick, and why. The memory goes to the next tick. */
export function decide(input: DecideInput): { decision: Decision; memory: Memory } {
  const estimate = estimateAt(input.model, input.recent, input.settings, input.now);
  const memory = applyPolicy(estimate, input);
  return { decision: explain(estimate, memory, input.settings), memory };
}
