import { setTimeout as sleep } from "node:timers/promises";
import type { Instant } from "../../series/time.ts";
import type { Clock } from "../ports.ts";

export const systemClock: Clock = {
  now: () => Date.now() / 1000,
  sleep: (duration) => sleep(duration * 1000),
  setAlarm: (duration, ring) => {
    const timer = setTimeout(ring, duration * 1000);
    return () => clearTimeout(timer);
  },
};

/** The clock runs 10% fast while it is behind, so it makes up a day of downtime in ten days. */
const CATCH_UP = 1.1;

/**
 * The time by which stored items expire. It starts at `from`, is never ahead of `clock`, and advances only as this
 * process runs, so a clock that jumps ahead deletes nothing.
 */
export function steadyClock(clock: Pick<Clock, "now">, from: Instant = clock.now()): Pick<Clock, "now"> {
  let [time, readAt] = [from, performance.now()];
  return {
    now: () => {
      const elapsed = performance.now() - readAt;
      readAt += elapsed;
      time = Math.min(clock.now(), time + (CATCH_UP * elapsed) / 1000);
      return time;
    },
  };
}
