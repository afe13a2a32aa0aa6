import type { Command } from "commander";
import { UsageError } from "../../../cli/io/errors.ts";
import { isBroken } from "../../../status/status.ts";
import { PREFIX } from "../../../target/annotations.ts";
import { isOptedIn } from "../../../target/read-target.ts";
import { errorMessage } from "../../../text/failure.ts";
import { MemoryFitQueue } from "../../memory-fit-queue.ts";
import { Scheduler } from "../../scheduler.ts";
import { LOCK_LIFETIME, type Term } from "../election.ts";
import { outputIn } from "./output.ts";
import { serve } from "./serve.ts";
import { type Run, type RunFlags, setUp } from "./setup.ts";

/** Waits for the lock of a killed process to expire. Throws if a running process holds it. */
async function takeStore({ store, ports }: Run): Promise<Term> {
  for (let waited = 0; ; waited++) {
    const outcome = await store.election();
    if ("holds" in outcome) return outcome;
    if (waited > LOCK_LIFETIME) throw new Error(`Nothing was done, because ${outcome.because}`);
    await ports.clock.sleep(1);
  }
}

async function tickOnce(run: Run): Promise<void> {
  const { ports, config, output } = run;
  const term = await takeStore(run);
  try {
    const store = await run.store.open();
    const scheduler = new Scheduler({ ...ports, table: store.table, fits: new MemoryFitQueue() }, config);
    const statuses = await scheduler.tick();
    output.print(statuses);
    await store.sweep?.(term.holds);
    if (output.failed() || statuses.some(isBroken)) process.exitCode = 1;
  } finally {
    await term.release();
  }
}

export async function run(command: Command): Promise<void> {
  const { once, logFormat = once || process.stderr.isTTY ? "text" : "json" } = command.opts<RunFlags>();
  const output = outputIn(logFormat);
  try {
    const prepared = await setUp(command, output);
    // Fail at startup if the cluster cannot be read at all. If only one kind fails, each tick reports that.
    if (!(await prepared.ports.cluster.objects(() => {})).some(isOptedIn)) {
      output.log.info(`No ScaledObject is opted in. Try: kubectl annotate scaledobject NAME ${PREFIX}mode=observe`);
    }
    await (once ? tickOnce(prepared) : serve(prepared));
  } catch (error) {
    if (logFormat === "text") throw error;
    output.log.error(errorMessage(error));
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
