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
  /** Undefined for a run with no noise, in which every count takes its mean. */
  random: Random | undefined;
  waits: Waits;
}

/** The requests at some replicas: in one first-in, first-out queue, or in several behind a router. */
export interface SimulatedQueue {
  readonly waiting: number;
  readonly running: number;
  /** The replicas that have been told to stop, and are still finishing their requests. */
  readonly draining: number;
  /** Runs the step that begins at `start`. A queue that stands for several counts each wait `copies` times. */
  step(start: Instant, arrivals: number, replicas: number, copies: number): void;
  /** Records the waits of those still waiting as if they ended `now`, and leaves them waiting. */
  recordWaiting(now: Instant, waits: Waits, copies: number): void;
}
