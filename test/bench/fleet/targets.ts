import PQueue from "p-queue";
import { dailyCycle, generateDemand, scheduledBatch } from "../../../src/fleet/requests/generated-demand.ts";
import { valueAt } from "../../../src/series/series.ts";
import { alignDown, DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { PREFIX } from "../../../src/target/annotations.ts";
import { subjectOf } from "../../support/fake-cloudwatch.ts";
import { pathOf } from "../../support/rig/api-client.ts";
import { scaledObjectManifest, workloadManifest } from "../../support/rig/manifests.ts";

const THROUGHPUT = 2;
const READY = 4;
const PER_NAMESPACE = 25;
const PER_POOL = 100;
export const POOLS = Array.from({ length: 50 }, (_, pool) => `pool-${pool}=250`).join();

/** Each shape, and its time of day when the peak comes. */
const SHAPES = {
  peaking: [scheduledBatch, 8 * HOUR],
  idle: [scheduledBatch, 11 * HOUR],
  night: [dailyCycle, 3 * HOUR],
};

const annotated = { mode: "active", throughput: String(THROUGHPUT), "service-time": "1s" };
const times = (count: number, kind: object) => Array.from({ length: count }, () => kind);

/** Every twenty targets are one of each of these. */
export const KINDS = [
  ...times(2, { shape: "peaking", annotations: annotated }),
  ...times(2, { shape: "peaking", annotations: annotated, pooled: true }),
  // Their backlogs begin a minute apart, and so one of the five reads its completions in each tick.
  ...[0, 1, 2, 3, 4].map((phase) => ({ shape: "night", annotations: { mode: "active" }, backlog: true, phase })),
  ...times(3, { shape: "night", annotations: { ...annotated, priority: "1" }, pooled: true }),
  ...times(2, { shape: "night", annotations: annotated, starting: true }),
  ...times(2, { shape: "night", annotations: { ...annotated, mode: "observe" } }),
  ...times(4, { shape: "idle", annotations: annotated }),
];

export const nameOf = (index: number) => `worker-${String(index).padStart(4, "0")}`;
const namespaceOf = (index: number) => `team-${Math.floor(index / PER_NAMESPACE)}`;
export const idOf = (index: number) => `${namespaceOf(index)}/${nameOf(index)}`;
export const poolOf = (index: number) => kindOf(index).pooled && `pool-${Math.floor(index / PER_POOL)}`;
export const kindOf = (index: number) => KINDS[index % KINDS.length];
export const indexes = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);

/** The target that a text names, or NaN. */
export const indexIn = (text: string) => Number(/worker-(\d{4})/.exec(text)?.[1]);

/** The fleet's queues: a month of generated demand, with a batch due at `peakAt`. */
export function generateQueues(startAt: number, peakAt: number) {
  const range = { from: alignDown(peakAt, DAY) - 31 * DAY, to: peakAt + HOUR };
  const demand = Object.fromEntries(
    Object.entries(SHAPES).map(([name, [shape, timeOfDay]], seed) => {
      const shifted = (time: number) => shape((time - (peakAt % DAY) + timeOfDay + DAY) % DAY);
      return [name, generateDemand(shifted, range, THROUGHPUT, seed)];
    }),
  );
  const kinds = new WeakMap();
  return {
    valueAt(query, at: number) {
      if (!kinds.has(query)) kinds.set(query, kindOf(indexIn(subjectOf(query))));
      const { MetricName } = query.MetricStat.Metric;
      if (MetricName === "ApproximateAgeOfOldestMessage") return 45;
      if (MetricName === "ApproximateNumberOfMessagesDelayed") return 0;
      if (MetricName === "NumberOfMessagesDeleted") return READY * THROUGHPUT * MINUTE;
      return Math.round(valueAt(demand[kinds.get(query).shape], at) * MINUTE);
    },
    depth(url: string, now: number) {
      const { backlog, phase, shape } = kindOf(indexIn(url));
      if (backlog)
        return now < startAt + phase * MINUTE ? { waiting: 0, inFlight: 0 } : { waiting: 80, inFlight: READY };
      return { waiting: 0, inFlight: shape === "night" ? 2 : 0 };
    },
  };
}

function deploymentOf(index: number) {
  const deployment = workloadManifest(idOf(index), "Deployment", kindOf(index).shape === "night" ? READY : 0);
  Object.assign(deployment.spec.template.spec.containers[0], {
    env: indexes(0, 10).map((each) => ({ name: `SETTING_${each}`, value: "a value of the usual length" })),
    resources: { limits: { "nvidia.com/gpu": 1 } },
    readinessProbe: { exec: { command: ["test", "-f", "/tmp/ready"] } },
  });
  return deployment;
}

export function inParallel<T>(entries: T[], work: (entry: T) => Promise<unknown>) {
  return new PQueue({ concurrency: 16 }).addAll(entries.map((entry) => () => work(entry)));
}

export const create = (cluster, manifest) => cluster.post(pathOf(manifest).replace(/\/[^/]+$/, ""), manifest);

/** Each ScaledObject with its Deployment. No controller runs, so the status is written as one would. */
export async function createTargets(cluster, targets: number[]) {
  await inParallel([...new Set(targets.map(namespaceOf))], cluster.createNamespace);
  await inParallel(targets, async (index) => {
    const { annotations: own, starting } = kindOf(index);
    const all = Object.entries({ ...own, ...(poolOf(index) && { pool: poolOf(index) }) });
    const annotations = Object.fromEntries(all.map(([name, value]) => [PREFIX + name, value]));
    await create(cluster, scaledObjectManifest(idOf(index), { annotations, labels: { app: nameOf(index) } }));
    const deployment = deploymentOf(index);
    await create(cluster, deployment);
    const { replicas, template } = deployment.spec;
    if (replicas === 0) return;
    const status = { replicas, readyReplicas: starting ? 1 : replicas };
    await cluster.patch(`${pathOf(deployment)}/status`, { status });
    // Pods are listed only while some are starting, so no others are made.
    for (const each of starting ? indexes(0, replicas) : []) {
      const [namespace, name] = [namespaceOf(index), `${nameOf(index)}-${each}`];
      const metadata = { ...template.metadata, namespace, name };
      await create(cluster, { apiVersion: "v1", kind: "Pod", metadata, spec: template.spec });
      if (each === 0) await cluster.stagePod(namespace, name, { readyAt: Date.now() / 1000 + 1 });
    }
  });
}
