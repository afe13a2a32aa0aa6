import { createHash } from "node:crypto";
import { readdir, statfs } from "node:fs/promises";
import { join } from "node:path";
import PQueue from "p-queue";
import * as z from "zod";
import type { Instant, Seconds } from "../../../series/time.ts";
import { messageOf } from "../../../text/failure.ts";
import { OVERRIDES, openItem, StoreFull } from "../../items.ts";
import { isAtRevision, select } from "../../memory-table.ts";
import type { Clock, Item, ItemQuery, Key, Log, Table } from "../../ports.ts";
import { steadyClock } from "../system-clock.ts";
import { type Line, PartitionLog, type Slot } from "./partition-log.ts";

/** The last bytes of the disk are for conditional writes, so that overrides and ticks outlast all else. */
const RESERVE = 16 * 1024 * 1024;
/** Longer than a tick. The index of a partition that is not used in every tick is not worth its memory. */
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

interface Partition {
  log?: PartitionLog | undefined;
  /** Ends when the last call so far has. */
  last: Promise<unknown>;
  calls: number;
  /** The writes that wait for their turn. They go to disk together. */
  batch?: { writes: Write[]; outcomes: Promise<(boolean | Error)[]> } | undefined;
  idle: NodeJS.Timeout;
}

/** Readable, and yet distinct and short on any file system. */
function fileOf(partition: string): string {
  const digest = createHash("sha256").update(partition).digest("hex").slice(0, 16);
  return `${partition.replace(/[^\w.-]/g, "_").slice(0, 100)}-${digest}${EXTENSION}`;
}

/** A table in a folder, which exists and has no other writer. A write is on disk before it is acknowledged. */
export class FileTable implements Table {
  readonly #folder: string;
  readonly #clock: Pick<Clock, "now">;
  readonly #reserve: number;
  readonly #log: Options["log"];
  #expiryClock: Pick<Clock, "now"> | undefined;
  readonly #partitions = new Map<string, Partition>();
  readonly #disk = new PQueue({ concurrency: FILES_AT_ONCE });

  constructor(folder: string, clock: Pick<Clock, "now">, { reserve = RESERVE, log }: Options = {}) {
    this.#folder = folder;
    this.#clock = clock;
    this.#reserve = reserve;
    this.#log = log;
  }

  #partition(file: string): Partition {
    const partition: Partition = this.#partitions.get(file) ?? {
      last: Promise.resolve(),
      calls: 0,
      idle: setTimeout(() => partition.calls === 0 && this.#partitions.delete(file), INDEX_LIFETIME * 1000).unref(),
    };
    this.#partitions.set(file, partition);
    return partition;
  }

  #full(): StoreFull {
    return new StoreFull(`The store in ${this.#folder} is full. Nothing that it holds is lost. Give it more room`);
  }

  /** Ticks and fits write everything again but the overrides, where a skipped line could lift a suspension. */
  async #open(file: string): Promise<PartitionLog> {
    const path = join(this.#folder, file);
    const log = await PartitionLog.open(path);
    if (log.damaged === 0) return log;
    if (file === fileOf(OVERRIDES)) throw new Error(`${path} is damaged. Mend it, or delete it to lose every override`);
    this.#log?.warn("A file of the store has damaged lines, which are left out", { path, lines: log.damaged });
    return log;
  }

  /** Runs `work` after every earlier call on the file. */
  #inTurn<T>(file: string, work: (log: PartitionLog, partition: Partition) => Promise<T>): Promise<T> {
    const partition = this.#partition(file);
    const run = async (): Promise<T> => {
      try {
        partition.log ??= await this.#open(file);
        return await work(partition.log, partition);
      } catch (error) {
        Object.assign(partition, { log: undefined, batch: undefined });
        if (OUT_OF_ROOM.includes((error as NodeJS.ErrnoException).code ?? "")) throw this.#full();
        throw new Error(`The store: ${messageOf(error)}`, { cause: error });
      } finally {
        partition.calls--;
        partition.idle.refresh();
      }
    };
    partition.calls++;
    const result = partition.last.then(() => this.#disk.add(run));
    partition.last = result.catch(() => {});
    return result;
  }

  #read(partition: string, choose: (slots: ReadonlyMap<string, Slot>) => Slot[]): Promise<Item[]> {
    const read = (): Promise<Item[]> =>
      this.#inTurn(fileOf(partition), async (log) =>
        (await log.read(choose(log.slots))).map(({ body = "", ...rest }) => ({ partition, body, ...rest })),
      );
    // A failure drops the index, so the second read finds its way past damage that came after the file was opened.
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
    const file = fileOf(name);
    const partition = this.#partition(file);
    if (!partition.batch) {
      const writes: Write[] = [];
      const outcomes = this.#inTurn(file, async (log) => {
        if (partition.batch?.writes === writes) partition.batch = undefined;
        const outcomes = await this.#commit(name, log, writes);
        // The writes have landed whatever becomes of this, and a sweep reports a file that cannot be rewritten.
        if (log.needsRewrite()) await this.#rewrite(log, partition).catch(() => {});
        return outcomes;
      });
      partition.batch = { writes, outcomes };
    }
    const { writes, outcomes } = partition.batch;
    const place = writes.push(write) - 1;
    const outcome = (await outcomes)[place];
    if (outcome instanceof Error) throw outcome;
    return outcome === true;
  }

  /** With no `now`, nothing counts as expired. */
  #rewrite(log: PartitionLog, partition: Partition, now: Instant = 0): Promise<void> {
    partition.log = undefined;
    return log.rewrite(now);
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
    await Promise.all([...this.#partitions.values()].map(({ last }) => last));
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
  async sweep(goesOn = (): boolean => true): Promise<void> {
    const now = await this.#advanceExpiry();
    let failure: unknown;
    for (const file of (await readdir(this.#folder)).filter((name) => name.endsWith(EXTENSION))) {
      if (!goesOn()) break;
      await this.#inTurn(file, async (log, partition) => {
        if (log.needsRewrite() || log.hasLapsed(now)) await this.#rewrite(log, partition, now);
        partition.log = undefined;
      }).catch((error) => (failure ??= error));
    }
    if (failure) throw failure;
  }
}
