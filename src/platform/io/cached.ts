import { LRUCache } from "lru-cache";
import type { Seconds } from "../../series/time.ts";

export interface Cached<T> {
  /** Gives every caller the same promise until it expires, rejects or is forgotten. */
  read(): Promise<T>;
  /** Makes the next read load the value again, as when a server has refused it. */
  forget(): void;
}

export function cached<T>(lifetime: Seconds, load: () => Promise<T>): Cached<T> {
  const cache: LRUCache<"value", Promise<T>> = new LRUCache({
    max: 1,
    ttl: lifetime * 1000,
    // Credentials expire by the wall clock, which also advances while the process is suspended.
    perf: { now: () => Date.now() },
    memoMethod: () =>
      load().catch((error) => {
        cache.clear();
        throw error;
      }),
  });
  return { read: () => cache.memo("value"), forget: () => cache.clear() };
}
