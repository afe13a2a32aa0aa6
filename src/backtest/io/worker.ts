// A worker thread's entry point. workers.ts sends it one job at a time.
import { parentPort } from "node:worker_threads";
import { runHere } from "../jobs.ts";
import type { Job, Reply } from "./workers.ts";

const reply = (message: Reply): void => parentPort?.postMessage(message);

parentPort?.on("message", ({ name, input }: Job) => {
  runHere(name, input).then(
    (output) => reply({ output }),
    (error) => reply({ error }),
  );
});
