// A workload's pods, under the real Deployment, ReplicaSet and StatefulSet controllers.
import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { applyMeasurements, measure, NO_MEASUREMENTS } from "../../src/calibrate/live/measure.ts";
import { measureStarts } from "../../src/calibrate/live/pod-start.ts";
import { reconcile } from "../../src/controller/tick/reconcile.ts";
import { MemoryDemand } from "../../src/demand/memory-demand.ts";
import { World } from "../../src/demo/world.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { release } from "../../src/release/release.ts";
import { fromIsoTime } from "../../src/series/time.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { readDemand } from "../../src/target/metrics/read-demand.ts";
import { readTarget } from "../../src/target/read-target.ts";
import { apiClient, scaledObjectPath } from "../support/rig/api-client.ts";
import { applyChart, renderChart, tokenOf } from "../support/rig/chart.ts";
import { type RigCluster, startCluster, WORKLOAD_CONTROLLERS } from "../support/rig/cluster.ts";
import { scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";
import { eventually } from "../support/rig/server.ts";
import { TODAY } from "../support/scenario.ts";

let rig: RigCluster;
beforeAll(async () => {
  rig = await startCluster({ controllers: WORKLOAD_CONTROLLERS });
});
afterAll(() => rig.stop());

test.each(["Deployment", "StatefulSet"])("the cold start of a %s is measured from its pods", async (kind) => {
  const name = kind.toLowerCase();
  const manifest = workloadManifest(`default/${name}`, kind, 4);
  const together = kind === "StatefulSet" ? { podManagementPolicy: "Parallel" } : {};
  await rig.apply({ ...manifest, spec: { ...manifest.spec, ...together } });
  const pods: { metadata: { name: string; creationTimestamp: string } }[] = await eventually("four pods", async () => {
    const { items } = await rig.get(`/api/v1/namespaces/default/pods?labelSelector=app=${name}`);
    return items.length === 4 && items;
  });
  const created = pods.map(({ metadata }) => fromIsoTime(metadata.creationTimestamp));

  /** Times are seconds after the pod's creation, which cannot be back-dated. */
  function stage(index: number, [scheduled, started, ready]: number[], restarts = 0) {
    const at = (after?: number) => (after === undefined ? undefined : (created[index] ?? 0) + after);
    const times = { scheduledAt: at(scheduled), startedAt: at(started), readyAt: at(ready) };
    return rig.stagePod("default", pods[index]?.metadata.name ?? "", { ...times, restarts });
  }

  const cluster = kubernetesCluster(kubernetesApi(loadKubeConfig(await rig.kubeconfig("forewarm"), undefined), 60));
  const target = readTarget(scaledObjectManifest(`default/${name}`));
  const workloadWith = (ready: number) =>
    eventually(`${ready} ready replicas`, async () =>
      (await cluster.workloads("default")).find(
        ({ metadata, status }) => metadata.name === name && status.replicas === 4 && status.readyReplicas === ready,
      ),
    );
  let previous = NO_MEASUREMENTS;
  async function tick(after: number, ready: number) {
    const now = Math.max(...created) + after;
    const input = { target, workload: await workloadWith(ready), source: readDemand("sqs:jobs"), depth: undefined };
    const ports = { cluster, demand: new MemoryDemand() };
    const { measurements, coldStarts, warnings } = await measure(ports, { ...input, previous, metricDelay: 120, now });
    previous = measurements;
    return {
      sampled: coldStarts.sort(),
      coldStart: applyMeasurements(target, measurements, undefined, now).settings.coldStart,
      warnings,
    };
  }

  expect(await tick(10, 0)).toEqual({ sampled: [], coldStart: 300, warnings: [] });

  await stage(0, [0, 5, 70]);
  expect(await tick(80, 1)).toMatchObject({ sampled: [70], coldStart: 300 });
  expect((await tick(400, 1)).coldStart).toBeGreaterThanOrEqual(400);

  await Promise.all([stage(1, [90, 300, 410]), stage(2, [95, 320, 430]), stage(3, [95, 400, 450], 1)]);
  expect(await tick(460, 4)).toMatchObject({ sampled: [410, 430], coldStart: 430 });
  const phases = { total: 410, waitingForNode: 90, starting: 210, loading: 110, newNode: true };
  expect(measureStarts(await cluster.pods(await workloadWith(4)))).toContainEqual(phases);

  await stage(1, [90, 300]);
  expect(await tick(600, 3)).toMatchObject({ sampled: [], coldStart: 430 });
  await stage(1, [90, 300, 650]);
  expect(await tick(660, 4)).toEqual({ sampled: [], coldStart: 430, warnings: [] });
});

describe("scale-in by the node", () => {
  const COST = "controller.kubernetes.io/pod-deletion-cost";
  const PODS = "/api/v1/namespaces/default/pods";
  const SCALE_IN = { "forewarm.dev/mode": "active", "forewarm.dev/scale-in": "emptiest-node" };
  const containers = [{ name: "model", image: "model", resources: { limits: { "nvidia.com/gpu": "2" } } }];
  const world = new World(TODAY);
  let ports: Parameters<typeof reconcile>[0];

  const podsOf = async (name: string) =>
    (await rig.get(`${PODS}?labelSelector=app=${name}`)).items.filter(({ metadata }) => !metadata.deletionTimestamp);
  const costsOf = async (name: string) =>
    (await podsOf(name)).flatMap(({ metadata }) => metadata.annotations?.[COST] ?? []);
  const annotate = (name: string, annotations: object) =>
    rig.patch(scaledObjectPath(`default/${name}`), { metadata: { annotations } });
  const tick = () => {
    world.clock.time += 360;
    return reconcile(ports, world.config);
  };
  const tickUntil = (name: string, costs: number) =>
    expect.poll(() => tick().then(() => costsOf(name)), { timeout: 20_000 }).toHaveLength(costs);

  /** A Deployment with one Ready pod for each letter of `nodes`, on the node of that name. */
  async function deploy(name: string, nodes: string) {
    const manifest = workloadManifest(`default/${name}`, "Deployment", nodes.length);
    manifest.spec.template.spec.containers = containers;
    await rig.apply(manifest);
    const pods = await eventually("its pods", () => podsOf(name).then((all) => all.length === nodes.length && all));
    const placing = pods.map(async ({ metadata }, index) => {
      const target = { kind: "Node", name: `${name}-${nodes[index]}` };
      await rig.post(`${PODS}/${metadata.name}/binding`, { metadata: { name: metadata.name }, target });
      await rig.stagePod("default", metadata.name, { scheduledAt: 100, startedAt: 200, readyAt: 300 });
    });
    await Promise.all(placing);
    const path = `/apis/apps/v1/namespaces/default/deployments/${name}`;
    await eventually("its pods to be Ready", async () => (await rig.get(path)).status.readyReplicas === nodes.length);
    /** Gives the nodes of the pods that are left. */
    return async (replicas: number) => {
      await rig.patch(path, { spec: { replicas } });
      const left = await eventually("the scale-in", () => podsOf(name).then((all) => all.length === replicas && all));
      return left
        .map(({ spec }) => spec.nodeName.at(-1))
        .sort()
        .join("");
    };
  }

  async function expectHeldToTheCost(token: string) {
    const path = `${PODS}/${(await podsOf("plain"))[0].metadata.name}`;
    const client = apiClient(rig.server, rig.ca, token);
    const send = (patch: object) => client.send("PATCH", `${path}?dryRun=All`, patch, "application/merge-patch+json");
    for (const patch of [
      { spec: { containers: [{ ...containers[0], image: "other" }] } },
      { spec: { activeDeadlineSeconds: 1 } },
      { metadata: { labels: { app: "other" } } },
      { metadata: { annotations: { [COST]: "-1", other: "x" } } },
      { metadata: { ownerReferences: null } },
    ]) {
      const refusal = async () => (await send(patch)).body.message;
      await expect.poll(refusal, { timeout: 20_000 }).toContain("may change only the deletion cost");
    }
    expect((await send({ metadata: { annotations: { [COST]: "-1" } } })).status).toBe(200);
    expect((await client.send("DELETE", `${path}?dryRun=All`)).status).toBe(403);
  }

  beforeAll(async () => {
    const api = kubernetesApi(loadKubeConfig(await rig.kubeconfig("forewarm"), undefined), 60);
    ports = { ...world, cluster: kubernetesCluster(api) };
  });

  test("without it, a ReplicaSet thins the full nodes and leaves the emptiest", async () => {
    const scaleTo = await deploy("plain", "aaaabbbcc");
    expect(await scaleTo(7)).toBe("aabbbcc");
  });

  test("without the grant, the status says what to set, and with it only the cost can be patched", async () => {
    await rig.apply(scaledObjectManifest("default/plain", { annotations: SCALE_IN }));
    const [status] = await tick();
    expect(status.warnings).toContainEqual(expect.stringMatching(/scaleIn.enabled=true.*infra\/scale-in.yaml/));
    await rig.delete(scaledObjectPath("default/plain"));

    await rig.apply(await readFile("infra/scale-in.yaml", "utf8"));
    await applyChart(rig, (await renderChart(rig, { scaleIn: { enabled: true } })).text);
    await expectHeldToTheCost(rig.tokens.forewarm);
    await expectHeldToTheCost(await tokenOf(rig, "forewarm", "forewarm"));
  });

  test("with it, whole nodes empty, and one that another workload's GPU pod keeps goes last", async () => {
    const scaleTo = await deploy("chat", "aaaabbbccd");
    await rig.createNamespace("batch");
    const neighbour = (name: string, spec: object) =>
      rig.post("/api/v1/namespaces/batch/pods", { metadata: { name }, spec });
    await neighbour("training", { nodeName: "chat-d", containers });
    await neighbour("logs", { nodeName: "chat-c", containers: [{ name: "logs", image: "logs" }] });
    await rig.apply(scaledObjectManifest("default/chat", { annotations: SCALE_IN }));
    await tickUntil("chat", 10);

    const versions = async () => (await podsOf("chat")).map(({ metadata }) => metadata.resourceVersion);
    const before = await versions();
    await tick();
    expect(await versions()).toEqual(before);
    expect([await scaleTo(8), await scaleTo(5), await scaleTo(1)]).toEqual(["aaaabbbd", "aaaad", "d"]);
  });

  test("a cost that someone else set stays, and forewarm's go in observe mode, on release and on opt-out", async () => {
    await deploy("embed", "aab");
    await rig.apply(scaledObjectManifest("default/embed", { annotations: SCALE_IN }));
    await tickUntil("embed", 3);
    const [{ metadata }] = await podsOf("embed");
    await rig.patch(`${PODS}/${metadata.name}`, { metadata: { annotations: { [COST]: "-7" } } });

    for (const leave of [
      () => annotate("embed", { "forewarm.dev/mode": "observe" }),
      () => annotate("embed", { "forewarm.dev/scale-in": null }),
      () => annotate("embed", { "forewarm.dev/mode": null }),
    ]) {
      await leave();
      await tickUntil("embed", 1);
      await annotate("embed", SCALE_IN);
      await tickUntil("embed", 3);
    }
    expect(await release(ports, { expiredOnly: true })).toEqual([]);
    expect(await release(ports)).toContainEqual({ target: "default/embed", costsRemoved: 2 });
    expect(await costsOf("embed")).toEqual(["-7"]);
  });
});
