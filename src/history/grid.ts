import { quantile } from "../series/statistics.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";

/** How far from its bucket's start a row may be, as a share of the step. */
export const JITTER = 0.25;
/** A spacing is the step only if over this share of the rows have it. Fewer rows than that are strays. */
const COMMON = 0.02;
/** When the times have jitter, the step is the nearest of these. */
const ROUND_STEPS: readonly Seconds[] = [
  ...[5, 10, 15, 20, 30],
  ...[1, 2, 3, 4, 5, 6, 10, 15, 20, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 4, 6, 12].map((hours) => hours * HOUR),
  DAY,
];
/** The start of the first bucket is a median over this many rows, since the first row has jitter too. */
const PHASE_ROWS = 1000;
/** Rows that are closer than this come from a request log, whose times are rounded to the second. */
const MIN_BUCKET: Seconds = 5;
/** CloudWatch rolls old minutes up into these. */
const ROLLUPS: readonly Seconds[] = [5 * MINUTE, HOUR];
/** When at least this many rows are exactly one rollup apart, they are rollups, and not minutes with gaps between. */
const MIN_ROLLUP_ROWS = 24;

function greatestDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestDivisor(b, a % b);
}

/** The step of `sorted` times, which may have gaps and jitter. Undefined when they have none. */
export function findStep(sorted: readonly Instant[]): Seconds | undefined {
  const spacings = sorted.map((time, i) => Math.round(time - (sorted[i - 1] ?? time))).filter((spacing) => spacing > 0);
  const exact = spacings.reduce(greatestDivisor, 0);
  if (spacings.filter((spacing) => spacing === exact).length > Math.max(1, COMMON * spacings.length)) return exact;
  const typical = quantile(spacings, 0.5);
  const [nearest = DAY] = ROUND_STEPS.toSorted((a, b) => Math.abs(a - typical) - Math.abs(b - typical));
  if (Math.abs(nearest - typical) <= JITTER * nearest && exact % MINUTE !== 0) return nearest;
  // Whole minutes are not jitter: a few rows are off the step, or the rows are few and far between.
  if (spacings.filter((spacing) => spacing === typical).length > spacings.length / 2) return typical;
  return exact >= MINUTE ? exact : undefined;
}

/** Where the first bucket starts: at a multiple of `step` if the rows are near those, and else at the rows' median offset. */
export function findOrigin(sorted: readonly Instant[], step: Seconds): Instant {
  const first = sorted[0] ?? 0;
  const phases = sorted.slice(0, PHASE_ROWS).map((time) => time - first - Math.round((time - first) / step) * step);
  const origin = first + (quantile(phases, 0.5) || 0);
  const mark = alignDown(origin + step / 2, step);
  return Math.abs(origin - mark) <= earlyBy(step) ? mark : Math.round(origin);
}

/** How long before a multiple of `step` a row may be, and still count as being at it. */
export function earlyBy(step: Seconds): Seconds {
  return Math.min(JITTER * step, MINUTE / 2);
}

export function isOffStep(time: Instant, origin: Instant, step: Seconds): boolean {
  const position = (time - origin) / step;
  return Math.abs(position - Math.round(position)) > JITTER;
}

/** Whether `times` could be those of buckets, one row each. */
export function isEvenlySpaced(times: readonly Instant[]): boolean {
  const sorted = times.toSorted((a, b) => a - b);
  const step = findStep(sorted);
  if (step === undefined || step < MIN_BUCKET) return false;
  const origin = findOrigin(sorted, step);
  const strays = sorted.filter(
    (time, i) => time - (sorted[i - 1] ?? -Infinity) < step / 2 || isOffStep(time, origin, step),
  );
  return strays.length <= COMMON * sorted.length;
}

/** How long each of `sorted` times lasts: `step`, or the length of a rollup in the segments that hold only rollups. */
export function findWidths(sorted: readonly Instant[], step: Seconds): Seconds[] {
  const widths = sorted.map(() => step);
  const isGapless = (sorted.at(-1) ?? 0) - (sorted[0] ?? 0) === (sorted.length - 1) * step;
  for (const rollup of ROLLUPS.filter((width) => !isGapless && width > step && width % step === 0)) {
    let [start, adjacent] = [0, 0];
    sorted.forEach((time, index) => {
      const spacing = (sorted[index + 1] ?? Number.NaN) - time;
      if (spacing === rollup) adjacent++;
      if (spacing % rollup === 0) return;
      if (adjacent >= MIN_ROLLUP_ROWS) widths.fill(rollup, start, spacing < rollup ? index : index + 1);
      [start, adjacent] = [index + 1, 0];
    });
  }
  return widths;
}
