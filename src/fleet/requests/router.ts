import type { Random } from "../../series/random.ts";
import type { Instant } from "../../series/time.ts";
import type { SimulatedQueue } from "./queue.ts";
import type { Waits } from "./waits.ts";

/** The most queues that are simulated. In a larger fleet each stands for several pods, so a run takes no longer. */
export const MAX_QUEUES = 32;

/** Pods that are equally busy. One queue is simulated, and stands for the queue at each of them. */
interface PodGroup {
  queue: SimulatedQueue;
  pods: number;
}

/** A Service, which hands each request to a Ready pod at random. It then waits there, whatever other pods start. */
export class QueueAtEachPod implements SimulatedQueue {
  waiting = 0;
  running = 0;
  draining = 0;
  private readonly newQueue: () => SimulatedQueue;
  private readonly random: Random | undefined;
  private readonly isWhole: boolean;
  /** Oldest first. */
  private readonly serving: PodGroup[] = [];
  private stopping: PodGroup[] = [];
  private pods = 0;
  /** Holds the requests that find no pod, as a gateway does, and hands them to the first. */
  private gateway: SimulatedQueue;

  /** `isWhole` queues take whole requests. */
  constructor(newQueue: () => SimulatedQueue, random: Random | undefined, isWhole: boolean) {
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
      const share = this.drawShare(requests, pods / podsLeft);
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
    // A stopping pod goes once nothing waits at it. What it is still running ends within the grace period.
    if (draining > 0) this.stopping = this.stopping.filter(({ queue }) => queue.waiting > 0);
    this.waiting = waiting;
    this.running = running;
    this.draining = draining;
  }

  recordWaiting(now: Instant, waits: Waits): void {
    this.gateway.recordWaiting(now, waits, 1);
    for (const { queue, pods } of [...this.serving, ...this.stopping]) queue.recordWaiting(now, waits, pods);
  }

  private drawShare(requests: number, chance: number): number {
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
    // With no noise, pods differ only by their backlog.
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
