import type { Instant } from "../../series/time.ts";
import type { TargetState } from "../../status/status.ts";
import type { TargetId } from "../../target/target-id.ts";

export const METRIC_NAMESPACE = "Forewarm";

/** Published for each target, with the dimensions Stack and Target. Each one is billed, so they are few. */
export const TARGET_METRICS = {
  /** Dated at the start of the newest visible minute. */
  Demand: "Count/Second",
  /** The most demand expected within one lead time, dated one lead time ahead. */
  Forecast: "Count/Second",
  /** In observe mode, the floor that would have been set. */
  Floor: "Count",
  ReadyReplicas: "Count",
  Backlog: "Count",
  /** Only while there is a backlog. */
  OldestMessageAge: "Seconds",
  /** One value for each pod that becomes Ready. */
  ColdStart: "Seconds",
} as const;

/** Published for the whole stack, with the dimension Stack. All but FitErrors come once a tick. */
export const FLEET_METRICS = {
  Ticks: "Count",
  TickDuration: "Seconds",
  ReplicasAboveBase: "Count",
  /** What targets in observe mode would have held. */
  ObservedReplicasAboveBase: "Count",
  /** The median target's share of error saved over "demand stays as it is". Absent until one has a record. */
  ForecastSkill: "None",
  TargetErrors: "Count",
  /** 1 for a fit that failed, 0 for one that did not. */
  FitErrors: "Count",
  /** Targets whose model missed its last hourly fits. */
  StaleModels: "Count",
  FloorsWithoutPods: "Count",
  ContestedFloors: "Count",
  /** Active targets whose floors are held down by their idle budget. */
  IdleBudgetsSpent: "Count",
  /** Targets with an annotation that the measurements contradict. */
  ContradictedAnnotations: "Count",
  CapacityShortfalls: "Count",
  MaxOldestMessageAge: "Seconds",
} as const;

interface Sample {
  value: number;
  at: Instant;
}

/** The publisher adds the Stack dimension. */
export type MetricSample =
  | (Sample & { name: keyof typeof TARGET_METRICS; dimensions: { Target: TargetId } })
  | (Sample & { name: keyof typeof FLEET_METRICS; dimensions?: undefined })
  | (Sample & { name: "Targets"; dimensions: { State: TargetState } });

export const METRIC_UNITS = { ...TARGET_METRICS, ...FLEET_METRICS, Targets: "Count" } as const;
