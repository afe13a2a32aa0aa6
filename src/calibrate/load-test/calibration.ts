import { safeUtilization, TOLERATED_LATENESS } from "../../fleet/capacity.ts";
import { readFleet, type Sized, slowness, tokenTimeAt } from "../../fleet/fleet.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { formatSettings } from "../../target/format-settings.ts";
import { DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { MetricTrigger, Signal } from "../../target/triggers/trigger.ts";
import { type Curve, fitCurve, hasBacklog } from "../curve.ts";
import { sortByLoad, toPoints } from "./points.ts";
import type { LoadStep, LoadTest } from "./step.ts";

/** The HPA adds no replica until its metric passes this many times the target. */
const HPA_TOLERANCE = 1 + DEFAULT_BEHAVIOR.scaleUp.tolerance;
/** No threshold loads a replica beyond this share, to leave room for that tolerance and for growth in a cold start. */
const MOST_UTILIZATION = 0.8;
/** The least `service-time` and the most `warm-up` that the annotations accept. */
const SHORTEST_SERVICE: Seconds = 0.001;
const LONGEST_WARM_UP: Seconds = 30 * MINUTE;
/** Latency that grows by less than this factor under load is not taken as a slowdown: brief waits can explain it. */
const LEAST_SLOWNESS = 1.25;

export type Threshold = Pick<MetricTrigger, "metricType" | "threshold"> & { signal: Signal | "token-time" };

export interface Calibration {
  /** Lightest first. */
  steps: LoadStep[];
  /** The first step at which the replica was full. */
  full: LoadStep | undefined;
  curve: Curve;
  warmUp: Seconds | undefined;
  /** The limits, and the replica as its annotations give it. */
  settings: Sized;
  /** The requests a second at which one replica keeps the limits under random arrivals. */
  safeRate: number;
  annotations: Record<string, string>;
  triggers: Threshold[];
  warnings: string[];
}

const round = (value: number): number => Number(value.toPrecision(3));

export function describeReplica({ throughput, batch, tokenTime, firstTokenTime }: Curve, limits: Settings): Sized {
  const slows = batch && batch.maxBatch > Math.max(1, (tokenTime ? 1 : LEAST_SLOWNESS) * throughput * batch.soloTime);
  return {
    ...limits,
    throughput: round(throughput),
    serviceTime: batch && round(Math.max(SHORTEST_SERVICE, batch.soloTime)),
    maxBatch: slows ? round(batch.maxBatch) : undefined,
    tokenTime: tokenTime && round(tokenTime),
    firstTokenTime: firstTokenTime && round(firstTokenTime),
  };
}

/** What a load test shows, and the limit that the suggested thresholds depend on. */
const CALIBRATED = [
  "throughput",
  "service-time",
  "max-batch",
  "token-time",
  "first-token-time",
  "max-token-time",
] as const;

function writeAnnotations(settings: Sized, warmUp: Seconds | undefined): Record<string, string> {
  const texts = formatSettings({ ...settings, warmUp: warmUp ?? 0 });
  const names = warmUp === undefined ? CALIBRATED : [...CALIBRATED, "warm-up" as const];
  return Object.fromEntries(
    names.flatMap((name) => (texts[name] ? [[PREFIX + name, texts[name].replace(" ", "")]] : [])),
  );
}

/** Zero if even a request alone misses a limit. */
export function findSafeRate(settings: Sized): number {
  const { replica, requestRate, slowBatch } = readFleet(settings);
  if (slowBatch < 1 || replica.firstTokenTime > settings.maxWait) return 0;
  return requestRate * safeUtilization(settings, TOLERATED_LATENESS);
}

export function suggestThresholds(settings: Sized, safeRate: number, steps: readonly LoadStep[]): Threshold[] {
  const { replica, requestRate, slowBatch } = readFleet(settings);
  const rate = Math.min(safeRate / HPA_TOLERANCE, MOST_UTILIZATION * requestRate);
  if (rate === 0) return [];
  // Little's law, where each request is slowed by those that it finds running.
  const concurrency = (rate * replica.soloTime) / (1 - rate * replica.soloTime * replica.slowdown);
  const factor = slowness(replica, concurrency + 1);
  const { p95 = 0, latency = 0 } = steps.find((step) => step.p95 && step.latency) ?? {};
  const tail = settings.serviceTime && (p95 / latency) * settings.serviceTime * factor;
  // Where tokens are late before the batch is full, a threshold that lets requests wait comes too late.
  const mayWait = slowBatch >= replica.maxBatch;
  const spareWait = settings.maxWait - replica.firstTokenTime;
  const thresholds: [Threshold["signal"], number | false | undefined][] = [
    ["inside", settings.serviceTime && concurrency],
    ["arrivals", rate],
    // A queue that clears in half of the wait allowed leaves the other half for it to grow in.
    ["waiting", mayWait && Math.max(1, Math.floor((requestRate * spareWait) / 2))],
    // Never below what an idle replica takes, or more replicas could not bring it down.
    ["latency", tail && mayWait && tail + Math.max(spareWait, tail / 4)],
    ["token-time", replica.tokenTime && factor > LEAST_SLOWNESS && tokenTimeAt(replica, concurrency + 1)],
  ];
  return thresholds.flatMap(([signal, value]) => {
    const metricType = signal === "latency" || signal === "token-time" ? "Value" : "AverageValue";
    return value ? [{ signal, metricType, threshold: round(value) }] : [];
  });
}

function listWarnings(
  { lowerBound, batch, throughput }: Curve,
  steps: readonly LoadStep[],
  safeRate: number,
): string[] {
  const beganFull = !lowerBound && batch && steps.every((step) => step.throughput > 0.7 * throughput);
  const warnings = [
    lowerBound && "The replica was never full, so this throughput is a lower bound. Test again at a higher load.",
    steps.length === 1 && "There is only one step, and a curve needs several. Give a stepped test, or a file a step.",
    beganFull &&
      steps[0]?.clients !== 1 &&
      "No step was light, so a request alone may be much quicker. Add a step of one client.",
    !batch && "The results hold no latency that is free of waiting, so the service time is not known.",
    safeRate === 0 && "Even a request that runs alone misses the limits, so no threshold can keep them.",
  ];
  return warnings.filter((warning) => typeof warning === "string");
}

/** The settings that follow from tests of one replica, under the limits in `limits`. Undefined if no request succeeded. */
export function calibrate(tests: readonly LoadTest[], limits: Settings): Calibration | undefined {
  const steps = sortByLoad(tests.flatMap((test) => test.steps));
  const points = toPoints(steps);
  const solo = steps[0]?.soloTime;
  const alone = solo ? [{ running: 1, completions: 1 / solo, workTime: solo, closedLoop: true, weight: 1 }] : [];
  const curve = fitCurve([...alone, ...points]);
  if (!curve) return undefined;
  const settings = describeReplica(curve, limits);
  const warmUps = tests.flatMap(({ warmUp }) => warmUp ?? []);
  const warmUp = warmUps.length > 0 ? Math.min(LONGEST_WARM_UP, Math.max(...warmUps)) : undefined;
  const safeRate = findSafeRate(settings);
  return {
    steps,
    full: curve.lowerBound ? undefined : steps[points.findIndex(hasBacklog)],
    curve,
    warmUp,
    settings,
    safeRate,
    annotations: writeAnnotations(settings, warmUp),
    triggers: suggestThresholds(settings, safeRate, steps),
    warnings: [...new Set(tests.flatMap(({ warnings }) => warnings)), ...listWarnings(curve, steps, safeRate)],
  };
}
