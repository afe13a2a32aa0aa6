/** A length of time, in seconds. */
export type Seconds = number;

/** A point in time, in seconds since the Unix epoch. */
export type Instant = number;

/** From `from` up to, but not including, `to`. */
export interface TimeRange {
  from: Instant;
  to: Instant;
}

export const MINUTE: Seconds = 60;
export const HOUR: Seconds = 60 * MINUTE;
export const DAY: Seconds = 24 * HOUR;
export const WEEK: Seconds = 7 * DAY;

/** The last multiple of `step` at or before `time`. */
export function alignDown(time: Instant, step: Seconds): Instant {
  return Math.floor(time / step) * step;
}

/** As in `2026-03-01T09:00:00Z`. */
export function isoTime(time: Instant): string {
  return new Date(Math.floor(time) * 1000).toISOString().replace(".000Z", "Z");
}

/** The inverse of `isoTime`, for text that is already known to be an ISO time with an offset. NaN otherwise. */
export function fromIsoTime(text: string): Instant {
  return Date.parse(text) / 1000;
}

export const rangeLength = ({ from, to }: TimeRange): Seconds => to - from;
