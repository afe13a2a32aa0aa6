import { warn } from "../../cli/io/errors.ts";
import { isoTime } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { printable } from "../../text/printable.ts";
import { maskNumbers } from "./log.ts";

interface Printer {
  change(status: Status, text: string): void;
  warning(status: Status, text: string): void;
}

const TERMINAL: Printer = {
  change: ({ at }, text) => console.log(printable(`${isoTime(at)}  ${text}`)),
  warning: ({ target }, text) => warn(`${target}: ${text}`),
};

/** Prints a line for each target whose floor or reason has changed, and each warning when it first appears. */
export function changePrinter(printer = TERMINAL): (statuses: readonly Status[]) => void {
  const last = new Map<string, Status>();
  return (statuses) => {
    for (const status of statuses) {
      const { target, mode, floor, reason, message, warnings } = status;
      const before = last.get(target);
      last.set(target, status);
      const observed = mode === "observe" ? " (observe)" : "";
      if (floor !== before?.floor || reason !== before.reason) {
        printer.change(status, `${target}  floor ${floor}${observed}  ${reason}  ${message}`);
      }
      const standing = before?.warnings.map(maskNumbers) ?? [];
      for (const warning of warnings) if (!standing.includes(maskNumbers(warning))) printer.warning(status, warning);
    }
  };
}
