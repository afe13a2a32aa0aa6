import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { EVERYTHING } from "../../floor/override.ts";
import type { Log } from "../../platform/ports.ts";
import { alignDown, HOUR, type Seconds } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { TICK } from "../../target/settings.ts";
import type { TargetId } from "../../target/target-id.ts";
import { messageOf } from "../../text/failure.ts";
import type { Computations } from "../fit/computations.ts";
import { dispatch } from "../fit/dispatch.ts";
import { fit } from "../fit/fit.ts";
import type { FitQueue, OperatorConfig, Ports } from "../ports.ts";
import { reconcile } from "../tick/reconcile.ts";
import { elapsed } from "./election.ts";

/** Each holds a month of history. A few at once keep the fitter busy while one source is slow. */
const FITS_AT_ONCE = 4;
/** After a tick that failed as a whole. */
const RETRY_AFTER: Seconds = 15;
/** How often the wait between ticks looks for an override, or for the end. */
const POLL: Seconds = 0.2;

const STARTING = "The first tick has not ended";

export interface ScheduleOptions {
  compute: Computations;
  /** For what comes once an hour. */
  hourlyLog: Log;
  /** Upkeep, such as a sweep of the store. */
  hourly(): Promise<void>;
  onTick(statuses: Status[]): void;
}

/** On the real clock, what EventBridge and SQS do for the Lambdas: a tick each minute, and beside it the fits. */
export class Schedule {
  /** Why the last tick failed as a whole, or that none has ended. */
  trouble: string | undefined = STARTING;
  readonly #ports: Omit<Ports, "fits">;
  readonly #config: OperatorConfig;
  readonly #options: ScheduleOptions;
  readonly #fits = new PQueue({ concurrency: FITS_AT_ONCE });
  readonly #waiting = new Set<TargetId>();
  readonly #overridden = new Set<TargetId>();
  #tickingSince: Seconds | undefined;
  #ended = false;

  constructor(ports: Omit<Ports, "fits">, config: OperatorConfig, options: ScheduleOptions) {
    this.#ports = ports;
    this.#config = config;
    this.#options = options;
  }

  /** How long the tick under way has taken. */
  get busyFor(): Seconds {
    return this.#tickingSince === undefined ? 0 : elapsed() - this.#tickingSince;
  }

  /** Starts a tick for a target whose overrides have changed. */
  wake(target: TargetId): void {
    this.#overridden.add(target);
  }

  #fitQueue(priority: number): FitQueue {
    const { compute, hourlyLog: log } = this.#options;
    const run = async (target: TargetId): Promise<void> => {
      if (!this.#waiting.delete(target)) return;
      await fit({ ...this.#ports, log, compute }, this.#config, target).catch((error) => {
        // One that was cut off by the end is done again by whoever leads next.
        if (!this.#ended) log.error("The fit failed", { target, error: messageOf(error) });
      });
    };
    return {
      request: async (target) => {
        // A tick's request for a target that is waiting already moves it ahead.
        if (priority === 0 && this.#waiting.has(target)) return;
        this.#waiting.add(target);
        void this.#fits.add(() => run(target), { priority });
      },
    };
  }

  async #tick(only: TargetId): Promise<void> {
    this.#fits.pause();
    this.#tickingSince = elapsed();
    try {
      // What a tick asks for is missing or out of date, and so goes before the hourly fits.
      this.#options.onTick(await reconcile({ ...this.#ports, fits: this.#fitQueue(1) }, this.#config, { only }));
      if (this.trouble && this.trouble !== STARTING) this.#ports.log.info("Ticks succeed again");
      this.trouble = undefined;
    } catch (error) {
      this.trouble = `The last tick failed: ${messageOf(error)}`;
      this.#ports.log.error("The tick failed, and no floor moves until one succeeds", { error: messageOf(error) });
    }
    this.#tickingSince = undefined;
    this.#fits.start();
  }

  /** Resolves once `goesOn` is false and the tick under way has ended. */
  async run(goesOn: () => boolean): Promise<void> {
    const { cluster, clock } = this.#ports;
    const { hourly, hourlyLog } = this.#options;
    // A minute or an hour is due when the clock shows another than last time, so a step either way costs nothing.
    let [minute, hour, retryAt] = [Number.NaN, Number.NaN, 0];
    while (goesOn()) {
      const now = clock.now();
      const whole = alignDown(now, TICK) !== minute || (this.trouble !== undefined && elapsed() >= retryAt);
      const [first, second] = this.#overridden;
      if (!whole && first === undefined) {
        await sleep(POLL * 1000);
        continue;
      }
      this.#overridden.clear();
      minute = alignDown(now, TICK);
      await this.#tick(whole || second !== undefined ? EVERYTHING : (first ?? EVERYTHING));
      retryAt = elapsed() + RETRY_AFTER;
      if (this.trouble || alignDown(now, HOUR) === hour || !goesOn()) continue;
      hour = alignDown(now, HOUR);
      for (const chore of [dispatch({ cluster, fits: this.#fitQueue(0) }), hourly()]) {
        chore.catch((error) => hourlyLog.error("The hourly work failed", { error: messageOf(error) }));
      }
    }
    this.#ended = true;
    this.#fits.clear();
  }
}
