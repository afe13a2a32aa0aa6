import type { Settings } from "../target/settings.ts";
import { type CronTrigger, isMetric, type MetricTrigger, type Trigger } from "../target/triggers/trigger.ts";
import { readFleet } from "./fleet.ts";

/** How busy KEDA is assumed to keep each replica when no trigger can be modelled. */
export const ASSUMED_UTILIZATION = 0.85;

export interface Unmodelled {
  label: string;
  type: string;
  /** Completes "it is not modelled, because". */
  why: string;
}

function obstacleTo(trigger: Trigger, { busyCpu, tokenTime }: Settings): string | undefined {
  if (trigger.signal === "unknown") return trigger.why;
  if (trigger.signal === "token-time" && tokenTime === undefined) {
    return "the time between a replica's tokens is not known; forewarm calibrate measures it";
  }
  if (trigger.signal !== "cpu" || busyCpu !== undefined) return undefined;
  return "busy-cpu does not say how much of its CPU request a saturated replica uses";
}

/** The triggers that every simulated figure leaves out. */
export function unmodelled(settings: Settings): Unmodelled[] {
  return settings.scaling.triggers.flatMap((trigger) => {
    const why = obstacleTo(trigger, settings);
    return why === undefined ? [] : { label: trigger.label, type: trigger.type, why };
  });
}

/** The triggers that measure something. Where all of those are unknown, one that tracks the load stands in for them. */
export function listMetricTriggers(settings: Settings): MetricTrigger[] {
  const known = settings.scaling.triggers
    .filter(isMetric)
    .filter((trigger) => obstacleTo(trigger, settings) === undefined);
  const [unknown] = unmodelled(settings);
  if (known.length > 0 || !unknown) return known;
  return [
    {
      label: unknown.label,
      type: unknown.type,
      signal: "inside",
      reads: "queue",
      metricType: "AverageValue",
      aggregation: "sum",
      threshold: ASSUMED_UTILIZATION * readFleet(settings).concurrency,
      activation: 0,
      field: "threshold",
      unit: 1,
      window: 0,
    },
  ];
}

export function listCronTriggers({ scaling }: Settings): CronTrigger[] {
  return scaling.triggers.filter((trigger) => trigger.signal === "cron");
}
