import { instantOf, wallTime } from "../../series/calendar.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { measureSlopes } from "../peaks.ts";
import { highestOf, lowest, totalOf } from "../policy.ts";

/** A peak is a stretch above half its height, once single minutes are averaged away. These are in minutes. */
const SMOOTHING = 7;
const MAX_SLOPE = (6 * HOUR) / MINUTE;
/** A day is stretched to hold this much before and after its peak, for trouble to begin and to end in. */
const MARGIN: Seconds = 2 * HOUR;

export interface BusiestDay {
  range: TimeRange;
  peak: TimeRange;
}

/** The local day of `scored` with the most work, and its highest peak. `load` has one value for each scored minute. */
export function busiestDay(load: Float64Array, scored: TimeRange, timezone: string): BusiestDay {
  const minuteOf = (time: Instant): number => (time - scored.from) / MINUTE;
  const loadIn = ({ from, to }: TimeRange): Float64Array => load.subarray(minuteOf(from), minuteOf(to));
  const days: TimeRange[] = [];
  for (let from = scored.from; from < scored.to; ) {
    const to = Math.min(scored.to, instantOf(alignDown(wallTime(from, timezone), DAY) + DAY, timezone));
    days.push({ from, to });
    from = to;
  }
  const day = lowest(days, (each) => -totalOf(loadIn(each)));

  const smooth = load.map((_, minute) =>
    totalOf(load.subarray(Math.max(0, minute - SMOOTHING), minute + SMOOTHING + 1)),
  );
  const height = highestOf(smooth.subarray(minuteOf(day.from), minuteOf(day.to)));
  const top = smooth.indexOf(height, minuteOf(day.from));
  const [before, after] = measureSlopes(smooth, top, MAX_SLOPE);
  const peak = { from: scored.from + (top - before + 1) * MINUTE, to: scored.from + (top + after) * MINUTE };
  const range = {
    from: Math.max(scored.from, Math.min(day.from, peak.from - MARGIN)),
    to: Math.min(scored.to, Math.max(day.to, peak.to + MARGIN)),
  };
  return { range, peak };
}
