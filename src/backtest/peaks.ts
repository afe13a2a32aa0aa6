import { highest } from "../series/statistics.ts";
import { HOUR, MINUTE } from "../series/time.ts";

const PEAKS = 4;
/**
 * In minutes. Peaks less than `APART` apart count as one. A peak's chart shows its slopes, and `MARGIN` more on each
 * side.
 */
const APART = (12 * HOUR) / MINUTE;
const MAX_SLOPE = (3 * HOUR) / MINUTE;
const MARGIN = 40;

/** Minutes from the start of the scored period. */
export interface Peak {
  at: number;
  from: number;
  to: number;
}

/** A peak lasts while `values` stay above half of its `top`. Counts those minutes on each side, with the top itself. */
export function measureSlopes(values: Float64Array, top: number, most: number): [before: number, after: number] {
  const count = (direction: 1 | -1): number => {
    let minutes = 1;
    while (minutes < most && (values[top + direction * minutes] ?? 0) > (values[top] ?? 0) / 2) minutes++;
    return minutes;
  };
  return [count(-1), count(1)];
}

/** The highest separate peaks of `load`, highest first. They are picked by demand alone, never by who served them well. */
export function largestPeaks(load: Float64Array): Peak[] {
  const left = load.slice();
  const peaks: Peak[] = [];
  while (peaks.length < PEAKS) {
    const height = highest(left);
    if (height === 0) break;
    const at = left.indexOf(height);
    const [before, after] = measureSlopes(load, at, MAX_SLOPE);
    peaks.push({ at, from: Math.max(0, at - before - MARGIN), to: Math.min(load.length, at + after + MARGIN) });
    left.fill(0, Math.max(0, at - APART), at + APART);
  }
  return peaks;
}
