import { readFleet } from "../fleet/fleet.ts";
import { readRequestSize } from "../fleet/request-size.ts";
import { highest } from "../series/statistics.ts";
import { type Instant, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import { computeLeadTime } from "../target/settings.ts";
import { lateShareIn, MAX_LATE_SHARE, type Span, spansWhere } from "./peaks.ts";
import { minuteAt, timeAtMinute } from "./record.ts";
import { type Requests, simulateLateness } from "./recorded-pods.ts";
import type { Segment } from "./segments.ts";

/** How far either side of the time that was asked about a shortage or a peak is looked for. */
export const REACH: Seconds = 30 * MINUTE;

/** A count falls short when it is under this share of another. A smaller difference may be rounding or noise. */
const ENOUGH = 0.85;

/** What fell short, in the order in which each leads to the next. */
export type Fault =
  /** Less was expected than came, or nothing. */
  | "forecast"
  /** The floor was below both what was expected and what came. */
  | "floor"
  /** The floor was not set, since the target was in observe mode or paused. */
  | "mode"
  /** The floor was there, but its pods had not been created. */
  | "pods-missing"
  /** They had been created, but were not Ready. */
  | "pods-slow"
  /** maxReplicaCount was too few for the demand. */
  | "maximum"
  /** Enough pods were Ready, and requests waited all the same. */
  | "throughput";

/** One minute, and what led up to it. Demand and forecasts are offered load, in replicas. */
export interface Incident {
  /** Where the nearest shortage of pods was at its worst, or else the highest demand nearby. */
  at: Instant;
  needed: number;
  /** The last tick whose floor could have had pods Ready by `at`. */
  decidedAt: Instant;
  leadTime: Seconds;
  expected: { p50: number; p90: number } | undefined;
  /** As that tick left it. */
  floor: number | undefined;
  /** Since when the floor had been that high, if it was raised within the record at hand. */
  raisedAt: Instant | undefined;
  replicas: number | undefined;
  ready: number | undefined;
  /** When Ready pods first covered the demand, or the maximum. Undefined if they never did. */
  readyAt: Instant | undefined;
  /** The most requests that waited. */
  backlog: number | undefined;
  /** The minutes in which requests were late. */
  late: TimeRange | undefined;
  faults: Fault[];
}

const known = (value: number | undefined): number | undefined => (Number.isNaN(value) ? undefined : value);

/**
 * The simulator judges each minute by its Ready pods. The recorded backlog overrules it in two cases: a backlog too
 * long to clear within `max-wait` is late, and no backlog is in time unless tokens can be slow.
 */
function lateSpans({ ready, backlog, settings }: Segment, requests: Requests): Span[] {
  const { requestRate, replica, slowBatch } = readFleet(settings);
  const fullRate = Math.max(requestRate, settings.throughput / readRequestSize(settings));
  return spansWhere(ready.length, 2, (minute) => {
    // The next tick's backlog is what this minute left waiting.
    const [before, after = Number.NaN] = backlog.subarray(minute, minute + 2);
    if (after > (ready[minute + 1] ?? 0) * fullRate * settings.maxWait) return true;
    const wasInTime = before === 0 && after === 0 && slowBatch >= replica.maxBatch;
    return !wasInTime && lateShareIn({ from: minute, to: minute + 1 }, requests) > MAX_LATE_SHARE;
  });
}

/** The first minute of `span` whose value is close to its highest. */
function firstHigh(values: Float64Array, { from, to }: Span): number {
  const level = ENOUGH * highest(values, from, to);
  const offset = values.subarray(from, to).findIndex((value) => value >= level);
  return from + Math.max(0, offset);
}

function findFaults(
  { needed, expected, floor = 0, replicas = 0, ready = 0 }: Omit<Incident, "faults">,
  { mode, settings }: Segment,
  simulatedLateShare: number,
): Fault[] {
  const isShort = (count: number, of: number): boolean => count < ENOUGH * of;
  if (ready >= needed && simulatedLateShare <= MAX_LATE_SHARE) return ["throughput"];
  const { maxReplicas } = settings.scaling;
  const possible = Math.min(needed, maxReplicas);
  const asked = Math.min(floor, possible);
  const found: Record<Exclude<Fault, "throughput">, boolean> = {
    forecast: floor < possible && isShort(expected?.p90 ?? 0, possible),
    floor: isShort(floor, Math.min(possible, Math.round(expected?.p90 ?? 0))),
    mode: mode !== "active" && ready < asked,
    "pods-missing": mode === "active" && replicas < asked,
    "pods-slow": mode === "active" && ready < Math.min(asked, replicas),
    maximum: needed > maxReplicas || ready >= maxReplicas,
  };
  const faults = (Object.keys(found) as (keyof typeof found)[]).filter((fault) => found[fault]);
  return faults.length > 0 ? faults : [(expected?.p90 ?? 0) < needed ? "forecast" : "floor"];
}

/** What happened around `time`. Undefined when no demand was recorded near it. */
export function findIncident(segment: Segment, time: Instant): Incident | undefined {
  const { need, settings, demand, floor: floors, ready } = segment;
  const { throughput } = readFleet(settings);
  const asked = minuteAt(segment, time);
  const near = { from: Math.max(0, asked - REACH / MINUTE), to: asked + REACH / MINUTE + 1 };
  if (demand.subarray(near.from, near.to).every(Number.isNaN)) return undefined;

  const distance = ({ from, to }: Span): number => Math.max(0, from - asked, asked - to + 1);
  const requests = simulateLateness(segment);
  const [late] = lateSpans(segment, requests)
    .filter((span) => distance(span) <= REACH / MINUTE)
    .sort((a, b) => distance(a) - distance(b));
  const lacking = need.map((load, minute) => load - (ready[minute] ?? 0));
  const isLevel = (need[asked] ?? 0) >= ENOUGH * highest(need, near.from, near.to);
  const rise = need.subarray(0, asked).findLastIndex((load) => load < ENOUGH * (need[asked] ?? 0)) + 1;
  const calm = isLevel ? (rise > near.from ? rise : asked) : firstHigh(need, near);
  const minute = late ? firstHigh(lacking, { from: Math.max(0, late.from - 1), to: late.to }) : calm;

  const needed = need[minute] ?? 0;
  // The cold start may have been measured anew since, so each tick is judged by the lead time that it recorded.
  const leadAt = (tick: number): Seconds => known(segment.leadTime[tick]) ?? computeLeadTime(settings);
  let decided = minute;
  while ((minute - decided + 1) * MINUTE < leadAt(decided)) decided--;
  const [p50, p90, floor] = [segment.p50, segment.p90, floors].map((column) => known(column[decided]));
  const lower = floors.subarray(0, Math.max(0, decided)).findLastIndex((value) => value < (floor ?? 0));
  const covers = (count: number | undefined): boolean =>
    (count ?? 0) >= Math.min(late ? needed : ENOUGH * needed, settings.scaling.maxReplicas);
  const covered = covers(ready[minute])
    ? ready.subarray(0, minute).findLastIndex((count) => !Number.isNaN(count) && !covers(count)) + 1
    : ready.findIndex((count, index) => index > minute && covers(count));
  const until = late ? late.to + 1 : minute + 1;
  const incident = {
    at: timeAtMinute(segment, minute),
    needed,
    decidedAt: timeAtMinute(segment, decided),
    leadTime: leadAt(decided),
    expected: p50 === undefined || p90 === undefined ? undefined : { p50: p50 / throughput, p90: p90 / throughput },
    floor,
    raisedAt: lower < 0 ? undefined : timeAtMinute(segment, lower + 1),
    replicas: known(segment.replicas[minute]),
    ready: known(ready[minute]),
    readyAt: covered < 0 ? undefined : timeAtMinute(segment, covered),
    backlog:
      known(segment.backlog[minute]) === undefined ? undefined : highest(segment.backlog, late?.from ?? minute, until),
    late: late && { from: timeAtMinute(segment, late.from), to: timeAtMinute(segment, late.to) },
  };
  return { ...incident, faults: late ? findFaults(incident, segment, lateShareIn(late, requests)) : [] };
}
