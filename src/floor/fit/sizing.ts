import * as z from "zod";
import { safeUtilization, TOLERATED_LATENESS } from "../../fleet/capacity.ts";
import { readFleet, type Sized } from "../../fleet/fleet.ts";
import { Simulation } from "../../fleet/simulate.ts";
import type { Series } from "../../series/series.ts";
import { quantile } from "../../series/statistics.ts";
import { HOUR, MINUTE, type Seconds } from "../../series/time.ts";
import { DEFAULT_SETTINGS } from "../../target/settings.ts";
import { isCarried } from "../load.ts";

/** Long enough for a trigger that oscillates to do so many times. */
const TRIAL_SPAN: Seconds = 12 * HOUR;

/** A trial has at least this load, which shows an oscillation, and at most this share of the maximum. */
const TRIAL_LOAD = { least: 4, shareOfMaximum: 0.6 } as const;

/** KEDA's own headroom is measured at this quantile of its Ready replicas, minute by minute. */
const UNRELIED = 0.25;

/** KEDA's own headroom is credited up to this, since demand that has only just risen does not have it yet. */
const MOST_HEADROOM = 1.16;

/** A steady floor must lower the cost of level demand by this share for the triggers to count as oscillating. */
const CLEAR_GAIN = 0.15;

export const sizingSchema = z.object({
  /** The share of its throughput at which a replica keeps its limits under random arrivals. */
  utilization: z.number().positive(),
  /** How many times the replicas that level demand needs KEDA keeps Ready by itself. At least 1. */
  reactiveHeadroom: z.number(),
  /** The HPA removes pods until a queue forms, and then adds too many. A floor then pays even on level demand. */
  oscillates: z.boolean(),
});

/** What a simulation of level demand shows about a fleet and its triggers. */
export type Sizing = z.infer<typeof sizingSchema>;

/** From the moment a throughput is known until the next fit. */
export const DEFAULT_SIZING: Sizing = { utilization: 0.9, reactiveHeadroom: 1, oscillates: false };

/** Whether arrivals are simulated as random within a bucket. Buckets over a minute on a shared queue take the mean. */
export function plansForNoise(settings: Sized, step: Seconds): boolean {
  return step <= MINUTE || readFleet(settings).router !== "shared-queue";
}

/** The load that the mean request meets, in replicas. */
function typicalLoad({ values }: Series, throughput: number): number {
  let [sum, squares] = [0, 0];
  for (const rate of values) if (rate > 0) [sum, squares] = [sum + rate, squares + rate * rate];
  return squares / sum / throughput || 0;
}

/** Simulates level demand of the size that is typical of `offered`, with KEDA alone and with a steady floor. */
export function simulateSizing(offered: Series, given: Sized): Sizing {
  const { throughput } = readFleet(given);
  const typical = Math.max(TRIAL_LOAD.least, Math.round(typicalLoad(offered, throughput)));
  const load = Math.min(typical, TRIAL_LOAD.shareOfMaximum * Math.max(1, given.scaling.maxReplicas));
  const isRandom = plansForNoise(given, offered.step);
  // Work that outlasts its bucket is forecast as the slots that it fills, which already has its noise in it.
  const needsSpare = isRandom && !isCarried(readFleet(given).replica.soloTime, offered.step);
  const utilization = needsSpare ? safeUtilization(given, TOLERATED_LATENESS, load + 1) : 1;
  const needed = load / utilization;

  // The base and a schedule hold replicas whatever the demand, which would hide what the triggers do.
  const triggers = given.scaling.triggers.filter(({ signal }) => signal !== "cron");
  const settings = { ...given, base: Math.min(1, given.base), scaling: { ...given.scaling, triggers } };
  const range = { from: 0, to: TRIAL_SPAN };
  const level = { start: 0, step: TRIAL_SPAN, values: Float64Array.of(load * throughput) };
  const simulation = new Simulation(level, range, isRandom ? 1 : "average");
  const alone = simulation.runInDetail([], settings);
  const held = simulation.run(new Int32Array(TRIAL_SPAN / MINUTE).fill(Math.ceil(needed)), settings);
  const [aloneCost = 0, heldCost = 0] = [alone, held].map(
    ({ billedHours, lateShare }) => billedHours + (DEFAULT_SETTINGS.lateCost * lateShare * load * TRIAL_SPAN) / HOUR,
  );
  const ready = quantile([...alone.timeline.ready], UNRELIED);
  const oscillates = heldCost < (1 - CLEAR_GAIN) * aloneCost;
  return {
    utilization,
    reactiveHeadroom: oscillates ? 1 : Math.max(1, Math.min(MOST_HEADROOM, ready / needed)),
    oscillates,
  };
}
