import type * as z from "zod";

/** Reads JSON of a known shape. Undefined when it is damaged, or has another shape, as from a newer release. */
export function parseStored<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
