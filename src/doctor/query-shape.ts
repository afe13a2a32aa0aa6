// What the doctor can tell of a query's result from its form, even when its metrics are unknown.

import { isSurelyCounter, metricNamed, toSnakeCase } from "../target/metrics/names.ts";
import { type Expr, listChildren, listNodes } from "../target/promql/parse.ts";
import { evaluateConstant, keepsPodsApart, metricsIn, POD_LABEL, selectorsIn } from "../target/promql/shape.ts";

const PICKS_SERIES = ["topk", "bottomk", "limitk"];

/** KEDA needs `one`. With `unsure`, it depends on how many series the labels match. */
type SeriesCount = "one" | "unsure" | "per-pod";

export function countSeries(expr: Expr): SeriesCount {
  if (expr.kind === "selector") {
    const metric = metricNamed(expr.name);
    const namesPod = expr.matchers.some(({ label, operator }) => POD_LABEL.test(label) && operator === "=");
    const isPerPod = metric?.reads === "pods" && !metric.aggregation && metric.quantity !== "pods";
    return isPerPod && !namesPod ? "per-pod" : "unsure";
  }
  if (expr.kind === "call" && ["scalar", "absent", "absent_over_time"].includes(expr.name)) return "one";
  const inner = listChildren(expr).map(countSeries);
  const most = (["per-pod", "unsure"] as const).find((count) => inner.includes(count)) ?? "one";
  if (expr.kind !== "aggregate" || most === "one") return most;
  if (PICKS_SERIES.includes(expr.name) && evaluateConstant(expr.args[0]) !== 1) return most;
  const isPinned = (label: string): boolean =>
    selectorsIn(expr).every(({ matchers }) => matchers.some((each) => each.label === label && each.operator === "="));
  // histogram_quantile takes `le` away.
  if (!expr.without && (expr.by ?? []).every((label) => label === "le" || isPinned(label))) return "one";
  if (!keepsPodsApart(expr)) return "unsure";
  return expr.by ? "per-pod" : most;
}

/** True of `or vector(0)`, with which a result is never empty. */
export function fillsEmpty(expr: Expr): boolean {
  return listNodes(expr).some(
    (node) => node.kind === "binary" && node.operator === "or" && evaluateConstant(node.right) !== undefined,
  );
}

/** A value that is no total, and so must not be divided by the replicas as `AverageValue` does. */
export type Intensive = "latency" | "age" | "ratio" | "mean";

const INTENSIVE_NAMES: readonly [RegExp, Intensive][] = [
  [/latency|response_time|consumption_time|_duration|_p9\d/, "latency"],
  [/_(age|oldest)(_|$)/, "age"],
  [/_(ratio|percent|percentage|perc|pct|util|utilization|utilisation)(_|$)/, "ratio"],
];

export function classifyName(name: string): Intensive | undefined {
  const words = `_${toSnakeCase(name)}`;
  return /_(count|total|hits)(_|$)/.test(words) ? undefined : INTENSIVE_NAMES.find(([each]) => each.test(words))?.[1];
}

/** A `ratio` is one metric over another, and a `mean` is the average or the highest of the pods' values. */
export function classifyIntensive(expr: Expr): Intensive | undefined {
  const quantities = metricsIn(expr).map((name) => metricNamed(name)?.quantity);
  const nodes = listNodes(expr);
  const calls = nodes.flatMap((node) => (node.kind === "call" ? [node.name] : []));
  const divisors = nodes.flatMap((node) => (node.kind === "binary" && node.operator === "/" ? [node.right] : []));
  const isRatio = divisors.some((divisor) => selectorsIn(divisor).length > 0);
  if (calls.includes("histogram_quantile") || quantities.includes("latency")) return "latency";
  if (isRatio) return quantities.includes("time-spent") ? "latency" : "ratio";
  const subtractsTime = (node: Expr): boolean =>
    node.kind === "binary" && node.operator === "-" && node.left.kind === "call" && node.left.name === "time";
  if (quantities.includes("age") || nodes.some(subtractsTime)) return "age";
  const outer = nodes.find((node) => node.kind === "aggregate");
  const averagesPods = outer && ["avg", "max"].includes(outer.name) && outer.args.map(countSeries).includes("per-pod");
  const isAveraged = metricsIn(expr).some((name) => metricNamed(name)?.aggregation === "mean");
  return averagesPods || isAveraged ? "mean" : undefined;
}

/** Whether a query that names no pod is still likely to give several series. */
export function isLikelySeveral(expr: Expr): boolean {
  const ofQueue = metricsIn(expr).every((name) => metricNamed(name)?.reads === "queue");
  return listNodes(expr).some((node) => {
    if (node.kind === "aggregate") return true;
    if (node.kind === "call") return !ofQueue && /^(i?rate|increase|histogram_quantile)$/.test(node.name);
    if (node.kind !== "selector") return false;
    const isRule = node.name.split(":").length > 2;
    return (
      !isRule &&
      (node.matchers.some(({ operator }) => operator === "=~") || metricNamed(node.name)?.reads === "gateway")
    );
  });
}

/** A counter that no rate is taken of. */
export function rawCounterIn(expr: Expr): string | undefined {
  if (expr.kind === "range" || (expr.kind === "aggregate" && expr.name === "count")) return undefined;
  // A difference of two counters is a level.
  if (expr.kind === "binary" && !["+", "*", "or"].includes(expr.operator) && selectorsIn(expr.right).length > 0)
    return undefined;
  if (expr.kind !== "selector") return listChildren(expr).map(rawCounterIn).find(Boolean);
  return isSurelyCounter(expr.name) ? expr.name : undefined;
}

/** AverageValue is right for a sum of the pods' own shares or latencies, since dividing it gives their mean. */
export function isSumOfSeries(expr: Expr): boolean {
  const inner = listChildren(expr).filter((child) => metricsIn(child).length > 0);
  if (expr.kind === "aggregate") return expr.name === "sum" && inner.some((child) => countSeries(child) !== "one");
  if (expr.kind === "call" && expr.name === "histogram_quantile") return false;
  return inner.length === 1 && inner.every(isSumOfSeries);
}
