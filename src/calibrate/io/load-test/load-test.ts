import { InvalidInput } from "../../../text/input.ts";
import type { LoadTest } from "../../load-test/step.ts";
import { K6_SUMMARY, MAX_STEPS, readDocuments, readPerfAnalyzer } from "./runs.ts";
import { openText, type Text } from "./stream.ts";
import { readK6Csv, readK6Json, readLocust } from "./timelines.ts";

const refuse = (message: string) => (): Promise<never> => Promise.reject(new InvalidInput(message));

/** A pattern for the start of a file, and the reader for such a file. The first match wins. */
const FORMATS: readonly [RegExp, (text: Text) => Promise<LoadTest>][] = [
  [/^\{.*"type": ?"(Metric|Point)"/, readK6Json],
  [/^[{[]/, readDocuments],
  [/^.*\bmetric_name\b/i, readK6Csv],
  [/^.*\bUser Count\b/i, readLocust],
  [/^.*\bInferences\/Second\b/i, readPerfAnalyzer],
  [/http_req_duration\.{3}/, refuse(K6_SUMMARY)],
  [/^.*\bRequest Count\b/i, refuse("it is Locust's summary, which has no steps. Give the _stats_history.csv")],
  [/^$/, refuse("it is empty")],
];

const UNKNOWN =
  "it is not a load test's results. Expected k6's --out json or csv, Locust's _stats_history.csv, the JSON of " +
  "vllm bench serve or GuideLLM, or perf_analyzer's CSV. A CSV's header must be its first line";

/** Reads `file`, or standard input for `-`, without holding more than a summary of each second. Throws `InvalidInput`. */
export async function readLoadTest(file: string): Promise<LoadTest> {
  const { head, text } = await openText(file);
  const [, read = refuse(UNKNOWN)] = FORMATS.find(([pattern]) => pattern.test(head)) ?? [];
  const test = await read(text);
  if (test.steps.length === 0) throw new InvalidInput("it has too few requests to make a step");
  if (test.steps.length > MAX_STEPS) throw new InvalidInput(`more than ${MAX_STEPS} steps`);
  return test;
}
