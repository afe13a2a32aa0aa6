import type { Instant, Seconds } from "../series/time.ts";
import { InvalidInput, NeedsFlag } from "../text/input.ts";
import { printable } from "../text/printable.ts";
import { checkLimit } from "./limits.ts";

export const UNITS = ["count", "per-second", "per-minute", "per-hour", "counter", "request"] as const;
export type Unit = (typeof UNITS)[number];

export const OFFSET_UNITS = ["ms", "s", "m", "h", "d"] as const;
export type OffsetUnit = (typeof OFFSET_UNITS)[number];

/** How the user resolves what is ambiguous in a file. Each is the flag of the same name. */
export interface HistoryOptions {
  timezone: string;
  column?: string;
  timeColumn?: string;
  dateOrder?: "day-first" | "month-first";
  decimal?: "point" | "comma";
  unit?: Unit;
  step?: Seconds;
  timestamps?: "start" | "end";
  duplicates?: "sum" | "max" | "last";
  badValues?: "gap";
  gaps?: "zero";
  start?: string;
  offsetUnit?: OffsetUnit;
  weigh?: "tokens";
}

/** Where the row at `index` stands in the file, as in `line 12`. */
export type Locate = (index: number) => string;

/** Takes a sentence about something that was assumed, and that the user should check. */
export type Warn = (message: string) => void;

/** One series as a file has it, in the file's order and unit. */
export interface Readings {
  kind: "table" | "log" | "cloudwatch" | "prometheus" | "datadog";
  /** Distinguishes it from the file's other series. */
  name: string;
  /** What the file says about the values: headers, a metric's name, a unit. For a log, how it was weighed. */
  description: string;
  times: Instant[];
  /** NaN is a gap. */
  values: number[];
  locate: Locate;
}

/** Long enough to recognise a cell or a series, short enough for one line. */
const QUOTED_LENGTH = 80;
const LISTED_COLUMNS = 12;

/** Text from a file, made safe to print on a terminal. */
export function quote(text: string): string {
  const short = text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH)}...` : text;
  return `"${printable(short)}"`;
}

/** A column of a table, or a series of a JSON export. */
export interface Column {
  /** Counted from 1. */
  number: number;
  /** The name to show comes first. `--column` matches any of them. */
  names: string[];
}

export function listColumns(columns: readonly Column[]): string {
  const listed = columns.slice(0, LISTED_COLUMNS).map(({ number, names }) => `${number} ${quote(names[0] ?? "")}`);
  return [...listed, ...(columns.length > LISTED_COLUMNS ? ["..."] : [])].join(", ");
}

/** The columns that have the name `wanted`, or else that number, or else have it as part of a name. */
export function matchColumns<T extends Column>(columns: readonly T[], wanted: string): T[] {
  const text = wanted.toLowerCase();
  const tests: ((column: T) => boolean)[] = [
    ({ names }) => names.some((name) => name.toLowerCase() === text),
    ({ number }) => String(number) === text,
    ({ names }) => names.some((name) => name.toLowerCase().includes(text)),
  ];
  return tests.map((test) => columns.filter(test)).find((matches) => matches.length > 0) ?? [];
}

export function findColumn<T extends Column>(columns: readonly T[], wanted: string, flag: string): T {
  const [found, other] = matchColumns(columns, wanted);
  if (found && !other) return found;
  throw new NeedsFlag(flag, `${quote(wanted)} matches ${found ? "several" : "none"} of ${listColumns(columns)}`);
}

/** The one series that `--column` names or that there is, or with `--duplicates sum` all that match. */
export function chooseSeries<T extends Column>(all: T[], { column, duplicates }: HistoryOptions): T[] {
  checkLimit("series", all.length);
  const matches = column ? matchColumns(all, column) : all;
  if (all.length === 0 || matches.length === 1 || (matches.length > 1 && duplicates === "sum")) return matches;
  if (column) return [findColumn(all, column, "--column")];
  throw new NeedsFlag(
    "--column",
    `it holds ${all.length} series: ${listColumns(all)}`,
    "Choose one with --column, or add them up with --duplicates sum",
  );
}

/** A value that cannot be arrivals: a gap if the user allows it, and otherwise an error. */
export function badValue(place: string, problem: string, options: HistoryOptions): number {
  if (options.badValues === "gap") return Number.NaN;
  throw new InvalidInput(`${place}: ${problem}. Correct it, or pass --bad-values gap to read such values as gaps`);
}
