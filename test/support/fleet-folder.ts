import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { exampleObject } from "../../src/demo/example-object.ts";
import { generateDemand, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { DAY } from "../../src/series/time.ts";
import { csvOf, START } from "./backtests.ts";

const WAITING = {
  type: "prometheus",
  metadata: { serverAddress: "http://prometheus:9090", query: "sum(vllm:num_requests_waiting)", threshold: "5" },
};

/** A ScaledObject that is not opted in, as YAML. */
export function manifestOf(name, { namespace = "media", annotations = {}, isModelServer = false, spec = {} } = {}) {
  const own = isModelServer
    ? { demand: `vllm:main{model_name=${name}}`, throughput: "1", "service-time": "8s" }
    : { throughput: "0.1" };
  const { metadata, spec: rest } = exampleObject({
    namespace,
    name,
    annotations: { price: "4", "cold-start": "5m", ...own, ...annotations },
    queueLength: 1,
    spec: { ...(isModelServer && { minReplicaCount: 1, triggers: [WAITING] }), ...spec },
  });
  return stringify({ apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", metadata, spec: rest });
}

/** NAME.yaml, and generated demand in NAME.csv. */
export function writeTarget(folder, name, { shape = scheduledBatch, days = 3, seed = 1, ...object } = {}) {
  const history = generateDemand(shape, { from: START, to: START + days * DAY }, object.isModelServer ? 1 : 0.1, seed);
  writeFileSync(join(folder, `${name}.yaml`), manifestOf(name, object));
  writeFileSync(join(folder, `${name}.csv`), csvOf(history));
}
