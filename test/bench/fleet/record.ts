import { MemoryTable } from "../../../src/platform/memory-table.ts";
import { addToRecord, BLOCK } from "../../../src/savings/record-store.ts";
import { alignDown, MINUTE } from "../../../src/series/time.ts";
import { seededRandom } from "../../support/random.ts";
import { keyOf } from "./table.ts";
import { idOf } from "./targets.ts";

/** The items of a target's record, each full, weigh as much as this many that are half full. */
export const HALF_BLOCKS_KEPT = 2 * 70;

/** Gives each target the record that the mean tick finds: a block that is half full, here of very noisy minutes. */
export async function recordRows(at: number, targets: Map<number, unknown>) {
  const table = new MemoryTable();
  const random = seededRandom(1);
  const start = alignDown(at, BLOCK);
  for (let time = start; time < start + BLOCK / 2; time += MINUTE) {
    const level = 20 + 10 * random();
    const demand = { start: time, step: MINUTE, values: Float64Array.of(level) };
    await addToRecord(table, "any", {
      at: time,
      demand,
      p50: level,
      p90: 2 * level,
      floor: level,
      replicas: level,
      ready: level,
      backlog: level,
    });
  }
  const { sort, body } = await table.get({ partition: "record/any", sort: String(start) });
  return [...targets.keys()]
    .map((index) => ({ pk: { S: `record/${idOf(index)}` }, sk: { S: sort }, body: { S: body } }))
    .map((row) => [keyOf(row), row]);
}
