import { setTimeout as sleep } from "node:timers/promises";
import { EVERYTHING } from "../../floor/override.ts";
import type { Log } from "../../platform/ports.ts";
import { alignDown, type Seconds } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { TICK } from "../../target/settings.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Computations } from "../fit/computations.ts";
import { MemoryFitQueue } from "../memory-fit-queue.ts";
import type { Ports, TickConfig } from "../ports.ts";
import { Scheduler } from "../scheduler.ts";
import { elapsed } from "./election.ts";

/** The wait after a tick that failed as a whole. */
const RETRY_AFTER: Seconds = 15;
/** How often the loop checks, between ticks, for a changed override or a stop. */
const POLL: Seconds = 0.2;

const STARTING = "The first tick has not ended";

export interface LoopOptions {
  compute: Computations;
  /** The log of the fits and the upkeep, which run once an hour. */
  hourlyLog: Log;
  onTick(statuses: Status[]): void;
}

/** Drives the scheduler on the real clock: a tick each minute and after each override, with the fits in between. */
export class TickLoop {
  /** Why the last tick failed as a whole, or that none has ended yet. */
  problem: string | undefined = STARTING;
  readonly #ports: Omit<Ports, "fits"> & LoopOptions;
  readonly #scheduler: Scheduler;
  readonly #overridden = new Set<TargetId>();
  #tickingSince: Seconds | undefined;

  constructor(ports: Omit<Ports, "fits"> & LoopOptions, config: TickConfig) {
    this.#ports = ports;
    this.#scheduler = new Scheduler({ ...ports, fits: new MemoryFitQueue() }, config);
  }

  /** How long the tick under way has taken. */
  get busyFor(): Seconds {
    return this.#tickingSince === undefined ? 0 : elapsed() - this.#tickingSince;
  }

  /** Starts a tick for a target whose overrides have changed. */
  wake(target: TargetId): void {
    this.#overridden.add(target);
  }

  async #tick(only: TargetId | undefined): Promise<void> {
    const { log, onTick } = this.#ports;
    this.#tickingSince = elapsed();
    try {
      onTick(await this.#scheduler.reconcile(only));
      if (this.problem && this.problem !== STARTING) log.info("Ticks succeed again");
      this.problem = undefined;
    } catch (error) {
      this.problem = `The last tick failed: ${errorMessage(error)}`;
      log.error("The tick failed, and no floor moves until one succeeds", { error: errorMessage(error) });
    }
    this.#tickingSince = undefined;
  }

  /** Resolves once `shouldRun` is false and the tick under way has ended. `upkeep` runs once an hour. */
  async run(shouldRun: () => boolean, upkeep?: () => Promise<void>): Promise<void> {
    const { clock, hourlyLog } = this.#ports;
    let [lastMinute, retryAt] = [Number.NaN, 0];
    while (shouldRun()) {
      // A tick is due whenever the minute differs from the last tick's, even if the clock was set back.
      const minute = alignDown(clock.now(), TICK);
      const isDue = minute !== lastMinute || (this.problem !== undefined && elapsed() >= retryAt);
      const [first, second] = this.#overridden;
      if (!isDue && first === undefined) {
        await sleep(POLL * 1000);
        continue;
      }
      this.#overridden.clear();
      lastMinute = minute;
      await this.#tick(isDue || second !== undefined ? EVERYTHING : first);
      retryAt = elapsed() + RETRY_AFTER;
      if (this.problem || !shouldRun()) continue;
      this.#scheduler.startFits();
      this.#scheduler
        .dispatchHourly(upkeep)
        .catch((error) => hourlyLog.error("The hourly work failed", { error: errorMessage(error) }));
    }
    this.#scheduler.stop();
  }
}
