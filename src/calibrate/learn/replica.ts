// Learns a model server's curve from its pods' windows, or says why they cannot be trusted.
import { POD_WINDOW, type PodWindow, type ServingHistory } from "../../demand/pod-history.ts";
import { ASSUMED_PROMPT_WEIGHT, type Tokens, tokenWeights } from "../../demand/tokens.ts";
import { formatDuration } from "../../series/duration.ts";
import { groupBy, indexAtShare, sum, totalWeight } from "../../series/statistics.ts";
import { HOUR, type Instant } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { formatSettings } from "../../target/format-settings.ts";
import { PRESETS } from "../../target/metrics/presets.ts";
import type { PresetSource } from "../../target/metrics/source.ts";
import { DEFAULT_SETTINGS } from "../../target/settings.ts";
import { counted, formatList, formatNumber } from "../../text/format.ts";
import { type Curve, fitCurve, type Point } from "../curve.ts";
import { describeReplica } from "../load-test/calibration.ts";
import type { Estimates, Learned, LearnedName } from "./learned.ts";
import { countAs, findMeanRequest, toPoints, type Window, weigh } from "./points.ts";

/** With fewer points there is no line to check one of them against. */
const LEAST_POINTS = 3;
/** Pods whose request times are within this factor of each other count as the same replica. */
const SAME_SPEED = 1.15;

export const NEVER_FULL =
  "No pod was ever near its limit, so the throughput is a lower bound. A load test finds the limit.";

export interface LearnedReplica extends Omit<Learned, "version"> {
  curve?: Curve;
  points: Point[];
  /** Those that the points were made of. */
  windows: Window[];
}

export const learnNothing = (why: string): LearnedReplica => ({
  settings: {},
  achieved: {},
  warnings: [`The replica was not learned: ${why}.`],
  points: [],
  windows: [],
});

/** Leaves out the pods that were there at `since`, and a second scrape of a pod at another address. */
function selectPods(windows: readonly PodWindow[], since: Instant | undefined): PodWindow[] {
  const identify = ({ pod, instance }: PodWindow): string => `${pod} ${instance}`;
  const old = new Set(windows.filter(({ endedAt }) => endedAt <= (since ?? 0) + POD_WINDOW).map(identify));
  const kept = windows.filter((window) => !old.has(identify(window)));
  return [...new Map(kept.map((window) => [`${window.pod} ${window.model} ${window.endedAt}`, window])).values()];
}

/** The models that served within the last hour of traffic. */
function listModels(windows: readonly Window[]): string[] {
  const served = windows.filter(({ weight }) => weight > 0);
  const last = served.reduce((latest, { endedAt }) => Math.max(latest, endedAt), 0);
  return [...new Set(served.filter(({ endedAt }) => endedAt > last - HOUR).map(({ model }) => model))].sort();
}

function fit(windows: readonly Window[]): { points: Point[]; curve: Curve | undefined } {
  const points = toPoints(windows);
  return { points, curve: points.length >= LEAST_POINTS ? fitCurve(points) : undefined };
}

/** The latest of a Deployment's templates that can be measured, and those before it for as long as they were as fast. */
function selectRevisions(windows: Window[]): { windows: Window[]; isOutdated: boolean } {
  const byAge = windows.toSorted((a, b) => b.endedAt - a.endedAt);
  // A pod is named after its ReplicaSet, with five more characters.
  const revisions = [...groupBy(byAge, ({ pod }) => /^(.+)-[^-]{5}$/.exec(pod)?.[1]).values()];
  if (revisions.length === 1) return { windows, isOutdated: false };
  const first = revisions.findIndex((revision) => fit(revision).curve);
  const { batch, slowdown = 0 } = fit(revisions[first] ?? []).curve ?? {};
  if (!batch) return { windows, isOutdated: false };
  const differs = (revision: readonly Window[]): boolean => {
    const expected = revision.map(
      ({ running, completions = 0 }) => completions * batch.soloTime * (1 + slowdown * running),
    );
    return Math.abs(Math.log(sum(revision.map(({ running }) => running)) / sum(expected))) > Math.log(SAME_SPEED);
  };
  const end = revisions.findIndex((revision, index) => index > first && differs(revision));
  return { windows: revisions.slice(first, end < 0 ? undefined : end).flat(), isOutdated: first > 0 };
}

function findAchieved(windows: readonly Window[], time: "tokenTime" | "firstTokenTime"): number | undefined {
  const sorted = windows.filter((window) => window[time]).sort((a, b) => (a[time] ?? 0) - (b[time] ?? 0));
  const value = sorted[indexAtShare(sorted, 0.95)]?.[time];
  return value && Number(value.toPrecision(3));
}

function toEstimates(curve: Curve, windows: readonly Window[]): Estimates {
  const { prompt, output } = findMeanRequest(windows);
  const sizes = output ? ` of ${formatNumber(prompt)} prompt and ${formatNumber(output)} output tokens` : "";
  const pods = counted(new Set(windows.map(({ pod }) => pod)).size, "pod");
  const line = `${counted(Math.round(totalWeight(windows)), "request")}${sizes} on ${pods}`;
  const limit = {
    backlog: "the times when requests waited for a full pod",
    "kv-cache": "the curve, followed to a full KV cache",
    busiest: "the busiest pods, which were never full",
  }[curve.limit];
  const texts = formatSettings(describeReplica(curve, DEFAULT_SETTINGS));
  const { throughput, lowerBound, range, batch, margin } = curve;
  const around = (value = 0): { low: number; high: number } => ({ low: value / margin, high: value * margin });
  const widened = { low: Math.min(range.low, throughput / margin), high: Math.max(range.high, throughput * margin) };
  const details = {
    throughput: { from: limit, lowerBound, range: lowerBound ? { low: throughput } : widened },
    "service-time": { from: line, range: around(batch?.soloTime) },
    "max-batch": { from: limit, lowerBound },
    "token-time": { from: line, range: around(curve.tokenTime) },
    "first-token-time": { from: "the lightest loads" },
  };
  return Object.fromEntries(
    Object.entries(details).flatMap(([name, more]) => {
      const value = texts[name as LearnedName];
      return value ? [[name, { value, ...more }]] : [];
    }),
  );
}

export function learnReplica(
  history: ServingHistory,
  { kind, meanRequest }: PresetSource,
  since?: Instant,
  weights: Tokens | undefined = meanRequest && tokenWeights(meanRequest, ASSUMED_PROMPT_WEIGHT),
): LearnedReplica {
  const { anchor, completed, pod } = PRESETS[kind];
  const { backlogs = [] } = history;
  const all = countAs(weights, selectPods([...history.windows, ...backlogs], since).map(weigh));
  if (all.length === 0) {
    const which = since === undefined ? "pod of the workload" : "new pod";
    return learnNothing(`no ${which} has ${anchor.name} for ${formatDuration(POD_WINDOW)} on end in Prometheus`);
  }
  if (all.every(({ completions }) => completions === undefined)) {
    return learnNothing(
      `${completed?.name} is missing, or is scraped less than twice in ${formatDuration(POD_WINDOW)}`,
    );
  }
  const models = listModels(all);
  if (models.length > 1) {
    const names = formatList(models.slice(0, 5).map((model) => JSON.stringify(model)));
    return learnNothing(`its metrics mix the models ${names}. Name one by ${pod?.modelLabel} in ${PREFIX}demand`);
  }
  const { windows, isOutdated } = selectRevisions(all.filter(({ model }) => model === models[0]));
  const { points, curve } = fit(windows);
  if (!curve) return learnNothing(`only ${counted(Math.round(totalWeight(windows)), "request")} were seen to end`);
  if (!curve.batch) return learnNothing(`${anchor.name} was 0 while requests ended`);

  const sampledAt = new Set(history.windows.map(({ endedAt }) => endedAt));
  const sample = windows.filter(({ endedAt }) => sampledAt.has(endedAt));
  const warnings = [
    isOutdated &&
      "The newest pods have served too little to be measured, so these figures are of the pods before them.",
    curve.lowerBound && NEVER_FULL,
    pod?.tokenTime && !curve.tokenTime && `${pod.tokenTime.name} is missing, so slow tokens cannot count as late.`,
    curve.tokenTime &&
      curve.slowdown === 0 &&
      "The pods' load varied too little to show how they slow down, so a request alone may be much quicker.",
    history.copies > 1 &&
      `Prometheus holds each pod's metrics ${history.copies} times, as when two jobs scrape them. A trigger that sums them reads ${history.copies} times too high.`,
  ];
  return {
    settings: toEstimates(curve, windows),
    achieved: {
      firstTokenTime: findAchieved(sample, "firstTokenTime"),
      tokenTime: findAchieved(sample, "tokenTime"),
    },
    warnings: warnings.filter((warning) => typeof warning === "string"),
    curve,
    points,
    windows,
  };
}
