import type { Settings } from "../../target/settings.ts";
import type { KindFacts } from "../facts.ts";
import { loadInReplicas, lowest, type Period, type Point, type Policy, scoreFor } from "../policy.ts";
import { applyStresses } from "../stress.ts";
import { sampleDays } from "./sample.ts";
import { changesBetween, type Knob, listKnobs } from "./tuning.ts";

/** A setting is not worth changing for less than this share of the score. */
const WORTH_A_CHANGE = 0.02;
/** The search first tries this many values across a setting's range, since the score is often flat far from its best. */
const FIRST_LOOKS = 3;
const HIGH_BASES = 3;
const MAX_ROUNDS = 3;
/** Larger than any bill, so that every policy that meets an SLO ranks ahead of every one that misses it. */
const MISSED = 1e30;

export interface Search extends Period {
  /** Each change from these counts slightly against a policy. */
  configured: Settings;
  /**
   * If given, finds the cheapest policy with at most this late share over all days. Otherwise, the lowest score on a
   * sample.
   */
  lateShare?: number | undefined;
  /** The choice is never advised, so it need not hold under stress. */
  isYardstick?: boolean | undefined;
}

/**
 * Ranks policies by their results under stress, because the best settings for an exact model fail when it is slightly
 * off.
 */
function createRanker(search: Search): (policy: Policy) => number {
  const { configured, lateShare: allowed, isYardstick } = search;
  const estimate = sampleDays(search, allowed !== undefined);
  const score = scoreFor(loadInReplicas(search, configured), configured);
  const rank = (point: Point): number => {
    if (allowed === undefined) return score(point);
    return point.lateShare <= allowed ? point.billedHours : MISSED * point.lateShare;
  };
  return (policy) => {
    const cases = isYardstick ? [policy] : applyStresses(policy).map(([, each]) => each);
    const mean = cases.reduce((sum, each) => sum + rank(estimate(each)), 0) / cases.length;
    return mean * (1 + WORTH_A_CHANGE * changesBetween(configured, policy.settings).length);
  };
}

/** The best of `policies`. */
export function choose(search: Search & { policies: readonly Policy[] }): Policy {
  const [first, second] = search.policies;
  return first && !second ? first : lowest(search.policies, createRanker(search));
}

export interface Tuned {
  settings: Settings;
  /** The share by which they seem to lower the score of those that the search began with. */
  gain: number;
}

/**
 * Candidates with a high minimum and the highest thresholds. The two pay only together, so changing one setting at a
 * time would miss them.
 */
function restingOnBase(knobs: readonly Knob[], values: readonly number[]): number[][] {
  const loosest = knobs.map(({ key, worthTrying }, index) =>
    key === "window" || key === "base" ? (values[index] ?? 0) : Math.max(values[index] ?? 0, ...worthTrying),
  );
  const base = knobs.findIndex(({ key }) => key === "base");
  return (knobs[base]?.worthTrying ?? []).slice(-HIGH_BASES).map((value) => loosest.with(base, value));
}

/** The KEDA settings that suit the floors of `start` best. It changes one setting at a time, until no change helps. */
export function tune(search: Search & { start: Policy; kind: KindFacts; bases: readonly number[] }): Tuned {
  const { start, kind, bases } = search;
  const knobs = listKnobs(start.settings, kind, bases);
  const settingsAt = (values: readonly number[]): Settings =>
    knobs.reduce((settings, knob, index) => {
      const value = values[index] ?? knob.value;
      return value === knob.value ? settings : knob.turn(settings, value);
    }, start.settings);
  const rank = createRanker(search);
  const known = new Map<string, number>();
  const rankAt = (values: readonly number[]): number => {
    const result = known.get(values.join()) ?? rank({ floors: start.floors, settings: settingsAt(values) });
    known.set(values.join(), result);
    return result;
  };

  const first = knobs.map(({ value }) => value);
  let best = first;
  const improves = (index: number, values: readonly number[]): boolean => {
    const before = best;
    best = lowest([best, ...values.map((value) => best.with(index, value))], rankAt);
    return best !== before;
  };
  for (let round = 0, before: number[] = []; round < MAX_ROUNDS && best !== before; round++) {
    before = best;
    knobs.forEach(({ value, worthTrying }, index) => {
      const ascending = [...new Set([value, ...worthTrying])].sort((a, b) => a - b);
      const stride = Math.ceil(ascending.length / FIRST_LOOKS);
      const spread = ascending.filter((_, place) => place % stride === stride >> 1);
      improves(index, round === 0 ? spread : [value]);
      const neighbours = (): number[] =>
        ascending.filter((_, place) => [ascending[place - 1], ascending[place + 1]].includes(best[index]));
      while (improves(index, neighbours()));
    });
    if (round === 0) best = lowest([best, ...restingOnBase(knobs, best)], rankAt);
  }
  return { settings: settingsAt(best), gain: 1 - rankAt(best) / rankAt(first) };
}
