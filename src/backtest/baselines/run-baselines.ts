import type { MonthlyPeak } from "../../forecast/monthly.ts";
import type { TimeRange } from "../../series/time.ts";
import type { Settings } from "../../target/settings.ts";
import type { KindFacts } from "../facts.ts";
import { type Runner, replayByDay, simulateOne, stressTest } from "../jobs.ts";
import { atLateCost, type Replayed } from "../late-costs.ts";
import { kedaAlone, type Period, type Policy, type PolicyResult, type Score } from "../policy.ts";
import { holdsAgainst, type Stressed } from "../stress.ts";
import { isTooLate, WORTHWHILE_GAIN } from "../verdict.ts";
import { perfectForesight, withTrackingSignal } from "./baselines.ts";
import { cronSchedules } from "./cron.ts";
import { changesBetween, fixedFloorsFor, lowestBase, withScaleIn } from "./tuning.ts";

/** How many fixed floors are run in full, to draw what KEDA alone can trade. */
const CURVE_POINTS = 4;
/** The share of a backtest's time that passes before the first replay ends. */
const FIRST_REPLAY = 0.65;

/** What every policy is simulated on. */
export interface Context {
  run: Runner;
  period: Period;
  settings: Settings;
  kind: KindFacts;
  load: Float64Array;
  score: Score;
  onProgress: (share: number) => void;
}

async function tuneAlone(
  { run, period, settings, kind }: Context,
  start: Settings,
  bases: number[],
): Promise<Settings> {
  return (await run("tune", { ...period, configured: settings, start: kedaAlone(start), kind, bases })).settings;
}

async function simulateWithStress({ run, period }: Context, policy: Policy): Promise<Stressed<PolicyResult>> {
  return stressTest(run, period, await simulateOne(run, period, policy));
}

/** `challenger`, if it scores better than `holder` and no worse under any stress. */
async function challenge(
  { run, period, score }: Context,
  holder: Stressed<PolicyResult>,
  challenger: PolicyResult,
): Promise<Stressed<PolicyResult>> {
  if (score(challenger) >= score(holder)) return holder;
  const tested = await stressTest(run, period, challenger);
  return holdsAgainst(tested, holder, score) ? tested : holder;
}

export interface KedaRuns {
  configured: Stressed<PolicyResult>;
  tuned: Stressed<PolicyResult>;
  /** These two, and the tuned settings under other fixed floors. */
  all: PolicyResult[];
}

export async function runKeda(context: Context): Promise<KedaRuns> {
  const { run, period, settings, kind, load } = context;
  const bases = fixedFloorsFor(settings, load, kind);
  const [configured, found] = await Promise.all([
    simulateWithStress(context, kedaAlone(settings)),
    tuneAlone(context, settings, bases),
  ]);
  const floors = period.isQuick ? [] : bases.filter((base) => base !== found.base);
  const stride = Math.ceil(floors.length / CURVE_POINTS);
  const others = floors
    .filter((_, index) => (floors.length - 1 - index) % stride === 0)
    .map((base) => ({ ...found, base }));
  const runs = await run("simulate", { ...period, policies: [found, ...others].map(kedaAlone) });
  // The search saw only a sample of the days, so the results over all days choose the winner.
  let tuned = configured;
  for (const each of runs)
    if (!isTooLate(each, configured, settings.lateCost)) tuned = await challenge(context, tuned, each);
  return { configured, tuned, all: [configured, ...runs] };
}

export async function runOtherSignal(context: Context): Promise<Stressed<PolicyResult> | undefined> {
  const start = withTrackingSignal(context.settings);
  return (
    start &&
    simulateWithStress(
      context,
      kedaAlone(await tuneAlone(context, start, fixedFloorsFor(start, context.load, context.kind))),
    )
  );
}

/** The best cron schedule. Each is tried with the configured settings, the tuned ones, and those tuned for forewarm. */
export async function runCron(
  context: Context,
  training: TimeRange,
  tuned: Stressed<PolicyResult>,
  forewarm: Policy,
): Promise<Stressed<PolicyResult>> {
  const { run, period, settings, kind } = context;
  const schedules = kind.hasTriggers ? cronSchedules({ history: period.history, range: training }, settings) : [];
  if (schedules.length === 0) return tuned;
  const variants = [settings, { ...tuned.settings, base: Math.min(settings.base, tuned.settings.base) }];
  if (changesBetween(settings, forewarm.settings).length > 0) variants.push(forewarm.settings);
  const policies = schedules.flatMap((schedule) => variants.map(schedule).map(kedaAlone));
  return simulateWithStress(context, await run("choose", { ...period, configured: settings, policies }));
}

export async function runPerfect({ run, period, settings, kind, load }: Context): Promise<PolicyResult> {
  const policies = perfectForesight(withScaleIn(settings, kind), load);
  const configured = policies[0]?.settings ?? settings;
  return simulateOne(run, period, await run("choose", { ...period, configured, policies, isYardstick: true }));
}

export interface ForewarmRuns {
  expected: Replayed["expected"];
  monthly: readonly MonthlyPeak[];
  /** With KEDA as configured. */
  dial: PolicyResult[];
  /** With the KEDA settings that promise to suit it better, if any do. */
  tunedByLateCost: PolicyResult[];
  /** At the target's own late cost: with KEDA as configured, and with whichever KEDA settings did better. */
  installed: Stressed<PolicyResult>;
  tuned: Stressed<PolicyResult>;
}

/** A replay is the costly part, so there is a second only for settings that promise a gain: KEDA's, or `scale-in`. */
export async function runForewarm(
  context: Context,
  lateCosts: readonly number[],
  everyLateCost: boolean,
): Promise<ForewarmRuns> {
  const { run, period, settings, kind, load, onProgress } = context;
  const { dial, baseless, expected, models } = await replayByDay(run, period, settings, {
    lateCosts,
    onProgress: (share) => onProgress(share * FIRST_REPLAY),
  });
  const simulateEach = (policies: readonly Policy[]): Promise<PolicyResult[]> =>
    Promise.all(policies.map((policy) => simulateOne(run, period, policy)));

  const search = { ...period, configured: settings };
  const policies = [...new Set([settings, withScaleIn(settings, kind)])].map((each) => ({
    settings: each,
    floors: baseless,
  }));
  const retuned = run("choose", { ...search, policies }).then(async (start) => {
    const tuned = await run("tune", { ...search, start, kind, bases: [lowestBase(settings, load)] });
    if (tuned.gain < WORTHWHILE_GAIN && tuned.settings.scaleIn === settings.scaleIn) return [];
    if (period.isQuick) return simulateEach([{ settings: tuned.settings, floors: baseless }]);
    const again = await replayByDay(run, period, tuned.settings, {
      lateCosts: everyLateCost ? lateCosts : undefined,
      trained: models,
      onProgress: (share) => onProgress(FIRST_REPLAY + share * (1 - FIRST_REPLAY)),
    });
    return simulateEach(again.dial);
  });
  const results = await simulateEach(dial);
  const [installed, tunedByLateCost] = await Promise.all([
    stressTest(run, period, atLateCost(results, settings.lateCost)),
    retuned,
  ]);
  const tuned =
    tunedByLateCost.length > 0
      ? await challenge(context, installed, atLateCost(tunedByLateCost, settings.lateCost))
      : installed;
  const monthly = models.at(-1)?.at(-1)?.learned?.monthly ?? [];
  return { expected, monthly, dial: results, tunedByLateCost, installed, tuned };
}

/**
 * Also tries KEDA alone with forewarm's settings and its median floor as a fixed minimum. Otherwise a setting that the
 * search missed would count as a gain of the forecast.
 */
export async function tryFixedFloor(forewarm: Policy, keda: KedaRuns, context: Context): Promise<KedaRuns> {
  const { settings, floors } = forewarm;
  const base = Math.max(settings.base, floors.toSorted()[floors.length >> 1] ?? 0);
  const fixed = await simulateOne(context.run, context.period, kedaAlone({ ...settings, base }));
  const isOut = isTooLate(fixed, keda.configured, settings.lateCost);
  return {
    ...keda,
    all: [...keda.all, fixed],
    tuned: isOut ? keda.tuned : await challenge(context, keda.tuned, fixed),
  };
}
