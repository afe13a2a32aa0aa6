import { localDateTime } from "../../series/calendar.ts";
import { isoTime, type TimeRange } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { formatNumber, formatRange, formatShare } from "../../text/format.ts";
import { columns } from "../../text/terminal.ts";
import { summarizeSavings } from "../summary.ts";
import type { Tally } from "../tally.ts";
import { describeTotal, qualifyTotal, sumSavings } from "./totals.ts";
import {
  describeIdleHours,
  describePeaksMet,
  describeRecordedPeriod,
  describeSavings,
  describeSavingsBasis,
  FLEET_KEY,
  type Rows,
  type TargetSavings,
  tabulateFleetSavings,
  tabulateSides,
} from "./words.ts";

const MISSED_SHOWN = 5;

type RecordedPeak = Tally["missedPeaks"][number];

export interface DetailedSavings extends TargetSavings {
  timezone: string;
  missedPeaks: RecordedPeak[];
  /** The replica-hours of each UTC date. */
  days: { date: string; keda: number; forewarm: number }[];
}

export function detailSavings(target: TargetId, all: Tally[], range: TimeRange, price?: number): DetailedSavings[] {
  return summarizeSavings(all, range, price).map((summary) => {
    const tallies = all.filter(({ mode }) => mode === summary.mode);
    const days = new Map<string, DetailedSavings["days"][number]>();
    for (const tally of tallies) {
      const date = isoTime(tally.from).slice(0, 10);
      const { keda = 0, forewarm = 0 } = days.get(date) ?? {};
      days.set(date, { date, keda: keda + tally.keda.replicaHours, forewarm: forewarm + tally.forewarm.replicaHours });
    }
    const missedPeaks = tallies.flatMap((tally) => tally.missedPeaks);
    return { target, ...summary, timezone: tallies.at(-1)?.timezone ?? "UTC", missedPeaks, days: [...days.values()] };
  });
}

export interface SavingsReport {
  /** A target, a namespace, or undefined for the fleet. */
  scope: string | undefined;
  range: TimeRange;
  savings: DetailedSavings[];
  skipped: { target: TargetId; why: string }[];
}

export const isOfOneTarget = ({ scope }: SavingsReport): boolean => scope?.includes("/") ?? false;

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
    ...sumSavings(savings).flatMap((total) => [describeTotal(total), qualifyTotal(total)]),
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
