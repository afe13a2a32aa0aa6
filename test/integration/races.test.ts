// Reconcile against the real API server, while others write to the same object.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Scheduler } from "../../src/controller/scheduler.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { release } from "../../src/release/release.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { pathOf } from "../support/rig/api-client.ts";
import { tool } from "../support/rig/chart.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { scaledObjectManifest } from "../support/rig/manifests.ts";
import { objectOf, scenario, timeOf } from "../support/scenario.ts";

const STATE = "forewarm.dev/state";
let rig: RigCluster;
let namespaces = 0;

beforeAll(async () => {
  rig = await startCluster();
});
afterAll(() => rig?.stop());

/** A target whose peak, at 09:00, needs more than its maximum of 16. Demand and time are simulated. */
async function target() {
  const namespace = `race-${++namespaces}`;
  const { annotations } = objectOf().metadata;
  const inGit = (spec = {}) =>
    scaledObjectManifest(`${namespace}/render`, {
      annotations,
      spec: { minReplicaCount: 2, maxReplicaCount: 16, ...spec },
    });
  const path = pathOf(inGit());
  await rig.createNamespace(namespace);
  await rig.apply(inGit());

  const { world } = scenario();
  const real = kubernetesCluster(kubernetesApi(loadKubeConfig(await rig.kubeconfig("forewarm"))), {
    namespaces: [namespace],
  });
  const race = { before: [], after: [] };
  const patch = async (id, body) => {
    await race.before.shift()?.();
    const result = await real.patch(id, body);
    await race.after.shift()?.();
    return result;
  };
  const service = new Scheduler({ ...world, cluster: { ...real, patch } }, world.config);
  const tickAt = async (clock) => {
    world.clock.time = timeOf(clock);
    const [status] = await service.tick();
    const { spec, metadata } = await rig.get(path);
    return { status, minimum: spec.minReplicaCount, state: JSON.parse(metadata.annotations[STATE] ?? "null") };
  };
  const events = (type) => world.publisher.published.events.filter((event) => event.type === type);
  return { inGit, path, race, tickAt, events, ports: { ...world, cluster: real } };
}

test("a forced server-side apply is a reset: the floor is raised again, the fight reported, and the base kept", async () => {
  const { inGit, tickAt, events } = await target();
  for (const clock of ["08:56", "08:59", "09:02"]) {
    await rig.apply(inGit());
    expect(await tickAt(clock)).toMatchObject({ minimum: 16, state: { base: 2, floor: 16 } });
  }
  expect(events("FloorContested")).toHaveLength(1);
  await tickAt("09:50");
  expect(await tickAt("09:58")).toMatchObject({ minimum: 2, state: null });
});

test("a server-side apply that leaves the minimum out leaves the floor alone", async () => {
  const { inGit, path, tickAt, events } = await target();
  await tickAt("08:56");
  await rig.apply(inGit({ minReplicaCount: undefined }));
  expect((await rig.get(path)).spec.minReplicaCount).toBe(16);
  expect(await tickAt("08:57")).toMatchObject({ minimum: 16, state: { base: 2 } });
  expect(events("FloorChanged")).toHaveLength(1);
});

test("a maximum that is lowered between read and write is never exceeded", async () => {
  const { inGit, race, tickAt } = await target();
  race.before.push(() => rig.apply(inGit({ maxReplicaCount: 6 })));
  expect(await tickAt("08:56")).toMatchObject({ minimum: 2, state: null });
  expect(await tickAt("08:57")).toMatchObject({ minimum: 6, state: { base: 2 } });
});

test("a person's minimum that is written between read and write becomes the base", async () => {
  const { path, race, tickAt } = await target();
  race.before.push(() => rig.patch(path, { spec: { minReplicaCount: 5 } }));
  expect(await tickAt("08:56")).toMatchObject({ minimum: 5 });
  expect(await tickAt("08:57")).toMatchObject({ minimum: 16, state: { base: 5 } });
});

test("a status that is written between read and write costs no tick", async () => {
  const { path, race, tickAt } = await target();
  race.before.push(() => rig.patch(`${path}/status`, { status: { hpaName: "keda-hpa-render" } }));
  expect(await tickAt("08:56")).toMatchObject({ minimum: 16 });
});

test("an object that is made again between read and write does not inherit the old base", async () => {
  const { inGit, path, race, tickAt } = await target();
  race.before.push(() => rig.delete(path).then(() => rig.apply(inGit({ minReplicaCount: 3 }))));
  expect(await tickAt("08:56")).toMatchObject({ minimum: 3, state: null });
  expect(await tickAt("08:57")).toMatchObject({ minimum: 16, state: { base: 3 } });
});

test("a patch that lands although its reply is lost keeps the base, and is announced by the next tick", async () => {
  const { race, tickAt, events } = await target();
  race.after.push(() => Promise.reject(new Error("timed out")));
  expect(await tickAt("08:56")).toMatchObject({ status: { state: "failing" }, minimum: 16 });
  expect(await tickAt("08:57")).toMatchObject({ status: { state: "raised", base: 2 }, minimum: 16 });
  expect(events("FloorChanged")).toMatchObject([{ detail: { from: 2, to: 16 } }]);
});

test("a replace that drops the state and changes the maximum keeps the base", async () => {
  const { inGit, tickAt, ports } = await target();
  await tickAt("08:56");
  const replacement = JSON.stringify(inGit({ minReplicaCount: 16, maxReplicaCount: 17 }));
  await tool(rig, "kubectl", ["replace", "--filename=-"], replacement);
  expect(await tickAt("08:57")).toMatchObject({ minimum: 17, state: { base: 2 } });
  expect(await release(ports)).toMatchObject([{ from: 17, to: 2 }]);
});

test.each([
  [
    { "forewarm.dev/mode": null, [STATE]: null },
    { minimum: 2, state: null },
  ],
  [
    { "forewarm.dev/mode": null, [STATE]: "{" },
    { minimum: 2, state: null },
  ],
  [{ [STATE]: "{" }, { minimum: 16, state: { base: 2, floor: 16 } }],
])("the base outlives the annotations %j at a peak", async (annotations, after) => {
  const { path, tickAt } = await target();
  await tickAt("08:56");
  await rig.patch(path, { metadata: { annotations } });
  expect(await tickAt("08:57")).toMatchObject(after);
});

test("a floor that loses its state while the target is set aside still expires", async () => {
  const { path, tickAt } = await target();
  await tickAt("08:56");
  await rig.patch(path, { metadata: { annotations: { [STATE]: null, "forewarm.dev/cold-start": "five" } } });
  expect(await tickAt("09:25")).toMatchObject({ minimum: 16 });
  expect(await tickAt("09:26")).toMatchObject({ minimum: 2 });
});

test("after a release, a person who sets the number of the last floor has set the base", async () => {
  const { path, tickAt, ports } = await target();
  await tickAt("08:56");
  await release(ports);
  await rig.patch(path, { spec: { minReplicaCount: 16 } });
  expect(await tickAt("09:58")).toMatchObject({ status: { base: 16 }, minimum: 16, state: null });
});

test("a state that is lost during a pause is put back, so that release finds the floor", async () => {
  const { path, tickAt, ports } = await target();
  await tickAt("08:56");
  await rig.patch(path, { metadata: { annotations: { [STATE]: null, "autoscaling.keda.sh/paused": "true" } } });
  expect(await tickAt("08:57")).toMatchObject({ status: { state: "paused" }, minimum: 16, state: { base: 2 } });
  expect(await release(ports)).toMatchObject([{ from: 16, to: 2 }]);
});
