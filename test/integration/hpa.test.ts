// The simulator against the real HPA controller. A metrics server hands each HPA the next line of a script at every
// sync, and notes the replicas that it finds. The simulator is given the same script.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:https";
import { afterAll, beforeAll, expect, test } from "vitest";
import { STEP } from "../../src/fleet/requests/queue.ts";
import { ScaledWorkload } from "../../src/fleet/workload.ts";
import { readTarget } from "../../src/target/read-target.ts";
import { type RigCluster, startCluster, WORKLOAD_CONTROLLERS } from "../support/rig/cluster.ts";
import { makeCertificate } from "../support/rig/control-plane.ts";
import { eventually } from "../support/rig/server.ts";

/** The real controller is sped up to a sync every two seconds. */
const SYNC = 2;
const MAX_REPLICAS = 24;
const QUEUE_LENGTH = 5;
const METRICS_API = "external.metrics.k8s.io/v1beta1";

// `spanning(n)` is a duration that covers n syncs. It ends half-way between two, so that jitter cannot move it.
const rules = (spanning, window, policies, selectPolicy = "Max") => ({
  stabilizationWindowSeconds: window && spanning(window),
  selectPolicy,
  policies: policies.map(([type, value, syncs]) => ({ type, value, periodSeconds: spanning(syncs) })),
});
const FAST_UP = [
  ["Pods", 4, 1],
  ["Percent", 100, 1],
];
const FAST_DOWN = [["Percent", 100, 1]];

/** `messages` is the metric at each sync. `floors` sets the minimum after the sync of that number. */
const SCRIPTS = [
  { name: "short-burst-with-no-behavior", messages: [3, 100, 100, 3, 3, 3, 3] },
  {
    name: "burst-and-decay",
    behavior: (spanning) => ({ scaleUp: rules(spanning, 0, FAST_UP), scaleDown: rules(spanning, 3, FAST_DOWN) }),
    messages: [3, 100, 100, 100, 108, 200, 40, 40, 40, 37, 3, 3, 3, 3],
  },
  {
    name: "burst-under-slow-policies",
    behavior: (spanning) => ({
      scaleUp: rules(
        spanning,
        2,
        [
          ["Pods", 3, 2],
          ["Percent", 150, 2],
        ],
        "Min",
      ),
      scaleDown: rules(spanning, 0, [["Percent", 40, 2]]),
    }),
    messages: [3, 60, 60, 60, 60, 60, 60, 60, 3, 3, 3, 3, 3, 3],
  },
  {
    name: "floor-raised-and-lowered",
    behavior: (spanning) => ({
      scaleUp: rules(spanning, 0, [["Pods", 2, 2]]),
      scaleDown: rules(spanning, 3, FAST_DOWN),
    }),
    messages: [3, 3, 80, 80, 3, 3, 3, 30, 3, 3, 3, 3],
    floors: { 1: 10, 7: 1 },
  },
  { name: "floor-with-no-behavior", messages: [3, 3, 3, 3, 3], floors: { 0: 10, 2: 1 } },
];

function simulated({ behavior, messages, floors = {} }) {
  const spec = {
    scaleTargetRef: { name: "worker" },
    minReplicaCount: 1,
    maxReplicaCount: MAX_REPLICAS,
    advanced: { horizontalPodAutoscalerConfig: { behavior: behavior?.((syncs) => syncs * STEP) } },
    triggers: [{ type: "aws-sqs-queue", metadata: { queueLength: String(QUEUE_LENGTH) } }],
  };
  const { settings } = readTarget({ metadata: { namespace: "default", name: "worker" }, spec });
  // With ample capacity and one-second messages, the metric equals the arrivals a second.
  const fleet = new ScaledWorkload({ ...settings, throughput: 1000, serviceTime: 1 }, 0);
  return messages.map((metric, sync) => {
    const found = fleet.replicas;
    fleet.step(metric);
    if (sync in floors) fleet.setMinimum(floors[sync]);
    // The sync that jumps to a floor does not read the metric, so it has no line in the script.
    if (fleet.replicas < floors[sync]) fleet.step(metric);
    return found;
  });
}

let cluster: RigCluster;
let metricsServer: ReturnType<typeof createServer>;
const observed = new Map(SCRIPTS.map(({ name }) => [name, []]));

async function nextMetric({ name, messages, floors = {} }) {
  const seen = observed.get(name);
  const sync = seen.length;
  if (sync < messages.length) {
    seen.push((await cluster.get(`/apis/apps/v1/namespaces/default/deployments/${name}`)).spec.replicas);
  }
  if (sync in floors) {
    const path = `/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/${name}`;
    await cluster.patch(path, { spec: { minReplicas: floors[sync] } });
  }
  const item = { metricName: name, timestamp: new Date().toISOString(), value: String(messages[sync] ?? 1) };
  return { kind: "ExternalMetricValueList", apiVersion: METRICS_API, items: [item] };
}

async function serveMetrics() {
  const { cert, key } = await makeCertificate(cluster.directory, "metrics");
  metricsServer = createServer({ cert: await readFile(cert), key: await readFile(key) }, async (request, response) => {
    const path = request.url.split("?")[0];
    const script = SCRIPTS.find(({ name }) => path.endsWith(`/${name}`));
    const discovery = { kind: "APIResourceList", apiVersion: "v1", groupVersion: METRICS_API, resources: [] };
    const body = script ? await nextMetric(script) : discovery;
    response.writeHead(path.includes(METRICS_API) ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(body));
  });
  await once(metricsServer.listen(0, "127.0.0.1"), "listening");
  await cluster.apply(`
apiVersion: v1
kind: Service
metadata: { name: metrics }
spec: { type: ExternalName, externalName: localhost }
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: v1beta1.external.metrics.k8s.io }
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: { namespace: default, name: metrics, port: ${metricsServer.address().port} }
`);
  await eventually("the metrics API", async () => (await cluster.send("GET", `/apis/${METRICS_API}`)).status === 200);
}

function deploy({ name, behavior }) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "worker", image: "worker" }] } };
  const target = { type: "AverageValue", averageValue: String(QUEUE_LENGTH) };
  return cluster.apply(
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name },
      spec: { selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name },
      spec: {
        scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name },
        maxReplicas: MAX_REPLICAS,
        metrics: [{ type: "External", external: { metric: { name }, target } }],
        behavior: behavior?.((syncs) => (syncs - 0.5) * SYNC),
      },
    },
  );
}

beforeAll(async () => {
  cluster = await startCluster({
    controllers: [...WORKLOAD_CONTROLLERS, "horizontalpodautoscaling"],
    controllerFlags: [`--horizontal-pod-autoscaler-sync-period=${SYNC}s`, "--kube-api-qps=500", "--kube-api-burst=500"],
  });
  await serveMetrics();
  await Promise.all(SCRIPTS.map(deploy));
});

afterAll(async () => {
  await cluster?.stop();
  metricsServer?.close();
});

test.each(SCRIPTS)("the simulator scales as the real HPA does, sync for sync: $name", async (script) => {
  const seen = observed.get(script.name);
  await eventually("the script to end", () => seen.length === script.messages.length);
  expect(simulated(script)).toEqual(seen);
  expect(Math.max(...seen)).toBeGreaterThan(1);
});
