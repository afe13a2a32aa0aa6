// Peaks that follow the month, such as payroll on its last working day. A fit's 22 days never hold two of them.
import * as z from "zod";
import { type DayNumber, fromWallTime, parseDayNumber, toWeekday, wallTime } from "../series/calendar.ts";
import { type Series, seriesEnd, valueAt } from "../series/series.ts";
import { orElse, quantile } from "../series/statistics.ts";
import { DAY, HOUR, type Instant, isoTime, type Seconds } from "../series/time.ts";
import { GRACE } from "./analog-days.ts";
import type { Forecast } from "./forecast.ts";
import { type Calendar, SATURDAY } from "./history.ts";
import { highest, type SqrtDemand } from "./sqrt-demand.ts";

/** A peak is learned once it has come in this many months running. */
const MIN_MONTHS = 3;

/** An hour is high when it has this many times its usual demand, and this share of a usual day's peak on top of it. */
const HIGH = { times: 1.5, shareOfPeak: 0.25 } as const;

/** What is usual is taken from this many days on either side. */
const NEARBY_DAYS = 14;

/** A rule counts only if, given how often other days are high, its run of months has less than this chance of being luck. */
const MAX_CHANCE = 0.0005;

/** The weight of a learned peak in the forecast, and the width of each month's sighting as a share of its root. */
const WEIGHT = 0.92;
const WIDTH = 0.025;

/** A due peak is dropped once demand has stayed under half of it for a whole hour. This is that half, as a square root. */
const ABSENT = 0.7;

const NAMED_RULES = ["last working day", "first working day", "last day"] as const;

export const monthlyPeakSchema = z.object({
  /** A number is a day of the month. */
  rule: z.union([z.enum(NAMED_RULES), z.int()]),
  /** In how many months running it has come. */
  months: z.int(),
  /** Its local hours, each with the most demand that the last three months had in it. */
  hours: z.array(z.object({ hour: z.int(), demand: z.array(z.number()) })),
});

export type MonthlyPeak = z.infer<typeof monthlyPeakSchema>;
type Rule = MonthlyPeak["rule"];

const RULES: readonly Rule[] = [...NAMED_RULES, ...Array.from({ length: 31 }, (_, index) => index + 1)];

const dayOfMonth = (day: DayNumber): number => Number(isoTime(day * DAY).slice(8, 10));
const localDay = (time: Instant, { timezone }: Calendar): DayNumber => Math.floor(wallTime(time, timezone) / DAY);

function fallsOn(rule: Rule, day: DayNumber, { holidays }: Calendar): boolean {
  if (typeof rule === "number") return dayOfMonth(day) === rule;
  if (rule === "last day") return dayOfMonth(day + 1) === 1;
  const isWorking = (each: DayNumber): boolean =>
    toWeekday(each) < SATURDAY && !holidays.some((date) => parseDayNumber(date) === each);
  if (!isWorking(day)) return false;
  const direction = rule === "last working day" ? 1 : -1;
  let other = day + direction;
  while (!isWorking(other)) other += direction;
  return direction * (dayOfMonth(other) - dayOfMonth(day)) < 0 || Math.abs(other - day) > 27;
}

/** As in "the last working day of the month". */
export function describeRule(rule: Rule): string {
  return typeof rule === "number" ? `day ${rule} of the month` : `the ${rule} of the month`;
}

/** Each local day's 24 hours, from the day `first` on. In a zone that is off by half an hour, each spans two of `hourly`. */
function splitIntoDays(hourly: Series, first: DayNumber, calendar: Calendar): number[][] {
  return Array.from({ length: localDay(seriesEnd(hourly), calendar) - first }, (_, index) =>
    Array.from({ length: DAY / HOUR }, (_, hour) => {
      const start = fromWallTime((first + index) * DAY + hour * HOUR, calendar.timezone);
      return Math.max(valueAt(hourly, start), valueAt(hourly, start + HOUR - 1));
    }),
  );
}

/** Whether each hour of each day was high. The usual is the higher of the same weekday's and the same kind of day's. */
function markHighHours(days: readonly number[][], first: DayNumber): boolean[][] {
  const isWeekend = (index: number): boolean => toWeekday(first + index) >= SATURDAY;
  const offsets = Array.from({ length: 2 * NEARBY_DAYS + 1 }, (_, at) => at - NEARBY_DAYS).filter(Boolean);
  return days.map((day, index) => {
    const sameKind = offsets.filter((offset) => isWeekend(index + offset) === isWeekend(index));
    const median = (among: number[], hour: number): number =>
      orElse(
        quantile(
          among.map((offset) => days[index + offset]?.[hour] ?? Number.NaN),
          0.5,
        ),
        0,
      );
    const usual = day.map((_, hour) => Math.max(median(sameKind, hour), median([-21, -14, -7, 7, 14, 21], hour)));
    const margin = HIGH.shareOfPeak * Math.max(...usual);
    return day.map((demand, hour) => demand > Math.max(HIGH.times * (usual[hour] ?? 0), (usual[hour] ?? 0) + margin));
  });
}

/** The peaks that follow a rule in `hourly`, which has the most demand of each hour. Big days that follow none give nothing. */
export function findMonthlyPeaks(hourly: Series, calendar: Calendar): MonthlyPeak[] {
  if (hourly.values.length * HOUR < (MIN_MONTHS - 1) * 28 * DAY) return [];
  const first = localDay(hourly.start, calendar);
  const days = splitIntoDays(hourly, first, calendar);
  const high = markHighHours(days, first);
  const indexes = days.map((_, index) => index).reverse();
  const found = RULES.flatMap((rule) => {
    const due = indexes.filter((index) => fallsOn(rule, first + index, calendar));
    const runs = Array.from({ length: DAY / HOUR }, (_, hour) => {
      const isKnown = (index: number): boolean => (days[index]?.[hour] ?? -1) >= 0;
      const known = due.filter(isKnown);
      const missed = known.findIndex((index) => !high[index]?.[hour]);
      const run = missed < 0 ? known : known.slice(0, missed);
      if (run.length < MIN_MONTHS) return [];
      const others = indexes.filter((index) => isKnown(index) && !due.includes(index));
      const shareHigh = others.filter((index) => high[index]?.[hour]).length / others.length;
      return shareHigh ** run.length < MAX_CHANCE ? { hour, run } : [];
    }).flat();
    if (runs.length === 0) return [];
    const hours = runs.map(({ hour, run }) => ({
      hour,
      demand: run.slice(0, MIN_MONTHS).map((index) => days[index]?.[hour] ?? 0),
    }));
    return { rule, months: Math.min(...runs.map(({ run }) => run.length)), hours, latest: runs[0]?.run[0] };
  });
  // A month's last day is often its last working day too. Of rules that explain the same day, the longest run wins.
  return found
    .filter((peak) => !found.some((other) => other.latest === peak.latest && other.months > peak.months))
    .map(({ latest, ...peak }) => peak);
}

/** The pattern that is due first, in words, and when its first hour starts. A peak that is under way counts. */
export function nextMonthlyPeak(
  peaks: readonly MonthlyPeak[],
  calendar: Calendar,
  now: Instant,
): { pattern: string; at: Instant } | undefined {
  const today = localDay(now, calendar);
  // Two months with no day 31 never follow each other.
  for (let day = today; peaks.length > 0 && day <= today + 62; day++) {
    for (const { rule, hours } of peaks.filter((peak) => fallsOn(peak.rule, day, calendar))) {
      const [at = 0, last = 0] = [hours[0], hours.at(-1)].map((each) =>
        fromWallTime(day * DAY + (each?.hour ?? 0) * HOUR, calendar.timezone),
      );
      if (last + HOUR > now) return { pattern: describeRule(rule), at };
    }
  }
  return undefined;
}

/** The peak that is due in the hour that holds `time`, and its sightings there. */
export function monthlyPeakAt(
  peaks: readonly MonthlyPeak[],
  calendar: Calendar,
  time: Instant,
): { peak: MonthlyPeak; demand: number[]; hourStart: Instant } | undefined {
  for (const peak of peaks) {
    const intoDay: Seconds = wallTime(time, calendar.timezone) % DAY;
    const demand = peak.hours.find(({ hour }) => hour === Math.floor(intoDay / HOUR))?.demand;
    if (demand && fallsOn(peak.rule, localDay(time, calendar), calendar)) {
      return { peak, demand, hourStart: time - (intoDay % HOUR) };
    }
  }
  return undefined;
}

/** `forecast`, with most of its weight on a monthly peak that is due in its window, unless that peak has failed to come. */
export function addMonthlyPeak(
  forecast: Forecast,
  peaks: readonly MonthlyPeak[],
  calendar: Calendar,
  recent: SqrtDemand | undefined,
): Forecast {
  const { window, mixture, level } = forecast;
  const due = monthlyPeakAt(peaks, calendar, window.to - 1) ?? monthlyPeakAt(peaks, calendar, window.from);
  if (!due) return forecast;
  const overdue = monthlyPeakAt(peaks, calendar, window.seenUntil - HOUR);
  const seen = recent ? highest(recent, window.seenUntil, HOUR + GRACE) : Number.NaN;
  if (overdue && seen < ABSENT * Math.sqrt(Math.min(...overdue.demand))) return forecast;
  const sightings = due.demand.map((demand) => {
    const peak = Math.sqrt(demand);
    return { before: Math.min(peak, level ?? 0), peak, width: WIDTH * peak, weight: WEIGHT / due.demand.length };
  });
  // Demand that is already higher than in past months is left to the other forecasters.
  if (sightings.every(({ peak }) => peak < (level ?? 0))) return forecast;
  const rest = mixture.map((component) => ({ ...component, weight: (1 - WEIGHT) * component.weight }));
  const evidence = `seen on ${describeRule(due.peak.rule)}, in each of the last ${due.peak.months} months`;
  const monthly = { at: Math.max(window.from, due.hourStart), usual: quantile(due.demand, 0.5), evidence };
  return { ...forecast, mixture: [...rest, ...sightings], bucketNoise: 0, monthly };
}
