import { InvalidTarget } from "../../target/annotations.ts";
import { errorMessage } from "../../text/failure.ts";
import { InvalidInput } from "../../text/input.ts";
import { printable } from "../../text/printable.ts";

/** Bad usage or bad input. The command prints the message and exits with 2. */
export class UsageError extends Error {}

/** Runs `read`. If it throws over a bad file or target, this throws a usage error that names the `subject`. */
export async function blaming<T>(subject: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    const isUsage = error instanceof InvalidInput || error instanceof InvalidTarget;
    throw isUsage ? new UsageError(`${subject}: ${error.message}`) : error;
  }
}

/** Runs `read`, which reads only what the user typed or configured, so any error that it throws is a usage error. */
export function readUsage<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(errorMessage(error));
  }
}

export function warn(message: string): void {
  console.error(`warning: ${printable(message)}`);
}
