import type { LateShare } from "../demand/demand.ts";
import { unmodelled } from "../fleet/modelled.ts";
import { assumedRequestSize } from "../fleet/request-size.ts";
import { formatDuration } from "../series/duration.ts";
import { type Series, seriesEnd, valueAt } from "../series/series.ts";
import { HOUR, isoTime, MINUTE, rangeLength, type Seconds, type TimeRange } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import { lacksCurve } from "./baselines/thresholds.ts";
import { type Agreement, listSuspects, measureAgreement, measureMisfit, type SettingFit } from "./check.ts";
import type { Runner } from "./jobs.ts";
import { lowest, type Period, type PolicyResult } from "./policy.ts";

/** What the figures rest on. These names are public: they appear in `--json`. */
export type Basis = "assumed" | "configured" | "checked" | "contradicted";

/** A check needs real replicas for 12 hours, or for half of a shorter scored period. Fewer could agree by chance. */
const ENOUGH_TO_CHECK: Seconds = 12 * HOUR;

/** The policies that can really have run. */
type Ran = "keda" | "forewarm";

export interface Check extends Agreement {
  against: Ran;
  /** The real replicas in each scored minute. NaN where they are not known. */
  observed: Float64Array;
  /** How much of the scored period that is. */
  span: Seconds;
  /** If the check fails: each changed setting that would pass it, best first. If none would, the one that comes nearest. */
  fits: SettingFit[];
}

/** Whether the simulated KEDA is trusted to match the real one. Only then does a report give dollars. */
export const isFirm = (basis: Basis): boolean => basis === "configured" || basis === "checked";

/** The simulated late share, beside the bounds of the real one. */
export interface LateCheck extends LateShare {
  simulated: number;
  agrees: boolean;
}

/** Late shares vary so much by chance that only one which is this many times off, and by this much more, is wrong. */
const LATE_TOLERANCE = { times: 2, share: 0.01 };

/** `simulated` has the late share of each policy that may have run. */
export function checkLateness({ low, high }: LateShare, simulated: readonly number[]): LateCheck {
  const { times, share } = LATE_TOLERANCE;
  const excess = (late: number): number => Math.max(late - times * high, low / times - late);
  const nearest = lowest(simulated, excess);
  return { low, high, simulated: nearest, agrees: excess(nearest) <= share };
}

/** A setting that was guessed, and that moves the figures by a multiple. `flag` would replace the guess. */
export interface Guess {
  what: string;
  flag: string;
}

/** A check against real replicas does not confirm a guess, because other policies put other loads on each replica. */
export function listGuesses(settings: Settings, isLowerBound?: boolean, lateCheck?: LateCheck): Guess[] {
  return [
    settings.serviceTime === undefined &&
      lacksCurve(settings) && {
        what: "A model server is taken to serve one request at a time.",
        flag: "--service-time",
      },
    assumedRequestSize(settings) !== undefined && {
      what: "The tokens in a request are guessed.",
      flag: "--request-size",
    },
    // If replicas are faster, the advice still holds, but today's late share is overstated. A late check rules that out.
    isLowerBound === true && !lateCheck && { what: "The throughput is only a lower bound.", flag: "--throughput" },
  ].filter((guess) => guess !== false);
}

interface Grounds {
  settings: Settings;
  assumed: boolean;
  guesses: readonly Guess[];
  check: Check | undefined;
  lateCheck: LateCheck | undefined;
}

export function findBasis({ settings, assumed, guesses, check, lateCheck }: Grounds): Basis {
  if (check?.agrees === false || lateCheck?.agrees === false) return "contradicted";
  if (guesses.length > 0) return "assumed";
  if (check) return "checked";
  return assumed || unmodelled(settings).length > 0 ? "assumed" : "configured";
}

/** `result`, with its waits unknown. Those of a contradicted model can be a thousand times off. */
export function withoutLateness<Result extends PolicyResult>(result: Result): Result {
  const timeline = { ...result.timeline, late: result.timeline.late.map(() => Number.NaN) };
  return { ...result, timeline, lateShare: Number.NaN, p95Wait: Number.NaN, p99Wait: Number.NaN, stressed: undefined };
}

function observedIn(replicas: Series, scored: TimeRange): Pick<Check, "observed" | "span"> {
  const observed = new Float64Array(rangeLength(scored) / MINUTE).map((_, minute) =>
    valueAt(replicas, scored.from + (minute + 0.5) * MINUTE),
  );
  return { observed, span: observed.filter((value) => value >= 0).length * MINUTE };
}

/** Why `replicas` cannot check the scored period, if they cannot. */
export function tooLittleToCheck(replicas: Series, scored: TimeRange): string | undefined {
  const needed = Math.min(ENOUGH_TO_CHECK, rangeLength(scored) / 2);
  const { span } = observedIn(replicas, scored);
  if (span >= needed) return undefined;
  return (
    `the real replicas, from ${isoTime(replicas.start)} to ${isoTime(seriesEnd(replicas))}, cover ${formatDuration(span)} ` +
    `of the scored period, ${isoTime(scored.from)} to ${isoTime(scored.to)}, and a check needs ${formatDuration(needed)}`
  );
}

/** Compares the real replicas with each policy that may have run, and reports on the closest. */
export async function checkReplicas(
  run: Runner,
  period: Period,
  replicas: Series,
  candidates: readonly (readonly [Ran, PolicyResult])[],
): Promise<Check> {
  const { observed, span } = observedIn(replicas, period.range);
  const { result, ...nearest } = lowest(
    candidates.map(([against, result]) => ({
      against,
      result,
      ...measureAgreement(observed, result.timeline.replicas),
    })),
    measureMisfit,
  );
  const policy = { settings: result.settings, floors: result.floors };
  const suspects = nearest.agrees || period.isQuick ? [] : listSuspects(policy.settings);
  const fits = await Promise.all(
    suspects.map((suspect) => run("fitSetting", { ...period, policy, observed, suspect })),
  );
  fits.sort((a, b) => measureMisfit(a) - measureMisfit(b));
  const agreeing = fits.filter(({ agrees }) => agrees);
  const nearer = fits.slice(0, 1).filter((fit) => measureMisfit(fit) < measureMisfit(nearest));
  return { ...nearest, observed, span, fits: agreeing.length > 0 ? agreeing : nearer };
}
