import { skillScore } from "../../forecast/accuracy.ts";
import { quantile } from "../../series/statistics.ts";
import type { Instant } from "../../series/time.ts";
import { isBroken, STANDINGS } from "../../status/status.ts";
import type { FLEET_METRICS, Metric } from "./metrics.ts";
import type { Summary } from "./summary.ts";
import type { Concern } from "./watch.ts";

/** What a whole tick adds up to. Every count is published even when it is 0, so that alarms always have data. */
export function fleetMetrics(
  summaries: readonly Summary[],
  unreached: number,
  startedAt: Instant,
  at: Instant,
): Metric[] {
  const count = (test: (summary: Summary) => boolean): number => summaries.filter(test).length;
  const concerned = (kind: Concern["kind"]): number =>
    count(({ concerns }) => concerns.some((each) => each.kind === kind));
  const aboveBase = (observing: boolean): number =>
    summaries
      .filter(({ status }) => (status.mode === "observe") === observing)
      .reduce((sum, { status: { floor, base = floor } }) => sum + Math.max(0, floor - base), 0);
  const skills = summaries.flatMap(({ notes }) => (notes && skillScore(notes.skill)) ?? []);
  const ages = summaries.flatMap(({ metrics }) => metrics.filter(({ name }) => name === "OldestMessageAge"));

  const values: [keyof typeof FLEET_METRICS, number | undefined][] = [
    ["Ticks", 1],
    ["TickDuration", at - startedAt],
    ["ReplicasAboveBase", aboveBase(false)],
    ["ObservedReplicasAboveBase", aboveBase(true)],
    ["ForecastSkill", skills.length > 0 ? quantile(skills, 0.5) : undefined],
    ["TargetErrors", count(({ status }) => isBroken(status)) + unreached],
    ["StaleModels", count(({ staleModel }) => staleModel)],
    ["FloorsWithoutPods", concerned("no-pods")],
    ["ContestedFloors", concerned("contested")],
    ["IdleBudgetsSpent", concerned("over-budget")],
    ["CapacityShortfalls", concerned("shortfall")],
    ["MaxOldestMessageAge", Math.max(0, ...ages.map(({ value }) => value))],
  ];
  return [
    ...values.flatMap(([name, value]) => (value === undefined ? [] : [{ name, value, at }])),
    ...STANDINGS.map((State) => ({
      name: "Targets" as const,
      value: count(({ status }) => status.state === State),
      at,
      dimensions: { State },
    })),
  ];
}
