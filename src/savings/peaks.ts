import { highest, quantile, sum } from "../series/statistics.ts";
import { DAY, MINUTE } from "../series/time.ts";
import type { Requests } from "./recorded-pods.ts";
import type { Segment } from "./segments.ts";

const DAY_MINUTES = DAY / MINUTE;

/** A peak passes the day's median by half, and by a quarter of the way to the day's highest minute. */
const RISE = { overMedian: 0.5, towardHighest: 0.25 } as const;

/** In minutes. A shorter dip does not end a peak. */
const MAX_DIP = 15;

/** A peak is missed when more than this share of its requests are late. */
export const MAX_LATE_SHARE = 0.05;

/** Minutes of a segment, from `from` up to `to`. */
export interface Span {
  from: number;
  to: number;
}

/** The runs of minutes that pass `test`, joined across dips of up to `dip` minutes. */
export function spansWhere(length: number, dip: number, test: (minute: number) => boolean): Span[] {
  const spans: Span[] = [];
  for (let minute = 0; minute < length; minute++) {
    if (!test(minute)) continue;
    const last = spans.at(-1);
    if (last && minute - last.to <= dip) last.to = minute + 1;
    else spans.push({ from: minute, to: minute + 1 });
  }
  return spans;
}

/** Peaks are picked by demand alone, never by how they were served. Demand that the base can carry is no peak. */
export function findRecordedPeaks({ need, settings }: Segment): Span[] {
  const levels = Array.from({ length: Math.ceil(need.length / DAY_MINUTES) }, (_, day) => {
    // A last, incomplete day takes its level from the last 24 hours.
    const from = Math.max(0, Math.min(day * DAY_MINUTES, need.length - DAY_MINUTES));
    const median = quantile([...need.subarray(from, from + DAY_MINUTES)], 0.5);
    const rise = Math.max(
      RISE.overMedian * median,
      RISE.towardHighest * (highest(need, from, from + DAY_MINUTES) - median),
    );
    return Math.max(settings.base, median + rise);
  });
  return spansWhere(
    need.length,
    MAX_DIP,
    (minute) => (need[minute] ?? 0) > (levels[Math.floor(minute / DAY_MINUTES)] ?? 0),
  );
}

export function lateShareIn({ from, to }: Span, { arrived, late }: Requests): number {
  return Math.min(1, sum(late.subarray(from, to)) / sum(arrived.subarray(from, to)) || 0);
}
