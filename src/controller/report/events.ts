import type { Reason } from "../../floor/decision.ts";
import type { OverrideChange } from "../../overrides/overrides.ts";
import type { SavingsSummary } from "../../savings/summary.ts";
import { type Instant, isoTime } from "../../series/time.ts";
import type { Mode } from "../../target/annotations.ts";
import type { TargetId } from "../../target/target-id.ts";

export const EVENT_SOURCE = "forewarm";

/** Fields may be added to a version, but none is removed or changes its meaning. */
export const EVENT_VERSION = 1;

/** The fields of each `detail-type`. Times are ISO 8601. The publisher adds `version` and `stack`. */
interface Details {
  /** In observe mode, the change that would have been made. */
  FloorChanged: { mode: Mode; from: number; to: number; base: number; reason: Reason; message: string };
  CapacityShortfall: {
    limit: "max-replicas" | "partitions" | "pool";
    pool?: string;
    from: string;
    to: string;
    neededReplicas: number;
    missingReplicas: number;
    message: string;
  };
  FloorWithoutPods: { floor: number; readyReplicas: number; message: string };
  /** `owner` is the `KIND/NAME` of the object that owns the target, if one does. */
  FloorContested: { resets: number; owner?: string; message: string };
  /** In replica-hours. */
  IdleBudgetSpent: { spent: number; budget: number; message: string };
  AnnotationContradicted: { annotation: string; annotated: string; measured: string; message: string };
  ManualRaise: { floor: number; until: string; message: string };
  TargetSetAside: { message: string };
  /** One for each mode that the target was in during the last week. */
  WeeklySavings: SavingsSummary;
  /** It starts a tick at once. Its target is `*` for the switch that suspends everything. */
  OverrideChanged: OverrideChange;
}

export type ServiceEvent = {
  [Type in keyof Details]: { type: Type; detail: { target: TargetId; at: string } & Details[Type] };
}[keyof Details];

/** An event, before the target and the time are added. */
export type Announcement = { [Type in keyof Details]: { type: Type } & Details[Type] }[keyof Details];

export function toEvent(target: TargetId, at: Instant, { type, ...fields }: Announcement): ServiceEvent {
  return { type, detail: { target, at: isoTime(at), ...fields } } as ServiceEvent;
}
