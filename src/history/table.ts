import { groupBy } from "../series/statistics.ts";
import type { Instant } from "../series/time.ts";
import { NeedsFlag } from "../text/input.ts";
import { readExports } from "./exports.ts";
import { readSideways, withTimes } from "./layouts.ts";
import { checkLimit } from "./limits.ts";
import { findUnitSuffix, isNumber, parseNumbers } from "./numbers.ts";
import {
  type Column,
  chooseSeries,
  findColumn,
  type HistoryOptions,
  type Locate,
  listColumns,
  matchColumns,
  type Readings,
  type Warn,
} from "./readings.ts";
import { COUNT_NAME, isLog, weighByTokens } from "./request-log.ts";
import {
  type Body,
  type CellTable,
  cell,
  countTimed,
  findBody,
  findTimeColumns,
  type Row,
  readColumn,
  SAMPLE_ROWS,
} from "./rows.ts";
import { isTimeOfDay, parseTimes } from "./times.ts";
import { toPlainText } from "./unit.ts";

/** Columns whose numbers are labels, such as a GPU's index, and not values. */
const NUMBERED_LABEL =
  /^(gpu|pod|replica|worker|shard|partition|instance|node|status|model|tenant)(id|index|code)?$|(^|[_. -])(id|idx|index|code|version)$/i;
/** The name is split into words first, so that `modelId` is one and `paid` is not. */
const isNumberedLabel = ({ names: [name = ""] }: Column): boolean =>
  NUMBERED_LABEL.test(name.replace(/([a-z])([A-Z])/g, "$1 $2"));
/** Columns that say what was measured. Any other label, such as a queue's name, says nothing about the unit. */
const METRIC_LABEL = /^(query|expression|metric(.?name)?|__name__|units?|stat(istic)?)$/i;

export function readTable(table: CellTable, options: HistoryOptions, warn: Warn): Readings[] {
  const pages = readSideways(table);
  if (pages) return readExports(pages, options);
  const sample = table.rows.slice(0, SAMPLE_ROWS);
  for (const row of sample) checkLimit("columns", row.length);
  const hasOffsets = countTimed(sample) === 0;
  if (!hasOffsets && options.start) warn("The file has times of its own, so --start was not used.");
  const { body, times, others } = readTimes(hasOffsets ? withTimes(table, options, warn) : table, options, warn);
  const { rows, columns, locate } = body;
  const numeric = others.filter((column) => holdsValues(column, rows));

  if (options.unit ? options.unit === "request" : !options.column && isLog(others, numeric, times)) {
    const numbersIn = ({ number }: Column): number[] => readColumn(body, number, options);
    const work = options.weigh ? weighByTokens(numeric, numbersIn) : { values: times.map(() => 1), description: "" };
    return [{ kind: "log", name: "", times, locate, ...work }];
  }

  const labels = others.filter((column) => !numeric.includes(column) || isNumberedLabel(column));
  const groups = groupRows(body, times, labels, options);
  // `--column` names the values, or else one of the series that are stacked in the rows.
  const wanted = options.column;
  const namesGroup = wanted !== undefined && groups.length > 1 && matchColumns(columns, wanted).length === 0;
  const measures = numeric.length > 1 ? numeric.filter((column) => !labels.includes(column)) : numeric;
  // Where rows that no label tells apart share a time, one of the numbers may be their label.
  const isStacked = groups.some(
    ({ indexes }) => new Set(indexes.map((index) => times[index])).size < 0.75 * indexes.length,
  );
  const values =
    wanted && !namesGroup ? chooseSeries(columns, options) : valueColumns(measures, locate, options, isStacked);
  return chooseSeries(groups, { ...options, column: namesGroup ? wanted : undefined }).flatMap((group) =>
    values.map(({ number, names }) => {
      const texts = group.indexes.map((index) => cell(rows[index], number));
      const locateRow: Locate = (index) => locate(group.indexes[index] ?? 0);
      const metric = labels.flatMap((label) => {
        const text = cell(rows[group.indexes[0] ?? 0], label.number);
        return METRIC_LABEL.test(label.names[0] ?? "") || /\w\(/.test(toPlainText(text)) ? text : [];
      });
      return {
        kind: "table",
        name: `${group.names[0]} ${values.length > 1 ? (names[0] ?? number) : ""}`.trim(),
        description: [findUnitSuffix(texts, locateRow), ...body.titles, ...metric, ...names.toReversed()]
          .join(" ")
          .trim(),
        times: group.indexes.map((index) => times[index] ?? Number.NaN),
        values: parseNumbers(texts, locateRow, body.delimiter, options),
        locate: locateRow,
      };
    }),
  );
}

/** The time of each row, and the columns that are not part of it. */
function readTimes(
  table: CellTable,
  options: HistoryOptions,
  warn: Warn,
): { body: Body; times: Instant[]; others: Column[] } {
  const found = findTimeColumns(table.rows.slice(0, SAMPLE_ROWS));
  const body = findBody(table, found[0] ?? 1);
  const { rows, columns, locate } = body;
  const timeColumns = columns.filter(({ number }) => found.includes(number));
  const time = options.timeColumn ? findColumn(columns, options.timeColumn, "--time-column").number : (found[0] ?? 1);
  if (found.length > 1 && !options.timeColumn) {
    warn(`Times were read from the first of ${listColumns(timeColumns)}. Pass --time-column to choose another.`);
  }
  const clock = columns.find(({ number }) => isTimeOfDay(cell(rows[0], number)) && !cell(rows[0], time).includes(":"));
  const times = parseTimes(
    rows.map((row) => (clock ? `${cell(row, time)} ${cell(row, clock.number)}` : cell(row, time))),
    locate,
    options,
  );
  return { body, times, others: columns.filter((column) => !timeColumns.includes(column) && column !== clock) };
}

/** The rows of each series. Labels split the table into series only if some rows have the same time and different labels. */
function groupRows(
  { rows }: Body,
  times: readonly Instant[],
  labels: readonly Column[],
  { duplicates }: HistoryOptions,
): (Column & { indexes: number[] })[] {
  const whole = [{ number: 1, names: [""], indexes: [...rows.keys()] }];
  if (labels.length === 0 || duplicates === "max" || duplicates === "last") return whole;
  const labelCells = (index: number): string[] => labels.map(({ number }) => cell(rows[index], number));
  const rowLabels = rows.map((_, index) => labelCells(index).join(" ").trim());
  const labelAt = new Map(times.map((time, index) => [time, rowLabels[index]]));
  if (times.every((time, index) => labelAt.get(time) === rowLabels[index])) return whole;
  return Array.from(
    groupBy([...rows.keys()], (index) => rowLabels[index] ?? ""),
    ([label, indexes], place) => ({
      number: place + 1,
      names: [label, ...labelCells(indexes[0] ?? 0)],
      indexes,
    }),
  );
}

function holdsValues({ number, names }: Column, rows: readonly Row[]): boolean {
  const numbersRows = (row: Row, index: number): boolean => cell(row, number) === `${Number(cell(rows[0], 1)) + index}`;
  // pandas and R write row numbers in a first column with no name.
  if (number === 1 && names.length === 0 && rows.every(numbersRows)) return false;
  return COUNT_NAME.test(names[0] ?? "") || rows.some((row) => isNumber(cell(row, number)));
}

function valueColumns(numeric: Column[], locate: Locate, { duplicates }: HistoryOptions, isStacked: boolean): Column[] {
  if (numeric.length === 1 || (numeric.length > 1 && duplicates === "sum" && !isStacked)) return numeric;
  const orLog = "or pass --unit request if each row is one request";
  if (numeric.length === 0)
    throw new NeedsFlag("--unit", `${locate(0)}: no column holds numbers`, `Add the arrivals, ${orLog}`);
  const added = isStacked ? "the rows of each time" : "the columns";
  const advice = `Choose the arrivals with --column, ${orLog}. To add ${added} up, pass --duplicates sum`;
  throw new NeedsFlag("--column", `${locate(0)}: several columns hold numbers: ${listColumns(numeric)}`, advice);
}
