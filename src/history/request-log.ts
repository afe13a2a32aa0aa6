import { weighRequests } from "../demand/tokens.ts";
import type { Instant } from "../series/time.ts";
import { InvalidInput } from "../text/input.ts";
import { isEvenlySpaced } from "./grid.ts";
import { type Column, listColumns } from "./readings.ts";

export const COUNT_NAME = /^(value|count|sum|total|requests|messages|arrivals)$/i;
const REQUEST_ID = /^(request|message|trace).?id$/i;
/** The numbers that a log has for each request, as in `status` or `prompt_tokens`. */
const LOG_FIELD =
  /(status|code|latency|duration|tokens|bytes|size|put.length)([_. -][a-z]+)?$|(^|[_. -])(id|ms|port)$/i;
const PROMPT = /(prompt|input|context|request|prefill).?(tokens?(.?count)?|len(gth)?)$/i;
const OUTPUT = /(output|completion|generated|generation|response|decode).?(tokens?(.?count)?|len(gth)?)$/i;
/** The time that a whole request took, and not that of its first token or of its wait. */
const DURATION = /^(?!.*(token|queue|wait)).*(duration|latency|e2e)/i;

const named = (columns: readonly Column[], pattern: RegExp): Column | undefined =>
  columns.find(({ names }) => pattern.test(names[0] ?? ""));

/** One row a request: the times are not those of buckets, and no column could be a count. */
export function isLog(others: readonly Column[], numeric: readonly Column[], times: readonly Instant[]): boolean {
  const describesRequests = numeric.every(({ names }) => LOG_FIELD.test(names[0] ?? ""));
  const namesRequests = named(others, REQUEST_ID) ?? (named(numeric, PROMPT) && named(numeric, OUTPUT));
  return Boolean(describesRequests || (namesRequests && !named(others, COUNT_NAME))) && !isEvenlySpaced(times);
}

/** Each request's work, in mean requests, and what the weights rest on. */
export function weighByTokens(
  columns: readonly Column[],
  numbersIn: (column: Column) => number[],
): { values: number[]; description: string } {
  const [prompt, output, duration] = [PROMPT, OUTPUT, DURATION].map((pattern) => named(columns, pattern));
  if (!prompt || !output) {
    throw new InvalidInput(
      `weighing by tokens needs columns of numbers such as prompt_tokens and output_tokens, and the log has ${listColumns(columns) || "none"}`,
    );
  }
  // Logs write -1 for what they do not know.
  const known = (column: Column): number[] => numbersIn(column).map((value) => (value >= 0 ? value : Number.NaN));
  const { work, summary } = weighRequests({
    prompt: known(prompt),
    output: known(output),
    duration: duration && known(duration),
  });
  return { values: work, description: summary };
}
