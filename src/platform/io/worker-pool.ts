import { fileURLToPath } from "node:url";
import PQueue from "p-queue";
import workerpool, { type Pool, type WorkerPoolOptions } from "workerpool";
import { MINUTE, type Seconds } from "../../series/time.ts";

/** The workers end after this long with no job, and give their memory back. */
const IDLE_LIFETIME: Seconds = MINUTE / 2;

/** A quarter of Node's default. That saves each thread about 20 MB, and costs a backtest about 2% of its time. */
const YOUNG_GENERATION_MB = 12;

/** The bundle is its own worker: see scripts/build.mjs. Node cannot run the source without tsx. */
const HERE = import.meta.url;
const SCRIPT = fileURLToPath(HERE.endsWith(".ts") ? new URL("../../../scripts/source-worker.cjs", HERE) : HERE);

interface Limits {
  size: number;
  /** Makes each worker a process with this heap. A thread that runs out of memory can end the whole program. */
  heapMb?: number;
  /** A job that runs for longer fails, and its worker is replaced. */
  timeout?: Seconds;
}

/** Runs the jobs that src/worker.ts lists. Each worker starts when there is first a job for it. */
export class WorkerPool {
  readonly #limits: Limits;
  readonly #queue: PQueue;
  readonly #idle = setTimeout(() => this.#queue.pending === 0 && this.stop(), IDLE_LIFETIME * 1000).unref();
  #pool: Pool | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#queue = new PQueue({ concurrency: limits.size }).on("idle", () => this.#idle.refresh());
  }

  #start(): Pool {
    const { size, heapMb } = this.#limits;
    const env = { ...process.env, FOREWARM_WORKER: "1" };
    const execArgv = [`--max-old-space-size=${heapMb}`, "--max-semi-space-size=4"];
    // With `emitStdStreams`, a process's crash dump stays out of the service's log.
    const options: WorkerPoolOptions = heapMb
      ? { workerType: "process", forkOpts: { env, execArgv, serialization: "advanced" }, emitStdStreams: true }
      : {
          workerType: "thread",
          workerThreadOpts: { env, resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB } },
        };
    // A job never yields, so a busy worker cannot end by itself, and is not waited for.
    return workerpool.pool(SCRIPT, { ...options, maxWorkers: size, workerTerminateTimeout: 1 });
  }

  async #execute<Output>(name: string, input: unknown): Promise<Output> {
    const { heapMb, timeout } = this.#limits;
    this.#pool ??= this.#start();
    const job = this.#pool.exec(name, [input]);
    try {
      return await (timeout ? job.timeout(timeout * 1000) : job);
    } catch (error) {
      if (error instanceof workerpool.Promise.TimeoutError) throw new Error(`it took more than ${timeout}s`);
      if (!heapMb || !(error instanceof workerpool.TerminateError)) throw error;
      throw new Error(`it took more than ${heapMb} MB, or was stopped`, { cause: error });
    }
  }

  /** Of the jobs that wait, the one with the highest `priority` starts first. */
  run<Output>(name: string, input: unknown, priority = 0): Promise<Output> {
    return this.#queue.add(() => this.#execute<Output>(name, input), { priority });
  }

  /** Fails the jobs under way and drops those that wait. A later job starts new workers. */
  async stop(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    this.#queue.clear();
    await pool?.terminate(true);
  }
}
