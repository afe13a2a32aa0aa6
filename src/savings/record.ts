import { type Instant, MINUTE } from "../series/time.ts";
import type { ConfigSnapshot } from "./config-snapshots.ts";

/** What is kept of each minute. The demand is that of the whole minute, and the rest is as its tick found or left it. */
export const COLUMN_MEANINGS = {
  demand: "Arrivals a second",
  p50: "The most arrivals a second that were expected within one lead time: the median",
  p90: "The same: the 90th percentile",
  leadTime: "Seconds",
  // With `idleReplicas` it is that count while no replicas are desired, since the workload may then sleep.
  floor: "In observe mode, the floor that would have been set",
  replicas: "Pods, Ready or not",
  ready: "Ready pods",
  backlog: "Requests waiting",
  nodes: "Nodes in use, with pods-per-node. One that targets share is split among them",
  poolGpus: "The GPUs that its whole pool used, where some are reserved",
};

export type Column = keyof typeof COLUMN_MEANINGS;
export const COLUMNS = Object.keys(COLUMN_MEANINGS) as Column[];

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
