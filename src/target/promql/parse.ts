import { parser } from "@prometheus-io/lezer-promql";
import { parseDuration } from "../../series/duration.ts";
import type { Seconds } from "../../series/time.ts";

/** All are far above any trigger's query, and keep the time to read one in milliseconds. */
const MAX_QUERY_LENGTH = 10_000;
const MAX_DEPTH = 100;
/** The parser itself gives up on a chain of 300. */
const MAX_OPERATORS = 250;

export interface Matcher {
  label: string;
  operator: string;
  value: string;
}

export interface Selector {
  kind: "selector";
  /** Empty when the metric is chosen by a pattern, or by labels alone. */
  name: string;
  matchers: Matcher[];
}

/** A query's tree, without its brackets and comments. Names of operators are in lower case. */
export type Expr =
  | Selector
  | { kind: "number"; value: number }
  | { kind: "string"; value: string }
  /** A range selector or a subquery. */
  | { kind: "range"; of: Expr; window: Seconds }
  /** `offset` or `@`. */
  | { kind: "shifted"; of: Expr }
  | { kind: "call"; name: string; args: Expr[] }
  | { kind: "aggregate"; name: string; args: Expr[]; by?: string[]; without?: string[] }
  | { kind: "binary"; operator: string; left: Expr; right: Expr };

/** `error` completes "the query". `isTooLarge` tells a query that Prometheus may well accept. */
type Parsed = { expr: Expr; error?: undefined } | { expr?: undefined; error: string; isTooLarge: boolean };

type Node = ReturnType<typeof parser.parse>["topNode"];

const strictParser = parser.configure({ strict: true });

/** PromQL takes a duration wherever it takes a number, and the other way round. It also has weeks and years. */
function parseNumber(literal: string): number {
  const inDays = (_: string, count: string, unit: string): string => `${Number(count) * (unit === "w" ? 7 : 365)}d`;
  const text = literal.replace(/[\s_]/g, "").replace(/(?<!\d)(\d+)([wy])/g, inDays);
  return parseDuration(text) ?? Number(text);
}

function buildTree(query: string, top: Node): Expr {
  const text = (node: Node | null | undefined): string => (node ? query.slice(node.from, node.to) : "");
  const unquoted = (node: Node | null): string => text(node).replace(/^["'`]|["'`]$/g, "");

  function readSelector(node: Node): Selector {
    const list = node.getChild("LabelMatchers");
    const all = ["UnquotedLabelMatcher", "QuotedLabelMatcher"]
      .flatMap((type) => list?.getChildren(type) ?? [])
      .map((matcher) => ({
        label: unquoted(matcher.firstChild),
        operator: text(matcher.getChild("MatchOp")),
        value: unquoted(matcher.getChild("StringLiteral")),
      }));
    const byLabel = all.find(({ label, operator }) => label === "__name__" && operator === "=");
    const name = unquoted(node.getChild("Identifier") ?? list?.getChild("QuotedLabelName") ?? null);
    return { kind: "selector", name: name || (byLabel?.value ?? ""), matchers: all.filter((each) => each !== byLabel) };
  }

  function readGrouping(node: Node): { by?: string[]; without?: string[] } {
    const modifier = node.getChild("AggregateModifier");
    const list = modifier?.getChild("GroupingLabels");
    if (!list) return {};
    const labels = [...list.getChildren("LabelName"), ...list.getChildren("QuotedLabelName")].map(unquoted);
    return modifier?.getChild("By") ? { by: labels } : { without: labels };
  }

  function convert(node: Node, depth: number): Expr {
    if (depth > MAX_DEPTH) throw new RangeError(`is nested more than ${MAX_DEPTH} deep`);
    const operands = (node.getChild("FunctionCallBody") ?? node).getChildren("Expr");
    const args = operands.map((operand) => convert(operand, depth + 1));
    const [first, second] = args as [Expr, Expr];
    switch (node.name) {
      case "VectorSelector":
        return readSelector(node);
      case "NumberDurationLiteral":
        return { kind: "number", value: parseNumber(text(node)) };
      case "StringLiteral":
        return { kind: "string", value: unquoted(node) };
      case "MatrixSelector":
      case "SubqueryExpr":
        return { kind: "range", of: first, window: parseNumber(text(node.getChild("DurationExpr"))) };
      case "OffsetExpr":
      case "StepInvariantExpr":
        return { kind: "shifted", of: first };
      case "FunctionCall":
        return { kind: "call", name: text(node.firstChild), args };
      case "AggregateExpr":
        return { kind: "aggregate", name: text(node.firstChild).toLowerCase(), args, ...readGrouping(node) };
      case "BinaryExpr": {
        let operator = operands[0]?.nextSibling;
        while (operator?.name === "LineComment") operator = operator.nextSibling;
        return { kind: "binary", operator: text(operator).toLowerCase(), left: first, right: second };
      }
      case "UnaryExpr":
        if (text(node.firstChild) === "+") return first;
        return { kind: "binary", operator: "*", left: { kind: "number", value: -1 }, right: first };
      default:
        return first;
    }
  }
  return convert(top, 0);
}

export function listChildren(expr: Expr): Expr[] {
  if (expr.kind === "binary") return [expr.left, expr.right];
  if ("args" in expr) return expr.args;
  return "of" in expr ? [expr.of] : [];
}

/** Every node, the outermost first. */
export function listNodes(expr: Expr): Expr[] {
  return [expr, ...listChildren(expr).flatMap(listNodes)];
}

const NEEDS_RANGE = /^(i?rate|increase|i?delta|deriv|changes|resets|predict_linear|\w+_over_time)$/;

/** The grammar checks no types, so these are the two typos that it lets through and Prometheus refuses. */
function typeError(expr: Expr): string | undefined {
  for (const node of listNodes(expr)) {
    if (node.kind !== "call" && node.kind !== "aggregate") continue;
    const hasRange = node.args.some((arg) => (arg.kind === "shifted" ? arg.of : arg).kind === "range");
    if (NEEDS_RANGE.test(node.name) && !hasRange) return `gives ${node.name}() no range, such as [2m]`;
    if (node.kind === "aggregate" && hasRange) return `gives ${node.name}() a range, which only a function can take`;
  }
  return undefined;
}

/** Parses with Prometheus's own grammar. It never throws. */
export function parseQuery(query: string): Parsed {
  if (query.length > MAX_QUERY_LENGTH) return { error: `is over ${MAX_QUERY_LENGTH} characters`, isTooLarge: true };
  if ((query.replace(/"[^"]*"|'[^']*'|#.*/g, "").match(/[-+*/%^(,]/g)?.length ?? 0) > MAX_OPERATORS) {
    return { error: `has over ${MAX_OPERATORS} operators, brackets and commas`, isTooLarge: true };
  }
  try {
    const expr = buildTree(query, strictParser.parse(query).topNode);
    const error = typeError(expr);
    return error ? { error, isTooLarge: false } : { expr };
  } catch (error) {
    if (error instanceof RangeError) return { error: error.message, isTooLarge: true };
    if (!(error instanceof SyntaxError)) throw error;
    const rest = query.slice(Number(/\d+/.exec(error.message)?.[0])).trim();
    return { error: `does not parse at ${rest ? JSON.stringify(rest.slice(0, 30)) : "its end"}`, isTooLarge: false };
  }
}
