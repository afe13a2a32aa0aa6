import { simulateStaffing } from "../../fleet/capacity.ts";
import { chooseRouter, readFleet } from "../../fleet/fleet.ts";
import { listMetricTriggers, unmodelled } from "../../fleet/modelled.ts";
import { sum } from "../../series/statistics.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import { countUsableReplicas, DEFAULT_SCALING } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import { isMetric, type MetricTrigger, type Signal } from "../../target/triggers/trigger.ts";
import { kedaAlone, type Policy } from "../policy.ts";
import { LATE_AT_PEAK, withScaleDownWindow, withScaling, withTriggers } from "./tuning.ts";

/** A load that passes a whole number by only a rounding error needs no further replica. */
const SLIVER = 1e-6;
/** Perfect foresight sizes its fleet for the best of these shares of late requests. */
const LOOSEST = 0.5;
const LATE_SHARES = [0.05, 0.005];
const CARRIED_MINUTES = 3;
/** The HPA's sync, which a floor waits for. */
const SYNC: Seconds = 15;
/** A threshold that nothing reaches. */
const NEVER = Number.MAX_SAFE_INTEGER;
/** These rise and fall with the load, whether or not the fleet keeps up. */
const TRACKING: readonly Signal[] = ["inside", "arrivals"];
/** The triggers that can be told to count the work in hand too. A Redis list, for one, cannot. */
const COUNTS_RUNNING = ["aws-sqs-queue", "rabbitmq"];

/** Another way to scale the same workload. */
export interface OtherManifest extends Pick<Settings, "base" | "scaling" | "busyCpu"> {
  name: string;
}

/** The whole replicas that an offered load needs. */
export const replicasFor = (load: number): number => Math.max(0, Math.ceil(load - SLIVER));

/** Each minute's highest value from that minute until `ahead` later. */
export function highestAhead(values: Float64Array, ahead: Seconds): Float64Array {
  const minutes = Math.ceil(ahead / MINUTE) + 1;
  return values.map((most, minute) => {
    const end = Math.min(values.length, minute + minutes);
    for (let later = minute + 1; later < end; later++) most = Math.max(most, values[later] ?? 0);
    return most;
  });
}

/** Settings under which only a floor scales the fleet. The triggers stay, because they wake it from zero. */
function withoutReaction(settings: Settings): Settings {
  const metrics = listMetricTriggers(settings);
  const triggers = metrics.length > 0 ? metrics : DEFAULT_SCALING.triggers;
  const scaling = { ...DEFAULT_SCALING, maxReplicas: settings.scaling.maxReplicas, cooldownPeriod: 0, triggers };
  return withTriggers({ ...settings, scaling }, (trigger) => ({ ...trigger, threshold: NEVER }));
}

/** A fleet that is always large enough for an offered load of `peak`, with the headroom that random arrivals need. */
export function staticFleet(settings: Settings, peak: number): Policy {
  const replicas = replicasFor(simulateStaffing(settings, LATE_AT_PEAK)(peak));
  const maxReplicas = Math.min(replicas, countUsableReplicas(settings.scaling));
  return kedaAlone({ ...withScaling(withoutReaction(settings), { maxReplicas }), base: maxReplicas });
}

/** Policies that start each replica one cold start before `load` needs it and stop it at once. They differ in headroom. */
export function perfectForesight(settings: Settings, load: Float64Array): Policy[] {
  const unaided = withScaleDownWindow({ ...withoutReaction(settings), base: 0 }, 0);
  const sized = (busy: Float64Array, staffing: (load: number) => number): Policy => {
    const coming = highestAhead(busy, SYNC + settings.coldStart + settings.warmUp);
    return { settings: unaided, floors: Int32Array.from(coming, (each) => replicasFor(staffing(each))) };
  };
  // Where requests may wait, the queue can spread one busy minute over the next ones.
  const carried = load.map((_, minute) => sum(load.subarray(minute, minute + CARRIED_MINUTES)) / CARRIED_MINUTES);
  const loosest = simulateStaffing(settings, LOOSEST);
  const staffings = [loosest, ...LATE_SHARES.map((lateShare) => simulateStaffing(settings, lateShare))];
  return [sized(carried, loosest), ...staffings.map((staffing) => sized(load, staffing))];
}

/** The replicas and the router of `settings` under another manifest. */
export function scaledBy(settings: Settings, { base, scaling, busyCpu }: OtherManifest): Policy {
  return kedaAlone({
    ...settings,
    base,
    scaling,
    busyCpu: settings.busyCpu ?? busyCpu,
    routing: chooseRouter(settings),
  });
}

/** The requests that a replica holds when `trigger` begins to scale out, and at most those that keep its limits. */
function batchAtThreshold({ signal, threshold }: MetricTrigger, settings: Settings): number {
  const { concurrency, replica } = readFleet(settings);
  const batches: Partial<Record<Signal, number>> = {
    running: threshold,
    utilization: threshold * replica.maxBatch,
    cpu: (threshold / (settings.busyCpu ?? 1)) * replica.maxBatch,
  };
  return Math.min(concurrency, batches[signal] ?? concurrency);
}

/** One trigger on the requests that wait or run, in place of the metrics of a target that has none that tracks its load. */
export function withTrackingSignal(settings: Settings): Settings | undefined {
  const triggers = settings.scaling.triggers;
  const metrics = triggers.filter(isMetric);
  const first = metrics.find(({ reads }) => reads === "queue") ?? metrics[0];
  const tracks = metrics.some(({ signal }) => TRACKING.includes(signal));
  if (!first || tracks || unmodelled(settings).length > 0) return undefined;
  const isQueue = first.reads === "queue";
  if (isQueue && !COUNTS_RUNNING.includes(first.type)) return undefined;
  const inside: MetricTrigger = {
    ...(isQueue ? first : { label: first.label, type: "prometheus", field: "threshold", reads: "pods", activation: 0 }),
    signal: "inside",
    metricType: "AverageValue",
    aggregation: "sum",
    threshold: Math.max(1, Math.round(Math.min(...metrics.map((each) => batchAtThreshold(each, settings))))),
    unit: 1,
    window: 0,
  };
  const schedule = triggers.filter(({ signal }) => signal === "cron");
  const { idleReplicas } = settings.scaling;
  return withScaling(
    { ...settings, routing: chooseRouter(settings), base: isQueue ? settings.base : Math.max(1, settings.base) },
    { triggers: [inside, ...schedule], formula: undefined, idleReplicas: isQueue ? idleReplicas : undefined },
  );
}

/** Whether `after` has the trigger that `withTrackingSignal` gives `before`. */
export const changesSignal = (before: Settings, after: Settings): boolean =>
  withTrackingSignal(before) !== undefined && withTrackingSignal(after) === undefined;
