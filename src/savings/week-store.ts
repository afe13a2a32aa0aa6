import * as z from "zod";
import { openItem } from "../platform/items.ts";
import type { ItemTable } from "../platform/ports.ts";
import { toWeekday } from "../series/calendar.ts";
import { DAY, HOUR, type Instant, type TimeRange, WEEK } from "../series/time.ts";
import type { TargetId } from "../target/target-id.ts";
import { lastMidnight } from "./day-store.ts";
import { summarySchema } from "./summary.ts";

const PARTITION = "savings";

const currentSchema = z.object({
  version: z.literal(2),
  target: z.string(),
  from: z.number(),
  to: z.number(),
  /** One for each mode that the target was in. */
  savings: z.array(summarySchema),
});

/** A target's savings in the last whole week. It can be worked out again from the daily totals. */
export type Week = z.infer<typeof currentSchema>;

const ADDED = {
  coverage: true,
  reservedHours: true,
  errorHours: true,
  estimatedDollars: true,
  errorDollars: true,
} as const;

/** Version 1 knew only the simulator's error on what ran. */
const firstSchema = currentSchema
  .extend({ version: z.literal(1), savings: z.array(summarySchema.omit(ADDED)) })
  .transform((week): Week => {
    const savings = week.savings.map((each) => {
      const { recordedHours, check, savedHours, savedDollars } = each;
      const errorHours = Math.abs(check.simulatedHours - check.observedHours);
      const errorDollars = savedDollars && (errorHours * savedDollars) / savedHours;
      const coverage = (recordedHours * HOUR) / WEEK;
      return { ...each, coverage, reservedHours: 0, errorHours, estimatedDollars: savedDollars, errorDollars };
    });
    return { ...week, version: 2, savings };
  });

const weekSchema = z.union([currentSchema, firstSchema]);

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

/** The last whole week, from Monday to Monday in UTC. */
export function lastWeek(now: Instant): TimeRange {
  const today = lastMidnight(now);
  const to = today - toWeekday(today / DAY) * DAY;
  return { from: to - WEEK, to };
}
