import type { Clock } from "../../platform/ports.ts";
import { startStopwatch } from "../../platform/stopwatch.ts";
import type { Instant, Seconds } from "../../series/time.ts";

/** Past these, counted from the tick's start, no more is begun, so that calls under way end within the lease. */
const STOP_GATHERING: Seconds = 30;
/** A patch can take 15 s, because it outwaits KEDA's webhook. */
const STOP_WRITING: Seconds = 40;

export interface Deadlines {
  startedAt: Instant;
  mayGather(): boolean;
  mayWrite(): boolean;
}

export function deadlinesOf(clock: Clock): Deadlines {
  const elapsed = startStopwatch(clock);
  return {
    startedAt: clock.now(),
    mayGather: () => elapsed() < STOP_GATHERING,
    mayWrite: () => elapsed() < STOP_WRITING,
  };
}
