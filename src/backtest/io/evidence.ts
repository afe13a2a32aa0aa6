import { basename } from "node:path";
import { blaming, UsageError } from "../../cli/io/errors.ts";
import { fromManifest } from "../../cli/io/target.ts";
import { MAX_BYTES } from "../../history/limits.ts";
import { type Series, seriesEnd } from "../../series/series.ts";
import { isoTime } from "../../series/time.ts";
import { MAX_REPLICAS } from "../../target/annotations.ts";
import { InvalidInput, inputName, NeedsFlag } from "../../text/input.ts";
import { readText } from "../../text/io/read-text.ts";
import type { OtherManifest } from "../baselines/baselines.ts";
import { canSimulate, type Flags } from "./settings.ts";

/** As many as one chart can tell apart. */
const MAX_COMPARED = 12;

/** Reads replica counts from any format that a history may have. The values are not divided by the bucket's length. */
export async function readReplicas(
  file: string,
  { replicasColumn, dateOrder, decimal }: Flags,
  timezone: string,
): Promise<Series> {
  const { parseHistory } = await import("../../history/history.ts");
  const given = { column: replicasColumn, dateOrder, decimal };
  const options = { ...given, timezone, unit: "per-second", duplicates: "max", badValues: "gap" } as const;
  const text = await readText(file, MAX_BYTES);
  try {
    const { series } = parseHistory(text, options);
    console.error(
      `Read the replicas in ${inputName(file)}: ${isoTime(series.start)} to ${isoTime(seriesEnd(series))}.`,
    );
    return series;
  } catch (error) {
    if (!(error instanceof NeedsFlag)) throw error;
    // The reader's own advice names flags that apply to the history, and not to this file.
    const advice = error.flag === "--column" ? ". Choose the replicas with --replicas-column" : "";
    throw new InvalidInput(error.problem + advice);
  }
}

export async function readOthers(files: readonly string[]): Promise<OtherManifest[]> {
  if (files.length > MAX_COMPARED) throw new UsageError(`--compare takes up to ${MAX_COMPARED} files`);
  const isUnique = new Set(files.map((file) => basename(file))).size === files.length;
  return Promise.all(
    files.map((file) =>
      blaming(`--compare ${inputName(file)}`, async () => {
        const { base, scaling, busyCpu } = (await fromManifest(file, undefined)).settings;
        if (!canSimulate(scaling)) {
          throw new InvalidInput(
            `its maximum is ${scaling.maxReplicas} replicas, but must be from 1 to ${MAX_REPLICAS}`,
          );
        }
        return { name: isUnique ? basename(inputName(file)) : file, base, scaling, busyCpu };
      }),
    ),
  );
}
