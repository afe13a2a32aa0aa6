import { type Instant, MINUTE } from "../series/time.ts";
import type { ConfigSnapshot } from "./config-snapshots.ts";

/**
 * What is kept of each minute.
 * - `demand`: the arrivals a second that came in it.
 * - `p50` and `p90`: the most demand that its tick expected within its `leadTime`.
 * - `floor`: as its tick left it. In observe mode, the floor that would have been set. With `idleReplicas` it is
 *   that count while no replicas are desired, since the workload may then sleep.
 * - `replicas`, `ready` and `backlog`: the pods, the Ready pods and the waiting requests that its tick found.
 * - `nodes`: those that its pods were on, where a node holds several. One that targets share is split among them.
 * - `poolGpus`: the GPUs that all members of its pool used, where some are reserved.
 */
export const COLUMNS = [
  "demand",
  "p50",
  "p90",
  "leadTime",
  "floor",
  "replicas",
  "ready",
  "backlog",
  "nodes",
  "poolGpus",
] as const;

export type Column = (typeof COLUMNS)[number];

export function byColumn<T>(of: (column: Column) => T): Record<Column, T> {
  return Object.fromEntries(COLUMNS.map((column) => [column, of(column)])) as Record<Column, T>;
}

/** A target's demand, forecasts, floors and pods. Each column has one value a minute from `start`; NaN is a gap. */
export interface TargetRecord extends Record<Column, Float64Array> {
  start: Instant;
  setups: ConfigSnapshot[];
}

export const minuteAt = ({ start }: { start: Instant }, time: Instant): number => Math.floor((time - start) / MINUTE);
export const timeAtMinute = ({ start }: { start: Instant }, minute: number): Instant => start + minute * MINUTE;
