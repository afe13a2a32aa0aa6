import { CommanderError } from "commander";
import { UsageError } from "./cli/io/errors.ts";
import { createProgram } from "./program.ts";
import { messageOf } from "./text/failure.ts";
import { printableLines } from "./text/printable.ts";

// A reader that has seen enough, such as head, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

async function main(): Promise<unknown> {
  // run starts this same program to compute its fits.
  if (process.env.FOREWARM_FITTER && process.send) return (await import("./controller/io/serve-fits.ts")).serveFits();
  return createProgram().parseAsync();
}

main().catch((error) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    // It may quote a manifest, or a server.
    console.error(`error: ${printableLines(messageOf(error))}`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
});
