import { InvalidInput } from "../text/input.ts";
import { badValue, type HistoryOptions, type Locate, quote } from "./readings.ts";

type Decimal = NonNullable<HistoryOptions["decimal"]>;

/** How exporters write a bucket that has no data. */
const GAP = /^(|nan|null|undefined)$/i;
/** Digits, then what Grafana's formatted data adds: a multiple and a unit, as in `1.5K req/s`. */
const CELL =
  /^([-+]?[.,]?\d(?:[\d.,'’]|\s(?=\d)){0,400}(?:e[-+]?\d+)?)\s?(K|Mil|M)?\s?([a-z]+\/(?:s|m|min)|[rc]p[sm])?$/i;
const DIGITS: Record<Decimal, RegExp> = {
  point: /^[-+]?(\d*|[1-9]\d{0,2}([,'’\s]\d{3})+)(\.\d*)?(e[-+]?\d+)?$/i,
  comma: /^[-+]?(\d*|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d*)?(e[-+]?\d+)?$/i,
};
const MULTIPLES: Readonly<Record<string, number>> = { "": 1, k: 1e3, K: 1e3, M: 1e6, Mil: 1e6 };
const WHOLE = /^\d+$/;

export function isNumber(text: string): boolean {
  return CELL.test(text);
}

/** The unit that follows the numbers, such as `req/s`. Empty if there is none. */
export function findUnitSuffix(texts: readonly string[], locate: Locate): string {
  const units = texts.map((text) => (WHOLE.test(text) ? undefined : CELL.exec(text)?.[3]));
  const unit = units.find((each) => each !== undefined) ?? "";
  const other = units.findIndex((each) => each !== undefined && each !== unit);
  if (other < 0) return unit;
  throw new InvalidInput(`${locate(other)}: the unit changes from ${unit} to ${units[other]}. Export it unformatted`);
}

/** Reads a whole column at once, since one row can settle what a point or a comma means in the others. */
export function parseNumbers(
  texts: readonly string[],
  locate: Locate,
  delimiter: string,
  options: HistoryOptions,
): number[] {
  const decimal = options.decimal ?? findDecimal(texts, locate, delimiter);
  return texts.map((text, index) => {
    if (GAP.test(text)) return Number.NaN;
    const value = parseNumber(text, decimal);
    return Number.isNaN(value) ? badValue(locate(index), `${quote(text)} is not a number`, options) : value;
  });
}

function parseNumber(text: string, decimal: Decimal): number {
  if (WHOLE.test(text)) return Number(text);
  const [, digits, multiple = ""] = CELL.exec(text) ?? [];
  if (digits === undefined || !DIGITS[decimal].test(digits)) return Number.NaN;
  const plain = decimal === "point" ? digits.replace(/[,'’\s]/g, "") : digits.replace(/[.'’\s]/g, "").replace(",", ".");
  return Number(plain) * (MULTIPLES[multiple] ?? Number.NaN);
}

function findDecimal(texts: readonly string[], locate: Locate, delimiter: string): Decimal {
  const marked = texts.filter((text) => /[.,]/.test(text) && isNumber(text));
  for (const text of marked) {
    const [point, comma] = [parseNumber(text, "point"), parseNumber(text, "comma")];
    if (Number.isNaN(point) !== Number.isNaN(comma)) return Number.isNaN(point) ? "comma" : "point";
  }
  // Every point or comma has three digits after it, so it could be either mark. A file with commas between its cells
  // comes from a locale with a decimal point.
  const doubtful = marked.find((text) => delimiter === ";" || (delimiter !== "," && text.includes(",")));
  if (doubtful === undefined || Number.isNaN(parseNumber(doubtful, "point"))) return "point";
  throw new InvalidInput(
    `${locate(texts.indexOf(doubtful))}: ${quote(doubtful)} could be ${parseNumber(doubtful, "point")} or ` +
      `${parseNumber(doubtful, "comma")}. Pass --decimal point for the first, or --decimal comma for the second`,
  );
}
