import type * as z from "zod";
import type { Item, ItemQuery, ItemTable } from "./ports.ts";
import { parseStored } from "./stored.ts";

/** Undefined when the item is absent or cannot be read. */
export function openItem<T>(schema: z.ZodType<T>, item: Item | undefined): T | undefined {
  return item && parseStored(schema, item.body);
}

/** Writes `item` as the revision after `last`, the item as it was read. False if another write came between. */
export function replaceItem(table: ItemTable, last: Pick<Item, "revision"> | undefined, item: Item): Promise<boolean> {
  return table.putIf({ ...item, revision: (last?.revision ?? 0) + 1 }, last?.revision);
}

/** A table has no room for a write, which was not made. */
export class StoreFull extends Error {}

export interface Page<T> {
  entries: T[];
  /** Pass it as `after` for the next page. Undefined on the last one. */
  next: string | undefined;
}

export type Paging = Pick<ItemQuery, "after" | "limit">;

export async function readPage<T>(
  table: ItemTable,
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

/** The partition that holds overrides. */
export const OVERRIDES = "overrides";
