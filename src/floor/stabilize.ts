import * as z from "zod";
import { HOUR, type Instant, type Seconds } from "../series/time.ts";
import { TICK } from "../target/settings.ts";
import type { Recommendation } from "./recommend.ts";

/** Longer than most outages of a metrics store. After this, past days alone decide. */
export const MAX_STALE: Seconds = HOUR;

/** When the usual demand falls by one replica while metrics are stale, the floor falls by at most this many. */
const USUAL_HEADROOM = 1.5;

export const memorySchema = z.object({
  version: z.literal(1),
  /** The replicas wanted at the last tick. */
  held: z.int().nonnegative(),
  /** The stabilization window: when each scale-down recommendation was last made, the oldest and highest first. */
  marks: z.array(z.object({ replicas: z.number(), at: z.number() })),
  /** How long nothing but work in flight has held the floor. */
  busyFor: z.number().optional(),
  /** How long demand could not be read; the replicas wanted and the usual demand before; and the least usual since. */
  blind: z.object({ span: z.number(), replicas: z.number(), usual: z.number(), least: z.number() }).optional(),
});

export type Memory = z.infer<typeof memorySchema>;

/** What may keep a floor above the recommendation. */
export interface Support {
  quietWindow: Seconds;
  /** Replicas that have work in flight, and how long that work can take. */
  busy: number;
  busyLimit: Seconds;
  /** While demand cannot be read: the replicas that past days had just before the lead window, and in it. */
  unseen: { before: number; peak: number } | undefined;
}

type Staleness = NonNullable<Memory["blind"]>;

function extendStale(
  { blind, held }: Memory,
  { before, peak }: NonNullable<Support["unseen"]>,
  elapsed: Seconds,
): Staleness {
  const { span, replicas, usual, least } = blind ?? {
    span: 0,
    replicas: held,
    usual: Math.max(before, peak),
    least: peak,
  };
  return { span: span + elapsed, replicas, usual, least: Math.min(least, peak) };
}

/** What is left of the floor from before demand was lost, once the fall of past days is taken from it. */
export function keptWhileStale(blind: Staleness | undefined): number {
  if (!blind || blind.span > MAX_STALE) return 0;
  const { replicas, usual, least } = blind;
  return usual > least ? Math.round(replicas - (usual - least) * Math.min(replicas / usual, USUAL_HEADROOM)) : replicas;
}

/**
 * Rises at once, and falls only after the quiet window. `support` can delay a fall, but raises nothing. The result rises
 * with the recommendation, so a higher late cost never lowers it. With no memory, `scaleDown` replicas count as warm.
 */
export function stabilize(
  memory: Memory | undefined,
  { scaleUp, scaleDown }: Recommendation,
  support: Support,
  now: Instant,
): Memory {
  // At most one tick counts as quiet. Any more time was a missed tick or a step of the clock, in which nothing was seen.
  const passed = now - (memory?.marks.at(-1)?.at ?? now);
  const elapsed = Math.max(0, Math.min(TICK, passed));
  const marks: Memory["marks"] = [];
  for (const { replicas, at } of memory?.marks ?? []) {
    const shifted = at + passed - elapsed;
    if (replicas > scaleDown && now - shifted <= support.quietWindow) marks.push({ replicas, at: shifted });
  }
  marks.push({ replicas: scaleDown, at: now });

  const last = memory?.held ?? scaleDown;
  const blind = memory && support.unseen ? extendStale(memory, support.unseen, elapsed) : undefined;
  const expected = Math.max(scaleUp, Math.min(last, Math.max(marks[0]?.replicas ?? 0, keptWhileStale(blind))));
  const busy = Math.min(last, support.busy);
  const busyFor = busy > expected ? (memory?.busyFor ?? 0) + elapsed : undefined;
  const result: Memory = {
    version: 1,
    held: busyFor !== undefined && busyFor <= support.busyLimit ? busy : expected,
    marks,
  };
  if (busyFor !== undefined) result.busyFor = busyFor;
  if (blind) result.blind = blind;
  return result;
}
