import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import PQueue from "p-queue";
import type { JobInput, JobName, JobOutput, Runner } from "../jobs.ts";

export interface Job {
  name: JobName;
  input: JobInput<JobName>;
}

export type Reply = { output: unknown } | { error: unknown };

/** Models lead to a replay, that to a search, and a search to more, so they go ahead of runs that only end in a figure. */
const PRIORITIES: Partial<Record<JobName, number>> = { models: 3, replay: 2, tune: 1 };

/** The bundle is its own worker: see scripts/build.mjs. Node cannot run the source without tsx. */
function startWorker(): Worker {
  const here = new URL(import.meta.url);
  if (!here.pathname.endsWith(".ts")) return new Worker(here);
  const code = `const here = require("node:worker_threads").workerData;
    require("node:module").createRequire(here)("tsx/cjs/api").require("./worker.ts", here);`;
  return new Worker(code, { eval: true, workerData: here.href });
}

function runOn<Output>(worker: Worker, job: Job): Promise<Output> {
  return new Promise<Output>((resolve, reject) => {
    worker.on("error", reject).on("message", (reply: Reply) => {
      if ("output" in reply) resolve(reply.output as Output);
      else reject(reply.error);
    });
    worker.postMessage(job);
  }).finally(() => worker.removeAllListeners("message").removeAllListeners("error"));
}

export interface Workers {
  run: Runner;
  stop(): Promise<void>;
}

/** Up to one thread for each core. Each is started when there is first work for it. */
export function startWorkers(threads = availableParallelism()): Workers {
  const queue = new PQueue({ concurrency: threads });
  const started: Worker[] = [];
  const idle: Worker[] = [];
  async function runOnIdle<Output>(job: Job): Promise<Output> {
    const worker = idle.pop() ?? startWorker();
    if (!started.includes(worker)) started.push(worker);
    // One whose job failed may have died, so it is not used again.
    const output = await runOn<Output>(worker, job);
    idle.push(worker);
    return output;
  }
  return {
    run: (name, input) =>
      queue.add(() => runOnIdle<JobOutput<typeof name>>({ name, input }), {
        priority: PRIORITIES[name] ?? 0,
      }),
    async stop(): Promise<void> {
      queue.pause();
      await Promise.all(started.map((worker) => worker.terminate()));
    },
  };
}
