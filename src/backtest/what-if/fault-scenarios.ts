import type { InjectedFault } from "../../fleet/simulate.ts";
import { formatDuration } from "../../series/duration.ts";
import { type Series, within, without } from "../../series/series.ts";
import { quantile } from "../../series/statistics.ts";
import { HOUR, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import type { Settings } from "../../target/settings.ts";
import { FLOOR_KEPT_FOR } from "../../target/triggers/floor-trigger.ts";
import { isMetric } from "../../target/triggers/trigger.ts";
import { withScaleDownWindow, withScaling, withTriggers } from "../baselines/tuning.ts";
import { withColdStartTimes } from "../check.ts";
import type { BusiestDay } from "./busiest-day.ts";
import type { FaultName } from "./names.ts";

/** A failure begins this long before the peak, so that no pre-warm slips in ahead of it. */
const AHEAD: Seconds = HOUR;
export const SURGE = 2;
export const SLOWDOWN = 2;
/** In `no-show`, demand during the peak is cut to this quantile of the day's demand. */
const QUIET = 0.1;
/** How many failed reads a suggested fallback waits for. */
const FAILURES = 3;
const LONG_WINDOW: Seconds = HOUR;

interface ScenarioContext extends BusiestDay {
  history: Series;
  settings: Settings;
  /** What the day's peak needs. */
  peakReplicas: number;
}

/** A setting that might soften the fault. */
export interface Mitigation {
  /** As it is written in the manifest. */
  setting: string;
  settings: Settings;
  /** It changes only what forewarm decides, and not how fast pods really start or how KEDA scales. */
  forewarmOnly?: boolean;
}

/** One thing that is wrong, and what might help. */
interface FaultScenario {
  during: TimeRange;
  /** What really arrives, and what forewarm can see of it. Both are the history, unless given. */
  arrives?: Series;
  seen?: Series;
  incident?: Omit<InjectedFault, keyof TimeRange>;
  /** The floors that reach the cluster, of those that were decided. */
  applied?: (floors: Int32Array) => Int32Array;
  /** The harm is idle replicas, so a mitigation may make requests later. */
  isWaste?: boolean;
  mitigations: Mitigation[];
}

const aroundPeak = ({ range, peak }: ScenarioContext): TimeRange => ({
  from: Math.max(range.from, peak.from - AHEAD),
  to: peak.to,
});

function peakChanged({ history, peak }: ScenarioContext, change: (rate: number) => number): Series {
  const { start, step } = history;
  const touches = (bucket: number): boolean =>
    start + (bucket + 1) * step > peak.from && start + bucket * step < peak.to;
  return { ...history, values: history.values.map((rate, bucket) => (touches(bucket) ? change(rate) : rate)) };
}

const sizesUpTo = ({ settings, peakReplicas }: ScenarioContext, shares: readonly number[]): number[] => [
  ...new Set(shares.map((share) => Math.min(settings.scaling.maxReplicas, Math.ceil(share * peakReplicas)))),
];

function higherMinimums(context: ScenarioContext): Mitigation[] {
  return sizesUpTo(context, [0.5, 1])
    .filter((base) => base > context.settings.base)
    .map((base) => ({ setting: `minReplicaCount: ${base}`, settings: { ...context.settings, base } }));
}

function annotated(name: string, value: string | number, settings: Settings): Mitigation {
  return { setting: `${PREFIX}${name}: ${value}`, settings, forewarmOnly: true };
}

function metricsDown(context: ScenarioContext): FaultScenario {
  const { history, settings } = context;
  const during = aroundPeak(context);
  const strict = withTriggers(settings, (trigger) => ({ ...trigger, ignoresNull: false }));
  const ignoresNull = settings.scaling.triggers.some((trigger) => isMetric(trigger) && trigger.ignoresNull);
  const failing = ignoresNull ? [{ setting: 'ignoreNullValues: "false"', settings: strict }] : [];
  const fallbacks = sizesUpTo(context, [1]).map((replicas) => ({
    setting: [
      ...failing.map(({ setting }) => setting),
      `fallback: {failureThreshold: ${FAILURES}, replicas: ${replicas}, behavior: currentReplicasIfHigher}`,
    ].join(" and "),
    settings: withScaling(strict, {
      fallback: { failureThreshold: FAILURES, replicas, behavior: "currentReplicasIfHigher" },
    }),
  }));
  const mitigations = [...failing, ...fallbacks];
  return { during, seen: without(history, [during]), incident: { kind: "metrics-down" }, mitigations };
}

function noNodes(context: ScenarioContext): FaultScenario {
  const slowToShrink = {
    setting: `scaleDown.stabilizationWindowSeconds: ${LONG_WINDOW}`,
    settings: withScaleDownWindow(context.settings, LONG_WINDOW),
  };
  const mitigations = [slowToShrink, ...higherMinimums(context)];
  return { during: aroundPeak(context), incident: { kind: "no-nodes" }, mitigations };
}

function slowStart(context: ScenarioContext): FaultScenario {
  const slower = withColdStartTimes(context.settings, SLOWDOWN);
  const mitigations = [annotated("cold-start", formatDuration(slower.coldStart), slower), ...higherMinimums(context)];
  return { during: aroundPeak(context), incident: { kind: "slow-start", factor: SLOWDOWN }, mitigations };
}

function surge(context: ScenarioContext): FaultScenario {
  const { settings, peak, peakReplicas } = context;
  const arrives = peakChanged(context, (rate) => rate * SURGE);
  const maxReplicas = SURGE * peakReplicas;
  const buffer = settings.buffer + Math.ceil(peakReplicas / 4);
  const roomier = { setting: `maxReplicaCount: ${maxReplicas}`, settings: withScaling(settings, { maxReplicas }) };
  const mitigations = [
    ...(maxReplicas > settings.scaling.maxReplicas ? [roomier] : []),
    annotated("buffer", buffer, { ...settings, buffer }),
    ...higherMinimums(context),
  ];
  return { during: peak, arrives, mitigations };
}

function noShow(context: ScenarioContext): FaultScenario {
  const { history, range, peak, settings } = context;
  const quiet = quantile([...within(history, range).values], QUIET) || 0;
  const maxFloor = Math.ceil(context.peakReplicas / 2);
  const mitigations = [
    ...(settings.lateCost > 1 ? [annotated("late-cost", 1, { ...settings, lateCost: 1 })] : []),
    annotated("max-floor", maxFloor, { ...settings, maxFloor }),
  ];
  return { during: peak, arrives: peakChanged(context, (rate) => Math.min(rate, quiet)), isWaste: true, mitigations };
}

function forewarmDown(context: ScenarioContext): FaultScenario {
  const during = aroundPeak(context);
  const [from = 0, to = 0] = [during.from, during.to].map((time) => (time - context.range.from) / MINUTE);
  // A patched minimum stays as it was. A floor that is a metric stays for ten minutes, and is then gone.
  const keptUntil = context.settings.actuator === "metric" ? from + FLOOR_KEPT_FOR / MINUTE : to;
  const applied = (floors: Int32Array): Int32Array =>
    floors
      .slice()
      .fill(floors[from - 1] ?? 0, from, to)
      .fill(0, keptUntil, to);
  return { during, applied, mitigations: higherMinimums(context) };
}

export const FAULT_SCENARIOS: Record<FaultName, (context: ScenarioContext) => FaultScenario> = {
  "metrics-down": metricsDown,
  "no-nodes": noNodes,
  "slow-start": slowStart,
  surge,
  "no-show": noShow,
  "forewarm-down": forewarmDown,
};
