import { DAY, type Seconds } from "../series/time.ts";
import { InvalidInput, MEGABYTE } from "../text/input.ts";

/** A year of minutes takes about 70 MB in the wordiest format, the JSON of `get-metric-statistics`. */
export const MAX_BYTES = 100 * MEGABYTE;
/** Also the most buckets. A year of minutes is 525,600. */
export const MAX_ROWS = 2_000_000;
/** More than any fit uses. A longer span is nearly always one stray timestamp. */
export const MAX_SPAN: Seconds = 1100 * DAY;

export function tooManyRows(): InvalidInput {
  return new InvalidInput(`more than the limit of ${MAX_ROWS} rows. Count the requests by minute, or use fewer days`);
}

/** A year of minutes with every CloudWatch statistic has 4 million. */
export const MAX_JSON_VALUES = 10_000_000;
/** No export goes ten levels down. The rest is for logs whose strings hold brackets that are never closed. */
const MAX_JSON_DEPTH = 1_000_000;
/** More than the pods that a fleet goes through in a month. */
export const MAX_SERIES = 20_000;

export function tooManyValues(): InvalidInput {
  return new InvalidInput(`more than the limit of ${MAX_JSON_VALUES} JSON values. Export fewer fields, or fewer days`);
}

/** Whether `text` matches the global `pattern` more than `limit` times. It stops counting there. */
function exceeds(text: string, pattern: RegExp, limit: number): boolean {
  let count = 0;
  while (text.length > limit && count <= limit && pattern.test(text)) count++;
  return count > limit;
}

/** Far above a dashboard's export. */
export const MAX_COLUMNS = 1000;
/** The most rows, at ten cells each. */
const MAX_CELLS = 10 * MAX_ROWS;

export function tooManyColumns(): InvalidInput {
  return new InvalidInput(`more than the limit of ${MAX_COLUMNS} columns`);
}

/** Counts before parsing, as for JSON. A row may be as long as a column, since a table may run sideways. */
export function checkCellCount(text: string, delimiter: string): void {
  let [cells, inRow] = [0, 0];
  for (let index = 0; index < text.length; index++) {
    if (text[index] === "\n") inRow = 0;
    if (text[index] !== delimiter) continue;
    if (++inRow > MAX_ROWS) throw new InvalidInput(`one line has more than the limit of ${MAX_ROWS} cells`);
    if (++cells > MAX_CELLS) throw new InvalidInput(`more than the limit of ${MAX_CELLS} cells. Export fewer columns`);
  }
}

export function checkLineCount(text: string): void {
  if (exceeds(text, /\n/g, MAX_ROWS)) throw tooManyRows();
}

/** Counts before parsing, which takes many seconds and gigabytes for a file that would then be refused. */
export function checkJsonSize(text: string): void {
  // The seam between two rows: objects, pairs, or the dates of a list.
  if (exceeds(text, /[}\]][\s,]*[{[]|",\s*"\d{4}-/g, MAX_ROWS)) throw tooManyRows();
  let [values, inList, depth] = [0, 0, 0];
  for (const mark = /[,[\]{}]/g; mark.test(text); ) {
    const character = text[mark.lastIndex - 1];
    inList = character === "," ? inList + 1 : 0;
    if (inList > MAX_ROWS) throw tooManyRows();
    if (character === "]" || character === "}") depth = Math.max(0, depth - 1);
    else if (++values > MAX_JSON_VALUES) throw tooManyValues();
    else if (character !== "," && ++depth > MAX_JSON_DEPTH) {
      throw new InvalidInput(`nested deeper than the limit of ${MAX_JSON_DEPTH} levels`);
    }
  }
}
