import { availableParallelism } from "node:os";
import { WorkerPool } from "../../platform/io/worker-pool.ts";
import type { JobName, Runner } from "../jobs.ts";

/** Other jobs wait for these: a replay needs its models, and a search needs a replay. So they start first. */
const PRIORITIES: Partial<Record<JobName, number>> = { models: 3, replay: 2, tune: 1 };

/** Runs a backtest's jobs on up to one thread for each core. */
export function startWorkers(threads = availableParallelism()): { run: Runner; stop(): Promise<void> } {
  const pool = new WorkerPool({ size: threads });
  return { run: (name, input) => pool.run(name, input, PRIORITIES[name]), stop: () => pool.stop() };
}
