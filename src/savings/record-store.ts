import * as z from "zod";
import { openItem } from "../platform/items.ts";
import type { ItemTable, Key } from "../platform/ports.ts";
import { pack, unpack } from "../series/packing.ts";
import type { Series } from "../series/series.ts";
import { alignDown, HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import { RECORD_SPAN } from "../status/status.ts";
import type { TargetId } from "../target/target-id.ts";
import { addSnapshot, type ConfigSnapshot, configSnapshotSchema, recordedSettings } from "./config-snapshots.ts";
import { byColumn, COLUMNS, type Column, type TargetRecord } from "./record.ts";
import { putRecorded } from "./recorded-targets.ts";

/** The span of one item. A longer one makes each tick's write dearer, and a shorter one repeats the settings more. */
export const BLOCK: Seconds = 12 * HOUR;
const BLOCK_MINUTES = BLOCK / MINUTE;

/** Demand that is published later than this after a block's end does not reach it. */
const LATE_DEMAND: Seconds = 30 * MINUTE;

/** In characters. In a longer block, a new config snapshot replaces the last one. */
const MAX_BLOCK_LENGTH = 12_000;

interface Scale {
  toCode(value: number): number;
  toValue(code: number): number;
}

const WHOLE: Scale = { toCode: Math.round, toValue: (code) => code };

/** Each code stands for a value `step` (a share) above the code before, so large values stay short. Zero is exact. */
const logarithmic = (step: number, unit: number, round: (value: number) => number): Scale => ({
  toCode: (value) => Math.round(Math.log1p(value / unit) / step),
  toValue: (code) => round(Math.expm1(code * step) * unit),
});

const ONE_AN_HOUR = 1 / HOUR;
const FORECAST = logarithmic(0.04, ONE_AN_HOUR, (rate) => rate);

/** Demand is kept to about 1%, and the forecast and the backlog to about 2%. */
const SCALES: Record<Column, Scale> = {
  demand: logarithmic(0.02, ONE_AN_HOUR, (rate) => rate),
  p50: FORECAST,
  p90: FORECAST,
  leadTime: WHOLE,
  floor: WHOLE,
  replicas: WHOLE,
  ready: WHOLE,
  backlog: logarithmic(0.04, 1, Math.round),
  nodes: { toCode: (nodes) => Math.round(100 * nodes), toValue: (code) => code / 100 },
  poolGpus: WHOLE,
};

const blockSchema = z.object({
  version: z.literal(1),
  setups: z.array(configSnapshotSchema),
  /** The pool under which the target was last listed as recorded, or "" for none. */
  listedIn: z.string().optional(),
  /** The codes of each column, packed. A column that came later than the block is a gap. */
  ...byColumn(() => z.string().default("")),
});

type Block = z.output<typeof blockSchema>;

const EMPTY: Block = { version: 1, setups: [], ...byColumn(() => "") };

const blockKey = (id: TargetId, start: Instant): Key => ({ partition: `record/${id}`, sort: String(start) });

function blocksOver({ from, to }: TimeRange): Instant[] {
  const first = alignDown(from, BLOCK);
  return Array.from({ length: Math.ceil((to - first) / BLOCK) }, (_, index) => first + index * BLOCK);
}

/** What one tick adds. What it leaves out stays as it was recorded, which at first is a gap. */
export interface Entry extends Partial<Record<Exclude<Column, "demand">, number | undefined>> {
  at: Instant;
  /** Recent minutes. Each replaces what an earlier tick saw of it, since a source can publish late. */
  demand?: Series | undefined;
  setup?: Omit<ConfigSnapshot, "from"> | undefined;
}

function pickColumn(entry: Entry, column: Column): Series | undefined {
  if (column === "demand") return entry.demand;
  const value = entry[column];
  return value === undefined ? undefined : { start: entry.at, step: MINUTE, values: Float64Array.of(value) };
}

function withValues(packed: string, start: Instant, { toCode }: Scale, series: Series | undefined): string {
  if (!series) return packed;
  const codes = unpack(packed, BLOCK_MINUTES);
  const offset = Math.floor((series.start - start) / MINUTE);
  const end = Math.min(series.values.length, BLOCK_MINUTES - offset);
  for (let index = Math.max(0, -offset); index < end; index++) {
    const code = toCode(series.values[index] ?? Number.NaN);
    if (Number.isSafeInteger(code) && code >= 0) codes[offset + index] = code;
  }
  return pack(codes);
}

async function addToBlock(table: ItemTable, id: TargetId, start: Instant, entry: Entry): Promise<void> {
  const key = blockKey(id, start);
  const item = await table.get(key);
  const isCurrent = entry.at < start + BLOCK;
  if (!item && !isCurrent) return;
  const block = openItem(blockSchema, item) ?? EMPTY;
  const { setup } = entry;
  const next = setup && { from: alignDown(entry.at, MINUTE), ...setup, settings: recordedSettings(setup.settings) };
  const hasRoom = (item?.body.length ?? 0) < MAX_BLOCK_LENGTH;
  const listedIn = next && isCurrent ? (next.reservation?.pool ?? "") : block.listedIn;
  if (listedIn !== block.listedIn)
    await putRecorded(table, { target: id, pool: listedIn || undefined, to: start + BLOCK });
  const body = JSON.stringify({
    version: 1,
    listedIn,
    setups: next && isCurrent ? addSnapshot(block.setups, next, hasRoom) : block.setups,
    ...byColumn((column) => withValues(block[column], start, SCALES[column], pickColumn(entry, column))),
  });
  if (body !== item?.body) await table.put({ ...key, body, expiresAt: start + BLOCK + RECORD_SPAN });
}

/** Only the tick that holds the lease calls this. A block that is damaged starts afresh. */
export async function addToRecord(table: ItemTable, id: TargetId, entry: Entry): Promise<void> {
  const starts = blocksOver({ from: entry.at - LATE_DEMAND, to: Math.floor(entry.at) + 1 });
  await Promise.all(starts.map((start) => addToBlock(table, id, start, entry)));
}

/** Where the oldest block that is still kept begins. */
export async function findRecordStart(table: ItemTable, id: TargetId): Promise<Instant | undefined> {
  const [first] = await table.query({ partition: blockKey(id, 0).partition, limit: 1 });
  return first && Number(first.sort);
}

/** The minutes that begin within `range`. What was never recorded, or cannot be read, is a gap. */
export async function readRecord(table: ItemTable, id: TargetId, range: TimeRange): Promise<TargetRecord> {
  const start = Math.ceil(range.from / MINUTE) * MINUTE;
  const length = Math.max(0, Math.ceil((range.to - start) / MINUTE));
  const record: TargetRecord = { start, setups: [], ...byColumn(() => new Float64Array(length).fill(Number.NaN)) };
  const starts = blocksOver(range);
  const items = await Promise.all(starts.map((from) => table.get(blockKey(id, from))));
  for (const [index, from] of starts.entries()) {
    const block = openItem(blockSchema, items[index]);
    if (!block) continue;
    const offset = (from - start) / MINUTE;
    for (const column of COLUMNS) {
      const codes = unpack(block[column], BLOCK_MINUTES).subarray(Math.max(0, -offset), Math.max(0, length - offset));
      record[column].set(codes.map(SCALES[column].toValue), Math.min(length, Math.max(0, offset)));
    }
    for (const setup of block.setups) if (setup.from < range.to) record.setups = addSnapshot(record.setups, setup);
  }
  const inForce = record.setups.findLastIndex(({ from }) => from <= start);
  return { ...record, setups: record.setups.slice(Math.max(0, inForce)) };
}
