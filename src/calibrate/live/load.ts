import * as z from "zod";
import { alignDown, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import type { Pod } from "../../target/pod.ts";
import { TICK } from "../../target/settings.ts";
import { rounded } from "./samples.ts";

/** Across more than one missed tick, nothing is known of what the queue did. */
const MAX_GAP: Seconds = 2.5 * TICK;
/** How far back a minute that has just ended can begin, with one tick missed. */
export const LOOK_BACK: Seconds = MAX_GAP + MINUTE;

/** The queue and its workers at one tick. */
export const snapshotSchema = z.object({
  at: z.number(),
  /** Replicas that are Ready, and past their warm-up. */
  warm: z.number(),
  inFlight: z.number(),
  /** Work waits although the replicas are busy. */
  backlog: z.boolean(),
});

export type Snapshot = z.infer<typeof snapshotSchema>;

/** A whole minute, to be set against its completions once they are published. */
export const loadSchema = z.object({
  start: z.number(),
  /** The mean number of warm replicas. Absent unless a backlog kept them busy throughout. */
  saturated: z.number().optional(),
  /** The mean number of messages in flight. Absent unless it tells of the service time. */
  inFlight: z.number().optional(),
  /** The warm replicas, where they held too few messages for the service time to be that of a full one. */
  light: z.number().optional(),
});

export type Load = z.infer<typeof loadSchema>;

/** The mean number of warm replicas over a range. */
export type WarmReplicas = (range: TimeRange) => number;

/** Counts each pod from its own Ready time, so that a minute in which replicas arrive is as good as any other. */
export function countWarmReplicas(pods: readonly Pod[], warmUp: Seconds): WarmReplicas {
  const warmTimes = pods.flatMap((pod) => (pod.readyAt === undefined || pod.terminating ? [] : [pod.readyAt + warmUp]));
  return ({ from, to }) => warmTimes.reduce((sum, at) => sum + Math.max(0, to - Math.max(from, at)), 0) / (to - from);
}

/** The snapshots from the last one at or before the minute to the first one at or after it, if none is missing. */
function around(snapshots: readonly Snapshot[], start: Instant): Snapshot[] {
  const first = snapshots.findLastIndex(({ at }) => at <= start);
  const last = snapshots.findIndex(({ at }) => at >= start + MINUTE);
  const span = first < 0 ? [] : snapshots.slice(first, last + 1);
  return span.every(({ at }, index) => at - (span[index - 1]?.at ?? at) <= MAX_GAP) ? span : [];
}

/** A pod that was removed is no longer listed, so the time that it worked is unknown. */
function isSaturated(span: readonly Snapshot[]): boolean {
  return span.every(({ backlog, warm }, index) => backlog && warm >= (span[index - 1]?.warm ?? 0));
}

const agree = (values: readonly number[], factor: number, slack: number): boolean =>
  Math.max(...values) <= factor * Math.min(...values) + slack;

/**
 * Snapshots stand for a whole minute only if they agree, give or take half, and two messages of chance.
 * Replicas that arrive can drain a backlog between two of them, unseen, so those must hold nearly still.
 */
function steadyInFlight(span: readonly Snapshot[]): number | undefined {
  const counts = span.map(({ inFlight }) => inFlight);
  const replicas = span.map(({ warm }) => warm);
  if (!agree(counts, 1.5, 2) || !agree(replicas, 1.1, 0)) return undefined;
  return rounded(counts.reduce((sum, count) => sum + count) / counts.length);
}

/**
 * The minutes that ended between the last two snapshots, and from which something can be learnt.
 * `tellsServiceTime` is asked of the snapshot before a minute's own: to choose by those would favour high counts.
 */
export function endedMinutes(
  snapshots: readonly Snapshot[],
  warmReplicas: WarmReplicas,
  tellsServiceTime: (snapshot: Snapshot) => boolean | "light",
): Load[] {
  const [previous, current] = snapshots.slice(-2);
  if (!previous || !current) return [];
  const loads: Load[] = [];
  for (let start = alignDown(previous.at, MINUTE); start + MINUTE <= current.at; start += MINUTE) {
    const span = around(snapshots, start);
    const [first] = span;
    if (!first) break;
    const before = snapshots[snapshots.indexOf(first) - 1];
    const replicas = isSaturated(span) ? warmReplicas({ from: start, to: start + MINUTE }) : 0;
    const tells = before && tellsServiceTime(before);
    const inFlight = tells ? steadyInFlight(span) : undefined;
    if (replicas > 0 || inFlight !== undefined) {
      loads.push({
        start,
        ...(replicas > 0 && { saturated: rounded(replicas) }),
        ...(inFlight !== undefined && { inFlight }),
        ...(tells === "light" && { light: first.warm }),
      });
    }
  }
  return loads;
}
