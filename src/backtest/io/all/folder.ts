import { readdir } from "node:fs/promises";
import { basename, dirname, extname, join, resolve } from "node:path";
import type { Command } from "commander";
import { blaming, UsageError } from "../../../cli/io/errors.ts";
import { readTargetWithWorkload } from "../../../cli/io/target.ts";
import { parseHistory } from "../../../history/history.ts";
import { MAX_BYTES } from "../../../history/limits.ts";
import type { HistoryOptions } from "../../../history/readings.ts";
import { groupBy } from "../../../series/statistics.ts";
import { buildInventory, listObjects } from "../../../target/inventory.ts";
import { type Manifest, readManifests } from "../../../target/io/manifests.ts";
import type { TargetObject } from "../../../target/kinds/kind.ts";
import { identifyTarget, KINDS } from "../../../target/kinds/registry.ts";
import { weighsTokens } from "../../../target/metrics/source.ts";
import { withoutCopies } from "../../../target/read-target.ts";
import { type Workload, workloadSchema } from "../../../target/workload.ts";
import { errorMessage } from "../../../text/failure.ts";
import { InvalidInput } from "../../../text/input.ts";
import { readText } from "../../../text/io/read-text.ts";
import type { Skipped } from "../../report/ranking.ts";
import { readReplicas } from "../evidence.ts";
import { type Fleet, type Loaded, readCandidateSettings } from "./candidate.ts";

/** Enough for several files for each target of the largest fleet. A folder with more is probably the wrong one. */
const MAX_FILES = 20_000;

const MANIFEST = /\.ya?ml$/i;
const HISTORY = /\.(csv|tsv|txt|json|jsonl|ndjson)$/i;
const REPLICAS = ".replicas";

interface Found {
  object: TargetObject;
  /** From the folder. */
  file: string;
}

/** Their paths from `folder`, in order. Hidden files, and links to folders, are passed over. */
async function filesIn(folder: string): Promise<string[]> {
  const files: string[] = [];
  const folders = [""];
  for (const inner of folders) {
    for (const entry of await readdir(join(folder, inner), { withFileTypes: true })) {
      if (!entry.name.startsWith(".")) (entry.isDirectory() ? folders : files).push(join(inner, entry.name));
    }
    if (files.length + folders.length > MAX_FILES) throw new Error(`it holds more than ${MAX_FILES} files`);
  }
  return files.sort();
}

const dropExtension = (file: string): string => file.slice(0, -extname(file).length);

/** The ways in which a file can be named after a target, the most exact first. Each tests a path with no extension. */
function listNamings({ object, file }: Found, all: readonly Found[]): ((stem: string) => boolean)[] {
  const { namespace, name } = object.metadata;
  const isAlone = (isBeside: (other: Found) => boolean): boolean => all.filter(isBeside).length === 1;
  const isNear = (path: string): boolean => dirname(path) === dirname(file);
  const hasName = (other: Found): boolean => other.object.metadata.name === name;
  return [
    (stem) =>
      basename(stem) === `${namespace}_${name}` || (basename(stem) === name && basename(dirname(stem)) === namespace),
    (stem) => basename(stem) === name && isNear(stem) && isAlone((other) => hasName(other) && isNear(other.file)),
    (stem) => basename(stem) === name && isAlone(hasName),
    (stem) => stem === dropExtension(file) && isAlone((other) => other.file === file),
    (stem) => basename(stem) === "history" && isNear(stem) && isAlone((other) => isNear(other.file)),
  ];
}

function findHistories(found: Found, all: readonly Found[], files: readonly string[]): string[] {
  const matches = listNamings(found, all).map((isNamed) => files.filter((file) => isNamed(dropExtension(file))));
  return matches.find(({ length }) => length > 0) ?? [];
}

/** NAME.replicas.csv beside NAME.csv, or replicas.csv beside history.csv. */
function replicasBeside(history: string, files: readonly string[]): string | undefined {
  const stem = dropExtension(history);
  const stems = [stem + REPLICAS, ...(basename(stem) === "history" ? [join(dirname(stem), "replicas")] : [])];
  return files.find((file) => stems.includes(dropExtension(file)));
}

interface Sources {
  folder: string;
  workloads: readonly Workload[];
  histories: readonly string[];
  replicas: string | undefined;
}

async function load(
  command: Command,
  object: TargetObject,
  { folder, workloads, histories, replicas }: Sources,
): Promise<Loaded> {
  const target = readTargetWithWorkload(object, workloads);
  const [file, ...others] = histories;
  if (!file) throw new InvalidInput(`it has no history. Put one in ${target.namespace}_${object.metadata.name}.csv`);
  if (others.length > 0) throw new InvalidInput(`it has several histories: ${histories.join(", ")}`);
  const given = readCandidateSettings(command, target);
  const { timezone } = given.settings;
  const flags = command.opts<Partial<HistoryOptions>>();
  const weigh = weighsTokens(target.demand) ? "tokens" : flags.weigh;
  const { series, warnings } = await blaming(file, async () =>
    parseHistory(await readText(join(folder, file), MAX_BYTES), { ...flags, timezone, weigh }),
  );
  return {
    target,
    ...given,
    history: series,
    replicas:
      replicas === undefined
        ? undefined
        : await blaming(replicas, () => readReplicas(join(folder, replicas), command.opts(), timezone)),
    notes: warnings.map((warning) => `${file}: ${warning}`),
  };
}

/** Every autoscaler in the folder's YAML, each with the history that is named after it. */
export async function fleetInFolder(folder: string, command: Command): Promise<Fleet> {
  const files = await filesIn(folder).catch((error) => {
    throw new UsageError(
      `--all needs a folder of manifests and histories, and ${folder} cannot be read: ${errorMessage(error)}`,
    );
  });
  const skipped: Skipped[] = [];
  const workloads: Workload[] = [];
  const everywhere: Found[] = [];
  for (const file of files.filter((each) => MANIFEST.test(each))) {
    const manifests: Manifest[] = await readManifests(join(folder, file)).catch((error) => {
      skipped.push({ name: file, why: errorMessage(error) });
      return [];
    });
    workloads.push(...manifests.flatMap((manifest) => workloadSchema.safeParse(manifest).data ?? []));
    const inventory = buildInventory(manifests);
    everywhere.push(...KINDS.flatMap(({ name }) => listObjects(inventory, name)).map((object) => ({ object, file })));
  }

  const originals = new Set(withoutCopies(everywhere.map(({ object }) => object)));
  const byId = groupBy(
    everywhere.filter(({ object }) => originals.has(object)),
    ({ object }) => identifyTarget(object),
  );
  const all = [...byId.values()].flatMap((twins) => twins.slice(0, 1));
  const unused = new Set(files.filter((file) => HISTORY.test(file)));
  const data = [...unused];
  const { namespace: namespaces } = command.opts<{ namespace?: string[] }>();
  const candidates = all.flatMap((found) => {
    const id = identifyTarget(found.object);
    const histories = findHistories(found, all, data);
    const replicas = histories[0] && replicasBeside(histories[0], data);
    for (const file of [...histories, replicas ?? ""]) unused.delete(file);
    if (namespaces?.includes(found.object.metadata.namespace) === false) return [];
    const places = byId.get(id)?.map(({ file }) => file) ?? [];
    if (places.length === 1)
      return [{ id, load: () => load(command, found.object, { folder, workloads, histories, replicas }) }];
    skipped.push({ name: id, why: `it is defined more than once: ${places.join(", ")}` });
    return [];
  });
  for (const name of unused) skipped.push({ name, why: "it is named after no one target in the folder's YAML" });
  return { name: basename(resolve(folder)), candidates, skipped };
}
