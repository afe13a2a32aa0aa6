import * as z from "zod";
import { type Expr, parseQuery } from "../promql/parse.ts";
import { evaluateConstant } from "../promql/shape.ts";
import { NotModelled } from "./query.ts";
import type { Formula } from "./trigger.ts";

const text = z.coerce.string().optional();
export const modifiersSchema = z.object({ formula: text, target: text, activationTarget: text, metricType: text });
export type ScalingModifiers = z.infer<typeof modifiersSchema>;

type Combination = Pick<Formula, "combine" | "terms">;

const NO_SUM = "its scalingModifiers formula is neither a sum nor a maximum of triggers";

function joined(combine: Formula["combine"], parts: readonly Combination[]): Combination {
  if (parts.some((part) => part.terms.length > 1 && part.combine !== combine)) throw new NotModelled(NO_SUM);
  return { combine, terms: parts.flatMap(({ terms }) => terms) };
}

function readCombination(expr: Expr | undefined, weight: number): Combination {
  if (!(weight > 0 && Number.isFinite(weight))) throw new NotModelled(NO_SUM);
  if (expr?.kind === "selector") return { combine: "sum", terms: [{ label: expr.name, weight }] };
  const each = (parts: Expr[]): Combination[] => parts.map((part) => readCombination(part, weight));
  if (expr?.kind === "aggregate" && (expr.name === "max" || expr.name === "sum")) {
    return joined(expr.name, each(expr.args));
  }
  if (expr?.kind !== "binary") throw new NotModelled(NO_SUM);
  const { operator, left, right } = expr;
  const [before, after] = [evaluateConstant(left), evaluateConstant(right)];
  if (operator === "+") return joined("sum", each([left, right]));
  if (operator === "*" && before !== undefined) return readCombination(right, weight * before);
  if (operator === "*" && after !== undefined) return readCombination(left, weight * after);
  if (operator === "/" && after !== undefined) return readCombination(left, weight / after);
  throw new NotModelled(NO_SUM);
}

/** KEDA's formulas are in the language Expr, whose arithmetic is PromQL's once its casts and lists are gone. */
function asArithmetic(formula: string): string {
  return formula
    .replace(/\bfloat\(/g, "(")
    .replace(/[[\]]/g, "")
    .replace(/^\(?(\w+) *>=? *(\w+)\)? *\? *\1 *: *\2$/, "max($1, $2)");
}

/** Throws `NotModelled`. `labels` are those of the object's triggers. */
export function readFormula(modifiers: ScalingModifiers, labels: readonly string[]): Formula {
  const combination = readCombination(parseQuery(asArithmetic(modifiers.formula?.trim() ?? "")).expr, 1);
  const [target, activation] = [Number(modifiers.target), Number(modifiers.activationTarget ?? 0)];
  if (combination.terms.length === 0 || combination.terms.some(({ label }) => !labels.includes(label))) {
    throw new NotModelled("its scalingModifiers formula names a trigger that does not exist");
  }
  if (!(target > 0 && Number.isFinite(target + activation))) {
    throw new NotModelled("its scalingModifiers have no target above 0");
  }
  return {
    ...combination,
    target,
    activation,
    metricType: modifiers.metricType === "Value" ? "Value" : "AverageValue",
  };
}
