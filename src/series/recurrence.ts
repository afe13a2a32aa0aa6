import { Cron, CronPattern } from "croner";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { type DayNumber, fromWallTime, type WallTime, wallTime } from "./calendar.ts";
import { DAY, HOUR, MINUTE, type Seconds, type TimeRange } from "./time.ts";

export const recurrenceSchema = z.object({
  /** Five fields, read on the wall clock of `timezone`. */
  cron: z.string(),
  timezone: z.string(),
  /** How long each occurrence lasts. */
  duration: z.number().positive(),
});

export type Recurrence = z.infer<typeof recurrenceSchema>;

/** Every quarter of an hour. More often than that is one long hold, since a cold start fills the gaps. */
const MAX_STARTS_A_DAY = 96;

interface Schedule {
  /** The same on each day on which it occurs at all. */
  timesOfDay: Seconds[];
  /** Cached, because croner takes as long to find one start as a whole decision takes. */
  occursOn: LRUCache<DayNumber, boolean>;
}

const MAX_KNOWN_SCHEDULES = 5000;
/** Twice the days that the longest occurrence and a plan cover. */
const MAX_KNOWN_DAYS = 70;

/** The schedule runs in UTC, which has no clock changes. `fromWallTime` then places each start in the real zone. */
const parseCron = (cron: string): Cron => new Cron(cron, { utcOffset: 0, mode: "5-part" });

function nextStart(schedule: Cron, after: WallTime): WallTime {
  return (schedule.nextRun(new Date(after * 1000))?.getTime() ?? Number.POSITIVE_INFINITY) / 1000;
}

function readSchedule(text: string): Schedule {
  const { hour, minute } = new CronPattern(text, undefined, { mode: "5-part" });
  const chosen = (flags: number[], unit: Seconds): Seconds[] => flags.flatMap((on, i) => (on ? [i * unit] : []));
  const timesOfDay = chosen(hour, HOUR).flatMap((start) => chosen(minute, MINUTE).map((past) => start + past));
  const cron = parseCron(text);
  const occurs = (day: DayNumber): boolean => nextStart(cron, day * DAY - 1) < (day + 1) * DAY;
  return { timesOfDay, occursOn: new LRUCache({ max: MAX_KNOWN_DAYS, memoMethod: occurs }) };
}

const schedules = new LRUCache<string, Schedule>({ max: MAX_KNOWN_SCHEDULES, memoMethod: readSchedule });

/** On a day on which it occurs at all. */
export function startsADay({ cron }: Recurrence): number {
  return schedules.memo(cron).timesOfDay.length;
}

/** Whether it names days of the month and of the week. Cron then takes a day that matches either, unless a + joins them. */
export function mixesDayFields({ cron }: Recurrence): boolean {
  const { starDOM, starDOW, useAndLogic } = new CronPattern(cron, undefined, { mode: "5-part" });
  return !starDOM && !starDOW && !useAndLogic;
}

function startsOn(text: string, day: DayNumber): WallTime[] {
  const { timesOfDay, occursOn } = schedules.memo(text);
  return occursOn.memo(day) ? timesOfDay.map((time) => day * DAY + time) : [];
}

/** The occurrences that overlap `range`, whole and in order. Of those that began before it, only the last is given. */
export function occurrencesIn({ cron, timezone, duration }: Recurrence, range: TimeRange): TimeRange[] {
  const toDay = (time: number): DayNumber => Math.floor(wallTime(time, timezone) / DAY);
  const starts: number[] = [];
  const hasEarlier = (): boolean => starts.some((from) => from <= range.from);
  for (let day = toDay(range.to); day >= toDay(range.from - duration) && !hasEarlier(); day--) {
    starts.push(...startsOn(cron, day).map((wall) => fromWallTime(wall, timezone)));
  }
  starts.sort((a, b) => a - b);
  const lastEarlier = starts.findLastIndex((from) => from <= range.from);
  return starts
    .slice(Math.max(0, lastEarlier))
    .filter((from) => from < range.to && from + duration > range.from)
    .map((from) => ({ from, to: from + duration }));
}

/** Why a recurrence is of no use within `range`, as the end of a sentence about its expression. */
export function checkRecurrence({ cron, timezone, duration }: Recurrence, range: TimeRange): string | undefined {
  const form = 'must have five fields, as in "0 9 * * MON-FRI"';
  // croner takes text with a colon for a single date.
  if (cron.includes(":")) return form;
  try {
    const first = nextStart(parseCron(cron), wallTime(range.from - duration, timezone));
    if (first >= wallTime(range.to, timezone)) return "never occurs between the override's start and its end";
    const tooOften = startsOn(cron, Math.floor(first / DAY)).length > MAX_STARTS_A_DAY;
    return tooOften ? `may occur at most ${MAX_STARTS_A_DAY} times a day` : undefined;
  } catch (error) {
    return `${form} (${error instanceof Error ? error.message.replace("CronPattern: ", "") : error})`;
  }
}
