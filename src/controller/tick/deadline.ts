import type { Clock } from "../../platform/ports.ts";
import { startStopwatch } from "../../platform/stopwatch.ts";
import type { Instant, Seconds } from "../../series/time.ts";

/** This long after its start, a tick begins no more reads or writes, so that calls under way end within the lease. */
const STOP_GATHERING: Seconds = 30;
/** A patch can take 15 s, because it waits for KEDA's webhook. */
const STOP_WRITING: Seconds = 40;

export interface Deadlines {
  startedAt: Instant;
  mayGather(): boolean;
  mayWrite(): boolean;
}

export function startDeadlines(clock: Clock): Deadlines {
  const elapsed = startStopwatch(clock);
  return {
    startedAt: clock.now(),
    mayGather: () => elapsed() < STOP_GATHERING,
    mayWrite: () => elapsed() < STOP_WRITING,
  };
}
