// The list of every target that has a record or daily totals, so that one which has left still counts.

import * as z from "zod";
import { openItem, type Page, type Paging, readPage } from "../platform/items.ts";
import type { ItemTable } from "../platform/ports.ts";
import { SAVINGS_SPAN } from "../status/status.ts";
import type { TargetId } from "../target/target-id.ts";

const PARTITION = "recorded";

const recordedSchema = z.object({
  version: z.literal(1),
  target: z.string(),
  /** Only a pool with a reservation, since its members' savings depend on each other. */
  pool: z.string().optional(),
  /** Its record ends by this time. */
  to: z.number(),
});

export type Recorded = Omit<z.infer<typeof recordedSchema>, "version">;

export function putRecorded(table: ItemTable, recorded: Recorded): Promise<void> {
  const body = JSON.stringify({ version: 1, ...recorded });
  return table.put({ partition: PARTITION, sort: recorded.target, body, expiresAt: recorded.to + SAVINGS_SPAN });
}

export async function isRecorded(table: ItemTable, id: TargetId): Promise<boolean> {
  return (await table.get({ partition: PARTITION, sort: id })) !== undefined;
}

/** In order of name. */
export function listRecorded(table: ItemTable, namespace?: string, paging: Paging = {}): Promise<Page<Recorded>> {
  const query = { partition: PARTITION, prefix: namespace && `${namespace}/`, ...paging };
  return readPage(table, query, (item) => openItem(recordedSchema, item));
}
