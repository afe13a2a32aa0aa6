import type { WallTime } from "../series/calendar.ts";
import { fromIsoTime, HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { InvalidInput } from "../text/input.ts";
import { type HistoryOptions, type Locate, quote } from "./readings.ts";
import { resolveWallTimes } from "./wall-clock.ts";

type DateOrder = HistoryOptions["dateOrder"];

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH = `(?:${MONTHS.join("|")})[a-z]{0,6}`;
const DATE = String.raw`(\d{1,4}|${MONTH})[-/. ](\d{1,2}|${MONTH}),?[-/. ](\d{4}|\d\d?)`;
const CLOCK = String.raw`(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?:\s?([ap])m)?`;
const ZONE = String.raw`\s?(Z|UTC|GMT|(?:UTC|GMT)?[+-][01]\d(?::?[0-5]\d)?)(?: UTC)?`;
const DATE_TIME = new RegExp(String.raw`^(${DATE})(?:(?:[T:]|,?\s+(?:@ )?)${CLOCK}(?:${ZONE})?)?$`, "i");
const CLOCK_ALONE = new RegExp(`^${CLOCK}(?:${ZONE})?$`, "i");
/** Most rows of most files, and much quicker to read. `Date.parse` would roll 30 February over, so 28 is the last day. */
const PLAIN_ISO = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(Z|\+00:00)$/;
/** Seconds from 1973 on, or the same in milli-, micro- or nanoseconds. */
const EPOCH = /^[1-9]\d{8,9}(?:\d{3}){0,3}(?:\.\d+)?$/;

export function isEpoch(text: string): boolean {
  return EPOCH.test(text);
}

export function isDate(text: string): boolean {
  return DATE_TIME.test(text);
}

export function isTime(text: string): boolean {
  return isDate(text) || isEpoch(text);
}

export function isTimeOfDay(text: string): boolean {
  return CLOCK_ALONE.test(text);
}

/** Reads a whole column at once, since one row can show the date order, or the pass of a repeated hour, for the others. */
export function parseTimes(
  texts: readonly string[],
  locate: Locate,
  { timezone, dateOrder }: Pick<HistoryOptions, "timezone" | "dateOrder">,
): Instant[] {
  const zoneless: number[] = [];
  const days = new Map<string, WallTime>();
  let order = dateOrder;
  const times = texts.map((text, index) => {
    if (PLAIN_ISO.test(text)) return fromIsoTime(text);
    if (isEpoch(text)) return fromEpoch(Number(text));
    const match = DATE_TIME.exec(text);
    const date = match?.[1] ?? "";
    if (match && !days.has(date)) {
      if (needsOrder(match)) order ??= findOrder(texts, `${locate(index)}: ${quote(text)}`);
      days.set(date, startOfDay(match, order));
    }
    const zone = match?.[9];
    const time = match ? (days.get(date) ?? Number.NaN) + timeOfDay(match) - parseOffset(zone) : Number.NaN;
    if (Number.isNaN(time)) {
      throw new InvalidInput(`${locate(index)}: ${quote(text)} is not a time such as 2026-03-01T09:00:00Z`);
    }
    if (zone === undefined) zoneless.push(index);
    return time;
  });
  resolveWallTimes(times, zoneless, timezone, locate);
  return times;
}

function fromEpoch(epoch: number): Instant {
  return epoch < 1e11 ? epoch : fromEpoch(epoch / 1000);
}

/** True of `01/02/2026`, but not of `2026/01/02`, `1 Feb 2026` or `02/02/2026`. */
function needsOrder([, , first = "", second = ""]: RegExpExecArray): boolean {
  return first.length <= 2 && second.length <= 2 && Number(first) !== Number(second);
}

function findOrder(texts: readonly string[], example: string): DateOrder {
  for (const text of texts) {
    const match = DATE_TIME.exec(text);
    if (!match || !needsOrder(match)) continue;
    if (Number(match[2]) > MONTHS.length) return "day-first";
    if (Number(match[3]) > MONTHS.length) return "month-first";
  }
  throw new InvalidInput(`${example} could be day-first or month-first. Pass --date-order day-first or month-first`);
}

/** NaN for a date that no calendar has. */
function startOfDay([, , first = "", second = "", third = ""]: RegExpExecArray, order: DateOrder): WallTime {
  const monthFirst = first.length > 2 || (second.length <= 2 && order === "month-first");
  const yearLast = monthFirst ? [third, first, second] : [third, second, first];
  const [year = "", monthText = "", day] = /^\d{4}$/.test(first) ? [first, second, third] : yearLast;
  const month = (Number(monthText) || MONTHS.indexOf(monthText.slice(0, 3).toLowerCase()) + 1) - 1;
  const date = new Date(Date.UTC(Number(year) + (year.length === 2 ? 2000 : 0), month, Number(day)));
  return date.getUTCMonth() === month ? date.getTime() / 1000 : Number.NaN;
}

/** NaN for a time that no clock shows. `Date.parse` cannot do this: it accepts `9:60`, and refuses `9:00AM`. */
function timeOfDay(match: RegExpExecArray): Seconds {
  const [hour, minute, second] = [Number(match[5] ?? 0), Number(match[6] ?? 0), Number(match[7] ?? 0)];
  const half = match[8]?.toLowerCase();
  if (hour > (half ? 12 : 23) || minute > 59 || second >= 61) return Number.NaN;
  return (half ? (hour % 12) + (half === "p" ? 12 : 0) : hour) * HOUR + minute * MINUTE + second;
}

function parseOffset(zone = ""): Seconds {
  const match = zone.length > 1 && /([+-])(\d\d):?(\d\d)?/.exec(zone);
  if (!match) return 0;
  return (match[1] === "-" ? -1 : 1) * (Number(match[2]) * HOUR + Number(match[3] ?? 0) * MINUTE);
}
