// Learns what surrounds a replica: the router, its starts and its nodes.
import type { ServingHistory, StartHistory } from "../../demand/pod-history.ts";
import { formatDuration } from "../../series/duration.ts";
import { quantile } from "../../series/statistics.ts";
import { DAY, type Seconds } from "../../series/time.ts";
import type { Pod } from "../../target/pod.ts";
import { counted, formatNumber } from "../../text/format.ts";
import { measureStarts } from "../live/pod-start.ts";
import type { Estimate, Estimates } from "./learned.ts";

/** With fewer starts, nodes or moments, one odd case would decide. */
const [ENOUGH, ENOUGH_MOMENTS] = [3, 10];
/** Below this many requests a pod, all routers load pods about as evenly. */
const LEAST_LOAD = 3;
/**
 * The variance of the pods' requests over their mean is at least 1 under random routing, about 0.5 under round robin,
 * and far less where a router looks at the load.
 */
const EVEN = 0.4;

export function learnRouter({ balance }: ServingHistory): Estimates {
  const telling = balance.filter(({ pods, mean }) => pods > 1 && mean >= LEAST_LOAD);
  if (telling.length < ENOUGH_MOMENTS) return {};
  // The median of a variance among few pods lies below its mean, by about this much.
  const ratios = telling.map(({ pods, mean, variance }) => (variance * pods) / (pods - 1.55) / mean);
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
