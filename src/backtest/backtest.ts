import type { LateShare } from "../demand/demand.ts";
import { readFleet } from "../fleet/fleet.ts";
import { readRequestSize } from "../fleet/request-size.ts";
import { nextMonthlyPeak } from "../forecast/monthly.ts";
import type { Series } from "../series/series.ts";
import { highest } from "../series/statistics.ts";
import type { Instant, Seconds } from "../series/time.ts";
import { countUsableReplicas } from "../target/scaling.ts";
import type { Settings } from "../target/settings.ts";
import { type OtherManifest, replicasFor, scaledBy, staticFleet } from "./baselines/baselines.ts";
import {
  type Context,
  runCron,
  runForewarm,
  runKeda,
  runOtherSignal,
  runPerfect,
  tryFixedFloor,
} from "./baselines/run-baselines.ts";
import {
  type Basis,
  type Check,
  checkLateness,
  checkReplicas,
  findBasis,
  type Guess,
  isFirm,
  type LateCheck,
  listGuesses,
  tooLittleToCheck,
  withoutLateness,
} from "./basis.ts";
import { type Facts, type KindFacts, SCALED_OBJECT_FACTS } from "./facts.ts";
import { findFrontier } from "./frontier.ts";
import { type Runner, runHere, simulateOne, stressTest } from "./jobs.ts";
import { lateCostsFor } from "./late-costs.ts";
import { CannotBacktest, choosePeriods, gapShare, type Periods, splitInHalves } from "./periods.ts";
import {
  type ByPolicy,
  loadInReplicas,
  NO_FLOORS,
  type Point,
  type PolicyName,
  type PolicyResult,
  scoreFor,
} from "./policy.ts";
import { type SloResult, searchForSlo } from "./slo.ts";
import type { Stressed } from "./stress.ts";
import { judge, type Verdict } from "./verdict.ts";
import type { WhatIfName } from "./what-if/names.ts";
import { simulateWhatIf, type WhatIf } from "./what-if/what-if.ts";

export interface BacktestOptions extends Facts {
  /** The period to score. By default, what follows the first half of the history, or its first two weeks. */
  from?: Instant | undefined;
  to?: Instant | undefined;
  /** A percentage of requests to serve within `maxWait`. */
  slo?: number | undefined;
  /** Replays only the target's own late cost, which is quicker. An SLO needs them all. */
  skipsDial?: boolean | undefined;
  /** The replicas that really ran. */
  replicas?: Series | undefined;
  /** The requests that were really late in the scored period. */
  lateShare?: LateShare | undefined;
  compare?: readonly OtherManifest[] | undefined;
  whatIf?: readonly WhatIfName[] | undefined;
  /** Runs the jobs that take CPU time, on this thread by default. The result is the same on any thread. */
  run?: Runner | undefined;
  onProgress?: ((share: number) => void) | undefined;
}

export interface Backtest extends Periods, Facts {
  kind: KindFacts;
  settings: Settings;
  /** The history's bucket, and the share of the scored buckets that were missing. */
  step: Seconds;
  gapShare: number;
  /** The offered load in replicas, for each scored minute. 1 keeps one warm replica exactly busy. */
  load: Float64Array;
  peakReplicas: number;
  /** The highest load that forewarm expected within a lead time of each minute, in replicas. NaN with no forecast. */
  expected: { p50: Float64Array; p90: Float64Array };
  policies: ByPolicy<Stressed<PolicyResult>>;
  /** The advised policy's settings with no floors, if it has any. */
  withoutFloors: PolicyResult | undefined;
  /** The first peak after the scored period that follows a monthly pattern. */
  monthlyPeak: ReturnType<typeof nextMonthlyPeak>;
  /** forewarm at each late cost, with KEDA as configured. */
  dial: PolicyResult[];
  /** The trade between cost and lateness, for the policies that offer one. */
  curves: Partial<Record<PolicyName, PolicyResult[]>>;
  basis: Basis;
  guesses: Guess[];
  check: Check | undefined;
  lateCheck: LateCheck | undefined;
  verdict: Verdict;
  slo: SloResult | undefined;
  compared: (PolicyResult & { name: string })[];
  whatIf: WhatIf[];
}

/** Runs every policy on the same demand, and judges forewarm against the rest. Throws `CannotBacktest`. */
export async function runBacktest(history: Series, given: Settings, options: BacktestOptions = {}): Promise<Backtest> {
  const today = { ...given, base: options.minimum ?? given.base };
  // The request size may be guessed from a threshold. Pin it, so that tuning the threshold does not change it.
  const settings = { ...today, requestSize: readRequestSize(given) };
  const { run = runHere, onProgress = () => {}, replicas, compare = [], ...rest } = options;
  const { from, to, slo: sloPercent, skipsDial, lateShare, whatIf: whatIfNames = [], ...facts } = rest;
  const { kind = SCALED_OBJECT_FACTS, assumed = false, active, isLowerBound, isQuick } = facts;
  const periods = choosePeriods(history, { from, to });
  const { scored, training } = periods;
  // Refuse what cannot be done before the slow part.
  const hasSlo = sloPercent !== undefined;
  if (hasSlo) splitInHalves(scored);
  const uncheckable = replicas && tooLittleToCheck(replicas, scored);
  if (uncheckable) throw new CannotBacktest(uncheckable);

  const period = { history, range: scored, isQuick };
  const load = loadInReplicas(period, settings);
  const peakReplicas = replicasFor(highest(load));
  const score = scoreFor(load, settings);
  const context: Context = { run, period, settings, kind, load, score, onProgress };

  const lateCosts = isQuick || (skipsDial && !hasSlo) ? [settings.lateCost] : lateCostsFor(settings);

  // The replay goes first, because it takes longest.
  const [forewarm, searched, signal, fixed, perfect, compared] = await Promise.all([
    runForewarm({ ...context, settings: { ...settings, base: given.base } }, lateCosts, hasSlo),
    runKeda(context),
    runOtherSignal(context),
    simulateOne(run, period, staticFleet(settings, highest(load))),
    isQuick ? undefined : runPerfect(context),
    Promise.all(
      compare.map(async (other) => ({
        name: other.name,
        ...(await simulateOne(run, period, scaledBy(settings, other))),
      })),
    ),
  ]);
  const { installed, tuned: retuned } = forewarm;
  const [keda, cron] = await Promise.all([
    tryFixedFloor(retuned, searched, context),
    runCron(context, training, searched.tuned, retuned),
  ]);
  const ran = [["keda", keda.configured] as const, ...(active ? [["forewarm", installed] as const] : [])];
  const replays = [...forewarm.dial, ...forewarm.tunedByLateCost].map(({ settings, floors }) => ({ settings, floors }));
  const [check, slo, whatIf] = await Promise.all([
    replicas && checkReplicas(run, period, replicas, ran),
    sloPercent === undefined
      ? undefined
      : searchForSlo(run, {
          ...period,
          settings,
          kind,
          lateShare: (100 - sloPercent) / 100,
          staticReplicas: fixed.settings.base,
          replays,
          tuned: keda.tuned.settings,
        }),
    Promise.all(
      whatIfNames.map((name) =>
        simulateWhatIf(name, { ...context, usual: { keda: keda.configured, forewarm: installed } }),
      ),
    ),
  ]);

  const policies = {
    static: slo?.held ? slo.fixed : fixed,
    keda: keda.configured,
    "keda-tuned": keda.tuned,
    "keda-signal": signal,
    "keda-cron": cron,
    forewarm: installed,
    "forewarm-tuned": retuned,
    slo: slo?.held ? await stressTest(run, period, await simulateOne(run, period, slo[slo.advised])) : undefined,
    perfect,
  };
  const possible = ran.filter(([name]) => name === (check?.against ?? name)).map(([, result]) => result.lateShare);
  const lateCheck = lateShare && checkLateness(lateShare, possible);
  const guesses = listGuesses(given, isLowerBound, lateCheck);
  const basis = findBasis({ settings, assumed, guesses, check, lateCheck });
  const fixedFloors: Point[] = [...keda.all, fixed];
  const verdict = judge({
    points: policies,
    kedaAlone: fixedFloors,
    score,
    lateCost: settings.lateCost,
    baseline: isFirm(basis) ? "keda" : "keda-tuned",
    isAtMaximum: fixed.settings.base >= countUsableReplicas(settings.scaling),
  });
  const advised = policies.slo ?? policies[verdict.advised];
  const inReplicas = (rates: Float64Array): Float64Array => rates.map((rate) => rate / readFleet(settings).throughput);
  const backtest: Backtest = {
    ...periods,
    ...facts,
    kind,
    settings: today,
    step: history.step,
    gapShare: gapShare(history, scored),
    load,
    peakReplicas,
    expected: { p50: inReplicas(forewarm.expected.p50), p90: inReplicas(forewarm.expected.p90) },
    policies,
    dial: forewarm.dial,
    curves: { "keda-tuned": findFrontier(keda.all), forewarm: findFrontier(forewarm.dial) },
    ...{ basis, guesses, check, lateCheck },
    verdict,
    withoutFloors: advised?.floors.length
      ? await simulateOne(run, period, { settings: advised.settings, floors: NO_FLOORS })
      : undefined,
    monthlyPeak: nextMonthlyPeak(forewarm.monthly, settings, scored.to),
    slo,
    compared,
    whatIf,
  };
  return basis === "contradicted" ? dropLateness(backtest) : backtest;
}

/** Leaves only the replica-hours, so that no form of a report can show the lateness of a contradicted model. */
function dropLateness(backtest: Backtest): Backtest {
  const { policies, dial, compared, verdict } = backtest;
  const kept = Object.entries({ ...policies, slo: undefined }).map(([name, each]) => [
    name,
    each && withoutLateness(each),
  ]);
  return {
    ...backtest,
    policies: Object.fromEntries(kept),
    dial: dial.map(withoutLateness),
    compared: compared.map(withoutLateness),
    verdict: { ...verdict, savingAtEqualLateness: undefined, kedaLatenessAtEqualCost: undefined },
    ...{ curves: {}, withoutFloors: undefined, slo: undefined, whatIf: [] },
  };
}
