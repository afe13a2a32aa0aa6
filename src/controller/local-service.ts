import PQueue from "p-queue";
import { alignDown, HOUR, type Instant } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import type { TargetId } from "../target/target-id.ts";
import { messageOf } from "../text/failure.ts";
import { dispatch } from "./fit/dispatch.ts";
import { fit } from "./fit/fit.ts";
import type { MemoryFitQueue } from "./memory-fit-queue.ts";
import type { OperatorConfig, Ports } from "./ports.ts";
import { reconcile } from "./tick/reconcile.ts";

/** Reading history is most of a fit's time, and each one under way holds a month of it. */
const FITS_AT_ONCE = 10;

export type LocalPorts = Ports & { fits: MemoryFitQueue };

/** Does in one process what EventBridge, SQS and Lambda do for the deployed service. */
export class LocalService {
  readonly #ports: LocalPorts;
  readonly #config: OperatorConfig;
  #dispatchedHour: Instant | undefined;

  constructor(ports: LocalPorts, config: OperatorConfig) {
    this.#ports = ports;
    this.#config = config;
  }

  /** Runs the fits that are due, and then reconciles. */
  async tick(only?: TargetId): Promise<Status[]> {
    const ports = this.#ports;
    const hour = alignDown(ports.clock.now(), HOUR);
    if (hour !== this.#dispatchedHour) await dispatch(ports);
    this.#dispatchedHour = hour;
    await new PQueue({ concurrency: FITS_AT_ONCE }).addAll(ports.fits.take().map((id) => () => this.#fit(id)));
    return reconcile(ports, this.#config, { only });
  }

  async #fit(target: TargetId): Promise<void> {
    try {
      await fit(this.#ports, this.#config, target);
    } catch (error) {
      this.#ports.log.error(`The fit failed: ${messageOf(error)}`, { target });
    }
  }
}
