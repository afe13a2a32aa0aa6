import { MemoryFitQueue } from "../controller/memory-fit-queue.ts";
import { MemoryPublisher } from "../controller/memory-publisher.ts";
import type { OperatorConfig, Ports } from "../controller/ports.ts";
import { Scheduler } from "../controller/scheduler.ts";
import { MemoryDemand } from "../demand/memory-demand.ts";
import { MemoryTable } from "../platform/memory-table.ts";
import type { Log } from "../platform/ports.ts";
import { VirtualClock } from "../platform/virtual-clock.ts";
import type { Instant } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import { MemoryCluster } from "../target/memory-cluster.ts";
import { DEFAULT_SETTINGS, TICK } from "../target/settings.ts";
import { SimulatedWorker, type WorkerSpec } from "./worker.ts";

const SILENT: Log = { info: () => {}, warn: () => {}, error: () => {} };

/** The real use cases on a virtual clock, with simulated queues, KEDA, HPAs and pods around them. */
export class World implements Ports {
  readonly cluster: MemoryCluster = new MemoryCluster();
  readonly demand: MemoryDemand = new MemoryDemand();
  readonly table: MemoryTable = new MemoryTable({ now: () => this.clock.now() });
  readonly fits: MemoryFitQueue = new MemoryFitQueue();
  readonly publisher: MemoryPublisher = new MemoryPublisher();
  readonly log: Log = SILENT;
  readonly clock: VirtualClock;
  readonly config: OperatorConfig;
  readonly #service: Scheduler;
  readonly #workers: SimulatedWorker[] = [];

  /** `start` is a whole minute. */
  constructor(start: Instant, config: Partial<OperatorConfig> = {}) {
    this.clock = new VirtualClock(start);
    this.config = { pools: new Map(), metricDelay: DEFAULT_SETTINGS.metricDelay, ...config };
    this.#service = new Scheduler(this, this.config);
  }

  add(spec: WorkerSpec): SimulatedWorker {
    const worker = new SimulatedWorker(this.cluster, spec, this.clock.now());
    this.demand.queues.set(spec.object.metadata.name, worker.queue);
    this.#workers.push(worker);
    return worker;
  }

  /** Runs a tick, with the fits that are due, and then lets its minute pass. */
  async tick(): Promise<Status[]> {
    const next = this.clock.now() + TICK;
    const statuses = await this.#service.tick();
    for (const worker of this.#workers) worker.work();
    this.clock.time = next;
    return statuses;
  }
}
