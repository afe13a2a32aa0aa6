import { relative, sep } from "node:path";
import type { Command } from "commander";
import { blaming, UsageError, warn } from "../../cli/io/errors.ts";
import { buildInventory, getField, objectNamed, texts } from "../../target/inventory.ts";
import { type Located, readLocated } from "../../target/io/manifests.ts";
import { isOptedIn } from "../../target/read-target.ts";
import { inputName } from "../../text/input.ts";
import { misspeltKinds } from "../checks/fields.ts";
import { autoscalersIn, diagnose } from "../diagnose.ts";
import { type Examination, type Finding, sortFindings } from "../finding.ts";
import { FORMATS, type Placed } from "../report.ts";

type Sources = Map<unknown, Located & { file: string }>;

export async function runDoctor(files: readonly string[], command: Command): Promise<void> {
  const unused = ["kubeconfig", "context", "namespace", "selector"].find((name) => command.getOptionValue(name));
  if (unused && files.length > 0) throw new UsageError(`--${unused} is for the live cluster, and cannot go with files`);
  const { json, format } = command.opts<{ json?: boolean; format: keyof typeof FORMATS }>();
  const sources = await readSources(files);
  const { checked, findings } = files.length > 0 ? await examineFiles(sources) : await examineLive(command);
  const placed = sortFindings(findings).map((finding) => ({ ...finding, place: findPlace(finding, sources) }));
  console.log(FORMATS[json ? "json" : format](placed, checked));
  if (checked.length === 0 && findings.length === 0)
    warn("no ScaledObject, ScaledJob, HPA or InferenceService was found.");
  if (findings.some(({ severity }) => severity === "error")) process.exitCode = 1;
}

/** Checking files needs neither the AWS SDK nor the Kubernetes client. */
async function examineLive(command: Command): Promise<Examination> {
  const { examineCluster } = await import("./live.ts");
  return examineCluster(command);
}

async function readSources(files: readonly string[]): Promise<Sources> {
  const sources: Sources = new Map();
  for (const file of new Set(files))
    for (const located of await blaming(inputName(file), () => readLocated(file)))
      sources.set(located.manifest, { ...located, file });
  // A failed `helm template` prints nothing, which must not pass for a clean result.
  if (files.length > 0 && sources.size === 0)
    throw new UsageError(`${files.map(inputName).join(", ")}: no Kubernetes object`);
  return sources;
}

async function examineFiles(sources: Sources): Promise<Examination> {
  const inventory = buildInventory([...sources.keys()]);
  const checked = autoscalersIn(inventory);
  const findings = misspeltKinds(inventory);
  for (const object of checked) {
    const own = diagnose(object, inventory);
    findings.push(...own);
    if (!isOptedIn(object)) continue;
    const { dryRun } = await import("./dry-run.ts");
    const readConfigMap = async (name: string): Promise<Record<string, string>> => {
      const found = objectNamed(inventory, { kind: "ConfigMap", name }, object.metadata.namespace);
      if (!found) throw new Error(`The ConfigMap ${name} is not among what was read`);
      return texts.catch({}).parse(getField(found.source, "data"));
    };
    findings.push(...(await dryRun(object, inventory, own, readConfigMap)).findings);
  }
  return { checked, findings };
}

/** Helm's output has other line numbers than its template, so a finding there goes on the template's first line. */
function findPlace({ object, at = [] }: Finding, sources: Sources): Placed["place"] {
  const source = sources.get(object?.source);
  if (source?.file === "-")
    return source.template ? { file: source.template, line: 1 } : { file: "stdin", line: source.lineOf(at) };
  if (!source) return undefined;
  const path = relative(".", source.file);
  return { file: (path.startsWith("..") ? source.file : path).replaceAll(sep, "/"), line: source.lineOf(at) };
}
