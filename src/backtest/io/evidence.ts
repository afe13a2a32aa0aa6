import { basename } from "node:path";
import type { Command } from "commander";
import { blaming, UsageError } from "../../cli/io/errors.ts";
import { fromManifest, type LoadedTarget } from "../../cli/io/target.ts";
import { MAX_BYTES } from "../../history/limits.ts";
import type { HistoryOptions } from "../../history/readings.ts";
import { endOf, type Series } from "../../series/series.ts";
import { isoTime, type TimeRange } from "../../series/time.ts";
import { MAX_REPLICAS } from "../../target/annotations.ts";
import type { Settings } from "../../target/settings.ts";
import { InvalidInput, inputName, NeedsFlag } from "../../text/input.ts";
import { readText } from "../../text/io/read-text.ts";
import type { BacktestOptions } from "../backtest.ts";
import type { Other } from "../baselines/baselines.ts";
import type { WhatIfName } from "../what-if/names.ts";

/** As many as one chart can tell apart. */
const MAX_COMPARED = 12;

interface Flags extends Pick<HistoryOptions, "dateOrder" | "decimal"> {
  target?: string;
  manifest?: string;
  replicas?: string;
  replicasColumn?: string;
  compare?: string[];
  whatIf?: WhatIfName[];
}

/** A file of replicas has the forms of a history. Its values are levels, which nothing divides by the bucket. */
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
    console.error(`Read the replicas in ${inputName(file)}: ${isoTime(series.start)} to ${isoTime(endOf(series))}.`);
    return series;
  } catch (error) {
    if (!(error instanceof NeedsFlag)) throw error;
    // The reader's own advice names flags that apply to the history, and not to this file.
    const advice = error.flag === "--column" ? ". Choose the replicas with --replicas-column" : "";
    throw new InvalidInput(error.problem + advice);
  }
}

async function readOthers(files: readonly string[]): Promise<Other[]> {
  if (files.length > MAX_COMPARED) throw new UsageError(`--compare takes up to ${MAX_COMPARED} files`);
  const isUnique = new Set(files.map((file) => basename(file))).size === files.length;
  return Promise.all(
    files.map((file) =>
      blaming(`--compare ${inputName(file)}`, async () => {
        const { base, scaling, busyCpu } = (await fromManifest(file, undefined)).settings;
        if (scaling.maxReplicas < 1 || scaling.maxReplicas > MAX_REPLICAS) {
          throw new InvalidInput(
            `its maximum is ${scaling.maxReplicas} replicas, but must be from 1 to ${MAX_REPLICAS}`,
          );
        }
        return { name: isUnique ? basename(inputName(file)) : file, base, scaling, busyCpu };
      }),
    ),
  );
}

/** The real replicas, the other manifests and the rehearsals. `isLive` when the history was read from the target's source. */
export async function loadEvidence(
  command: Command,
  {
    target,
    settings,
    scored,
    isLive,
  }: { target: LoadedTarget | undefined; settings: Settings; scored: TimeRange; isLive: boolean },
): Promise<Pick<BacktestOptions, "replicas" | "compare" | "whatIf">> {
  const flags = command.opts<Flags>();
  const { replicas: file, compare = [], whatIf = [] } = flags;
  const inCluster = flags.manifest === undefined ? target : undefined;
  const watched = isLive ? target : inCluster;
  const live = (): Promise<typeof import("./replicas.ts")> => import("./replicas.ts");
  return {
    compare: await readOthers(compare),
    replicas:
      file === undefined
        ? watched && (await (await live()).fetchReplicas(command, watched, scored))
        : await blaming(`--replicas ${inputName(file)}`, () => readReplicas(file, flags, settings.timezone)),
    whatIf: [...new Set(whatIf)],
  };
}
