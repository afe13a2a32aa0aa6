import { readFleet, type Sized, slowness, tokenTimeAt } from "../../fleet/fleet.ts";
import { formatDuration } from "../../series/duration.ts";
import { printable } from "../../text/printable.ts";
import { brief, columns } from "../../text/terminal.ts";
import type { Point } from "../curve.ts";
import { findSafeRate, suggestThresholds } from "../load-test/calibration.ts";
import { joinSections, listAdvice, precise, stateSafeRate } from "../report.ts";
import type { Learning } from "./learn.ts";
import { type SettingOrigin, THE_DEFAULT, writeEstimates } from "./learned.ts";

const [WIDTH, HEIGHT] = [64, 12];

export interface LearningReport extends Learning {
  /** With what was learned under the annotations. */
  settings: Sized;
  origins: SettingOrigin[];
}

const formatTime = (time: number): string => (time < 1 ? `${brief(1000 * time)}ms` : formatDuration(time));

/** The time between tokens, or else a request's time, against the requests that run on a pod. */
function drawCurve(points: readonly Point[], settings: Sized): string[] {
  const { replica } = readFleet(settings);
  const time = points.some(({ tokenTime }) => tokenTime) ? "tokenTime" : "workTime";
  const predict = (running: number): number => {
    const batch = Math.min(replica.maxBatch, running + 1);
    return time === "tokenTime" ? tokenTimeAt(replica, batch) : replica.soloTime * slowness(replica, batch);
  };
  const widest = Math.max(replica.maxBatch, ...points.map(({ running }) => running));
  const highest = Math.max(predict(widest), ...points.map((point) => point[time] ?? 0));
  const grid = Array.from({ length: HEIGHT + 1 }, () => Array<string>(WIDTH + 1).fill(" "));
  const mark = (running: number, value: number, symbol: string): void => {
    grid[HEIGHT - Math.round((HEIGHT * value) / highest)]?.splice(Math.round((WIDTH * running) / widest), 1, symbol);
  };
  for (let at = 0; at <= replica.maxBatch; at += widest / WIDTH) mark(at, predict(at), "·");
  for (const point of points) mark(point.running, point[time] ?? Number.NaN, point.overloaded ? "x" : "o");
  const label = (row: number): string => (row % 4 === 0 ? formatTime(highest * (1 - row / HEIGHT)) : "").padStart(8);
  return [
    `${time === "tokenTime" ? "Time between tokens" : "A request's time"} (o measured, x measured while requests waited, · the curve)`,
    ...grid.map((cells, row) => `${label(row)} │${cells.join("")}`.trimEnd()),
    `${"".padStart(9)}└${"─".repeat(WIDTH + 1)}`,
    `${"0".padStart(11)}${"requests running on a pod".padStart(44)}${brief(widest).padStart(WIDTH - 44)}`,
  ];
}

function listOrigins(origins: readonly SettingOrigin[]): string[] {
  const rows = origins.map(({ name, value = "none", origin, from, range, lowerBound, contradictedBy }) => {
    const format = name === "throughput" || name === "pods-per-node" ? brief : formatTime;
    const spread = range?.high !== undefined && range.low < range.high && !lowerBound;
    return [
      name,
      lowerBound ? `at least ${value}` : value,
      spread ? `${format(range.low)} to ${format(range.high ?? 0)}` : "",
      origin,
      origin === "annotated" ? (contradictedBy ? `but measured as ${contradictedBy}` : "") : printable(from),
    ];
  });
  return columns([["setting", "value", "range", "origin", "from"], ...rows]);
}

/** What is annotated already, or is a default, is left out. */
function listAnnotations({ origins }: LearningReport): Record<string, string> {
  const found = origins.filter(({ origin, from }) => origin !== "annotated" && !from.startsWith(THE_DEFAULT));
  return writeEstimates(Object.fromEntries(found.map(({ name, value, from }) => [name, { value, from }])));
}

export function learningText(report: LearningReport): string {
  const { points, settings, origins } = report;
  const safeRate = findSafeRate(settings);
  return joinSections([
    drawCurve(points, settings),
    listOrigins(origins),
    [stateSafeRate(settings, safeRate)],
    ...listAdvice(listAnnotations(report), suggestThresholds(settings, safeRate, [])),
  ]);
}

export function learningJson(report: LearningReport): object {
  const { learned, points, settings, origins } = report;
  const safeRate = findSafeRate(settings);
  return {
    version: 1,
    throughput: settings.throughput,
    lowerBound: origins.some(({ name, lowerBound }) => name === "throughput" && lowerBound),
    rateWithinLimits: precise(safeRate),
    settings: origins,
    points: points.map((point) => ({
      running: precise(point.running),
      throughput: precise(point.completions),
      tokenSeconds: precise(point.tokenTime),
      kvUsage: precise(point.kvUsage),
      full: point.overloaded,
    })),
    annotations: listAnnotations(report),
    triggers: suggestThresholds(settings, safeRate, []),
    warnings: learned.warnings,
  };
}
