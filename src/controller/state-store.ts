import * as z from "zod";
import { measurementsSchema, NO_MEASUREMENTS } from "../calibrate/live/measure.ts";
import { idleTallySchema } from "../floor/idle-budget.ts";
import { liveConstraintsSchema } from "../floor/resolve.ts";
import { memorySchema } from "../floor/stabilize.ts";
import { accuracySchema, NO_ACCURACY } from "../forecast/accuracy.ts";
import { openItem } from "../platform/items.ts";
import type { ItemTable, Key } from "../platform/ports.ts";
import { DAY, type Instant, type Seconds } from "../series/time.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { identifyTarget } from "../target/kinds/registry.ts";
import { stateSchema } from "../target/target.ts";
import type { TargetId } from "../target/target-id.ts";
import type { ServiceEvent } from "./report/events.ts";

/** A target that opts out and comes back within this time keeps what was measured. */
const LIFETIME: Seconds = 30 * DAY;

const controllerStateSchema = z.object({
  version: z.literal(1),
  uid: z.string().optional(),
  measurements: measurementsSchema,
  fitRequestedAt: z.number().optional(),
  memory: memorySchema.optional(),
  skill: accuracySchema,
  idle: idleTallySchema.optional(),
  manual: liveConstraintsSchema.shape.manual,
  /** A copy of the state annotation, and the generation of the spec that it belongs to. */
  backup: z.object({ generation: z.number(), state: stateSchema }).optional(),
  /** The user's own minimum at that generation, which is known even where there is no state. */
  own: z.object({ generation: z.number(), minimum: z.number().nullable() }).optional(),
  /** Set when the idle budget first lowers a floor, and cleared once the budget has room again. */
  overBudget: z.literal(true).optional(),
  /** When the measurements last contradicted an annotation. */
  contradictedAt: z.number().optional(),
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
  /** The times in the last hour at which another writer put the base back. */
  resets: z.array(z.number()),
  /** The next period in which the pool is expected to cut the floor, and to what. */
  pooled: z.object({ from: z.number(), to: z.number(), floor: z.number() }).optional(),
  /** The last shortfall that was announced. */
  announced: z.object({ to: z.number(), missing: z.number() }).optional(),
  /** Events that could not be published, for the next tick to try. */
  unsent: z.array(z.custom<ServiceEvent>()),
});

/** What one tick saves about a target for the next. If it is lost, measurements start again, and the base is safe. */
export type ControllerState = z.infer<typeof controllerStateSchema>;
export type ForecastState = Pick<ControllerState, "memory" | "skill">;

const makeKey = (id: TargetId): Key => ({ partition: `target/${id}`, sort: "notes" });

/** An object that was deleted and created again keeps only its measurements and the idle time that it has spent. */
export async function getControllerState(table: ItemTable, object: TargetObject): Promise<ControllerState> {
  const saved = openItem(controllerStateSchema, await table.get(makeKey(identifyTarget(object))));
  const { uid } = object.metadata;
  if (saved && saved.uid === uid) return saved;
  const measurements = saved?.measurements ?? NO_MEASUREMENTS;
  return { version: 1, uid, measurements, idle: saved?.idle, skill: NO_ACCURACY, resets: [], unsent: [] };
}

export function putControllerState(
  table: ItemTable,
  id: TargetId,
  saved: ControllerState,
  now: Instant,
): Promise<void> {
  return table.put({ ...makeKey(id), body: JSON.stringify(saved), expiresAt: Math.ceil(now + LIFETIME) });
}
