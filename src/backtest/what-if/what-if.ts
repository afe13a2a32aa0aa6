import { readRequestSize } from "../../fleet/request-size.ts";
import { resampleRates } from "../../fleet/requests/arrivals.ts";
import type { Series } from "../../series/series.ts";
import { highest, sum } from "../../series/statistics.ts";
import { MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import type { Settings } from "../../target/settings.ts";
import { replicasFor } from "../baselines/baselines.ts";
import type { Context } from "../baselines/run-baselines.ts";
import { mapStartTimes } from "../check.ts";
import { replayByDay, simulateOne } from "../jobs.ts";
import {
  kedaAlone,
  loadInReplicas,
  lowest,
  NO_FLOORS,
  type PolicyResult,
  policyFrom,
  type Simulating,
  scoreFor,
} from "../policy.ts";
import { NEGLIGIBLE_LATENESS, WORTHWHILE_GAIN } from "../verdict.ts";
import { busiestDay } from "./busiest-day.ts";
import { FAULT_SCENARIOS, type Mitigation } from "./fault-scenarios.ts";
import type { FaultName, WhatIfName } from "./names.ts";

/** A fleet has recovered after 10 minutes in which under 5% of requests are late that otherwise would not be. */
const CALM_MINUTES = 10;
const HARDLY_MORE = 0.05;
/** Any change shifts an HPA's oscillation, which alone moves a day's late requests by up to this share. */
const BY_CHANCE = 0.25;
/** With its weights on the node, a model loads in this share of the time. */
const CACHED_SHARE = 0.25;
/** With no `model-load`, loading the model is taken to be this share of a cold start. */
const ASSUMED_LOAD_SHARE = 0.5;

/** KEDA alone and with forewarm, both as configured. */
export const BOTH = ["keda", "forewarm"] as const;
export type Side = (typeof BOTH)[number];
export type Both<T> = Record<Side, T>;

interface Tried {
  setting: string;
  results: Both<PolicyResult>;
}

export interface WhatIf {
  name: WhatIfName;
  /** The simulated range, and the part of it that had the fault. */
  range: TimeRange;
  during: TimeRange;
  /** The same range with nothing changed. */
  usual: Both<PolicyResult>;
  results: Both<PolicyResult>;
  /** How long requests were later than usual. Infinite if they still were at the end. */
  recovery?: Both<Seconds>;
  /** The best of the settings that were tried, if any helped. */
  mitigation?: (Tried & { helps: Side[] }) | undefined;
  /** For `cached-weights`. */
  modelLoad?: { before: Seconds; after: Seconds; assumed: boolean };
}

interface WhatIfContext extends Context {
  /** Over the whole scored period. */
  usual: Both<PolicyResult>;
}

async function runBoth(
  { run }: Context,
  period: Omit<Simulating, "policies">,
  settings: Settings,
  floors: Int32Array,
): Promise<Both<PolicyResult>> {
  const [keda, forewarm] = await Promise.all([
    simulateOne(run, period, kedaAlone(settings)),
    simulateOne(run, period, { settings, floors }),
  ]);
  return { keda, forewarm };
}

/**
 * The time from the first minute of `during` with more late requests than usual to the last such minute before 10 calm
 * ones. `during` counts minutes from the start of the arrays.
 */
export function measureRecovery(
  late: Float64Array,
  usual: Float64Array,
  requests: Float64Array,
  during: TimeRange,
): Seconds {
  const isWorse = (minute: number, minutes: number): boolean => {
    const total = (values: Float64Array): number => sum(values.subarray(minute, minute + minutes));
    return total(late) - total(usual) > HARDLY_MORE * total(requests);
  };
  const excess = sum(late) - sum(usual);
  if (excess <= BY_CHANCE * sum(usual) + NEGLIGIBLE_LATENESS * sum(requests)) return 0;
  let first = during.from;
  while (first < during.to && !(isWorse(first, 1) && isWorse(first, CALM_MINUTES))) first++;
  if (first === during.to) return 0;
  // Calm minutes count as a recovery only after the fault has ended.
  let last = first;
  for (let minute = first; minute < late.length; minute++) {
    if (isWorse(minute, 1) && isWorse(minute, CALM_MINUTES)) last = minute;
    else if (minute >= during.to && minute - last >= CALM_MINUTES) return (last + 1 - first) * MINUTE;
  }
  return last + CALM_MINUTES < late.length ? (last + 1 - first) * MINUTE : Number.POSITIVE_INFINITY;
}

const isClearlyLower = (value: number, than: number): boolean => value < than * (1 - WORTHWHILE_GAIN);

async function simulateFault(name: FaultName, context: WhatIfContext): Promise<WhatIf> {
  const { run, period, settings } = context;
  const { history } = period;
  const day = busiestDay(context.load, period.range, settings.timezone);
  const { range } = day;
  const peakReplicas = replicasFor(highest(loadInReplicas({ history, range }, settings)));
  const fault = FAULT_SCENARIOS[name]({ ...day, history, settings, peakReplicas });
  const { during, arrives = history, seen = arrives, incident, applied = (floors) => floors } = fault;

  const replayOn = async (visible: Series, under: Settings): Promise<Int32Array> =>
    (await replayByDay(run, { history: visible, range }, under)).dial[0]?.floors ?? NO_FLOORS;
  const faulty = { history: arrives, range, incidents: incident && [{ ...incident, ...during }] };
  const suffer = (under: Settings, floors: Int32Array): Promise<Both<PolicyResult>> =>
    runBoth(context, faulty, under, applied(floors));
  const usualFloors = policyFrom(context.usual.forewarm, period.range.from, range.from).floors;
  const floors = seen === history ? usualFloors : await replayOn(seen, settings);
  const tryOut = async ({ setting, settings: under, forewarmOnly }: Mitigation): Promise<Tried> => ({
    setting,
    results: await (forewarmOnly ? suffer(settings, await replayOn(seen, under)) : suffer(under, floors)),
  });
  const [usual, results, tried] = await Promise.all([
    runBoth(context, { history, range }, settings, usualFloors),
    suffer(settings, floors),
    Promise.all(fault.mitigations.map(tryOut)),
  ]);

  const load = loadInReplicas(faulty, settings);
  const requests = resampleRates(arrives, range, MINUTE).map((rate) => (rate * MINUTE) / readRequestSize(settings));
  const minutes = { from: (during.from - range.from) / MINUTE, to: (during.to - range.from) / MINUTE };
  const [keda = 0, forewarm = 0] = BOTH.map((policy) =>
    measureRecovery(results[policy].timeline.late, usual[policy].timeline.late, requests, minutes),
  );
  const recovery = { keda, forewarm };
  const score = scoreFor(load, settings);
  // If the fault did no harm, a setting that pays would pay on any day, so it does not count as a mitigation.
  const helps = ({ results: after }: Tried, policy: Side): boolean =>
    isClearlyLower(score(after[policy]), score(results[policy])) &&
    (fault.isWaste === true ||
      (recovery[policy] > 0 && isClearlyLower(after[policy].lateShare, results[policy].lateShare)));
  // A mitigation is judged with forewarm, unless it helps only KEDA alone.
  const [mitigation] = BOTH.toReversed().flatMap((policy) => {
    const helping = tried.filter((each) => helps(each, policy));
    if (helping.length === 0) return [];
    const best = lowest(helping, (each) => score(each.results[policy]));
    return [{ ...best, helps: BOTH.filter((each) => helps(best, each)) }];
  });
  return { name, range, during, usual, results, recovery, mitigation };
}

/** A shorter start pays on every day, so this runs the whole scored period. */
async function simulateCache(context: WhatIfContext): Promise<WhatIf> {
  const { run, period, settings, usual } = context;
  const before = Math.min(settings.coldStart, settings.modelLoad ?? ASSUMED_LOAD_SHARE * settings.coldStart);
  const after = Math.round(CACHED_SHARE * before);
  const shorten = (start: Seconds): Seconds => Math.max(Math.min(start, after), start - before + after);
  const cached = { ...mapStartTimes(settings, shorten), modelLoad: settings.modelLoad && after };
  const [replayed] = (await replayByDay(run, period, cached)).dial;
  return {
    name: "cached-weights",
    range: period.range,
    during: period.range,
    usual,
    results: await runBoth(context, period, cached, replayed?.floors ?? NO_FLOORS),
    modelLoad: { before, after, assumed: settings.modelLoad === undefined },
  };
}

/** The busiest scored day with one thing wrong, or the scored period with the model's weights cached. */
export function simulateWhatIf(name: WhatIfName, context: WhatIfContext): Promise<WhatIf> {
  return name === "cached-weights" ? simulateCache(context) : simulateFault(name, context);
}
