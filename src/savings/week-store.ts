import * as z from "zod";
import type { Table } from "../controller/ports.ts";
import { openItem } from "../platform/items.ts";
import { WEEK } from "../series/time.ts";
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

export async function getWeek(table: Table, id: TargetId): Promise<Week | undefined> {
  return openItem(weekSchema, await table.get({ partition: PARTITION, sort: id }));
}

export async function listWeeks(table: Table): Promise<Week[]> {
  return (await table.query({ partition: PARTITION })).flatMap((item) => openItem(weekSchema, item) ?? []);
}

export function putWeek(table: Table, week: Week): Promise<void> {
  return table.put({
    partition: PARTITION,
    sort: week.target,
    body: JSON.stringify(week),
    expiresAt: week.to + 2 * WEEK,
  });
}
