import { Random } from "../series/random.ts";
import { HOUR, type Instant } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import type { Reading } from "./autoscaler/gauge.ts";
import { Keda, type Pause } from "./autoscaler/keda.ts";
import { Scalers } from "./autoscaler/scalers.ts";
import { type Fleet, readFleet } from "./fleet.ts";
import { Pods, type SimulatedPod } from "./pods.ts";
import { AggregateQueue } from "./requests/aggregate-queue.ts";
import { LeastRequest } from "./requests/least-request.ts";
import { type Service, type SimulatedQueue, STEP } from "./requests/queue.ts";
import { RequestQueue } from "./requests/request-queue.ts";
import { QueueAtEachPod } from "./requests/router.ts";
import { Waits } from "./requests/waits.ts";

export interface Outcome {
  /** Billed from each pod's creation until it has drained. */
  replicaHours: number;
  /** What is paid for, in replica-hours: the empty places on nodes too. */
  billedHours: number;
  /** The share of requests that missed a limit, or whose clients left. */
  lateShare: number;
  /** Pods created. */
  coldStarts: number;
}

/** Makes routing, service times and cold starts random. */
export interface Noise {
  seed: number;
  /** Follow each request, which needs whole arrivals. Otherwise only their number is followed. */
  eachRequest: boolean;
  /** The default, 2, spreads service times by 70% of their mean. */
  stages?: Service["stages"] | undefined;
}

/** Up to this many arrivals a step, on average, each request is simulated. Above it, their count tells as much. */
const FEW_ARRIVALS = 8;

/** Whether to simulate each request, which only replicas with fixed slots allow. */
export function followsEachRequest({ replica, slowBatch }: Fleet, arrivalsPerStep: number): boolean {
  return replica.slowdown === 0 && slowBatch > 0 && arrivalsPerStep <= FEW_ARRIVALS;
}

/** `isWhole` queues follow each request. */
function createQueue(service: Service, isWhole: boolean): SimulatedQueue {
  const { fleet, random } = service;
  const newAggregate = (): AggregateQueue => new AggregateQueue(service);
  const newQueue = (): SimulatedQueue => (random && isWhole ? new RequestQueue(service, random) : newAggregate());
  if (fleet.router === "random") return new QueueAtEachPod(newQueue, random, isWhole);
  // Pods with fixed slots behind a least-request router are taken to share one queue.
  const isRouted = fleet.router === "least-request" && fleet.replica.slowdown > 0;
  return isRouted ? new LeastRequest(newAggregate) : newQueue();
}

/** A workload's requests, its pods, KEDA and the HPA. Each step serves requests, and then lets KEDA or the HPA scale. */
export class ScaledWorkload {
  now: Instant;
  arrived = 0;
  readonly waits: Waits;
  readonly scalers: Scalers;
  readonly replicaSet: Pods;

  private readonly service: Service;
  private readonly queue: SimulatedQueue;
  private readonly keda: Keda;
  private readonly settings: Settings;
  private readonly reading: Reading = { waiting: 0, running: 0, arrived: 0, completed: 0, ready: 0 };
  private replicaSteps = 0;
  private placeSteps = 0;

  /** Starts with no requests, the base as its minimum, and `replicas` warm pods. With no `noise`, everything takes its mean. */
  constructor(
    settings: Settings,
    start: Instant,
    replicas = settings.scaling.idleReplicas ?? settings.base,
    noise?: Noise,
    onNodes?: number,
  ) {
    const random = noise && new Random(noise.seed);
    this.now = start;
    this.settings = settings;
    const fleet = readFleet(settings);
    this.waits = new Waits(Math.max(0, settings.maxWait - fleet.replica.firstTokenTime));
    this.service = {
      fleet,
      stages: noise?.stages ?? 2,
      timeout: settings.timeout ?? Number.POSITIVE_INFINITY,
      random,
      waits: this.waits,
    };
    this.queue = createQueue(this.service, noise?.eachRequest ?? false);
    // A stream of its own, so that policies which are compared meet the same starts for as long as they can.
    const starts = noise && new Random(noise.seed + 1);
    this.replicaSet = new Pods(settings, start, Math.min(replicas, settings.scaling.maxReplicas), starts, onNodes);
    this.scalers = new Scalers(settings, this.service);
    this.keda = new Keda(settings, start, this.replicas);
  }

  get replicas(): number {
    return this.replicaSet.existing;
  }

  get ready(): number {
    return this.replicaSet.ready;
  }

  get waiting(): number {
    return this.queue.waiting;
  }

  get inFlight(): number {
    return this.queue.running;
  }

  /** Of the requests that have stopped waiting. */
  get late(): number {
    return this.waits.late;
  }

  get completed(): number {
    return this.arrived - this.queue.waiting - this.queue.running - this.waits.abandoned;
  }

  /** Changes the requests a second that a warm replica serves. */
  set throughput(throughput: number) {
    this.service.fleet = readFleet({ ...this.settings, throughput });
  }

  pods(): SimulatedPod[] {
    return this.replicaSet.list();
  }

  /** The wait of a request that is still waiting ends now. */
  outcome(): Outcome {
    const unserved = new Waits(this.waits.maxWait);
    this.recordWaiting(unserved);
    const replicaHours = (this.replicaSteps * STEP + this.replicaSet.drainTime) / HOUR;
    return {
      replicaHours,
      billedHours: this.replicaSet.nodes ? (this.placeSteps * STEP) / HOUR : replicaHours,
      lateShare: this.arrived > 0 ? Math.min(1, (this.waits.late + unserved.late) / this.arrived) : 0,
      coldStarts: this.replicaSet.coldStarts,
    };
  }

  recordWaiting(waits: Waits): void {
    this.queue.recordWaiting(this.now, waits, 1);
  }

  /** Sets `minReplicaCount`. This and the changes below take effect no sooner than the end of the next step. */
  setMinimum(minimum: number): void {
    this.keda.setMinimum(minimum, this.now);
  }

  setForceActivation(forced: boolean): void {
    this.keda.setForceActivation(forced);
  }

  publishFloor(replicas: number): void {
    this.keda.publishFloor(replicas, this.now);
  }

  setPause(pause: Pause | undefined): void {
    this.keda.setPause(pause, this.now, this.replicaSet.desired);
  }

  step(arrivalsPerSecond: number): void {
    const { queue, replicaSet, reading, completed } = this;
    reading.arrived = arrivalsPerSecond * STEP;
    queue.step(this.now, reading.arrived, replicaSet.warm, 1);
    this.now += STEP;
    this.arrived += reading.arrived;
    // `Pods` bills the drain of a batching server.
    this.replicaSteps += replicaSet.existing + (this.service.fleet.replica.slowdown > 0 ? 0 : queue.draining);
    this.placeSteps += replicaSet.nodes?.places ?? 0;

    reading.waiting = queue.waiting;
    reading.running = queue.running;
    reading.completed = this.completed - completed;
    reading.ready = replicaSet.ready;
    this.scalers.read(this.now, reading, replicaSet.desired);
    replicaSet.desired = this.keda.scale(this.now, replicaSet.desired, this.scalers);
    replicaSet.update(this.now, reading.running + reading.waiting);
  }
}
