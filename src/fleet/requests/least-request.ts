import type { Instant } from "../../series/time.ts";
import type { AggregateQueue } from "./aggregate-queue.ts";
import type { SimulatedQueue } from "./queue.ts";
import { MAX_QUEUES } from "./router.ts";
import type { Waits } from "./waits.ts";

/** Pods that are about as busy as each other, so that one queue stands for theirs. */
interface Pool {
  queue: AggregateQueue;
  pods: number;
}

const concurrencyPerPod = ({ queue, pods }: Pool): number => (queue.waiting + queue.running) / pods;

/**
 * A router that sends each request to the less loaded of two pods, as Envoy does. It keeps the pods level, but cannot
 * move a request that waits. So pods that start during a backlog are a pool of their own until it has cleared.
 */
export class LeastRequest implements SimulatedQueue {
  waiting = 0;
  running = 0;
  readonly draining = 0;
  private readonly newQueue: () => AggregateQueue;
  /** Oldest first. With no pods the first pool remains, and holds the requests as a gateway does. */
  private readonly pools: Pool[];
  private stopping: Pool[] = [];
  private pods = 0;

  constructor(newQueue: () => AggregateQueue) {
    this.newQueue = newQueue;
    this.pools = [{ queue: newQueue(), pods: 0 }];
  }

  step(start: Instant, arrivals: number, replicas: number): void {
    const { pools } = this;
    if (replicas !== this.pods) this.resize(replicas);
    this.waiting = this.running = 0;
    let podsLeft = replicas;
    for (const pool of pools.length > 1
      ? pools.toSorted((a, b) => concurrencyPerPod(a) - concurrencyPerPod(b))
      : pools) {
      // The chance that neither of the two pods is in a less loaded pool, and at least one is in this pool.
      const share = replicas > 0 ? (podsLeft ** 2 - (podsLeft - pool.pods) ** 2) / replicas ** 2 : 1;
      podsLeft -= pool.pods;
      this.serve(pool, start, arrivals * share);
    }
    for (const pool of this.stopping) this.serve(pool, start, 0);
    if (this.stopping.length > 0) this.stopping = this.stopping.filter(({ queue }) => queue.waiting > 0);
    for (let index = pools.length - 1; index > 0; index--) {
      const [older, younger] = pools.slice(index - 1) as [Pool, Pool];
      if (older.queue.waiting + younger.queue.waiting > 0) continue;
      older.queue.running += younger.queue.running;
      older.pods += younger.pods;
      pools.splice(index, 1);
    }
  }

  recordWaiting(now: Instant, waits: Waits): void {
    for (const { queue } of [...this.pools, ...this.stopping]) queue.recordWaiting(now, waits, 1);
  }

  private serve({ queue, pods }: Pool, start: Instant, arrivals: number): void {
    queue.step(start, arrivals, pods, 1);
    this.waiting += queue.waiting;
    this.running += queue.running;
  }

  private resize(replicas: number): void {
    const { pools } = this;
    let added = replicas - this.pods;
    let last = pools.at(-1) as Pool;
    for (; pools.length > 1 && last.pods + added <= 0; last = pools.at(-1) as Pool) {
      added += last.pods;
      this.stopping.push(...pools.splice(-1));
    }
    const staysApart = added > 0 && last.pods > 0 && last.queue.waiting > 0 && pools.length < MAX_QUEUES;
    if (staysApart) pools.push({ queue: this.newQueue(), pods: added });
    else last.pods += added;
    this.pods = replicas;
  }
}
