import type { Reason } from "../floor/decision.ts";
import { EVERYTHING, listScopes, parseNamespaceScope } from "../floor/override.ts";
import type { PlannedFloor } from "../floor/plan/planned-floors.ts";
import { localDateTime } from "../series/calendar.ts";
import { formatDuration } from "../series/duration.ts";
import type { Instant } from "../series/time.ts";
import { columns } from "../text/terminal.ts";
import type { DecisionView, OverrideView, TargetView } from "./schemas.ts";

const CHANGES_SHOWN = 8;

/** Stands for the switch that suspends everything, since a shell would expand `*`. */
export const ALL = "all";

export const scopeName = ({ target }: OverrideView): string => (target === EVERYTHING ? ALL : target);

export function cancelCommand(override: OverrideView): string {
  const namespace = parseNamespaceScope(override.target);
  const scope = namespace === ALL ? `"${override.target}"` : (namespace ?? scopeName(override));
  return `forewarm override cancel ${scope} ${override.id}`;
}

/** How to cancel each override that settled the floor of one of `targets`. */
export function cancelLines(
  targets: readonly Pick<TargetView, "target" | "overrideId">[],
  overrides: readonly OverrideView[],
): string[] {
  return overrides
    .filter((each) =>
      targets.some(({ target, overrideId }) => overrideId === each.id && listScopes(target).includes(each.target)),
    )
    .map(
      (each) =>
        `To cancel "${overrideInBrief({ ...each, recurrence: undefined })}"${each.recurrence ? ", and each time that it recurs" : ""}: ${cancelCommand(each)}`,
    );
}

const REASON_WORDS: Record<Reason, string> = {
  "no-peak": "nothing ahead is worth more replicas than the base",
  "peak-ahead": "replicas are started early, for demand that is expected soon",
  "peak-now": "replicas are kept for demand that is here now",
  "steady-demand": "there is no forecast, so the floor follows the present demand",
  "quiet-window": "fewer replicas are needed, and the floor falls if that lasts",
  "demand-unknown": "the metrics cannot be read, so the floor falls only as on past days",
  "work-in-flight": "the floor falls once the work in the queue is done",
  buffer: "spare replicas are kept, as forewarm.dev/buffer asks",
  "spill-over": "replicas are started for demand that another target cannot serve",
  "reserved-gpus": "extra replicas run on GPUs that are already paid for",
  "standing-down": "starting replicas early does not pay for this target",
  "too-little-history": "there is too little history for a forecast",
  "no-demand": "forewarm does not know which metric counts the requests",
  "no-model": "the first forecast has not been made yet",
  "stale-model": "the forecast is over a day old, and is not used",
  "throughput-unknown": "forewarm does not know yet how much one replica serves",
  hold: "someone asked for these replicas, with an override",
  "forecast-scaled": "someone multiplied the forecast, with an override",
  "pool-budget": "the floor is cut, because its pool has no more GPUs",
  "idle-budget": "the floor is cut, because too many replicas stood idle in the last day",
  "manual-raise": "someone raised the minimum by hand, and it is kept for a while",
  suspended: "someone told forewarm to leave the minimum as it is",
  paused: "a KEDA annotation pauses scaling",
  "set-aside": "the object has a mistake, and gets no floor until that is corrected",
  "opted-out": "forewarm.dev/mode was removed, so the base is restored",
  failed: "a call failed, so the minimum was left as it is",
};

/** Each reason code of `targets`, in words. */
export function reasonKey(targets: readonly TargetView[]): string[] {
  return columns(Object.entries(REASON_WORDS).filter(([code]) => targets.some(({ reason }) => reason === code)));
}

/** For a cell of a table, as in `hold 20 for 2h at "0 9 * * *" Europe/Berlin`. */
export function overrideInBrief({
  kind,
  replicas,
  factor,
  recurrence,
}: Pick<OverrideView, "kind" | "replicas" | "factor" | "recurrence">): string {
  const every =
    recurrence && `for ${formatDuration(recurrence.duration)} at "${recurrence.cron}" ${recurrence.timezone}`;
  return [kind, replicas ?? factor, every].filter((word) => word !== undefined).join(" ");
}

/** As in `in 2h 5m`, which needs no thought about zones. */
export function relative(time: Instant, now: Instant): string {
  if (time === now) return "now";
  return time > now ? `in ${formatDuration(time - now)}` : `${formatDuration(now - time)} ago`;
}

const rate = (throughput: number): string => `${Number(throughput.toPrecision(3))}/s`;

/** An exclusion changes the training data, and not the floor. */
export const isInForce = ({ kind, state }: OverrideView): boolean => state === "active" && kind !== "exclude";

/** Those of `overrides` that are in force on a target, or undefined. */
function inForceOn({ target }: TargetView, overrides: readonly OverrideView[]): string | undefined {
  const bearing = overrides.filter((each) => isInForce(each) && listScopes(target).includes(each.target));
  return bearing.map(({ recurrence, ...each }) => overrideInBrief(each)).join(", ") || undefined;
}

export function targetLines(
  targets: readonly TargetView[],
  overrides: readonly OverrideView[],
  now: Instant,
): string[] {
  const head = ["TARGET", "MODE", "BASE", "FLOOR", "READY", "REASON", "LEAD", "THROUGHPUT", "NEXT"];
  const rows = targets.map(({ target, mode, base, floor, readyReplicas, reason, leadTime, throughput, nextChange }) =>
    [
      target,
      mode,
      base,
      floor,
      readyReplicas,
      reason,
      leadTime && formatDuration(leadTime),
      throughput && rate(throughput),
      nextChange && `${nextChange.floor} ${relative(nextChange.at, now)}`,
    ].map((cell) => String(cell ?? "-")),
  );
  const marks = ["OVERRIDE", ...targets.map((each) => inForceOn(each, overrides) ?? "-")];
  return columns([head, ...rows].map((row, index) => (overrides.some(isInForce) ? [...row, marks[index] ?? ""] : row)));
}

export function describeMonthlyPeak({ pattern, at }: { pattern: string; at: Instant }, zone: string): string {
  return `on ${pattern}, next at ${localDateTime(at, zone)} ${zone}`;
}

export function factLines(view: TargetView, overrides: readonly OverrideView[], now: Instant): string[] {
  const { target, mode, floor, base, ceiling, leadTime, throughput, timezone = "UTC" } = view;
  const facts: [string, string | number | undefined][] = [
    ["Mode", mode === "observe" ? "observe: nothing is patched" : mode],
    ["State", view.state],
    ["Override", inForceOn(view, overrides)],
    ["Next", view.nextChange && `${view.nextChange.floor} ${relative(view.nextChange.at, now)}`],
    ["Monthly peak", view.monthlyPeak && describeMonthlyPeak(view.monthlyPeak, timezone)],
    ["Ready", view.readyReplicas],
    ["Base", base],
    ["Highest floor", ceiling],
    ["Lead time", leadTime && formatDuration(leadTime)],
    ["Throughput", throughput && `${rate(throughput)} a replica`],
    ["Last tick", `${localDateTime(view.at, timezone)} ${timezone} (${relative(view.at, now)})`],
  ];
  const settings = Object.entries(view.settings ?? {}).map(([name, { value, origin, note }]) => [
    `  ${name}`,
    value,
    note ? `${origin} (${note})` : origin,
  ]);
  return [
    `${target}: floor ${mode === "observe" ? "would be " : ""}${floor} (${view.reason})`,
    view.message,
    ...cancelLines([view], overrides),
    "",
    ...columns(facts.filter(([, value]) => value !== undefined).map(([name, value]) => [`  ${name}`, String(value)])),
    ...(settings.length > 0 ? ["", "Settings", ...columns(settings)] : []),
  ];
}

/** Its kind, state, start, end and reason. Of a caller's ARN it keeps the role and session, which people know. */
export function overrideCells(override: OverrideView, zone: string): string[] {
  const { state, from, to, reason, caller } = override;
  const why = `${reason} (${caller.replace(/^arn:[^/]*\//, "")})`;
  return [overrideInBrief(override), state, localDateTime(from, zone), localDateTime(to, zone), why];
}

export function overrideLines(overrides: readonly OverrideView[], zone: string): string[] {
  if (overrides.length === 0) return [];
  const rows = overrides.map((override) => [scopeName(override), override.id, ...overrideCells(override, zone)]);
  return columns([["TARGET", "ID", "OVERRIDE", "STATE", `FROM (${zone})`, "TO", "REASON"], ...rows]);
}

export function floorLines(floors: readonly PlannedFloor[], now: Instant, zone: string): string[] {
  const changes = floors.filter(({ floor }, i) => floor !== floors[i - 1]?.floor);
  const rows = changes
    .slice(0, CHANGES_SHOWN)
    .map(({ at, floor }) => [localDateTime(at, zone), String(floor), relative(at, now)]);
  const rest = changes.length - rows.length;
  return [...columns(rows), ...(rest > 0 ? [`and ${rest} more within 48 hours: see --json`] : [])];
}

export function decisionRows(decisions: readonly DecisionView[], zone: string): string[][] {
  return decisions.map(({ at, floor, reason, message }) => [localDateTime(at, zone), String(floor), reason, message]);
}
