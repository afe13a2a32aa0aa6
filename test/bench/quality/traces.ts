import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseHistory } from "../../../src/history/history.ts";
import { MAX_BYTES } from "../../../src/history/limits.ts";
import type { Series } from "../../../src/series/series.ts";
import { readText } from "../../../src/text/io/read-text.ts";

export interface Trace {
  name: string;
  history: Series;
}

/** Every CSV file in `folder` and below it, in the order of their names. */
export async function readTraces(folder: string): Promise<Trace[]> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => /\.csv$/i.test(name));
  if (names.length === 0) throw new Error(`${folder} holds no CSV file`);
  const traces = [];
  for (const name of names.sort()) {
    try {
      const text = await readText(join(folder, name), MAX_BYTES);
      traces.push({ name, history: parseHistory(text, { timezone: "UTC" }).series });
    } catch (error) {
      throw new Error(`${name}: ${error.message}`);
    }
  }
  return traces;
}
