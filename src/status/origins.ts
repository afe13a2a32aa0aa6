import * as z from "zod";
import { type SettingOrigin, THE_DEFAULT } from "../calibrate/learn/learned.ts";

export const ORIGINS = ["annotated", "measured", "assumed"] as const;

/** By the name of each setting's annotation. */
export const originsSchema = z.record(
  z.string(),
  z.object({ value: z.string(), origin: z.enum(ORIGINS), note: z.string().optional() }),
);

/** A status is written every minute, so it keeps only the notes that a reader may act on. */
function findNote({ origin, from, lowerBound, contradictedBy }: SettingOrigin): string | undefined {
  if (contradictedBy) return `but measured at ${contradictedBy}`;
  if (lowerBound) return "a lower bound";
  return origin === "assumed" && from !== THE_DEFAULT ? from : undefined;
}

export function summarizeOrigins(origins: readonly SettingOrigin[]): z.infer<typeof originsSchema> {
  const all = origins.map((each) => ({ ...each, note: findNote(each) }));
  const shown = all.filter(({ value, note }) => value ?? note);
  return Object.fromEntries(shown.map(({ name, value = "none", origin, note }) => [name, { value, origin, note }]));
}
