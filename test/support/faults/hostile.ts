// A tenant that does all that it can to hurt the others, through what it may write in its own namespace.

import { createOverride } from "../../../src/overrides/overrides.ts";
import { DAY } from "../../../src/series/time.ts";
import { putStatus } from "../../../src/status/store.ts";
import { workloadSchema } from "../../../src/target/workload.ts";

export const HOSTILE = "hostile/tenant";

const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "60" } };
const queue = (queueURL) => ({ type: "aws-sqs-queue", metadata: { queueURL, awsRegion: "us-east-1" } });
const forged = (base, floor) => JSON.stringify({ version: 1, base, floor, expiresAt: "2999-01-01T00:00:00Z" });

/** Each is laid over an active member of a pool that asks for all of it. Annotations have no prefix here. */
export const ATTACKS = {
  "the highest priority": { annotations: { priority: "1000000" } },
  "the largest buffer and maximum": { annotations: { buffer: "100000" }, spec: { maxReplicaCount: 2147483647 } },
  "a forged floor that is set aside": {
    annotations: { state: forged(0, 90), "late-cost": "much" },
    spec: { minReplicaCount: 90 },
  },
  "a damaged state": { annotations: { state: "{" }, spec: { minReplicaCount: 90 } },
  "a forged base": { spec: { minReplicaCount: 1 }, forges: true },
  "a thousand GPUs a pod": { gpus: "1k" },
  "35 recurring holds": { holds: 35 },
  "a number of 250,000 digits": { annotations: { "cold-start": "1".repeat(250_000) } },
  "500 triggers": { spec: { triggers: Array.from({ length: 500 }, (_, i) => queue(`jobs-${i}`)) } },
  "a queueURL of 500 kB": { spec: { triggers: [queue("x".repeat(500_000))] } },
  "a query that hangs": { annotations: { demand: "prometheus:main slow" } },
};

export function hostileManifest(id, pool, { annotations, spec }) {
  const [namespace, name] = id.split("/");
  const all = Object.entries({ mode: "active", pool, buffer: "50", ...annotations });
  return {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: {
      namespace,
      name,
      annotations: Object.fromEntries(all.map(([key, text]) => [`forewarm.dev/${key}`, text])),
    },
    spec: { scaleTargetRef: { name }, triggers: [cpu], ...spec },
  };
}

/** Every quarter of an hour, each at a minute and for a length of its own. */
export function recurringHolds(count, now) {
  return Array.from({ length: count }, (_, i) => ({
    kind: "hold",
    replicas: 51 + i,
    recurrence: { cron: `${i % 15}-59/15 * * * *`, timezone: "Asia/Kolkata", duration: 60 * 2 ** (i % 16) },
    from: now - 40 * DAY,
    to: now + 300 * DAY,
    reason: "spite",
  }));
}

export async function addHostile(world, attack) {
  const { gpus = "1", holds = 0 } = attack;
  const manifest = hostileManifest(HOSTILE, "a100", attack);
  const containers = [{ name: "worker", resources: { limits: { "nvidia.com/gpu": gpus } } }];
  const spec = { selector: {}, template: { spec: { containers } } };
  world.cluster.put(manifest);
  world.cluster.putWorkload(workloadSchema.parse({ kind: "Deployment", metadata: manifest.metadata, spec }));
  const at = world.clock.now();
  // The API takes overrides only for a target that has a status.
  const status = { target: HOSTILE, at, state: "at-base", floor: 0, reason: "no-peak", message: "", warnings: [] };
  await putStatus(world.table, { version: 1, ...status });
  for (const [i, request] of recurringHolds(holds, at).entries()) {
    const id = `spite-${i}`;
    await createOverride(world, { scope: HOSTILE, id, caller: "tenant", request, fingerprint: id, requestId: id });
  }
}

/** Claims that the floor which it has now is its own minimum, or more. */
export function forgeBase({ cluster }) {
  const object = cluster.get(HOSTILE);
  const annotations = { ...object.metadata.annotations, "forewarm.dev/state": forged(60, object.spec.minReplicaCount) };
  cluster.put({ ...object, metadata: { ...object.metadata, annotations } });
}
