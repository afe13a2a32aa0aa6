// The speed of a queue's workers, from completions and work in flight. A model server's is learned in its fit.
import * as z from "zod";
import { type Series, seriesEnd, valueAt } from "../../series/series.ts";
import { alignDown, HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { TICK } from "../../target/settings.ts";
import { endedMinutes, type Load, loadSchema, type Snapshot, snapshotSchema, type WarmReplicas } from "./load.ts";
import { rounded, samplesSchema, typical, typicalTime, withSample } from "./samples.ts";

/** Minutes are pooled until they hold this many messages, so that one more or less moves a sample by 5% at most. */
const POOLED_MESSAGES = 20;
/** Without a backlog, chance moves the counts more, so a read's minutes stay together unless they hold this many. */
const AMPLE_MESSAGES = 100;
/** A read of completions costs the same for one minute as for five. */
const READ_EVERY: Seconds = 5 * MINUTE;
/** Once the service time is known, it is left alone for this long after each read. */
const REST: Seconds = 15 * MINUTE;
/** Shorter lulls count toward the service time: to leave them out would favour the ends of long messages. */
const IDLE_AFTER: Seconds = 15 * MINUTE;
/** Completions that are this much later than the metric delay are given up. */
const GIVEN_UP_AFTER: Seconds = 10 * MINUTE;
/** Enough for a read's worth and the usual metric delay, and few enough to store each tick. */
const MAX_UNREAD = 10;
/** A minute's own snapshots, up to three, and the one before them. */
const KEPT_SNAPSHOTS = 4;
/** A queue's counts trail its workers by about this much. */
const COUNT_LAG: Seconds = 15;
/** How far the two estimates of throughput may differ by chance. */
const TOLERANCE = 1.1;
/** Below this share of the messages that it can hold, a replica may answer faster than when it is full. */
const MIN_LOAD = 1 / 3;
/** Replicas that finish this share of their estimate are not lightly loaded, unless the estimate is too low. */
const MIN_SHARE = 0.5;
/** The rate is noted this often, while there are backlogs. A slowdown that outlasts two notes is no mishap. */
const NOTE_EVERY: Seconds = 3 * HOUR;
const KEPT_NOTES = 2;
/** Until then, it lowers the estimate by this factor at most. */
const MAX_SLOWDOWN = 2.5;

/** Minutes that do not yet make a sample: their number, their completions, and their replicas or messages in flight. */
const poolSchema = z.object({ minutes: z.number(), completed: z.number(), occupied: z.number() });
type Pool = z.infer<typeof poolSchema>;
const EMPTY_POOL: Pool = { minutes: 0, completed: 0, occupied: 0 };

export const workLogSchema = z.object({
  snapshots: z.array(snapshotSchema),
  unread: z.array(loadSchema),
  readAt: z.number(),
  /** When a message was last seen in flight. */
  busyAt: z.number(),
  /** Completions a second for each warm replica, under a backlog. */
  rates: samplesSchema,
  ratePool: poolSchema,
  /** What the rates showed before the last backlogs: when each was noted, and its value. */
  earlierRates: z.array(z.tuple([z.number(), z.number()])).optional(),
  /** Messages in flight for each warm replica, under a backlog. */
  concurrencies: samplesSchema,
  /** Messages in flight over completions a second, which is Little's law. */
  serviceTimes: samplesSchema,
  serviceTimePool: poolSchema,
  /** The estimates of the workload's last revision, which stand in until this one has its own. */
  inherited: z.object({ throughput: z.number().optional(), serviceTime: z.number().optional() }).optional(),
});

export type WorkLog = z.infer<typeof workLogSchema>;

export const NO_WORK: WorkLog = {
  snapshots: [],
  unread: [],
  readAt: 0,
  busyAt: 0,
  rates: [],
  ratePool: EMPTY_POOL,
  concurrencies: [],
  serviceTimes: [],
  serviceTimePool: EMPTY_POOL,
};

export interface QueueObservation {
  waiting: number;
  inFlight: number;
  warmReplicas: WarmReplicas;
  now: Instant;
}

function tellsServiceTime(log: WorkLog, { at, warm, inFlight, backlog }: Snapshot): boolean | "light" {
  // A backlog's completions are read anyway.
  if (backlog) return true;
  const resting = typical(log.serviceTimes) !== undefined && at < log.readAt + REST;
  if (resting || at > log.busyAt + IDLE_AFTER) return false;
  const concurrency = estimateSlots(log) ?? 1;
  return concurrency < 1.5 || inFlight >= MIN_LOAD * concurrency * warm || "light";
}

/** Notes one tick's view of the queue. A repeated tick changes nothing. */
export function observeQueue(log: WorkLog, { waiting, inFlight, warmReplicas, now }: QueueObservation): WorkLog {
  if (Math.abs(now - (log.snapshots.at(-1)?.at ?? 0)) < TICK / 2) return log;
  const warm = warmReplicas({ from: now - COUNT_LAG, to: now });
  // Messages can also wait beside idle replicas, as in a FIFO queue with few groups. That is no measure of speed.
  const backlog = waiting >= Math.max(1, warm) && inFlight >= warm / 2;
  const snapshot = { at: now, warm: rounded(warm), inFlight: rounded(inFlight), backlog };
  const snapshots = [...log.snapshots.filter(({ at }) => at < now), snapshot].slice(-KEPT_SNAPSHOTS);
  const ended = endedMinutes(snapshots, warmReplicas, (before) => tellsServiceTime(log, before));
  return {
    ...log,
    snapshots,
    busyAt: inFlight > 0 ? now : log.busyAt,
    unread: [...log.unread, ...ended].slice(0, MAX_UNREAD),
    concurrencies: backlog && warm >= 1 ? withSample(log.concurrencies, now, inFlight / warm, warm) : log.concurrencies,
  };
}

/** The minutes whose completions are worth a read now, if any. */
export function dueCompletions(log: WorkLog, metricDelay: Seconds, now: Instant): TimeRange | undefined {
  const from = log.unread[0]?.start;
  const to = alignDown(now - metricDelay, MINUTE);
  const isDue = Math.abs(now - log.readAt) >= READ_EVERY;
  return from !== undefined && to - from >= READ_EVERY && isDue ? { from, to } : undefined;
}

function pooled(pool: Pool, completed: number, occupied: number): Pool {
  return {
    minutes: pool.minutes + 1,
    completed: rounded(pool.completed + completed),
    occupied: rounded(pool.occupied + occupied),
  };
}

function withRate(log: WorkLog, at: Instant, completed: number, replicas: number): WorkLog {
  const pool = pooled(log.ratePool, completed, replicas);
  if (pool.completed < POOLED_MESSAGES) return { ...log, ratePool: pool };
  const rate = pool.completed / (pool.occupied * MINUTE);
  const rates = withSample(log.rates, at, rate, pool.occupied / pool.minutes);
  const { earlierRates = [] } = log;
  const earlier = at - (earlierRates.at(-1)?.[0] ?? 0) >= NOTE_EVERY ? typical(log.rates) : undefined;
  const noted = earlier && { earlierRates: earlierRates.concat([[at, earlier]]).slice(-KEPT_NOTES) };
  return { ...log, ratePool: EMPTY_POOL, rates, ...noted };
}

/** Makes a sample of the pool, if it holds `least` messages both completed and in flight. */
function withServiceTime(log: WorkLog, at: Instant, least: number): WorkLog {
  const { minutes, completed, occupied } = log.serviceTimePool;
  if (Math.min(completed, occupied) < least) return log;
  // Ranked by either side of the ratio alone, the samples that are kept would be those that chance moved one way.
  const size = Math.sqrt(occupied * completed) / minutes;
  const serviceTimes = withSample(log.serviceTimes, at, (occupied * MINUTE) / completed, size);
  return { ...log, serviceTimePool: EMPTY_POOL, serviceTimes };
}

function withLoad(previous: WorkLog, { start, saturated, inFlight, light = 0 }: Load, completed: number): WorkLog {
  const log = saturated === undefined ? previous : withRate(previous, start, completed, saturated);
  const isLight = completed < MIN_SHARE * light * MINUTE * (estimateThroughput(log) ?? 0);
  if (inFlight === undefined || isLight) return log;
  const serviceTimePool = pooled(log.serviceTimePool, completed, inFlight);
  return withServiceTime({ ...log, serviceTimePool }, start, AMPLE_MESSAGES);
}

/** Turns unread minutes into samples. One that `completions` lacks waits for the next read, while there is hope. */
export function observeCompletions(previous: WorkLog, completions: Series, now: Instant): WorkLog {
  const completedIn = ({ start }: Load): number => valueAt(completions, start) * MINUTE;
  const published = previous.unread.filter((load) => !Number.isNaN(completedIn(load)));
  const unread = previous.unread.filter(
    (load) => !published.includes(load) && seriesEnd(completions) - load.start < GIVEN_UP_AFTER,
  );
  const log = published.reduce((sofar, load) => withLoad(sofar, load, completedIn(load)), previous);
  return { ...withServiceTime(log, published.at(-1)?.start ?? now, POOLED_MESSAGES), unread, readAt: now };
}

/** Drops every sample, for pods that run something new. */
export function restartWork(log: WorkLog): WorkLog {
  const inherited = { throughput: estimateThroughput(log), serviceTime: estimateServiceTime(log) };
  return { ...NO_WORK, busyAt: log.busyAt, inherited };
}

export function estimateServiceTime(log: WorkLog): Seconds | undefined {
  return typical(log.serviceTimes) ?? log.inherited?.serviceTime;
}

/** The messages that a busy replica holds at once. Until it has a backlog, a new revision is taken to hold as many as the last. */
function estimateSlots({ concurrencies, inherited = {} }: WorkLog): number | undefined {
  return typical(concurrencies) ?? ((inherited.throughput ?? 0) * (inherited.serviceTime ?? 0) || undefined);
}

/**
 * The rate under a backlog is the truth, but good floors make backlogs rare. The service time can be measured
 * without one, and implies a rate too. That stands in for the first, and corrects it when it is newer and differs.
 */
function latestThroughput(log: WorkLog, implied: number | undefined): number | undefined {
  const rate = typical(log.rates);
  if (implied === undefined || rate === undefined) return rate ?? implied ?? log.inherited?.throughput;
  const isNewer = typicalTime(log.serviceTimes) > typicalTime(log.rates);
  return isNewer && Math.max(rate / implied, implied / rate) > TOLERANCE ? implied : rate;
}

/**
 * A slowdown causes the very backlog that measures it, and the floors that follow prevent the next. So a fall is
 * bounded while it is new, and is taken back once the service time allows the earlier rate again.
 */
export function estimateThroughput(log: WorkLog): number | undefined {
  const implied = (estimateSlots(log) ?? Number.NaN) / (estimateServiceTime(log) ?? Number.NaN) || undefined;
  const latest = latestThroughput(log, implied);
  if (latest === undefined) return undefined;
  const { earlierRates = [] } = log;
  const earlier = Math.max(0, ...earlierRates.map(([, rate]) => rate));
  const [ratesAt, serviceTimesAt] = [typicalTime(log.rates), typicalTime(log.serviceTimes)];
  if (serviceTimesAt > ratesAt && (implied ?? 0) * TOLERANCE >= earlier && latest * TOLERANCE < earlier) return earlier;
  const isNew = Math.max(ratesAt, serviceTimesAt) < (earlierRates.at(-1)?.[0] ?? 0) + NOTE_EVERY;
  return rounded(Math.max(latest, isNew ? earlier / MAX_SLOWDOWN : 0));
}
