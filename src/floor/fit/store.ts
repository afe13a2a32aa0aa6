import * as z from "zod";
import { openItem } from "../../platform/items.ts";
import type { Item, ItemTable, Key } from "../../platform/ports.ts";
import { type Seconds, WEEK } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { planSchema } from "../plan/plan.ts";
import { fleetTraitsSchema } from "./fleet-change.ts";
import { storedModelSchema } from "./model-migration.ts";

/** A fit is replaced every hour, so only that of a departed target lives this long. */
const FIT_LIFETIME: Seconds = WEEK;

const fitSchema = z.object({
  version: z.literal(1),
  /** The demand that was fitted. A model of other demand is no model at all. */
  source: z.string(),
  /** The settings and exclusions that it was fitted with. When they change, it is fitted afresh. */
  inputs: z.string(),
  /** What Prometheus showed of the pods. It has its own version, and the controller opens it. */
  learned: z.unknown().optional(),
  /** The fleet that its sizing and tuning began on. */
  fleet: fleetTraitsSchema.optional(),
  model: storedModelSchema,
  plan: planSchema,
  /** What its history lacked, for the target's status. */
  warning: z.string().optional(),
});

export type Fit = z.infer<typeof fitSchema>;

const fitKey = (id: TargetId): Key => ({ partition: `target/${id}`, sort: "fit" });

/** A table in memory gives the same item to every tick, and opening it takes longer than deciding with it. */
const opened = new WeakMap<Item, Fit | undefined>();

/** A fit that cannot be read counts as none: the next one rebuilds it from history. */
export async function getFit(table: ItemTable, id: TargetId): Promise<Fit | undefined> {
  const item = await table.get(fitKey(id));
  if (item && !opened.has(item)) opened.set(item, openItem(fitSchema, item));
  return item && opened.get(item);
}

export function putFit(table: ItemTable, id: TargetId, fit: Fit): Promise<void> {
  return table.put({
    ...fitKey(id),
    body: JSON.stringify(fit),
    expiresAt: Math.ceil(fit.model.fittedAt + FIT_LIFETIME),
  });
}
