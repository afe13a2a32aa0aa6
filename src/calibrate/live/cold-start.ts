import * as z from "zod";
import { readNodes } from "../../fleet/fleet.ts";
import { quantile } from "../../series/statistics.ts";
import { DAY, type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import type { Pod } from "../../target/pod.ts";
import { type FleetSettings, LEAD_QUANTILE, MAX_COLD_START, type Settings } from "../../target/settings.ts";
import { measureStart, needsNewNode } from "./pod-start.ts";

/** The starts kept of each kind. `LEAD_QUANTILE` of 12 is the second slowest, so one outlier is ignored. */
const WINDOW = 12;
const ENOUGH_STARTS = 3;
/** Of 12 starts, the second quickest. */
const QUICK_QUANTILE = 0.1;
/** One pod that waited for a place does not show that new nodes are needed. */
const ENOUGH_OF_A_KIND = 2;
/** Counted back from the newest start. Over a week, so that a weekly peak's new nodes are remembered until the next. */
const REMEMBERED_FOR: Seconds = 8 * DAY;
/** Kubernetes keeps only the latest Ready time, so a pod that is first seen older than this may have flapped. */
const YOUNG: Seconds = 15 * MINUTE;
/** Enough of a large scale-up to sample it, and few enough to store each tick. */
const MAX_FOLLOWED = 20;

/** Each is when it ended and how long it took, oldest first. */
const startsSchema = z.array(z.tuple([z.number(), z.number()]));
const stageSchema = z.enum(["pending", "warm", "new"]);

export const coldStartLogSchema = z.object({
  /** Starts on warm nodes, and on new ones. */
  warm: startsSchema,
  new: startsSchema,
  /** Pods on their way to their first Ready, by the end of their UID: when each was created, and on which node. */
  followed: z.record(z.string(), z.tuple([z.number(), stageSchema])),
  /** The latest creation time seen. A pod created after it is new. */
  newest: z.number(),
  seenAt: z.number(),
});

export type ColdStartLog = z.infer<typeof coldStartLogSchema>;

export const NO_COLD_STARTS: ColdStartLog = { warm: [], new: [], followed: {}, newest: 0, seenAt: 0 };

interface Start {
  endedAt: Instant;
  duration: Seconds;
  newNode: boolean;
}

const shortUid = ({ uid }: Pod): string => uid.slice(-6);

function findStage(pod: Pod, now: Instant): z.infer<typeof stageSchema> {
  if (pod.scheduledAt === undefined) return "pending";
  return needsNewNode(pod, now) ? "new" : "warm";
}

function withStarts(log: ColdStartLog, starts: readonly Start[]): ColdStartLog {
  const ordered = starts.toSorted((a, b) => a.endedAt - b.endedAt);
  const oldest = (ordered.at(-1)?.endedAt ?? 0) - REMEMBERED_FOR;
  const extend = (known: ColdStartLog["warm"], onNewNode: boolean): ColdStartLog["warm"] =>
    known
      .concat(ordered.filter(({ newNode }) => newNode === onNewNode).map((start) => [start.endedAt, start.duration]))
      .filter(([endedAt]) => endedAt >= oldest)
      .slice(-WINDOW);
  return { ...log, warm: extend(log.warm, false), new: extend(log.new, true) };
}

/** The slower of warm-node and new-node starts, since a pre-warm is done when its last pod is. */
function slowStart(log: ColdStartLog): Seconds | undefined {
  const kinds = [log.warm, log.new].filter((starts) => starts.length >= ENOUGH_OF_A_KIND);
  if (kinds.length === 0) return undefined;
  const durations = kinds.map((starts) => starts.map(([, duration]) => duration));
  return Math.max(...durations.map((kind) => quantile(kind, LEAD_QUANTILE)));
}

function finishedColdStart(log: ColdStartLog, assumed: Seconds): Seconds {
  return (log.warm.length + log.new.length >= ENOUGH_STARTS ? slowStart(log) : undefined) ?? assumed;
}

/** Followed pods that had already taken longer than `usual` when last seen. Their starts last at least that long. */
function overdue(followed: readonly ColdStartLog["followed"][string][], seenAt: Instant, usual: Seconds): Start[] {
  return followed
    .map(([createdAt, stage]) => ({ endedAt: seenAt, duration: seenAt - createdAt, newNode: stage !== "warm" }))
    .filter(({ duration }) => duration > usual);
}

/** The cold start to lead by. It is `assumed` until enough pods have started, or are taking longer than that. */
function leadingColdStart(log: ColdStartLog, assumed: Seconds, now: Instant): Seconds {
  const usual = finishedColdStart(log, assumed);
  const starting = Object.values(log.followed).filter(([createdAt]) => now - createdAt <= MAX_COLD_START);
  const late = overdue(starting, log.seenAt, usual);
  return late.length === 0 ? usual : Math.max(usual, slowStart(withStarts(log, late)) ?? 0);
}

type ColdStarts = Pick<Settings, "coldStart" | "coldStartRange">;

/** The range begins at the quick starts of either kind. Its end is set so that `coldStart` is its `LEAD_QUANTILE`. */
function estimateRange(log: ColdStartLog, assumed: ColdStarts, now: Instant): Partial<ColdStarts> {
  const coldStart = leadingColdStart(log, assumed.coldStart, now);
  const durations = [...log.warm, ...log.new].map(([, duration]) => duration);
  const isMeasured = durations.length >= ENOUGH_STARTS;
  if (!isMeasured && coldStart === assumed.coldStart) return {};
  const fastest = isMeasured ? quantile(durations, QUICK_QUANTILE) : (assumed.coldStartRange?.fastest ?? coldStart);
  const slowest = Math.round(fastest + (coldStart - fastest) / LEAD_QUANTILE);
  return { coldStart, coldStartRange: fastest < slowest ? { fastest, slowest } : undefined };
}

/**
 * Leaves out what is not measured yet. Where pods share nodes, a start on a warm node tells the model's load time, and
 * not how long a new node takes.
 */
export function estimateColdStarts(
  log: ColdStartLog,
  assumed: FleetSettings,
  now: Instant,
): Partial<ColdStarts & Pick<Settings, "modelLoad">> {
  const all = estimateRange(log, assumed, now);
  if (!readNodes(assumed)) return all;
  const onNewNodes = estimateRange({ ...log, warm: [] }, assumed, now);
  const loads = log.warm.map(([, duration]) => duration);
  const isSlower = (all.coldStart ?? assumed.coldStart) > (onNewNodes.coldStart ?? assumed.coldStart);
  return {
    ...(isSlower ? all : onNewNodes),
    ...(loads.length >= ENOUGH_STARTS && { modelLoad: quantile(loads, 0.5) }),
  };
}

/** Spread evenly, since the first pods of a scale-up get the warm nodes. */
function thin(pods: readonly Pod[]): Pod[] {
  const stride = Math.max(1, pods.length / MAX_FOLLOWED);
  return pods
    .toSorted((a, b) => b.createdAt - a.createdAt)
    .filter((_, index) => Math.floor(index / stride) > Math.floor((index - 1) / stride));
}

/** Samples each pod that has become Ready for the first time since the last look. */
export function observePods(
  log: ColdStartLog,
  pods: readonly Pod[],
  assumed: Seconds,
  now: Instant,
): { log: ColdStartLog; sampled: Seconds[] } {
  const live = pods.filter((pod) => !pod.terminating);
  const unsampled = live.filter((pod) => {
    const isNew = pod.createdAt > log.newest && now - pod.createdAt <= YOUNG;
    return pod.restarts === 0 && (isNew || log.followed[shortUid(pod)]?.[0] === pod.createdAt);
  });
  const finished = unsampled.flatMap((pod) => {
    const start = measureStart(pod);
    return start ? [{ endedAt: pod.createdAt + start.total, duration: start.total, newNode: start.newNode }] : [];
  });
  const starting = unsampled.filter((pod) => pod.readyAt === undefined && now - pod.createdAt <= MAX_COLD_START);

  // A pod that was removed before it was Ready counts too, or a lead time that is too short for a brief peak would never
  // grow. One that never got a node does not count: it shows a shortage, and not how long a start takes.
  const liveKeys = new Set(live.map(shortUid));
  const removed = Object.entries(log.followed).flatMap(([key, pod]) =>
    liveKeys.has(key) || pod[1] === "pending" ? [] : [pod],
  );
  const cutShort = overdue(removed, log.seenAt, finishedColdStart(log, assumed));

  return {
    log: {
      ...withStarts(log, [...cutShort, ...finished]),
      followed: Object.fromEntries(thin(starting).map((pod) => [shortUid(pod), [pod.createdAt, findStage(pod, now)]])),
      newest: pods.reduce((newest, pod) => Math.max(newest, pod.createdAt), log.newest),
      seenAt: now,
    },
    sampled: finished.map(({ duration }) => duration),
  };
}
