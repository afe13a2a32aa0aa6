import type { Command } from "commander";
import { UsageError, warn } from "../../../cli/io/errors.ts";
import { settingsFromFlags } from "../../../cli/io/flags.ts";
import { loadTarget, loadTargetHistory } from "../../../cli/io/target.ts";
import { unmodelled } from "../../../fleet/modelled.ts";
import type { Decision } from "../../../floor/decision.ts";
import { missingHistory } from "../../../floor/explain.ts";
import { observedSpan } from "../../../floor/fit/fit.ts";
import { MIN_HISTORY } from "../../../floor/fit/model.ts";
import { localDateTime } from "../../../series/calendar.ts";
import { formatDuration } from "../../../series/duration.ts";
import { type Series, seriesEnd, within } from "../../../series/series.ts";
import { alignDown, type Instant, isoTime, type TimeRange } from "../../../series/time.ts";
import { TICK } from "../../../target/settings.ts";
import { MAX_SCORED } from "../../periods.ts";
import { replay } from "../../replay.ts";
import { parseRange } from "../settings.ts";

interface Flags {
  from?: string;
  to?: string;
  manifest?: string;
  lateCost?: number[];
  explain?: boolean;
}

/** The range may run past the history, where the floors are those of the seasonal forecast alone. */
function chooseRange(history: Series, flags: Flags, timezone: string): TimeRange {
  const { to = seriesEnd(history), from = Math.max(history.start, to - MAX_SCORED) } = parseRange(flags, timezone);
  const covers = `the history runs from ${isoTime(history.start)} to ${isoTime(seriesEnd(history))}`;
  if (from >= to) throw new UsageError(`--from, ${isoTime(from)}, must be before --to, ${isoTime(to)}; ${covers}`);
  if (to <= history.start) throw new UsageError(`the range ends before there is any demand: ${covers}`);
  if (to - from > MAX_SCORED) {
    throw new UsageError(`the range is longer than the limit of ${formatDuration(MAX_SCORED)}; ${covers}`);
  }
  return { from: alignDown(from, TICK), to };
}

/** Logs each decision of the first column that differs from the one before, in its floor or its reason. */
function explainer(timezone: string): (column: number, decision: Decision) => void {
  let last: Decision | undefined;
  return (column, decision) => {
    const { at, floor, reason, message } = decision;
    if (column > 0 || (floor === last?.floor && reason === last.reason)) return;
    console.error(`${localDateTime(at, timezone)}  ${String(floor).padStart(3)}  ${reason}: ${message}`);
    last = decision;
  };
}

/** The first minute, and each one in which a floor changes. */
function formatRows(columns: readonly Int32Array[], from: Instant): string[] {
  const rows: string[] = [];
  for (let tick = 0; tick < (columns[0]?.length ?? 0); tick++) {
    if (columns.every((floors) => floors[tick] === floors[tick - 1])) continue;
    rows.push([isoTime(from + tick * TICK), ...columns.map((floors) => floors[tick])].join(","));
  }
  return rows;
}

export async function printReplay(file: string, command: Command): Promise<void> {
  const flags = command.opts<Flags>();
  if (file === "-" && flags.manifest === "-")
    throw new UsageError("only one of FILE and --manifest can be standard input");
  const target = await loadTarget(command);
  const settings = settingsFromFlags(command, target?.settings);
  const { timezone } = settings;
  if (settings.throughput === undefined) {
    throw new UsageError("--throughput is needed: the messages a second that one warm replica sustains, such as 0.5");
  }
  for (const { label, type, why } of unmodelled(settings)) {
    warn(`the floors do not allow for trigger ${label} (${type}), because ${why}.`);
  }
  const { series: history } = await loadTargetHistory(target, file, command);
  const range = chooseRange(history, flags, timezone);
  const until = Math.min(range.to, seriesEnd(history));
  const observed = observedSpan(within(history, { from: history.start, to: until }));
  if (observed < MIN_HISTORY) {
    warn(`no peak is foreseen. ${missingHistory(observed, until, timezone)}.`);
  }
  const lateCosts = flags.lateCost ?? [settings.lateCost];
  const onDecision = flags.explain ? explainer(timezone) : undefined;
  const columns = replay({ history, range, settings, lateCosts, onDecision });
  const header = ["timestamp", ...lateCosts.map((lateCost) => `late-cost-${lateCost}`)].join(",");
  console.log([header, ...formatRows(columns, range.from)].join("\n"));
}
