import { Temporal } from "temporal-polyfill";
import { alignDown, DAY, fromIsoTime, type Instant, isoTime, type Seconds } from "./time.ts";

/** A reading of a zone's wall clock, in seconds since its midnight of 1 January 1970. */
export type WallTime = number;

/** A local date, in days since 1 January 1970. */
export type DayNumber = number;

/** How far a zone is ahead of UTC during one UTC day, in which its clocks change at most once. */
interface DayOffsets {
  before: Seconds;
  changesAt: Instant;
  after: Seconds;
}

/** Asking the zone database takes as long as a whole decision, so each zone is asked about each day once. */
const knownOffsets = new Map<string, Map<Instant, DayOffsets>>();

function lookUpOffsets(day: Instant, timezone: string): DayOffsets {
  const start = Temporal.Instant.fromEpochMilliseconds(day * 1000).toZonedDateTimeISO(timezone);
  const before = start.offsetNanoseconds / 1e9;
  const after = start.add({ hours: 24 }).offsetNanoseconds / 1e9;
  const change = before === after ? null : start.getTimeZoneTransition("next");
  return { before, after, changesAt: change ? change.epochMilliseconds / 1000 : day };
}

/** How far `timezone` is ahead of UTC at `time`. */
export function utcOffset(time: Instant, timezone: string): Seconds {
  if (timezone === "UTC") return 0;
  const day = alignDown(time, DAY);
  let offsets = knownOffsets.get(timezone)?.get(day);
  if (!offsets) {
    offsets = lookUpOffsets(day, timezone);
    knownOffsets.set(timezone, (knownOffsets.get(timezone) ?? new Map()).set(day, offsets));
  }
  return time < offsets.changesAt ? offsets.before : offsets.after;
}

export function wallTime(time: Instant, timezone: string): WallTime {
  return time + utcOffset(time, timezone);
}

/** When the wall clock reads `wall`. A reading that a clock change skips or repeats is taken on the old clock. */
export function fromWallTime(wall: WallTime, timezone: string): Instant {
  const onOldClock = wall - utcOffset(wall - DAY, timezone);
  if (wallTime(onOldClock, timezone) === wall) return onOldClock;
  const onNewClock = wall - utcOffset(wall + DAY, timezone);
  return wallTime(onNewClock, timezone) === wall ? onNewClock : onOldClock;
}

/** The day number of a date such as `2026-12-25`. */
export function parseDayNumber(date: string): DayNumber {
  return fromIsoTime(`${date}T00:00:00Z`) / DAY;
}

/** 0 is Monday, and 6 is Sunday. */
export function toWeekday(day: DayNumber): number {
  return (((day + 3) % 7) + 7) % 7;
}

/** As in `09:00`. */
export function localClock(time: Instant, timezone: string): string {
  return isoTime(wallTime(time, timezone)).slice(11, 16);
}

/** As in `2026-03-01 09:00`. */
export function localDateTime(time: Instant, timezone: string): string {
  return isoTime(wallTime(time, timezone)).slice(0, 16).replace("T", " ");
}
