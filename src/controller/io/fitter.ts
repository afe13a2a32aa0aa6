import { type ChildProcess, fork } from "node:child_process";
import { constants, setPriority } from "node:os";
import PQueue from "p-queue";
import { MINUTE, type Seconds } from "../../series/time.ts";
import type { Computations } from "../fit/computations.ts";

/** A fit takes a second or so, and far longer where the CPU is busy. */
const DEADLINE: Seconds = 5 * MINUTE;
const HEAP_MB = 128;
/** The process ends between one hour's fits and the next, and gives its memory back. */
const IDLE_LIFETIME: Seconds = 30;

export type FitterRequest = { name: keyof Computations; input: unknown };
export type FitterReply = { result: unknown } | { error: string };

/** Computes fits in a process of low priority, so that none can delay a tick or end the service. */
export class Fitter {
  readonly #program: string;
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #idle = setTimeout(() => this.#queue.pending === 0 && this.stop(), IDLE_LIFETIME * 1000).unref();
  #child: ChildProcess | undefined;

  /** `program` calls `serveFits` when FOREWARM_FITTER is set. */
  constructor(program: string) {
    this.#program = program;
  }

  #start(): ChildProcess {
    const child = fork(this.#program, {
      env: { ...process.env, FOREWARM_FITTER: "1" },
      execArgv: [...process.execArgv, `--max-old-space-size=${HEAP_MB}`, "--max-semi-space-size=4"],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const forget = (): void => {
      if (this.#child === child) this.#child = undefined;
    };
    child.on("error", forget).on("exit", forget);
    if (child.pid !== undefined) setPriority(child.pid, constants.priority.PRIORITY_BELOW_NORMAL);
    return child;
  }

  #ask<Result>(request: FitterRequest): Promise<Result> {
    this.#child ??= this.#start();
    const child = this.#child;
    return new Promise((resolve, reject) => {
      const settle = (reply: FitterReply): void => {
        clearTimeout(deadline);
        this.#idle.refresh();
        child.off("message", settle).off("exit", ended).off("error", failed);
        if ("error" in reply) reject(new Error(reply.error));
        else resolve(reply.result as Result);
      };
      const ended = (): void => settle({ error: `it took more than ${HEAP_MB} MB or ${DEADLINE}s, or was stopped` });
      const failed = ({ message }: Error): void => settle({ error: message });
      const deadline = setTimeout(() => this.stop(), DEADLINE * 1000);
      child.on("message", settle).on("exit", ended).on("error", failed).send(request);
    });
  }

  readonly compute: Computations = {
    fit: (input) => this.#queue.add(() => this.#ask({ name: "fit", input })),
    savings: (input) => this.#queue.add(() => this.#ask({ name: "savings", input })),
  };

  /** Fails the fit under way. The next starts a new process. */
  stop(): void {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
  }
}
