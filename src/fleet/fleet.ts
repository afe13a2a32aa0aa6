import type { Seconds } from "../series/time.ts";
import { hasFlowControl, refuseMisplacedFields } from "../target/scaling.ts";
import {
  type ColdStartRange,
  type FleetSettings,
  type Router,
  readColdStartRange,
  type Settings,
} from "../target/settings.ts";
import { isMetric } from "../target/triggers/trigger.ts";
import { readRequestSize } from "./request-size.ts";

/** How fast one replica serves. A request among n takes `soloTime * (1 + slowdown * (n - 1))`. */
export interface Replica {
  /** The requests that run at once. Any more wait. */
  maxBatch: number;
  soloTime: Seconds;
  /** 0 for a queue worker, whose slots do not slow each other. */
  slowdown: number;
  /** For a request alone. Undefined when it is not known. */
  tokenTime: Seconds | undefined;
  /** The time to read a prompt, which counts toward `max-wait`. */
  firstTokenTime: Seconds;
}

/** Nodes that hold several pods, or that stay once they are empty. */
export interface NodePool {
  pods: number;
  /** From a pod's creation to Ready, on a node that is already there. */
  modelLoad: Seconds;
  linger: Seconds;
  /** A scale-in deletes from the emptiest node first, and not from the fullest as a ReplicaSet does by itself. */
  emptiesNodes: boolean;
}

/** The replicas, the router and the nodes of one target. */
export interface Fleet {
  replica: Replica;
  router: Router;
  /** From a pod's creation to Ready, a new node's start included. */
  start: ColdStartRange;
  /** Undefined when each pod brings its own node, and takes it away. */
  nodes: NodePool | undefined;
  /** The batch above which tokens come later than `max-token-time`. Infinite when there is no such limit. */
  slowBatch: number;
  /** The largest batch that keeps the limits, and the requests a second that a replica finishes with it. */
  concurrency: number;
  requestRate: number;
  /** `requestRate` in the unit of demand. Demand over this is the offered load, in replicas. */
  throughput: number;
}

/** Settings by which demand can be counted in replicas. */
export type Sized = Settings & { throughput: number };

export function isSized(settings: Settings): settings is Sized {
  return settings.throughput !== undefined;
}

/** How many times slower than alone a request runs in a batch of this size. */
export function slowness({ slowdown }: Pick<Replica, "slowdown">, batch: number): number {
  return 1 + slowdown * Math.max(0, batch - 1);
}

/** The share of a lone request's time that follows its first token. All of a batch's slowdown falls on that part. */
function decodeShare({ soloTime, firstTokenTime }: Replica): number {
  return firstTokenTime < soloTime ? 1 - firstTokenTime / soloTime : 1;
}

/** The time between tokens in a batch of this size. 0 when it is not known. */
export function tokenTimeAt(replica: Replica, batch: number): Seconds {
  return (replica.tokenTime ?? 0) * (1 + (slowness(replica, batch) - 1) / decodeShare(replica));
}

/** The slowdown is the one with which a full batch finishes `fullRate` requests a second. */
function readReplica(
  { serviceTime, maxBatch = 0, tokenTime, firstTokenTime = 0 }: Settings,
  fullRate: number,
): Replica {
  const soloTime = serviceTime ?? Math.max(1, maxBatch) / fullRate;
  const slots = serviceTime === undefined ? Math.max(1, maxBatch) : serviceTime * fullRate;
  const batches = maxBatch > Math.max(1, slots);
  // Past a slowdown of 1, a larger batch would finish fewer requests than a smaller one.
  const slowdown = batches ? Math.min(0.99, (maxBatch / slots - 1) / (maxBatch - 1)) : 0;
  return { maxBatch: batches ? maxBatch : slots, soloTime, slowdown, tokenTime, firstTokenTime };
}

export function readNodes(settings: FleetSettings): NodePool | undefined {
  const { podsPerNode: pods = 1, nodeLinger: linger = 0, modelLoad = settings.coldStart, scaleIn } = settings;
  if (pods === 1 && linger === 0) return undefined;
  return {
    pods,
    modelLoad: Math.min(modelLoad, settings.coldStart),
    linger,
    emptiesNodes: scaleIn === "emptiest-node",
  };
}

/**
 * Without `routing`, the router is taken to be random if every trigger reads the pods, or a gateway that queues nothing.
 * Otherwise replicas share a queue.
 */
export function chooseRouter({ routing, scaling, busyCpu }: Settings): Router {
  const known = scaling.triggers.filter(isMetric).filter(({ signal }) => signal !== "cpu" || busyCpu !== undefined);
  const isShared = known.length === 0 || known.some(({ reads }) => reads === "queue") || hasFlowControl(scaling);
  return routing ?? (isShared ? "shared-queue" : "random");
}

/** The batch at which the time between tokens reaches its limit. */
function batchAtLimit(replica: Replica, limit: Seconds | undefined): number {
  const { tokenTime, slowdown } = replica;
  if (tokenTime === undefined || limit === undefined) return Number.POSITIVE_INFINITY;
  if (tokenTime > limit) return 0;
  return slowdown === 0 ? Number.POSITIVE_INFINITY : 1 + ((limit / tokenTime - 1) * decodeShare(replica)) / slowdown;
}

function deriveFleet(settings: Sized): Fleet {
  const requestSize = readRequestSize(settings);
  const fullRate = settings.throughput / requestSize;
  const replica = readReplica(settings, fullRate);
  const { maxBatch, soloTime } = replica;
  const slowBatch = batchAtLimit(replica, settings.maxTokenTime);
  // Where even a request alone is too slow, no smaller batch would help.
  const concurrency = slowBatch >= 1 ? Math.min(maxBatch, slowBatch) : maxBatch;
  const isLimited = concurrency < maxBatch;
  const requestRate = isLimited ? concurrency / (soloTime * slowness(replica, concurrency)) : fullRate;
  return {
    replica,
    router: chooseRouter(settings),
    start: readColdStartRange(settings),
    nodes: readNodes(settings),
    slowBatch,
    concurrency,
    requestRate,
    throughput: isLimited ? requestRate * requestSize : settings.throughput,
  };
}

const fleets = new WeakMap<Settings, Fleet>();

/** The one place that turns settings into a fleet. `fleet/capacity.ts` gives the rate that it serves in time. */
export function readFleet(settings: Settings): Fleet {
  if (!isSized(settings)) throw new Error("A simulation needs the throughput of a replica");
  let fleet = fleets.get(settings);
  if (!fleet) {
    refuseMisplacedFields(settings.scaling);
    fleet = deriveFleet(settings);
    fleets.set(settings, fleet);
  }
  return fleet;
}

/** What a replica serves within its limits, in the unit of demand. Undefined while its speed is not known. */
export function findThroughput(settings: Settings): number | undefined {
  return isSized(settings) ? readFleet(settings).throughput : undefined;
}

/** `settings` for a replica that takes `factor` times as long over everything. */
export function slowedBy(factor: number, settings: Settings): Settings {
  const { throughput, serviceTime, tokenTime, firstTokenTime } = settings;
  return {
    ...settings,
    throughput: throughput && throughput / factor,
    serviceTime: serviceTime && serviceTime * factor,
    tokenTime: tokenTime && tokenTime * factor,
    firstTokenTime: firstTokenTime && firstTokenTime * factor,
  };
}
