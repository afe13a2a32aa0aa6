import * as z from "zod";
import { REASONS } from "../floor/decision.ts";
import { presentSchema } from "../floor/plan/planned-floors.ts";
import { DAY, type Instant, type Seconds } from "../series/time.ts";
import { TICK } from "../target/settings.ts";
import { originsSchema } from "./origins.ts";

/** What a target is doing, in one word. `Targets` is published once for each. */
export const TARGET_STATES = [
  "at-base",
  "raised",
  "standing-down",
  "waiting",
  "paused",
  "suspended",
  "set-aside",
  "failing",
] as const;

export type TargetState = (typeof TARGET_STATES)[number];

const mode = z.enum(["observe", "active"]).optional();
const count = z.int().nonnegative();

/** What the last tick found and did, for people to read. An invalid target lacks the optional fields. */
export const statusSchema = z.object({
  version: z.literal(1),
  target: z.string(),
  at: z.number(),
  mode,
  state: z.enum(TARGET_STATES),
  base: count.optional(),
  /** In observe mode, the floor that would have been set. */
  floor: count,
  /** The highest floor allowed: maxReplicaCount, or max-floor if that is lower. */
  ceiling: count.optional(),
  buffer: count.optional(),
  readyReplicas: count.optional(),
  reason: z.enum(REASONS),
  message: z.string(),
  overrideId: z.string().optional(),
  leadTime: z.number().optional(),
  /** Messages a second for each replica, annotated or measured. */
  throughput: z.number().optional(),
  /** What a replica serves within its limits, which may be less. It is for the plan ahead, and is not served. */
  throughputInTime: z.number().optional(),
  settings: originsSchema.optional(),
  timezone: z.string().optional(),
  nextChange: z.object({ at: z.number(), floor: count }).optional(),
  monthlyPeak: z.object({ pattern: z.string(), at: z.number() }).optional(),
  /** Its pool and the target that it spills to, for a tick that cannot list its kind. They are not served. */
  pool: z.string().optional(),
  spillsTo: z.string().optional(),
  /** The Deployment whose pods may have deletion costs of forewarm's, and when all were last up to date. It is not served. */
  ordered: z
    .object({
      deployment: z.string(),
      done: z.object({ at: z.number(), resourceVersion: z.string().optional() }).optional(),
    })
    .optional(),
  /** What the floor was resolved from. It is for the plan ahead, and is not served. */
  present: presentSchema.optional(),
  warnings: z.array(z.string()),
});

export type Status = z.infer<typeof statusSchema>;

/** The floor that a status says is due within a tick, if that is a raise. */
export function dueRaise({ nextChange, floor }: Status, now: Instant): number | undefined {
  return nextChange && nextChange.floor > floor && nextChange.at <= now + TICK ? nextChange.floor : undefined;
}

/** Whether a person has to fix something before the target gets floors again. */
export function isBroken({ state }: { state: string }): boolean {
  return state === "failing" || state === "set-aside";
}

/** One line of a target's history. A line is written when the floor or the reason changes. */
export const decisionRecordSchema = statusSchema.pick({
  version: true,
  target: true,
  at: true,
  mode: true,
  base: true,
  floor: true,
  reason: true,
  message: true,
});

export type DecisionRecord = z.infer<typeof decisionRecordSchema>;

/** Long enough to review last month's bill. */
export const RECORD_SPAN: Seconds = 35 * DAY;

/** How long the daily totals of savings are kept: a year, and the time to close its books. */
export const SAVINGS_SPAN: Seconds = 400 * DAY;
