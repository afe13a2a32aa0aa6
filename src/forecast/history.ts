import { type DayNumber, fromWallTime, parseDayNumber, toWeekday, utcOffset, wallTime } from "../series/calendar.ts";
import { seriesEnd } from "../series/series.ts";
import { orElse, quantile, sum } from "../series/statistics.ts";
import { DAY, HOUR, type Instant, type Seconds } from "../series/time.ts";
import { average, type SqrtDemand } from "./sqrt-demand.ts";

/** How many past days serve as analog days: two of each weekday. */
export const ANALOG_DAYS = 14;

/** A day counts this much of the day after it, so a week-old habit has a third of its first weight. */
const DAILY_DECAY = 0.85;

/** A day this many times further from the target's weekday than the nearest day is of another kind. */
const UNLIKE = 5;

/** The least likeness of two weekdays, or of two weekend days: an odd day a week ago must not split them. */
const CALENDAR_LIKENESS = 0.3;

/** A day less alike than this is no analog day. */
const MIN_LIKENESS = 0.05;

/** A peak that none of this many comparable days has seen is retired. */
export const RETIRED_AFTER = 4;

export const SATURDAY = 5;
const SUNDAY = 6;

export interface Calendar {
  timezone: string;
  holidays: readonly string[];
}

/** A past day, as an analog for a later one. */
export interface PastDay {
  daysAgo: number;
  weight: number;
  sameWeekday: boolean;
  /** Both are weekdays, or both are weekend days. */
  sameKind: boolean;
  /** The factor by which the square root of demand has grown since. */
  growth: number;
}

/** The mean gap between two days' hourly levels. */
export function distance(a: readonly number[], b: readonly number[]): number {
  let total = 0;
  let hours = 0;
  for (let hour = 0; hour < a.length; hour++) {
    const gap = Math.abs((a[hour] ?? 0) - (b[hour] ?? 0));
    if (Number.isNaN(gap)) continue;
    total += gap;
    hours++;
  }
  return hours > a.length / 2 ? total / hours : Number.NaN;
}

/** History on the local calendar. It works out once, for each day, which earlier days are like it. */
export class History {
  readonly sqrtDemand: SqrtDemand;
  private readonly timezone: string;
  private readonly holidays: ReadonlySet<DayNumber>;
  private readonly profiles = new Map<DayNumber, number[]>();
  private readonly likeDays = new Map<DayNumber, PastDay[]>();

  constructor(sqrtDemand: SqrtDemand, { timezone, holidays }: Calendar) {
    this.sqrtDemand = sqrtDemand;
    this.timezone = timezone;
    this.holidays = new Set(holidays.map(parseDayNumber));
  }

  dayOf(time: Instant): DayNumber {
    return Math.floor(wallTime(time, this.timezone) / DAY);
  }

  isHoliday(time: Instant): boolean {
    return this.holidays.has(this.dayOf(time));
  }

  /** The weekday that `day` is planned as: a holiday is a Sunday. */
  plannedWeekday(day: DayNumber): number {
    return this.holidays.has(day) ? SUNDAY : toWeekday(day);
  }

  /** How long before `time` the wall clock read the same, `days` days earlier. */
  sinceSameTime(time: Instant, days: number): Seconds {
    const { timezone } = this;
    const offset = utcOffset(time, timezone);
    const then = time - days * DAY;
    return utcOffset(then, timezone) === offset ? days * DAY : time - fromWallTime(then + offset, timezone);
  }

  /** The level in each of the 24 hours before `end`. */
  hoursBefore(end: Instant): number[] {
    return Array.from({ length: DAY / HOUR }, (_, hour) => average(this.sqrtDemand, end - hour * HOUR, HOUR));
  }

  /** The analog days for the day that holds `time`, newest first. Only earlier days bear on the answer. */
  daysLike(time: Instant): readonly PastDay[] {
    const day = this.dayOf(time);
    if (!this.likeDays.has(day)) this.likeDays.set(day, this.weighDaysBefore(day));
    return this.likeDays.get(day) ?? [];
  }

  private weighDaysBefore(target: DayNumber): PastDay[] {
    const today = Math.min(target, this.dayOf(seriesEnd(this.sqrtDemand)));
    const days = Array.from({ length: ANALOG_DAYS + 1 }, (_, back) => today - back).filter(
      (day) => day < target && !this.holidays.has(day),
    );
    const weekday = this.plannedWeekday(target);
    const gaps = this.distancesFrom(weekday, days);
    const nearest = quantile(gaps, 0);
    const gapOf = (day: DayNumber): number => gaps[days.indexOf(day)] ?? Number.NaN;
    // When the latest days were like the target's weekday a week ago and no longer are, the habit itself has changed.
    const latest = days.slice(0, RETIRED_AFTER);
    const hasChanged = latest.every((day) => gapOf(day) > UNLIKE * gapOf(day - 7));
    const growth = this.dailyGrowth(days);
    return days.flatMap((day) => {
      const sameWeekday = toWeekday(day) === weekday;
      const sameKind = toWeekday(day) >= SATURDAY === weekday >= SATURDAY;
      const isComparable = sameKind || (hasChanged && latest.includes(day));
      const ratio = orElse(gapOf(day) / nearest, 1);
      const likeness = Math.max(
        isComparable ? CALENDAR_LIKENESS : 0,
        1 / Math.sqrt(ratio) / (1 + (ratio / UNLIKE) ** 4),
      );
      if (likeness < MIN_LIKENESS) return [];
      const weight = likeness * DAILY_DECAY ** (today - day);
      const daysAgo = target - day;
      return { daysAgo, weight, sameWeekday, sameKind, growth: growth ** Math.min(daysAgo, ANALOG_DAYS) };
    });
  }

  /** How far each day is from the nearest other day that fell on `weekday`. So any shape of week is learned. */
  private distancesFrom(weekday: number, days: readonly DayNumber[]): number[] {
    const examples = days.filter((day) => toWeekday(day) === weekday);
    return days.map((day) => {
      const gaps = examples.filter((other) => other !== day).map((other) => distance(this.at(day), this.at(other)));
      return quantile(gaps, 0);
    });
  }

  /** The rate of growth that four in five pairs of days agree on, which is none unless the trend is steady. */
  private dailyGrowth(days: readonly DayNumber[]): number {
    const totals = days.map((day) => ({ day, size: Math.log(sum(this.at(day))) }));
    const known = totals.filter(({ size }) => Number.isFinite(size));
    const slopes = known.flatMap((a, index) =>
      known
        .slice(index + 1)
        .filter((b) => toWeekday(a.day) >= SATURDAY === toWeekday(b.day) >= SATURDAY)
        .map((b) => (a.size - b.size) / (a.day - b.day)),
    );
    if (slopes.length < 6) return 1;
    return Math.exp(Math.max(0, quantile(slopes, 0.2)) + Math.min(0, quantile(slopes, 0.8)));
  }

  private at(day: DayNumber): number[] {
    const profile = this.profiles.get(day) ?? this.hoursBefore(fromWallTime((day + 1) * DAY, this.timezone));
    this.profiles.set(day, profile);
    return profile;
  }
}
