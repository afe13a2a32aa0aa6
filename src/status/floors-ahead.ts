import type { Override } from "../floor/override.ts";
import type { Plan } from "../floor/plan/plan.ts";
import { type PlannedFloor, plannedFloors } from "../floor/plan/planned-floors.ts";
import type { TimeRange } from "../series/time.ts";
import type { Status } from "./status.ts";

/** False if the last tick rejected the stored fit, as too old or as fitted to other demand. */
export function usesFit({ present, reason }: Status): boolean {
  return !["no-model", "stale-model", "no-demand"].includes(present?.wish.reason ?? reason);
}

/** The floors that follow from a status: its own next change, the API's plan and the widget all come from here. */
export function floorsAhead(
  status: Status,
  plan: Plan | undefined,
  overrides: readonly Override[],
  range: TimeRange,
): PlannedFloor[] {
  const {
    state,
    base,
    ceiling,
    leadTime,
    throughputInTime: throughput = status.throughput,
    buffer = 0,
    floor,
    present,
  } = status;
  const stuck = state === "failing" || (state === "paused" && !present);
  if (stuck || base === undefined || ceiling === undefined || leadTime === undefined) {
    return [{ at: range.from, floor, wanted: 0 }];
  }
  return plannedFloors({
    plan: usesFit(status) && present?.wish.reason !== "spill-over" ? plan : undefined,
    overrides,
    limits: { base, ceiling, leadTime, throughput, buffer },
    range,
    currentFloor: floor,
    present,
  });
}
