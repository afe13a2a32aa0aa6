// The entry point of each worker of a `WorkerPool`.
import { constants, setPriority } from "node:os";
import workerpool from "workerpool";
import { JOBS } from "./backtest/jobs.ts";
import { IN_PROCESS } from "./controller/fit/computations.ts";

// A worker that is a process computes the service's fits, which must not delay its ticks.
if (process.send) setPriority(constants.priority.PRIORITY_BELOW_NORMAL);

workerpool.worker({ ...JOBS, ...IN_PROCESS });
