import { findWorkload } from "../demand/find-source.ts";
import type { Cluster } from "../target/cluster.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { findKind } from "../target/kinds/registry.ts";
import type { Pod } from "../target/pod.ts";
import { countPodsPerReplica, type Workload } from "../target/workload.ts";

/** Undefined when it does not exist, or is not of a kind that forewarm reads. */
export async function readWorkload(
  cluster: Pick<Cluster, "workloads" | "pods">,
  object: TargetObject,
): Promise<Workload | undefined> {
  const kind = findKind(object);
  const own = kind.ownWorkload?.(object);
  if (!own) return findWorkload(kind.workload(object), await cluster.workloads(object.metadata.namespace));
  const pods = (await cluster.pods(own)).filter(({ terminating }) => !terminating);
  const inReplicas = ({ length }: Pod[]): number => Math.floor(length / countPodsPerReplica(own));
  const ready = pods.filter(({ readyAt }) => readyAt !== undefined);
  return { ...own, status: { replicas: inReplicas(pods), readyReplicas: inReplicas(ready) } };
}
