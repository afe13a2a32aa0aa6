import { LRUCache } from "lru-cache";
import { Random } from "../series/random.ts";
import type { Settings } from "../target/settings.ts";
import { readFleet, slowedBy } from "./fleet.ts";
import { STEP } from "./requests/queue.ts";
import { withoutAutoscaler } from "./simulate.ts";
import { followsEachRequest, ScaledWorkload } from "./workload.ts";

/** A trial lasts this many request times, and within these numbers of steps. */
const TRIAL = { requestTimes: 600, leastSteps: 3000, mostSteps: 20_000 } as const;
const HALVINGS = 8;

/** The simulator cannot see a wait within one of its steps, so a trial slows time until a request spans this many. */
const STEPS_A_REQUEST = 4;

/** The late share at each load that was tried. Every search and every daily fit of a target asks for the same fleets. */
const trials = new LRUCache<string, Map<number, number>>({
  max: 100,
  memoMethod: (): Map<number, number> => new Map(),
});

/** The share of requests that are late when `replicas` meet random arrivals of `load` for each of them. */
function simulateLevelLoad(settings: Settings, replicas: number, load: number): number {
  const fleet = readFleet(settings);
  const { replica, requestRate } = fleet;
  const mean = load * replicas * requestRate * STEP;
  const steps = Math.min(TRIAL.mostSteps, Math.max(TRIAL.leastSteps, (TRIAL.requestTimes * replica.soloTime) / STEP));
  const eachRequest = followsEachRequest(fleet, replicas * requestRate * STEP);
  const workload = new ScaledWorkload(settings, 0, replicas, { seed: 1, eachRequest });
  const random = new Random(0);
  for (let step = 0; step < steps; step++) workload.step(random.poisson(mean) / STEP);
  return workload.outcome().lateShare;
}

/**
 * The offered load that each of `replicas` carries with `lateShare` of random arrivals late, from 0 to 1. Times the
 * fleet's `requestRate`, it is the rate at which a replica keeps both limits. It takes some milliseconds.
 */
export function safeUtilization(settings: Settings, lateShare: number, replicas = 1): number {
  const { replica, router, slowBatch } = readFleet(settings);
  // Behind a random router, each pod fares as it would alone.
  const size = router === "random" ? 1 : Math.max(1, Math.round(replicas));
  const factor = Math.max(1, (STEPS_A_REQUEST * STEP) / replica.soloTime);
  const { maxWait, maxTokenTime, timeout } = settings;
  const fixed = {
    ...withoutAutoscaler(slowedBy(factor, settings), size),
    base: size,
    maxWait: factor * maxWait,
    timeout: timeout && factor * timeout,
    // Where a request alone misses the limit on tokens, only the waits can tell one load from another.
    maxTokenTime: maxTokenTime && slowBatch >= 1 ? factor * maxTokenTime : undefined,
  };
  const tried = trials.memo(JSON.stringify(fixed));
  let [low, high] = [0, 1];
  for (let halving = 0; halving < HALVINGS; halving++) {
    const load = (low + high) / 2;
    const late = tried.get(load) ?? simulateLevelLoad(fixed, size, load);
    tried.set(load, late);
    if (late > lateShare) high = load;
    else low = load;
  }
  return (low + high) / 2;
}

/** A larger fleet is given the headroom of this one, since a trial cannot measure a difference. */
const LARGEST_TRIAL = 256;

/**
 * From an offered load to the replicas that serve it with `lateShare` late. Not rounded. On one queue a larger fleet
 * needs less headroom, so fleets of 1, 2, 4 and so on are simulated on first use, and other sizes are interpolated.
 */
export function simulateStaffing(settings: Settings, lateShare: number): (load: number) => number {
  const tried: number[] = [];
  const utilizationAt = (doublings: number): number =>
    (tried[doublings] ??= safeUtilization(settings, lateShare, 2 ** doublings));
  return (load) => {
    const isPooled = readFleet(settings).router !== "random";
    const doublings = isPooled ? Math.log2(Math.min(LARGEST_TRIAL, load + 1)) : 0;
    const [below, share] = [Math.floor(doublings), doublings % 1];
    return load / ((1 - share) * utilizationAt(below) + (share && share * utilizationAt(below + 1)));
  };
}

/** A replica keeps its limits while no more than this share of its requests are late. */
export const TOLERATED_LATENESS = 0.05;

/**
 * The replica-hours that it takes to serve `loadHours` of offered load, by which late work is priced. A batching server
 * is counted at the rate at which it keeps its limits, since no owner can run it faster.
 */
export function gpuHours(settings: Settings, loadHours: number): number {
  const isBatching = readFleet(settings).replica.slowdown > 0;
  return isBatching ? loadHours / safeUtilization(settings, TOLERATED_LATENESS) : loadHours;
}
