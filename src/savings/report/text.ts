import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { HOUR, isoTime, type TimeRange } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { formatNumber, formatRange, formatShare } from "../../text/format.ts";
import { columns } from "../../text/terminal.ts";
import type { RecordedPeak, Savings } from "../summary.ts";
import {
  describeIdleHours,
  describePeaksMet,
  describeSavings,
  describeSavingsBasis,
  describeTotal,
  FLEET_KEY,
  type Rows,
  sumSavings,
  type TargetSavings,
  tabulateFleetSavings,
  tabulateSides,
} from "./words.ts";

const MISSED_SHOWN = 5;

export interface DetailedSavings extends TargetSavings {
  timezone: string;
  missedPeaks: RecordedPeak[];
  days: Savings["days"];
}

export interface SavingsReport {
  /** A target, a namespace, or undefined for the fleet. */
  scope: string | undefined;
  range: TimeRange;
  savings: DetailedSavings[];
  skipped: { target: TargetId; why: string }[];
}

export const isOfOneTarget = ({ scope }: SavingsReport): boolean => scope?.includes("/") ?? false;

export function describeRecordedPeriod({ mode, recordedHours }: TargetSavings): string {
  return `${formatDuration(recordedHours * HOUR)} recorded in ${mode} mode`;
}

/** The five worst missed peaks, oldest first, and the `explain` command for the worst. */
export function tabulateMissedPeaks({
  target,
  missedPeaks,
  timezone,
}: DetailedSavings): Rows & { title: string; command: string } {
  const harm = ({ needed, lateShare }: RecordedPeak): number => needed * lateShare;
  const worst = missedPeaks.toSorted((a, b) => harm(b) - harm(a)).slice(0, MISSED_SHOWN);
  return {
    title:
      worst.length < missedPeaks.length
        ? `The ${worst.length} worst of ${missedPeaks.length} missed peaks`
        : "Missed peaks",
    header: [`Began (${timezone})`, "Replicas needed", "Ready at first", "Late"],
    rows: worst
      .toSorted((a, b) => a.at - b.at)
      .map(({ at, needed, ready, lateShare }) => [
        localDateTime(at, timezone),
        formatNumber(Math.max(1, Math.round(needed))),
        String(ready),
        formatShare(lateShare),
      ]),
    command: `forewarm explain ${target} --at ${isoTime(worst[0]?.at ?? 0)}`,
  };
}

const tableLines = ({ header, rows }: Rows): string[] => columns([header, ...rows]).map((line) => `  ${line}`);

function targetLines(savings: DetailedSavings): string[] {
  const missed = tabulateMissedPeaks(savings);
  return [
    "",
    `${savings.target}: ${describeRecordedPeriod(savings)}`,
    describeSavings(savings),
    `${describePeaksMet(savings)} ${describeIdleHours(savings)}`,
    "",
    ...tableLines(tabulateSides(savings)),
    "",
    ...describeSavingsBasis(savings),
    ...(missed.rows.length > 0 ? ["", missed.title, ...tableLines(missed), `  To see why: ${missed.command}`] : []),
  ];
}

function fleetLines(savings: readonly DetailedSavings[]): string[] {
  if (savings.length === 0) return [];
  const { header, rows } = tabulateFleetSavings(savings);
  const unmodelled = savings
    .filter(({ basis }) => basis === "assumed")
    .map((each) => `${each.target}: not modelled: ${each.unmodelled.join(", ")}`);
  return [
    ...sumSavings(savings).map(describeTotal),
    "",
    ...columns([header.map((name) => name.toUpperCase()), ...rows]),
    "",
    FLEET_KEY,
    ...new Set(unmodelled),
  ];
}

export function savingsLines(report: SavingsReport): string[] {
  const { range, savings, skipped } = report;
  return [
    formatRange(range, "UTC"),
    ...(isOfOneTarget(report) ? savings.flatMap(targetLines) : fleetLines(savings)),
    ...skipped.map(({ target, why }) => `${target}: no figures, since ${why}.`),
    ...(savings.length + skipped.length === 0 ? ["No targets."] : []),
  ];
}

export function savingsJson({ range, savings, skipped }: SavingsReport): string {
  const targets = savings.map(({ missedPeaks, ...rest }) => ({
    ...rest,
    missedPeaks: missedPeaks.map((peak) => ({ ...peak, at: isoTime(peak.at) })),
  }));
  return JSON.stringify(
    { from: isoTime(range.from), to: isoTime(range.to), totals: sumSavings(savings), targets, skipped },
    null,
    2,
  );
}
