import { type Fleet, readFleet, slowness, tokenTimeAt } from "../../fleet/fleet.ts";
import { hasFlowControl } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { MetricTrigger } from "../../target/triggers/trigger.ts";

/** The loads to aim a replica at, as shares of the most that it serves within its limits. */
const LOADS = [0.4, 0.55, 0.7, 0.8, 0.9];
/** As multiples of the requests that run: thresholds on those that wait or run, and on those that wait. */
const WITH_A_QUEUE = [1, 2, 4];
const OF_A_QUEUE = [0.1, 0.25, 0.5, 1, 2, 4];
/** Thresholds to try, as multiples of the configured one. */
const NEARBY = [0.5, 2];
const FURTHER = [0.25, 0.5, 0.75, 1.5, 2, 4];

/** A model server whose slowing with its batch is not known. The simulator cannot see what a fuller replica does to it. */
export function lacksCurve(settings: Settings): boolean {
  const isRouted = readFleet(settings).router !== "shared-queue" || hasFlowControl(settings.scaling);
  const isModelServer = isRouted || settings.maxTokenTime !== undefined;
  return isModelServer && settings.maxBatch === undefined;
}

const times = (shares: readonly number[], value: number): number[] => shares.map((share) => share * value);

/** The mean batch of a replica at `load`: Little's law, with a request time that grows with the batch. */
function batchAtLoad({ replica: { soloTime, slowdown }, requestRate }: Fleet, load: number): number {
  const unslowed = load * requestRate * soloTime;
  return (unslowed * (1 - slowdown)) / (1 - unslowed * slowdown);
}

/** In the signal's unit: thresholds that follow from what one replica can do, and the highest at which it is not late. */
interface Scale {
  natural: number[];
  sound: number;
}

function deriveScale(trigger: MetricTrigger, settings: Settings): Scale {
  const { signal, metricType, aggregation, includesService, threshold } = trigger;
  const fleet = readFleet(settings);
  const { replica, concurrency, requestRate } = fleet;
  const byBatch = (reading: (batch: number) => number): Scale => ({
    natural: LOADS.map((load) => reading(batchAtLoad(fleet, load))),
    sound: reading(concurrency),
  });
  const running = byBatch((batch) => batch);
  // Requests queue only behind a full batch. If a full batch already misses the token limit, no queue is acceptable.
  const mayQueue = concurrency === replica.maxBatch;
  const queue = requestRate * Math.max(0, settings.maxWait - replica.firstTokenTime);
  const isPerReplica = (metricType === "AverageValue") === (aggregation === "sum");
  if (!isPerReplica) return { natural: [], sound: Number.POSITIVE_INFINITY };
  switch (signal) {
    case "inside": {
      const natural = [...running.natural, ...times(WITH_A_QUEUE, concurrency), concurrency + queue / 2];
      return mayQueue ? { natural, sound: concurrency + queue } : running;
    }
    case "waiting":
      return { natural: [...times(OF_A_QUEUE, concurrency), queue / 2], sound: mayQueue ? queue : threshold };
    case "running":
      return running;
    case "arrivals":
    case "completions":
      return { natural: times(LOADS, requestRate), sound: requestRate };
    case "utilization":
      return byBatch((batch) => batch / replica.maxBatch);
    case "cpu":
      return byBatch((batch) => ((settings.busyCpu ?? 1) * batch) / replica.maxBatch);
    case "token-time":
      return byBatch((batch) => tokenTimeAt(replica, batch));
    case "prefill":
      return { natural: [], sound: settings.maxWait };
    case "latency": {
      const service = includesService ? replica.soloTime * slowness(replica, concurrency) : 0;
      return { natural: [], sound: settings.maxWait + service };
    }
  }
}

/** The thresholds worth trying for `trigger`, in its signal's unit. */
export function listThresholds(trigger: MetricTrigger, settings: Settings): number[] {
  const { natural, sound } = deriveScale(trigger, settings);
  // Without this cap, a burst that makes every threshold late would let the score pick one that is late all the time.
  const most = lacksCurve(settings) ? Math.min(sound, trigger.threshold) : sound;
  return [...natural, ...times(natural.length > 0 ? NEARBY : FURTHER, trigger.threshold)].filter(
    (threshold) => threshold > 0 && threshold <= most,
  );
}

/** The targets worth trying for a formula. */
export function listTargets(target: number, settings: Settings): number[] {
  return times(FURTHER, target).filter((each) => each < target || !lacksCurve(settings));
}
