import { localDateTime } from "../../series/calendar.ts";
import { groupBy, sum } from "../../series/statistics.ts";
import { isoTime, type TimeRange } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { Block } from "../../text/document.ts";
import { formatNumber, formatShare } from "../../text/format.ts";
import { summarizeSavings } from "../summary.ts";
import type { Tally } from "../tally.ts";
import { sumSavings } from "./totals.ts";
import type { TargetSavings } from "./words.ts";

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
    const days = Array.from(
      groupBy(tallies, ({ from }) => isoTime(from).slice(0, 10)),
      ([date, day]) => ({
        date,
        keda: sum(day.map(({ keda }) => keda.replicaHours)),
        forewarm: sum(day.map(({ forewarm }) => forewarm.replicaHours)),
      }),
    );
    const missedPeaks = tallies.flatMap((tally) => tally.missedPeaks);
    return { target, ...summary, timezone: tallies.at(-1)?.timezone ?? "UTC", missedPeaks, days };
  });
}

export interface SavingsReport {
  /** A target, a namespace, or undefined for the fleet. */
  scope: string | undefined;
  range: TimeRange;
  savings: DetailedSavings[];
  skipped: { target: TargetId; why: string }[];
}

/** The five worst missed peaks, oldest first, and the `explain` command for the worst. */
export function describeMissedPeaks({ target, missedPeaks, timezone }: DetailedSavings): Block[] {
  const harm = ({ needed, lateShare }: RecordedPeak): number => needed * lateShare;
  const worst = missedPeaks.toSorted((a, b) => harm(b) - harm(a)).slice(0, MISSED_SHOWN);
  if (!worst[0]) return [];
  const title =
    worst.length < missedPeaks.length
      ? `The ${worst.length} worst of ${missedPeaks.length} missed peaks`
      : "Missed peaks";
  const rows = worst
    .toSorted((a, b) => a.at - b.at)
    .map(({ at, needed, ready, lateShare }) => ({
      cells: [
        localDateTime(at, timezone),
        formatNumber(Math.max(1, Math.round(needed))),
        String(ready),
        formatShare(lateShare),
      ],
    }));
  return [
    { header: [`${title} (${timezone})`, "Replicas needed", "Ready at first", "Late"], rows },
    `To see why: forewarm explain ${target} --at ${isoTime(worst[0].at)}`,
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
