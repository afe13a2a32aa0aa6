import { type Instant, MINUTE } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";

/**
 * What is kept of each minute.
 * - `demand`: the arrivals a second that came in it.
 * - `p50` and `p90`: the most demand that its tick expected within its `leadTime`.
 * - `floor`: as its tick left it. In observe mode, the floor that would have been set. With `idleReplicas` it is
 *   that count while no replicas are desired, since the workload may then sleep.
 * - `replicas`, `ready` and `backlog`: the pods, the Ready pods and the waiting requests that its tick found.
 */
export const COLUMNS = ["demand", "p50", "p90", "leadTime", "floor", "replicas", "ready", "backlog"] as const;

export type Column = (typeof COLUMNS)[number];

export function byColumn<T>(of: (column: Column) => T): Record<Column, T> {
  return Object.fromEntries(COLUMNS.map((column) => [column, of(column)])) as Record<Column, T>;
}

export const SETUP_MODES = ["observe", "active", "paused"] as const;

/** A target's configuration from `from` until the next snapshot. Measured values are the last ones of that period. */
export interface Setup {
  from: Instant;
  mode: (typeof SETUP_MODES)[number];
  /** Dollars a replica-hour. */
  price?: number | undefined;
  settings: Settings;
}

/** What came, what was expected and what was done. Each column has one value a minute from `start`; NaN is a gap. */
export interface TargetRecord extends Record<Column, Float64Array> {
  start: Instant;
  setups: Setup[];
}

export const minuteOf = ({ start }: TargetRecord, time: Instant): number => Math.floor((time - start) / MINUTE);
export const timeOf = ({ start }: TargetRecord, minute: number): Instant => start + minute * MINUTE;
