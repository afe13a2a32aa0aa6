import type { MemoryQueue } from "../demand/memory-demand.ts";
import type { Pause } from "../fleet/autoscaler/keda.ts";
import { readFleet } from "../fleet/fleet.ts";
import { ScaledWorkload } from "../fleet/workload.ts";
import { gaps, type Series, seriesEnd, valueAt } from "../series/series.ts";
import { type Instant, MINUTE } from "../series/time.ts";
import { FORCE_ACTIVATION, readPause } from "../target/kinds/keda-annotations.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { identifyTarget } from "../target/kinds/registry.ts";
import { SCALED_OBJECT } from "../target/kinds/scaled-object.ts";
import type { MemoryCluster } from "../target/memory-cluster.ts";
import { liveMinimum } from "../target/minimum.ts";
import type { Pod } from "../target/pod.ts";
import { DEFAULT_SETTINGS, type FleetSettings, type LatencyLimits, type Settings } from "../target/settings.ts";
import type { TargetId } from "../target/target-id.ts";
import { type Workload, workloadSchema } from "../target/workload.ts";

/** A simulated worker's true behaviour, which may differ from what its annotations say. */
export interface WorkerSpec extends Partial<FleetSettings & LatencyLimits> {
  /** Its Deployment and its queue go by the same name. */
  object: TargetObject;
  /** The arrivals of the past and of the future. */
  demand: Series;
  gpus?: number | undefined;
}

function readSimulatedPause(object: TargetObject): Pause | undefined {
  const { raising, lowering } = readPause(object);
  if (raising) return lowering ? "paused" : "scale-out";
  return lowering ? "scale-in" : undefined;
}

/** A simulated workload that follows its ScaledObject, and shows its pods in the cluster and its messages in a queue. */
export class SimulatedWorker {
  readonly id: TargetId;
  readonly settings: Settings;
  readonly workload: ScaledWorkload;
  readonly queue: MemoryQueue;
  readonly #cluster: MemoryCluster;
  readonly #completions: Series;
  readonly #deployment: Workload;

  constructor(cluster: MemoryCluster, { object, demand, gpus = 1, ...truth }: WorkerSpec, start: Instant) {
    const { namespace, name } = object.metadata;
    const base = liveMinimum(object) ?? 0;
    this.id = identifyTarget(object);
    this.settings = { ...DEFAULT_SETTINGS, ...truth, base, scaling: SCALED_OBJECT.read(object).scaling };
    const busy = Math.ceil((valueAt(demand, start) || 0) / readFleet(this.settings).throughput);
    this.workload = new ScaledWorkload(
      this.settings,
      start,
      Math.max(busy, this.settings.scaling.idleReplicas ?? base),
    );
    this.#cluster = cluster;
    this.#completions = gaps({ from: start, to: seriesEnd(demand) }, MINUTE);
    this.queue = { arrivals: demand, completions: this.#completions, depth: { waiting: 0, inFlight: 0, delayed: 0 } };
    const containers = [{ name: "worker", resources: { limits: { "nvidia.com/gpu": gpus } } }];
    const spec = { selector: { matchLabels: { app: name } }, template: { spec: { containers } } };
    this.#deployment = workloadSchema.parse({ kind: "Deployment", metadata: { namespace, name }, spec });
    cluster.put(object);
    this.#show();
  }

  /** Lets one minute pass. */
  work(): void {
    const { workload } = this;
    const object = this.#cluster.get(this.id);
    if (object) {
      workload.setMinimum(Math.min(liveMinimum(object) ?? 0, this.settings.scaling.maxReplicas));
      workload.setForceActivation(object.metadata.annotations?.[FORCE_ACTIVATION] === "true");
      workload.setPause(readSimulatedPause(object));
    }
    const { now: start, completed } = workload;
    const rate = valueAt(this.queue.arrivals, start) || 0;
    while (workload.now < start + MINUTE) workload.step(rate);
    this.#completions.values[(start - this.#completions.start) / MINUTE] = (workload.completed - completed) / MINUTE;
    // Exact while arrivals are level, which is near enough for a dashboard.
    this.queue.oldestAge = rate > 0 ? workload.waiting / rate : (this.queue.oldestAge ?? 0) + MINUTE;
    this.#show();
  }

  #show(): void {
    const { workload } = this;
    this.queue.depth = { waiting: Math.round(workload.waiting), inFlight: Math.round(workload.inFlight), delayed: 0 };
    const pods = workload.pods().map(
      ({ serial, createdAt, scheduledAt, readyAt }): Pod => ({
        uid: `${this.id}/${serial}`,
        createdAt,
        scheduledAt: scheduledAt <= workload.now ? scheduledAt : undefined,
        startedAt: scheduledAt <= workload.now ? scheduledAt : undefined,
        readyAt: readyAt <= workload.now ? readyAt : undefined,
        restarts: 0,
        terminating: false,
      }),
    );
    this.#cluster.putWorkload(
      { ...this.#deployment, status: { replicas: workload.replicas, readyReplicas: workload.ready } },
      pods,
    );
  }
}
