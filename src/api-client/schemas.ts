import * as z from "zod";
import { REASONS } from "../floor/decision.ts";
import { MAX_LENGTH, MAX_REACH } from "../floor/override.ts";
import { formatDuration } from "../series/duration.ts";
import { fromIsoTime, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import { ORIGINS } from "../status/origins.ts";
import { TARGET_STATES } from "../status/status.ts";
import { ANNOTATIONS } from "../target/annotations.ts";

// The API's JSON. The server encodes with these schemas, the client decodes, and docs/openapi.yaml is made from them.

/** A reason must fit on one line of a log or a table. */
export const MAX_REASON_LENGTH = 200;

/** Higher than any launch needs, and low enough to refuse a percentage such as 150. */
export const MAX_FACTOR = 100;

export const time = z.codec(
  z.iso.datetime({ offset: true, error: "must be an ISO 8601 time with an offset, such as 2026-03-01T09:00:00Z" }),
  z.number(),
  { decode: (text) => Math.floor(fromIsoTime(text)), encode: isoTime },
);

/** A string and not an enum, so that an older client still reads a reply that has a new value. */
const oneOf = (words: readonly string[]): z.ZodString => z.string().describe(`One of: ${words.join(", ")}`);

const count = z.int().nonnegative();
const durationUpTo = (most: Seconds): z.ZodNumber =>
  z
    .int("must be a whole number of seconds")
    .min(MINUTE, "must be at least 60 seconds, which is one tick")
    .max(most, `must be at most ${formatDuration(most)}`);

const request = z.strictObject({
  reason: z
    .string("must be text that says why")
    .max(MAX_REASON_LENGTH, `must be at most ${MAX_REASON_LENGTH} characters`)
    .refine((text) => text.trim() !== "", "must say why")
    .refine((text) => !/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]/u.test(text), "must be one line, with no control characters"),
  from: time.optional().describe("Now when absent. An exclusion with only a duration reaches back from now"),
  to: time.optional().describe("Give this or duration"),
  duration: durationUpTo(MAX_REACH).optional().describe("Seconds, on the server's clock. Give this or to"),
});

const recurrenceRequest = z.strictObject({
  cron: z
    .string()
    .max(200, "must be at most 200 characters")
    .describe("Five fields. As the day of the month, L is the last day, and LW the last from Monday to Friday"),
  timezone: z
    .string()
    .refine((text) => Boolean(ANNOTATIONS.timezone.read(text)), "must be an IANA time zone, such as Europe/Berlin"),
  duration: durationUpTo(MAX_LENGTH).describe("Seconds, of each occurrence"),
});

const suspendRequest = request.extend({ kind: z.literal("suspend") });

const scaleRequest = request.extend({
  kind: z.literal("scale"),
  factor: z.number("must be a number").min(0, "must be at least 0").max(MAX_FACTOR, `must be at most ${MAX_FACTOR}`),
  recurrence: recurrenceRequest.optional(),
});

export const overrideRequestSchema = z.discriminatedUnion(
  "kind",
  [
    request.extend({
      kind: z.literal("hold"),
      replicas: z.int("must be a whole number").min(1, "must be at least 1"),
      recurrence: recurrenceRequest.optional(),
    }),
    scaleRequest,
    suspendRequest,
    request.extend({ kind: z.literal("exclude") }),
  ],
  { error: ({ code }) => (code === "invalid_union" ? "must be hold, scale, suspend or exclude" : undefined) },
);

export type OverrideRequest = z.output<typeof overrideRequestSchema>;

export const namespaceRequestSchema = z.discriminatedUnion("kind", [scaleRequest, suspendRequest], {
  error: ({ code }) => (code === "invalid_union" ? "must be scale or suspend, for a whole namespace" : undefined),
});

export const suspensionRequestSchema = suspendRequest.extend({
  kind: z.literal("suspend", "must be suspend, or be left out").default("suspend"),
});

export const overrideViewSchema = z.object({
  id: z.string(),
  target: z
    .string()
    .describe("NAMESPACE/NAME, NAMESPACE/* for a whole namespace, or * for the switch that suspends everything"),
  kind: oneOf(["hold", "scale", "suspend", "exclude"]),
  state: oneOf(["scheduled", "active", "ended", "cancelled"]),
  replicas: count.optional(),
  factor: z.number().optional(),
  recurrence: z.object({ cron: z.string(), timezone: z.string(), duration: z.number() }).optional(),
  from: time,
  to: time,
  reason: z.string(),
  caller: z.string().describe("The IAM or Kubernetes identity that made it"),
  createdAt: time,
});

export type OverrideView = z.output<typeof overrideViewSchema>;

export const decisionViewSchema = z.object({
  at: time,
  mode: oneOf(["observe", "active"]).optional(),
  base: count.optional(),
  floor: count.describe("In observe mode, the floor that would have been set"),
  reason: oneOf(REASONS),
  message: z.string(),
});

export type DecisionView = z.output<typeof decisionViewSchema>;

export const targetViewSchema = z.object({
  target: z.string().describe("NAMESPACE/NAME"),
  state: oneOf(TARGET_STATES),
  ...decisionViewSchema.shape,
  overrideId: z.string().optional().describe("The override that settled the floor, if one did"),
  ceiling: count.optional().describe("maxReplicaCount, or max-floor if that is lower"),
  readyReplicas: count.optional(),
  leadTime: z.number().optional().describe("Seconds"),
  throughput: z.number().optional().describe("Messages a second for each replica"),
  settings: z
    .record(z.string(), z.object({ value: z.string(), origin: oneOf(ORIGINS), note: z.string().optional() }))
    .optional()
    .describe("The settings that floors rest on, by the name of their annotation"),
  timezone: z.string().optional(),
  nextChange: z.object({ at: time, floor: count }).optional(),
  monthlyPeak: z
    .object({ pattern: z.string(), at: time })
    .optional()
    .describe("The learned monthly peak that is due first, and when it starts"),
  warnings: z.array(z.string()),
});

export type TargetView = z.output<typeof targetViewSchema>;

export const reply = z.object({ now: time.describe("The server's clock") });
const page = reply.extend({ next: z.string().optional().describe("The cursor of the next page, if there may be one") });

export const targetsReply = page.extend({ targets: z.array(targetViewSchema) });
export const targetReply = reply.extend({ target: targetViewSchema });
export const decisionsReply = page.extend({ decisions: z.array(decisionViewSchema) });
export const overridesReply = page.extend({ overrides: z.array(overrideViewSchema) });

export const planReply = reply.extend({
  fittedAt: time.optional(),
  forecast: z
    .array(z.object({ at: time, p10: z.number(), p50: z.number(), p90: z.number() }))
    .describe("Arrivals a second, before any scale factor. Empty while there is no forecast"),
  floors: z
    .array(z.object({ at: time, floor: count, wanted: z.number() }))
    .describe("Each holds until the next, with overrides applied. wanted is before the base and the ceiling"),
});

export const changeReply = reply.extend({
  override: overrideViewSchema,
  changed: z.boolean().describe("False when an earlier request had done the same"),
  schedule: z
    .object({
      next: z.array(time).describe("The first five starts"),
      count: count.describe("How often it occurs from now to its end"),
      hours: z.number().describe("How long it is in force from now to its end"),
      replicaHours: z
        .number()
        .optional()
        .describe("What it asks for in those hours. For a factor, an estimate from the forecast of the next two days"),
    })
    .optional()
    .describe("For a new override that recurs"),
  applies: oneOf(["now", "next-tick"]),
  warnings: z.array(z.string()),
});

export type Change = z.output<typeof changeReply>;

export const problemSchema = z.object({
  title: z.string(),
  status: z.int(),
  code: z.string(),
  detail: z.string(),
  field: z.string().optional().describe("The field, parameter or header at fault"),
});
