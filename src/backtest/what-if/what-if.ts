import { requestSizeOf } from "../../fleet/request-size.ts";
import { ratesOf } from "../../fleet/requests/arrivals.ts";
import type { Series } from "../../series/series.ts";
import { MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import type { Settings } from "../../target/settings.ts";
import { replicasFor } from "../baselines/baselines.ts";
import type { Field } from "../baselines/run-baselines.ts";
import { mapStartTimes } from "../check.ts";
import { replayByDay, simulateOne } from "../jobs.ts";
import {
  highestOf,
  kedaAlone,
  loadOf,
  lowest,
  NO_FLOORS,
  type PolicyResult,
  policyFrom,
  type Simulating,
  scoreFor,
  totalOf,
} from "../policy.ts";
import { NEGLIGIBLE_LATENESS, WORTHWHILE_GAIN } from "../verdict.ts";
import { busiestDay } from "./busiest-day.ts";
import { type Remedy, TROUBLES } from "./fault-scenarios.ts";
import type { TroubleName, WhatIfName } from "./names.ts";

/** Trouble is over once so many minutes in a row have hardly more late requests than with nothing wrong. */
const CALM_MINUTES = 10;
const HARDLY_MORE = 0.05;
/** Any change shifts the swings of an HPA, and with them the late requests of a day by up to this share. */
const BY_CHANCE = 0.25;
/** What is left of a model's load once its weights are on the node. */
const CACHED_SHARE = 0.25;
/** The share of a cold start that the load is taken to be, where it is not known. */
const ASSUMED_LOAD_SHARE = 0.5;

/** KEDA alone and with forewarm, both as configured. */
export const BOTH = ["keda", "forewarm"] as const;
export type Side = (typeof BOTH)[number];
export type Both<T> = Record<Side, T>;

interface Tried {
  setting: string;
  results: Both<PolicyResult>;
}

export interface Rehearsal {
  name: WhatIfName;
  /** What was simulated, and when the thing was wrong. */
  range: TimeRange;
  during: TimeRange;
  /** The same range with nothing changed. */
  usual: Both<PolicyResult>;
  results: Both<PolicyResult>;
  /** How long requests were later than usual. Infinite if they still were at the end. */
  recovery?: Both<Seconds>;
  /** The best of the settings that were tried, if any helped. */
  remedy?: (Tried & { helps: Side[] }) | undefined;
  /** For `cached-weights`. */
  modelLoad?: { before: Seconds; after: Seconds; assumed: boolean };
}

export interface Stage extends Field {
  /** Over the whole scored period. */
  usual: Both<PolicyResult>;
}

async function runBoth(
  { run }: Field,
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

/** From the first minute of `during` that is later than usual, to the last before a calm. All are counted in minutes. */
export function recoveryOf(
  late: Float64Array,
  usual: Float64Array,
  requests: Float64Array,
  during: TimeRange,
): Seconds {
  const isWorse = (minute: number, minutes: number): boolean => {
    const sum = (values: Float64Array): number => totalOf(values.subarray(minute, minute + minutes));
    return sum(late) - sum(usual) > HARDLY_MORE * sum(requests);
  };
  const excess = totalOf(late) - totalOf(usual);
  if (excess <= BY_CHANCE * totalOf(usual) + NEGLIGIBLE_LATENESS * totalOf(requests)) return 0;
  let first = during.from;
  while (first < during.to && !(isWorse(first, 1) && isWorse(first, CALM_MINUTES))) first++;
  if (first === during.to) return 0;
  // While the thing is still wrong, a calm is no recovery.
  let last = first;
  for (let minute = first; minute < late.length; minute++) {
    if (isWorse(minute, 1) && isWorse(minute, CALM_MINUTES)) last = minute;
    else if (minute >= during.to && minute - last >= CALM_MINUTES) return (last + 1 - first) * MINUTE;
  }
  return last + CALM_MINUTES < late.length ? (last + 1 - first) * MINUTE : Number.POSITIVE_INFINITY;
}

async function rehearseTrouble(name: TroubleName, stage: Stage): Promise<Rehearsal> {
  const { run, period, settings } = stage;
  const { history } = period;
  const day = busiestDay(stage.load, period.range, settings.timezone);
  const { range } = day;
  const peakReplicas = replicasFor(highestOf(loadOf({ history, range }, settings)));
  const trouble = TROUBLES[name]({ ...day, history, settings, peakReplicas });
  const { during, arrives = history, seen = arrives, incident, applied = (floors) => floors } = trouble;

  const replayOn = async (visible: Series, under: Settings): Promise<Int32Array> =>
    (await replayByDay(run, { history: visible, range }, under)).dial[0]?.floors ?? NO_FLOORS;
  const troubled = { history: arrives, range, incidents: incident && [{ ...incident, ...during }] };
  const suffer = (under: Settings, floors: Int32Array): Promise<Both<PolicyResult>> =>
    runBoth(stage, troubled, under, applied(floors));
  const usualFloors = policyFrom(stage.usual.forewarm, period.range.from, range.from).floors;
  const floors = seen === history ? usualFloors : await replayOn(seen, settings);
  const tryOut = async ({ setting, settings: under, forewarmOnly }: Remedy): Promise<Tried> => ({
    setting,
    results: await (forewarmOnly ? suffer(settings, await replayOn(seen, under)) : suffer(under, floors)),
  });
  const [usual, results, tried] = await Promise.all([
    runBoth(stage, { history, range }, settings, usualFloors),
    suffer(settings, floors),
    Promise.all(trouble.remedies.map(tryOut)),
  ]);

  const load = loadOf(troubled, settings);
  const requests = ratesOf(arrives, range, MINUTE).map((rate) => (rate * MINUTE) / requestSizeOf(settings));
  const minutes = { from: (during.from - range.from) / MINUTE, to: (during.to - range.from) / MINUTE };
  const [keda = 0, forewarm = 0] = BOTH.map((policy) =>
    recoveryOf(results[policy].timeline.late, usual[policy].timeline.late, requests, minutes),
  );
  const recovery = { keda, forewarm };
  const score = scoreFor(load, settings);
  // Where the trouble did no harm, a setting that pays would pay on any day, and is no remedy for it.
  const helps = ({ results: after }: Tried, policy: Side): boolean =>
    score(after[policy]) < score(results[policy]) * (1 - WORTHWHILE_GAIN) &&
    (trouble.isWaste === true || (recovery[policy] > 0 && after[policy].lateShare < results[policy].lateShare));
  // A remedy is judged with forewarm, unless it helps only KEDA alone.
  const [remedy] = BOTH.toReversed().flatMap((policy) => {
    const helping = tried.filter((each) => helps(each, policy));
    if (helping.length === 0) return [];
    const best = lowest(helping, (each) => score(each.results[policy]));
    return [{ ...best, helps: BOTH.filter((each) => helps(best, each)) }];
  });
  return { name, range, during, usual, results, recovery, remedy };
}

/** A shorter start pays on every day, so this runs the whole scored period. */
async function rehearseCache(stage: Stage): Promise<Rehearsal> {
  const { run, period, settings, usual } = stage;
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
    results: await runBoth(stage, period, cached, replayed?.floors ?? NO_FLOORS),
    modelLoad: { before, after, assumed: settings.modelLoad === undefined },
  };
}

/** The busiest scored day with one thing wrong, or the scored period with the model's weights cached. */
export function rehearse(name: WhatIfName, stage: Stage): Promise<Rehearsal> {
  return name === "cached-weights" ? rehearseCache(stage) : rehearseTrouble(name, stage);
}
