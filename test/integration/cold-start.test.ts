import { afterAll, beforeAll, expect, test } from "vitest";
import { measure, NO_MEASUREMENTS, withMeasurements } from "../../src/calibrate/live/measure.ts";
import { measureStarts } from "../../src/calibrate/live/pod-start.ts";
import { MemoryDemand } from "../../src/demand/memory-demand.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { fromIsoTime } from "../../src/series/time.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { readDemand } from "../../src/target/metrics/source.ts";
import { readTarget } from "../../src/target/read-target.ts";
import { type RigCluster, startCluster, WORKLOAD_CONTROLLERS } from "../support/rig/cluster.ts";
import { scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";
import { eventually } from "../support/rig/server.ts";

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
    return { sampled: coldStarts.sort(), coldStart: withMeasurements(target, measurements, now).coldStart, warnings };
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
