import { spillTargetOf } from "../../capacity/overflow-links.ts";
import type { Reason } from "../../floor/decision.ts";
import { warningsOf } from "../../floor/fit/model.ts";
import { PLAN_HORIZON } from "../../floor/plan/plan.ts";
import { wishOf } from "../../floor/resolve.ts";
import { startsADay } from "../../series/recurrence.ts";
import { DAY, HOUR, isoTime } from "../../series/time.ts";
import { floorsAhead } from "../../status/floors-ahead.ts";
import type { Standing, Status } from "../../status/status.ts";
import { ANNOTATIONS, PREFIX } from "../../target/annotations.ts";
import { idOf } from "../../target/kinds/registry.ts";
import { liveFloor } from "../../target/minimum.ts";
import { ceilingOf, leadTimeOf } from "../../target/settings.ts";
import { uncountedGpus } from "../../target/workload.ts";
import { poolNameOf } from "../capacity/pool.ts";
import type { Notes, WatchNotes } from "../state-store.ts";
import { baseNotesOf } from "../tick/base.ts";
import { targetMetric } from "../tick/observe.ts";
import type { Written } from "../tick/write.ts";
import type { ServiceEvent } from "./events.ts";
import type { Metric } from "./metrics.ts";
import { type Concern, watch } from "./watch.ts";

/** All that a tick has to say and to store about one target. */
export interface Summary {
  /** What was found, decided and written. */
  result: Written;
  status: Status;
  /** The floor or the reason differs from the last tick's. */
  changed: boolean;
  notes: Notes | undefined;
  concerns: Concern[];
  staleModel: boolean;
  events: ServiceEvent[];
  metrics: Metric[];
}

const STANDING_OF: Partial<Record<Reason, Standing>> = {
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

/** Several times forewarm's longest sentence. Only a tenant's text, quoted, makes one longer. */
const MAX_SENTENCE = 1000;

/** The cause comes first and the remedy last, so it is the middle that goes. */
function shortened(text: string): string {
  return text.length > MAX_SENTENCE ? `${text.slice(0, MAX_SENTENCE / 2)}...${text.slice(-MAX_SENTENCE / 2)}` : text;
}

function warningsAbout({ basis, putOff }: Written): string[] {
  const model = basis?.fit.fit?.model;
  const workload = basis?.target.annotations.pool === undefined ? undefined : basis.seen.workload;
  return [
    ...[workload && uncountedGpus(workload)].filter((warning) => warning !== undefined),
    ...(basis ? [...basis.seen.warnings, ...basis.fit.warnings, ...basis.warnings] : []),
    ...(model ? warningsOf(model) : []),
    ...(putOff ? [`The floor was not written, because ${putOff}`] : []),
  ];
}

/** The next change is looked for through this many starts of recurring holds, so that no target can slow a tick. */
const MAX_STARTS = 400;

function nextChangeOf(status: Status, { basis }: Written): Status["nextChange"] {
  if (!basis) return undefined;
  const { at, floor } = status;
  const starts = basis.overrides.map((each) =>
    each.kind === "hold" && each.recurrence ? startsADay(each.recurrence) : 0,
  );
  const span = Math.min(PLAN_HORIZON - HOUR, (DAY * MAX_STARTS) / starts.reduce((sum, count) => sum + count, 0));
  const ahead = floorsAhead(status, basis.plan, basis.overrides, { from: at, to: at + span });
  const next = ahead.find((change) => change.at > at && change.floor !== floor);
  return next && { at: next.at, floor: next.floor };
}

function statusOf(result: Written, concerns: readonly Concern[]): Status {
  const { after, decision, basis } = result;
  const { at, reason } = decision;
  const mode = ANNOTATIONS.mode.read(after.metadata.annotations?.[`${PREFIX}mode`]?.trim() ?? "");
  const floor = mode === "observe" && basis ? decision.floor : liveFloor(after);
  const settings = basis?.settings;
  const status: Status = {
    version: 1,
    target: idOf(after),
    at,
    mode,
    state: STANDING_OF[reason] ?? (floor > (settings?.base ?? 0) ? "raised" : "at-base"),
    base: settings?.base,
    floor,
    ceiling: settings && ceilingOf(settings),
    buffer: settings?.buffer,
    readyReplicas: basis?.seen.workload?.status.readyReplicas,
    reason,
    message: shortened(decision.message),
    leadTime: settings && leadTimeOf(settings),
    throughput: settings?.throughput,
    timezone: settings?.timezone,
    pool: ANNOTATIONS.pool.read(poolNameOf(after) ?? ""),
    spillsTo: spillTargetOf(after),
    present: basis && { ...basis.restraints, wish: wishOf(basis.wish, basis.settings) },
    warnings: [...warningsAbout(result), ...concerns.map((concern) => concern.message)].map(shortened),
  };
  return { ...status, nextChange: nextChangeOf(status, result) };
}

function changesOf({ object, after }: Written, status: Status, previous: Status | undefined): ServiceEvent[] {
  const { target, mode = "active", floor: to, base = to, reason, message } = status;
  const at = isoTime(status.at);
  const events: ServiceEvent[] = [];
  const before = liveFloor(object);
  if (before !== liveFloor(after)) {
    const detail = { target, at, from: before, to: liveFloor(after), base, reason, message };
    events.push({ type: "FloorChanged", detail: { ...detail, mode: "active" } });
  } else {
    // This is a change in observe mode, or a write that landed although its tick never heard so.
    const from = previous && previous.mode === status.mode ? previous.floor : before;
    if (from !== to)
      events.push({ type: "FloorChanged", detail: { target, at, mode, from, to, base, reason, message } });
  }
  if (reason === "set-aside" && previous?.message !== message) {
    events.push({ type: "TargetSetAside", detail: { target, at, message } });
  }
  return events;
}

/** The last tick's notes, with the part of each step that ran. */
function nextNotes({ notes, basis, after }: Written, watched: Partial<WatchNotes>): Notes | undefined {
  if (!notes) return undefined;
  const gathered = basis && { measurements: basis.seen.measurements, fitRequestedAt: basis.fit.requestedAt };
  // An edit that was not weighed must still be news to the next tick.
  const own = basis ? {} : { own: notes.own };
  return { ...notes, ...gathered, ...basis?.notes, ...watched, ...baseNotesOf(after), ...own };
}

function metricsOf({ basis }: Written, { target, floor, at }: Status): Metric[] {
  const found = basis && [
    ...basis.seen.metrics,
    ...targetMetric(basis.target, "Forecast", basis.wish.expected?.p50, at + leadTimeOf(basis.settings)),
  ];
  return [...(found ?? []), { name: "Floor", value: floor, at, dimensions: { Target: target } }];
}

export function summarize(result: Written, previous: Status | undefined): Summary {
  const { notes, concerns } = watch(result);
  const status = statusOf(result, concerns);
  return {
    result,
    status,
    changed: status.floor !== previous?.floor || status.reason !== previous.reason,
    notes: nextNotes(result, notes),
    concerns,
    staleModel: result.basis?.fit.stale === true && !result.basis.seen.isWithheld,
    events: [
      ...(result.notes?.unsent ?? []),
      ...changesOf(result, status, previous),
      ...concerns.flatMap(({ event }) => event ?? []),
    ],
    metrics: metricsOf(result, status),
  };
}
