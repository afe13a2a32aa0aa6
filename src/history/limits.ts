import { DAY, type Seconds } from "../series/time.ts";
import { InvalidInput, MEGABYTE } from "../text/input.ts";

/** A year of minutes takes about 70 MB in the largest format, the JSON of `get-metric-statistics`. */
export const MAX_BYTES = 100 * MEGABYTE;
/** A year of minutes is 525,600 rows. */
export const MAX_ROWS = 2_000_000;
/** More than any fit uses. A longer span is nearly always one stray timestamp. */
export const MAX_SPAN: Seconds = 1100 * DAY;
/** No export nests ten levels deep, but a log's strings may hold brackets that are never closed, and those count too. */
const MAX_JSON_DEPTH = 1_000_000;

const LIMITS = {
  rows: { most: MAX_ROWS, advice: "Count the requests by minute, or use fewer days" },
  buckets: { most: MAX_ROWS, advice: "Pass a longer --step" },
  // Far more than a dashboard exports.
  columns: { most: 1000, advice: "Export fewer columns" },
  cells: { most: 10 * MAX_ROWS, advice: "Export fewer columns" },
  // More than the pods that a fleet goes through in a month.
  series: { most: 20_000, advice: "Sum them in the query" },
  // A year of minutes with every CloudWatch statistic has 4 million.
  "JSON values": { most: 10_000_000, advice: "Export fewer fields, or fewer days" },
};

export function checkLimit(what: keyof typeof LIMITS, count: number): void {
  const { most, advice } = LIMITS[what];
  if (count > most) throw new InvalidInput(`more than the limit of ${most} ${what}. ${advice}`);
}

// The checks below run before parsing, which would spend many seconds and gigabytes on a file that is then refused.

/** `separator` is a global pattern that matches once between two rows. */
export function checkRowCount(text: string, separator: RegExp): void {
  for (let rows = 1; text.length > MAX_ROWS && separator.test(text); rows++) checkLimit("rows", rows);
}

/** A line may have as many cells as a file has rows, since a table may run sideways. */
export function checkCellCount(text: string, delimiter: string): void {
  let [cells, inRow] = [0, 0];
  for (let index = 0; index < text.length; index++) {
    if (text[index] === "\n") inRow = 0;
    if (text[index] !== delimiter) continue;
    if (++inRow > MAX_ROWS) throw new InvalidInput(`one line has more than the limit of ${MAX_ROWS} cells`);
    checkLimit("cells", ++cells);
  }
}

export function checkJsonSize(text: string): void {
  // A row is an object, a pair, or one date of a list.
  checkRowCount(text, /[}\]][\s,]*[{[]|",\s*"\d{4}-/g);
  let [values, inList, depth] = [0, 0, 0];
  for (const mark = /[,[\]{}]/g; mark.test(text); ) {
    const character = text[mark.lastIndex - 1];
    inList = character === "," ? inList + 1 : 0;
    checkLimit("rows", inList);
    if (character === "]" || character === "}") depth = Math.max(0, depth - 1);
    else checkLimit("JSON values", ++values);
    if ((character === "[" || character === "{") && ++depth > MAX_JSON_DEPTH) {
      throw new InvalidInput(`nested deeper than the limit of ${MAX_JSON_DEPTH} levels`);
    }
  }
}
