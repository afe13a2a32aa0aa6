import { studentShareBelow } from "../../series/statistics.ts";
import type { Instant, Seconds } from "../../series/time.ts";
import { type Fleet, slowness } from "../fleet.ts";
import { NEGLIGIBLE, type Service, type SimulatedQueue, STEP } from "./queue.ts";
import type { Waits } from "./waits.ts";

/** The correlation between the noise of a step's two estimates, full and with room. Tuned to match `RequestQueue`. */
const SHARED_NOISE = 0.6;
const OWN_NOISE = Math.sqrt(1 - SHARED_NOISE ** 2);

/**
 * Requests differ in length, so a cache that holds n on average holds n give or take this many roots of n. Tuned on a
 * request-level model of a batching server.
 */
const ROOM_SCATTER = 1.2;

/**
 * Requests differ in length, so the load that n of them put on a replica scatters by a multiple of the root of n. One
 * part is from the tokens that they hold in the cache. The other is from their prompts, each of which stalls the batch.
 */
const SCATTER = { cache: 0.1, prompts: 1.22 } as const;

/** A router that compares only a few pods leaves their batches about this many requests from the mean. */
const IMBALANCE = 1.5;

/** The share of requests whose tokens come too slowly, while `replicas` each run `batch` requests on average. */
function slowShare({ replica, slowBatch }: Fleet, batch: number, replicas: number): number {
  if (slowBatch < 1) return 1;
  const promptShare = Math.min(1, replica.firstTokenTime / (replica.soloTime * replica.slowdown));
  const imbalance = replicas > 1 ? IMBALANCE ** 2 : 0;
  const scatter = Math.sqrt(imbalance + batch * (SCATTER.cache ** 2 + (SCATTER.prompts * promptShare) ** 2));
  // The tail is heavy, because a short answer that meets one long prompt is slow at any load.
  return studentShareBelow(batch - slowBatch, scatter);
}

/**
 * Follows only the number of requests, so a step costs the same at any rate. With room for all, it is an M/G/∞ queue,
 * and with none it is a random walk. Each step takes whichever leaves more requests unfinished.
 */
export class AggregateQueue implements SimulatedQueue {
  waiting = 0;
  running = 0;
  draining = 0;

  private readonly service: Service;
  /** The arrivals of each step. The oldest waiting request is in the cohort at `head`, of which `taken` have left. */
  private cohorts: number[] = [];
  private head = 0;
  private taken = 0;
  /** The chance to outlast a step: for a request that was running, and for one that starts within it. */
  private stays = 0;
  private newStays = 0;
  private timed = Number.NaN;
  private replicas = 0;
  /** How much shorter than usual the running requests are, as a standard normal. It changes as they are replaced. */
  private spareRoom = 0;
  /** Slow answers that end after the last arrival count in its step. */
  private lastArrival: Instant = 0;

  constructor(service: Service) {
    this.service = service;
  }

  step(start: Instant, arrivals: number, replicas: number, copies: number): void {
    const { waiting } = this;
    const { fleet, random, waits } = this.service;
    const { replica } = fleet;
    const batches = replica.slowdown > 0;
    // A batching server that is stopping takes its requests with it.
    if (batches && replicas < this.replicas) this.running *= replicas / this.replicas;
    this.replicas = replicas;
    const { running } = this;
    if (arrivals + waiting + running === 0) return;
    if (arrivals > 0) this.lastArrival = start;
    const capacity = (replicas * replica.maxBatch * STEP) / (replica.soloTime * slowness(replica, replica.maxBatch));
    if (batches) this.serveBatches(arrivals, replicas, capacity);
    else this.serveSlots(arrivals, replicas * replica.maxBatch, capacity);
    const least = random ? Math.min(0.5, replica.maxBatch / 2) : NEGLIGIBLE;
    if (arrivals === 0 && this.running + this.waiting < least) this.running = this.draining = 0;
    if (this.waiting < NEGLIGIBLE) this.waiting = 0;

    const { late, abandoned } = waits;
    const started = waiting + arrivals - this.waiting;
    if (waiting + this.waiting > 0) this.moveQueue(start, waiting, arrivals, capacity, copies);
    if (fleet.slowBatch === Number.POSITIVE_INFINITY || replicas === 0) return;
    const meanBatch = Math.min(replica.maxBatch, (running + this.running) / 2 / replicas);
    const served = Math.max(0, running + started - this.running) * copies;
    const waitedTooLong = waits.late - late - (waits.abandoned - abandoned);
    waits.recordLate(this.lastArrival, Math.max(0, served - waitedTooLong) * slowShare(fleet, meanBatch, replicas));
  }

  private serveSlots(arrivals: number, slots: number, capacity: number): void {
    const { waiting, running } = this;
    const { fleet, stages, random } = this.service;
    const noise = random?.normal() ?? 0;
    const roomy = this.outlast(running + Math.min(waiting, capacity + slots), arrivals, fleet.replica.soloTime, noise);
    let full = Math.min(running, slots) + waiting + arrivals - capacity;
    if (random) full += Math.sqrt(capacity / stages) * (SHARED_NOISE * noise + OWN_NOISE * random.normal());
    const stopping = Math.max(0, running - slots) * this.stays;
    const concurrency = Math.min(running + waiting + arrivals, Math.max(0, roomy - stopping, full));
    this.waiting = Math.min(waiting + arrivals, Math.max(0, concurrency - slots));
    this.running = Math.min(concurrency, slots) + stopping;
    this.draining = stopping / fleet.replica.maxBatch;
  }

  private serveBatches(arrivals: number, replicas: number, capacity: number): void {
    const { waiting, running } = this;
    const { fleet, stages, random } = this.service;
    const { replica } = fleet;
    const slots = replicas * replica.maxBatch;
    const exposed = running + Math.min(waiting, capacity + slots);
    // A fuller batch finishes less for each request in it. Near its present size, it acts as a batch with no slowdown
    // that holds `extra` more requests, each of which takes `time`.
    const batch = Math.min(replica.maxBatch, exposed / Math.max(1, replicas));
    const factor = batch > 1 ? slowness(replica, batch) / (1 - replica.slowdown) : 1;
    const time = replica.soloTime * slowness(replica, batch) * factor;
    const extra = replicas * batch * (factor - 1);
    const noise = random?.normal() ?? 0;
    const roomy = this.outlast(exposed + extra, arrivals, time, noise) - extra;
    const full = running + waiting + arrivals - capacity + Math.sqrt(capacity / stages) * noise;
    const concurrency = Math.min(running + waiting + arrivals, Math.max(0, roomy, full));
    if (random && slots > 0) {
      const lasts = slots / (slots + capacity);
      this.spareRoom = lasts * this.spareRoom + Math.sqrt(1 - lasts * lasts) * random.normal();
    }
    const room = Math.max(slots / 2, slots + ROOM_SCATTER * Math.sqrt(slots) * this.spareRoom);
    this.waiting = Math.min(waiting + arrivals, Math.max(0, concurrency - room));
    this.running = concurrency - this.waiting;
  }

  /** The requests that are still running after a step with room for all, where each takes `time` on average. */
  private outlast(running: number, arrivals: number, time: Seconds, noise: number): number {
    if (time !== this.timed) this.timeService(time);
    const { stays, newStays } = this;
    const variance = running * stays * (1 - stays) + arrivals * newStays * (1 - newStays);
    return running * stays + arrivals * newStays + Math.sqrt(variance) * noise;
  }

  /** Records the waits of a step in which some requests waited. `before` waited at its start. */
  private moveQueue(start: Instant, before: number, arrivals: number, capacity: number, copies: number): void {
    if (this.head > 256) {
      this.cohorts.splice(0, this.head);
      this.head = 0;
    }
    if (before === 0) this.taken = 0;
    this.cohorts.push(arrivals);
    const started = before + arrivals - this.waiting;
    if (started > 0) this.start(start, started, Math.max(started, capacity), arrivals, copies);
    this.abandon(start, copies);
    if (this.waiting === 0) this.head = this.cohorts.length;
  }

  recordWaiting(now: Instant, waits: Waits, copies: number): void {
    for (let index = this.head; index < this.cohorts.length; index++) {
      const count = (this.cohorts[index] ?? 0) - (index === this.head ? this.taken : 0);
      const age = (this.cohorts.length - index) * STEP;
      waits.recordSpread(now - age, age, age - STEP, count * copies);
    }
  }

  private timeService(time: Seconds): void {
    const { stages } = this.service;
    const steps = STEP / time;
    this.stays = stages === 1 ? Math.exp(-steps) : Math.exp(-2 * steps) * (1 + steps);
    // This keeps Little's law.
    this.newStays = Math.min(1, (1 - this.stays) / steps);
    this.timed = time;
  }

  /** Takes `count` requests from the front, at a `pace` for the step, and records their waits. */
  private start(start: Instant, count: number, pace: number, arrivals: number, copies: number): void {
    const { cohorts } = this;
    const { random, stages, waits } = this.service;
    // Between two steps the queue wanders like a Brownian bridge, which on average has a sixth of the step's variance.
    const jitter = random ? (Math.sqrt((arrivals + pace / stages) / 6) * random.normal() * STEP) / pace : 0;
    for (let done = 0; done < count && this.head < cohorts.length; ) {
      const size = cohorts[this.head] ?? 0;
      const part = Math.min(size - this.taken, count - done);
      if (part > 0) {
        const cohortStart = start - (cohorts.length - 1 - this.head) * STEP;
        const first = start - cohortStart + STEP * (done / pace - this.taken / size) + jitter;
        waits.recordSpread(cohortStart, first, first + STEP * (part / pace - part / size), part * copies);
        done += part;
        this.taken += part;
      }
      if (this.taken < size - NEGLIGIBLE) return;
      this.head++;
      this.taken = 0;
    }
  }

  private abandon(start: Instant, copies: number): void {
    const { cohorts } = this;
    const { timeout, waits } = this.service;
    while (this.waiting > 0 && this.head < cohorts.length) {
      const age = (cohorts.length - this.head) * STEP;
      if (age <= timeout) return;
      const size = cohorts[this.head] ?? 0;
      const gone = size * Math.min(1, (age - timeout) / STEP);
      if (gone > this.taken) {
        waits.recordAbandoned(start + STEP - age, timeout, (gone - this.taken) * copies);
        this.waiting = Math.max(0, this.waiting - gone + this.taken);
        this.taken = gone;
      }
      if (gone < size) return;
      this.head++;
      this.taken = 0;
    }
  }
}
