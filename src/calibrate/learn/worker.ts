// Learns the speed of a queue's workers from their history, by the estimator that the service feeds each tick.
import type { QueueHistory } from "../../demand/demand.ts";
import { type Series, seriesEnd, valueAt, within } from "../../series/series.ts";
import { quantile } from "../../series/statistics.ts";
import { type Instant, MINUTE } from "../../series/time.ts";
import {
  dueCompletions,
  estimateServiceTime,
  estimateThroughput,
  NO_WORK,
  observeCompletions,
  observeQueue,
} from "../live/throughput.ts";
import type { Estimates } from "./learned.ts";

/** The share of busy minutes in which a replica held no more than it is known to hold. The rest may be miscounts. */
const SURELY_HELD = 0.9;

/** `ready` is the ready replicas. Nothing is learned from a queue that has finished too little. */
export function learnWorker({ waiting, inFlight, completions }: QueueHistory, ready: Series): Estimates {
  const readyAt = (time: Instant): number => valueAt(ready, time - MINUTE / 2);
  const held: number[] = [];
  let log = NO_WORK;
  for (let now = completions.start + MINUTE; now <= seriesEnd(completions); now += MINUTE) {
    const queue = { waiting: valueAt(waiting, now - 1), inFlight: valueAt(inFlight, now - 1) };
    const warm = readyAt(now);
    // When within a minute a replica came or went is not recorded, so no sample may span that minute.
    if (warm !== readyAt(now - MINUTE) || Number.isNaN(queue.waiting + queue.inFlight)) log = { ...log, snapshots: [] };
    if (Number.isNaN(warm + queue.waiting + queue.inFlight)) continue;
    if (queue.inFlight > 0 && warm > 0) held.push(queue.inFlight / warm);
    log = observeQueue(log, { ...queue, warmReplicas: () => warm, now });
    const due = dueCompletions(log, 0, now);
    if (due) log = observeCompletions(log, within(completions, due), now);
  }
  const [rate, time] = [estimateThroughput(log), estimateServiceTime(log)];
  const least = time && Math.max(1, Math.floor(quantile(held, SURELY_HELD))) / time;
  const value = (rate ?? least)?.toPrecision(3);
  const from = rate ? "the times when messages waited for busy replicas" : "the busiest replicas, which had no backlog";
  return {
    ...(value && { throughput: { value: String(Number(value)), lowerBound: !rate, from } }),
    ...(time && { "service-time": { value: `${Math.ceil(time * 1000)}ms`, from: "completions and work in flight" } }),
  };
}
