import { readFleet, type Sized } from "../fleet/fleet.ts";
import { readRequestSize } from "../fleet/request-size.ts";
import type { Forecast } from "../forecast/forecast.ts";
import { EARLY_SHARE } from "../forecast/forecasters.ts";
import { studentShareBelow } from "../series/statistics.ts";
import type { Sizing } from "./fit/sizing.ts";
import { isCarried } from "./load.ts";
import type { PolicySetting } from "./policy.ts";

/** Demand this little above a whole replica is rounding, or the packing of history. */
export const SLIVER = 0.05;

/** A component less likely than this would not sway the most careful setting. */
const MIN_WEIGHT = 2e-5;

/** The highest of a window's several counts lies about this many deviations above their mean. */
const HIGHEST_DEVIATIONS = 1.5;

/** A floor stands under any demand that is this likely. KEDA would hold those replicas too, but for its dips. */
const LIKELY = 0.85;

/**
 * Where the forecast changes each minute, a warm replica is kept at this share of the risk, with this much more
 * headroom, and under demand that is this likely. Otherwise the floor would follow noise.
 */
const KEEP = { risk: 0.4, headroom: 1.05, likely: 0.7 } as const;

/** In replicas: the least floor worth raising to, and the most that is worth keeping once it is warm. */
export interface Recommendation {
  scaleUp: number;
  scaleDown: number;
}

/** One component of a forecast, in square roots of demand. KEDA meets its peak in time while that is under `metUpTo`. */
interface Outcome {
  weight: number;
  peak: number;
  width: number;
  metUpTo: number;
}

/** A forecast, made ready for any setting of the policy. */
export interface Outlook {
  outcomes: readonly Outcome[];
  /** The demand that one replica serves in time. */
  capacity: number;
  /** No floor is above `limit`, and only likely demand takes one past `maxReplicas`. */
  limit: number;
  maxReplicas: number;
  podsPerNode: number;
  /** Whether demand has been seen lately. If not, only the risk of a rise is a reason to raise the floor. */
  isFresh: boolean;
  /** The window is forecast anew for each of its buckets, so a floor could flap. */
  isRolling: boolean;
}

/** How far the highest root of a window stands above the demand that lasts. Counting scatters a root by a half. */
function estimateNoise({ bucketNoise, window: { from, to, step } }: Forecast, settings: Sized): number {
  if (isCarried(readFleet(settings).replica.soloTime, step)) return bucketNoise;
  const counting = 0.5 * Math.sqrt(readRequestSize(settings) / step) * (1 - step / (to - from));
  return bucketNoise + HIGHEST_DEVIATIONS * Math.min(2 * bucketNoise, counting);
}

/**
 * KEDA has replicas Ready for the demand that comes before the window, and for its own headroom above that. So only a
 * rise past that is a risk. A share of any surprise in the window shows before it, and raises both.
 */
export function prepareOutlook(forecast: Forecast, sizing: Sizing, limit: number, settings: Sized): Outlook {
  const { mixture, window, level } = forecast;
  const noise = estimateNoise(forecast, settings);
  const reach = Math.sqrt(sizing.reactiveHeadroom);
  const outcomes: Outcome[] = [];
  for (const { weight, before, peak: highest, width } of mixture) {
    if (weight < MIN_WEIGHT) continue;
    const peak = highest - noise;
    const metUpTo = peak + (reach * (before - noise) - peak) / (1 - EARLY_SHARE * reach);
    outcomes.push({ weight, peak, width, metUpTo });
  }
  return {
    outcomes,
    capacity: sizing.utilization * readFleet(settings).throughput,
    limit: Math.ceil(limit),
    maxReplicas: settings.scaling.maxReplicas,
    podsPerNode: readFleet(settings).nodes?.pods ?? 1,
    isFresh: level !== undefined,
    isRolling: window.to - window.from > window.step,
  };
}

/** The chance that demand passes what `replicas` serve. Where only rises count, it must also pass what KEDA meets. */
function chanceOfMore({ outcomes, capacity }: Outlook, replicas: number, counted: "rises" | "all"): number {
  const served = Math.sqrt(replicas * capacity);
  let chance = 0;
  for (const { weight, peak, width, metUpTo } of outcomes) {
    chance += weight * studentShareBelow(peak - (counted === "rises" ? Math.max(served, metUpTo) : served), width);
  }
  return chance;
}

/** The fewest replicas from `least` to `most` that are enough. The answer is most often near `least`. */
function findFewest(least: number, most: number, isEnough: (replicas: number) => boolean): number {
  for (let stride = 1; least < most; stride *= 2) {
    const tried = Math.min(least + stride - 1, Math.floor((least + most) / 2));
    if (isEnough(tried)) most = tried;
    else least = tried + 1;
  }
  return least;
}

/** The other places on a node are paid for, so a floor that fills half of its last node fills all of it. */
function fillNodes(replicas: number, podsPerNode: number): number {
  return Math.max(replicas, podsPerNode * Math.round(replicas / podsPerNode));
}

/** No floor is under `least`, or under the demand that comes with a chance of `likely`. */
function findFloor(outlook: Outlook, { risk, headroom }: PolicySetting, likely: number, least: number): number {
  const { limit, maxReplicas, podsPerNode } = outlook;
  const cover = (counted: "rises" | "all", chance: number, from: number, to: number): number =>
    findFewest(from, to, (replicas) => chanceOfMore(outlook, (replicas + SLIVER) / headroom, counted) <= chance);
  const floor = cover("rises", risk, cover("all", likely, least, limit), Math.min(limit, maxReplicas));
  // A shortfall is reported, and may spill over, so a wild tail must not take the floor past the maximum.
  return floor < maxReplicas ? Math.min(maxReplicas, fillNodes(floor, podsPerNode)) : cover("all", 0.5, floor, limit);
}

/** The floor policy: `ceil(headroom * quantile / capacity)`. Both results rise as the setting becomes more careful. */
export function recommend(outlook: Outlook, setting: PolicySetting): Recommendation {
  const { risk, headroom } = setting;
  const scaleUp = findFloor(outlook, setting, outlook.isFresh ? LIKELY : 1, 0);
  const scaleDown = outlook.isRolling
    ? findFloor(outlook, { risk: KEEP.risk * risk, headroom: KEEP.headroom * headroom }, KEEP.likely, scaleUp)
    : findFloor(outlook, { risk: Math.sqrt(KEEP.risk) * risk, headroom }, LIKELY, scaleUp);
  return { scaleUp, scaleDown };
}
