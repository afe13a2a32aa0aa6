import { formatDuration } from "../series/duration.ts";
import { type Series, seriesEnd } from "../series/series.ts";
import { sum } from "../series/statistics.ts";
import { HOUR, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import { InvalidInput } from "../text/input.ts";
import { countRequests, fillBuckets, sortByTime } from "./buckets.ts";
import { parseCsv } from "./csv.ts";
import { readExports } from "./exports.ts";
import { isJson, readJson } from "./json.ts";
import { checkRowCount } from "./limits.ts";
import { parseLines } from "./lines.ts";
import { type HistoryOptions, listColumns, type Readings, type Unit, type Warn } from "./readings.ts";
import { readTable } from "./table.ts";
import { findUnit, isStampedAtEnd } from "./unit.ts";

export interface ParsedHistory {
  /** Arrivals a second. */
  series: Series;
  /** Multiply a rate by this to get the file's own unit. */
  perSecond: number;
  /** Rows, step, span, gaps and unit, in words. */
  summary: string;
  warnings: string[];
}

const RATE_PERIODS: Partial<Record<Unit, Seconds>> = { "per-second": 1, "per-minute": MINUTE, "per-hour": HOUR };

const UNIT_WORDS: Record<Unit, string> = {
  count: "a count of arrivals in each bucket",
  "per-second": "a rate, in arrivals per second",
  "per-minute": "a rate, in arrivals per minute",
  "per-hour": "a rate, in arrivals per hour",
  counter: "a running total, read as a count in each bucket",
  request: "one request a row, read as a count in each bucket",
};

/** When more than this share of the buckets are gaps, the source probably leaves out its zeros. */
const MANY_GAPS = 0.2;

/** The series that the options choose. */
function readSeries(source: string, options: HistoryOptions, warn: Warn): Readings[] {
  if (isJson(source)) return readJson(source, options, warn);
  const text = source.replace(/\r\n?/g, "\n");
  checkRowCount(text, /\n/g);
  const pages = parseLines(text, warn);
  return pages ? readExports(pages, options) : readTable(parseCsv(text), options, warn);
}

/** Reads history in any supported format. Throws `InvalidInput` where it would otherwise have to guess. */
export function parseHistory(text: string, options: HistoryOptions): ParsedHistory {
  const warnings = new Set<string>();
  const warn = (message: string): void => void warnings.add(message);
  const [first, ...rest] =
    text.trim() === "" ? [] : readSeries(text, options, warn).map((each) => sortByTime(each, options));
  if (!first) throw new InvalidInput("it is empty");
  const all = [first, ...rest] as const;
  const added = listColumns(all.map(({ name }, index) => ({ number: index + 1, names: [name] })));
  if (rest.length > 0) warn(`${all.length} series were added up: ${added}.`);

  const unit = findUnit(all, options, warn);
  if (options.weigh && unit !== "request")
    warn("Only a request log is weighed by its tokens. These values count as they are.");
  const { start, step, values } =
    unit === "request" ? countRequests(first, options.step) : fillBuckets(all, unit, options, warn);
  const gapCount = values.filter(Number.isNaN).length;
  if (gapCount === values.length) throw new InvalidInput("no row has a value");
  if (gapCount > MANY_GAPS * values.length && !options.gaps) {
    warn(
      "Many buckets have no value. If the source leaves out its zeros, pass --gaps zero. If each row is one request, pass --unit request.",
    );
  }

  const perSecond = RATE_PERIODS[unit] ?? step;
  const atEnd = isStampedAtEnd(first, unit, options);
  const series = {
    start: atEnd ? start - step : start,
    step,
    values: values.map((value) => (options.gaps === "zero" && Number.isNaN(value) ? 0 : value / perSecond)),
  };
  const summary = [
    `${sum(all.map(({ times }) => times.length))} rows`,
    `step ${formatDuration(step)}`,
    `span ${formatDuration(values.length * step)} (${isoTime(series.start)} to ${isoTime(seriesEnd(series))})`,
    `${gapCount} ${gapCount === 1 ? "gap" : "gaps"}${options.gaps === "zero" ? " read as zero" : ""}`,
    `unit: ${UNIT_WORDS[unit]}${atEnd ? ", stamped with the bucket's end" : ""}`,
    ...(unit === "request" && first.description ? [first.description] : []),
  ].join(", ");
  return { series, perSecond, summary, warnings: [...warnings] };
}
