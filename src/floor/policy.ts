import * as z from "zod";
import type { Forecast } from "../forecast/forecast.ts";
import { weightedMean } from "../series/statistics.ts";
import { DAY, type Seconds } from "../series/time.ts";
import { DEFAULT_SETTINGS } from "../target/settings.ts";

/** One setting of the floor policy. */
export interface PolicySetting {
  /** The accepted chance that demand rises past the floor within the lead time. */
  risk: number;
  /** Multiplies the replicas that the demand needs. */
  headroom: number;
}

/** Each gives a floor at least as high as the one before. A position between two is a setting between them. */
export const POLICY_SETTINGS: readonly PolicySetting[] = [
  { risk: 0.6, headroom: 0.9 },
  { risk: 0.35, headroom: 0.97 },
  { risk: 0.2, headroom: 1 },
  { risk: 0.11, headroom: 1 },
  { risk: 0.06, headroom: 1.01 },
  { risk: 0.03, headroom: 1.06 },
  { risk: 0.014, headroom: 1.15 },
  { risk: 0.005, headroom: 1.3 },
];

/** The position that suits most targets at a late cost of 1, and how far ten times the late cost moves it. */
const USUAL_POSITION = { atOne: 1, perDecade: 2 } as const;

/** One week can mislead, so a setting n steps from the usual position has its weight cut by e to this times n squared. */
const SHRINKAGE = 0.286;

/** Two simulations of nearly the same floors differ by at least this share of their cost. */
const LEAST_NOISE = 0.007;

/** The best of eight noisy results looks about this many times the noise better than it is. */
const LUCK_OF_BEST = 1.5;

/** A gain or a loss under this share of the bill is noise. */
const MARGIN = 0.005;

/** KEDA keeps up by itself when less than this share of the work is late. */
const HARDLY_LATE = 0.0001;

/** In replica-hours: what was billed, the work that was late, and what floors held above both the base and the load. */
const resultSchema = z.object({
  billedHours: z.number(),
  lateHours: z.number(),
  idleHours: z.number(),
  /** The shared nodes that held its pods at the end. */
  onNodes: z.number().optional(),
});

export type SimulationResult = z.infer<typeof resultSchema>;

export const tuningSchema = z.object({
  span: z.number(),
  until: z.number(),
  workHours: z.number(),
  alone: resultSchema,
  tried: z.array(resultSchema).length(POLICY_SETTINGS.length),
});

/** How the latest history goes in the simulator: with KEDA alone, and at each of `POLICY_SETTINGS`. */
export type Tuning = z.infer<typeof tuningSchema>;

const costAt = (lateCost: number, { billedHours, lateHours }: SimulationResult): number =>
  billedHours + lateCost * lateHours;

function interpolate<T>(list: readonly T[], position: number, read: (item: T) => number): number {
  const [below, above] = [Math.floor(position), Math.ceil(position)].map((index) => read(list[index] as T));
  return (below ?? 0) + ((above ?? 0) - (below ?? 0)) * (position % 1);
}

/**
 * How far chance moves a cost, in replica-hours. A bill curves upward from one setting to the next, so one that stands
 * above the mean of its neighbours shows chance. On shared nodes that is large, since it decides which nodes empty.
 */
function estimateNoise(tried: readonly SimulationResult[]): { noise: number; usual: number } {
  const bills = tried.map(({ billedHours }) => billedHours);
  const bumps = bills.map(
    (bill, index) => bill - ((bills[index - 1] ?? Infinity) + (bills[index + 1] ?? Infinity)) / 2,
  );
  const usual = LEAST_NOISE * Math.min(...tried.map((result) => costAt(DEFAULT_SETTINGS.lateCost, result)));
  return { noise: Math.max(usual, Math.max(...bumps) / 2), usual };
}

/**
 * A mean of the settings' positions, weighted toward the cheapest, since the cheapest alone would jump with a week's
 * noise. A higher late cost never gives a lower position: lateness is made to fall with the position, and the scale of
 * the weights does not depend on the late cost.
 */
function choosePosition(tuning: Tuning | undefined, lateCost: number): number {
  const { atOne, perDecade } = USUAL_POSITION;
  const usual = Math.max(0, Math.min(POLICY_SETTINGS.length - 1, atOne + perDecade * Math.log10(lateCost)));
  if (!tuning || tuning.workHours === 0) return usual;
  const { noise } = estimateNoise(tuning.tried);
  let lateHours = Number.POSITIVE_INFINITY;
  const costs = tuning.tried.map((result, position) => {
    lateHours = Math.min(lateHours, result.lateHours);
    return costAt(lateCost, { ...result, lateHours }) / noise + SHRINKAGE * (position - usual) ** 2;
  });
  const least = Math.min(...costs);
  const weighted = costs.map((cost, position) => ({ position, weight: Math.exp(least - cost) }));
  return Math.min(
    POLICY_SETTINGS.length - 1,
    weightedMean(weighted, ({ position }) => position),
  );
}

/** Why floors are not worth setting. `extra` is what they would have added to KEDA's cost, as a share of it. */
export interface NoBenefit {
  cause: "harm" | "no-need";
  extra: number;
  span: Seconds;
}

/** Undefined when floors pay. They are not blamed for lateness, so what pays at one late cost pays at every higher one. */
function findNoBenefit({ alone, tried, span, workHours }: Tuning, lateCost: number): NoBenefit | undefined {
  if (workHours === 0) return undefined;
  const excess = ({ billedHours, lateHours }: SimulationResult): number =>
    billedHours - alone.billedHours - lateCost * Math.max(0, alone.lateHours - lateHours);
  const { noise, usual } = estimateNoise(tried);
  const best = Math.min(...tried.map(excess));
  const least = best + LUCK_OF_BEST * (noise - usual);
  const extra = best / costAt(lateCost, alone);
  if (least > MARGIN * alone.billedHours) return { cause: "harm", extra, span };
  // Floors that gained nothing on a week with late requests stay on, since a weekly peak is learned only as it recurs.
  const keepsUp = alone.lateHours < HARDLY_LATE * workHours;
  return keepsUp && least > -MARGIN * alone.billedHours ? { cause: "no-need", extra, span } : undefined;
}

/** A week in which KEDA kept up says nothing of a monthly peak. A week in which floors did harm still does. */
export function withholdsFloor({ noBenefit }: Policy, forecast: Forecast): boolean {
  return noBenefit !== undefined && (noBenefit.cause === "harm" || !forecast.monthly);
}

/** What a target's own history and its late cost make of the policy. */
export interface Policy {
  setting: PolicySetting;
  /** Where this is set, there is no floor. */
  noBenefit: NoBenefit | undefined;
  /** The replica-hours a day that such floors kept idle. Undefined until they have been simulated. */
  usualIdleHours: number | undefined;
}

const chosen = new WeakMap<Tuning, Map<number, Policy>>();

/** It is worked out once for each late cost, however many decisions use the tuning. */
export function choosePolicy(tuning: Tuning | undefined, lateCost: number): Policy {
  const known = tuning && chosen.get(tuning)?.get(lateCost);
  if (known) return known;
  const position = choosePosition(tuning, lateCost);
  const policy = {
    setting: {
      risk: Math.exp(interpolate(POLICY_SETTINGS, position, ({ risk }) => Math.log(risk))),
      headroom: interpolate(POLICY_SETTINGS, position, ({ headroom }) => headroom),
    },
    noBenefit: tuning && findNoBenefit(tuning, lateCost),
    usualIdleHours: tuning && (interpolate(tuning.tried, position, ({ idleHours }) => idleHours) * DAY) / tuning.span,
  };
  if (tuning) chosen.set(tuning, (chosen.get(tuning) ?? new Map()).set(lateCost, policy));
  return policy;
}
