import { sum } from "../series/statistics.ts";
import type { PlacedPod } from "../target/pod.ts";

/** A pod, and the deletion cost to give it. Null removes the cost. */
export interface CostChange {
  pod: PlacedPod;
  cost: number | null;
}

const isOurs = ({ deletionCost }: PlacedPod): boolean => deletionCost?.isOurs === true;

/** forewarm's costs are all negative, so a pod that someone gave 0 or more outlasts every pod that forewarm ranks. */
const isProtected = (pod: PlacedPod): boolean => !isOurs(pod) && (pod.deletionCost?.value ?? -1) >= 0;

/**
 * The changes that make a ReplicaSet delete the `own` pods node by node. Nodes that this would free go first, and among
 * them the emptiest. `neighbours` are all the pods on those nodes. A node's cost changes only if it breaks the order.
 * The changes are sorted so that the pods to be deleted first are patched first.
 */
export function orderByNode(own: readonly PlacedPod[], neighbours: readonly PlacedPod[]): CostChange[] {
  const uids = new Set(own.map(({ uid }) => uid));
  const nodes = [...new Set(own.flatMap(({ node }) => node ?? []))].sort().map((name) => {
    const pods = own.filter(({ node }) => node === name);
    const others = neighbours.filter(({ node, uid, gpus }) => node === name && gpus > 0 && !uids.has(uid));
    const costs = pods.filter(isOurs).map(({ deletionCost }) => deletionCost?.value ?? 0);
    return {
      pods,
      stays: Number(others.length > 0 || pods.some(isProtected)),
      used: sum([...pods, ...others].map(({ gpus }) => Math.max(1, gpus))),
      cost: costs.length > 0 ? Math.min(...costs) : undefined,
    };
  });
  // Among equals the order stays as it is, and a node that has no cost yet goes first.
  const rank = (cost: number | undefined): number => cost ?? Number.MIN_SAFE_INTEGER;
  nodes.sort((a, b) => b.stays - a.stays || b.used - a.used || rank(b.cost) - rank(a.cost));

  const changes: CostChange[] = [];
  let cost = 0;
  for (const node of nodes) {
    cost = Math.min(cost - 1, node.cost ?? 0);
    const stale = node.pods.filter((pod) => !pod.deletionCost || (isOurs(pod) && pod.deletionCost.value !== cost));
    changes.unshift(...stale.map((pod) => ({ pod, cost })));
  }
  return changes;
}

/** The changes that remove forewarm's own costs, and no others. */
export function removeCosts(pods: readonly PlacedPod[]): CostChange[] {
  return pods.filter(isOurs).map((pod) => ({ pod, cost: null }));
}
