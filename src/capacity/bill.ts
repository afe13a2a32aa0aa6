// What targets that share a pool are billed together.

import { type Instant, MINUTE } from "../series/time.ts";

/** One value a minute from `start`. */
export interface Minutes {
  start: Instant;
  values: ArrayLike<number>;
}

/** Joins several series, each of which may cover other times. It adds them, unless `join` says otherwise. */
export function joinByMinute(
  series: readonly Minutes[],
  join = (total: number, value: number): number => total + value,
): Map<Instant, number> {
  const totals = new Map<Instant, number>();
  for (const { start, values } of series) {
    for (let minute = 0; minute < values.length; minute++) {
      const time = start + minute * MINUTE;
      totals.set(time, join(totals.get(time) ?? 0, values[minute] ?? 0));
    }
  }
  return totals;
}

/** The share of a change in a pool's GPUs that reaches the bill, which is the part above the `reserved` ones. */
export function shareAboveReservation(before: number, after: number, reserved: number): number {
  if (Math.abs(before - after) < 1e-9) return before >= reserved ? 1 : 0;
  return (Math.max(before, reserved) - Math.max(after, reserved)) / (before - after);
}
