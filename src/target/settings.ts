import { formatDuration } from "../series/duration.ts";
import { HOUR, MINUTE, type Seconds } from "../series/time.ts";
import { countUsableReplicas, DEFAULT_BEHAVIOR, DEFAULT_SCALING, type Scaling } from "./scaling.ts";

/** A pod that takes longer is stuck, or its readiness flapped. */
export const MAX_COLD_START: Seconds = HOUR;

/** The share of cold starts that the lead time allows for. */
export const LEAD_QUANTILE = 0.85;

/** Cold starts that are spread evenly between two lengths. */
export interface ColdStartRange {
  fastest: Seconds;
  slowest: Seconds;
}

export const ROUTERS = ["shared-queue", "random", "least-request"] as const;

export type Router = (typeof ROUTERS)[number];

/** The replicas, the router and the nodes, as they are annotated or measured. `readFleet` makes a `Fleet` of them. */
export interface FleetSettings {
  /** Messages a second that one warm replica sustains. Undefined until it is annotated or measured. */
  throughput: number | undefined;
  /** How long one message takes on a replica that has no other. Undefined until it is annotated or measured. */
  serviceTime: Seconds | undefined;
  /** The requests that run at once in a full replica. Absent when a fuller replica is no slower. */
  maxBatch?: number | undefined;
  /** For a request alone: the time between its tokens, and the time to its first. */
  tokenTime?: Seconds | undefined;
  firstTokenTime?: Seconds | undefined;
  /** The units of demand in a mean request, where demand and `throughput` count tokens. Read it through `readRequestSize`. */
  requestSize?: number | undefined;
  /** The share of its CPU request that a saturated replica uses. It may be above 1. */
  busyCpu?: number | undefined;
  routing?: Router | undefined;
  /** From a pod's creation to Ready. Where starts vary, this is their `LEAD_QUANTILE`. */
  coldStart: Seconds;
  /** Absent when every start takes `coldStart`. */
  coldStartRange?: ColdStartRange | undefined;
  /** The part of a cold start that remains on a node that is already there. */
  modelLoad?: Seconds | undefined;
  /** From Ready to full speed. */
  warmUp: Seconds;
  podsPerNode?: number | undefined;
  /** How long an empty node stays. */
  nodeLinger?: Seconds | undefined;
  scaleIn?: "emptiest-node" | undefined;
}

/** When a request is late. */
export interface LatencyLimits {
  /** The longest wait, which for a model server is the time to the first token. */
  maxWait: Seconds;
  /** The longest mean time between a request's tokens. */
  maxTokenTime?: Seconds | undefined;
  /** How long a request waits before its client leaves. Absent when it never does. */
  timeout?: Seconds | undefined;
}

/** What the owner wants of the floor. */
export interface FloorSettings {
  /** The cost of a late request, as a multiple of the GPU time that the request takes. */
  lateCost: number;
  /** The replica-hours a day that forecast floors may keep idle. Absent for the target's own default. */
  idleBudget?: number | undefined;
  /** How a floor reaches the workload: as the minimum, which is the default, or as one more metric of its HPA. */
  actuator?: "patch" | "metric" | undefined;
  quietWindow: Seconds;
  /** The user's own minimum. */
  base: number;
  maxFloor: number | undefined;
  /** Spare warm replicas above demand. */
  buffer: number;
  /** An IANA zone. */
  timezone: string;
  /** Local dates, as in `2026-12-25`. */
  holidays: readonly string[];
}

/** Everything about a target, other than its demand, that a fit or a decision depends on. */
export interface Settings extends FleetSettings, LatencyLimits, FloorSettings {
  /** A bucket of demand is visible from its end plus this. */
  metricDelay: Seconds;
  scaling: Scaling;
}

export const DEFAULT_SETTINGS: Settings = {
  throughput: undefined,
  serviceTime: undefined,
  coldStart: 5 * MINUTE,
  warmUp: 0,
  lateCost: 10,
  maxWait: 30,
  // Short, because the forecast already bridges dips, and each minute of it is paid after every burst.
  quietWindow: MINUTE,
  base: 0,
  maxFloor: undefined,
  buffer: 0,
  timezone: "UTC",
  holidays: [],
  metricDelay: 2 * MINUTE,
  scaling: DEFAULT_SCALING,
};

/** How often a decision is made. */
export const TICK: Seconds = MINUTE;

/** How late a tick may start and finish. */
const TICK_JITTER: Seconds = 15;

/** From a floor's publication as a metric until KEDA can read it: a scrape, and the query's own lag. */
export const METRIC_ACTUATOR_DELAY: Seconds = 20;

/** When pods start one after another, the lead time allows for this many. A longer lead would leave the first idle. */
const PACED_RISE = 4;

export function readColdStartRange({
  coldStart,
  coldStartRange,
}: Pick<Settings, "coldStart" | "coldStartRange">): ColdStartRange {
  return coldStartRange ?? { fastest: coldStart, slowest: coldStart };
}

/** From a raised floor until the last of its pods is created. */
function estimateActuation({ actuator, coldStart, base, scaling }: Settings): Seconds {
  const { idleReplicas, pollingInterval, startsInOrder, maxReplicas, behavior = DEFAULT_BEHAVIOR } = scaling;
  const rise = Math.max(1, Math.min(PACED_RISE, maxReplicas - base));
  const inOrder = startsInOrder ? Math.min(MAX_COLD_START, (rise - 1) * coldStart) : 0;
  // A floor that equals the minimum changes no spec, so forced activation waits for KEDA's next poll.
  if (actuator !== "metric") return inOrder + (idleReplicas === undefined ? 0 : pollingInterval);
  // Unlike a minimum, a metric obeys the HPA's window and its policies.
  const { stabilizationWindow, policies, selectPolicy } = behavior.scaleUp;
  const climbs = policies.map(({ type, value, period }) => {
    const periods = type === "Pods" ? rise / value : Math.log1p(rise / Math.max(1, base)) / Math.log1p(value / 100);
    return (Math.ceil(periods) - 1) * period;
  });
  const climb = Math.min(
    MAX_COLD_START,
    stabilizationWindow + (selectPolicy === "Min" ? Math.max : Math.min)(...climbs),
  );
  return METRIC_ACTUATOR_DELAY + pollingInterval + Math.max(inOrder, climb);
}

/** How long before a peak the floor must be decided, for its replicas to be warm in time. */
export function computeLeadTime(settings: Settings): Seconds {
  return estimateActuation(settings) + settings.coldStart + settings.warmUp + TICK + TICK_JITTER;
}

/** The highest floor allowed. The base wins over `max-floor` and the partitions, since forewarm never takes replicas away. */
export function computeCeiling({ base, maxFloor, scaling }: Settings): number {
  return Math.min(
    scaling.maxReplicas,
    Math.max(base, Math.min(maxFloor ?? Number.POSITIVE_INFINITY, countUsableReplicas(scaling))),
  );
}

/** The whole number nearest above `replicas` that lies between the base and the ceiling. */
export function limitFloor(replicas: number, settings: Settings): number {
  return Math.min(computeCeiling(settings), Math.max(settings.base, Math.ceil(replicas)));
}

/** As the annotation takes it: `5m`, or `3m..6m`. */
export function formatColdStart({ coldStart, coldStartRange: range }: Settings): string {
  return (range ? [range.fastest, range.slowest] : [coldStart]).map(formatDuration).join("..");
}
