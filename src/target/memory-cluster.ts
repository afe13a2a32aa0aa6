import type { Cluster, PatchResult } from "./cluster.ts";
import type { TargetObject } from "./kinds/kind.ts";
import { findKind, identifyTarget } from "./kinds/registry.ts";
import { liveFloor } from "./minimum.ts";
import { applyPatch, type Patch } from "./patch.ts";
import type { Pod } from "./pod.ts";
import { withoutCopies } from "./read-target.ts";
import type { TargetId } from "./target-id.ts";
import type { Workload } from "./workload.ts";

const makeKey = ({ kind, metadata }: Workload): string => `${kind}/${metadata.namespace}/${metadata.name}`;

/** An API server with no controllers behind it. */
export class MemoryCluster implements Cluster {
  readonly #objects = new Map<TargetId, TargetObject>();
  readonly #workloads = new Map<string, { workload: Workload; pods: Pod[] }>();
  readonly #configMaps = new Map<string, Record<string, string>>();
  #writes = 0;

  /** Creates or replaces an object, as any other writer would. */
  put(object: TargetObject): void {
    const old = this.#objects.get(identifyTarget(object));
    const resourceVersion = String(++this.#writes);
    const specChanged = JSON.stringify(old?.spec) !== JSON.stringify(object.spec);
    const generation = (old?.metadata.generation ?? 0) + Number(specChanged);
    const uid = old?.metadata.uid ?? `uid-${resourceVersion}`;
    this.#objects.set(identifyTarget(object), {
      ...object,
      metadata: { ...object.metadata, uid, resourceVersion, generation },
    });
  }

  get(id: TargetId): TargetObject | undefined {
    return this.#objects.get(id);
  }

  delete(id: TargetId): void {
    this.#objects.delete(id);
  }

  putWorkload(workload: Workload, pods: Pod[] = []): void {
    const old = this.#workloads.get(makeKey(workload))?.workload;
    const changed = JSON.stringify([old?.spec, old?.status]) !== JSON.stringify([workload.spec, workload.status]);
    const resourceVersion = changed ? String(++this.#writes) : old?.metadata.resourceVersion;
    this.#workloads.set(makeKey(workload), {
      workload: { ...workload, metadata: { ...workload.metadata, resourceVersion } },
      pods,
    });
  }

  putConfigMap(namespace: string, name: string, data: Record<string, string>): void {
    this.#configMaps.set(`${namespace}/${name}`, data);
  }

  async objects(): Promise<TargetObject[]> {
    return withoutCopies([...this.#objects.values()]);
  }

  covers(): boolean {
    return true;
  }

  async object(id: TargetId): Promise<TargetObject | undefined> {
    return this.get(id);
  }

  async patch(id: TargetId, patch: Patch): Promise<PatchResult> {
    const object = this.get(id);
    if (!object) return "gone";
    const { resourceVersion = object.metadata.resourceVersion } = patch.metadata;
    if (resourceVersion !== object.metadata.resourceVersion) return "conflict";
    const patched = applyPatch(object, patch);
    if (liveFloor(patched) > findKind(patched).read(patched).scaling.maxReplicas) {
      throw new Error("Kubernetes answered 422: minReplicaCount must be less than or equal to maxReplicaCount");
    }
    this.put(patched);
    return "patched";
  }

  async workloads(namespace: string): Promise<Workload[]> {
    return [...this.#workloads.values()]
      .map(({ workload }) => workload)
      .filter(({ metadata }) => metadata.namespace === namespace);
  }

  async pods(workload: Workload): Promise<Pod[]> {
    return this.#workloads.get(makeKey(workload))?.pods ?? [];
  }

  async configMap(namespace: string, name: string): Promise<Record<string, string> | undefined> {
    return this.#configMaps.get(`${namespace}/${name}`);
  }
}
