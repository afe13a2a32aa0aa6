import { DEFAULT_SETTINGS } from "../target/settings.ts";
import { hoursAtLateness, latenessAtHours } from "./frontier.ts";
import type { ByPolicy, Point, PolicyName, Score } from "./policy.ts";
import { holdsAgainst, type Stressed } from "./stress.ts";

/** A smaller gain is within the error of a simulation, and not worth running a service for. */
export const WORTHWHILE_GAIN = 0.05;
/** If tuning KEDA alone gets this share of forewarm's gain, the verdict is `tune-keda`. */
const MOST = 2 / 3;
/** A lower late share counts as none: it is within a simulation's noise, and a fixed floor pays dearly to remove it. */
export const NEGLIGIBLE_LATENESS = 0.001;
/** When a fleet at its maximum all the time is this late, the limit matters more than any scaling policy. */
const OVERLOADED_LATENESS = 0.1;

/** A late share is clearly above another when it passes this many times that one, plus this share of all requests. */
const CLEARLY_LATER = { times: 1.25, share: 0.02 };

export function isClearlyLater(point: Pick<Point, "lateShare">, today: Pick<Point, "lateShare">): boolean {
  return point.lateShare > CLEARLY_LATER.times * today.lateShare + CLEARLY_LATER.share;
}

/**
 * Where bursts leave a fleet mostly idle, the work is so small a part of the bill that the score would give up a third
 * of the requests to trim it. Only a late cost that the user has lowered asks for such a trade.
 */
export function isTooLate(point: Point, today: Point, lateCost: number): boolean {
  return lateCost >= DEFAULT_SETTINGS.lateCost && isClearlyLater(point, today);
}

export type VerdictCode = "helps" | "tune-keda" | "no-help" | "over-capacity";

export interface Comparison {
  points: Omit<ByPolicy<Stressed>, "perfect" | "slo">;
  /** Every setting that was run with a fixed floor. */
  kedaAlone: readonly Point[];
  score: Score;
  lateCost: number;
  /** The policy that stands for today. It is the tuned KEDA when the real settings are not known. */
  baseline: "keda" | "keda-tuned";
  /** The static fleet is as large as it may be. */
  isAtMaximum: boolean;
}

export interface Verdict extends Pick<Comparison, "baseline"> {
  code: VerdictCode;
  /** forewarm at its best: with KEDA's settings changed only if that is worthwhile. */
  forewarm: "forewarm" | "forewarm-tuned";
  /** The policy to adopt. */
  advised: Exclude<PolicyName, "static" | "perfect" | "slo">;
  /** The share by which forewarm lowers the score of tuned KEDA. Negative when it does worse. */
  gain: number;
  /** The share of billed hours saved over the best that KEDA alone can do at the same lateness. May be negative. */
  savingAtEqualLateness: number | undefined;
  /** The least lateness that KEDA alone can reach for the same bill. Undefined if it is never as cheap. */
  kedaLatenessAtEqualCost: number | undefined;
  /** What a cron schedule gains on tuned KEDA, as a share of what forewarm gains. At most 1. */
  cronShareOfGain: number;
}

export function judge({ points, kedaAlone, score, lateCost, baseline, isAtMaximum }: Comparison): Verdict {
  type Name = keyof Comparison["points"];
  const of = (name: Name): number => (points[name] ? score(points[name]) : Number.POSITIVE_INFINITY);
  const holds = (point: Stressed | undefined): boolean =>
    !!point && holdsAgainst(point, points[baseline], score) && !isTooLate(point, points[baseline], lateCost);
  // A policy wins only if it scores 5% better, is no worse than today under any stress, and is not too late.
  const beats = (a: Name, b: Name): boolean => of(a) <= of(b) * (1 - WORTHWHILE_GAIN) && holds(points[a]);
  const gain = (name: Name): number => of(baseline) - of(name);

  const asInstalledWillDo = beats("forewarm", "keda-tuned") || !beats("forewarm-tuned", "keda-tuned");
  const forewarm = asInstalledWillDo && !beats("forewarm-tuned", "forewarm") ? "forewarm" : "forewarm-tuned";
  const forewarmHelps = beats(forewarm, "keda-tuned");
  const tuningHelps = beats("keda-tuned", baseline);
  const withoutAlternatives = forewarmHelps ? forewarm : tuningHelps ? "keda-tuned" : baseline;
  // A schedule and another signal are picked in hindsight, which flatters them, so each has to win clearly.
  const advised = (["keda-cron", "keda-signal"] as const).reduce<Verdict["advised"]>(
    (best, alternative) => (beats(alternative, best) && beats(alternative, "keda-tuned") ? alternative : best),
    withoutAlternatives,
  );

  const code = ((): VerdictCode => {
    if (isAtMaximum && points.static.lateShare >= OVERLOADED_LATENESS) return "over-capacity";
    if (advised === baseline) return "no-help";
    return advised === forewarm && gain("keda-tuned") < MOST * gain(forewarm) ? "helps" : "tune-keda";
  })();

  const gainOnTuned = (name: Name): number => of("keda-tuned") - of(name);
  const cronGain = gainOnTuned("keda-cron");
  const { billedHours, lateShare } = points[forewarm];
  const kedaHours = hoursAtLateness(kedaAlone, Math.max(lateShare, NEGLIGIBLE_LATENESS));
  return {
    code,
    baseline,
    forewarm,
    advised: code === "over-capacity" ? baseline : advised,
    gain: gainOnTuned(forewarm) / of("keda-tuned"),
    savingAtEqualLateness: kedaHours ? 1 - billedHours / kedaHours : undefined,
    kedaLatenessAtEqualCost: latenessAtHours(kedaAlone, billedHours),
    cronShareOfGain: beats("keda-cron", "keda-tuned") ? cronGain / Math.max(cronGain, gainOnTuned(forewarm)) : 0,
  };
}
