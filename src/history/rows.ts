import { InvalidInput } from "../text/input.ts";
import { isNumber, parseNumbers } from "./numbers.ts";
import { type Column, type HistoryOptions, type Locate, quote } from "./readings.ts";
import { isDate, isEpoch, isTime } from "./times.ts";

export type Row = readonly string[];

export interface CellTable {
  rows: readonly Row[];
  delimiter: string;
  locate: Locate;
}

/** A table with its header block set apart, and its blank, comment and total rows left out. */
export interface Body extends CellTable {
  columns: Column[];
  titles: string[];
}

/** The rows that a table's layout is detected from. A header block is far shorter. */
export const SAMPLE_ROWS = 200;
/** No time, number or name that is worth reading is longer. */
const MAX_CELL_LENGTH = 500;
const TIME_NAME = /^(time|timestamp|date|datetime)$/i;
const NOT_DATA = /^(#|```|[-+=]{3}|\(\d+ rows\)|(grand )?totals?\b|sum\b)/i;

export function cell(row: Row | undefined, column: number): string {
  const text = row?.[column - 1]?.trim().slice(0, MAX_CELL_LENGTH) ?? "";
  // Papa leaves the quotes on a cell that has a space before its opening quote.
  return text[0] === '"' && text.endsWith('"') ? text.slice(1, -1) : text;
}

/** The numbers in a column, with NaN for every other cell. */
export function readColumn({ rows, locate, delimiter }: CellTable, column: number, options: HistoryOptions): number[] {
  const texts = rows.map((row) => cell(row, column));
  return parseNumbers(texts, locate, delimiter, { ...options, badValues: "gap" });
}

/** How many rows have a time. 0 if four times as many have a number: such a time is only the date of the export. */
export function countTimed(sample: readonly Row[]): number {
  const count = (test: (text: string) => boolean): number =>
    sample.filter((row) => row.some((text) => test(text.trim().replaceAll('"', "")))).length;
  return 4 * count(isTime) < count(isNumber) ? 0 : count(isTime);
}

/** The columns that are mostly times. Large counts look like epochs, so written dates are believed first. */
export function findTimeColumns(sample: readonly Row[]): number[] {
  const width = Math.max(0, ...sample.map((row) => row.length));
  const numbers = Array.from({ length: width }, (_, index) => index + 1);
  const count = (test: (text: string) => boolean): number[] =>
    numbers.map((number) => sample.filter((row) => test(cell(row, number))).length);
  const [dates, epochs] = [count(isDate), count(isEpoch)];
  const enough = Math.max(0, ...dates, ...epochs) / 2;
  const mostly = (counts: readonly number[]): number[] => numbers.filter((_, index) => (counts[index] ?? 0) > enough);
  return mostly(dates).length > 0 ? mostly(dates) : mostly(epochs).slice(0, 1);
}

function filled(row: Row): string[] {
  return row.map((_, index) => cell(row, index + 1)).filter((text) => text !== "");
}

function findStart(rows: readonly Row[], time: number): number {
  const isHeader = (row: Row = []): boolean => TIME_NAME.test(cell(row, time)) && !row.some((text) => /^\d/.test(text));
  // A first row with a bad time must be reported, not taken for one more header.
  const start = rows.findIndex(
    (row, index) => isTime(cell(row, time)) || (isHeader(rows[index - 1]) && filled(row).some(isNumber)),
  );
  if (start < 0) throw new InvalidInput("no row has a time");
  return start;
}

export function findBody(table: CellTable, time: number): Body {
  const start = findStart(table.rows, time);
  const head = table.rows.slice(0, start).filter((row) => filled(row).length > 0);
  // Files that were joined repeat their header.
  const headers = new Set(head.map((row) => row.join()));
  const isData = (row: Row): boolean =>
    /^\d/.test(cell(row, time)) ||
    !(headers.has(row.join()) || [filled(row)[0] ?? "#", cell(row, time)].some((text) => NOT_DATA.test(text)));
  const indexes = [...table.rows.keys()].filter((index) => index >= start && isData(table.rows[index] ?? []));
  const rows = indexes.map((index) => table.rows[index] ?? []);
  const locate = (index: number): string => table.locate(indexes[index] ?? 0);

  const header = head.at(-1);
  const width = header && filled(header).length > 1 ? header.length : (rows[0]?.length ?? 0);
  const wide = rows.findIndex((row) => row.length > width && filled(row.slice(width)).length > 0);
  if (wide >= 0) {
    const advice = `Put quotes round a cell that holds ${quote(table.delimiter)}`;
    throw new InvalidInput(`${locate(wide)}: the row has more than the table's ${width} cells. ${advice}`);
  }
  const titles = head.filter((row) => row !== header && filled(row).length === 1).flatMap(filled);
  const columns = Array.from({ length: width }, (_, index) => ({
    number: index + 1,
    names: filled(head.map((row) => cell(row, index + 1))).reverse(),
  }));
  return { rows, columns, titles, locate, delimiter: table.delimiter };
}
