import type { Seconds } from "../../series/time.ts";
import { type Expr, listNodes, parseQuery } from "../../target/promql/parse.ts";
import { selectorsIn } from "../../target/promql/shape.ts";
import { parseGoBoolean } from "../../target/value-readers.ts";
import type { Problem } from "../finding.ts";
import { classifyIntensive, countSeries, fillsEmpty, isLikelySeveral, rawCounterIn } from "../query-shape.ts";
import { type Check, forEachTrigger, isKeda, isPlaceholder } from "../subject.ts";
import { findCloudWatchTypos, findQueryTypos, findRetiredMetrics } from "../typos.ts";

const QUERY = ["metadata", "query"];
/** A rate needs two samples, and Prometheus Operator scrapes every 30 seconds unless told otherwise. */
const SCRAPE_INTERVAL: Seconds = 30;
/** VictoriaMetrics takes more than PromQL. */
const OTHER_DIALECT = /victoria|vm(select|single|auth)|:(8428|8481)\b/i;
const GRAFANA_VARIABLE = /\$\{?__\w+|\$[a-z]\w+/i;

/** `owner` is what the query belongs to, as in `trigger 1 (prometheus)`. */
export function syntaxProblems(query: string, owner: string, isPromql = true): Problem[] {
  const parsed = parseQuery(query);
  if (isPlaceholder(query) || (!parsed.expr && parsed.isTooLarge)) return [];
  const code = "invalid-query";
  const values = parsed.expr
    ? selectorsIn(parsed.expr).flatMap(({ matchers }) => matchers.map(({ value }) => value))
    : [query];
  const variable = GRAFANA_VARIABLE.exec(values.join(" "))?.[0];
  if (variable) {
    const message = `The query of ${owner} holds ${variable}, which only a dashboard fills in.`;
    return [{ code, severity: parsed.expr ? "warning" : "error", message, fix: "Write the value itself." }];
  }
  if (parsed.expr && parsed.expr.kind !== "range") return [];
  const message = `The query of ${owner} is not valid PromQL: it ${parsed.error ?? "gives a range, and not a value"}. Every read of it fails.`;
  return [{ code, severity: isPromql ? "error" : "info", message, fix: "Correct it, and try it in Prometheus." }];
}

export function seriesProblems(expr: Expr, owner: string, reader: string): Problem[] {
  const series = countSeries(expr);
  if (series === "one" || (series === "unsure" && !isLikelySeveral(expr))) return [];
  const isQuantile = listNodes(expr).some((node) => node.kind === "call" && node.name === "histogram_quantile");
  return [
    {
      code: "unsummed-query",
      severity: series === "per-pod" ? "error" : "warning",
      message:
        series === "per-pod"
          ? `The query of ${owner} gives one series a pod, which ${reader} rejects from the second replica on.`
          : `The query of ${owner} gives one series for each set of labels, and ${reader} rejects more than one.`,
      fix: isQuantile ? "Put sum by (le) (...) around the buckets' rate." : "Put sum() around it, with no by clause.",
    },
  ];
}

const checkQuery = forEachTrigger((trigger) => {
  const { type, title, metadata } = trigger;
  if (type !== "prometheus" || !metadata.query?.trim()) return [];
  const problems = syntaxProblems(metadata.query, title, !OTHER_DIALECT.test(metadata.serverAddress ?? ""));
  const expr = problems.length === 0 && trigger.expr;
  if (expr) problems.push(...seriesProblems(expr, title, "KEDA"), ...rangeProblems(expr, title));
  return problems.map((problem) => ({ ...problem, at: QUERY }));
});

function rangeProblems(expr: Expr, title: string): Problem[] {
  const counter = rawCounterIn(expr);
  if (counter) {
    const message = `The query of ${title} reads the counter ${counter} itself. That only grows, so the fleet follows all that has ever happened.`;
    return [{ code: "runaway-trigger", message, fix: `Use rate(${counter}[2m]).` }];
  }
  const isShort = (node: Expr): boolean =>
    node.kind === "call" &&
    /^(i?rate|increase)$/.test(node.name) &&
    node.args.some((arg) => arg.kind === "range" && arg.window <= SCRAPE_INTERVAL);
  if (!listNodes(expr).some(isShort)) return [];
  const message = `The query of ${title} takes a rate over ${SCRAPE_INTERVAL}s or less. It is empty unless two scrapes fall within that.`;
  return [{ code: "empty-result-hidden", severity: "info", message, fix: "Make the range four scrape intervals." }];
}

const matchesNothing = forEachTrigger(({ type, title, metadata, expr, metrics }, { workload }) => {
  const { namespace = "", metricName: name = "", dimensionName = "", expression } = metadata;
  const dimensions = Object.fromEntries(dimensionName.split(";").map((each) => [each.trim(), ""]));
  const isCloudWatch = type === "aws-cloudwatch" && dimensionName && !expression;
  const typos = expr ? findQueryTypos(expr) : isCloudWatch ? findCloudWatchTypos({ namespace, name, dimensions }) : [];
  return [...typos, ...findRetiredMetrics(metrics, workload)].map(({ what, fix }) => ({
    code: "invalid-query",
    severity: "warning",
    message: `The query of ${title} matches nothing, as ${what}.`,
    fix,
    at: expr ? QUERY : ["metadata"],
  }));
});

/** KEDA ignores an empty result by default. That is a warning only if it disarms a fallback, and the owner did not ask for it. */
const emptyResultHidden = forEachTrigger((trigger, subject) => {
  const expr = isKeda(subject) && trigger.expr;
  // A latency has no value when there are no requests, so for it an empty result is normal.
  if (!expr || classifyIntensive(expr) === "latency") return [];
  const ignoresNull = parseGoBoolean(trigger.metadata.ignoreNullValues ?? "") ?? true;
  const steps = [ignoresNull && 'set ignoreNullValues: "false"', fillsEmpty(expr) && 'remove "or vector(...)"'].filter(
    Boolean,
  );
  if (steps.length === 0) return [];
  const { fallback } = subject.settings.scaling;
  return {
    code: "empty-result-hidden",
    severity: fallback && !(ignoresNull && trigger.metadata.ignoreNullValues) ? "warning" : "info",
    message:
      `An empty result of ${trigger.title} is read as no demand. If Prometheus stops scraping, or the metric is ` +
      `renamed, the fleet shrinks under load${fallback ? " and the fallback never starts" : ""}.`,
    fix: `If the series exists while the workload is idle, ${steps.join(" and ")}.`,
    at: QUERY,
  };
});

export const QUERY_CHECKS: readonly Check[] = [checkQuery, matchesNothing, emptyResultHidden];
