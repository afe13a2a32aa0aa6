import * as z from "zod";
import { openItem } from "../platform/items.ts";
import type { ItemTable } from "../platform/ports.ts";
import { toWeekday } from "../series/calendar.ts";
import { alignDown, DAY, type Instant, MINUTE, type Seconds, type TimeRange, WEEK } from "../series/time.ts";
import type { TargetId } from "../target/target-id.ts";
import { summarySchema } from "./summary.ts";

const PARTITION = "savings";

const weekSchema = z.object({
  version: z.literal(1),
  target: z.string(),
  from: z.number(),
  to: z.number(),
  /** One for each mode that the target was in. */
  savings: z.array(summarySchema),
});

/** A target's savings in the last whole week. It can be worked out again from the record. */
export type Week = z.infer<typeof weekSchema>;

export async function getWeek(table: ItemTable, id: TargetId): Promise<Week | undefined> {
  return openItem(weekSchema, await table.get({ partition: PARTITION, sort: id }));
}

export async function listWeeks(table: ItemTable): Promise<Week[]> {
  return (await table.query({ partition: PARTITION })).flatMap((item) => openItem(weekSchema, item) ?? []);
}

export function putWeek(table: ItemTable, week: Week): Promise<void> {
  return table.put({
    partition: PARTITION,
    sort: week.target,
    body: JSON.stringify(week),
    expiresAt: week.to + 2 * WEEK,
  });
}

/** The demand of a week's last minutes is published after its end. */
const SETTLING: Seconds = 15 * MINUTE;

/** The last whole week, from Monday to Monday in UTC. */
export function lastWeek(now: Instant): TimeRange {
  const today = alignDown(now - SETTLING, DAY);
  const to = today - toWeekday(today / DAY) * DAY;
  return { from: to - WEEK, to };
}
