import { findQuantile } from "../forecast/mixture.ts";
import { rangeLength } from "../series/time.ts";
import { limitFloor, type Settings, TICK } from "../target/settings.ts";
import type { Policy } from "./policy.ts";
import { type Carried, type ReplaySegment, replaySegment } from "./replay.ts";

/** From "pre-warm only what pays for itself" to "almost never be late". */
const LATE_COSTS = [1, 3, 10, 30, 100, 300, 1000];

/** The late costs to replay, with the target's own, from the lowest to the highest. */
export function lateCostsFor({ lateCost }: Settings): number[] {
  return [...new Set([...LATE_COSTS, lateCost])].sort((a, b) => a - b);
}

/** What the service decided each minute. */
export interface Replayed {
  /** One for each late cost. */
  floors: Int32Array[];
  /** The floors at the target's own late cost with a base of 0, so that tuning can combine them with any base. */
  baseless: Int32Array;
  /** The most demand expected within a lead time, in arrivals a second. NaN where there was no forecast. */
  expected: { p50: Float64Array; p90: Float64Array };
}

export function replayLateCosts(input: ReplaySegment): Replayed & { carried: Carried[] } {
  const { range, settings, lateCosts } = input;
  const withoutBase = { ...settings, base: 0 };
  const ticks = rangeLength(range) / TICK;
  const baseless = new Int32Array(ticks);
  const expected = { p50: new Float64Array(ticks), p90: new Float64Array(ticks) };
  const segment = replaySegment({
    ...input,
    showsIdle: true,
    onRecommendation: (column, wanted, { now, ahead }) => {
      if (lateCosts[column] !== settings.lateCost) return;
      const tick = (now - range.from) / TICK;
      baseless[tick] = limitFloor(wanted, withoutBase);
      expected.p50[tick] = ahead ? findQuantile(ahead.forecast.mixture, 0.5) ** 2 : Number.NaN;
      expected.p90[tick] = ahead ? findQuantile(ahead.forecast.mixture, 0.9) ** 2 : Number.NaN;
    },
  });
  return { ...segment, baseless, expected };
}

/** The one of `policies` whose late cost is `lateCost`. */
export function atLateCost<P extends Policy>(policies: readonly P[], lateCost: number): P {
  const policy = policies.find(({ settings }) => settings.lateCost === lateCost);
  if (!policy) throw new Error(`No replay has a late cost of ${lateCost}`);
  return policy;
}
