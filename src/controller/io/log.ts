import type { Log } from "../../platform/ports.ts";
import type { Seconds } from "../../series/time.ts";
import { errorMessage } from "../../text/failure.ts";
import { printable, printableJson } from "../../text/printable.ts";
import { elapsed } from "./election.ts";

type Level = keyof Log;
type Fields = Record<string, unknown>;
type Write = (level: Level, message: string, fields: Fields) => void;

export function logTo(write: Write): Log {
  return {
    info: (message, fields = {}) => write("info", message, fields),
    warn: (message, fields = {}) => write("warn", message, fields),
    error: (message, fields = {}) => write("error", message, fields),
  };
}

export function jsonLine(level: Level, message: string, fields: Fields): string {
  const error = fields.error === undefined ? undefined : errorMessage(fields.error);
  return printableJson({ time: new Date().toISOString(), level, message, ...fields, error });
}

export function textLine(level: Level, message: string, { target, error }: Fields): string {
  const label = { info: undefined, warn: "warning", error: "error" }[level];
  return printable([label, target, message, error && errorMessage(error)].filter(Boolean).join(": "));
}

/** Masks the numbers, so that a warning whose count or duration grows is not taken for a new one. */
function maskNumbers(message: string): string {
  return message.replace(/(\d[\d.:]*[dhms]? ?)+/g, "#");
}

/** Passes on a warning or an error when it begins, and again only if it has been absent for `absence`. */
export function sayingOnce(log: Log, absence: Seconds, now = elapsed): Log {
  /** When each message last occurred, oldest first. */
  const heard = new Map<string, Seconds>();
  return logTo((level, message, fields) => {
    for (const [key, at] of heard) {
      if (now() - at < absence) break;
      heard.delete(key);
    }
    if (level !== "info") {
      const key = JSON.stringify([
        fields.target,
        fields.requestId,
        maskNumbers(`${message} ${errorMessage(fields.error)}`),
      ]);
      const stands = heard.delete(key);
      heard.set(key, now());
      if (stands) return;
    }
    log[level](message, fields);
  });
}
