import { formatDuration } from "../series/duration.ts";
import { type Series, seriesEnd, within } from "../series/series.ts";
import { alignDown, DAY, HOUR, isoTime, MINUTE, rangeLength, type Seconds, type TimeRange } from "../series/time.ts";

/** A day to learn from and a day to score. */
const MIN_BACKTEST_SPAN: Seconds = 2 * DAY;
/** By default, forewarm learns from two weeks, to see a weekly pattern twice, and the latest four weeks are scored. */
const USUAL_TRAINING: Seconds = 14 * DAY;
const USUAL_SCORED: Seconds = 28 * DAY;
/** A year of decisions takes minutes to replay. */
export const MAX_SCORED: Seconds = 366 * DAY;
const MIN_SCORED: Seconds = HOUR;

/** A history or a range on which no honest backtest can be run. */
export class CannotBacktest extends Error {}

export interface Periods {
  /** Learned from, and never scored. forewarm goes on learning afterwards, as it would in service. */
  training: TimeRange;
  scored: TimeRange;
}

/** The share of the buckets in `range` that are gaps. */
export function gapShare(history: Series, range: TimeRange): number {
  const { values } = within(history, range);
  return values.length === 0 ? 1 : values.filter(Number.isNaN).length / values.length;
}

/** Splits a history. An end of the scored period that is not `asked` for is chosen here. */
export function choosePeriods(history: Series, asked: Partial<TimeRange>): Periods {
  const { start } = history;
  const end = seriesEnd(history);
  const covers = `the history runs from ${isoTime(start)} to ${isoTime(end)}`;
  const to = Math.min(asked.to ?? end, end);
  if (asked.from === undefined && to - start < MIN_BACKTEST_SPAN) {
    const cut = to < end ? ` before ${isoTime(to)}` : "";
    throw new CannotBacktest(`a backtest needs ${formatDuration(MIN_BACKTEST_SPAN)} of history${cut}, but ${covers}`);
  }
  const training = Math.min(USUAL_TRAINING, alignDown((to - start) / 2, DAY));
  const from = Math.max(start, asked.from ?? Math.max(start + training, to - USUAL_SCORED));
  const scored = { from: alignDown(from, MINUTE), to: alignDown(to, MINUTE) };

  if (rangeLength(scored) < MIN_SCORED) {
    throw new CannotBacktest(`the range holds less than ${formatDuration(MIN_SCORED)} to score: ${covers}`);
  }
  if (rangeLength(scored) > MAX_SCORED) {
    throw new CannotBacktest(`the range is longer than the limit of ${formatDuration(MAX_SCORED)}`);
  }
  if (!within(history, scored).values.some((rate) => rate > 0)) {
    throw new CannotBacktest(`there is no demand to score from ${isoTime(scored.from)} to ${isoTime(scored.to)}`);
  }
  return { training: { from: Math.min(start, scored.from), to: scored.from }, scored };
}

/** The earlier and the later days of the scored period, for choosing on the one and reporting on the other. */
export function splitInHalves(scored: TimeRange): { earlier: TimeRange; later: TimeRange } {
  const middle = scored.from + alignDown(rangeLength(scored) / 2, DAY);
  if (middle === scored.from) {
    const has = formatDuration(rangeLength(scored));
    throw new CannotBacktest(`an SLO needs 2d to score, one to choose on and one to check on, but there is ${has}`);
  }
  return { earlier: { from: scored.from, to: middle }, later: { from: middle, to: scored.to } };
}
