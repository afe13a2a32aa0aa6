import { quantile } from "../../series/statistics.ts";
import type { Instant, Seconds, TimeRange } from "../../series/time.ts";
import { levelEdges } from "./levels.ts";
import type { LoadStep, LoadTest } from "./step.ts";
import type { Timeline } from "./timeline.ts";

/** Finding the levels takes the square of this. */
const MAX_BUCKETS = 900;
/** Fewer requests than this tell nothing, in a bucket or in a step. */
const FEW_REQUESTS = 3;
/** A level of this length is always kept, however long the others are. */
const AMPLE_LENGTH: Seconds = 30;
/** A replica that takes this many times its usual latency is still cold. */
const COLD = 1.5;
/** Cold requests must total this many usual latencies of extra time. Less could be one long prompt. */
const COLD_EVIDENCE = 2;
/** Times within this factor are nearly the same. */
const ALIKE = 1.25;

/** What a tool says of how its test was laid out. */
export interface Layout {
  /** The load was a number of clients, and not a rate. */
  closed: boolean;
  /** Where its parts begin, and which of them only warm the replica. */
  parts: { from: Instant; warms: boolean }[];
}

interface Level extends TimeRange {
  load: number;
}

const sentIn = (timeline: Timeline, range: TimeRange): number => timeline.total(range, "succeeded", "lost");

/** From the first request to the last. The last second is left out, since the test ended somewhere in it. */
function findActiveRange(timeline: Timeline): TimeRange {
  const isSilent = (second: Instant): boolean => sentIn(timeline, { from: second, to: second + 1 }) === 0;
  let { first: from, last: to } = timeline;
  while (from < to && isSilent(from)) from++;
  while (from < to && isSilent(to)) to--;
  return { from, to };
}

function levelsIn(timeline: Timeline, part: TimeRange, closed: boolean): Level[] {
  const loadIn = (range: TimeRange): number =>
    closed ? timeline.clients(range) : sentIn(timeline, range) / (range.to - range.from);
  const length = part.to - part.from;
  const forFewRequests = closed ? 1 : (FEW_REQUESTS * length) / Math.max(FEW_REQUESTS, sentIn(timeline, part));
  const width = Math.ceil(Math.max(length / MAX_BUCKETS, forFewRequests));
  const loads: number[] = [];
  // A part, like a level, begins somewhere in its first second.
  for (let from = part.from + 1; from + width <= part.to; from += width) {
    const load = loadIn({ from, to: from + width });
    loads.push(Number.isNaN(load) ? (loads.at(-1) ?? 0) : load);
  }
  const edges = levelEdges(loads).map((index) => (index === loads.length ? part.to : part.from + 1 + index * width));
  const levels = edges.slice(1).map((end, index) => {
    // The change from one level to the next came within a second of their edge.
    const from = Math.min(end - 1, (edges[index] ?? 0) + Math.min(1, index));
    const range = { from, to: end === part.to ? end : Math.max(from + 1, end - 1) };
    return { ...range, load: loadIn(range) };
  });
  // A level far shorter than the rest is a transition or a stall, and its counts are mostly noise.
  const lengths = levels.map(({ from, to }) => to - from);
  return levels.filter(({ from, to }) => to - from >= Math.min(AMPLE_LENGTH, quantile(lengths, 0.5) / 3));
}

/** Drops the levels after the highest, in which the replica is still clearing its backlog. */
function untilPeak(levels: readonly Level[]): Level[] {
  const peak = Math.max(...levels.map(({ load }) => load));
  const top = levels.findLastIndex(({ load }) => load >= 0.9 * peak);
  return levels.slice(0, top > 0 ? top + 1 : undefined);
}

/** The end of the opening period in which requests were slower than they later were, under as much load or more. */
function warmAt(timeline: Timeline, start: Instant, levels: readonly Level[]): Instant {
  const [settled] = levels
    .filter(({ load }) => load >= (levels[0]?.load ?? 0))
    .map(({ from, to }) => ({ to, usual: timeline.meanLatency({ from: Math.floor((from + to) / 2), to }) }))
    .filter(({ usual }) => usual > 0)
    .sort((a, b) => a.usual - b.usual);
  if (!settled) return start;
  let [excess, most, end] = [0, COLD_EVIDENCE, start];
  for (let from = start; from < settled.to; from++) {
    const [totals] = timeline.within({ from, to: from + 1 });
    if (!totals) continue;
    excess += totals.latency / settled.usual - COLD * totals.succeeded;
    if (excess > most) [most, end] = [excess, from + Math.ceil(totals.latency / totals.succeeded)];
  }
  return end;
}

function measureStep(timeline: Timeline, level: Level, closed: boolean, quickest: Seconds): LoadStep {
  const latency = timeline.meanLatency(level);
  // Answers trail their requests, and the first to end in a level began in the one before.
  const lag = Math.max(quickest, Math.min(latency || 0, (level.to - level.from) / 2));
  const to = Math.min(timeline.last, level.to + Math.floor(quickest));
  const answers = { from: Math.min(to - 1, level.from + Math.floor(lag)), to };
  return {
    ...(closed ? { clients: level.load } : { offered: level.load }),
    throughput: timeline.total(answers, "completed") / (answers.to - answers.from),
    lost: timeline.total(level, "lost") / sentIn(timeline, level),
    latency: latency || undefined,
    p95: timeline.p95(level) || undefined,
  };
}

/**
 * Whether requests queued even in the first step. If nearly all take the same time, a far quicker one must have come
 * before the queue formed. But one that took less than the time between two completions was, say, a health check.
 */
function waitedFromStart({ latency = 0, p95 = Number.NaN, throughput }: LoadStep, fastest: Seconds): boolean {
  return p95 < ALIKE * latency && fastest < latency / ALIKE ** 2 && fastest * throughput * ALIKE > 1;
}

/** Finds the steps of a test from its load, since no tool records the load that it meant to offer. */
export function findSteps(timeline: Timeline, { closed, parts }: Layout): Omit<LoadTest, "warnings"> {
  const span = findActiveRange(timeline);
  const ordered = (parts.length > 0 ? parts : [{ from: span.from, warms: false }])
    .map((part) => ({ ...part, from: Math.floor(part.from) }))
    .sort((a, b) => a.from - b.from);
  const hasRequests = (range: TimeRange): boolean => sentIn(timeline, range) >= FEW_REQUESTS;
  const levels = untilPeak(
    ordered
      .map((part, index) => ({ ...part, to: ordered[index + 1]?.from ?? span.to }))
      .filter((part) => !part.warms && hasRequests(part))
      .flatMap((part) => levelsIn(timeline, part, closed))
      .filter((level) => level.load > 0 && hasRequests(level)),
  );
  const warm = warmAt(timeline, span.from, levels);
  const warmLevels = levels.map((level) => ({ ...level, from: Math.max(level.from, warm) })).filter(hasRequests);
  const latencies = warmLevels.map((level) => timeline.meanLatency(level)).filter((latency) => latency > 0);
  const quickest = latencies.length > 0 ? Math.min(...latencies) : 0;
  const steps = warmLevels.map((level) => measureStep(timeline, level, closed, quickest));
  if (closed && steps[0] && waitedFromStart(steps[0], timeline.fastest)) steps[0].soloTime = timeline.fastest;
  return { steps, warmUp: warm - span.from };
}
