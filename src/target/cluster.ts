import type { Kind, TargetObject } from "./kinds/kind.ts";
import type { Patch } from "./patch.ts";
import type { PlacedPod, Pod } from "./pod.ts";
import type { TargetId } from "./target-id.ts";
import type { Workload } from "./workload.ts";

export type PatchResult = "patched" | "conflict" | "gone";

/** Is called for each kind whose list failed. */
export type Unlisted = (kind: Kind, error: unknown) => void;

/** Where pods run, and the order in which they are deleted. */
export interface Placement {
  podsOf(workload: Workload): Promise<PlacedPod[]>;
  podsOn(node: string): Promise<PlacedPod[]>;
  /** Null removes the cost. False when the pod has changed since it was read. */
  setDeletionCost(pod: PlacedPod, cost: number | null): Promise<boolean>;
}

export interface Cluster {
  /** Absent in a simulated cluster, whose simulator orders a scale-in by itself. */
  placement?: Placement | undefined;
  /**
   * Every object of every kind in the operator's scope, opted in or not. Rejects if ScaledObjects cannot be
   * listed. A failure of another kind goes to `unlisted`, or rejects if that is not given.
   */
  objects(unlisted?: Unlisted): Promise<TargetObject[]>;
  /** True when `objects` would surely list that target, if it existed. */
  covers(id: TargetId): boolean;
  object(id: TargetId): Promise<TargetObject | undefined>;
  patch(id: TargetId, patch: Patch): Promise<PatchResult>;
  /** Those of a namespace, of every kind that forewarm reads. */
  workloads(namespace: string): Promise<Workload[]>;
  /** Each group of a LeaderWorkerSet is given as one pod. */
  pods(workload: Workload): Promise<Pod[]>;
  configMap(namespace: string, name: string): Promise<Record<string, string> | undefined>;
}
