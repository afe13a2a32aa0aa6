import { MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../annotations.ts";
import { endsWithPods, type MetricMeaning, metricNamed } from "../metrics/names.ts";
import { type Expr, listNodes, parseQuery, type Selector } from "../promql/parse.ts";
import { evaluateConstant, metricsIn } from "../promql/shape.ts";
import { NotModelled, type Reading, readQuery } from "./query.ts";
import { type MetricTrigger, SIGNALS, type Signal } from "./trigger.ts";

/** What a trigger's value is, apart from what the HPA does with it. */
export type Meaning = Pick<
  MetricTrigger,
  "signal" | "reads" | "aggregation" | "unit" | "window" | "quantile" | "includesService"
>;

/** The cores that one pod requests, which turn a use of cores into a share. */
export function requestedCores(cpuRequest: number | undefined): number {
  if (cpuRequest) return cpuRequest;
  throw new NotModelled("it counts cores, and the CPU request of the workload's pods is not known");
}

/** In tokens a second. A count of tokens that a query divides by this much or more is taken to give seconds. */
const LEAST_PREFILL_RATE = 100;

function interpretReading(reading: Reading, cpuRequest: number | undefined): Meaning {
  const { quantity, reads, unit, window, quantile, includesService } = reading;
  const aggregation = reading.aggregation ?? (quantity === "latency" ? "mean" : "sum");
  const common = { reads, aggregation, unit, window };
  if (reading.isPerToken && quantity !== "latency") throw new NotModelled("its query counts tokens, and not requests");
  if (reading.isPerToken) return { ...common, signal: "token-time", quantile };
  if (quantity === "cores") return { ...common, signal: "cpu", unit: unit / requestedCores(cpuRequest) };
  if (quantity === "latency") return { ...common, signal: quantity, quantile, includesService };
  // The oldest message has waited longer than all the others.
  if (quantity === "age") {
    return { ...common, signal: "latency", aggregation: "mean", quantile: 0.99, includesService: false };
  }
  if (quantity === "tokens") {
    if (unit >= LEAST_PREFILL_RATE) return { ...common, signal: "prefill", unit: 1 };
    throw new NotModelled("its query counts tokens, and does not divide them by a replica's prefill rate");
  }
  if (quantity === "calls") throw new NotModelled("TGI counts a request once or twice there, by its route");
  const signal = SIGNALS.find((each) => each === quantity);
  if (!signal) throw new NotModelled(`its query gives ${quantity}, which is no measure of load`);
  return { ...common, signal };
}

const QUEUE_WORDS = /queue|backlog|lag|message|job|task|stream|pubsub|bus|unfinished|unprocessed|sql|\bpg_/i;

/** What the `signals` annotation means when nothing else tells more. `names` are those of the metrics or the scaler. */
export function plainMeaning(signal: Signal, names: string): Meaning {
  const plain = { signal, aggregation: "sum", unit: 1, window: 0 } as const;
  if (signal === "arrivals") return { ...plain, reads: "gateway" };
  if (signal === "latency") return { ...plain, reads: "pods", aggregation: "mean", includesService: true };
  if (["token-time", "utilization", "cpu"].includes(signal)) return { ...plain, reads: "pods", aggregation: "mean" };
  // Only a model server's own count is known to end with its pods. Any other can wake a workload at zero replicas.
  if (names.match(/\w[\w.:]*/g)?.some((name) => endsWithPods(name.replace(/^(sum|avg|max):/, "").replaceAll(".", "_"))))
    return { ...plain, reads: "pods" };
  return { ...plain, reads: QUEUE_WORDS.test(names) ? "queue" : "gateway" };
}

const takesMeanOrMax = (expr: Expr): boolean =>
  listNodes(expr).some((node) => node.kind === "aggregate" && node.name !== "sum");

/** Takes the query's metrics to measure `signal`. If the query still cannot be followed, takes its result for `signal`. */
function declaredMeaning(expr: Expr, signal: Signal, cpuRequest: number | undefined): Meaning {
  const plain = plainMeaning(signal, metricsIn(expr).join(" "));
  const nodes = listNodes(expr);
  const calls = nodes.filter((node) => node.kind === "call");
  const isCounter = calls.some(({ name }) => /^(i?rate|increase)$/.test(name));
  const assumed: MetricMeaning = {
    quantity: signal,
    reads: plain.reads === "gateway" && signal !== "arrivals" && takesMeanOrMax(expr) ? "pods" : plain.reads,
    isCounter,
    includesService: plain.includesService,
  };
  for (const findMetric of [(name: string) => metricNamed(name) ?? assumed, () => assumed]) {
    try {
      const meaning = interpretReading(
        readQuery(expr, ({ name }) => findMetric(name)),
        cpuRequest,
      );
      if (meaning.signal === signal) return meaning;
    } catch (error) {
      if (!(error instanceof NotModelled)) throw error;
    }
  }
  const window = nodes.find((node) => node.kind === "range")?.window || 0;
  const quantile = evaluateConstant(calls.find(({ name }) => name === "histogram_quantile")?.args[0]);
  return { ...plain, window, ...(quantile !== undefined && quantile > 0 && quantile < 1 && { quantile }) };
}

/** Throws `NotModelled`. */
export function interpretQuery(query: string, declared?: Signal, cpuRequest?: number, isValue = false): Meaning {
  const { expr, error } = parseQuery(query);
  if (declared) return expr ? declaredMeaning(expr, declared, cpuRequest) : plainMeaning(declared, "");
  if (!expr) throw new NotModelled(`its query ${error}`);
  // Under Value the HPA divides by nothing, so a mean or a maximum in the query must be one over the pods.
  const joinsPods = isValue && takesMeanOrMax(expr);
  const findMetric = ({ name, matchers }: Selector): MetricMeaning | undefined => {
    // A job queue's exporter may put the state in a label, as in rq_jobs{status="queued"}.
    const state = matchers.find(({ label, operator }) => /^(state|status)$/.test(label) && operator === "=")?.value;
    const metric = metricNamed(name) ?? (state ? metricNamed(`${name.replace(/_count$/, "")}_${state}`) : undefined);
    return joinsPods && metric?.mayBePerPod ? { ...metric, reads: "pods" } : metric;
  };
  return interpretReading(readQuery(expr, findMetric), cpuRequest);
}

/** The range over which prometheus-adapter's usual rules take a counter's rate. */
const ADAPTER_WINDOW: Seconds = 2 * MINUTE;

/** For a metric that an adapter serves. Only its name tells what it is. Throws `NotModelled`. */
export function interpretName(name: string, isPerPod: boolean, declared?: Signal): Meaning {
  const plain = name.replace(/_per_second$/, "");
  const metric = metricNamed(plain) ?? metricNamed(`vllm_${plain}`);
  const window = metric?.isCounter ? ADAPTER_WINDOW : 0;
  const isKnown = metric && (declared === undefined || declared === metric.quantity);
  const meaning = isKnown
    ? interpretReading({ ...metric, unit: metric.unit ?? 1, window }, undefined)
    : declared && plainMeaning(declared, plain);
  if (!meaning) throw new NotModelled(`the meaning of ${name.slice(0, 80)} is not known. ${PREFIX}signals can say`);
  return isPerPod ? { ...meaning, reads: "pods", aggregation: "mean" } : meaning;
}
