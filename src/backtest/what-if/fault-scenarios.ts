import type { Incident } from "../../fleet/simulate.ts";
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
import type { TroubleName } from "./names.ts";

/** A failure begins this long before the peak, so that no pre-warm slips in ahead of it. */
const AHEAD: Seconds = HOUR;
export const SURGE = 2;
export const SLOWDOWN = 2;
/** A peak that fails to come leaves the level that this share of its day lies below. */
const QUIET = 0.1;
/** How many failed reads a suggested fallback waits for. */
const FAILURES = 3;
const LONG_WINDOW: Seconds = HOUR;

export interface Scene extends BusiestDay {
  history: Series;
  settings: Settings;
  /** What the day's peak needs. */
  peakReplicas: number;
}

/** A setting that might soften the trouble. */
export interface Remedy {
  /** As it is written in the manifest. */
  setting: string;
  settings: Settings;
  /** It changes only what forewarm decides, and not how fast pods really start or how KEDA scales. */
  forewarmOnly?: boolean;
}

/** One thing that is wrong, and what might help. */
export interface Trouble {
  during: TimeRange;
  /** What really arrives, and what forewarm can see of it. Both are the history, unless given. */
  arrives?: Series;
  seen?: Series;
  incident?: Omit<Incident, keyof TimeRange>;
  /** The floors that reach the cluster, of those that were decided. */
  applied?: (floors: Int32Array) => Int32Array;
  /** The harm is idle replicas, so a remedy may make requests later. */
  isWaste?: boolean;
  remedies: Remedy[];
}

const aroundPeak = ({ range, peak }: Scene): TimeRange => ({
  from: Math.max(range.from, peak.from - AHEAD),
  to: peak.to,
});

function peakChanged({ history, peak }: Scene, change: (rate: number) => number): Series {
  const { start, step } = history;
  const touches = (bucket: number): boolean =>
    start + (bucket + 1) * step > peak.from && start + bucket * step < peak.to;
  return { ...history, values: history.values.map((rate, bucket) => (touches(bucket) ? change(rate) : rate)) };
}

const sizesUpTo = ({ settings, peakReplicas }: Scene, shares: readonly number[]): number[] => [
  ...new Set(shares.map((share) => Math.min(settings.scaling.maxReplicas, Math.ceil(share * peakReplicas)))),
];

function higherMinimums(scene: Scene): Remedy[] {
  return sizesUpTo(scene, [0.5, 1])
    .filter((base) => base > scene.settings.base)
    .map((base) => ({ setting: `minReplicaCount: ${base}`, settings: { ...scene.settings, base } }));
}

function annotated(name: string, value: string | number, settings: Settings): Remedy {
  return { setting: `${PREFIX}${name}: ${value}`, settings, forewarmOnly: true };
}

function metricsDown(scene: Scene): Trouble {
  const { history, settings } = scene;
  const during = aroundPeak(scene);
  const strict = withTriggers(settings, (trigger) => ({ ...trigger, ignoresNull: false }));
  const ignoresNull = settings.scaling.triggers.some((trigger) => isMetric(trigger) && trigger.ignoresNull);
  const failing = ignoresNull ? [{ setting: 'ignoreNullValues: "false"', settings: strict }] : [];
  const fallbacks = sizesUpTo(scene, [1]).map((replicas) => ({
    setting: [
      ...failing.map(({ setting }) => setting),
      `fallback: {failureThreshold: ${FAILURES}, replicas: ${replicas}, behavior: currentReplicasIfHigher}`,
    ].join(" and "),
    settings: withScaling(strict, {
      fallback: { failureThreshold: FAILURES, replicas, behavior: "currentReplicasIfHigher" },
    }),
  }));
  const remedies = [...failing, ...fallbacks];
  return { during, seen: without(history, [during]), incident: { kind: "metrics-down" }, remedies };
}

function noNodes(scene: Scene): Trouble {
  const slowToShrink = {
    setting: `scaleDown.stabilizationWindowSeconds: ${LONG_WINDOW}`,
    settings: withScaleDownWindow(scene.settings, LONG_WINDOW),
  };
  const remedies = [slowToShrink, ...higherMinimums(scene)];
  return { during: aroundPeak(scene), incident: { kind: "no-nodes" }, remedies };
}

function slowStart(scene: Scene): Trouble {
  const slower = withColdStartTimes(scene.settings, SLOWDOWN);
  const remedies = [annotated("cold-start", formatDuration(slower.coldStart), slower), ...higherMinimums(scene)];
  return { during: aroundPeak(scene), incident: { kind: "slow-start", factor: SLOWDOWN }, remedies };
}

function surge(scene: Scene): Trouble {
  const { settings, peak, peakReplicas } = scene;
  const arrives = peakChanged(scene, (rate) => rate * SURGE);
  const maxReplicas = SURGE * peakReplicas;
  const buffer = settings.buffer + Math.ceil(peakReplicas / 4);
  const roomier = { setting: `maxReplicaCount: ${maxReplicas}`, settings: withScaling(settings, { maxReplicas }) };
  const remedies = [
    ...(maxReplicas > settings.scaling.maxReplicas ? [roomier] : []),
    annotated("buffer", buffer, { ...settings, buffer }),
    ...higherMinimums(scene),
  ];
  return { during: peak, arrives, remedies };
}

function noShow(scene: Scene): Trouble {
  const { history, range, peak, settings } = scene;
  const quiet = quantile([...within(history, range).values], QUIET) || 0;
  const maxFloor = Math.ceil(scene.peakReplicas / 2);
  const remedies = [
    ...(settings.lateCost > 1 ? [annotated("late-cost", 1, { ...settings, lateCost: 1 })] : []),
    annotated("max-floor", maxFloor, { ...settings, maxFloor }),
  ];
  return { during: peak, arrives: peakChanged(scene, (rate) => Math.min(rate, quiet)), isWaste: true, remedies };
}

function forewarmDown(scene: Scene): Trouble {
  const during = aroundPeak(scene);
  const [from = 0, to = 0] = [during.from, during.to].map((time) => (time - scene.range.from) / MINUTE);
  // A patched minimum stays as it was. A floor that is a metric stays for ten minutes, and is then gone.
  const keptUntil = scene.settings.actuator === "metric" ? from + FLOOR_KEPT_FOR / MINUTE : to;
  const applied = (floors: Int32Array): Int32Array =>
    floors
      .slice()
      .fill(floors[from - 1] ?? 0, from, to)
      .fill(0, keptUntil, to);
  return { during, applied, remedies: higherMinimums(scene) };
}

export const TROUBLES: Record<TroubleName, (scene: Scene) => Trouble> = {
  "metrics-down": metricsDown,
  "no-nodes": noNodes,
  "slow-start": slowStart,
  surge,
  "no-show": noShow,
  "forewarm-down": forewarmDown,
};
