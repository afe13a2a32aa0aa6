import { join } from "node:path";
import { lock } from "proper-lockfile";
import type { Seconds } from "../../series/time.ts";

/** A period in which one process alone may write. */
export interface Term {
  /** Once false, it stays false. Check it before each write: a process that was frozen gets no notice of losing the lead. */
  holds(): boolean;
  release(): Promise<void>;
}

export interface Standby {
  /** Completes "Standing by, because ...". */
  because: string;
  /** Where its API is, if it says. */
  address?: string | undefined;
}

/** One attempt to lead. */
export type Election = () => Promise<Term | Standby>;

/** Monotonic time, which setting the system clock does not change. */
export const elapsed = (): Seconds => performance.now() / 1000;

/** Always leads. It is for a store in memory, and for DynamoDB, where the tick's own lease keeps writers apart. */
export const unopposed: Election = async () => ({ holds: () => true, release: async () => {} });

/** How long the lock of a process that was killed stands. */
export const LOCK_LIFETIME: Seconds = 10;

/** Whoever holds the lock in a store's folder leads. */
export function folderElection(folder: string): Election {
  return async () => {
    let held = true;
    const options = { lockfilePath: join(folder, "lock"), stale: LOCK_LIFETIME * 1000, update: 2000 };
    try {
      const unlock = await lock(folder, { ...options, onCompromised: () => (held = false) });
      return { holds: () => held, release: async () => (held ? unlock() : undefined) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      return { because: `another forewarm run holds ${folder}, or was killed in the last ${LOCK_LIFETIME}s` };
    }
  };
}
