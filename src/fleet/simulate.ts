import { Random } from "../series/random.ts";
import type { Series } from "../series/series.ts";
import { MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import { DEFAULT_BEHAVIOR, DEFAULT_SCALING } from "../target/scaling.ts";
import type { Settings } from "../target/settings.ts";
import { readFleet } from "./fleet.ts";
import { readRequestSize } from "./request-size.ts";
import { drawArrivals, resampleRates } from "./requests/arrivals.ts";
import { STEP } from "./requests/queue.ts";
import { MAX_QUEUES } from "./requests/router.ts";
import { WaitHistogram } from "./requests/waits.ts";
import { followsEachRequest, type Outcome, ScaledWorkload } from "./workload.ts";

const STEPS_A_MINUTE = MINUTE / STEP;

/** A run starts with this many replicas for each replica of offered load, so that it does not open with a backlog. */
const OPENING_HEADROOM = 1.25;

export interface Run {
  /** Arrivals a second. A gap is crossed in a straight line. */
  demand: Series;
  range: TimeRange;
  /** One a minute from `range.from`. The base applies where there is none, or where it is higher. */
  floors: ArrayLike<number>;
  settings: Settings;
}

/** A fault that is injected into a run for a range of time. */
export interface InjectedFault extends TimeRange {
  /** The triggers' source gives nothing; pods that are created get no node until the end; or they take `factor` times as long. */
  kind: "metrics-down" | "no-nodes" | "slow-start";
  factor?: number | undefined;
}

/** One value a minute from the start of the range, taken at the minute's end. */
export interface Timeline {
  replicas: Int32Array;
  ready: Int32Array;
  /** The replicas that are paid for: the empty places on nodes too. */
  billed: Int32Array;
  waiting: Float64Array;
  /** The requests that arrived in the minute, and those of them that were late. */
  arrived: Float64Array;
  late: Float64Array;
}

export interface DetailedOutcome extends Outcome {
  p95Wait: Seconds;
  p99Wait: Seconds;
  timeline: Timeline;
}

function injectFaults(workload: ScaledWorkload, incidents: readonly InjectedFault[], settings: Settings): void {
  const { now, replicaSet, scalers } = workload;
  const during = (kind: InjectedFault["kind"]): InjectedFault | undefined =>
    incidents.find((incident) => incident.kind === kind && incident.from <= now && now < incident.to);
  const { fastest, slowest } = readFleet(settings).start;
  const factor = during("slow-start")?.factor ?? 1;
  scalers.isSourceDown = during("metrics-down") !== undefined;
  replicaSet.nodesFrom = during("no-nodes")?.to ?? now;
  replicaSet.fastest = factor * fastest;
  replicaSet.slowest = factor * slowest;
}

function setFloor(workload: ScaledWorkload, floor: number, { base, actuator, scaling }: Settings): void {
  if (actuator === "metric") {
    workload.publishFloor(floor);
    return;
  }
  workload.setMinimum(Math.min(scaling.maxReplicas, Math.max(base, floor)));
  // An idle workload ignores its minimum, so the service forces activation during a pre-warm.
  workload.setForceActivation(floor > (scaling.idleReplicas ?? Number.POSITIVE_INFINITY));
}

/** Turns each floor that is only the base into 0. A `Simulation` would take it as a reason to stay awake. */
export function aboveBase(floors: ArrayLike<number>, { base }: Settings): Int32Array {
  return Int32Array.from(floors, (floor) => (floor > base ? floor : 0));
}

/** The same fleet with no trigger, so that it has as many pods as its floor. */
export function withoutAutoscaler(settings: Settings, maxReplicas: number): Settings {
  const behavior = {
    ...DEFAULT_BEHAVIOR,
    scaleDown: { ...DEFAULT_BEHAVIOR.scaleDown, stabilizationWindow: 0, tolerance: 0 },
  };
  const scaling = { ...DEFAULT_SCALING, maxReplicas, behavior, triggers: [] };
  return { ...settings, base: 0, actuator: "patch", routing: readFleet(settings).router, scaling };
}

/**
 * Runs one demand under many floors and settings. All meet the same arrivals, and a run repeats exactly.
 * With `idleReplicas`, any floor above that count keeps the workload awake, even one that is no more than the base.
 */
export class Simulation {
  private readonly demand: Series;
  private readonly range: TimeRange;
  private readonly seed: number | "average";
  private readonly openingRate: number;
  private drawn: { requestSize: number; arrivals: Float64Array; mean: number } | undefined = undefined;

  /** With `average` for a seed, there is no noise. That is several times quicker, and shows too few waits. */
  constructor(demand: Series, range: TimeRange, seed: number | "average" = 1) {
    this.demand = demand;
    this.range = range;
    this.seed = seed;
    this.openingRate = resampleRates(demand, { from: range.from, to: range.from + MINUTE }, MINUTE)[0] ?? 0;
  }

  run(floors: ArrayLike<number>, settings: Settings, incidents: readonly InjectedFault[] = []): Outcome {
    const workload = this.open(floors, settings);
    this.runThrough(workload, floors, settings, incidents);
    return workload.outcome();
  }

  /** Goes on from a run that left its pods on `onNodes` shared nodes, and says on how many this one leaves them. */
  resume(floors: ArrayLike<number>, settings: Settings, onNodes = 0): Outcome & { onNodes: number | undefined } {
    const workload = this.open(floors, settings, onNodes);
    this.runThrough(workload, floors, settings, []);
    return { ...workload.outcome(), onNodes: workload.replicaSet.nodes?.shared };
  }

  runInDetail(
    floors: ArrayLike<number>,
    settings: Settings,
    incidents: readonly InjectedFault[] = [],
  ): DetailedOutcome {
    const minutes = Math.max(0, Math.ceil((this.range.to - this.range.from) / MINUTE));
    const [replicas, ready, billed] = [new Int32Array(minutes), new Int32Array(minutes), new Int32Array(minutes)];
    const [waiting, arrived, late] = [new Float64Array(minutes), new Float64Array(minutes), new Float64Array(minutes)];
    let arrivedBefore = 0;
    const workload = this.open(floors, settings);
    const histogram = new WaitHistogram();
    workload.waits.histograms.push(histogram);
    workload.waits.timeline = { start: this.range.from, late };
    this.runThrough(workload, floors, settings, incidents, (minute) => {
      replicas[minute] = workload.replicas;
      ready[minute] = workload.ready;
      billed[minute] = workload.replicaSet.nodes?.places ?? workload.replicas;
      waiting[minute] = workload.waiting;
      arrived[minute] = workload.arrived - arrivedBefore;
      arrivedBefore = workload.arrived;
    });
    const outcome = workload.outcome();
    workload.recordWaiting(workload.waits);
    const waitAt = (share: number): Seconds => Math.round(histogram.quantile(share, workload.arrived));
    const timeline = { replicas, ready, billed, waiting, arrived, late };
    return { ...outcome, p95Wait: waitAt(0.95), p99Wait: waitAt(0.99), timeline };
  }

  private requestsFor(settings: Settings): { arrivals: Float64Array; mean: number } {
    const requestSize = readRequestSize(settings);
    if (this.drawn?.requestSize === requestSize) return this.drawn;
    const requests = resampleRates(this.demand, this.range, STEP).map((rate) => (rate * STEP) / requestSize);
    const { demand, range, seed } = this;
    const arrivals = seed === "average" ? requests : drawArrivals(requests, demand, range.from, new Random(seed - 1));
    this.drawn = { requestSize, arrivals, mean: arrivals.reduce((sum, count) => sum + count, 0) / arrivals.length };
    return this.drawn;
  }

  private open(floors: ArrayLike<number>, settings: Settings, onNodes = 0): ScaledWorkload {
    const { base, scaling } = settings;
    const fleet = readFleet(settings);
    const needed = Math.ceil((OPENING_HEADROOM * this.openingRate) / fleet.throughput);
    const least = Math.max(floors[0] ?? 0, scaling.idleReplicas ?? base);
    const hasFewQueues = fleet.router !== "random" || scaling.maxReplicas <= 4 * MAX_QUEUES;
    const eachRequest = hasFewQueues && followsEachRequest(fleet, this.requestsFor(settings).mean);
    const noise = this.seed === "average" ? undefined : { seed: this.seed, eachRequest };
    return new ScaledWorkload(settings, this.range.from, Math.max(needed, least, onNodes), noise, onNodes);
  }

  private runThrough(
    workload: ScaledWorkload,
    floors: ArrayLike<number>,
    settings: Settings,
    incidents: readonly InjectedFault[],
    afterMinute?: (minute: number) => void,
  ): void {
    const { arrivals } = this.requestsFor(settings);
    for (let minute = 0, step = 0; step < arrivals.length; minute++) {
      if (incidents.length > 0) injectFaults(workload, incidents, settings);
      setFloor(workload, minute < floors.length ? (floors[minute] ?? 0) : 0, settings);
      for (const end = Math.min(arrivals.length, step + STEPS_A_MINUTE); step < end; step++) {
        workload.step((arrivals[step] ?? 0) / STEP);
      }
      afterMinute?.(minute);
    }
  }
}

/** One run. For waits and a timeline, or for many runs on the same demand, use `Simulation`. */
export function simulate({ demand, range, floors, settings }: Run): Outcome {
  return new Simulation(demand, range).run(aboveBase(floors, settings), settings);
}
