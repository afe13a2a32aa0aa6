// Reads vllm bench serve, GuideLLM and perf_analyzer, which report the totals of each step themselves.
import * as z from "zod";
import { quantile } from "../../../series/statistics.ts";
import type { Seconds } from "../../../series/time.ts";
import { InvalidInput, MEGABYTE } from "../../../text/input.ts";
import type { LoadStep, LoadTest } from "../../load-test/step.ts";
import { eachRow, type Text } from "./stream.ts";

/** The limit on a JSON file. It is high because GuideLLM keeps a sample of the requests, with their text. */
const MAX_MEGABYTES = 200;
/** Far more steps than any real test has. */
export const MAX_STEPS = 1000;

export const K6_SUMMARY =
  "it is a k6 summary, which has figures for the whole run and no steps. Run k6 with --out json=results.json in " +
  "place of --summary-export, and give that file";

const amount = z.number().nonnegative();
const anyRate = z.union([amount, z.enum(["inf", "Infinity"]).transform(() => Number.POSITIVE_INFINITY)]);
const fromMilliseconds = (value: number | null | undefined): Seconds | undefined => (value ? value / 1000 : undefined);

function checked<T>(schema: z.ZodType<T>, value: unknown, tool: string): T {
  const { data, error } = schema.safeParse(value);
  if (data) return data;
  const [issue] = error?.issues ?? [];
  throw new InvalidInput(`it is not as ${tool} writes it: ${issue?.path.join(".")}: ${issue?.message}`);
}

const vllmSchema = z.object({
  request_rate: anyRate,
  max_concurrency: amount.nullish(),
  num_prompts: amount.optional(),
  completed: amount,
  failed: amount.optional(),
  request_throughput: amount,
  total_output_tokens: amount.optional(),
  output_throughput: amount.optional(),
  mean_e2el_ms: amount.nullish(),
  p95_e2el_ms: amount.nullish(),
  p99_e2el_ms: amount.nullish(),
  mean_ttft_ms: amount.nullish(),
  mean_tpot_ms: amount.nullish(),
});

const VLLM_FLAGS = "Run vllm bench serve with --percentile-metrics ttft,tpot,e2el --metric-percentiles 95.";

function readVllm(document: unknown): LoadTest {
  const run = checked(vllmSchema, document, "vllm bench serve");
  const { request_rate: rate, max_concurrency: limit, request_throughput: throughput, completed } = run;
  const sent = run.failed === undefined ? (run.num_prompts ?? completed) : completed + run.failed;
  const tokens = (run.total_output_tokens ?? Number.NaN) / completed || (run.output_throughput ?? 0) / throughput;
  // The whole request's latency is saved only on request.
  const pieced = (run.mean_ttft_ms ?? Number.NaN) + (run.mean_tpot_ms ?? Number.NaN) * Math.max(0, tokens - 1);
  const latency = fromMilliseconds(run.mean_e2el_ms ?? pieced);
  // A limit on concurrency is the load only when it is reached.
  const limited = limit && (rate === Number.POSITIVE_INFINITY || throughput * (latency ?? 0) > 0.85 * limit);
  const lost = Math.max(0, 1 - completed / sent) || 0;
  // The reported throughput is too low, because the replica empties at a run's end, for about half an answer's time.
  const halfAnswer = (((run.mean_tpot_ms ?? 0) / 1000) * tokens) / 2 || 0;
  const withClients = limited && latency && !lost && (limit * (1 - limit / (2 * sent))) / latency;
  const steady = withClients || completed / (completed / throughput - halfAnswer) || 0;
  const step = {
    ...(limited ? { clients: limit } : { offered: rate }),
    throughput: Math.max(throughput, Math.min(rate, steady)),
    lost,
    latency,
    firstTokenTime: fromMilliseconds(run.mean_ttft_ms),
    tokenTime: fromMilliseconds(run.mean_tpot_ms),
    p95: fromMilliseconds(run.p95_e2el_ms ?? run.p99_e2el_ms),
  };
  const lack = run.p99_e2el_ms ? "Their p99 stands in for it" : "There is no latency threshold without it";
  return { steps: [step], warnings: run.p95_e2el_ms ? [] : [`The results have no p95. ${lack}. ${VLLM_FLAGS}`] };
}

const distribution = z.object({ mean: amount, percentiles: z.object({ p95: amount.nullish() }).nullish() });
const byOutcome = z.object({ successful: distribution, errored: distribution.nullish() });
const strategySchema = z.object({ type_: z.string(), rate: anyRate.nullish(), streams: amount.nullish() });

const guideLlmSchema = z.object({
  benchmarks: z.array(
    z.object({
      config: z.object({ strategy: strategySchema }).optional(),
      /** Where releases before 0.4 keep it. */
      args: z.object({ strategy: strategySchema }).optional(),
      metrics: z.object({
        requests_per_second: byOutcome,
        request_latency: byOutcome.nullish(),
        request_concurrency: byOutcome.nullish(),
        time_to_first_token_ms: byOutcome.nullish(),
        inter_token_latency_ms: byOutcome.nullish(),
        request_totals: z.object({ successful: amount, errored: amount }).nullish(),
      }),
    }),
  ),
});

function readGuideLlm(document: unknown): LoadTest {
  const steps = checked(guideLlmSchema, document, "GuideLLM").benchmarks.map(({ config, args, metrics }): LoadStep => {
    const { type_, rate, streams } = (config ?? args)?.strategy ?? {};
    const { requests_per_second: rates, request_latency: latencies, request_concurrency: concurrency } = metrics;
    const throughput = rates.successful.mean;
    const { successful, errored } = metrics.request_totals ?? {
      successful: throughput,
      errored: rates.errored?.mean ?? 0,
    };
    const clients = type_ === "synchronous" ? 1 : streams;
    return {
      ...(clients ? { clients } : { offered: rate ?? Number.POSITIVE_INFINITY }),
      throughput,
      lost: errored / (successful + errored) || 0,
      latency: latencies?.successful.mean || (concurrency?.successful.mean ?? 0) / throughput || undefined,
      p95: latencies?.successful.percentiles?.p95 || undefined,
      firstTokenTime: fromMilliseconds(metrics.time_to_first_token_ms?.successful.mean),
      tokenTime: fromMilliseconds(metrics.inter_token_latency_ms?.successful.mean),
    };
  });
  return { steps, warnings: [] };
}

/** Python's JSON has these bare words for values. */
const PYTHON_NUMBER = /(?<=[^\\]": ?)(?:Infinity|NaN)(?=\s*[,}])/g;

/** One document, or several that each begin a line, as `--append-result` leaves them. */
function documentsIn(text: string): unknown[] {
  const pieces = text
    .trim()
    .replace(PYTHON_NUMBER, (word) => (word === "NaN" ? "null" : `"${word}"`))
    .split(/(?<=[}\]])\s*\n(?=\{)/, MAX_STEPS + 1);
  try {
    return pieces.flatMap((piece) => JSON.parse(piece));
  } catch (error) {
    throw new InvalidInput("it is not valid JSON. Was it cut short?", { cause: error });
  }
}

export async function readDocuments(text: Text): Promise<LoadTest> {
  let whole = "";
  for await (const piece of text) {
    whole += piece;
    if (whole.length > MAX_MEGABYTES * MEGABYTE) throw new InvalidInput(`larger than the limit of ${MAX_MEGABYTES} MB`);
  }
  const tests = documentsIn(whole).map((document) => {
    const has = (key: string): boolean => key in Object(document);
    if (has("benchmarks")) return readGuideLlm(document);
    if (has("request_throughput")) return readVllm(document);
    throw new InvalidInput(has("metrics") ? K6_SUMMARY : "it is JSON, but not from k6, vllm bench serve or GuideLLM");
  });
  return { steps: tests.flatMap(({ steps }) => steps), warnings: tests.flatMap(({ warnings }) => warnings) };
}

export async function readPerfAnalyzer(text: Text): Promise<LoadTest> {
  const steps: LoadStep[] = [];
  await eachRow(text, (row) => {
    const fromMicroseconds = (column: string): Seconds | undefined => (row.optional(column) ?? 0) / 1e6 || undefined;
    const clients = row.optional("Concurrency");
    steps.push({
      ...(clients === undefined ? { offered: row.number("Request Rate") } : { clients }),
      throughput: row.number("Inferences/Second"),
      lost: 0,
      latency: fromMicroseconds("Avg latency") ?? fromMicroseconds("p50 latency"),
      p95: fromMicroseconds("p95 latency"),
    });
    if (steps.length > MAX_STEPS) throw new InvalidInput(`more than ${MAX_STEPS} steps`);
  });
  // By Little's law, each client has one request in flight.
  const perRequest = steps.map(({ throughput, latency = Number.NaN, clients, offered = Number.NaN }) =>
    clients ? (throughput * latency) / clients : throughput / offered,
  );
  const batch = Math.round(quantile(perRequest, 0.5));
  const warning = `perf_analyzer counts inferences, and each request seems to have held ${batch}. If yours do too, divide the throughput by that.`;
  return { steps, warnings: batch > 1 ? [warning] : [] };
}
