// Turns pods' windows into the points of a curve, as a load test's steps are.
import type { PodWindow } from "../../demand/pod-history.ts";
import { POD_WINDOW } from "../../demand/pod-history.ts";
import { sum, totalWeight, weightedMean } from "../../series/statistics.ts";
import type { Point } from "../curve.ts";

/** Windows are pooled until they hold this many requests, so that chance moves a point by about 7%. */
const POOLED_REQUESTS = 200;
/** With more requests than that needs, there are this many points below the limit, and this many at it. */
const [OPEN_POINTS, FULL_POINTS] = [30, 10];

export type Window = PodWindow & { weight: number };

/** Each window's weight is the requests that ended in it. */
export const weigh = (window: PodWindow): Window => ({ ...window, weight: (window.completions ?? 0) * POD_WINDOW });

const isFull = ({ leastWaiting = 0 }: Window): boolean => leastWaiting >= 1;

function pool(windows: readonly Window[], count: number): Window[][] {
  const size = Math.max(POOLED_REQUESTS, totalWeight(windows) / (count + 1));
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
  const unqueued = windows.filter(({ waiting }) => waiting === 0);
  return {
    running,
    completions,
    // Whether a pod was full is told by `overloaded`, since a burst leaves a high mean in a window that was mostly free.
    waiting: 0,
    overloaded: windows.every(isFull),
    workTime: running / completions,
    kvUsage: overTime("kvUsage") || undefined,
    tokenTime: weightedMean(windows, ({ tokenTime = Number.NaN }) => tokenTime) || undefined,
    firstTokenTime: weightedMean(unqueued, ({ firstTokenTime = Number.NaN }) => firstTokenTime) || undefined,
    weight: totalWeight(windows),
  };
}

export function toPoints(windows: readonly Window[]): Point[] {
  // Ranked by either side of Little's law alone, a pool would hold the windows that chance moved one way.
  const load = ({ running, weight }: Window): number => running * weight;
  const open = windows.filter((window) => !isFull(window) && window.weight > 0).sort((a, b) => load(b) - load(a));
  // A pod that finishes nothing while requests wait has hung, and shows no limit.
  const full = windows.filter((window) => isFull(window) && window.weight > 0).sort((a, b) => b.endedAt - a.endedAt);
  return [...pool(open, OPEN_POINTS), ...pool(full, FULL_POINTS)].map(toPoint).sort((a, b) => a.running - b.running);
}
