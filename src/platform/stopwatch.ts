import type { Seconds } from "../series/time.ts";
import type { Clock } from "./ports.ts";

/** Gives a function that returns the time elapsed. That never falls, even if the clock is set back. */
export function startStopwatch(clock: Clock): () => Seconds {
  let [last, elapsed] = [clock.now(), 0];
  return () => {
    const now = clock.now();
    elapsed += Math.max(0, now - last);
    last = now;
    return elapsed;
  };
}
