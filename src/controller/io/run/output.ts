import type { Log } from "../../../platform/ports.ts";
import { HOUR, MINUTE } from "../../../series/time.ts";
import { isBroken, type Status } from "../../../status/status.ts";
import { jsonLine, logTo, sayingOnce, textLine } from "../log.ts";
import { changePrinter } from "../status-lines.ts";

export interface Output {
  log: Log;
  /** For the fits, which repeat a warning once an hour. */
  hourlyLog: Log;
  print(statuses: readonly Status[]): void;
  /** Whether an error has been logged. */
  failed(): boolean;
}

/** Decisions go to standard output, and all else to standard error. */
export function outputIn(format: "text" | "json"): Output {
  let failed = false;
  const line = format === "json" ? jsonLine : textLine;
  const log = logTo((level, message, fields) => {
    failed ||= level === "error";
    // Drops the tick's own lines about decisions: `print` shows those, and at startup the unchanged ones too.
    if (!("floor" in fields && "reason" in fields)) console.error(line(level, message, fields));
  });
  const print = changePrinter(
    format === "text"
      ? undefined
      : {
          change(status, text): void {
            const { target, mode, state, floor, reason } = status;
            console.log(jsonLine(isBroken(status) ? "error" : "info", text, { target, mode, state, floor, reason }));
          },
          warning: ({ target }, text) => log.warn(text, { target }),
        },
  );
  return { log: sayingOnce(log, 5 * MINUTE), hourlyLog: sayingOnce(log, 2.5 * HOUR), print, failed: () => failed };
}
