import * as z from "zod";
import { localDateTime } from "../series/calendar.ts";
import { occurrencesIn, type Recurrence, recurrenceSchema } from "../series/recurrence.ts";
import { DAY, type Instant, type Seconds, type TimeRange } from "../series/time.ts";
import type { Reason } from "./decision.ts";
import { HISTORY_SPAN } from "./fit/fit.ts";

const common = z.object({
  id: z.string(),
  reason: z.string(),
  caller: z.string(),
  createdAt: z.number(),
  /** When it acts. For an exclusion, the range that is left out of training. */
  from: z.number(),
  to: z.number(),
});

export const overrideSchema = z.discriminatedUnion("kind", [
  common.extend({ kind: z.literal("hold"), replicas: z.int().positive(), recurrence: recurrenceSchema.optional() }),
  common.extend({
    kind: z.literal("scale"),
    factor: z.number().nonnegative(),
    recurrence: recurrenceSchema.optional(),
  }),
  common.extend({ kind: z.literal("suspend") }),
  common.extend({ kind: z.literal("exclude") }),
]);

export type Override = z.infer<typeof overrideSchema>;

/** One range of time that an override covers. Only one that recurs has more than one. */
export interface Occurrence extends TimeRange {
  override: Override;
  /** When it begins to bear on the floor: one lead time before `from`, if it adds replicas. */
  actsFrom: Instant;
}

export function findRecurrence(override: Override): Recurrence | undefined {
  return "recurrence" in override ? override.recurrence : undefined;
}

/** When an override no longer bears on anything. An exclusion does while a fit still reads its range. */
export function findExpiry({ kind, to }: Override): Instant {
  return kind === "exclude" ? to + HISTORY_SPAN : to;
}

/** Of the suspensions in force, the one that ends last. */
export function suspensionAt(overrides: readonly Override[], now: Instant): Override | undefined {
  return overrides
    .filter(({ kind, from, to }) => kind === "suspend" && from <= now && now < to)
    .sort((a, b) => b.to - a.to)[0];
}

export function listExclusions(overrides: readonly Override[]): TimeRange[] {
  return overrides
    .filter(({ kind }) => kind === "exclude")
    .map(({ from, to }) => ({ from, to }))
    .sort((a, b) => a.from - b.from || a.to - b.to);
}

/** The occurrences that bear on the floor at some time in `range`. */
export function listOccurrences(overrides: readonly Override[], range: TimeRange, leadTime: Seconds): Occurrence[] {
  return overrides.flatMap((override) => {
    const addsReplicas = override.kind === "hold" || (override.kind === "scale" && override.factor >= 1);
    const early = addsReplicas ? leadTime : 0;
    const within = { from: Math.max(range.from, override.from), to: Math.min(range.to + early, override.to) };
    if (override.kind === "exclude" || within.from >= within.to) return [];
    const recurrence = findRecurrence(override);
    return (recurrence ? occurrencesIn(recurrence, within) : [override]).map((occurrence) => {
      const from = Math.max(occurrence.from, override.from);
      return { override, from, to: Math.min(occurrence.to, override.to), actsFrom: from - early };
    });
  });
}

export function occurrencesAt(overrides: readonly Override[], now: Instant, leadTime: Seconds): Occurrence[] {
  const near = listOccurrences(overrides, { from: now, to: now + 1 }, leadTime);
  return near.filter(({ actsFrom, to }) => actsFrom <= now && now < to);
}

/** The replicas wanted, and the occurrence that settled the number if one did. */
interface Overridden {
  wanted: number;
  by?: Occurrence | undefined;
}

/**
 * Scales, then holds, so that a hold wins. A factor above 1 only adds and one below 1 only takes away. Where
 * two factors meet, the larger wins. It multiplies the `usual` load, since the live
 * level would feed back during the launch itself.
 */
export function overrideWanted(
  { usual, reason }: { usual?: number | undefined; reason?: Reason | undefined },
  wanted: number,
  acting: readonly Occurrence[],
  buffer: number,
): Overridden {
  let result: Overridden = { wanted };
  let largest = -1;
  for (const by of acting) {
    if (by.override.kind !== "scale" || usual === undefined || by.override.factor < largest) continue;
    largest = by.override.factor;
    // Without the margin, 1.1 times 50 would round up to 56.
    const scaled = Math.max(0, Math.ceil(usual * largest - 1e-9)) + buffer;
    // A smaller forecast is no reason to take a replica from under its work.
    const applies = largest >= 1 ? scaled > wanted : scaled < wanted && reason !== "work-in-flight";
    result = applies ? { wanted: scaled, by } : { wanted };
  }
  for (const by of acting) {
    if (by.override.kind === "hold" && by.override.replicas >= result.wanted)
      result = { wanted: by.override.replicas, by };
  }
  return result;
}

/** As in `Holding at least 20 replicas`. */
function describeEffect(override: Override): string {
  switch (override.kind) {
    case "hold":
      return `Holding at least ${override.replicas} ${override.replicas === 1 ? "replica" : "replicas"}`;
    case "scale":
      return `Planning for ${override.factor} times the usual demand`;
    case "suspend":
      return "Suspended";
    case "exclude":
      return "Left out of training";
  }
}

/** The sentence of a decision that an override settled. One that recurs passes the occurrence that is due. */
export function explainOverride(override: Override, timezone: string, { from, to }: TimeRange = override): string {
  const when = `from ${localDateTime(from, timezone)} to ${localDateTime(to, timezone)} ${timezone}`;
  return `${describeEffect(override)} ${when}: ${override.reason} (asked by ${override.caller})`;
}

/** The scope of the switch that suspends every target. */
export const EVERYTHING = "*";

/** The scope of every target of a namespace, also those that opt in later. No target has a `*` in its name. */
export const toNamespaceScope = (namespace: string): string => `${namespace}/*`;

/** The namespace, if `scope` is a whole one. */
export const parseNamespaceScope = (scope: string): string | undefined => /^(.+)\/\*$/.exec(scope)?.[1];

/** `scope` and those that hold it, the widest first. */
export function listScopes(scope: string): string[] {
  return [...new Set([EVERYTHING, scope.replace(/\/.*/, "/*"), scope])];
}

/** Anything longer belongs in an annotation, where it is reviewed and cannot be forgotten. */
export const MAX_LENGTH: Seconds = 31 * DAY;

/** How far ahead anything may end, so that what recurs is looked at once a year. */
export const MAX_REACH: Seconds = 366 * DAY;
