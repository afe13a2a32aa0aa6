import type * as z from "zod";
import type { OverrideView, planReply } from "../api-client/schemas.ts";
import { getFit } from "../floor/fit/store.ts";
import { findExpiry, listOccurrences, type Override, parseNamespaceScope } from "../floor/override.ts";
import type { Plan } from "../floor/plan/plan.ts";
import type { PlannedFloor } from "../floor/plan/planned-floors.ts";
import type { ItemTable } from "../platform/ports.ts";
import { Refusal } from "../platform/refusal.ts";
import { formatDuration } from "../series/duration.ts";
import { HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import { floorsAhead, usesFit } from "../status/floors-ahead.ts";
import type { Status } from "../status/status.ts";
import { getStatus } from "../status/store.ts";
import type { TargetId } from "../target/target-id.ts";
import { readOverrides, type ScopedOverride } from "./store.ts";

const OUTLOOK_SPAN: Seconds = 48 * HOUR;

/** As long as the alarm on missing ticks waits. */
const STALE_AFTER: Seconds = 5 * MINUTE;

/** Quantiles of demand, in arrivals a second, until the next point. */
export type ForecastPoint = z.output<typeof planReply>["forecast"][number];

/** A target's next two days, as the table has them. */
export interface TargetOutlook {
  status: Status;
  range: TimeRange;
  /** Undefined while there is no model in use. */
  fittedAt: Instant | undefined;
  plan: Plan | undefined;
  forecast: ForecastPoint[];
  floors: PlannedFloor[];
  overrides: ScopedOverride[];
}

export function unknownTarget(id: TargetId): Refusal {
  const namespace = parseNamespaceScope(id);
  const message = `forewarm has no target ${namespace ? `in the namespace ${namespace}` : id}. A ScaledObject appears one tick after it is annotated forewarm.dev/mode. Flux removes that annotation unless it is in Git`;
  return new Refusal("unknown-target", message, { field: namespace ? "namespace" : "name" });
}

/** A warning if the last tick is over 5 minutes old. */
export function describeStaleness({ at }: Pick<Status, "at">, now: Instant): string | undefined {
  return now - at > STALE_AFTER
    ? `No tick for ${formatDuration(now - at)}: the floor is stuck, and this is out of date`
    : undefined;
}

function overrideState(override: Override, now: Instant): "scheduled" | "active" | "ended" {
  if (now >= findExpiry(override)) return "ended";
  if (override.kind === "exclude") return now < override.from ? "scheduled" : "active";
  return listOccurrences([override], { from: now, to: now + 1 }, 0).length > 0 ? "active" : "scheduled";
}

export function viewOverride(override: ScopedOverride, now: Instant): OverrideView {
  // Version 0.1.0 could store a start so long before 1970 that it has no ISO form.
  return { ...override, from: Math.max(0, override.from), state: overrideState(override, now) };
}

export async function requireStatus(table: ItemTable, id: TargetId): Promise<Status> {
  const status = await getStatus(table, id);
  if (!status) throw unknownTarget(id);
  return status;
}

export const dropEnded = (overrides: readonly ScopedOverride[], now: Instant): ScopedOverride[] =>
  overrides.filter((override) => now < findExpiry(override));

function forecastIn({ start, step, p10, p50, p90 }: Plan, range: TimeRange): ForecastPoint[] {
  return p50
    .map((median, i) => ({ at: start + i * step, p10: p10[i] ?? median, p50: median, p90: p90[i] ?? median }))
    .filter(({ at }) => at + step > range.from && at < range.to);
}

export async function readOutlook(table: ItemTable, id: TargetId, now: Instant): Promise<TargetOutlook> {
  const [status, stored, scoped] = await Promise.all([
    requireStatus(table, id),
    getFit(table, id),
    readOverrides(table, id),
  ]);
  const fit = usesFit(status) ? stored : undefined;
  const range = { from: now, to: now + OUTLOOK_SPAN };
  const overrides = dropEnded(scoped, now);
  return {
    status,
    range,
    fittedAt: fit?.model.fittedAt,
    plan: fit?.plan,
    forecast: fit ? forecastIn(fit.plan, range) : [],
    floors: floorsAhead(status, fit?.plan, overrides, range),
    overrides,
  };
}
