import { readFileSync } from "node:fs";
import { autoscalersIn, diagnose } from "../../src/doctor/diagnose.ts";
import { buildInventory } from "../../src/target/inventory.ts";
import { parseManifests } from "../../src/target/io/manifests.ts";

const examples = new Map();

export function example(name) {
  if (!examples.has(name)) examples.set(name, parseManifests(readFileSync(`infra/examples/${name}.yaml`, "utf8")));
  return structuredClone(examples.get(name));
}

export function diagnoseAll(objects, listed = undefined) {
  const inventory = buildInventory(objects, listed);
  return autoscalersIn(inventory).flatMap((object) => diagnose(object, inventory));
}

/** The findings for an example, after `change` has been made to it. */
export function findings(name, change = () => {}, listed = undefined) {
  const all = example(name);
  const [{ metadata, spec }] = all;
  const workload = all.find(({ kind }) => kind === "Deployment");
  const pod = workload.spec.template.spec;
  change({ all, metadata, spec, workload, pod, annotations: metadata.annotations, trigger: spec.triggers[0] });
  return diagnoseAll(all, listed);
}

export const sqs = (change, listed) => findings("sqs-worker", change, listed);
export const vllm = (change, listed) => findings("vllm", change, listed);
export const codes = (found) => found.map(({ severity, code }) => `${severity} ${code}`);

export const prometheus = (query, more = {}, metadata = {}) => ({
  type: "prometheus",
  metadata: { serverAddress: "http://prometheus:9090", query, threshold: "5", ignoreNullValues: "false", ...metadata },
  ...more,
});
