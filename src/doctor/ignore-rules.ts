import * as z from "zod";
import { getField, type KubernetesObject } from "../target/inventory.ts";

export const readApiGroup = ({ apiVersion }: KubernetesObject): string => apiVersion.split("/").at(-2) ?? "";

const strings = z.array(z.string()).default([]);
const text = z.string().default("");
const scope = { group: text, kind: text, name: text, namespace: text };

export const argoRules = z
  .array(z.object({ ...scope, jsonPointers: strings, jqPathExpressions: strings, managedFieldsManagers: strings }))
  .default([]);

const fluxTarget = z.object({ ...scope, version: text, labelSelector: text, annotationSelector: text });
export const fluxRules = z.array(z.object({ paths: strings, target: fluxTarget.prefault({}) })).default([]);

/** Undefined when the manifest has no namespace, so that the tool may apply it to any. */
function readWrittenNamespace({ source }: KubernetesObject): string | undefined {
  return z.string().safeParse(getField(source, "metadata", "namespace")).data;
}

/** Whether `value` is these pieces in order, with anything between them. */
function fitsPieces([first = "", ...rest]: string[], value: string): boolean {
  const last = rest.pop();
  if (last === undefined) return value === first;
  if (!value.startsWith(first)) return false;
  let end = first.length;
  for (const piece of rest) {
    const start = value.indexOf(piece, end);
    if (start < 0) return false;
    end = start + piece.length;
  }
  return value.slice(end).endsWith(last);
}

/** Argo CD takes the group and the kind as globs. An absent group is the core group, and not any group. */
export function argoIgnoresField(rules: z.infer<typeof argoRules>, object: KubernetesObject, pointer: string): boolean {
  return rules.some(
    (rule) =>
      fitsPieces(rule.group.split("*"), readApiGroup(object)) &&
      fitsPieces(rule.kind.split("*"), object.kind) &&
      ["", object.metadata.name].includes(rule.name) &&
      ["", readWrittenNamespace(object) ?? rule.namespace].includes(rule.namespace) &&
      (rule.jsonPointers.includes(pointer) ||
        rule.jqPathExpressions.includes(pointer.replaceAll("/", ".")) ||
        rule.managedFieldsManagers.includes(pointer === "/spec/replicas" ? "kube-controller-manager" : "forewarm")),
  );
}

/** Only `|` and `.*` are followed, since running a manifest's own regular expression could take for ever. */
function fitsPattern(pattern: string, value: string | undefined): boolean {
  if (pattern === "" || value === undefined) return true;
  const choices = pattern.replace(/^\((.*)\)$/, "$1").replaceAll("\\.", ".");
  return !/[()[\]]/.test(choices) && choices.split("|").some((choice) => fitsPieces(choice.split(".*"), value));
}

/** Only `KEY=VALUE` terms are followed. */
function fitsSelector(selector: string, values: Readonly<Record<string, string>>): boolean {
  const terms = Object.entries(values).flatMap(([key, value]) => [`${key}=${value}`, `${key}==${value}`]);
  return selector === "" || selector.split(",").every((term) => terms.includes(term.replace(/\s/g, "")));
}

/** Flux takes each part of a target as a regular expression, and an absent one as any. */
export function fluxIgnoresField(rules: z.infer<typeof fluxRules>, object: KubernetesObject, pointer: string): boolean {
  const { name, labels, annotations } = object.metadata;
  return rules.some(
    ({ paths, target }) =>
      paths.includes(pointer) &&
      fitsPattern(target.group, readApiGroup(object)) &&
      fitsPattern(target.version, object.apiVersion.split("/").at(-1)) &&
      fitsPattern(target.kind, object.kind) &&
      fitsPattern(target.name, name) &&
      fitsPattern(target.namespace, readWrittenNamespace(object)) &&
      fitsSelector(target.labelSelector, labels) &&
      fitsSelector(target.annotationSelector, annotations),
  );
}
