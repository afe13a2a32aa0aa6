import type * as z from "zod";

/** Reads JSON of a known shape. Undefined when it is damaged, or of another, such as a newer release would store. */
export function parseStored<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
