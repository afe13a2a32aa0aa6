// Fits a replica's curve: a request among n takes soloTime * (1 + slowdown * (n - 1)), with at most maxBatch running.
import { orElse, quantile, type Weighted, weightedMean, weightedMedian } from "../series/statistics.ts";
import type { Seconds } from "../series/time.ts";

/** Completions within this share of the highest are level with them. */
export const PLATEAU = 0.85;
/** Where waiting is not told apart, a latency is the request's own work only up to this share of the throughput. */
const UNQUEUED = 0.7;
/** A slope is fitted only if the loads deviate by this share of their mean. Over less, it would be noise. */
const LEAST_SPREAD = 0.15;
/** An autoscaler holds loads closer than that. Token times then give a slope if a line explains this much of so many. */
const CLEAR_LINE = { points: 10, explained: 0.8 };
/** A request alone takes at least this share of the points' mean time, however steep their line is. */
const LEAST_SOLO_SHARE = 0.1;

/** The line is followed to a full KV cache only within this many times the largest batch that was seen. */
const MAX_STRETCH = 2.5;
/** A server admits a request only if all of it fits, so a full replica uses about this much of its KV cache. */
const FULL_CACHE = 0.95;

/** The means of one replica over some time: a step of a load test, or some minutes of a pod. */
export interface Point extends Weighted {
  /** Requests that were running. Where `waiting` is absent, this and `workTime` include the waiting. */
  running: number;
  /** The requests that ran beside a mean one, where that was measured. */
  others?: number | undefined;
  waiting?: number | undefined;
  /** Requests that succeeded, a second. */
  completions: number;
  /** The latency, less waiting. */
  workTime?: Seconds | undefined;
  tokenTime?: Seconds | undefined;
  /** The time to the first token, less waiting. */
  firstTokenTime?: Seconds | undefined;
  /** The share of the KV cache that was in use. */
  kvUsage?: number | undefined;
  /** The load was a fixed number of clients. Otherwise requests arrived at random. */
  closedLoop?: boolean;
  /** Something other than `waiting` shows that the replica was full, such as refused requests. */
  overloaded?: boolean;
}

export interface Curve {
  /** What a full replica finishes in a second. As a lower bound, the most that it was seen to finish. */
  throughput: number;
  /** What shows where the curve ends. */
  limit: "backlog" | "kv-cache" | "busiest";
  /** The share of its own time that each further request adds to a request. */
  slowdown: number;
  /** The factor by which the times of a request alone may be off. */
  margin: number;
  lowerBound: boolean;
  /** Where the throughput lies. Above a lower bound, `high` is what the line tends to, and infinite if it is flat. */
  range: { low: number; high: number };
  /** Undefined if no point has a time that is free of waiting. */
  batch: { soloTime: Seconds; maxBatch: number } | undefined;
  /** Of a request alone. */
  tokenTime: Seconds | undefined;
  firstTokenTime: Seconds | undefined;
}

/** Random arrivals leave a few requests waiting even at a replica that keeps up. A fixed number of clients does not. */
export function hasBacklog({ running, waiting = 0, closedLoop, overloaded }: Point): boolean {
  return overloaded || waiting >= (closedLoop ? 0.05 * running : 2 + 0.1 * running);
}

/** The requests that run beside one. A request that arrives at random finds the mean number already there. */
const countOthers = ({ running, others, closedLoop }: Point): number =>
  others ?? (closedLoop ? Math.max(0, running - 1) : running);

/** A request's first token waits for the prompts of others, and not for their answers. This undoes that M/M/1 queue. */
function findPromptTime(point: Point): Seconds {
  const { firstTokenTime = Number.NaN, completions, running } = point;
  return firstTokenTime / (1 + firstTokenTime * completions * (countOthers(point) / running || 0));
}

/** Least squares on relative errors. Times that fall with the load, or loads that hardly differ, give a flat line. */
function fitLine(points: readonly Point[], time: "tokenTime" | "workTime"): { solo: Seconds; slowdown: number } {
  const samples = points.flatMap((point) => {
    const y = point[time];
    return y ? [{ x: countOthers(point), y, weight: point.weight / y ** 2 }] : [];
  });
  const meanX = weightedMean(samples, ({ x }) => x);
  const meanY = weightedMean(samples, ({ y }) => y);
  const variance = weightedMean(samples, ({ x }) => (x - meanX) ** 2);
  const fitted = weightedMean(samples, ({ x, y }) => (x - meanX) * (y - meanY)) / variance;
  const explained = (fitted ** 2 * variance) / weightedMean(samples, ({ y }) => (y - meanY) ** 2);
  const isClear = time === "tokenTime" && samples.length >= CLEAR_LINE.points && explained > CLEAR_LINE.explained;
  if (!isClear && !(Math.sqrt(variance) > LEAST_SPREAD * meanX)) return { solo: meanY, slowdown: 0 };
  const slope = Math.min(Math.max(0, fitted), ((1 - LEAST_SOLO_SHARE) * meanY) / meanX);
  const solo = meanY - slope * meanX;
  return { solo, slowdown: slope / solo };
}

/** The points whose times hold no waiting, or the lightest one if all may hold some. */
function selectUnqueued(points: readonly Point[], capacity: number): Point[] {
  const timed = points.filter(({ workTime }) => workTime).toSorted((a, b) => a.running - b.running);
  const unqueued = timed.filter(
    (point) => point.waiting !== undefined || (!hasBacklog(point) && point.completions <= UNQUEUED * capacity),
  );
  return unqueued.length > 0 ? unqueued : timed.slice(0, 1);
}

/** The requests that run at once in a full replica. `top` holds the points that gave its throughput. */
function findMaxBatch(top: readonly Point[], throughput: number, soloTime: Seconds, slowdown: number): number {
  const unslowed = throughput * soloTime;
  const counted = top.filter((point) => point.waiting !== undefined || !hasBacklog(point));
  const countedBatch = weightedMedian(counted, ({ running }) => running);
  if (counted.length > 0) return Math.max(unslowed, countedBatch);
  // A replica that serves one request nearly as fast as many has one slot, and its slope is only waiting.
  if (unslowed < 1.5) return unslowed;
  // Only latencies are known, so the batch is where the line reaches the throughput.
  const reached = (unslowed * (1 - slowdown)) / Math.max(0, 1 - unslowed * slowdown);
  return Math.max(unslowed, Math.min(orElse(reached, 0), ...top.map(({ running }) => running)));
}

/** The batch that fills the KV cache, if that is near enough to the points. */
function findCacheBatch(points: readonly Point[]): number | undefined {
  const known = points.filter(({ kvUsage }) => kvUsage);
  const perRequest = weightedMean(known, ({ kvUsage = 0 }) => kvUsage) / weightedMean(known, ({ running }) => running);
  const [batch, seen] = [FULL_CACHE / perRequest, Math.max(...points.map(({ running }) => running))];
  return batch <= MAX_STRETCH * seen ? Math.max(seen, batch) : undefined;
}

/** Undefined if no point served anything. A backlog shows where the curve ends, and without one the KV cache may. */
export function fitCurve(all: readonly Point[]): Curve | undefined {
  const points = all.filter(({ completions, weight }) => completions > 0 && weight > 0);
  const [busiest] = points.toSorted((a, b) => b.completions - a.completions);
  if (!busiest) return undefined;
  const rates = (some: readonly Point[]): number[] => some.map(({ completions }) => completions);
  // A backlog at a rate that the replica often passed does not show its limit. The median of the rest leaves out noise.
  const level = PLATEAU * quantile(rates(points), 0.9);
  const full = points.filter((point) => hasBacklog(point) && point.completions >= level);
  // A replica that collapses under a load has its limit at the best point before it.
  const lowerBound = full.length === 0 && !all.some((point) => hasBacklog(point) && point.running > busiest.running);
  const top = full.length > 0 ? full : [busiest];
  const throughput = weightedMedian(top, ({ completions }) => completions);

  const unqueued = selectUnqueued(points, lowerBound ? Number.POSITIVE_INFINITY : throughput);
  // Token times do not vary with the length of the answers, so they give the better slope.
  const tokens = fitLine(unqueued, "tokenTime");
  const { slowdown } = tokens.solo ? tokens : fitLine(unqueued, "workTime");
  const alone = (some: readonly Point[]): Seconds =>
    weightedMean(some, (point) => (point.workTime ?? Number.NaN) / (1 + slowdown * countOthers(point)));
  // A full replica runs at least one request.
  const soloTime = Math.max(alone(unqueued), lowerBound ? 0 : 1 / throughput);
  const lightest = unqueued.slice(0, Math.ceil(unqueued.length / 4));
  const errors = unqueued.map((point) => Math.abs(Math.log(alone([point]) / soloTime)));
  const margin = Math.exp(orElse(quantile(errors, 0.9), 0));
  const curve: Curve = {
    throughput,
    limit: lowerBound ? "busiest" : "backlog",
    slowdown,
    margin,
    lowerBound,
    range: {
      low: quantile(rates(top), 0.1),
      high: lowerBound ? Math.max(throughput, 1 / (soloTime * slowdown || 0)) : quantile(rates(top), 0.9),
    },
    batch: soloTime ? { soloTime, maxBatch: findMaxBatch(top, throughput, soloTime, slowdown) } : undefined,
    tokenTime: tokens.solo || undefined,
    firstTokenTime: weightedMean(lightest, findPromptTime) || undefined,
  };
  const maxBatch = lowerBound && slowdown > 0 ? findCacheBatch(points) : undefined;
  if (!maxBatch) return curve;
  const reached = Math.max(throughput, maxBatch / (soloTime * (1 + slowdown * (maxBatch - 1))));
  // The server's own limit on the batch may come first, so the range begins at what was seen.
  const range = { low: throughput, high: reached };
  return { ...curve, throughput: reached, limit: "kv-cache", lowerBound: false, range, batch: { soloTime, maxBatch } };
}
