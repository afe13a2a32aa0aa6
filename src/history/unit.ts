import { InvalidInput } from "../text/input.ts";
import { isEvenlySpaced } from "./grid.ts";
import { type HistoryOptions, quote, type Readings, type Unit, type Warn } from "./readings.ts";

/** How headers and metric names state a unit. The first match wins. */
const STATED: readonly [RegExp, Unit][] = [
  [/\bincrease\(/i, "count"],
  [
    /(\/|per[ _-]?)min(ute)?(?![a-z])|[a-z]\/m(?!\S)|(?<![a-z])[rqc]pm(?![a-z])|rate\(.*\* ?60\b|\b60 ?\*.*rate\(/i,
    "per-minute",
  ],
  [/(\/|per[ _-]?)(hour|hr)(?![a-z])|[a-z]\/h(?!\S)|rate\(.*\* ?3600\b/i, "per-hour"],
  [/(\/|per[ _-]?)sec(ond)?(?![a-z])|[a-z]\/s(?![\w/])|(?<![a-z])[rqtc]ps(?![a-z])|\b(i|as_)?rate\(/i, "per-second"],
  [/\bas_count\(/, "count"],
];
/** A name that ends in the word, as `request_rate` and `job:requests:rate5m` do. */
const RATE = /(?<![a-z])i?rate(\d+[smh])?$/i;
/** A queue's name, as in `QueueName:high-qps` or `{queue:high-qps}`, says nothing about the unit. */
const DIMENSION = /\b[A-Z]\w*:\S+|\{[^{}]*\}/g;
/** A Datadog query starts with the function that aggregates its hosts. */
const DATADOG_QUERY = /\b(sum|avg|min|max):\w+\./;
const COUNTER = /_(total|count)\b/;
const OTHER_STATISTIC = /\b(Average|Maximum|Minimum|SampleCount|p\d\d)\b/;
const BACKLOG = /ApproximateNumberOfMessages|num_requests_waiting|backlog|queue[ _]?(depth|length)/i;
/** A counter rises at least this many times for each restart. Arrivals fall about as often as they rise. */
const RISES_PER_RESET = 20;
/** Fewer rises in a row than this happen by chance. */
const MIN_RISES = 8;
/** Fewer values than this, all from 0 to 1, may be a quiet period and not an Average. */
const MIN_AVERAGES = 12;

/** A Chinese or Japanese keyboard types full-width letters and brackets, as in `rate（…）`. */
export const toPlainText = (text: string): string => text.normalize("NFKC");

/** What the values measure. Each series is in order of time. It warns of each guess. */
export function findUnit(all: readonly [Readings, ...Readings[]], options: HistoryOptions, warn: Warn): Unit {
  const [{ kind, times }] = all;
  const descriptions = all.map((each) => toPlainText(each.description).replace(DIMENSION, ""));
  const [description = ""] = descriptions;
  if (BACKLOG.test(description)) {
    warn(`${quote(description)} looks like a backlog, which scaling itself changes. Export arrivals instead.`);
  }
  if (options.unit) return options.unit;
  if (kind === "log") return "request";
  const [stated, ...others] = new Set(descriptions.map((text) => STATED.find(([pattern]) => pattern.test(text))?.[1]));
  if (others.length > 0) throw new InvalidInput("the series state different units. Choose some of them with --column");
  const aggregator = DATADOG_QUERY.exec(description)?.[1];
  if (aggregator && aggregator !== "sum")
    warn(`The query takes the ${aggregator} of its hosts, and arrivals are their sum.`);
  if (stated) return stated;
  const statistic = OTHER_STATISTIC.exec(description)?.[0];
  if (statistic) {
    throw new InvalidInput(
      `the values are a metric's ${statistic}, but arrivals are its Sum. Export the Sum, or say what they are with --unit`,
    );
  }

  const series = all.map(({ values }) => values.filter((value) => !Number.isNaN(value)));
  const known = series.flat();
  const isWhole = known.every(Number.isInteger);
  const isZeroToOne = known.length >= MIN_AVERAGES && known.includes(1) && known.every((value) => value <= 1);
  if (isCumulative(series)) {
    if (COUNTER.test(description) || kind === "prometheus") return "counter";
    warn("The values hardly ever fall, but were read as counts. For a running total, pass --unit counter.");
  } else if (RATE.test(description) || (kind === "prometheus" && !isWhole)) {
    warn("The values were read as a rate a second. If they are not, as from increase(), pass --unit count.");
    return "per-second";
  } else if (kind === "datadog" || aggregator) {
    warn(
      "The values were read as counts, but Datadog often gives a rate a second. Query with .as_count(), or pass --unit.",
    );
  } else if (kind !== "prometheus" && isZeroToOne) {
    warn(
      "Values of only 0 to 1 look like the Average statistic, and arrivals are the Sum. Export the Sum, or pass --unit count.",
    );
  } else if (kind === "table" && !isEvenlySpaced(options.duplicates ? times : [...new Set(times)])) {
    warn(
      "The rows are uneven, like a log's, but their values were read as counts. Pass --unit request if each row is one request, or else --unit count.",
    );
  } else if (kind === "prometheus" || !isWhole) {
    const reason = isWhole
      ? "The export does not state its unit"
      : "Some values have fractions, as rates and averages do";
    warn(
      `${reason}. They were read as counts: for a rate, pass --unit per-second or --unit per-minute, and for an Average, export the Sum.`,
    );
  }
  return "count";
}

function isCumulative(series: readonly number[][]): boolean {
  const changes = series.flatMap((values) => values.map((value, i) => value - (values[i - 1] ?? value)));
  const [rises, falls] = [changes.filter((change) => change > 0).length, changes.filter((change) => change < 0).length];
  return rises >= MIN_RISES + RISES_PER_RESET * falls;
}

/** Prometheus stamps a rate or an increase with the end of its window. Everything else names a bucket's start. */
export function isStampedAtEnd({ kind, description }: Readings, unit: Unit, options: HistoryOptions): boolean {
  if (unit === "counter" || unit === "request") return false;
  if (options.timestamps) return options.timestamps === "end";
  return kind === "prometheus" || /\b(i?rate|increase)\(/i.test(toPlainText(description));
}
