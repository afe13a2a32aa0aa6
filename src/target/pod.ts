import { type Instant, MINUTE, type Seconds } from "../series/time.ts";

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

/** A LeaderWorkerSet makes a group's workers by the time its leader is Ready. One made this much later is a replacement. */
export const WORKERS_MADE_WITHIN: Seconds = MINUTE;

/** A group of `size` pods as one, which is created with its leader and takes each later step when the last pod does. */
export function joinGroup(leader: Pod, pods: readonly Pod[], size = pods.length): Pod {
  const latest = (step: "scheduledAt" | "startedAt" | "readyAt"): Instant | undefined => {
    const times = pods.flatMap((pod) => pod[step] ?? []);
    return times.length < size ? undefined : Math.max(...times);
  };
  const replaced = pods.filter(({ createdAt }) => createdAt > (leader.readyAt ?? createdAt) + WORKERS_MADE_WITHIN);
  return {
    ...leader,
    scheduledAt: latest("scheduledAt"),
    startedAt: latest("startedAt"),
    readyAt: latest("readyAt"),
    restarts: pods.reduce((sum, { restarts }) => sum + restarts, replaced.length),
  };
}
