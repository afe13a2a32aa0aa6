import type { OverrideRequest } from "../api-client/schemas.ts";
import { HISTORY_SPAN } from "../floor/fit/fit.ts";
import {
  findExpiry,
  findRecurrence,
  listOccurrences,
  MAX_LENGTH,
  MAX_REACH,
  type Override,
  suspensionAt,
} from "../floor/override.ts";
import { invalid, Refusal } from "../platform/refusal.ts";
import { formatDuration } from "../series/duration.ts";
import { checkRecurrence } from "../series/recurrence.ts";
import { type Instant, isoTime, type TimeRange } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import { type Entry, endOfEntry, REMEMBERED_FOR } from "./store.ts";

/** The most in one scope that have not ended. With the limit on writes, it keeps the item under DynamoDB's 400 KB. */
export const MAX_OVERRIDES = 50;

/** New overrides in one scope. More than a person makes, so it only stops a script that has run away. */
export const MAX_WRITES_AN_HOUR = 60;

/** With no start, an override starts now, except that an exclusion reaches back from now. */
export function resolveRange({ kind, from, to, duration }: OverrideRequest, now: Instant): TimeRange {
  if (duration === undefined) {
    if (to === undefined) throw invalid("to", "or duration is required: every override has an end");
    if (from === undefined && kind === "exclude") throw invalid("from", "is required for an exclusion that has a to");
    return { from: from ?? now, to };
  }
  if (to !== undefined) throw invalid("duration", "cannot be given together with to");
  const start = from ?? (kind === "exclude" ? now - duration : now);
  return { from: start, to: start + duration };
}

/** `end` is the field in which the caller gave the end. */
export function checkTimes(override: Override, end: "to" | "duration", now: Instant): void {
  const { kind, from, to } = override;
  const refuse = (problem: string): Refusal => new Refusal("invalid", problem, { field: end });
  if (from < 0) throw invalid("from", "must be in 1970 or later");
  if (to > now + MAX_REACH) throw refuse(`An override must end within ${formatDuration(MAX_REACH)} from now`);
  if (findExpiry(override) <= now) {
    const past = kind === "exclude" ? `before the ${formatDuration(HISTORY_SPAN)} that a fit reads` : "in the past";
    throw refuse(`The end, ${isoTime(to)}, is ${past}. It is now ${isoTime(now)}`);
  }
  if (to <= from) throw refuse(`The end, ${isoTime(to)}, must be after the start, ${isoTime(from)}`);

  const recurrence = findRecurrence(override);
  if (!recurrence && to - from > MAX_LENGTH) {
    throw refuse(`An override that does not recur may last ${formatDuration(MAX_LENGTH)} at most`);
  }
  const fault = recurrence && checkRecurrence(recurrence, { from: Math.max(from, now), to });
  if (fault) throw invalid("recurrence.cron", fault);
}

export function checkCeiling(override: Override, { target, ceiling }: Status): void {
  if (override.kind !== "hold" || ceiling === undefined || override.replicas <= ceiling) return;
  const message =
    `A hold of ${override.replicas} is above the highest floor allowed for ${target}, which is ${ceiling}. ` +
    "Hold fewer, or raise maxReplicaCount (and max-floor, if it is set)";
  throw new Refusal("above-maximum", message, { field: "replicas" });
}

/** When two factors are first in force together. It looks 31 days ahead, which covers any factor that does not recur. */
function findOverlap(one: Override, other: Override, now: Instant): Instant | undefined {
  if (one.kind !== "scale" || other.kind !== "scale") return undefined;
  const from = Math.max(one.from, other.from, now);
  const both = listOccurrences([one, other], { from, to: from + MAX_LENGTH }, 0).sort((a, b) => a.from - b.from);
  return both.find((each, i) => each.override !== both[i - 1]?.override && each.from < (both[i - 1]?.to ?? 0))?.from;
}

/** Checks a new override against the others of its scope. */
export function checkRoom(override: Override, entries: readonly Entry[], now: Instant): void {
  const standing = entries
    .filter((entry) => entry.cancelledAt === undefined && now < endOfEntry(entry))
    .map((entry) => entry.override);
  for (const other of standing) {
    const at = findOverlap(override, other, now);
    if (at === undefined) continue;
    const message = `Override ${other.id} already scales the forecast at ${isoTime(at)}. Cancel it first`;
    throw new Refusal("overlapping-scale", message, { field: "from" });
  }
  // An operator must always be able to suspend a target now, so the first suspension in force skips both limits.
  if (suspensionAt([override], now) && !suspensionAt(standing, now)) return;
  const competes = ({ kind }: Override): boolean => kind === "suspend" || override.kind !== "suspend";
  const counted = standing.filter(competes);
  if (counted.length >= MAX_OVERRIDES) {
    throw new Refusal("too-many-overrides", `At most ${MAX_OVERRIDES} overrides may stand at once. Cancel one first`);
  }
  const lapses = entries
    .filter((entry) => competes(entry.override))
    .map((entry) => entry.override.createdAt + REMEMBERED_FOR - now)
    .filter((left) => left > 0);
  if (lapses.length >= MAX_WRITES_AN_HOUR) {
    const retryAfter = Math.ceil(Math.min(...lapses));
    const message = `At most ${MAX_WRITES_AN_HOUR} overrides may be made in an hour`;
    throw new Refusal("too-many-writes", `${message}. Try again in ${formatDuration(retryAfter)}`, { retryAfter });
  }
}

/** What would keep an accepted override from doing what its caller expects. */
export function listCaveats(
  { kind }: Override,
  { target, mode, state, message, throughput, reason }: Status,
): string[] {
  if (kind !== "hold" && kind !== "scale") return [];
  const idle = ["paused", "suspended", "set-aside", "failing"].includes(state);
  const lacksForecast = throughput === undefined || ["no-model", "stale-model", "too-little-history"].includes(reason);
  return [
    mode === "observe" && `${target} is in observe mode: this shows in its decisions, but starts no replica`,
    idle && `${target} is ${state}, and this does nothing until that ends: ${message}`,
    kind === "scale" && lacksForecast && `${target} has no forecast in replicas to scale yet. A hold works without one`,
  ].filter((caveat) => caveat !== false);
}
