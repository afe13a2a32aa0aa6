import type { Seconds } from "../../series/time.ts";
import { isSurelyCounter, type MetricMeaning } from "../metrics/names.ts";
import type { Expr, Selector } from "../promql/parse.ts";
import { evaluateConstant, keepsPodsApart, metricsIn } from "../promql/shape.ts";
import type { MetricTrigger } from "./trigger.ts";

/** Its message completes "the trigger is not modelled, because". */
export class NotModelled extends Error {
  /** The field of the trigger's metadata that KEDA refuses, if that is the cause. */
  readonly field: string | undefined;

  constructor(message: string, field?: string) {
    super(message);
    this.field = field;
  }
}

/** What a part of a query measures. It has no `aggregation` while each pod still has a series of its own. */
export interface Reading extends MetricMeaning {
  unit: number;
  window: Seconds;
  quantile?: number | undefined;
}

type Of<Kind extends Expr["kind"]> = Extract<Expr, { kind: Kind }>;
type Read = (expr: Expr | undefined) => Reading;

const AGGREGATIONS: Readonly<Record<string, MetricTrigger["aggregation"]>> = { sum: "sum", avg: "mean", max: "max" };
/** They change a value too little to matter to the HPA. */
const NEUTRAL = ["scalar", "vector", "abs", "ceil", "floor", "round", "label_replace", "label_join", "last_over_time"];

function refuse(why: string): never {
  throw new NotModelled(`its query ${why}`);
}

function readCall({ name, args }: Of<"call">, read: Read): Reading {
  const [first, second] = args;
  if (name === "histogram_quantile") {
    const [quantile = Number.NaN, buckets] = [evaluateConstant(first), read(second)];
    const isHistogram = buckets.quantity === "buckets" && quantile > 0 && quantile < 1;
    if (!isHistogram || buckets.isCounter) refuse("is no quantile of the rate of a latency's buckets");
    return { ...buckets, quantity: "latency", quantile, aggregation: buckets.aggregation && "mean" };
  }
  const inner = read(first?.kind === "range" ? first.of : first);
  const window = first?.kind === "range" ? first.window : 0;
  if (!Number.isFinite(window)) refuse("computes its range");
  if (NEUTRAL.includes(name) || (name === "clamp_min" && (evaluateConstant(second) ?? 2) <= 1)) return inner;
  if (name === "avg_over_time" || name === "max_over_time") return { ...inner, window: Math.max(window, inner.window) };
  if (!["rate", "irate", "increase"].includes(name)) refuse(`uses ${name}()`);
  if (!inner.isCounter || window === 0) refuse(`takes the ${name}() of something other than a counter`);
  const unit = name === "increase" ? inner.unit / window : inner.unit;
  return { ...inner, isCounter: false, unit, window: name === "irate" ? 0 : window };
}

function readAggregate(expr: Of<"aggregate">, read: Read): Reading {
  if (expr.name === "count") return { quantity: "pods", reads: "pods", unit: 1, window: 0, aggregation: "sum" };
  const aggregation = AGGREGATIONS[expr.name] ?? refuse(`uses ${expr.name}()`);
  const inner = read(expr.args[0]);
  if (inner.aggregation || keepsPodsApart(expr)) return inner;
  if (inner.reads === "pods" || inner.quantity === "latency") return { ...inner, aggregation };
  // Each replica of an exporter reports the whole queue, but each of a gateway only its own share.
  if (inner.reads === "gateway" && aggregation !== "sum") refuse(`takes the ${expr.name}() of a gateway's replicas`);
  return { ...inner, aggregation: "sum" };
}

function addReadings(left: Reading, right: Reading): Reading {
  const isAlike = left.unit === right.unit && left.aggregation === right.aggregation && !left.isCounter;
  const both = [left.quantity, right.quantity].sort().join("+");
  const window = Math.max(left.window, right.window);
  if (isAlike && both === "running+waiting") return { ...left, window, quantity: "inside" };
  if (isAlike && ["waiting+waiting", "running+running", "inside+inside", "arrivals+arrivals"].includes(both)) {
    return { ...left, window };
  }
  return refuse(`adds ${right.quantity} to ${left.quantity}${isAlike ? "" : " on another scale"}`);
}

function divideReadings(left: Reading, right: Reading): Reading {
  const ratio = { ...left, unit: left.unit / right.unit, aggregation: left.aggregation && ("mean" as const) };
  if (right.quantity === "pods" && left.aggregation === "sum") return ratio;
  if (left.quantity === "cores" && right.quantity === "cpu-request") return { ...ratio, quantity: "cpu" };
  const countsRequests = right.quantity === "completions" || right.quantity === "arrivals";
  if (left.quantity === "time-spent" && countsRequests) return { ...ratio, quantity: "latency" };
  return refuse(`divides ${left.quantity} by ${right.quantity}`);
}

function readBinary({ operator, left, right }: Of<"binary">, read: Read): Reading {
  const [before, after] = [evaluateConstant(left), evaluateConstant(right)];
  const constant = after ?? before;
  if (constant === undefined) {
    if (operator === "+") return addReadings(read(left), read(right));
    if (operator === "/") return divideReadings(read(left), read(right));
    // The right of `or` is most often the same metric under another name.
    return operator === "or" ? read(left) : refuse(`joins two metrics with "${operator}"`);
  }
  const inner = read(after === undefined ? right : left);
  if (operator === "*" && constant > 0) return { ...inner, unit: inner.unit / constant };
  if (operator === "/" && after !== undefined && after > 0) return { ...inner, unit: inner.unit * after };
  // Guards against an empty result, and against a division by zero.
  const isGuard = { or: after === 0 || inner.quantity === "pods", ">": after === 0, "+": Math.abs(constant) <= 0.01 };
  return isGuard[operator as keyof typeof isGuard] ? inner : refuse(`applies "${operator} ${constant}"`);
}

/** Works out what a query measures, from its metrics outwards. Throws `NotModelled`. */
export function readQuery(query: Expr, findMetric: (selector: Selector) => MetricMeaning | undefined): Reading {
  const read: Read = (expr) => {
    if (expr?.kind === "call") return readCall(expr, read);
    if (expr?.kind === "aggregate") return readAggregate(expr, read);
    if (expr?.kind === "binary") return readBinary(expr, read);
    if (expr?.kind !== "selector") refuse(expr?.kind === "shifted" ? "reads another time than now" : "reads no metric");
    const metric =
      findMetric(expr) ?? refuse(`reads ${expr.name.slice(0, 80) || "a metric"}, whose meaning is not known`);
    const quantile = Number(expr.matchers.find(({ label }) => label === "quantile")?.value) || undefined;
    return { ...metric, unit: metric.unit ?? 1, window: 0, quantile };
  };
  const reading = read(query);
  if (reading.isCounter) {
    const name = metricsIn(query).find((each) => !isSurelyCounter(each));
    refuse(name ? `reads ${name.slice(0, 80)}, whose meaning is not known` : "reads a counter, and not its rate");
  }
  if (!reading.aggregation && reading.reads === "pods") refuse("gives a series for each pod, where KEDA needs one");
  return reading;
}
