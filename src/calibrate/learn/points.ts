// Turns pods' windows into the points of a curve, as a load test's steps are.
import { POD_WINDOW, type PodWindow, waitedThroughout } from "../../demand/pod-history.ts";
import { type Tokens, weighTokens } from "../../demand/tokens.ts";
import { sum, totalWeight, weightedMean, weightedMedian } from "../../series/statistics.ts";
import { hasBacklog, type Point } from "../curve.ts";

/** Windows are pooled until they hold this many requests, so that chance moves a point by about 7%. */
const POOLED_REQUESTS = 200;
/** Backlogs are rare and tell the most, so this many requests in all make a point of them. */
const BACKLOG_REQUESTS = 50;
/** Above this share, it is the KV cache that limits the batch. */
const CACHE_BOUND = 0.9;
/** With more requests than that needs, there are this many points below the limit, and this many at it. */
const [OPEN_POINTS, FULL_POINTS] = [30, 10];

export type Window = PodWindow & { weight: number };

/** Each window's weight is the requests that ended in it. */
export const weigh = (window: PodWindow): Window => ({ ...window, weight: (window.completions ?? 0) * POD_WINDOW });

/** A request also waits for the step that is running, so a pod with room has some waiting. */
export const isUnqueued = ({ waiting = 0 }: PodWindow): boolean => waiting < 0.5;

function isFull(window: Window): boolean {
  const { running, leastWaiting = 0, waiting = leastWaiting, weight } = window;
  return waitedThroughout(window) && hasBacklog({ running, waiting, weight, completions: 0 });
}

/** The tokens in a mean request. They are NaN where the server does not count them. */
export function findMeanRequest(windows: readonly Window[]): Tokens {
  const counted = windows.filter(({ promptRate, outputRate }) => promptRate && outputRate);
  const add = (field: "completions" | "promptRate" | "outputRate"): number =>
    sum(counted.map((each) => each[field] ?? 0));
  return { prompt: add("promptRate") / add("completions"), output: add("outputRate") / add("completions") };
}

/** Where demand is counted in requests of a given size, completions must be too. */
export function countAs(weights: Tokens | undefined, windows: Window[]): Window[] {
  const size = weights && weighTokens(findMeanRequest(windows), weights);
  return size ? windows.map((window) => ({ ...window, completions: size * (window.completions ?? 0) })) : windows;
}

function pool(windows: readonly Window[], count: number, least: number): Window[][] {
  const size = Math.max(least, totalWeight(windows) / (count + 1));
  const pools: Window[][] = [];
  let [start, weight] = [0, 0];
  windows.forEach((window, index) => {
    weight += window.weight;
    if (weight < size) return;
    pools.push(windows.slice(start, index + 1));
    [start, weight] = [index + 1, 0];
  });
  return pools;
}

function toPoint(windows: readonly Window[]): Point {
  const overTime = (field: "running" | "completions" | "kvUsage"): number =>
    sum(windows.map((window) => window[field] ?? Number.NaN)) / windows.length;
  const [running, completions] = [overTime("running"), overTime("completions")];
  // More requests see the busy moments of a window than its quiet ones.
  const squares = sum(windows.map(({ running, runningVariance = running }) => running ** 2 + runningVariance));
  const unqueued = windows.filter((window) => isUnqueued(window) && window.firstTokenTime);
  return {
    running,
    others: Math.max(0, squares / windows.length / running - 1) || 0,
    completions,
    // Whether a pod was full is told by `overloaded`, since a burst leaves a high mean in a window that was mostly free.
    waiting: 0,
    overloaded: windows.every(isFull),
    workTime: running / completions,
    kvUsage: overTime("kvUsage") || undefined,
    tokenTime: weightedMean(windows, ({ tokenTime = Number.NaN }) => tokenTime) || undefined,
    firstTokenTime: weightedMedian(unqueued, ({ firstTokenTime = Number.NaN }) => firstTokenTime) || undefined,
    weight: totalWeight(windows),
  };
}

/**
 * A backlog's requests may be larger or smaller than usual, so its point is restated in the mean `request`, whose point is `usual`.
 * Its rate comes from counters, and its batch from Little's law: a backlog is short, and a gauge has few scrapes in it.
 */
function toFullPoint(windows: readonly Window[], usual: Point, request: Tokens): Point {
  const [point, own] = [toPoint(windows), findMeanRequest(windows)];
  const cached = ({ prompt, output }: Tokens): number => prompt + output / 2;
  const size = (point.kvUsage ?? 0) > CACHE_BOUND ? cached(own) / cached(request) || 1 : 1;
  const rate = point.completions * (own.output / request.output || 1);
  const slowness = (point.tokenTime ?? Number.NaN) / (usual.tokenTime ?? Number.NaN);
  const workTime = (slowness * usual.running) / usual.completions || point.running / rate;
  const running = size * rate * workTime;
  return { ...point, running, others: Math.max(0, running - 1), completions: size * rate, workTime };
}

export function toPoints(windows: readonly Window[]): Point[] {
  // Ranked by either side of Little's law alone, a pool would hold the windows that chance moved one way.
  const load = ({ running, weight }: Window): number => running * weight;
  const open = windows.filter((window) => !isFull(window) && window.weight > 0).sort((a, b) => load(b) - load(a));
  // A pod that finishes nothing while requests wait has hung, and shows no limit.
  const full = windows.filter((window) => isFull(window) && window.weight > 0).sort((a, b) => b.endedAt - a.endedAt);
  const [usual, request] = [toPoint([...open, ...full]), findMeanRequest(windows)];
  const least = Math.max(BACKLOG_REQUESTS, Math.min(POOLED_REQUESTS, Math.floor(totalWeight(full))));
  return [
    ...pool(open, OPEN_POINTS, POOLED_REQUESTS).map(toPoint),
    ...pool(full, FULL_POINTS, least).map((some) => toFullPoint(some, usual, request)),
  ].sort((a, b) => a.running - b.running);
}
