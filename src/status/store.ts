import type { Item, ItemQuery, Key, Table } from "../controller/ports.ts";
import { openItem } from "../platform/items.ts";
import { RECORD_SPAN } from "../savings/record.ts";
import type { Instant } from "../series/time.ts";
import type { TargetId } from "../target/target-id.ts";
import { type DecisionRecord, decisionRecordSchema, type Status, statusSchema } from "./status.ts";

export interface Page<T> {
  entries: T[];
  /** Pass it as `after` for the next page. Undefined on the last one. */
  next: string | undefined;
}

export type Paging = Pick<ItemQuery, "after" | "limit">;

const STATUSES = "status";
const statusKey = (id: TargetId): Key => ({ partition: STATUSES, sort: id });
const sortKeyOf = (time: Instant): string => time.toFixed(3).padStart(15, "0");
const historyOf = (id: TargetId): string => `decisions/${id}`;

export async function readPage<T>(
  table: Table,
  query: ItemQuery,
  open: (item: Item) => T | undefined,
): Promise<Page<T>> {
  const { limit } = query;
  // One more than was asked for shows whether there is a next page.
  const found = await table.query({ ...query, limit: limit && limit + 1 });
  const items = found.slice(0, limit);
  return {
    entries: items.map(open).filter((entry) => entry !== undefined),
    next: found.length > items.length ? items.at(-1)?.sort : undefined,
  };
}

export async function getStatus(table: Table, id: TargetId): Promise<Status | undefined> {
  return openItem(statusSchema, await table.get(statusKey(id)));
}

/** In order of name. */
export function listStatuses(table: Table, namespace?: string, paging: Paging = {}): Promise<Page<Status>> {
  const query = { partition: STATUSES, prefix: namespace && `${namespace}/`, ...paging };
  return readPage(table, query, (item) => openItem(statusSchema, item));
}

export function putStatus(table: Table, status: Status): Promise<void> {
  return table.put({ ...statusKey(status.target), body: JSON.stringify(status) });
}

export function deleteStatus(table: Table, id: TargetId): Promise<void> {
  return table.delete(statusKey(id));
}

export function recordDecision(table: Table, record: DecisionRecord): Promise<void> {
  return table.put({
    partition: historyOf(record.target),
    sort: sortKeyOf(record.at),
    body: JSON.stringify(decisionRecordSchema.parse(record)),
    expiresAt: Math.ceil(record.at + RECORD_SPAN),
  });
}

/** Newest first, of those before `to`. */
export function listDecisions(
  table: Table,
  id: TargetId,
  paging: Paging = {},
  to?: Instant,
): Promise<Page<DecisionRecord>> {
  const after = paging.after ?? (to === undefined ? undefined : sortKeyOf(Math.max(0, to)));
  const query = { partition: historyOf(id), descending: true, limit: paging.limit, after };
  return readPage(table, query, (item) => openItem(decisionRecordSchema, item));
}
