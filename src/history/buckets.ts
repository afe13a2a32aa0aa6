import { formatDuration } from "../series/duration.ts";
import { gaps, type Series } from "../series/series.ts";
import { highest, sum } from "../series/statistics.ts";
import { alignDown, type Instant, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import { InvalidInput, NeedsFlag } from "../text/input.ts";
import { earlyBy, findOrigin, findStep, findWidths, isOffStep, JITTER } from "./grid.ts";
import { checkLimit, MAX_SPAN } from "./limits.ts";
import { badValue, type HistoryOptions, quote, type Readings, type Unit, type Warn } from "./readings.ts";

/** No queue takes this many messages in a bucket, and sums of larger numbers lose their meaning. */
const MAX_VALUE = Number.MAX_SAFE_INTEGER;

/** Marks a counter's restart. Any sum with it stays -Infinity, so the bucket is a gap whatever other series gained. */
const RESTART = -Infinity;
/** Fewer rows than this do not show a series' step. */
const MIN_STEP_ROWS = 24;

const OR_A_LOG = "or --unit request if each row is one request";
const ADVICE = `Pass the length of a bucket as --step, ${OR_A_LOG}`;

/** Sorts `readings` by time. Refuses a value that cannot be arrivals, and a span that is over the limit. */
export function sortByTime(readings: Readings, options: HistoryOptions): Readings {
  const checked = readings.values.map((value, index) =>
    value < 0 || value > MAX_VALUE ? badValue(readings.locate(index), `${value} cannot be arrivals`, options) : value,
  );
  const timeAt = (index: number): Instant => readings.times[index] ?? Number.NaN;
  const order = [...readings.times.keys()].sort((a, b) => timeAt(a) - timeAt(b));
  const times = order.map(timeAt);
  const locate = (index: number): string => readings.locate(order[index] ?? 0);

  const [first = 0, middle = 0, last = 0] = [times[0], times[times.length >> 1], times.at(-1)];
  if (last - first > MAX_SPAN) {
    const stray = middle - first > last - middle ? 0 : times.length - 1;
    throw new InvalidInput(
      `${locate(stray)}: ${isoTime(times[stray] ?? 0)} makes the history span ${formatDuration(last - first)}, ` +
        `past the limit of ${formatDuration(MAX_SPAN)}. Correct or remove the rows that are so far from the rest`,
    );
  }
  return { ...readings, times, locate, values: order.map((index) => checked[index] ?? Number.NaN) };
}

function emptySeries(from: Instant, to: Instant, step: Seconds): Series {
  checkLimit("buckets", (to - from) / step);
  return gaps({ from, to }, step);
}

/** The work in each bucket. A log has every request, so a bucket with no row is a zero. */
export function countRequests({ times, values }: Readings, step: Seconds = MINUTE): Series {
  const series = emptySeries(alignDown(times[0] ?? 0, step), alignDown(times.at(-1) ?? 0, step) + step, step);
  series.values.fill(0);
  times.forEach((time, index) => {
    const bucket = Math.floor((time - series.start) / step);
    series.values[bucket] = (series.values[bucket] ?? 0) + (values[index] ?? 0);
  });
  return series;
}

/** One series' value for the `width` seconds from `start`. */
interface Bucket {
  start: Instant;
  width: Seconds;
  value: number;
}

/** The sum of the series in each bucket, in the file's unit. An absent series adds 0, and a bucket with none is a gap. */
export function fillBuckets(all: readonly Readings[], unit: Unit, options: HistoryOptions, warn: Warn): Series {
  const longest = all.reduce((a, b) => (b.times.length > a.times.length ? b : a));
  const step = options.step ?? requireStep(longest);
  const { origin } = findGrid(longest, step, options);
  const parts = all.map((readings) => {
    // A coarser series would fill only some of the buckets.
    const own = options.step || readings.times.length < MIN_STEP_ROWS ? step : (findStep(readings.times) ?? step);
    if (own !== step)
      throw new InvalidInput(
        `${quote(readings.name)} and ${quote(longest.name)} differ in their step. Pass the longer as --step`,
      );
    return toBuckets(readings, step, unit, options, warn);
  });
  // Each pod is scraped at its own second, so a bucket goes to the nearest one of the longest series.
  const placed = (time: Instant): Instant => origin + Math.round((time - origin) / step) * step;
  let [from, to] = [Infinity, -Infinity];
  for (const { start, width } of parts.flat()) [from, to] = [Math.min(from, start), Math.max(to, start + width)];
  const series = emptySeries(placed(from), placed(to) - (unit === "counter" ? step : 0), step);
  const { values } = series;
  for (const { start, width, value } of parts.flatMap((part) => (unit === "counter" ? findGains(part) : part))) {
    const first = (placed(start) - series.start) / step;
    for (let index = first; index < first + width / step && !Number.isNaN(value); index++) {
      values[index] = (values[index] || 0) + (unit === "count" ? value / (width / step) : value);
    }
  }
  return { ...series, values: values.map((value) => (value === RESTART ? Number.NaN : value)) };
}

/** The rows of one series, joined where several fall into one bucket. */
function toBuckets(readings: Readings, step: Seconds, unit: Unit, options: HistoryOptions, warn: Warn): Bucket[] {
  const { times, values, locate } = readings;
  const { origin, slack } = findGrid(readings, step, options);
  const widths = options.step || unit === "counter" ? times.map(() => step) : findWidths(times, step);
  const findBucketStart = (index: number): Instant =>
    origin + Math.floor(((times[index] ?? 0) - origin + slack) / step) * step;
  const buckets: Bucket[] = [];
  let [rows, repeats]: [number[], number] = [[], 0];
  for (let index = 0; index < times.length; index++) {
    if (!Number.isNaN(values[index])) rows.push(index);
    if (index + 1 < times.length && findBucketStart(index + 1) === findBucketStart(index)) continue;
    const [first = index] = rows;
    const value =
      rows.length > 1 ? join(readings, rows, findBucketStart(index), unit, options) : (values[first] ?? Number.NaN);
    if (value === undefined) {
      const other = rows.find((row) => values[row] !== values[first]) ?? first;
      throw new InvalidInput(
        `${locate(other)}: ${isoTime(findBucketStart(index))} has the value ${values[other]}, but ${locate(first)} ` +
          `gave it ${values[first]}. Pass --duplicates sum, max or last, ${OR_A_LOG}`,
      );
    }
    if (rows.length > 1 && value > 0 && unit !== "counter") repeats += rows.length - 1;
    buckets.push({ start: findBucketStart(index), width: widths[index] ?? step, value });
    rows = [];
  }

  if (repeats > 0 && !options.duplicates) {
    warn(
      `${repeats} rows repeat another's bucket and value, and count once. If they are other series, pass --duplicates sum.`,
    );
  }
  const longer = widths.filter((width) => width > step);
  if (longer[0] !== undefined) {
    warn(
      `${longer.length} rows are ${formatDuration(longer[0])} or more apart, and were spread evenly over that time. ` +
        `If each covers only ${formatDuration(step)}, pass that as --step.`,
    );
  }
  return buckets;
}

/** The value of a bucket that has several `rows`. Undefined when they conflict, and the user has not said what to do. */
function join(
  { times, values }: Readings,
  rows: readonly number[],
  start: Instant,
  unit: Unit,
  { duplicates }: HistoryOptions,
): number | undefined {
  const own = rows.map((row) => values[row] ?? Number.NaN);
  if (duplicates === "max") return highest(own);
  if (duplicates === "last") return own.at(-1);
  const moments = new Set(rows.map((row) => times[row])).size;
  // A running total needs only its reading nearest the bucket's start.
  if (unit === "counter" && moments === rows.length) {
    const away = (row: number): Seconds => Math.abs((times[row] ?? 0) - start);
    return values[rows.reduce((best, row) => (away(row) < away(best) ? row : best))];
  }
  // Counts add up over time, and rates do not.
  if (duplicates === "sum") return sum(own) / (unit === "count" ? 1 : moments);
  return own.every((value) => value === own[0]) ? own[0] : undefined;
}

function requireStep({ times }: Readings): Seconds {
  if (times[0] === times.at(-1)) throw new InvalidInput("it has only one time, and a history needs at least two");
  const step = findStep(times);
  if (step === undefined) throw new NeedsFlag("--step", "the rows are not evenly spaced", ADVICE);
  return step;
}

/** Where a series' first bucket starts, and how early a row may be for its bucket. */
function findGrid(
  { times, locate }: Readings,
  step: Seconds,
  options: HistoryOptions,
): { origin: Instant; slack: Seconds } {
  if (options.step) {
    // Rows that are whole steps apart start their own buckets. Otherwise buckets start at multiples of the step.
    const first = times[0] ?? 0;
    const keepsStep = times.every((time) => (time - first) % step === 0);
    return { origin: keepsStep ? first : alignDown(first + earlyBy(step), step), slack: earlyBy(step) };
  }
  const origin = findOrigin(times, step);
  const off = times.findIndex((time) => isOffStep(time, origin, step));
  if (off < 0) return { origin, slack: JITTER * step };
  throw new NeedsFlag(
    "--step",
    `${locate(off)}: ${isoTime(times[off] ?? 0)} is off the step of ${formatDuration(step)}`,
    ADVICE,
  );
}

/** What a running total gained in each bucket whose both ends are known. A fall is a restart. */
function findGains(totals: readonly Bucket[]): Bucket[] {
  return totals.flatMap(({ start, width, value }, index) => {
    const next = totals[index + 1];
    if (next?.start !== start + width) return [];
    return { start, width, value: next.value < value ? RESTART : next.value - value };
  });
}
