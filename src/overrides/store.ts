import * as z from "zod";
import { findExpiry, listScopes, type Override, overrideSchema } from "../floor/override.ts";
import { OVERRIDES, openItem, type Page, type Paging, readPage, replaceItem } from "../platform/items.ts";
import type { Item, ItemTable, Key, StorePorts } from "../platform/ports.ts";
import { Refusal } from "../platform/refusal.ts";
import { HOUR, type Instant, type Seconds } from "../series/time.ts";
import type { TargetId } from "../target/target-id.ts";

/** A target, a namespace as in `media/*`, or `EVERYTHING`. */
export type Scope = TargetId;

/** An override, and the scope that it is stored under. */
export type ScopedOverride = Override & { target: Scope };

/** How long an override is remembered after it is over, so that a late retry does not bring it back. */
export const REMEMBERED_FOR: Seconds = HOUR;

/** Keeps the item within DynamoDB's 400 KB. Only suspensions can reach it, since the write limit stops the others. */
const MAX_REMEMBERED = 120;

/** Overrides that have ended stay in the item until it holds this many entries. */
const KEPT_AFTER_END = 50;

/** One writer wins each round, so 64 concurrent writers all succeed. A scope holds only 50 overrides. */
const MAX_ATTEMPTS = 64;
/** After a conflict, a writer waits for a random part of this, so that fewer collide in the next round. */
const BACKOFF: Seconds = 0.1;

const entrySchema = z.object({
  override: overrideSchema,
  /** A digest of the request. It tells a retry from another request with the same idempotency key. */
  fingerprint: z.string(),
  cancelledAt: z.number().optional(),
  /** The request that last wrote it. If the table's reply is lost, the request can tell that the write was its own. */
  requestId: z.string().optional(),
});

export type Entry = z.infer<typeof entrySchema>;

/** Version 2 has a factor that recurs. A release that knows only version 1 would apply that factor without a break. */
const ledgerSchema = z.object({ version: z.literal([1, 2]), entries: z.array(entrySchema) });

const toKey = (scope: Scope): Key => ({ partition: OVERRIDES, sort: scope });

/** An error, because to read such an item as "no overrides" would silently lift a suspension or drop a hold. */
export class UnreadableOverrides extends Error {
  constructor(scope: Scope) {
    super(`The stored overrides of ${scope} are damaged, or were written by a newer forewarm. They are left as found`);
  }
}

function openEntries(item: Item | undefined): Entry[] {
  if (!item) return [];
  const ledger = openItem(ledgerSchema, item);
  if (!ledger) throw new UnreadableOverrides(item.sort);
  return ledger.entries;
}

function openOverrides(item: Item): ScopedOverride[] {
  const standing = openEntries(item).filter(({ cancelledAt }) => cancelledAt === undefined);
  return standing.map(({ override }) => ({ ...override, target: item.sort }));
}

/** When the override was cancelled, or else when it expires. */
export const endOfEntry = ({ override, cancelledAt }: Entry): Instant => cancelledAt ?? findExpiry(override);

/** Those that are not cancelled, oldest first. Some may have ended: whoever applies one checks its times. */
export async function getOverrides(table: ItemTable, scope: Scope): Promise<ScopedOverride[]> {
  const item = await table.get(toKey(scope));
  return item ? openOverrides(item) : [];
}

/** Those of a scope and of the scopes that hold it, which for a target are its namespace and `EVERYTHING`. */
export async function readOverrides(table: ItemTable, scope: Scope): Promise<ScopedOverride[]> {
  return (await Promise.all(listScopes(scope).map((each) => getOverrides(table, each)))).flat();
}

/** In order of scope. The limit counts scopes, so a page holds all the overrides of each. */
export async function listOverrides(
  table: ItemTable,
  namespace: string | undefined,
  paging: Paging,
): Promise<Page<ScopedOverride>> {
  const query = { partition: OVERRIDES, prefix: namespace && `${namespace}/`, ...paging };
  const { entries, next } = await readPage(table, query, openOverrides);
  return { entries: entries.flat(), next };
}

function remembered(entries: readonly Entry[], now: Instant): Entry[] {
  const isOver = (entry: Entry): boolean => entry.cancelledAt !== undefined || endOfEntry(entry) <= now;
  const lately = entries.filter((entry) => isOver(entry) && now < endOfEntry(entry) + REMEMBERED_FOR);
  const kept = new Set(lately.slice(-MAX_REMEMBERED));
  return entries.filter((entry) => !isOver(entry) || kept.has(entry));
}

/** A wrong clock can make an override look ended. So a write drops ended ones only to make room, oldest first. */
function retained(entries: readonly Entry[], remembered: readonly Entry[]): Entry[] {
  const ended = entries
    .filter((entry) => entry.cancelledAt === undefined && !remembered.includes(entry))
    .sort((a, b) => endOfEntry(b) - endOfEntry(a));
  const kept = new Set([...remembered, ...ended.slice(0, Math.max(0, KEPT_AFTER_END - remembered.length))]);
  return entries.filter((entry) => kept.has(entry));
}

/**
 * Stores the entry that `choose` returns, in place of any with the same id. If another writer got in between, `choose`
 * runs again, so its checks always hold. It returns a stored entry to change nothing. After a failed write it runs once
 * more, because the write may have landed with only its reply lost.
 */
export async function saveEntry(
  { table, clock }: StorePorts,
  scope: Scope,
  now: Instant,
  choose: (entries: readonly Entry[]) => Entry,
): Promise<Entry> {
  let failure: unknown;
  for (let attempt = 0; ; attempt++) {
    const item = await table.get(toKey(scope));
    const all = openEntries(item);
    const stored = remembered(all, now);
    const entry = choose(stored);
    if (stored.includes(entry)) return entry;
    if (failure) throw failure;
    if (attempt === MAX_ATTEMPTS) {
      const message = `The overrides of ${scope} kept changing during the write. Try again`;
      throw new Refusal("too-many-writes", message, { retryAfter: 1 });
    }

    const entries = [...retained(all, stored).filter(({ override }) => override.id !== entry.override.id), entry];
    const version = entries.some(({ override }) => override.kind === "scale" && override.recurrence) ? 2 : 1;
    const next: Item = {
      ...toKey(scope),
      body: JSON.stringify(ledgerSchema.parse({ version, entries })),
      expiresAt: Math.ceil(Math.max(...entries.map(endOfEntry)) + REMEMBERED_FOR),
    };
    try {
      if (await replaceItem(table, item, next)) return entry;
      await clock.sleep(Math.random() * BACKOFF);
    } catch (error) {
      failure = error;
    }
  }
}
