import { Random } from "../series/random.ts";
import type { Settings } from "../target/settings.ts";
import { readFleet, slowedBy } from "./fleet.ts";
import { STEP } from "./requests/queue.ts";
import { withoutAutoscaler } from "./simulate.ts";
import { ScaledWorkload } from "./workload.ts";

/** A trial lasts this many request times, and within these numbers of steps. */
const TRIAL = { requestTimes: 600, leastSteps: 3000, mostSteps: 20_000 } as const;
const HALVINGS = 8;

/** The simulator cannot see a wait within one of its steps, so a trial slows time until a request spans this many. */
const STEPS_A_REQUEST = 4;

/** The share of requests that are late when `replicas` meet random arrivals of `load` for each of them. */
function simulateLevelLoad(settings: Settings, replicas: number, load: number): number {
  const { replica, requestRate, slowBatch } = readFleet(settings);
  const mean = load * replicas * requestRate * STEP;
  const steps = Math.min(TRIAL.mostSteps, Math.max(TRIAL.leastSteps, (TRIAL.requestTimes * replica.soloTime) / STEP));
  const eachRequest = replica.slowdown === 0 && slowBatch > 0 && replicas * requestRate * STEP <= 8;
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
  const stretch = Math.max(1, (STEPS_A_REQUEST * STEP) / replica.soloTime);
  const { maxWait, maxTokenTime, timeout } = settings;
  const fixed = {
    ...withoutAutoscaler(slowedBy(stretch, settings), size),
    base: size,
    maxWait: stretch * maxWait,
    timeout: timeout && stretch * timeout,
    // Where a request alone misses the limit on tokens, only the waits can tell one load from another.
    maxTokenTime: maxTokenTime && slowBatch >= 1 ? stretch * maxTokenTime : undefined,
  };
  let [low, high] = [0, 1];
  for (let halving = 0; halving < HALVINGS; halving++) {
    const load = (low + high) / 2;
    if (simulateLevelLoad(fixed, size, load) > lateShare) high = load;
    else low = load;
  }
  return (low + high) / 2;
}

/** Past this size a fleet needs no less headroom, as far as a trial can tell. */
const LARGEST_TRIAL = 256;

/**
 * From an offered load to the replicas that serve it with `lateShare` late. Not rounded. On one queue a large fleet
 * needs next to no headroom, so sizes that double are tried as they come up, and the others lie between them.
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
 * The replica-hours that `loadHours` of offered load are worth when they are late. A batching server's GPU time for a
 * request is taken at the rate at which it keeps its limits, since no owner can run it faster.
 */
export function gpuHours(settings: Settings, loadHours: number): number {
  const isBatching = readFleet(settings).replica.slowdown > 0;
  return isBatching ? loadHours / safeUtilization(settings, TOLERATED_LATENESS) : loadHours;
}
