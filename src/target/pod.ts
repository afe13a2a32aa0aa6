import type { Instant } from "../series/time.ts";

/** How far one pod has come. Kubernetes keeps only the latest time of each step, in whole seconds. */
export interface Pod {
  uid: string;
  createdAt: Instant;
  /** Undefined while it waits for a node. */
  scheduledAt: Instant | undefined;
  node?: string | undefined;
  /** When the last of its containers started. Undefined until all of them run. */
  startedAt: Instant | undefined;
  /** Undefined while it is not Ready. */
  readyAt: Instant | undefined;
  restarts: number;
  /** It is being deleted, or has ended for good. */
  terminating: boolean;
}

/** A pod that is not ending: where it runs, and when its ReplicaSet would delete it. */
export interface PlacedPod {
  uid: string;
  namespace: string;
  name: string;
  resourceVersion: string;
  node: string | undefined;
  gpus: number;
  /** A lower cost is deleted sooner. It is ours while the API server records forewarm as its last writer. */
  deletionCost: { value: number; isOurs: boolean } | undefined;
}
