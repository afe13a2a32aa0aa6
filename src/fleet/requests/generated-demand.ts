import { Random } from "../../series/random.ts";
import type { Series } from "../../series/series.ts";
import { DAY, HOUR, MINUTE, type TimeRange } from "../../series/time.ts";

/** Generated demand, in replicas' worth, at a number of seconds after midnight UTC. */
export type DailyShape = (timeOfDay: number) => number;

/** 2 replicas at night. The morning opens sharply at 09:00, peaks at 50 in the early afternoon, and fades. */
export function dailyCycle(timeOfDay: number): number {
  const hour = timeOfDay / HOUR;
  const open = hour >= 9 && hour < 18 ? 24 : 0;
  return 2 + open + 24 * Math.exp(-(((hour - 13.5) / 3) ** 2));
}

/** Nothing, but for a 20-minute batch of 30 replicas every six hours, from 02:00. */
export function scheduledBatch(timeOfDay: number): number {
  return (timeOfDay + 4 * HOUR) % (6 * HOUR) < 20 * MINUTE ? 30 : 0;
}

const DAILY_SPREAD = 0.06;
const MINUTE_SPREAD = 0.08;

/** One-minute arrival rates that follow `shape`, a little off it each day and each minute. */
export function generateDemand(shape: DailyShape, range: TimeRange, throughput: number, seed: number): Series {
  const random = new Random(seed);
  const around1 = (spread: number): number => 1 + spread * (2 * random.uniform() - 1);
  let level = 1;
  const values = Float64Array.from({ length: (range.to - range.from) / MINUTE }, (_, minute) => {
    const timeOfDay = (range.from + minute * MINUTE) % DAY;
    if (timeOfDay === 0) level = around1(DAILY_SPREAD);
    return shape(timeOfDay) * level * around1(MINUTE_SPREAD) * throughput;
  });
  return { start: range.from, step: MINUTE, values };
}
