import { studentShareBelow } from "../../series/statistics.ts";
import type { Fleet } from "../fleet.ts";

/**
 * Requests differ in length, so the load that n of them put on a replica scatters by a multiple of the root of n. One
 * part comes of the tokens that they hold in the cache, and one of their prompts, each of which stalls the whole batch.
 */
const SCATTER = { cache: 0.1, prompts: 1.22 } as const;

/** A router that compares only a few pods leaves their batches about this many requests from the mean. */
const IMBALANCE = 1.5;

/** The share of requests whose tokens come too slowly, while `replicas` each run `batch` requests on average. */
export function slowShare({ replica, slowBatch }: Fleet, batch: number, replicas: number): number {
  if (slowBatch < 1) return 1;
  const promptShare = Math.min(1, replica.firstTokenTime / (replica.soloTime * replica.slowdown));
  const imbalance = replicas > 1 ? IMBALANCE ** 2 : 0;
  const scatter = Math.sqrt(imbalance + batch * (SCATTER.cache ** 2 + (SCATTER.prompts * promptShare) ** 2));
  // The tail is heavy, because a short answer that meets one long prompt is slow at any load.
  return studentShareBelow(batch - slowBatch, scatter);
}
