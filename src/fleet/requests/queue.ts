import type { Random } from "../../series/random.ts";
import type { Instant, Seconds } from "../../series/time.ts";
import type { Fleet } from "../fleet.ts";
import type { Waits } from "./waits.ts";

/** The simulator's step, which is the HPA's sync period. */
export const STEP: Seconds = 15;

/** Fewer requests than this are a rounding error. */
export const NEGLIGIBLE = 1e-6;

/** How replicas serve requests. All the queues of a workload share one. */
export interface Service {
  fleet: Fleet;
  /** Service times follow Erlang's distribution of this many stages. 1 is exponential. */
  stages: 1 | 2;
  timeout: Seconds;
  /** Without it, requests flow like a liquid. */
  random: Random | undefined;
  waits: Waits;
}

/** A first-in, first-out queue before the slots of some replicas. */
export interface Queue {
  readonly waiting: number;
  readonly running: number;
  /** Of those running, the ones on replicas that have been told to stop, in replicas' worth. */
  readonly draining: number;
  /** Runs the step that begins at `start`. Its waits count `copies` times, where it stands for several like it. */
  step(start: Instant, arrivals: number, replicas: number, copies: number): void;
  /** Records the waits of those still waiting as if they ended `now`, and leaves them waiting. */
  recordWaiting(now: Instant, copies: number, waits: Waits): void;
}
