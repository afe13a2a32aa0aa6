import type { Instant, Seconds } from "../series/time.ts";

// Use cases call a port once for each target, many targets at a time. An adapter may batch calls that are made
// together. It holds no policy, gives every call a deadline, and rejects with a message that names the dependency.

export interface Key {
  partition: string;
  sort: string;
}

export interface Item extends Key {
  /** Versioned JSON. */
  body: string;
  /** Counts the item's conditional writes. */
  revision?: number | undefined;
  /** The table may drop the item after this, but can take days to. */
  expiresAt?: Instant | undefined;
}

export interface ItemQuery {
  partition: string;
  /** Only sort keys that begin with this. */
  prefix?: string | undefined;
  /** Only items past this sort key, in the order of the query. */
  after?: string | undefined;
  descending?: boolean | undefined;
  /** All of them when absent. */
  limit?: number | undefined;
}

/** A read sees every write that was acknowledged before it. */
export interface ItemTable {
  get(key: Key): Promise<Item | undefined>;
  put(item: Item): Promise<void>;
  /** Writes only if the stored revision is `revision`, or if there is no item and it is undefined. */
  putIf(item: Item, revision: number | undefined): Promise<boolean>;
  delete(key: Key): Promise<void>;
  query(query: ItemQuery): Promise<Item[]>;
}

export interface Clock {
  now(): Instant;
  sleep(duration: Seconds): Promise<void>;
  /** Calls `ring` once `duration` has passed, unless the function that it gives is called first. */
  setAlarm(duration: Seconds, ring: () => void): () => void;
}

export interface Log {
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
  error(message: string, fields?: Record<string, unknown>): void;
}

export interface StorePorts {
  table: ItemTable;
  clock: Clock;
}
