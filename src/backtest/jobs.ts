import type { Model } from "../floor/fit/model.ts";
import { DAY, MINUTE, rangeLength } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import { choose, tune } from "./baselines/search.ts";
import { fitSetting } from "./check.ts";
import { type Replayed, replayLateCosts } from "./late-costs.ts";
import { type Period, type Policy, type PolicyResult, type Simulating, simulatePolicies } from "./policy.ts";
import { type Carried, fitHourly, splitRange } from "./replay.ts";
import { applyStresses, type Stressed } from "./stress.ts";

/** The parts of a backtest that take CPU time. Inputs and results are plain data, so any thread can run them. */
export const JOBS = {
  models: fitHourly,
  replay: replayLateCosts,
  simulate: simulatePolicies,
  choose,
  tune,
  fitSetting,
};

export type JobName = keyof typeof JOBS;
type JobInput<Name extends JobName> = Parameters<(typeof JOBS)[Name]>[0];
type JobOutput<Name extends JobName> = ReturnType<(typeof JOBS)[Name]>;

export type Runner = <Name extends JobName>(name: Name, input: JobInput<Name>) => Promise<JobOutput<Name>>;

/** Runs each job on the calling thread. */
export const runHere: Runner = async (name, input) => JOBS[name](input as never) as never;

export async function simulateOne(
  run: Runner,
  period: Omit<Simulating, "policies">,
  policy: Policy,
): Promise<PolicyResult> {
  const [result] = await run("simulate", { ...period, policies: [policy] });
  if (!result) throw new Error("A simulation gave no result");
  return result;
}

/** `result`, with its outcome under each stress. */
export async function stressTest(run: Runner, period: Period, result: PolicyResult): Promise<Stressed<PolicyResult>> {
  const outcomes = applyStresses(result).map(async ([stress, policy]) => {
    const { billedHours, lateShare } = await simulateOne(run, period, policy);
    return [stress, { billedHours, lateShare }] as const;
  });
  return { ...result, stressed: Object.fromEntries(await Promise.all(outcomes)) };
}

interface ReplayOptions {
  lateCosts?: readonly number[] | undefined;
  /** The `models` of a replay that differed only in KEDA's settings. */
  trained?: readonly Model[][];
  onProgress?: (share: number) => void;
}

/** A replay, a day at a time. While one day is decided, the next is fitted on another thread. */
export async function replayByDay(
  run: Runner,
  { history, range, isQuick }: Period,
  settings: Settings,
  { lateCosts = [settings.lateCost], trained, onProgress }: ReplayOptions = {},
): Promise<Omit<Replayed, "floors"> & { dial: Policy[]; models: Model[][] }> {
  const ticks = rangeLength(range) / MINUTE;
  const dial = lateCosts.map((lateCost) => ({ settings: { ...settings, lateCost }, floors: new Int32Array(ticks) }));
  const baseless = new Int32Array(ticks);
  const expected = { p50: new Float64Array(ticks), p90: new Float64Array(ticks) };
  const fits: Promise<Model[]>[] = [];
  let decided = Promise.resolve<Carried[]>([]);
  for (const [index, day] of splitRange(range, DAY).entries()) {
    const input = { history, range: day, settings };
    const fit = (models: Model[]): Promise<Model[]> =>
      run("models", { ...input, isQuick, previous: models.at(-1), trained: trained?.[index] });
    // The first day's fit is queued synchronously, so that it starts before the caller's other jobs.
    const fitted = fits.at(-1)?.then(fit) ?? fit([]);
    fits.push(fitted);
    decided = Promise.all([fitted, decided]).then(async ([models, carried]) => {
      const segment = await run("replay", { ...input, lateCosts, models, carried });
      const tick = (day.from - range.from) / MINUTE;
      for (const [column, part] of segment.floors.entries()) dial[column]?.floors.set(part, tick);
      baseless.set(segment.baseless, tick);
      for (const key of ["p50", "p90"] as const) expected[key].set(segment.expected[key], tick);
      onProgress?.((day.to - range.from) / rangeLength(range));
      return segment.carried;
    });
  }
  await decided;
  return { dial, baseless, expected, models: await Promise.all(fits) };
}
