import { formatDuration } from "../series/duration.ts";
import type { Recurrence } from "../series/recurrence.ts";

interface Described {
  kind: string;
  replicas?: number | undefined;
  factor?: number | undefined;
  recurrence?: Recurrence | undefined;
}

/** For a cell of a table, as in `hold 20 for 2h at "0 9 * * *" Europe/Berlin`. */
export function overrideInBrief({ kind, replicas, factor, recurrence }: Described): string {
  const every =
    recurrence && `for ${formatDuration(recurrence.duration)} at "${recurrence.cron}" ${recurrence.timezone}`;
  return [kind, replicas ?? factor, every].filter((word) => word !== undefined).join(" ");
}

/** The role and session of an ARN, which is the part that people know. */
export function callerInBrief(caller: string): string {
  return caller.replace(/^arn:[^/]*\//, "");
}
