import Papa from "papaparse";
import { InvalidInput } from "../text/input.ts";
import { checkCellCount } from "./limits.ts";
import { isNumber } from "./numbers.ts";
import { type CellTable, countTimed, SAMPLE_ROWS } from "./rows.ts";

/** Earlier ones are preferred: a semicolon or a tab is seldom part of a cell, and a comma or a space often is. */
const DELIMITERS = ["\t", ";", ",", "|", " "];
/** Enough characters for a header block and the first rows of a wide table. */
const SAMPLE_LENGTH = 200_000;

/** The Common Log Format of nginx and Apache, whose time is in brackets. */
const ACCESS_LOG = /^\S+ \S+ \S+ \[(\d\d\/\w{3}\/[^\]]+)\]/;

export function parseCsv(text: string): CellTable {
  if (ACCESS_LOG.test(text.slice(0, SAMPLE_LENGTH))) {
    const rows = text.split("\n").map((line) => [ACCESS_LOG.exec(line)?.[1] ?? line]);
    return { rows, delimiter: " ", locate: (index) => `line ${index + 1}` };
  }
  const sample = text.slice(0, SAMPLE_LENGTH).split("\n", SAMPLE_ROWS);
  const delimiter = findDelimiter(sample.join("\n"));
  checkCellCount(text, delimiter);
  const { data: rows, errors } = split(text, delimiter);
  const locate = (index: number): string => {
    const breaksInCells = rows.slice(0, index).join().split("\n").length - 1;
    return `line ${index + breaksInCells + 1}`;
  };
  const [error] = errors;
  if (error) throw new InvalidInput(`${locate(error.row ?? 0)}: a quoted cell is not closed properly`);
  return { rows, delimiter, locate };
}

function split(text: string, delimiter: string): Papa.ParseResult<string[]> {
  return Papa.parse<string[]>(text, { delimiter, newline: "\n" });
}

/**
 * The delimiter that gives the most rows a cell with a time, or with a number if the file has only offsets. Papa's own
 * guess is misled by titles and decimal commas.
 */
function findDelimiter(sample: string): string {
  const tables = DELIMITERS.map((delimiter) => split(sample, delimiter).data);
  const best = (scores: number[]): string | undefined =>
    // A preferred delimiter wins with over half of the best score, so that a few bad rows do not change the choice.
    DELIMITERS.find((_, index) => (scores[index] ?? 0) > Math.max(...scores) / 2);
  const numbered = tables.map(
    (rows) => rows.filter((row) => row.length > 1 && row.some((text) => isNumber(text.trim()))).length,
  );
  const timed = tables.map(countTimed);
  return best(4 * Math.max(...timed) < Math.max(...numbered) ? numbered : timed) ?? ",";
}
