import { fromWallTime, utcOffset, wallTime } from "../series/calendar.ts";
import { groupBy } from "../series/statistics.ts";
import { alignDown, DAY, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { InvalidInput } from "../text/input.ts";
import type { Locate } from "./readings.ts";

/** A row that is this far before the one above it shows the clocks going back, not a log's slight disorder. */
const CLOCKS_BACK: Seconds = 30 * MINUTE;

/** A row whose time the clocks showed twice. */
interface Repeat {
  index: number;
  day: number;
  earlier: Instant;
  later: Instant;
}

/** Turns the wall times at `indexes` of `times` into instants, in place. */
export function resolveWallTimes(times: number[], indexes: readonly number[], timezone: string, locate: Locate): void {
  const repeats: Repeat[] = [];
  const newestFirst = (times[0] ?? 0) > (times.at(-1) ?? 0);
  for (const index of newestFirst ? indexes.toReversed() : indexes) {
    const wall = times[index] ?? Number.NaN;
    const earlier = fromWallTime(wall, timezone);
    if (wallTime(earlier, timezone) !== wall) {
      throw new InvalidInput(`${locate(index)}: clocks in ${timezone} skipped this time. Check --timezone`);
    }
    times[index] = earlier;
    const later = wall - utcOffset(wall + DAY, timezone);
    if (later !== earlier && wallTime(later, timezone) === wall)
      repeats.push({ index, day: alignDown(wall, DAY), earlier, later });
  }
  for (const rows of groupBy(repeats, ({ day }) => day).values()) {
    for (const { index, later } of findSecondPass(rows)) times[index] = later;
  }
}

/** The rows after the clocks went back: those after the one backward jump, or else each row whose time has come before. */
function findSecondPass(rows: readonly Repeat[]): Repeat[] {
  const [jump, another] = rows.filter((row, i) => (rows[i - 1]?.earlier ?? 0) - row.earlier >= CLOCKS_BACK);
  if (jump && !another) return rows.slice(rows.indexOf(jump));
  const firstRows = new Map(rows.toReversed().map((row) => [row.earlier, row]));
  return rows.filter((row) => firstRows.get(row.earlier) !== row);
}
