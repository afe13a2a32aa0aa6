// With `actuator: metric`, the floor reaches the workload through one more trigger, which reads it from Prometheus.
import { MINUTE, type Seconds } from "../../series/time.ts";
import type { TargetId } from "../target-id.ts";
import type { Metadata } from "./sqs.ts";

/** The replicas that forewarm asks for, by `target`. It is 0 while a target needs no more than its own minimum. */
export const FLOOR_METRIC = "forewarm_requested_replicas";

/** How long the trigger keeps the last floor while forewarm publishes none, as during a restart. */
export const FLOOR_KEPT_FOR: Seconds = 10 * MINUTE;

export const FLOOR_TRIGGER_NAME = "forewarm";

/** The entry to add to a ScaledObject's triggers. `serverAddress` is that of the Prometheus that scrapes forewarm. */
export function floorTrigger(
  target: TargetId,
  serverAddress: string,
): { type: string; name: string; metricType: string; metadata: Metadata } {
  const series = `${FLOOR_METRIC}{target=${JSON.stringify(target)}}`;
  return {
    type: "prometheus",
    name: FLOOR_TRIGGER_NAME,
    metricType: "AverageValue",
    metadata: {
      serverAddress,
      // While one replica takes over from another, both may have a sample. A sum would double the floor.
      query: `max(${series}) or max(last_over_time(${series}[${FLOOR_KEPT_FOR / MINUTE}m]))`,
      threshold: "1",
      // Otherwise an absent series is a failing trigger, and nothing would scale down once forewarm is gone.
      ignoreNullValues: "true",
    },
  };
}

/** Such a trigger carries forewarm's own floor, and says nothing about the target's load. */
export function isFloorTrigger({ type, metadata }: { type: string; metadata: Metadata }): boolean {
  return type === "prometheus" && (metadata.query ?? "").includes(FLOOR_METRIC);
}
