import type { OverrideRequest } from "../api-client/schemas.ts";
import { HISTORY_SPAN } from "../floor/fit/fit.ts";
import { findExpiry, MAX_LENGTH, MAX_REACH, type Override, suspensionAt } from "../floor/override.ts";
import { invalid, Refusal } from "../platform/refusal.ts";
import { formatDuration } from "../series/duration.ts";
import { checkRecurrence } from "../series/recurrence.ts";
import { DAY, type Instant, isoTime, type TimeRange } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import type { TargetOutlook } from "./outlook.ts";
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

  const recurrence = kind === "hold" ? override.recurrence : undefined;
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

/** Checks a new override against the others of its scope. */
export function checkRoom(override: Override, entries: readonly Entry[], now: Instant): void {
  const standing = entries
    .filter((entry) => entry.cancelledAt === undefined && now < endOfEntry(entry))
    .map((entry) => entry.override);
  const overlaps = ({ kind, from, to }: Override): boolean =>
    kind === "scale" && from < override.to && override.from < to;
  const overlapping = override.kind === "scale" ? standing.find(overlaps) : undefined;
  if (overlapping) {
    const message = `Override ${overlapping.id} already scales the forecast from ${isoTime(overlapping.from)} to ${isoTime(overlapping.to)}`;
    throw new Refusal("overlapping-scale", `${message}. Cancel it first`, { field: "from" });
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

/** Warns of a factor that needs more than the ceiling. Past the forecast's end, it uses the same times of day. */
export function warnOfExcess(override: Override, { status, forecast, range }: TargetOutlook): string[] {
  const { target, ceiling, throughput, buffer = 0 } = status;
  if (override.kind !== "scale" || ceiling === undefined || throughput === undefined) return [];
  const { factor, from, to } = override;
  const step = (forecast[1]?.at ?? 0) - (forecast[0]?.at ?? 0);
  const covers = (at: Instant): boolean =>
    to <= range.to ? from < at + step && at < to : (((at - from) % DAY) + DAY) % DAY < to - from;
  const usual = forecast.reduce((most, { at, p50 }) => (covers(at) ? Math.max(most, p50) : most), 0);
  const needed = Math.ceil((factor * usual) / throughput) + buffer;
  if (needed <= ceiling) return [];
  return [
    `${factor} times the usual demand needs about ${needed} replicas, but the floor of ${target} stops at ${ceiling}. ` +
      "Raise maxReplicaCount (and max-floor, if it is set)",
  ];
}
