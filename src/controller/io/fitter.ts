import { WorkerPool } from "../../platform/io/worker-pool.ts";
import { MINUTE } from "../../series/time.ts";
import type { Computations } from "../fit/computations.ts";

/** A fit takes a second or so, and far longer where the CPU is busy. */
const LIMITS = { size: 1, heapMb: 128, timeout: 5 * MINUTE };

/** Computes fits in a process of low priority, so that none can delay a tick or end the service. */
export function startFitter(): { compute: Computations; stop(): Promise<void> } {
  const pool = new WorkerPool(LIMITS);
  return {
    compute: { fit: (input) => pool.run("fit", input), savings: (input) => pool.run("savings", input) },
    stop: () => pool.stop(),
  };
}
