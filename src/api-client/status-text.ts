import { EVERYTHING } from "../floor/override.ts";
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
  const bearing = overrides.filter((each) => isInForce(each) && [target, EVERYTHING].includes(each.target));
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

export function factLines(view: TargetView, overrides: readonly OverrideView[], now: Instant): string[] {
  const { target, mode, floor, base, ceiling, leadTime, throughput, timezone = "UTC" } = view;
  const facts: [string, string | number | undefined][] = [
    ["Mode", mode === "observe" ? "observe: nothing is patched" : mode],
    ["State", view.state],
    ["Override", inForceOn(view, overrides)],
    ["Next", view.nextChange && `${view.nextChange.floor} ${relative(view.nextChange.at, now)}`],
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
