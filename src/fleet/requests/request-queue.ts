import type { Random } from "../../series/random.ts";
import type { Instant } from "../../series/time.ts";
import { type Service, type SimulatedQueue, STEP } from "./queue.ts";
import type { Waits } from "./waits.ts";

/** Moves the root of a min-heap down to where `value` belongs, and puts it there. */
function replaceLeast(heap: number[], value: number): void {
  let at = 0;
  for (let child = 1; child < heap.length; child = 2 * at + 1) {
    if ((heap[child + 1] ?? Infinity) < (heap[child] ?? 0)) child++;
    if ((heap[child] ?? 0) >= value) break;
    heap[at] = heap[child] ?? 0;
    at = child;
  }
  heap[at] = value;
}

function add(heap: number[], value: number): void {
  let at = heap.length;
  for (let parent = (at - 1) >> 1; at > 0 && (heap[parent] ?? 0) > value; parent = (at - 1) >> 1) {
    heap[at] = heap[parent] ?? 0;
    at = parent;
  }
  heap[at] = value;
}

function removeLeast(heap: number[]): void {
  const last = heap.pop() ?? 0;
  if (heap.length > 0) replaceLeast(heap, last);
}

/** Follows each request to its end, on replicas with no slowdown. It takes whole arrivals, and its time grows with them. */
export class RequestQueue implements SimulatedQueue {
  private readonly service: Service;
  private readonly random: Random;
  /** When each waiting request arrived, from `head` on. */
  private arrivals: Instant[] = [];
  private head = 0;
  /** When each running request ends, as heaps: on replicas that stay, and on those that are stopping. */
  private ends: Instant[] = [];
  private readonly lastEnds: Instant[] = [];
  private replicas = 0;
  private readonly slots: number;

  constructor(service: Service, random: Random) {
    this.service = service;
    this.random = random;
    this.slots = Math.max(1, Math.round(service.fleet.replica.maxBatch));
  }

  get waiting(): number {
    return this.arrivals.length - this.head;
  }

  get running(): number {
    return ((this.ends.length + this.lastEnds.length) * this.service.fleet.replica.maxBatch) / this.slots;
  }

  get draining(): number {
    return this.lastEnds.length / this.slots;
  }

  step(start: Instant, arrivals: number, replicas: number, copies: number): void {
    if (replicas < this.replicas) this.stop(replicas);
    this.replicas = replicas;
    const end = start + STEP;
    let at = start;
    for (let left = Math.round(arrivals); left > 0; left--) {
      // The earliest of `left` times that are uniform over the rest of the step.
      const share = left === 1 ? this.random.uniform() : 1 - Math.exp(Math.log(this.random.uniform()) / left);
      at += (end - at) * share;
      this.arrivals.push(at);
    }
    this.serve(start, end, copies);
    while ((this.ends[0] ?? Infinity) <= end) removeLeast(this.ends);
    while ((this.lastEnds[0] ?? Infinity) <= end) removeLeast(this.lastEnds);
    if (this.head > this.waiting + 256) [this.arrivals, this.head] = [this.arrivals.slice(this.head), 0];
  }

  recordWaiting(now: Instant, waits: Waits, copies: number): void {
    for (const arrivedAt of this.arrivals.slice(this.head)) waits.record(arrivedAt, now - arrivedAt, copies);
  }

  private serve(start: Instant, end: Instant, copies: number): void {
    const { arrivals, ends } = this;
    const { fleet, stages, timeout, waits } = this.service;
    const room = this.replicas * this.slots;
    // Whole slots must give the replica's true throughput.
    const mean = (fleet.replica.soloTime * this.slots) / fleet.replica.maxBatch;
    for (; this.head < arrivals.length; this.head++) {
      const arrivedAt = arrivals[this.head] ?? 0;
      const isFull = ends.length >= room;
      const startsAt = Math.max(arrivedAt, isFull ? (ends[0] ?? Infinity) : start);
      if (Math.min(startsAt, end) - arrivedAt > timeout) {
        waits.recordAbandoned(arrivedAt, timeout, copies);
        continue;
      }
      if (startsAt >= end) return;
      if (startsAt > arrivedAt) waits.record(arrivedAt, startsAt - arrivedAt, copies);
      const endsAt = startsAt + mean * this.random.erlang(stages);
      if (isFull) replaceLeast(ends, endsAt);
      else add(ends, endsAt);
    }
  }

  /** Kubernetes does not know which pods are busy, so any slot is as likely to go as another. */
  private stop(replicas: number): void {
    const running = this.ends;
    this.ends = [];
    let [slots, staying] = [this.replicas * this.slots, replicas * this.slots];
    for (const endsAt of running) {
      const stays = this.random.uniform() * slots-- < staying;
      add(stays ? this.ends : this.lastEnds, endsAt);
      if (stays) staying--;
    }
  }
}
