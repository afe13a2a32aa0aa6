import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { kubernetesCluster, type Scope } from "../../src/target/io/kubernetes-cluster.ts";
import { identifyTarget } from "../../src/target/kinds/registry.ts";
import type { Workload } from "../../src/target/workload.ts";
import { clusterContract } from "../contract/cluster.ts";
import { scaledObjectPath } from "../support/rig/api-client.ts";
import { type PodStage, type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { configMapGrant, scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";

let rig: RigCluster;
let kubeconfig: string;

beforeAll(async () => {
  rig = await startCluster();
  kubeconfig = await rig.kubeconfig("forewarm");
});
afterAll(() => rig?.stop());

const open = (scope?: Scope, file = kubeconfig) =>
  kubernetesCluster(kubernetesApi(loadKubeConfig(file, undefined)), scope);

async function putPod(namespace: string, name: string, labels: object, stage: PodStage) {
  const spec = { containers: [{ name: "worker", image: "worker" }] };
  await rig.apply({ apiVersion: "v1", kind: "Pod", metadata: { namespace, name, labels }, spec });
  await rig.stagePod(namespace, name, stage);
}

clusterContract(() => ({
  cluster: open(),
  createNamespace: rig.createNamespace,
  putScaledObject: rig.apply,
  putConfigMap: (namespace, name, data) =>
    rig.apply(...configMapGrant(namespace, name, "absent"), {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { namespace, name },
      data,
    }),
  async putWorkload(manifest, readyAt) {
    await rig.apply(manifest);
    await putPod(manifest.metadata.namespace, manifest.metadata.name, manifest.spec.selector.matchLabels, { readyAt });
  },
}));

test("infra/rbac.yaml alone opens no ConfigMap", () =>
  expect(open().configMap("kube-system", "any")).rejects.toThrow("may not get the ConfigMap any"));

describe("a scope", () => {
  const objects = { "east/video": "media", "east/index": "search", "west/audio": "media" };

  beforeAll(async () => {
    await Promise.all(["east", "west"].map(rig.createNamespace));
    await rig.apply(...Object.entries(objects).map(([id, team]) => scaledObjectManifest(id, { labels: { team } })));
  });

  test.each<[Scope, string[]]>([
    [{ namespaces: ["east", "east"] }, ["east/index", "east/video"]],
    [{ labelSelector: "team in (media)" }, ["east/video", "west/audio"]],
    [{ namespaces: ["east", "west"], labelSelector: "team!=media" }, ["east/index"]],
  ])("of %j hides the rest, from a list and from a read", async (scope, visible) => {
    const cluster = open(scope);
    expect((await cluster.objects()).map(identifyTarget)).toEqual(visible);
    for (const id of Object.keys(objects)) expect((await cluster.object(id)) !== undefined).toBe(visible.includes(id));
  });

  test("of some namespaces needs only a RoleBinding in each", async () => {
    const apiGroup = "rbac.authorization.k8s.io";
    await rig.apply({
      apiVersion: `${apiGroup}/v1`,
      kind: "RoleBinding",
      metadata: { namespace: "west", name: "forewarm" },
      roleRef: { apiGroup, kind: "ClusterRole", name: "forewarm" },
      subjects: [{ apiGroup, kind: "Group", name: "strangers" }],
    });
    const file = await rig.kubeconfig("stranger");
    await expect
      .poll(async () => (await open({ namespaces: ["west"] }, file).objects()).map(identifyTarget))
      .toEqual(["west/audio"]);
    await expect(open({}, file).objects()).rejects.toThrow(/403: .*cannot list.*infra\/rbac.yaml/);
  });
});

test("a token that the cluster does not know is blamed on the access entry", async () => {
  const config = loadKubeConfig(kubeconfig, undefined);
  config.users = [{ name: "forewarm", token: "unknown" }];
  await expect(kubernetesCluster(kubernetesApi(config)).objects()).rejects.toThrow(/401: .*access entry/);
});

test("a patch is recorded under the field manager forewarm", async () => {
  await rig.apply(scaledObjectManifest("default/managed"));
  await open().patch("default/managed", {
    metadata: { resourceVersion: undefined, annotations: {} },
    spec: { minReplicaCount: 2 },
  });
  const { metadata } = await rig.get(scaledObjectPath("default/managed"));
  expect(metadata.managedFields).toContainEqual(
    expect.objectContaining({ manager: "forewarm", fieldsV1: { "f:spec": { "f:minReplicaCount": {} } } }),
  );
});

test("pods are found by every kind of selector, with how far each has come", async () => {
  const labels = { app: "picky", tier: "gpu" };
  const manifest = workloadManifest("default/picky");
  manifest.spec.template.metadata.labels = labels;
  const matchExpressions = [
    { key: "app", operator: "In", values: ["picky", "other"] },
    { key: "tier", operator: "Exists" },
    { key: "tier", operator: "NotIn", values: ["cpu"] },
    { key: "canary", operator: "DoesNotExist" },
  ];
  await rig.apply({ ...manifest, spec: { ...manifest.spec, selector: { matchExpressions } } });
  await putPod("default", "cpu", { ...labels, tier: "cpu" }, {});
  await putPod("default", "canary", { ...labels, canary: "yes" }, {});
  await putPod("default", "no-tier", { app: "picky" }, {});
  await putPod("default", "waiting", labels, {});
  await putPod("default", "ready", labels, { scheduledAt: 100, startedAt: 200, readyAt: 300, restarts: 2 });

  const cluster = open();
  const [workload] = await cluster.workloads("default");
  const pods = async () => (await cluster.pods(workload as Workload)).sort((a, b) => a.restarts - b.restarts);
  await expect.poll(pods).toMatchObject([
    { scheduledAt: undefined, startedAt: undefined, readyAt: undefined, restarts: 0, terminating: false },
    { scheduledAt: 100, startedAt: 200, readyAt: 300, restarts: 2, terminating: false },
  ]);
});
