import PQueue from "p-queue";
import type { Log } from "../platform/ports.ts";
import { alignDown, HOUR, type Instant } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import type { TargetId } from "../target/target-id.ts";
import { errorMessage } from "../text/failure.ts";
import type { Computations } from "./fit/computations.ts";
import { dispatch } from "./fit/dispatch.ts";
import { fit } from "./fit/fit.ts";
import type { MemoryFitQueue } from "./memory-fit-queue.ts";
import type { Ports, TickConfig } from "./ports.ts";
import { reconcile } from "./tick/reconcile.ts";

/** Each fit holds a month of history in memory. Four keep the fitter busy while one source is slow. */
const FITS_AT_ONCE = 4;
/** A tick asks for a fit only when the model is missing or out of date, so its requests go first. */
const PRIORITY = { tick: 1, hourly: 0 } as const;

export type SchedulerPorts = Ports & { fits: MemoryFitQueue; compute?: Computations; hourlyLog?: Log };

/** Does in one process what EventBridge and SQS do for the Lambdas. Its caller decides when a tick is due. */
export class Scheduler {
  readonly #ports: SchedulerPorts;
  readonly #config: TickConfig;
  readonly #queue = new PQueue({ concurrency: FITS_AT_ONCE });
  readonly #waiting = new Set<TargetId>();
  #dispatchedHour: Instant | undefined;
  #stopped = false;

  constructor(ports: SchedulerPorts, config: TickConfig) {
    this.#ports = ports;
    this.#config = config;
  }

  /** Runs the fits that are due to their end, and then a tick. For `run --once`, and for a virtual clock. */
  async tick(only?: TargetId): Promise<Status[]> {
    this.startFits();
    await this.dispatchHourly();
    await this.#queue.onIdle();
    return this.reconcile(only);
  }

  /** Runs one tick, during which no new fit starts. */
  reconcile(only?: TargetId): Promise<Status[]> {
    this.#queue.pause();
    return reconcile(this.#ports, this.#config, { only }).finally(() => this.#queue.start());
  }

  /** Queues a fit of every target, and runs `upkeep`, if the clock shows another hour than at the last call. */
  async dispatchHourly(upkeep?: () => Promise<void>): Promise<void> {
    const hour = alignDown(this.#ports.clock.now(), HOUR);
    if (hour === this.#dispatchedHour) return;
    this.#dispatchedHour = hour;
    await Promise.all([dispatch(this.#ports).then(() => this.startFits(PRIORITY.hourly)), upkeep?.()]);
  }

  /** Queues the fits that have been requested. A target that is queued twice is fitted once, at the earlier place. */
  startFits(priority: number = PRIORITY.tick): void {
    for (const target of this.#ports.fits.take()) {
      this.#waiting.add(target);
      void this.#queue.add(() => this.#fit(target), { priority });
    }
  }

  async #fit(target: TargetId): Promise<void> {
    if (this.#stopped || !this.#waiting.delete(target)) return;
    const log = this.#ports.hourlyLog ?? this.#ports.log;
    await fit({ ...this.#ports, log }, this.#config, target).catch((error) => {
      if (!this.#stopped) log.error("The fit failed", { target, error: errorMessage(error) });
    });
  }

  /** Starts no more fits, and logs no failure of those under way. The next leader does them again. */
  stop(): void {
    this.#stopped = true;
  }
}
