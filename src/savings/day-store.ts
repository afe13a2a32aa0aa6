// The totals of each UTC day. They are computed once and outlive the record, so a past month's figure never changes.

import * as z from "zod";
import { openItem } from "../platform/items.ts";
import type { ItemTable } from "../platform/ports.ts";
import { parseDayNumber } from "../series/calendar.ts";
import { alignDown, DAY, type Instant, isoTime, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import { SAVINGS_SPAN } from "../status/status.ts";
import type { TargetId } from "../target/target-id.ts";
import { toRoundedJson } from "./summary.ts";
import { type Tally, tallySchema } from "./tally.ts";

/** The demand of a day's last minutes is published after its end. */
const SETTLING: Seconds = 15 * MINUTE;

const daySchema = z.object({ version: z.literal(1), tallies: z.array(tallySchema) });

const toPartition = (id: TargetId): string => `days/${id}`;
const toDate = (time: Instant): string => isoTime(time).slice(0, 10);

/** The end of the last day that can be totalled. */
export const lastMidnight = (now: Instant): Instant => alignDown(now - SETTLING, DAY);

/** The whole days within `range`. Where there are none, it is empty or reversed. */
export function wholeDaysIn({ from, to }: TimeRange): TimeRange {
  return { from: Math.ceil(from / DAY) * DAY, to: alignDown(to, DAY) };
}

export function putDay(table: ItemTable, id: TargetId, day: Instant, tallies: readonly Tally[]): Promise<void> {
  const body = toRoundedJson({ version: 1, tallies });
  return table.put({ partition: toPartition(id), sort: toDate(day), body, expiresAt: day + DAY + SAVINGS_SPAN });
}

/** Days are totalled in order. This is the end of the last one. */
export async function findTotalledTo(table: ItemTable, id: TargetId): Promise<Instant | undefined> {
  const [last] = await table.query({ partition: toPartition(id), descending: true, limit: 1 });
  return last && (parseDayNumber(last.sort) + 1) * DAY;
}

/** The tallies of the whole days within `range`, oldest first. A day that cannot be read is a gap. */
export async function readDays(table: ItemTable, id: TargetId, range: TimeRange): Promise<Tally[]> {
  const { from, to } = wholeDaysIn(range);
  if (to <= from) return [];
  const items = await table.query({ partition: toPartition(id), after: toDate(from - DAY), limit: (to - from) / DAY });
  return items.flatMap((item) => (item.sort < toDate(to) && openItem(daySchema, item)?.tallies) || []);
}
