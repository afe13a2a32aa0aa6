import asciichart from "asciichart";
import type { Outcome } from "../fleet/workload.ts";
import { localClock } from "../series/calendar.ts";
import { type Series, valueAt } from "../series/series.ts";
import { type Instant, MINUTE } from "../series/time.ts";
import type { Status } from "../status/status.ts";
import { formatNumber, formatShare } from "../text/format.ts";
import { columns } from "../text/terminal.ts";

export interface DemoMinute {
  status: Status;
  ready: number;
  readyAlone: number;
}

export interface DemoResult {
  target: string;
  description: string;
  /** Why KEDA alone does as the chart shows. */
  lesson: string;
  peakAt: Instant;
  demand: Series;
  throughput: number;
  minutes: DemoMinute[];
  messages: number;
  forewarm: Outcome;
  alone: Outcome;
}

/** Minutes shown before and after the peak begins. */
const BEFORE = 12;
const AFTER = 36;
const CHART_ROWS = 5;
const MAX_DECISIONS = 6;
/** A move of the floor by less than this share is not listed. */
const NOTABLE = 0.25;

const isNotable = (a: Status, b: Status): boolean => Math.abs(a.floor - b.floor) > NOTABLE * Math.max(a.floor, b.floor);

const isDelayedFall = ({ reason }: Status): boolean => reason === "quiet-window" || reason === "work-in-flight";

/** Each new reason and each notable move. A decision that delays a fall is listed only if that fall is notable. */
function turningPoints(statuses: readonly Status[]): Status[] {
  const told: Status[] = [];
  for (const [i, status] of statuses.entries()) {
    const last = told.at(-1);
    const outcome = statuses.slice(i).find((later) => !isDelayedFall(later)) ?? status;
    if (isDelayedFall(status) && !isNotable(status, outcome)) continue;
    if (!last || status.reason !== last.reason || isNotable(last, status)) told.push(status);
  }
  return told;
}

function decisionLines(minutes: readonly DemoMinute[]): string[] {
  return turningPoints(minutes.map(({ status }) => status))
    .slice(0, MAX_DECISIONS)
    .map(
      ({ at, floor, reason, message }) =>
        `${localClock(at, "UTC")}  floor ${String(floor).padEnd(2)}  ${reason.padEnd(14)}  ${message}`,
    );
}

/** Three small charts on one scale, since lines that cross cannot be told apart without colour. */
function chartLines({ demand, throughput }: DemoResult, minutes: readonly DemoMinute[]): string[] {
  const curves: [string, number[]][] = [
    ["demand, in replicas", minutes.map(({ status }) => valueAt(demand, status.at) / throughput)],
    ["ready, KEDA alone", minutes.map(({ readyAlone }) => readyAlone)],
    ["ready, with forewarm", minutes.map(({ ready }) => ready)],
  ];
  const max = Math.max(...curves.flatMap(([, values]) => values));
  const charts = curves.map(([title, values]) => {
    const halved = values.filter((_, minute) => minute % 2 === 0);
    const format = (value: number): string => value.toFixed(0).padStart(3);
    const rows = asciichart.plot(halved, { min: 0, max, height: CHART_ROWS, offset: 2, format }).split("\n");
    const [first = "", last = ""] = [minutes[0], minutes.at(-1)].map((minute) =>
      localClock(minute?.status.at ?? 0, "UTC"),
    );
    return [`    ${title}`, ...rows, `    ${first}${last.padStart(halved.length - first.length)}`].map((row) =>
      row.padEnd(halved.length + 6),
    );
  });
  return (
    charts[0]?.map((_, row) =>
      charts
        .map((chart) => chart[row])
        .join("")
        .trimEnd(),
    ) ?? []
  );
}

function outcomeLines({ forewarm, alone, messages }: DemoResult): string[] {
  const row = (label: string, { billedHours, lateShare }: Outcome): string[] => [
    label,
    formatNumber(billedHours),
    `${formatNumber(Math.round(lateShare * messages))} (${formatShare(lateShare)})`,
  ];
  return columns(
    [["The whole day", "GPU-hours", "late requests"], row("KEDA alone", alone), row("With forewarm", forewarm)],
    true,
  );
}

export function renderDemo(result: DemoResult): string {
  const { target, description, lesson, peakAt, minutes } = result;
  const around = minutes.filter(
    ({ status: { at } }) => at >= peakAt - BEFORE * MINUTE && at <= peakAt + AFTER * MINUTE,
  );
  const blocks = [decisionLines(around), chartLines(result, around), lesson.split("\n"), outcomeLines(result)];
  return [
    `${target}: ${description} (generated)`,
    ...blocks.map((lines) => lines.map((line) => `  ${line}`).join("\n")),
  ].join("\n\n");
}
