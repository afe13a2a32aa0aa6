import * as z from "zod";
import { openItem, replaceItem } from "../platform/items.ts";
import type { Key } from "../platform/ports.ts";
import { startStopwatch } from "../platform/stopwatch.ts";
import type { Instant, Seconds } from "../series/time.ts";
import { errorMessage } from "../text/failure.ts";
import type { Ports } from "./ports.ts";

/** Longer than a tick may work, and shorter than a minute, so a tick that crashes does not block the next. */
const LEASE: Seconds = 55;
/** How long a tick waits for the one under way. A tick of the largest supported fleet takes about this long. */
const ACQUIRE_TIMEOUT: Seconds = 20;
const RETRY: Seconds = 1;
/** The most that two synchronized clocks differ by. */
const CLOCK_SKEW: Seconds = 5;

const KEY: Key = { partition: "lease", sort: "reconcile" };
const leaseSchema = z.object({ version: z.literal(1), holder: z.string(), until: z.number() });

type LeasePorts = Pick<Ports, "table" | "clock" | "log">;

function write({ table }: LeasePorts, holder: string, until: Instant, revision: number | undefined): Promise<boolean> {
  const lease: z.infer<typeof leaseSchema> = { version: 1, holder, until };
  return replaceItem(table, { revision }, { ...KEY, body: JSON.stringify(lease) });
}

/** No tick takes a lease for longer than `LEASE`, so one that ends much later was taken before the clock was set back. */
function hasLapsed(until: Instant, now: Instant): boolean {
  return until <= now || until > now + LEASE + CLOCK_SKEW;
}

/** The revision of the lease once it is ours, or undefined if another tick kept it. */
async function acquire(ports: LeasePorts, holder: string): Promise<number | undefined> {
  const { table, clock } = ports;
  const waited = startStopwatch(clock);
  while (waited() < ACQUIRE_TIMEOUT) {
    const item = await table.get(KEY);
    const lease = openItem(leaseSchema, item);
    // A write that was retried can land and still be reported as lost.
    if (lease?.holder === holder) return item?.revision;
    const free = !lease || hasLapsed(lease.until, clock.now());
    const until = clock.now() + LEASE - waited();
    if (free && (await write(ports, holder, until, item?.revision))) return (item?.revision ?? 0) + 1;
    await clock.sleep(RETRY);
  }
  return undefined;
}

/** Runs `work` while no other tick does. Undefined, with nothing run, if the lease could not be had. */
export async function withLease<T>(ports: LeasePorts, work: () => Promise<T>): Promise<T | undefined> {
  const holder = crypto.randomUUID();
  const revision = await acquire(ports, holder);
  if (revision === undefined) return undefined;
  try {
    return await work();
  } finally {
    await write(ports, holder, 0, revision).catch((error) =>
      ports.log.warn("The lease could not be returned, and will lapse", { error: errorMessage(error) }),
    );
  }
}

/** A separate item from the lease, which is rewritten each tick and may be deleted. */
const WRITER: Key = { partition: "writer", sort: "name" };
const writerSchema = z.object({ version: z.literal(1), name: z.string() });

/** The name under which all who share this table hold floors. Call it under the lease, since the first call generates it. */
export async function getWriter(table: Ports["table"]): Promise<string> {
  const item = await table.get(WRITER);
  const stored = openItem(writerSchema, item);
  if (stored) return stored.name;
  const writer: z.infer<typeof writerSchema> = { version: 1, name: `store-${crypto.randomUUID().slice(0, 8)}` };
  return (await replaceItem(table, item, { ...WRITER, body: JSON.stringify(writer) })) ? writer.name : getWriter(table);
}

/** Deletes the lease of a process that died. Call it only when no other process can use the table. */
export function dropLease(table: Ports["table"]): Promise<void> {
  return table.delete(KEY);
}
