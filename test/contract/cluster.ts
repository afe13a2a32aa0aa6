import { randomUUID } from "node:crypto";
import { beforeEach, describe, expect, test } from "vitest";
import type { Cluster } from "../../src/target/cluster.ts";
import type { TargetObject } from "../../src/target/kinds/kind.ts";
import { identifyTarget } from "../../src/target/kinds/registry.ts";
import { floorPatch, type Patch, releasePatch } from "../../src/target/patch.ts";
import type { Workload } from "../../src/target/workload.ts";
import { scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";

/** A cluster, and the means by which its users change it. */
export interface ClusterUnderTest {
  cluster: Cluster;
  createNamespace(name: string): Promise<void>;
  putScaledObject(manifest: ReturnType<typeof scaledObjectManifest>): Promise<void>;
  /** With one pod, which became Ready at this time. */
  putWorkload(manifest: ReturnType<typeof workloadManifest>, readyAt: number): Promise<void>;
  putConfigMap(namespace: string, name: string, data: Record<string, string>): Promise<void>;
}

const NOW = 1_800_000_000;

export function clusterContract(open: () => ClusterUnderTest) {
  describe("a cluster", () => {
    let world: ClusterUnderTest;
    let namespace: string;
    let id: string;
    const read = async () => (await world.cluster.object(id)) as TargetObject;
    const raise = (object: TargetObject, replicas: number) =>
      floorPatch(object, { replicas, activate: false }, NOW) as Patch;

    beforeEach(async () => {
      world = open();
      namespace = randomUUID();
      id = `${namespace}/render`;
      await world.createNamespace(namespace);
      await world.putScaledObject(scaledObjectManifest(id, { annotations: { "forewarm.dev/mode": "active" } }));
    });

    test("lists ScaledObjects whether or not they opted in", async () => {
      await world.putScaledObject(scaledObjectManifest(`${namespace}/other`));
      const ids = (await world.cluster.objects()).map(identifyTarget);
      expect(ids).toEqual(expect.arrayContaining([id, `${namespace}/other`]));
    });

    test("sets a floor and its state in one patch, and takes both back", async () => {
      const before = await read();
      expect(await world.cluster.patch(id, raise(before, 8))).toBe("patched");
      const raised = await read();
      expect(raised.spec).toMatchObject({ minReplicaCount: 8 });
      expect(raised.metadata).toMatchObject({ uid: before.metadata.uid, generation: 2 });

      expect(await world.cluster.patch(id, releasePatch(raised) as Patch)).toBe("patched");
      const released = await read();
      expect([released.spec, released.metadata.annotations]).toEqual([before.spec, before.metadata.annotations]);
    });

    test("refuses a patch made from a stale read", async () => {
      const stale = await read();
      await world.putScaledObject(scaledObjectManifest(id, { spec: { minReplicaCount: 3 } }));
      expect(await world.cluster.patch(id, raise(stale, 8))).toBe("conflict");
      expect((await read()).spec).toMatchObject({ minReplicaCount: 3 });
    });

    test("rejects a floor above the maximum", async () => {
      await expect(world.cluster.patch(id, raise(await read(), 51))).rejects.toThrow("Kubernetes answered 422");
    });

    test.each(["absent", "../render", "render,metadata.name=render"])("knows no object named %s", async (name) => {
      expect(await world.cluster.object(`${namespace}/${name}`)).toBeUndefined();
      expect(await world.cluster.patch(`${namespace}/${name}`, raise(await read(), 8))).toBe("gone");
    });

    test("gives a namespace's workloads of both kinds, and the pods of each", async () => {
      await world.putWorkload(workloadManifest(`${namespace}/stateless`), NOW + 1);
      await world.putWorkload(workloadManifest(`${namespace}/stateful`, "StatefulSet"), NOW + 2);
      const workloads = await world.cluster.workloads(namespace);
      expect(workloads.map(({ kind }) => kind)).toEqual(["Deployment", "StatefulSet"]);
      expect(await world.cluster.workloads("elsewhere")).toEqual([]);
      await expect.poll(() => world.cluster.pods(workloads[1] as Workload)).toMatchObject([{ readyAt: NOW + 2 }]);
    });

    test("reads a ConfigMap, if there is one", async () => {
      await world.putConfigMap(namespace, "queues", { URL: "render" });
      expect(await world.cluster.configMap(namespace, "queues")).toEqual({ URL: "render" });
      expect(await world.cluster.configMap(namespace, "absent")).toBeUndefined();
    });
  });
}
