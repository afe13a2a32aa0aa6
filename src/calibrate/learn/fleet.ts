// Learns what surrounds a replica: the router, its starts and its nodes.
import type { PodWindow, StartHistory } from "../../demand/pod-history.ts";
import { formatDuration } from "../../series/duration.ts";
import { groupBy, quantile, sum } from "../../series/statistics.ts";
import { DAY, type Seconds } from "../../series/time.ts";
import type { Pod } from "../../target/pod.ts";
import { counted, formatNumber } from "../../text/format.ts";
import { measureStarts } from "../live/pod-start.ts";
import type { Estimate, Estimates } from "./learned.ts";
import { isUnqueued } from "./points.ts";

/** With fewer starts, nodes or moments, one odd case would decide. */
const [ENOUGH, ENOUGH_MOMENTS] = [3, 10];
/** Below this many requests a pod, all routers load pods about as evenly. */
const LEAST_LOAD = 3;
/**
 * The variance of the pods' requests over their mean is at least 1 under random routing, and about 0.2 where a router
 * looks at the load. Round robin lies between, and counts as whichever it is nearer.
 */
const EVEN = 0.75;

/** Moments at which requests wait are left out, since a line stays with the pod that it formed at. */
export function learnRouter(windows: readonly PodWindow[]): Estimates {
  const ratios = [...groupBy(windows, ({ endedAt }) => endedAt).values()].flatMap((pods) => {
    const counts = pods.map(({ runningAtEnd = 0 }) => runningAtEnd);
    const mean = sum(counts) / counts.length;
    if (pods.length < 2 || mean < LEAST_LOAD || !pods.every(isUnqueued)) return [];
    // Among few pods, the median of a variance lies below its mean. The divisor, in place of n - 1, allows for that.
    return sum(counts.map((count) => (count - mean) ** 2)) / (counts.length - 1.55) / mean;
  });
  // The moments must lean one way by twice what chance would give.
  const lead = Math.abs(sum(ratios.map((ratio) => Math.sign(ratio - EVEN))));
  if (ratios.length < ENOUGH_MOMENTS || lead < 2 * Math.sqrt(ratios.length)) return {};
  const ratio = quantile(ratios, 0.5);
  const from = `how evenly the pods were loaded: their variance was ${formatNumber(ratio)} times their mean`;
  return { routing: { value: ratio < EVEN ? "least-request" : "random", from } };
}

function summarize(values: readonly number[], format: (value: number) => string, from: string): Estimate {
  const range = { low: quantile(values, 0.1), high: quantile(values, 0.9) };
  return { value: format(quantile(values, 0.5)), range, from };
}

const formatTime = (time: Seconds): string => formatDuration(Math.min(DAY, time)).replace(" ", "");

/** `cold-start` includes a new node wherever pods have needed one. */
export function learnStarts(pods: readonly Pod[]): Estimates {
  const starts = measureStarts(pods);
  const listTimes = (onNewNode: boolean): number[] =>
    starts.filter(({ newNode }) => newNode === onNewNode).map(({ total }) => total);
  const [cold, warm] = [listTimes(true), listTimes(false)];
  if (starts.length < ENOUGH) return {};
  const [times, where] = cold.length >= 2 ? [cold, "new nodes"] : [warm, "nodes that were already there"];
  const range = { low: quantile(times, 0.05), high: quantile(times, 0.9) };
  const value = [...new Set([range.low, range.high].map(formatTime))].join("..");
  // Once a pod has its node, what remains is the same on a new one, but for the image.
  const loads = warm.length >= ENOUGH ? warm : starts.map(({ total, waitingForNode }) => total - waitingForNode);
  return {
    "cold-start": { value, range, from: `${counted(times.length, "start")} on ${where}` },
    "model-load": summarize(loads, formatTime, `${counted(loads.length, "start")}, without the wait for a node`),
  };
}

export function learnNodes({ places, mostOnNode, lingers }: StartHistory): Estimates {
  const shared = { value: String(mostOnNode), lowerBound: true, from: "the most of its pods that shared a node" };
  return {
    ...(mostOnNode > 1 && { "pods-per-node": shared }),
    ...(places.length > 0 && {
      "pods-per-node": summarize(places, String, `the GPUs of ${counted(places.length, "node")}, over those of a pod`),
    }),
    ...(lingers.length >= ENOUGH && {
      "node-linger": summarize(lingers, formatTime, `${counted(lingers.length, "node")} that were removed`),
    }),
  };
}
