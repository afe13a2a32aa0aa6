import { type FileHandle, open, readFile, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import type { Instant } from "../../../series/time.ts";
import { isExpired } from "../../memory-table.ts";
import type { Item } from "../../ports.ts";
import { parseStored } from "../../stored.ts";

// One partition is one file of JSON lines: a header, and then each write in order. A line with no body is a deletion.

const headerSchema = z.object({ version: z.literal(1), partition: z.string() });
const newerHeaderSchema = z.object({ version: z.number().gt(1) });
/** Strict, because a line whose "body" key is damaged would otherwise read as a deletion. */
const lineSchema = z.strictObject({
  sort: z.string(),
  body: z.string().optional(),
  revision: z.number().optional(),
  expiresAt: z.number().optional(),
});

export type Line = z.infer<typeof lineSchema>;

/** Where an item's line is. Bodies stay on disk. */
export interface Slot extends Pick<Item, "sort" | "revision" | "expiresAt"> {
  start: number;
  end: number;
}

const NEWLINE = 10;
/** A file is rewritten once it is twice its live lines and this many bytes more. */
const SLACK = 64 * 1024;

const encode = (value: object): Buffer => Buffer.from(`${JSON.stringify(value)}\n`);

async function using<T>(path: string, flags: string, work: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, flags, 0o600);
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}

/** A new name is on disk only once its folder is. Windows cannot sync a folder, and need not. */
async function syncParentFolder(path: string): Promise<void> {
  if (process.platform !== "win32") await using(dirname(path), "r", (folder) => folder.sync());
}

/** The index of one partition's file. Its calls must not overlap, and after one fails it must be opened again. */
export class PartitionLog {
  readonly slots = new Map<string, Slot>();
  readonly #path: string;
  /** The default replaces a damaged header. Only people read the partition's name in it. */
  #header = encode({ version: 1, partition: "" });
  #size = 0;
  /** Whether the file goes on past `#size`, with a write that a crash cut short. It was never acknowledged. */
  #torn = false;
  /** How many lines could not be read, and were skipped. */
  damaged = 0;

  private constructor(path: string) {
    this.#path = path;
  }

  static async open(path: string): Promise<PartitionLog> {
    const log = new PartitionLog(path);
    const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return Buffer.alloc(0);
      throw error;
    });
    for (let end = bytes.indexOf(NEWLINE) + 1; end > 0; end = bytes.indexOf(NEWLINE, end) + 1) {
      const text = bytes.toString("utf8", log.#size, end);
      const line = parseStored(lineSchema, text);
      if (line) log.#index(line, end);
      else if (log.#size > 0) log.damaged++;
      else if (parseStored(newerHeaderSchema, text)) throw new Error(`${path} is from a newer forewarm`);
      else if (parseStored(headerSchema, text)) log.#header = Buffer.from(text);
      else log.damaged++;
      log.#size = end;
    }
    log.#torn = bytes.length > log.#size;
    return log;
  }

  #index({ sort, body, revision, expiresAt }: Line, end: number): void {
    if (body === undefined) this.slots.delete(sort);
    else this.slots.set(sort, { sort, revision, expiresAt, start: this.#size, end });
    this.#size = end;
  }

  async #readBytes(spans: readonly { start: number; end: number }[]): Promise<Buffer[]> {
    if (spans.length === 0) return [];
    const from = spans.reduce((least, { start }) => Math.min(least, start), this.#size);
    const bytes = Buffer.alloc(spans.reduce((most, { end }) => Math.max(most, end), from) - from);
    await using(this.#path, "r", (file) => file.read(bytes, 0, bytes.length, from));
    return spans.map(({ start, end }) => bytes.subarray(start - from, end - from));
  }

  async read(slots: readonly Slot[]): Promise<Line[]> {
    return (await this.#readBytes(slots)).map((bytes, index) => {
      const line = parseStored(lineSchema, bytes.toString());
      if (!line || line.sort !== slots[index]?.sort) throw new Error(`${this.#path} was changed by another program`);
      return line;
    });
  }

  /** Resolves once the lines are on disk. If it rejects, none of them is. */
  async append(partition: string, lines: readonly Line[]): Promise<void> {
    const isNew = this.#size === 0;
    const header = isNew ? encode({ version: 1, partition }) : Buffer.alloc(0);
    const encoded = lines.map((line) => ({ line, bytes: encode(line) }));
    await using(this.#path, "a", async (file) => {
      try {
        if (this.#torn) await file.truncate(this.#size);
        await file.appendFile(Buffer.concat([header, ...encoded.map(({ bytes }) => bytes)]));
        await file.datasync();
      } catch (error) {
        await file.truncate(this.#size);
        throw error;
      }
    });
    if (isNew) {
      await syncParentFolder(this.#path);
      [this.#header, this.#size] = [header, header.length];
    }
    this.#torn = false;
    for (const { line, bytes } of encoded) this.#index(line, this.#size + bytes.length);
  }

  /** Whether a rewrite is worth its cost. */
  needsRewrite(): boolean {
    let live = 0;
    for (const { start, end } of this.slots.values()) live += end - start;
    return this.damaged > 0 || this.#size > 2 * live + SLACK;
  }

  hasLapsed(now: Instant): boolean {
    return this.slots.size === 0 || [...this.slots.values()].some((slot) => isExpired(slot, now));
  }

  /** Replaces the file, in one step, by one without what is overwritten, damaged or expired by `now`. Open it again. */
  async rewrite(now: Instant = 0): Promise<void> {
    const kept = [...this.slots.values()].filter((slot) => !isExpired(slot, now));
    const draft = `${this.#path}.tmp`;
    try {
      if (kept.length === 0) return await rm(this.#path, { force: true });
      const bytes = Buffer.concat([this.#header, ...(await this.#readBytes(kept))]);
      await using(draft, "w", (file) => file.writeFile(bytes).then(() => file.datasync()));
      await rename(draft, this.#path);
      await syncParentFolder(this.#path);
    } finally {
      await rm(draft, { force: true });
    }
  }
}
