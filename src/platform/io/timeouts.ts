import { DAY, type Seconds, type TimeRange } from "../../series/time.ts";

/** How long a read may take: in one attempt, and in all, with its pages, retries and waits. */
export interface Timeouts {
  attempt: Seconds;
  total: Seconds;
}

export interface Deadlines {
  /** For what a tick reads. It must leave the tick time to act. */
  recent: Timeouts;
  /** For the weeks that a fit reads. */
  history: Timeouts;
}

export const DEADLINES: Deadlines = { recent: { attempt: 4, total: 10 }, history: { attempt: 30, total: 60 } };

export function chooseTimeouts({ from, to }: TimeRange, { recent, history }: Deadlines): Timeouts {
  return to - from > DAY ? history : recent;
}

/** `read` must end when its signal is aborted. */
export function withDeadline<T>(deadline: Seconds, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = AbortSignal.timeout(deadline * 1000);
  return read(signal).catch((error: unknown) => {
    throw signal.aborted ? new Error(`no answer in ${deadline}s`, { cause: error }) : error;
  });
}
