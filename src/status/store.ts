import { openItem, type Page, type Paging, readPage } from "../platform/items.ts";
import type { ItemTable, Key } from "../platform/ports.ts";
import type { Instant } from "../series/time.ts";
import type { TargetId } from "../target/target-id.ts";
import { type DecisionRecord, decisionRecordSchema, RECORD_SPAN, type Status, statusSchema } from "./status.ts";

const STATUSES = "status";
const statusKey = (id: TargetId): Key => ({ partition: STATUSES, sort: id });
const toSortKey = (time: Instant): string => time.toFixed(3).padStart(15, "0");
const decisionPartition = (id: TargetId): string => `decisions/${id}`;

export async function getStatus(table: ItemTable, id: TargetId): Promise<Status | undefined> {
  return openItem(statusSchema, await table.get(statusKey(id)));
}

/** In order of name. */
export function listStatuses(table: ItemTable, namespace?: string, paging: Paging = {}): Promise<Page<Status>> {
  const query = { partition: STATUSES, prefix: namespace && `${namespace}/`, ...paging };
  return readPage(table, query, (item) => openItem(statusSchema, item));
}

export function putStatus(table: ItemTable, status: Status): Promise<void> {
  return table.put({ ...statusKey(status.target), body: JSON.stringify(status) });
}

export function deleteStatus(table: ItemTable, id: TargetId): Promise<void> {
  return table.delete(statusKey(id));
}

export function recordDecision(table: ItemTable, record: DecisionRecord): Promise<void> {
  return table.put({
    partition: decisionPartition(record.target),
    sort: toSortKey(record.at),
    body: JSON.stringify(decisionRecordSchema.parse(record)),
    expiresAt: Math.ceil(record.at + RECORD_SPAN),
  });
}

/** Newest first. Only those before `to`, if it is given. */
export function listDecisions(
  table: ItemTable,
  id: TargetId,
  paging: Paging = {},
  to?: Instant,
): Promise<Page<DecisionRecord>> {
  const after = paging.after ?? (to === undefined ? undefined : toSortKey(Math.max(0, to)));
  const query = { partition: decisionPartition(id), descending: true, limit: paging.limit, after };
  return readPage(table, query, (item) => openItem(decisionRecordSchema, item));
}
