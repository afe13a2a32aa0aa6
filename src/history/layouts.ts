// Two unusual tables: one that has a column for each time, and one whose times are offsets from a start.
import { quantile } from "../series/statistics.ts";
import { DAY, HOUR, MINUTE, type Seconds } from "../series/time.ts";
import { InvalidInput, NeedsFlag } from "../text/input.ts";
import type { Exported } from "./exports.ts";
import { MAX_SPAN } from "./limits.ts";
import { isNumber } from "./numbers.ts";
import { type Column, findColumn, type HistoryOptions, type OffsetUnit, quote, type Warn } from "./readings.ts";
import { type CellTable, cell, type Row, readColumn, SAMPLE_ROWS } from "./rows.ts";
import { isTime, parseTimes } from "./times.ts";

/** Each unit's length, and a pattern for a header that ends in the unit's name. */
const OFFSET_FORMS: Readonly<Record<OffsetUnit, [Seconds, RegExp]>> = {
  ms: [0.001, /(?<![a-z])(ms|millis(econds?)?)\W?$/i],
  s: [1, /(?<![a-z])(s|secs?|seconds?)\W?$/i],
  m: [MINUTE, /(?<![a-z])(mins?|minutes?)\W?$/i],
  h: [HOUR, /(?<![a-z])(h|hours?)\W?$/i],
  d: [DAY, /(?<![a-z])days?\W?$/i],
};
const OFFSET_NAME = /time|offset|elapsed|arriv(al|ed)(?!s)|^(t|ts|seconds?|minutes?|hours?)$/i;

const isTimes = (row: Row | undefined): boolean => [2, 3, 4].every((column) => isTime(cell(row, column)));

/** A row of times with rows of values under it, as `--query` makes the AWS CLI print each page. Else undefined. */
export function readSideways({ rows: all }: CellTable): Exported[] | undefined {
  const first = all.slice(0, SAMPLE_ROWS).findIndex((row) => cell(row, 3) !== "");
  if (!isTimes(all[first]) || isTime(cell(all[first + 1], 2))) return undefined;
  const skipped = isTime(cell(all[first], 1)) ? 0 : 1;
  let [times, place]: [string[], number] = [[], 0];
  return all.slice(first).flatMap((row): Exported | [] => {
    const cells = row.slice(skipped).map((text) => text.trim());
    if (cells.every((text) => text === "")) return [];
    if (!isTime(cells[0] ?? "")) {
      const name = skipped ? cell(row, 1) : `row ${++place}`;
      return {
        kind: "table",
        names: [name],
        times,
        values: cells.filter((text, i) => text !== "" || i < times.length),
      };
    }
    [times, place] = [cells.filter((text) => text !== ""), 0];
    return [];
  });
}

/** `table` with a time in place of each offset. */
export function withTimes(table: CellTable, options: HistoryOptions, warn: Warn): CellTable {
  const { timeColumn, offsetUnit } = options;
  const sample = table.rows.slice(0, SAMPLE_ROWS);
  // The body starts with the first row that has as many numbers as most rows, and the header is the last with none.
  const counts = sample.map((row) => row.filter((text) => isNumber(text.trim())).length);
  const first = counts.indexOf(quantile(counts.filter(Boolean), 0.5));
  const header = sample.findLastIndex(
    (row, index) => index < first && counts[index] === 0 && row.join("").trim() !== "",
  );
  const columns = (sample[first] ?? []).map((_, index) => ({
    number: index + 1,
    names: [cell(sample[header], index + 1)],
  }));
  const numeric = columns.filter(({ number }) => isNumber(cell(sample[first], number)));
  const neverFalls = ({ number }: Column): boolean =>
    !sample.some(
      (row, i) => i > first && Number.parseFloat(cell(row, number)) < Number.parseFloat(cell(sample[i - 1], number)),
    );
  const column = timeColumn
    ? findColumn(columns, timeColumn, "--time-column")
    : (numeric.find(({ names }) => OFFSET_NAME.test(names[0] ?? "")) ?? numeric.find(neverFalls));
  if (!column) {
    throw new InvalidInput(
      "no row has a time. Expected UTF-8 text with rows such as 2026-03-01T09:00:00Z,120, or an export",
    );
  }
  const [name = ""] = column.names;
  const named = `column ${column.number}${name && ` ${quote(name)}`}`;
  if (options.start === undefined) {
    throw new NeedsFlag(
      "--start",
      `no row has a time, but ${named} looks like offsets from a start`,
      "Pass the time of offset 0, as in --start 2026-03-02T00:00:00Z, and --offset-unit unless they are seconds",
    );
  }
  const [start = Number.NaN] = parseTimes([options.start], () => "--start", options);
  const stated = offsetUnit ? OFFSET_FORMS[offsetUnit] : Object.values(OFFSET_FORMS).find(([, end]) => end.test(name));
  if (!stated) warn(`The offsets in ${named} were read as seconds. If they are not, pass --offset-unit.`);
  // A cell that is not a number stays as it is, and is reported as a bad time.
  const offsets = readColumn(
    { ...table, rows: table.rows.map((row, index) => (index > header ? row : [])) },
    column.number,
    options,
  );
  const rows = table.rows.map((row, index) => {
    const offset = (offsets[index] ?? Number.NaN) * (stated?.[0] ?? 1);
    if (offset > MAX_SPAN) {
      throw new InvalidInput(`${table.locate(index)}: the offset is over ${MAX_SPAN / DAY} days. Check --offset-unit`);
    }
    return offset >= 0 ? row.with(column.number - 1, new Date((start + offset) * 1000).toISOString()) : row;
  });
  return { ...table, rows };
}
