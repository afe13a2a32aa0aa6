import { formatDuration } from "../series/duration.ts";
import type { Settings } from "../target/settings.ts";
import { brief, columns } from "../text/terminal.ts";
import type { Calibration, Threshold } from "./load-test/calibration.ts";
import type { LoadStep } from "./load-test/step.ts";

const BAR_WIDTH = 20;

const MEANINGS: Partial<Record<Threshold["signal"], string>> = {
  inside: "waiting and running requests a replica, as in queueLength",
  arrivals: "requests a second a replica",
  waiting: "waiting requests a replica; alone, it cannot hold a steady fleet",
  latency: "seconds at p95, from request to last byte; a guard beside another",
  "token-time": "mean seconds between tokens",
};

const milliseconds = (time: number): string => `${brief(1000 * time)}ms`;

function formatLoad({ offered = 0, clients }: LoadStep): string {
  if (clients !== undefined) return `${brief(clients)} ${clients === 1 ? "client" : "clients"}`;
  return Number.isFinite(offered) ? `${brief(offered)}/s` : "all at once";
}

function drawSteps({ steps, full, settings: { maxTokenTime = Number.POSITIVE_INFINITY } }: Calibration): string[] {
  const tail = steps.some(({ p95 }) => p95) ? "p95" : "latency";
  const hasTokens = steps.some(({ tokenTime }) => tokenTime);
  const withBar = (step: LoadStep, figure: keyof LoadStep, format: (value: number) => string): string[] => {
    const [value, most] = [step[figure], Math.max(...steps.map((each) => each[figure] ?? 0))];
    return value === undefined ? ["-", ""] : [format(value), "█".repeat(Math.ceil((BAR_WIDTH * value) / most))];
  };
  const rows = steps.map((step) => {
    const { firstTokenTime, tokenTime = 0, lost } = step;
    const tokens = [firstTokenTime ? formatDuration(firstTokenTime) : "-", tokenTime ? milliseconds(tokenTime) : "-"];
    const marks = [step === full && "full", tokenTime > maxTokenTime && "tokens late"].filter(Boolean);
    return [
      formatLoad(step),
      ...withBar(step, "throughput", brief),
      ...withBar(step, tail, formatDuration),
      ...(hasTokens ? tokens : []),
      lost >= 0.005 ? `${Math.round(100 * lost)}%` : "",
      marks.length > 0 ? `<- ${marks.join(", ")}` : "",
    ];
  });
  const tokenHeader = hasTokens ? ["first token", "token time"] : [];
  return columns([["load", "served/s", "", tail === "p95" ? tail : "mean", "", ...tokenHeader, "lost", ""], ...rows]);
}

export function stateSafeRate({ tokenTime, maxWait, maxTokenTime }: Settings, safeRate: number): string {
  const wait = `${tokenTime ? "a first token" : "a wait"} within ${formatDuration(maxWait)}`;
  return `Up to ${brief(safeRate)} requests a second, arriving at random, 95% have ${wait}${maxTokenTime ? ` and at most ${milliseconds(maxTokenTime)} between tokens` : ""}.`;
}

function stateFindings({ curve: { lowerBound, range }, settings, safeRate, warmUp }: Calibration): string[] {
  const { throughput, serviceTime, maxBatch, tokenTime } = settings;
  const [low, high] = [brief(range.low), brief(range.high)];
  const findings = [
    lowerBound
      ? `One replica serves at least ${brief(throughput)} requests a second. That is a lower bound.`
      : `A full replica serves ${brief(throughput)} requests a second${low === high ? "" : ` (${low} to ${high})`}. More load only waits or is lost.`,
    serviceTime &&
      `A request alone takes ${formatDuration(serviceTime)}${tokenTime ? `, with ${milliseconds(tokenTime)} between tokens` : ""}.`,
    maxBatch &&
      serviceTime &&
      `With ${brief(maxBatch)} running at once, a request takes ${brief(maxBatch / throughput / serviceTime)} times as long.`,
    stateSafeRate(settings, safeRate),
    warmUp === undefined
      ? "These results have no timeline, so they do not show a warm-up."
      : warmUp > 0
        ? `It was slow for its first ${formatDuration(warmUp)}.`
        : "It was not slow at first. That shows no warm-up only if the replica had just started.",
  ];
  return findings.filter((finding) => typeof finding === "string");
}

export function listAdvice(annotations: Record<string, string>, triggers: readonly Threshold[]): string[][] {
  const thresholds = triggers.map(({ signal, threshold, metricType }) => [
    `  ${signal}`,
    String(threshold),
    metricType,
    MEANINGS[signal] ?? "",
  ]);
  return [
    ["Annotations:", ...Object.entries(annotations).map(([name, value]) => `  ${name}: "${value}"`)],
    ...(triggers.length > 0 ? [["Trigger thresholds for those limits:", ...columns(thresholds)]] : []),
  ];
}

export const joinSections = (sections: readonly string[][]): string =>
  sections.map((lines) => lines.join("\n")).join("\n\n");

export function calibrationText(calibration: Calibration): string {
  const { annotations, triggers } = calibration;
  return joinSections([drawSteps(calibration), stateFindings(calibration), ...listAdvice(annotations, triggers)]);
}

export const precise = (value: number | undefined): number | null =>
  value !== undefined && Number.isFinite(value) ? Number(value.toPrecision(4)) : null;

export function calibrationJson(calibration: Calibration): object {
  const { curve, settings, safeRate, warmUp, steps, annotations, triggers, warnings } = calibration;
  return {
    version: 1,
    throughput: precise(curve.throughput),
    lowerBound: curve.lowerBound,
    throughputRange: { low: precise(curve.range.low), high: precise(curve.range.high) },
    rateWithinLimits: precise(safeRate),
    serviceTimeSeconds: precise(curve.batch?.soloTime),
    maxBatch: precise(curve.batch?.maxBatch),
    tokenTimeSeconds: precise(curve.tokenTime),
    firstTokenTimeSeconds: precise(curve.firstTokenTime),
    warmUpSeconds: precise(warmUp),
    maxWaitSeconds: settings.maxWait,
    maxTokenTimeSeconds: precise(settings.maxTokenTime),
    steps: steps.map((step) => ({
      offered: precise(step.offered),
      clients: precise(step.clients),
      throughput: precise(step.throughput),
      lostShare: precise(step.lost),
      meanSeconds: precise(step.latency),
      p95Seconds: precise(step.p95),
      firstTokenSeconds: precise(step.firstTokenTime),
      tokenSeconds: precise(step.tokenTime),
    })),
    annotations,
    triggers,
    warnings,
  };
}
