import type { Random } from "../../series/random.ts";
import type { Instant } from "../../series/time.ts";
import type { Queue } from "./queue.ts";
import type { Waits } from "./waits.ts";

/** The most queues that are followed. In a larger fleet each stands for several pods, so time does not grow with it. */
export const MAX_QUEUES = 32;

/** How requests reach replicas. The counts are those of the whole workload at the end of the last step. */
export interface Dispatch {
  readonly waiting: number;
  readonly running: number;
  /** Replicas that have been told to stop, and are still finishing their work. */
  readonly draining: number;
  step(start: Instant, arrivals: number, replicas: number): void;
  recordWaiting(now: Instant, waits: Waits): void;
}

/** One queue, from which any replica with a free slot takes the next request. */
export class SharedQueue implements Dispatch {
  waiting = 0;
  running = 0;
  draining = 0;
  private readonly queue: Queue;

  constructor(queue: Queue) {
    this.queue = queue;
  }

  step(start: Instant, arrivals: number, replicas: number): void {
    const { queue } = this;
    queue.step(start, arrivals, replicas, 1);
    this.waiting = queue.waiting;
    this.running = queue.running;
    this.draining = queue.draining;
  }

  recordWaiting(now: Instant, waits: Waits): void {
    this.queue.recordWaiting(now, 1, waits);
  }
}

/** A queue at each of some pods that fare alike. */
interface PodGroup {
  queue: Queue;
  pods: number;
}

/** A Service, which hands each request to a Ready pod at random. It then waits there, whatever other pods start. */
export class QueueAtEachPod implements Dispatch {
  waiting = 0;
  running = 0;
  draining = 0;
  private readonly newQueue: () => Queue;
  private readonly random: Random | undefined;
  private readonly isWhole: boolean;
  /** Oldest first. */
  private readonly serving: PodGroup[] = [];
  private stopping: PodGroup[] = [];
  private pods = 0;
  /** Holds the requests that find no pod, as a gateway does, and hands them to the first. */
  private gateway: Queue;

  /** `isWhole` queues take whole requests. */
  constructor(newQueue: () => Queue, random: Random | undefined, isWhole: boolean) {
    this.newQueue = newQueue;
    this.random = random;
    this.isWhole = isWhole;
    this.gateway = newQueue();
  }

  step(start: Instant, arrivals: number, replicas: number): void {
    if (replicas !== this.pods) this.resize(replicas);
    let waiting = 0;
    let running = 0;
    let draining = 0;
    if (replicas === 0) {
      this.gateway.step(start, arrivals, 0, 1);
      waiting = this.gateway.waiting;
    }
    let requests = arrivals;
    let podsLeft = replicas;
    for (const { queue, pods } of this.serving) {
      const share = this.shareOf(requests, pods / podsLeft);
      requests -= share;
      podsLeft -= pods;
      queue.step(start, share / pods, 1, pods);
      waiting += queue.waiting * pods;
      running += queue.running * pods;
    }
    for (const { queue, pods } of this.stopping) {
      queue.step(start, 0, 1, pods);
      waiting += queue.waiting * pods;
      running += queue.running * pods;
      draining += pods;
    }
    // What is running by then ends within the grace period.
    if (draining > 0) this.stopping = this.stopping.filter(({ queue }) => queue.waiting > 0);
    this.waiting = waiting;
    this.running = running;
    this.draining = draining;
  }

  recordWaiting(now: Instant, waits: Waits): void {
    this.gateway.recordWaiting(now, 1, waits);
    for (const { queue, pods } of [...this.serving, ...this.stopping]) queue.recordWaiting(now, pods, waits);
  }

  private shareOf(requests: number, chance: number): number {
    const { random } = this;
    if (!random || chance === 1) return requests * chance;
    if (this.isWhole) return random.binomial(Math.round(requests), chance);
    const mean = requests * chance;
    return Math.max(0, Math.min(requests, mean + Math.sqrt(mean * (1 - chance)) * random.normal()));
  }

  private resize(replicas: number): void {
    const { serving } = this;
    if (this.pods === 0) {
      serving.push({ queue: this.gateway, pods: 1 });
      this.gateway = this.newQueue();
      this.pods = 1;
    }
    // With nothing left to chance, pods differ only by their backlog.
    const size = this.isWhole ? 1 : this.random ? Math.ceil(replicas / MAX_QUEUES) : replicas;
    while (this.pods < replicas) {
      const last = serving.at(-1);
      // Pods that join a group are taken to be as busy as it is, so one with a backlog takes in none.
      const isOpen = last !== undefined && last.pods < size && last.queue.waiting === 0;
      const pods = Math.min(replicas - this.pods, isOpen ? size - last.pods : size);
      if (isOpen) last.pods += pods;
      else serving.push({ queue: this.newQueue(), pods });
      this.pods += pods;
    }
    for (let last = serving.at(-1); last && this.pods > replicas; last = serving.at(-1)) {
      const pods = Math.min(last.pods, this.pods - replicas);
      this.pods -= pods;
      if (pods < last.pods) last.pods -= pods;
      else this.stopping.push(...serving.splice(-1));
    }
  }
}
