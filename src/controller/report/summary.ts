import { readSpillTarget } from "../../capacity/overflow-links.ts";
import { findThroughput } from "../../fleet/fleet.ts";
import type { Reason } from "../../floor/decision.ts";
import { listModelWarnings } from "../../floor/fit/model.ts";
import { findRecurrence } from "../../floor/override.ts";
import { PLAN_HORIZON } from "../../floor/plan/plan.ts";
import { toDesired } from "../../floor/resolve.ts";
import { nextMonthlyPeak } from "../../forecast/monthly.ts";
import { startsADay } from "../../series/recurrence.ts";
import { sum } from "../../series/statistics.ts";
import { DAY, HOUR } from "../../series/time.ts";
import { floorsAhead } from "../../status/floors-ahead.ts";
import { summarizeOrigins } from "../../status/origins.ts";
import type { Status, TargetState } from "../../status/status.ts";
import { readAnnotation } from "../../target/annotations.ts";
import { identifyTarget } from "../../target/kinds/registry.ts";
import { countsCompletions, isQueue } from "../../target/metrics/source.ts";
import { liveFloor } from "../../target/minimum.ts";
import { computeCeiling, computeLeadTime } from "../../target/settings.ts";
import { uncountedGpus } from "../../target/workload.ts";
import { readPoolName } from "../capacity/pool.ts";
import type { ControllerState } from "../state-store.ts";
import { backUpBase } from "../tick/base.ts";
import type { Basis } from "../tick/decide.ts";
import type { Written } from "../tick/write.ts";
import { type Announcement, type ServiceEvent, toEvent } from "./events.ts";
import { type Concern, watch } from "./watch.ts";

/** What a tick publishes and stores about one target. */
export interface TargetReport {
  /** What was found, decided and written. */
  result: Written;
  status: Status;
  /** The floor or the reason differs from the last tick's. */
  changed: boolean;
  saved: ControllerState | undefined;
  concerns: Concern[];
  events: ServiceEvent[];
}

const STATES_BY_REASON: Partial<Record<Reason, TargetState>> = {
  "standing-down": "standing-down",
  "too-little-history": "waiting",
  "no-demand": "waiting",
  "no-model": "waiting",
  "stale-model": "waiting",
  "throughput-unknown": "waiting",
  paused: "paused",
  suspended: "suspended",
  "set-aside": "set-aside",
  "opted-out": "at-base",
  failed: "failing",
};

/** In characters. Only a message that quotes a tenant's text can be this long. */
const MAX_SENTENCE = 1000;

/** Cuts the middle, because a message starts with the cause and ends with the fix. */
function shortened(text: string): string {
  return text.length > MAX_SENTENCE ? `${text.slice(0, MAX_SENTENCE / 2)}...${text.slice(-MAX_SENTENCE / 2)}` : text;
}

/** Why a model server's speed was not learned, or may be wrong. An annotated `throughput` makes these irrelevant. */
function listLearningWarnings({ target, seen: { source }, learned }: Basis): string[] {
  const isNeeded = source && countsCompletions(source) && !isQueue(source) && !target.annotations.throughput;
  return (isNeeded && learned?.warnings) || [];
}

function warningsAbout({ basis, deferredBecause, orderWarning }: Written): string[] {
  const model = basis?.fit.fit?.model;
  const workload = basis?.target.annotations.pool === undefined ? undefined : basis.seen.workload;
  return [
    workload && uncountedGpus(workload),
    ...(basis ? [...basis.seen.warnings, ...basis.fit.warnings, basis.overflowWarning] : []),
    ...(basis ? listLearningWarnings(basis) : []),
    ...(model ? listModelWarnings(model) : []),
    orderWarning,
    deferredBecause && `The floor was not written, because ${deferredBecause}`,
  ].filter((warning) => warning !== undefined);
}

/** The search for the next change covers at most this many starts of recurring overrides, so that no target slows a tick. */
const MAX_STARTS = 400;

function findNextChange(status: Status, { basis }: Written): Status["nextChange"] {
  if (!basis) return undefined;
  const { at, floor } = status;
  const starts = basis.overrides.flatMap((each) => findRecurrence(each) ?? []).map(startsADay);
  const span = Math.min(PLAN_HORIZON - HOUR, (DAY * MAX_STARTS) / sum(starts));
  const ahead = floorsAhead(status, basis.plan, basis.overrides, { from: at, to: at + span });
  const next = ahead.find((change) => change.at > at && change.floor !== floor);
  return next && { at: next.at, floor: next.floor };
}

function buildStatus(result: Written, concerns: readonly Concern[]): Status {
  const { after, decision, basis } = result;
  const { at, reason } = decision;
  const mode = readAnnotation(after, "mode");
  const floor = mode === "observe" && basis ? decision.floor : liveFloor(after);
  const settings = basis?.settings;
  const status: Status = {
    version: 1,
    target: identifyTarget(after),
    at,
    mode,
    state: STATES_BY_REASON[reason] ?? (floor > (settings?.base ?? 0) ? "raised" : "at-base"),
    base: settings?.base,
    floor,
    ceiling: settings && computeCeiling(settings),
    buffer: settings?.buffer,
    readyReplicas: basis?.seen.workload?.status.readyReplicas,
    reason,
    message: shortened(decision.message),
    overrideId: decision.overrideId,
    leadTime: settings && computeLeadTime(settings),
    throughput: settings?.throughput,
    throughputInTime: settings && findThroughput(settings),
    settings: basis && summarizeOrigins(basis.origins),
    timezone: settings?.timezone,
    monthlyPeak: basis && nextMonthlyPeak(basis.fit.fit?.model.learned?.monthly ?? [], basis.settings, at),
    pool: readPoolName(after),
    spillsTo: readSpillTarget(after),
    ordered: result.ordered,
    present: basis && { ...basis.constraints, wish: toDesired(basis.desired, basis.settings) },
    warnings: [...warningsAbout(result), ...concerns.map((concern) => concern.message)].map(shortened),
  };
  return { ...status, nextChange: findNextChange(status, result) };
}

/** What to send events about: a changed floor, a target that has become invalid, and each new concern. */
function listNews(
  { object, after }: Written,
  status: Status,
  previous: Status | undefined,
  concerns: readonly Concern[],
): Announcement[] {
  const { mode = "active", floor: to, base = to, reason, message } = status;
  const [before, live] = [liveFloor(object), liveFloor(after)];
  // With no patch in this tick, a floor still changes in observe mode, or when an earlier patch landed unconfirmed.
  const last = previous && previous.mode === status.mode ? previous.floor : before;
  const move = before === live ? { mode, from: last, to } : { mode: "active" as const, from: before, to: live };
  const news: Announcement[] = move.from === move.to ? [] : [{ type: "FloorChanged", ...move, base, reason, message }];
  if (reason === "set-aside" && previous?.message !== message) news.push({ type: "TargetSetAside", message });
  for (const { isNew, ...concern } of concerns.filter((each) => each.type !== undefined)) if (isNew) news.push(concern);
  return news;
}

/** The controller state to save: the last tick's, updated by each step that ran. */
function updateSaved({ saved, basis, after }: Written, watched: Partial<ControllerState>): ControllerState | undefined {
  if (!saved) return undefined;
  const gathered = basis && { measurements: basis.seen.measurements, fitRequestedAt: basis.fit.requestedAt };
  // If the target was not decided, keep the old minimum, so that the next tick still detects an edit.
  const own = basis ? {} : { own: saved.own };
  return { ...saved, ...gathered, ...basis?.saved, ...watched, ...backUpBase(after), ...own };
}

export function summarize(result: Written, previous: Status | undefined): TargetReport {
  const { saved, concerns } = watch(result);
  const status = buildStatus(result, concerns);
  const news = listNews(result, status, previous, concerns).map((each) => toEvent(status.target, status.at, each));
  return {
    result,
    status,
    changed: status.floor !== previous?.floor || status.reason !== previous.reason,
    saved: updateSaved(result, saved),
    concerns,
    events: [...(result.saved?.unsent ?? []), ...news],
  };
}
