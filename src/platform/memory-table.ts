import { HOUR, type Instant, type Seconds } from "../series/time.ts";
import type { Clock, Item, ItemQuery, ItemTable, Key } from "./ports.ts";

/** How often a table looks for items that have expired. Like DynamoDB, it returns them until then. */
const SWEEP_EVERY: Seconds = HOUR;

/** Those of a partition's items that a query asks for, in its order. */
export function select<T extends { sort: string }>(items: Iterable<T>, query: ItemQuery): T[] {
  const { prefix = "", after, descending, limit } = query;
  const isPast = (a: string, b: string): boolean => (descending ? a < b : a > b);
  return [...items]
    .filter(({ sort }) => sort.startsWith(prefix) && (after === undefined || isPast(sort, after)))
    .sort((a, b) => (isPast(a.sort, b.sort) ? 1 : -1))
    .slice(0, limit);
}

/** The condition of `putIf`. */
export function isAtRevision(stored: Pick<Item, "revision"> | undefined, revision: number | undefined): boolean {
  return revision === undefined ? stored === undefined : stored?.revision === revision;
}

export function isExpired({ expiresAt }: Pick<Item, "expiresAt">, now: Instant): boolean {
  return expiresAt !== undefined && expiresAt < now;
}

/** A table that lasts as long as the process. Its items expire by `clock`, and with none they never do. */
export class MemoryTable implements ItemTable {
  readonly #partitions = new Map<string, Map<string, Item>>();
  readonly #clock: Pick<Clock, "now"> | undefined;
  #sweptAt: Instant = 0;

  constructor(clock?: Pick<Clock, "now">) {
    this.#clock = clock;
  }

  #sweep(now: Instant): void {
    if (Math.abs(now - this.#sweptAt) < SWEEP_EVERY) return;
    this.#sweptAt = now;
    for (const [partition, items] of this.#partitions) {
      for (const [sort, item] of items) if (isExpired(item, now)) items.delete(sort);
      if (items.size === 0) this.#partitions.delete(partition);
    }
  }

  async get({ partition, sort }: Key): Promise<Item | undefined> {
    return this.#partitions.get(partition)?.get(sort);
  }

  async put(item: Item): Promise<void> {
    if (this.#clock) this.#sweep(this.#clock.now());
    const items = this.#partitions.get(item.partition) ?? new Map<string, Item>();
    this.#partitions.set(item.partition, items.set(item.sort, { ...item }));
  }

  async putIf(item: Item, revision: number | undefined): Promise<boolean> {
    const expected = isAtRevision(this.#partitions.get(item.partition)?.get(item.sort), revision);
    if (expected) await this.put(item);
    return expected;
  }

  async delete({ partition, sort }: Key): Promise<void> {
    this.#partitions.get(partition)?.delete(sort);
  }

  async query(query: ItemQuery): Promise<Item[]> {
    return select(this.#partitions.get(query.partition)?.values() ?? [], query);
  }
}
