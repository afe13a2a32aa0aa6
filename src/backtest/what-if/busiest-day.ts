import { fromWallTime, wallTime } from "../../series/calendar.ts";
import { highest, sum } from "../../series/statistics.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { measureSlopes } from "../peaks.ts";
import { lowest } from "../policy.ts";

/** In minutes. The load is averaged over 7 minutes on each side before its peak is measured. */
const SMOOTHING = 7;
const MAX_SLOPE = (6 * HOUR) / MINUTE;
/** The day is extended to hold two hours before and after its peak, so that a fault can begin and end within it. */
const MARGIN: Seconds = 2 * HOUR;

export interface BusiestDay {
  range: TimeRange;
  peak: TimeRange;
}

/** The local day of `scored` with the most work, and its highest peak. `load` has one value for each scored minute. */
export function busiestDay(load: Float64Array, scored: TimeRange, timezone: string): BusiestDay {
  const toMinute = (time: Instant): number => (time - scored.from) / MINUTE;
  const loadIn = ({ from, to }: TimeRange): Float64Array => load.subarray(toMinute(from), toMinute(to));
  const days: TimeRange[] = [];
  for (let from = scored.from; from < scored.to; ) {
    const to = Math.min(scored.to, fromWallTime(alignDown(wallTime(from, timezone), DAY) + DAY, timezone));
    days.push({ from, to });
    from = to;
  }
  const day = lowest(days, (each) => -sum(loadIn(each)));

  const smooth = load.map((_, minute) => sum(load.subarray(Math.max(0, minute - SMOOTHING), minute + SMOOTHING + 1)));
  const height = highest(smooth.subarray(toMinute(day.from), toMinute(day.to)));
  const top = smooth.indexOf(height, toMinute(day.from));
  const [before, after] = measureSlopes(smooth, top, MAX_SLOPE);
  const peak = { from: scored.from + (top - before + 1) * MINUTE, to: scored.from + (top + after) * MINUTE };
  const range = {
    from: Math.max(scored.from, Math.min(day.from, peak.from - MARGIN)),
    to: Math.min(scored.to, Math.max(day.to, peak.to + MARGIN)),
  };
  return { range, peak };
}
