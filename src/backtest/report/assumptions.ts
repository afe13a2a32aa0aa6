import { type NodePool, readFleet, slowness } from "../../fleet/fleet.ts";
import { ASSUMED_UTILIZATION, listCronTriggers, unmodelled } from "../../fleet/modelled.ts";
import { assumedRequestSize } from "../../fleet/request-size.ts";
import { formatDuration } from "../../series/duration.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import { formatColdStart, type Router, type Settings } from "../../target/settings.ts";
import { isMetric, type MetricTrigger, type Signal } from "../../target/triggers/trigger.ts";
import { formatList, formatNumber, formatRange, formatShare, formatTokenTime } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import type { Backtest } from "../backtest.ts";
import { CRON_WINDOW, MAX_CRON_TRIGGERS } from "../baselines/cron.ts";
import { lacksCurve } from "../baselines/thresholds.ts";
import { readScaleDownWindow } from "../baselines/tuning.ts";
import { SLOWER_BY } from "../stress.ts";
import { unmodelledTriggers } from "./basis.ts";
import type { ReportOptions } from "./month.ts";
import { SIMULATOR_ERROR } from "./saving.ts";
import { labelPolicy } from "./tables.ts";

function aboutDemand({ step, gapShare, scored, training, settings }: Backtest): string {
  const level = step > MINUTE ? " Sharper bursts than that cannot be seen." : "";
  const gaps = gapShare > 0 ? ` Gaps, ${formatShare(gapShare)} of the buckets, are crossed in a straight line.` : "";
  const before = training.to > training.from ? `after ${formatDuration(training.to - training.from)} of` : "with no";
  return (
    `Scored from ${formatRange(scored, settings.timezone)}, ${before} training. ` +
    `Requests arrive at random within each ${formatDuration(step)} bucket.${level}${gaps}`
  );
}

function aboutSpeed(settings: Settings): string {
  const { replica, concurrency, requestRate } = readFleet(settings);
  const { soloTime, tokenTime, maxBatch, slowdown } = replica;
  const serves = `serves requests at ${formatNumber(requestRate)} a second`;
  if (settings.serviceTime === undefined && maxBatch === 1) {
    return `A replica ${serves}, one at a time (set the service time if it takes several).`;
  }
  const atOnce = `${serves}, ${formatNumber(concurrency)} at a time.`;
  if (slowdown === 0) return `A replica ${atOnce}`;
  const slowing = (time: Seconds, format: (time: Seconds) => string): string =>
    `${format(time)} alone and ${format(time * slowness(replica, maxBatch))} in a full batch of ${formatNumber(maxBatch)}`;
  const tokens =
    tokenTime === undefined ? "" : ` The time between its tokens is ${slowing(tokenTime, formatTokenTime)}.`;
  return `A request takes ${slowing(soloTime, formatDuration)}.${tokens} Within its limits, a replica ${atOnce}`;
}

const ROUTING: Record<Router, string> = {
  "shared-queue": "All replicas take from one queue.",
  random: "Each pod has a queue of its own, and a request goes to any of them.",
  "least-request": "Each pod has a queue of its own, and a request goes to the pod that has the fewest.",
};

function describeNodes({ pods, linger, modelLoad }: NodePool): string {
  const stays = linger > 0 ? `, until it has been empty for ${formatDuration(linger)}` : "";
  return (
    `A node holds ${pods} ${pods === 1 ? "pod" : "pods"}, and is billed as that many replicas, full or not${stays}. ` +
    `On a node that is already there, a pod is Ready in ${formatDuration(modelLoad)}.`
  );
}

function aboutReplicas(settings: Settings): string {
  const { warmUp, timeout } = settings;
  const { router, nodes } = readFleet(settings);
  const warm = warmUp > 0 ? `, and takes requests ${formatDuration(warmUp)} after that` : "";
  const size = assumedRequestSize(settings);
  return [
    aboutSpeed(settings),
    `It is billed from its creation and is Ready in ${formatColdStart(settings)}${warm}.`,
    ...(nodes ? [describeNodes(nodes)] : []),
    ROUTING[router],
    ...(timeout === undefined ? [] : [`A client leaves after ${formatDuration(timeout)}.`]),
    ...(size === undefined
      ? []
      : [`Demand seems to be in tokens, and a request is assumed to have ${formatNumber(size)}.`]),
    ...(lacksCurve(settings)
      ? [
          "How a fuller batch slows its answers is not known, so no advice runs a replica fuller than today. " +
            "forewarm calibrate measures that.",
        ]
      : []),
  ].join(" ");
}

const AIMS: Record<Signal, (threshold: number) => string> = {
  waiting: (threshold) => `${formatNumber(threshold)} waiting requests`,
  running: (threshold) => `${formatNumber(threshold)} running requests`,
  inside: (threshold) => `${formatNumber(threshold)} waiting or running requests`,
  arrivals: (threshold) => `${formatNumber(threshold)} arrivals a second`,
  completions: (threshold) => `${formatNumber(threshold)} completions a second`,
  latency: (threshold) => `a latency of ${formatDuration(threshold)}`,
  "token-time": (threshold) => `${formatTokenTime(threshold)} between tokens`,
  prefill: (threshold) => `${formatNumber(threshold)} seconds of unread prompts`,
  utilization: (threshold) => `${formatShare(threshold)} utilization`,
  cpu: (threshold) => `${formatShare(threshold)} of the CPU request`,
};

function describeAim({ signal, threshold, metricType }: MetricTrigger): string {
  return AIMS[signal](threshold) + (metricType === "AverageValue" ? " a replica" : "");
}

function aboutKeda(backtest: Backtest): string {
  const { settings } = backtest;
  const { scaling } = settings;
  const { formula, maxReplicas, idleReplicas, pollingInterval, cooldownPeriod } = scaling;
  const unknown = unmodelled(settings).map(({ label }) => label);
  const metrics = scaling.triggers.filter(isMetric).filter(({ label }) => !unknown.includes(label));
  const isGuessed = metrics.length === 0 && unknown.length > 0;
  const aims = [
    ...(formula ? [`aims at ${formula.target} for the ${formula.combine} of its triggers`] : []),
    ...(!formula && metrics.length > 0 ? [`aims at ${formatList(metrics.map(describeAim))}`] : []),
    ...(isGuessed ? [`is taken to keep replicas ${formatShare(ASSUMED_UTILIZATION)} busy`] : []),
    ...listCronTriggers(settings).map(({ replicas, start, end }) =>
      printable(`holds ${replicas} replicas by the cron trigger from "${start}" to "${end}"`),
    ),
  ];
  const idle = idleReplicas === undefined ? "" : ` (${idleReplicas} when idle)`;
  return [
    `${labelPolicy(backtest, "keda")} ${formatList(aims) || "has no trigger"}. It has ${settings.base} to ${maxReplicas} replicas${idle}, a poll every ` +
      `${formatDuration(pollingInterval)}, a ${formatDuration(cooldownPeriod)} cooldown and a ` +
      `${formatDuration(readScaleDownWindow(settings))} scale-down window.`,
    ...unmodelledTriggers(settings),
  ].join(" ");
}

/** What the figures rest on, starting with what the user can correct. */
export function listAssumptions(backtest: Backtest, { generated }: ReportOptions): string[] {
  const { settings, kind } = backtest;
  return [
    `This is a simulation${generated ? " on generated demand" : ""}, not a cluster. Nodes are always to be had.`,
    ...(backtest.isQuick
      ? [
          "This is a ranking's quick backtest, with one late cost and a shorter search. The full one of this target can differ by a few percent.",
        ]
      : []),
    aboutDemand(backtest),
    aboutReplicas(settings),
    ...(backtest.notes ?? []).map(printable),
    aboutKeda(backtest),
    ...(kind.hasTriggers ? [] : [`"KEDA" stands here for the ${kind.name}'s own scaling.`]),
    ...(kind.caveat ? [`This is a ${kind.name}: ${kind.caveat}.`] : []),
    `forewarm sees a bucket ${formatDuration(settings.metricDelay)} after its end, and never the future. Policies are ` +
      `ranked by their billed replica-hours plus ${settings.lateCost} times the GPU time of the work that was late.`,
    `The range of a saving covers slower replicas, lower floors, a simulator that is ${formatShare(SIMULATOR_ERROR)} off on the bill ` +
      "(or as far as the real replicas show), and the spread between the scored days. It does not cover a change in demand.",
    `Tuned settings are picked in hindsight, with or without forewarm, for a replica that is ${formatShare(SLOWER_BY)} slower ` +
      `than this and for floors that are one lower. The cron schedule has up to ${MAX_CRON_TRIGGERS} ` +
      `triggers on ${formatDuration(CRON_WINDOW)} windows, fitted to the training period, and its size is picked in hindsight.`,
  ];
}
