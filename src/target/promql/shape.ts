import { type Expr, listNodes, type Selector } from "./parse.ts";

/** The labels that tell one pod's series from another's. */
export const POD_LABEL = /^((exported_|kubernetes_)?pod(_name)?|instance|gpu|UUID)$/;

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
