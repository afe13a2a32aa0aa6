import { createHash } from "node:crypto";
import { readdir, statfs } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import * as z from "zod";
import type { Instant, Seconds } from "../../../series/time.ts";
import { errorMessage } from "../../../text/failure.ts";
import { OVERRIDES, openItem, StoreFull } from "../../items.ts";
import { isAtRevision, select } from "../../memory-table.ts";
import type { Clock, Item, ItemQuery, ItemTable, Key, Log } from "../../ports.ts";
import { steadyClock } from "../system-clock.ts";
import { type Line, PartitionLog, type Slot } from "./partition-log.ts";

/** Only conditional writes may use the disk's last 16 MiB, so overrides and ticks still work when it is nearly full. */
const RESERVE = 16 * 1024 * 1024;
/** Longer than a tick, so an index stays in memory only while every tick uses it. */
const INDEX_LIFETIME: Seconds = 90;
const FILES_AT_ONCE = 16;
const EXTENSION = ".jsonl";
const OUT_OF_ROOM = ["ENOSPC", "EDQUOT", "EFBIG"];

/** The time up to which the last sweep dropped items. The next process goes on from there, whatever its clock says. */
const SWEPT: Key = { partition: "swept", sort: "until" };
const sweptSchema = z.object({ version: z.literal(1), until: z.number() });

interface Options {
  reserve?: number;
  /** Is told of damaged lines. */
  log?: Pick<Log, "warn">;
}

interface Write {
  line: Line;
  condition?: { revision: number | undefined };
}

/** Writes that wait for the same file. They go to disk together. */
interface Batch {
  writes: Write[];
  outcomes: Promise<(boolean | Error)[]>;
}

/** Readable, and yet distinct and short on any file system. */
function nameFile(partition: string): string {
  const digest = createHash("sha256").update(partition).digest("hex").slice(0, 16);
  return `${partition.replace(/[^\w.-]/g, "_").slice(0, 100)}-${digest}${EXTENSION}`;
}

/** A table in a folder, which exists and has no other writer. A write is on disk before it is acknowledged. */
export class FileTable implements ItemTable {
  readonly #folder: string;
  readonly #clock: Pick<Clock, "now">;
  readonly #reserve: number;
  readonly #log: Options["log"];
  #expiryClock: Pick<Clock, "now"> | undefined;
  readonly #indexes = new LRUCache<string, PartitionLog>({ ttl: INDEX_LIFETIME * 1000, ttlAutopurge: true });
  /** For each file with calls under way, a promise that resolves when the last of them has ended. */
  readonly #lastCalls = new Map<string, Promise<unknown>>();
  readonly #batches = new Map<string, Batch>();
  readonly #disk = new PQueue({ concurrency: FILES_AT_ONCE });

  constructor(folder: string, clock: Pick<Clock, "now">, { reserve = RESERVE, log }: Options = {}) {
    this.#folder = folder;
    this.#clock = clock;
    this.#reserve = reserve;
    this.#log = log;
  }

  #full(): StoreFull {
    return new StoreFull(`The store in ${this.#folder} is full. Nothing that it holds is lost. Give it more room`);
  }

  /** Skips damaged lines, since ticks and fits write them again. Throws for overrides, where a skip could end a suspension. */
  async #open(file: string): Promise<PartitionLog> {
    const path = join(this.#folder, file);
    const log = await PartitionLog.open(path);
    if (log.damaged === 0) return log;
    if (file === nameFile(OVERRIDES))
      throw new Error(`${path} is damaged. Mend it, or delete it to lose every override`);
    this.#log?.warn("A file of the store has damaged lines, which are left out", { path, lines: log.damaged });
    return log;
  }

  /** Runs `work` after every earlier call on the file. */
  #enqueue<T>(file: string, work: (log: PartitionLog) => Promise<T>): Promise<T> {
    const run = async (): Promise<T> => {
      try {
        const log = this.#indexes.get(file) ?? (await this.#open(file));
        this.#indexes.set(file, log);
        return await work(log);
      } catch (error) {
        this.#indexes.delete(file);
        this.#batches.delete(file);
        if (OUT_OF_ROOM.includes((error as NodeJS.ErrnoException).code ?? "")) throw this.#full();
        throw new Error(`The store: ${errorMessage(error)}`, { cause: error });
      }
    };
    const result = Promise.resolve(this.#lastCalls.get(file)).then(() => this.#disk.add(run));
    const forget = (): boolean => this.#lastCalls.get(file) === last && this.#lastCalls.delete(file);
    const last: Promise<unknown> = result.then(forget, forget);
    this.#lastCalls.set(file, last);
    return result;
  }

  #read(partition: string, choose: (slots: ReadonlyMap<string, Slot>) => Slot[]): Promise<Item[]> {
    const read = (): Promise<Item[]> =>
      this.#enqueue(nameFile(partition), async (log) =>
        (await log.read(choose(log.slots))).map(({ body = "", ...rest }) => ({ partition, body, ...rest })),
      );
    // A failure drops the index, so the second read opens the file again and skips any new damage.
    return read().catch(read);
  }

  async #commit(name: string, log: PartitionLog, writes: readonly Write[]): Promise<(boolean | Error)[]> {
    const { bavail, bsize } = await statfs(this.#folder);
    const staged = new Map<string, Line>();
    const outcomes = writes.map(({ line, condition }) => {
      const earlier = staged.get(line.sort);
      const stored = earlier ? (earlier.body === undefined ? undefined : earlier) : log.slots.get(line.sort);
      if (condition && !isAtRevision(stored, condition.revision)) return false;
      if (!condition && line.body !== undefined && bavail * bsize < this.#reserve) return this.#full();
      if (stored || line.body !== undefined) staged.set(line.sort, line);
      return true;
    });
    if (staged.size > 0) await log.append(name, [...staged.values()]);
    return outcomes;
  }

  async #write(name: string, write: Write): Promise<boolean> {
    const file = nameFile(name);
    let batch = this.#batches.get(file);
    if (!batch) {
      const writes: Write[] = [];
      const outcomes = this.#enqueue(file, async (log) => {
        if (this.#batches.get(file)?.writes === writes) this.#batches.delete(file);
        const outcomes = await this.#commit(name, log, writes);
        if (!log.needsRewrite()) return outcomes;
        this.#indexes.delete(file);
        // The writes have landed even if this fails, and a sweep reports a file that cannot be rewritten.
        await log.rewrite().catch(() => {});
        return outcomes;
      });
      batch = { writes, outcomes };
      this.#batches.set(file, batch);
    }
    const { writes, outcomes } = batch;
    const place = writes.push(write) - 1;
    const outcome = (await outcomes)[place];
    if (outcome instanceof Error) throw outcome;
    return outcome === true;
  }

  async get({ partition, sort }: Key): Promise<Item | undefined> {
    return (await this.#read(partition, (slots) => [slots.get(sort) ?? []].flat()))[0];
  }

  query(query: ItemQuery): Promise<Item[]> {
    return this.#read(query.partition, (slots) => select(slots.values(), query));
  }

  async put({ partition, ...line }: Item): Promise<void> {
    await this.#write(partition, { line });
  }

  putIf({ partition, ...line }: Item, revision: number | undefined): Promise<boolean> {
    return this.#write(partition, { line, condition: { revision } });
  }

  async delete({ partition, sort }: Key): Promise<void> {
    await this.#write(partition, { line: { sort } });
  }

  /** Resolves once every call so far has ended. */
  async settle(): Promise<void> {
    await Promise.all(this.#lastCalls.values());
  }

  /** A store that was never swept has nothing to check the clock against, so its first sweep drops nothing. */
  async #advanceExpiry(): Promise<Instant> {
    const swept = openItem(sweptSchema, await this.get(SWEPT));
    const isFirst = !swept && !this.#expiryClock;
    this.#expiryClock ??= steadyClock(this.#clock, swept?.until);
    const until = this.#expiryClock.now();
    // A full disk is when a sweep is most needed.
    await this.put({ ...SWEPT, body: JSON.stringify({ version: 1, until }) }).catch(() => {});
    return isFirst ? 0 : until;
  }

  /** Drops what has expired, one file at a time. It rejects with the first failure, once all were tried. */
  async sweep(shouldRun = (): boolean => true): Promise<void> {
    const now = await this.#advanceExpiry();
    let failure: unknown;
    for (const file of (await readdir(this.#folder)).filter((name) => name.endsWith(EXTENSION))) {
      if (!shouldRun()) break;
      await this.#enqueue(file, async (log) => {
        this.#indexes.delete(file);
        if (log.needsRewrite() || log.hasLapsed(now)) await log.rewrite(now);
      }).catch((error) => (failure ??= error));
    }
    if (failure) throw failure;
  }
}
