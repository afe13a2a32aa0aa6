import * as z from "zod";
import { measurementsSchema, NO_MEASUREMENTS } from "../calibrate/live/measure.ts";
import { memorySchema } from "../floor/decide.ts";
import { idleTallySchema } from "../floor/idle-budget.ts";
import { NO_SKILL, skillTallySchema } from "../forecast/accuracy.ts";
import { openItem } from "../platform/items.ts";
import type { Key, Table } from "../platform/ports.ts";
import { DAY, type Instant, type Seconds } from "../series/time.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { idOf } from "../target/kinds/registry.ts";
import { stateSchema } from "../target/target.ts";
import type { TargetId } from "../target/target-id.ts";
import type { ServiceEvent } from "./report/events.ts";

/** A target that opts out and comes back within this keeps what was measured. */
const NOTES_LIFETIME: Seconds = 30 * DAY;

// Each step of a tick is handed its own part of the notes, and gives back that part alone.

const gatherSchema = z.object({ measurements: measurementsSchema, fitRequestedAt: z.number().optional() });

const forecastSchema = z.object({ memory: memorySchema.optional(), skill: skillTallySchema });

const restraintSchema = z.object({
  idle: idleTallySchema.optional(),
  /** A minimum that a person set above `base-replicas`. */
  manual: z.object({ floor: z.number(), until: z.number() }).optional(),
});

const baseSchema = z.object({
  /** A copy of the state annotation, and the generation of the spec that it belongs to. */
  backup: z.object({ generation: z.number(), state: stateSchema }).optional(),
  /** The user's own minimum at that generation, which is known even where there is no state. */
  own: z.object({ generation: z.number(), minimum: z.number().nullable() }).optional(),
});

const watchSchema = z.object({
  /** Set from when the idle budget first cuts a floor, for as long as it stays spent. */
  overBudget: z.literal(true).optional(),
  /** A floor whose pods are not all Ready yet. They are due after one lead time, and reported after `readyBy`. */
  awaited: z
    .object({
      floor: z.number(),
      since: z.number(),
      dueAt: z.number().optional(),
      readyBy: z.number(),
      reported: z.boolean(),
    })
    .optional(),
  /** When another writer lately put the base back. */
  resets: z.array(z.number()),
  /** The next stretch in which the pool is expected to cut the floor, and to what. */
  pooled: z.object({ from: z.number(), to: z.number(), floor: z.number() }).optional(),
  /** The last shortfall that was announced. */
  announced: z.object({ to: z.number(), missing: z.number() }).optional(),
});

export type GatherNotes = z.infer<typeof gatherSchema>;
export type ForecastNotes = z.infer<typeof forecastSchema>;
export type RestraintNotes = z.infer<typeof restraintSchema>;
export type BaseNotes = z.infer<typeof baseSchema>;
export type WatchNotes = z.infer<typeof watchSchema>;

const notesSchema = z.object({
  version: z.literal(1),
  uid: z.string().optional(),
  ...gatherSchema.shape,
  ...forecastSchema.shape,
  ...restraintSchema.shape,
  ...baseSchema.shape,
  ...watchSchema.shape,
  /** Events that could not be published, for the next tick to try. */
  unsent: z.array(z.custom<ServiceEvent>()),
});

/** What one tick leaves for the next. Losing it costs measurements, but never the base. */
export type Notes = z.infer<typeof notesSchema>;

const keyOf = (id: TargetId): Key => ({ partition: `target/${id}`, sort: "notes" });

/** An object that was made again under its name keeps what was measured and what it has spent, and nothing else. */
export async function getNotes(table: Table, object: TargetObject): Promise<Notes> {
  const notes = openItem(notesSchema, await table.get(keyOf(idOf(object))));
  const { uid } = object.metadata;
  if (notes && notes.uid === uid) return notes;
  const measurements = notes?.measurements ?? NO_MEASUREMENTS;
  return { version: 1, uid, measurements, idle: notes?.idle, skill: NO_SKILL, resets: [], unsent: [] };
}

export function putNotes(table: Table, id: TargetId, notes: Notes, now: Instant): Promise<void> {
  return table.put({ ...keyOf(id), body: JSON.stringify(notes), expiresAt: Math.ceil(now + NOTES_LIFETIME) });
}
