import { CommanderError } from "commander";
import { UsageError } from "./cli/io/errors.ts";
import { createProgram } from "./program.ts";
import { errorMessage } from "./text/failure.ts";
import { printableLines } from "./text/printable.ts";

// A command such as `head` closes the pipe early, which is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

createProgram()
  .parseAsync()
  .catch((error) => {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else {
      // The message may quote a manifest or a server, so control characters are replaced.
      console.error(`error: ${printableLines(errorMessage(error))}`);
      process.exitCode = error instanceof UsageError ? 2 : 1;
    }
  });
