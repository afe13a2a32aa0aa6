import type * as z from "zod";
import type { Item } from "../controller/ports.ts";
import { parseStored } from "./stored.ts";

/** Undefined when the item is absent or cannot be read. */
export function openItem<T>(schema: z.ZodType<T>, item: Item | undefined): T | undefined {
  return item && parseStored(schema, item.body);
}

/** A table has no room for a write, which was not made. */
export class StoreFull extends Error {}
