import type { Seconds } from "../series/time.ts";
import type { Clock } from "./ports.ts";

/** Gives the time since it was started. A clock that is set back takes none of that away. */
export function startStopwatch(clock: Clock): () => Seconds {
  let [last, elapsed] = [clock.now(), 0];
  return () => {
    const now = clock.now();
    elapsed += Math.max(0, now - last);
    last = now;
    return elapsed;
  };
}
