import * as z from "zod";
import { getField, type Inventory, type KubernetesObject } from "../../target/inventory.ts";
import { KINDS } from "../../target/kinds/registry.ts";
import type { Finding, Path, Problem } from "../finding.ts";
import { objectShape, type Shape, SPECS } from "../keda/specs.ts";
import { meant, recalled } from "../spelling.ts";

/** The most findings for one object, since each one searches for the name that was meant. */
const MAX_REPORTED = 20;

/** Advice that a search for similar names would not find, by the end of the field's path. */
const ADVICE: readonly [RegExp, string][] = [
  [/scaleTargetRef\.deploymentName$/, "That was KEDA 1's name for it: write name."],
  [/scaleTargetRef\.containerName$/, "That was KEDA 1's name for it: write envSourceContainerName."],
  [/(scaleTargetRef|authenticationRef)\.namespace$/, "Remove it. Both objects must be in one namespace."],
  [/^spec\.(scaleType|jobTargetRef)$/, "Only a ScaledJob runs Jobs."],
];

const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step)).join("");
}

function pathsIn(shape: Shape, path: Path = []): Path[] {
  if (shape instanceof z.ZodType) return [];
  if (Array.isArray(shape)) return pathsIn(shape[0], [...path, 0]);
  return Object.entries(shape).flatMap(([name, inner]) => [[...path, name], ...pathsIn(inner, [...path, name])]);
}

function adviceFor(at: Path, siblings: string[], everywhere: readonly Path[]): string | undefined {
  const name = String(at.at(-1));
  const fixed = ADVICE.find(([pattern]) => pattern.test(formatPath(at)))?.[1];
  if (fixed) return fixed;
  const names = everywhere.map((path) => String(path.at(-1)));
  const sibling = recalled(name, siblings);
  if (sibling && (!names.includes(name) || sibling.toLowerCase() === name.toLowerCase())) {
    return `Did you mean ${sibling}?`;
  }
  const intended = recalled(name, names);
  const isInTrigger = at.at(-3) === "triggers";
  if (isInTrigger && !names.includes(name)) return "Move it under the trigger's metadata.";
  if (at.length === 1 && /^(annotations|labels|name|namespace)$/.test(name)) return "Move it under metadata.";
  const homes = everywhere
    .filter((path) => path.at(-1) === intended)
    .map((path) => formatPath(path).replaceAll("[0]", "[]"));
  return homes.length > 0 ? `Move it to ${homes.slice(0, 2).join(" or ")}.` : undefined;
}

function invalid(at: Path, value: unknown, expected: string): Problem {
  // A trigger that is out of place can hold a password.
  const shown = Array.isArray(value) ? "a list" : isMapping(value) ? "a mapping" : JSON.stringify(value)?.slice(0, 60);
  const found = shown ?? "missing";
  const message = `${formatPath(at)} is ${found}, but must be ${expected}. The workload cannot be scaled with this spec.`;
  return { code: "invalid-spec", message, fix: "Correct the field.", at };
}

function* walk(value: unknown, shape: Shape, at: Path, root: Shape): Generator<Problem> {
  if (shape instanceof z.ZodType) {
    const [issue] = shape.safeParse(value).error?.issues ?? [];
    if (issue)
      yield invalid([...at, ...issue.path.map(String)], getField(value, ...issue.path.map(String)), issue.message);
  } else if (value === undefined) return;
  else if (Array.isArray(shape)) {
    if (!Array.isArray(value)) yield invalid(at, value, "a list, with a dash before each entry");
    else for (const [index, item] of value.entries()) yield* walk(item, shape[0], [...at, index], root);
  } else if (isMapping(value)) {
    for (const name of Object.keys(value))
      if (!Object.hasOwn(shape, name)) yield unknownField([...at, name], Object.keys(shape), root);
    for (const [name, inner] of Object.entries(shape)) yield* walk(value[name], inner, [...at, name], root);
  } else yield invalid(at, value, "a mapping of fields");
}

/** A newer release may have more fields, so one that resembles none is only a warning. */
function unknownField(at: Path, siblings: string[], root: Shape): Problem {
  const advice = adviceFor(at, siblings, pathsIn(root));
  return {
    code: "unknown-field",
    severity: advice ? "error" : "warning",
    message: `${formatPath(at)} is an unknown field. The API server refuses it or, under Helm, drops it, so it has no effect.`,
    fix: advice ?? "Remove it, unless a newer release has it.",
    at,
  };
}

/** What the API server would refuse or drop. It needs no valid spec. */
export function checkFields({ kind, apiVersion, source }: KubernetesObject): Problem[] {
  const versions = SPECS.filter((row) => row.kind === kind);
  const row = versions.find((each) => each.apiVersion === apiVersion) ?? versions[0];
  if (!row) return [];
  const problems: Problem[] = [];
  if (apiVersion !== row.apiVersion)
    problems.push(invalid(["apiVersion"], getField(source, "apiVersion"), row.apiVersion));
  const root = objectShape(row.spec);
  for (const problem of walk(source, root, [], root)) if (problems.push(problem) >= MAX_REPORTED) break;
  return problems;
}

/** An autoscaler whose kind is misspelt would otherwise be passed over, as someone else's object. */
export function misspeltKinds({ byKind }: Inventory): Finding[] {
  const known = KINDS.map(({ name }) => name);
  return [...byKind].flatMap(([kind, objects]) => {
    const intended = known.includes(kind) ? undefined : meant(kind, known);
    if (!intended) return [];
    return objects.map((object) => ({
      ...invalid(["kind"], kind, intended),
      severity: "error",
      target: `${object.metadata.namespace}/${object.metadata.name}`,
      object,
    }));
  });
}
