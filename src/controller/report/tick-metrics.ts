import { scoreAccuracy } from "../../forecast/accuracy.ts";
import { quantile } from "../../series/statistics.ts";
import type { Instant } from "../../series/time.ts";
import { isBroken, TARGET_STATES } from "../../status/status.ts";
import { computeLeadTime } from "../../target/settings.ts";
import type { FLEET_METRICS, MetricSample, TARGET_METRICS } from "./metrics.ts";
import type { TargetReport } from "./summary.ts";
import type { Concern } from "./watch.ts";

export function targetMetrics({ result: { basis }, status: { target, floor, at: now } }: TargetReport): MetricSample[] {
  const sample = (name: keyof typeof TARGET_METRICS, value: number | undefined, at = now): MetricSample[] =>
    value === undefined ? [] : [{ name, value, at, dimensions: { Target: target } }];
  if (!basis) return sample("Floor", floor);
  const { recent, workload, queue, oldestAge, coldStarts } = basis.seen;
  const newest = recent?.values.findLastIndex((value) => !Number.isNaN(value)) ?? -1;
  return [
    ...(recent ? sample("Demand", recent.values[newest], recent.start + newest * recent.step) : []),
    ...sample("ReadyReplicas", workload?.status.readyReplicas),
    ...sample("Backlog", queue?.waiting),
    ...sample("OldestMessageAge", oldestAge),
    ...coldStarts.flatMap((coldStart) => sample("ColdStart", coldStart)),
    ...sample("Forecast", basis.desired.expected?.p50, now + computeLeadTime(basis.settings)),
    ...sample("Floor", floor),
  ];
}

/** The totals over all targets. Every count is published even when it is 0, so that alarms always have data. */
export function fleetMetrics(
  summaries: readonly TargetReport[],
  unreached: number,
  startedAt: Instant,
  at: Instant,
): MetricSample[] {
  const count = (test: (summary: TargetReport) => boolean): number => summaries.filter(test).length;
  const concerned = (type: Concern["type"]): number =>
    count(({ concerns }) => concerns.some((each) => each.type === type));
  const aboveBase = (observing: boolean): number =>
    summaries
      .filter(({ status }) => (status.mode === "observe") === observing)
      .reduce((sum, { status: { floor, base = floor } }) => sum + Math.max(0, floor - base), 0);
  const skills = summaries.flatMap(({ saved }) => (saved && scoreAccuracy(saved.skill)) ?? []);
  const ages = summaries.flatMap(({ result }) => result.basis?.seen.oldestAge ?? []);

  const values: [keyof typeof FLEET_METRICS, number | undefined][] = [
    ["Ticks", 1],
    ["TickDuration", at - startedAt],
    ["ReplicasAboveBase", aboveBase(false)],
    ["ObservedReplicasAboveBase", aboveBase(true)],
    ["ForecastSkill", skills.length > 0 ? quantile(skills, 0.5) : undefined],
    ["TargetErrors", count(({ status }) => isBroken(status)) + unreached],
    ["StaleModels", count(({ result: { basis } }) => basis?.fit.stale === true && !basis.seen.isWithheld)],
    ["FloorsWithoutPods", concerned("FloorWithoutPods")],
    ["ContestedFloors", concerned("FloorContested")],
    ["IdleBudgetsSpent", concerned("IdleBudgetSpent")],
    ["ContradictedAnnotations", concerned("AnnotationContradicted")],
    ["CapacityShortfalls", concerned("CapacityShortfall")],
    ["MaxOldestMessageAge", Math.max(0, ...ages)],
  ];
  return [
    ...values.flatMap(([name, value]) => (value === undefined ? [] : [{ name, value, at }])),
    ...TARGET_STATES.map((State) => ({
      name: "Targets" as const,
      value: count(({ status }) => status.state === State),
      at,
      dimensions: { State },
    })),
  ];
}
