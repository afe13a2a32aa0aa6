import * as z from "zod";
import { isSized, readFleet } from "../fleet/fleet.ts";
import type { Instant } from "../series/time.ts";
import { computeCeiling, type Settings } from "../target/settings.ts";
import { type Pause, pauseSchema } from "../target/target.ts";
import { type Decision, type FloorStep, REASONS } from "./decision.ts";
import { type IdleSpending, idleSpendingSchema } from "./idle-budget.ts";
import { type Occurrence, overrideWanted } from "./override.ts";

/** What the forecast asks for, before anything else has a say. */
export const desiredSchema = z.object({
  wanted: z.number(),
  reason: z.enum(REASONS).optional(),
  /** The seasonal forecast, in replicas, which is what a `scale` multiplies. */
  usual: z.number().optional(),
});

export type Desired = z.infer<typeof desiredSchema>;

export function toDesired({ wanted, reason, expected }: Decision, settings: Settings): Desired {
  const usual = expected && isSized(settings) ? expected.usual / readFleet(settings).throughput : undefined;
  return { wanted, reason, usual };
}

export interface Limits {
  base: number;
  ceiling: number;
  buffer: number;
}

export function readFloorLimits(settings: Settings): Limits {
  return { base: settings.base, ceiling: computeCeiling(settings), buffer: settings.buffer };
}

/** The constraints that change from tick to tick, other than overrides. A status keeps them, for the plan ahead. */
export const liveConstraintsSchema = z.object({
  pause: pauseSchema.optional(),
  /** The highest floor that the target's pool has room for. */
  pool: z.object({ name: z.string(), budget: z.number(), share: z.number().optional(), floor: z.number() }).optional(),
  idle: idleSpendingSchema.optional(),
  /** The replicas that fit on reserved GPUs. They cost nothing, so the idle budget neither counts nor limits them. */
  reserved: z.number().optional(),
  /** A minimum that a person set above `base-replicas`. */
  manual: z.object({ floor: z.number(), until: z.number() }).optional(),
  /** When the controller has lost the reason for a raised floor, it keeps the floor until this expiry or the next fit. */
  keptUntil: z.number().optional(),
});

export type LiveConstraints = z.infer<typeof liveConstraintsSchema>;

export interface Constraints extends LiveConstraints {
  limits: Limits;
  /** The floor as it stands. */
  live: number;
  /** The overrides in force. */
  acting: readonly Occurrence[];
}

export interface Resolution {
  floor: number;
  /** The desired replicas once overrides are applied, before any limit. 0 during a suspension. */
  wanted: number;
  /** Of the floor, the replicas that the forecast alone asked for, and that have no work. */
  idle: number;
  /** What changed the desired replicas into the floor, in order. */
  steps: FloorStep[];
  /** The override behind the last step that one caused. */
  by: Occurrence | undefined;
}

/** The annotation that forbids going from `live` to `floor`, if one does. A full pause forbids even staying. */
export function pauseAgainst({ raising, lowering }: Pause, live: number, floor: number): string | undefined {
  if (floor === live) return raising && lowering;
  return floor > live ? raising : lowering;
}

/** In replicas. 0 when no hold is in force. */
export function highestHold(acting: readonly Occurrence[]): number {
  return Math.max(0, ...acting.map(({ override }) => (override.kind === "hold" ? override.replicas : 0)));
}

/** Once the budget is spent, a floor follows the work down and does not rise again. A buffer goes on as before. */
function affordable({ budget, spent, busy }: IdleSpending, { limits, live, reserved = 0 }: Constraints): number {
  if (spent < budget) return Number.POSITIVE_INFINITY;
  return Math.max(limits.base, reserved, limits.buffer > 0 ? busy + limits.buffer : Math.min(busy, live));
}

/**
 * The one way from the desired replicas to a floor: for the tick, the plan ahead and a replay. A later step overrules an earlier one.
 * It builds no message, since a replay calls it for each minute. `describeDecision` builds that.
 */
export function resolve(desired: Desired, constraints: Constraints, now: Instant): Resolution {
  const { limits, live, acting, pause, pool, idle, manual, keptUntil = now } = constraints;
  const steps: FloorStep[] = [];
  let floor = desired.wanted;
  const step = (cause: FloorStep["cause"], to: number): void => {
    steps.push({ cause, from: floor, to });
    floor = to;
  };

  if (idle && floor > affordable(idle, constraints)) step("idle-budget", affordable(idle, constraints));
  const { wanted, by } = overrideWanted(desired, floor, acting, limits.buffer);
  if (by) step(by.override.kind === "hold" ? "hold" : "scale", wanted);
  if (floor < limits.base) step("base", limits.base);
  if (floor > limits.ceiling) step("ceiling", limits.ceiling);
  if (pool && floor > pool.floor) step("pool", pool.floor);
  const raised = manual && now < manual.until ? manual.floor : 0;
  if (floor < raised) step("manual", raised);
  if (pause && pauseAgainst(pause, live, floor)) step("pause", live);
  if (now < keptUntil && floor < live) step("kept", live);

  const [suspension] = acting.filter(({ override }) => override.kind === "suspend").sort((a, b) => b.to - a.to);
  if (suspension) step("suspension", live);

  // The idle budget is not charged for replicas that a person asked for, or for a floor that forewarm may not lower.
  const asked = Math.max(limits.base, raised, by && wanted >= desired.wanted ? wanted : 0, highestHold(acting));
  const excused = Math.max(asked, constraints.reserved ?? 0, (idle?.busy ?? 0) + limits.buffer);
  const unused = suspension || pause?.lowering ? 0 : Math.max(0, floor - excused);
  return { floor, wanted: suspension ? 0 : wanted, idle: unused, steps, by: suspension ?? by };
}
