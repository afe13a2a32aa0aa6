import { readFleet } from "../../fleet/fleet.ts";
import { localClock, localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { type Instant, isoTime } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { formatNumber } from "../../text/format.ts";
import { columns } from "../../text/terminal.ts";
import type { Fault, Incident } from "../incident.ts";
import { minuteAt, timeAtMinute } from "../record.ts";
import type { Segment } from "../segments.ts";

/** The table of minutes takes larger steps to stay within this. */
const MAX_ROWS = 24;

export interface Explanation {
  target: TargetId;
  timezone: string;
  segment: Segment;
  incident: Incident;
  /** The last change of floor or reason at or before `incident.decidedAt`. */
  decision: { at: Instant; reason: string; message: string } | undefined;
}

/** In replicas, to the precision that the record keeps. */
const formatLoad = (replicas: number): string =>
  formatNumber(replicas >= 10 ? Math.round(replicas) : Math.round(replicas * 10) / 10);

/** In the words of a decision's message, which is printed beside it. */
function describeWork(...loads: number[]): string {
  const range = [...new Set(loads.map(formatLoad))].join(" to ");
  return `work for ${range} ${range === "1" ? "replica" : "replicas"}`;
}

const formatExpected = ({ expected }: Incident): string | undefined =>
  expected && describeWork(expected.p50, expected.p90);

function faultLine(fault: Fault, { incident, segment: { settings, mode }, decision, timezone }: Explanation): string {
  const { needed, floor = 0, replicas = 0, ready = 0 } = incident;
  const expected = formatExpected(incident);
  const reason = decision ? ` (${decision.reason})` : "";
  switch (fault) {
    case "forecast":
      return expected
        ? `The forecast fell short: it expected ${expected}, and ${describeWork(needed)} came. For a peak that you know of, use an override.`
        : `There was no forecast${reason}, so nothing was warmed for it.`;
    case "floor":
      return `The floor fell short: it was ${floor}${reason}, where ${expected} was expected.`;
    case "mode":
      return `The floor of ${floor} was not set, since the target was ${mode === "paused" ? "paused" : "in observe mode"}.`;
    case "pods-missing":
      return `The pods fell short: the floor was ${floor}, but only ${replicas} had been created. Look for a quota, or another writer of the minimum.`;
    case "pods-slow":
      return `The pods fell short: ${replicas} had been created, but ${ready} were Ready at ${localClock(incident.at, timezone)}. They took longer than the lead time of ${formatDuration(incident.leadTime)}.`;
    case "maximum":
      return `The maximum fell short: maxReplicaCount is ${settings.scaling.maxReplicas}, and there was ${describeWork(needed)}.`;
    case "throughput":
      return `The throughput fell short: ${ready} Ready pods should carry ${describeWork(needed)}, at ${formatNumber(settings.throughput)} a second each, and requests waited all the same.`;
  }
}

function verdictLines(explanation: Explanation): string[] {
  const { incident, segment, timezone } = explanation;
  const { late, faults, floor = 0, needed, ready } = incident;
  const { base, maxWait, maxTokenTime } = segment.settings;
  if (late) {
    const [from, to] = [late.from, late.to].map((time) => localClock(time, timezone));
    const slow =
      maxTokenTime === undefined ? "" : `, or got tokens over ${formatNumber(1000 * maxTokenTime)} ms apart,`;
    return [
      `Requests waited longer than ${formatDuration(maxWait)}${slow} from ${from} to ${to}.`,
      ...faults.map((fault) => faultLine(fault, explanation)),
    ];
  }
  if (ready === undefined) return ["The pods were not counted then, so whether they were enough is unknown."];
  const isIdle = floor > Math.max(base, 2 * Math.ceil(needed));
  return [
    `Nothing fell short.${isIdle ? ` The floor of ${floor} was well above the ${formatLoad(needed)} that demand needed.` : ""}`,
  ];
}

function factRows({ incident, segment, decision, timezone }: Explanation): string[][] {
  const { at, needed, decidedAt, floor, raisedAt, replicas, ready, readyAt, backlog, late } = incident;
  const clock = (time: Instant): string => localClock(time, timezone);
  const would = segment.mode === "observe" ? " (observe mode: not set)" : "";
  const enough =
    readyAt === undefined
      ? "; they never covered that demand"
      : readyAt > at
        ? `; enough at ${clock(readyAt)}, ${formatDuration(readyAt - at)} later`
        : readyAt > segment.start
          ? `; enough since ${clock(readyAt)}`
          : "";
  return [
    ["Expected", `${formatExpected(incident) ?? "no forecast"}, as of ${clock(decidedAt)}, one lead time before`],
    [
      "Came",
      `${describeWork(needed)} at ${clock(at)}${late && backlog ? `; up to ${formatNumber(backlog)} requests waited` : ""}`,
    ],
    [
      "Floor",
      floor === undefined
        ? `no tick was recorded at ${clock(decidedAt)}`
        : `${floor} at ${clock(decidedAt)}${raisedAt === undefined ? "" : `, raised at ${clock(raisedAt)}`}${would}`,
    ],
    ...(decision
      ? [["Why", `${decision.reason}, since ${localDateTime(decision.at, timezone)}: ${decision.message}`]]
      : []),
    ["Pods", ready === undefined ? "not counted" : `${ready} of ${replicas} Ready at ${clock(at)}${enough}`],
  ];
}

function minuteRows({ incident: { at, decidedAt, late }, segment, timezone }: Explanation): string[][] {
  const [focus, first] = [minuteAt(segment, at), Math.max(0, minuteAt(segment, decidedAt) - 2)];
  const end = Math.min(segment.need.length, minuteAt(segment, Math.max(at, late?.to ?? at)) + 4);
  const step = Math.ceil((end - first) / MAX_ROWS);
  const cell = (value: number | undefined, format: (value: number) => string): string =>
    value === undefined || Number.isNaN(value) ? "-" : format(value);
  const inReplicas = (rate: number): string => formatLoad(rate / readFleet(segment.settings).throughput);
  const rows = Array.from({ length: end - first }, (_, index) => first + index)
    .filter((minute) => (minute - focus) % step === 0)
    .map((minute) => [
      localClock(timeAtMinute(segment, minute), timezone),
      cell(segment.demand[minute], () => formatLoad(segment.need[minute] ?? 0)),
      cell(segment.p50[minute], inReplicas),
      ...[segment.floor, segment.replicas, segment.ready, segment.backlog].map((column) =>
        cell(column[minute], formatNumber),
      ),
      minute === focus ? "<" : "",
    ]);
  return [["TIME", "DEMAND", "EXPECTED AHEAD", "FLOOR", "PODS", "READY", "BACKLOG", ""], ...rows];
}

export function incidentLines(explanation: Explanation): string[] {
  const { target, incident, timezone } = explanation;
  const indented = (rows: string[][]): string[] => ["", ...columns(rows).map((line) => `  ${line}`)];
  return [
    `${target} at ${localDateTime(incident.at, timezone)} ${timezone}`,
    ...verdictLines(explanation),
    ...indented(factRows(explanation)),
    ...indented(minuteRows(explanation)),
  ];
}

export function incidentJson(explanation: Explanation): string {
  const { target, segment, incident, decision } = explanation;
  const times = ["at", "decidedAt", "raisedAt", "readyAt", "from", "to"];
  const why = decision && { at: decision.at, reason: decision.reason, message: decision.message };
  return JSON.stringify(
    { target, mode: segment.mode, ...incident, decision: why, message: verdictLines(explanation).join(" ") },
    (key, value) => (value === undefined ? null : times.includes(key) ? isoTime(value) : value),
    2,
  );
}
