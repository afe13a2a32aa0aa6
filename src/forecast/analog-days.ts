import { orElse } from "../series/statistics.ts";
import { DAY, HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { type History, type PastDay, RETIRED_AFTER } from "./history.ts";
import { average, bucketsIn, highest, type SqrtDemand } from "./sqrt-demand.ts";

/** The level of demand is its mean over this long: single minutes are too noisy. */
export const LEVEL_SPAN: Seconds = 10 * MINUTE;

/** When this many buckets in a row lie on one side of that mean, the level has moved. */
const MOVED_AFTER = 3;

/** How long the HPA remembers demand, by default. */
const HPA_MEMORY: Seconds = 5 * MINUTE;

/** A peak that is this overdue is not coming. With the metric delay and the quiet window, it is freed in 30 minutes. */
export const GRACE: Seconds = 15 * MINUTE;

/** How far a job's start may wander from day to day. */
const WANDER: Seconds = 20 * MINUTE;

/** Square roots that differ by this factor, or demand that differs by half, are plainly different. */
const APART = 1.25;

/** Weekdays and weekends must differ by more to be split, since that also takes warmth away. */
const KINDS_APART = 2;

/** A kind of day is only taken to be cold after this many cold days: one quiet weekend may be chance. */
const MIN_COLD_DAYS = 3;

/** Among this many days, one may break the pattern. */
const MANY_DAYS = 9;

const ANALOG_HOURS = 12;

/** The buckets whose highest demand is forecast, and how much is known at the time. */
export interface Window {
  from: Instant;
  to: Instant;
  step: Seconds;
  /** The end of the newest bucket that the forecast may use. */
  seenUntil: Instant;
}

/** A window as it went on an earlier day or hour. All are square roots of demand. */
export interface Analog {
  weight: number;
  /** The level at the time that matches `seenUntil`. */
  level: number;
  /** The most demand just before the window, which is what KEDA will have scaled to. */
  before: number;
  /** The most demand in the window. */
  peak: number;
}

export interface AnalogDay extends Analog {
  day: PastDay;
  /** How long ago it was. */
  ago: Seconds;
  /** The level one grace earlier. */
  earlier: number;
  /** The mean over the hour before `level`, and over the hour around the window. */
  lastHour: number;
  hourAround: number;
  /** The most demand in or near the window. */
  nearby: number;
}

/** Which past days were compared: all that look alike, or only those of one kind or one weekday. */
export type Stratum = "alike" | "kind" | "weekday";

/** The level of demand just before `end`: smooth through noise, yet quick to follow a step. */
export function levelAt(sqrtDemand: SqrtDemand, end: Instant): number {
  const mean = average(sqrtDemand, end, LEVEL_SPAN);
  const last = bucketsIn(end - sqrtDemand.start, sqrtDemand.step) - 1;
  let lowest = Infinity;
  let most = -Infinity;
  for (let index = Math.max(0, last - MOVED_AFTER + 1); index <= last; index++) {
    const root = sqrtDemand.values[index] ?? Number.NaN;
    lowest = Math.min(lowest, root);
    most = Math.max(most, root);
  }
  return orElse(Math.min(most, Math.max(lowest, mean)), mean);
}

/** Whether all of `high` lie above all of `low` by `factor`. One of many may not, such as an outage or a one-off. */
function liesAbove(high: readonly number[], low: readonly number[], factor: number): boolean {
  if (high.length < 2 || low.length < 2) return false;
  const edge = (peaks: readonly number[], sign: number): number => {
    let first = -Infinity;
    let second = -Infinity;
    for (const peak of peaks) {
      second = Math.max(second, Math.min(first, sign * peak));
      first = Math.max(first, sign * peak);
    }
    return sign * (peaks.length >= MANY_DAYS ? second : first);
  };
  return edge(high, -1) > factor * edge(low, 1);
}

/** Narrows `days` to the target's own kind, or its weekday, where at this time of day those plainly differ. */
export function stratify<T extends { day: PastDay; peak: number }>(days: T[]): { days: T[]; stratum: Stratum } {
  const split = (among: T[], trait: "sameKind" | "sameWeekday"): [number[], number[]] => {
    const sides: [number[], number[]] = [[], []];
    for (const { day, peak } of among) sides[day[trait] ? 0 : 1].push(peak);
    return sides;
  };
  const [kind, otherKind] = split(days, "sameKind");
  const isKindApart =
    liesAbove(kind, otherKind, KINDS_APART) ||
    (kind.length >= MIN_COLD_DAYS && liesAbove(otherKind, kind, KINDS_APART));
  const ofKind = isKindApart ? days.filter(({ day }) => day.sameKind) : days;
  if (liesAbove(...split(ofKind, "sameWeekday"), APART)) {
    return { days: ofKind.filter(({ day }) => day.sameWeekday), stratum: "weekday" };
  }
  return { days: ofKind, stratum: isKindApart ? "kind" : "alike" };
}

/** The same window on each comparable past day, newest first, grown by the trend. */
export function findAnalogDays(
  past: History,
  { from, to, seenUntil }: Window,
): { days: AnalogDay[]; stratum: Stratum } {
  const { sqrtDemand } = past;
  const overdue = Math.max(0, Math.ceil(GRACE / sqrtDemand.step) - 1) * sqrtDemand.step;
  const days: AnalogDay[] = [];
  for (const day of past.daysLike(to - 1)) {
    const { growth, weight } = day;
    const ago = past.sinceSameTime(to - 1, day.daysAgo);
    const peak = growth * highest(sqrtDemand, to - ago, to - from);
    if (Number.isNaN(peak) || to - ago > seenUntil) continue;
    const before = orElse(growth * highest(sqrtDemand, from - ago, HPA_MEMORY), peak);
    const level = orElse(growth * levelAt(sqrtDemand, seenUntil - ago), before);
    days.push({
      weight,
      level,
      before,
      peak,
      day,
      ago,
      earlier: orElse(growth * average(sqrtDemand, seenUntil - ago - overdue, sqrtDemand.step), 0),
      lastHour: orElse(growth * average(sqrtDemand, seenUntil - ago, HOUR), level),
      hourAround: orElse(growth * average(sqrtDemand, (from + to + HOUR) / 2 - ago, HOUR), peak),
      nearby: orElse(growth * highest(sqrtDemand, to - ago + WANDER, to - from + 2 * WANDER), peak),
    });
  }
  return stratify(days);
}

/**
 * The highest `peak` that is a habit: seen on two different weekdays, and on one of the last few days. So a
 * one-off, another weekday's weekly job and a retired job all lie above it.
 */
export function habitualPeak(days: readonly AnalogDay[], peakOf: (day: AnalogDay) => number): number {
  let top = days[0];
  let lately = 0;
  let most = -1;
  let seen = 0;
  for (const day of days) {
    if (peakOf(day) > most) {
      top = day;
      most = peakOf(day);
    }
    if (++seen === Math.min(RETIRED_AFTER, days.length)) lately = most;
  }
  let repeated = -1;
  for (const other of days) {
    const isAnotherWeekday = (other.day.daysAgo - (top?.day.daysAgo ?? 0)) % 7 !== 0;
    if (other !== top && (isAnotherWeekday || other.day.sameWeekday)) repeated = Math.max(repeated, peakOf(other));
  }
  return repeated < 0 ? lately : Math.min(repeated, APART * lately);
}

/** The same minutes of each of the latest hours in `sqrtDemand`. */
export function findAnalogHours(sqrtDemand: SqrtDemand, { from, to, seenUntil }: Window): Analog[] {
  const hours: Analog[] = [];
  const oldest = DAY + ANALOG_HOURS * HOUR;
  for (let ago = Math.ceil((to - seenUntil) / HOUR) * HOUR; ago <= oldest; ago += HOUR) {
    const peak = highest(sqrtDemand, to - ago, to - from);
    const level = levelAt(sqrtDemand, seenUntil - ago);
    if (Number.isNaN(peak + level)) continue;
    hours.push({ weight: 1, level, before: orElse(highest(sqrtDemand, from - ago, HPA_MEMORY), level), peak });
    if (hours.length === ANALOG_HOURS) break;
  }
  return hours;
}
