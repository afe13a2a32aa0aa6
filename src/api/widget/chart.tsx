import type { Child } from "hono/jsx";
import { listOccurrences, type Occurrence } from "../../floor/override.ts";
import type { ForecastPoint, TargetOutlook } from "../../overrides/outlook.ts";
import { type Column, type TargetRecord, timeAtMinute } from "../../savings/record.ts";
import { fromWallTime, localClock, toWeekday, wallTime } from "../../series/calendar.ts";
import { sum } from "../../series/statistics.ts";
import { alignDown, DAY, HOUR, type Instant, type TimeRange } from "../../series/time.ts";

/** Every colour that carries text has a contrast of at least 4.5 to 1 on the console's background. */
export const THEMES = {
  light: {
    text: "#16191f",
    faint: "#5f6b7a",
    rule: "#dfe3e8",
    demand: "#0b6bcb",
    floor: "#b8500a",
    override: "#7a3fc4",
    alert: "#c4281c",
  },
  dark: {
    text: "#e9ebed",
    faint: "#a4adb8",
    rule: "#454c56",
    demand: "#62b0ff",
    floor: "#ffa95e",
    override: "#c9a4ff",
    alert: "#ff8f85",
  },
} as const;

export type Theme = Record<keyof typeof THEMES.light, string>;

export interface Canvas {
  width: number;
  theme: Theme;
  timezone: string;
}

const MARGIN = { left: 48, right: 16, caption: 30, axis: 22 } as const;
const PANEL_HEIGHT = 104;
const HEIGHT = 2 * (MARGIN.caption + PANEL_HEIGHT) + MARGIN.axis;
/** The past is drawn in steps of this many minutes, as the forecast is. */
const PAST_STEP = 5;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** Places times and values within one of the two panels. */
interface Panel extends Canvas {
  top: number;
  most: number;
  x: (time: Instant) => number;
  y: (value: number) => number;
}

const tenths = (pixels: number): number => Math.round(pixels * 10) / 10;

/** The top of an axis: a round number at or above `value`. Its half is round too, and from 2 up is a whole number. */
function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  const steps = power === 1 ? [1, 2, 4, 6, 8] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8];
  return power * (steps.find((step) => step * power >= value) ?? 10);
}

function placePanel(canvas: Canvas, range: TimeRange, row: number, largest: number): Panel {
  const top = MARGIN.caption + row * (MARGIN.caption + PANEL_HEIGHT);
  const most = roundUp(largest);
  const share = (time: Instant): number => Math.min(1, Math.max(0, (time - range.from) / (range.to - range.from)));
  return {
    ...canvas,
    top,
    most,
    x: (time) => tenths(MARGIN.left + share(time) * (canvas.width - MARGIN.left - MARGIN.right)),
    y: (value) => tenths(top + PANEL_HEIGHT * (1 - Math.min(1, value / most))),
  };
}

function label(text: string, x: number, y: number, fill: string, anchor = "start"): Child {
  return (
    <text x={x} y={y} fill={fill} text-anchor={anchor}>
      {text}
    </text>
  );
}

/** Round local hours, as close together as their labels allow. */
function hourMarks(range: TimeRange, { width, timezone }: Canvas): Instant[] {
  const step = (width >= 1300 ? 3 : width >= 760 ? 6 : width >= 400 ? 12 : 24) * HOUR;
  const first = alignDown(wallTime(range.from, timezone), step);
  return Array.from({ length: (range.to - range.from) / step + 2 }, (_, i) =>
    fromWallTime(first + i * step, timezone),
  ).filter((time) => time >= range.from && time <= range.to);
}

function markName(time: Instant, timezone: string): string {
  const clock = localClock(time, timezone);
  return clock === "00:00" ? (WEEKDAYS[toWeekday(wallTime(time, timezone) / DAY)] ?? clock) : clock;
}

function frame(
  { top, most, x, y, width, theme }: Panel,
  marks: readonly Instant[],
  captions: readonly (readonly [text: string, colour: string])[],
): Child {
  const levels = [0, most / 2, most];
  const rules = [
    ...levels.map((level) => `M${MARGIN.left} ${y(level)}H${width - MARGIN.right}`),
    ...marks.map((time) => `M${x(time)} ${top}V${y(0)}`),
  ];
  const number = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  return [
    <path d={rules.join("")} stroke={theme.rule} fill="none" />,
    levels.map((level) => label(number.format(level), MARGIN.left - 6, y(level) + 4, theme.faint, "end")),
    <text x={MARGIN.left} y={top - 7}>
      {captions.map(([text, colour]) => (
        <tspan fill={colour}>{text}</tspan>
      ))}
    </text>,
  ];
}

function band({ x, y, theme }: Panel, forecast: readonly ForecastPoint[]): Child {
  const points = (quantile: "p10" | "p50" | "p90"): string[] =>
    forecast.map((point) => `${x(point.at)},${y(point[quantile])}`);
  return [
    <polygon
      points={[...points("p90"), ...points("p10").reverse()].join(" ")}
      fill={theme.demand}
      fill-opacity="0.25"
    />,
    <polyline points={points("p50").join(" ")} fill="none" stroke={theme.demand} stroke-width="1.5" />,
  ];
}

interface Point {
  at: Instant;
  value: number;
}

/** Splits a column wherever it has no data, so that the line shows a gap there. */
function splitRuns(record: TargetRecord, column: Column, join: (values: number[]) => number): Point[][] {
  const runs: Point[][] = [[]];
  for (let minute = 0; minute < record[column].length; minute += PAST_STEP) {
    const values = [...record[column].subarray(minute, minute + PAST_STEP)].filter((value) => !Number.isNaN(value));
    if (values.length === 0) runs.push([]);
    else runs.at(-1)?.push({ at: timeAtMinute(record, minute), value: join(values) });
  }
  return runs.filter((run) => run.length > 0);
}

const mean = (values: number[]): number => sum(values) / values.length;
const highest = (values: number[]): number => Math.max(...values);

function trace({ x, y }: Panel, runs: readonly Point[][], colour: string, thickness: number): Child {
  const path = runs.map((run) => `M${run.map(({ at, value }) => `${x(at)} ${y(value)}`).join("L")}`).join("");
  return path && <path d={path} fill="none" stroke={colour} stroke-width={thickness} stroke-linejoin="round" />;
}

function floorLine({ x, y, theme }: Panel, { floors, range }: TargetOutlook): Child {
  const steps = floors.map(({ floor }, i) => `V${y(floor)}H${x(floors[i + 1]?.at ?? range.to)}`).join("");
  const start = `M${x(range.from)}`;
  return [
    <path d={`${start} ${y(0)}${steps}V${y(0)}`} fill={theme.floor} fill-opacity="0.2" />,
    <path d={`${start} ${y(floors[0]?.floor ?? 0)}${steps}`} fill="none" stroke={theme.floor} stroke-width="2" />,
  ];
}

function shade({ x, top, theme }: Panel, { override: { kind, reason }, from, to }: Occurrence): Child {
  const box = { x: x(from), y: top, width: Math.max(2, tenths(x(to) - x(from))) };
  const colour = kind === "suspend" ? theme.faint : theme.override;
  return [
    <rect {...box} height={PANEL_HEIGHT} fill={colour} fill-opacity="0.14">
      <title>{`${kind}: ${reason}`}</title>
    </rect>,
    <rect {...box} height="3" fill={colour} />,
    x(to) - x(from) > 7 * kind.length + 4 && label(kind, x(from) + 4, top + 16, colour),
  ];
}

/** Demand above replicas, on one time axis: `past` up to now, and then the outlook. Each unit has its own panel. */
export function outlookChart(outlook: TargetOutlook, past: TargetRecord, canvas: Canvas): Child {
  const { forecast, floors, overrides, status } = outlook;
  const { width, theme, timezone } = canvas;
  const now = outlook.range.from;
  const range = { from: past.start, to: outlook.range.to };
  const marks = hourMarks(range, canvas);
  const [actual, expected] = [splitRuns(past, "demand", mean), splitRuns(past, "p50", mean)];
  const [floored, ready] = [splitRuns(past, "floor", highest), splitRuns(past, "ready", highest)];
  const values = (...runs: Point[][]): number[] => runs.flat().map(({ value }) => value);
  const likely = highest([0, ...forecast.map(({ p50 }) => p50), ...values(...actual, ...expected)]);
  const possible = highest([likely, ...forecast.map(({ p90 }) => p90)]);
  // A wide band is cut off at the top, so that it does not flatten the lines.
  const demand = placePanel(canvas, range, 0, Math.min(possible, 2 * likely) || possible || 1);
  // A quarter more than the highest floor leaves room above its line for the overrides' names.
  const mostReplicas = highest([2, ...floors.map((each) => 1.25 * each.floor), ...values(...floored, ...ready)]);
  const floor = placePanel(canvas, range, 1, mostReplicas);
  const ahead = (demand.x(now) + demand.x(range.to)) / 2;
  const name = "Demand, the forecast and the floor, over the last day and the next 48 hours";
  return (
    <svg width={width} height={HEIGHT} viewBox={`0 0 ${width} ${HEIGHT}`} font-size="12" role="img" aria-label={name}>
      {frame(demand, marks, [
        ["Arrivals a second: ", theme.faint],
        ["actual, ", theme.text],
        [width >= 400 ? "forecast with p10 to p90" : "forecast", theme.demand],
      ])}
      {forecast.length > 0
        ? band(demand, forecast)
        : label("No forecast yet", ahead, demand.top + PANEL_HEIGHT / 3, theme.faint, "middle")}
      {trace(demand, expected, theme.demand, 1.5)}
      {trace(demand, actual, theme.text, 1.25)}
      {frame(floor, marks, [
        ["Replicas: ", theme.faint],
        ["Ready, ", theme.text],
        [status.mode === "observe" ? "floor that would be set" : "floor, set and planned", theme.floor],
      ])}
      {listOccurrences(overrides, range, 0).map((occurrence) => shade(floor, occurrence))}
      {trace(floor, floored, theme.floor, 2)}
      {trace(floor, ready, theme.text, 1.25)}
      {floorLine(floor, outlook)}
      {[demand, floor].map(({ x, y, top }) => (
        <path d={`M${x(now)} ${top}V${y(0)}`} stroke={theme.faint} stroke-dasharray="3 3" />
      ))}
      {label("now", demand.x(now) + 4, demand.top + 13, theme.faint)}
      {marks.map((time) => label(markName(time, timezone), floor.x(time), HEIGHT - 5, theme.faint, "middle"))}
    </svg>
  );
}
