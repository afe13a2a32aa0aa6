import { type Intensive, metricNamed } from "../metrics/names.ts";
import { type Expr, listChildren, listNodes, type Selector } from "./parse.ts";

/** The labels that tell one pod's series from another's. */
const POD_LABEL = /^((exported_|kubernetes_)?pod(_name)?|instance|gpu|UUID)$/;
const PICKS_SERIES = ["topk", "bottomk", "limitk"];

export function selectorsIn(expr: Expr): Selector[] {
  return listNodes(expr).filter((node) => node.kind === "selector");
}

export function metricsIn(expr: Expr): string[] {
  return [...new Set(selectorsIn(expr).map(({ name }) => name))].filter((name) => name !== "");
}

/** The value of an expression that reads no metric. */
export function evaluateConstant(expr: Expr | undefined): number | undefined {
  if (expr?.kind === "number") return expr.value;
  if (expr?.kind === "call" && expr.name === "vector") return evaluateConstant(expr.args[0]);
  if (expr?.kind !== "binary") return undefined;
  const [left, right] = [evaluateConstant(expr.left), evaluateConstant(expr.right)];
  if (left === undefined || right === undefined) return undefined;
  return { "+": left + right, "-": left - right, "*": left * right, "/": left / right }[expr.operator];
}

export function keepsPodsApart({ by, without }: Extract<Expr, { kind: "aggregate" }>): boolean {
  return without ? !without.some((label) => POD_LABEL.test(label)) : (by ?? []).some((label) => POD_LABEL.test(label));
}

/** KEDA needs `one`. With `unsure`, it depends on how many series the labels match. */
export type SeriesCount = "one" | "unsure" | "per-pod";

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

/**
 * What a query gives when that is no total, and so must not be divided by the replicas as `AverageValue` does.
 * A `ratio` is one metric over another, and a `mean` is the average or the highest of the pods' values.
 */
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
