import type { Log } from "../../../platform/ports.ts";
import { HOUR, isoTime, MINUTE } from "../../../series/time.ts";
import { isBroken, type Status } from "../../../status/status.ts";
import { printable } from "../../../text/printable.ts";
import { jsonLine, logTo, sayingOnce, textLine } from "../log.ts";

export interface Output {
  log: Log;
  /** For the fits, which repeat a warning once an hour. */
  hourlyLog: Log;
  /** Prints a line for each target whose floor or reason has changed, and each warning when it first appears. */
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
  const logOnce = sayingOnce(log, 5 * MINUTE);
  const last = new Map<string, Pick<Status, "floor" | "reason">>();
  function print(statuses: readonly Status[]): void {
    for (const status of statuses) {
      const { target, at, mode, state, floor, reason, message, warnings } = status;
      const before = last.get(target);
      last.set(target, { floor, reason });
      if (floor !== before?.floor || reason !== before.reason) {
        const text = `${target}  floor ${floor}${mode === "observe" ? " (observe)" : ""}  ${reason}  ${message}`;
        const [level, fields] = [isBroken(status) ? "error" : "info", { target, mode, state, floor, reason }] as const;
        console.log(format === "json" ? jsonLine(level, text, fields) : printable(`${isoTime(at)}  ${text}`));
      }
      for (const warning of warnings) logOnce.warn(warning, { target });
    }
  }
  return { log: logOnce, hourlyLog: sayingOnce(log, 2.5 * HOUR), print, failed: () => failed };
}
