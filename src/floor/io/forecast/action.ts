import type { Command } from "commander";
import { UsageError, warn } from "../../../cli/io/errors.ts";
import { settingsFromFlags } from "../../../cli/io/flags.ts";
import { loadHistory } from "../../../cli/io/history-input.ts";
import { dayAhead } from "../../../forecast/day-ahead.ts";
import { takeRoots } from "../../../forecast/sqrt-demand.ts";
import { localDateTime } from "../../../series/calendar.ts";
import { formatDuration } from "../../../series/duration.ts";
import { seriesEnd, within } from "../../../series/series.ts";
import { type Instant, isoTime, MINUTE, type Seconds } from "../../../series/time.ts";
import { brief, columns } from "../../../text/terminal.ts";
import { missingHistory } from "../../explain.ts";
import { HISTORY_SPAN, observedSpan } from "../../fit/fit.ts";
import { MIN_HISTORY } from "../../fit/model.ts";

/** A year of one-minute buckets, which takes several seconds. */
const MAX_BUCKETS = 530_000;

type Format = "table" | "csv" | "json";

interface Row {
  time: Instant;
  /** p10, p50 and p90, in the file's unit. */
  quantiles: number[];
}

function renderLines(rows: readonly Row[], format: Format, step: Seconds, timezone: string): string[] {
  if (format === "csv") {
    return ["timestamp,p10,p50,p90", ...rows.map(({ time, quantiles }) => [isoTime(time), ...quantiles].join(","))];
  }
  if (format === "json") {
    const points = rows.map(({ time, quantiles: [p10, p50, p90] }) => ({ timestamp: isoTime(time), p10, p50, p90 }));
    return [JSON.stringify({ version: 1, stepSeconds: step, points })];
  }
  const label = (time: Instant): string =>
    localDateTime(time, timezone) + (step < MINUTE ? isoTime(time).slice(16, 19) : "");
  const header = [`time (${timezone})`, "p10", "p50", "p90"];
  return columns([header, ...rows.map(({ time, quantiles }) => [label(time), ...quantiles.map(brief)])]);
}

export async function printForecast(file: string, command: Command): Promise<void> {
  const { horizon, format } = command.opts<{ horizon: Seconds; format: Format }>();
  const settings = settingsFromFlags(command);
  const { series, perSecond } = await loadHistory(file, command);
  const { step } = series;
  const count = Math.ceil(horizon / step);
  if (count > MAX_BUCKETS) {
    const longest = formatDuration(MAX_BUCKETS * step);
    throw new UsageError(`--horizon is limited to ${longest} for buckets of ${formatDuration(step)}`);
  }
  const end = seriesEnd(series);
  const history = within(series, { from: end - HISTORY_SPAN, to: end });
  const observed = observedSpan(history);
  if (observed < MIN_HISTORY) {
    warn(`this is only a guess. ${missingHistory(observed, end, settings.timezone)}.`);
  }
  const { p10, p50, p90 } = dayAhead(takeRoots(history), settings, count);
  const rows = p50.map((_, index) => ({
    time: end + index * step,
    quantiles: [p10, p50, p90].map((rates) => Number(((rates[index] ?? 0) * perSecond).toPrecision(6))),
  }));
  console.log(renderLines(rows, format, step, settings.timezone).join("\n"));
}
