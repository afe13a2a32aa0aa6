// What the HPA's arithmetic makes of a trigger's value, its threshold and its metric type.

import { formatDuration } from "../../series/duration.ts";
import { restingMinimum } from "../../target/minimum.ts";
import { isMetric } from "../../target/triggers/trigger.ts";
import type { Problem } from "../finding.ts";
import { classifyIntensive, classifyName, type Intensive, isSumOfSeries } from "../query-shape.ts";
import {
  type Check,
  forEachTrigger,
  isKeda,
  isResource,
  scalesToZero,
  severityBySize,
  type WrittenTrigger,
} from "../subject.ts";

function findIntensive({ metadata, read, expr, metrics }: WrittenTrigger): Intensive | undefined {
  const shape = expr && classifyIntensive(expr);
  if (expr && shape !== "age" && isSumOfSeries(expr)) return undefined;
  const { metricStat, metricName = "", mode = "", query = "" } = metadata;
  const isTotal = !expr && (metricStat === "Sum" || query.startsWith("sum:"));
  // Datadog's query may do arithmetic, so that it has no one metric. Its first is taken.
  const names = expr ? metrics : [...metrics, metricName, mode, /^\w+:[\w.]+/.exec(query)?.[0] ?? ""];
  const named = isTotal ? undefined : names.map(classifyName).find(Boolean);
  return shape ?? named ?? (read.signal === "latency" ? "latency" : undefined);
}

const NOUNS: Record<Intensive, string> = { latency: "latency", age: "age", ratio: "ratio", mean: "value for one pod" };

const averaged = forEachTrigger((trigger, subject) => {
  const isDivided = trigger.metricType !== "Value" && !isResource(trigger) && subject.kind.name !== "ScaledJob";
  const kind = isDivided && !subject.formula && findIntensive(trigger);
  if (!kind) return [];
  const useValue = isKeda(subject) ? "Set metricType: Value on the trigger" : "Give the metric a target of type Value";
  const total = "Scale on a total, such as the sum() of the pods' values";
  return {
    code: kind === "latency" ? "latency-averaged" : "value-averaged",
    severity: "warning",
    message:
      `The ${NOUNS[kind]} of ${trigger.title} is no total, but under AverageValue it is divided by the replicas again. ` +
      "With 10 replicas it adds one only at 10 times the threshold.",
    // KServe passes no metric type on.
    fix: `${subject.kind.name === "InferenceService" ? total : useValue}.`,
    at: ["metricType"],
  };
});

/** `Value` multiplies the replicas by the value over the threshold, and so needs a value that more replicas lower. */
const multiplied = forEachTrigger(({ title, read }, subject) => {
  if (!isMetric(read) || read.metricType !== "Value" || subject.formula || subject.kind.name === "ScaledJob") return [];
  const { serviceTime = 0 } = subject.settings;
  const runaway = (what: string, fix: string, field: string): Problem => {
    const message = `${what}. More replicas do not lower it, so under Value the fleet grows to its maximum and stays.`;
    return { code: "runaway-trigger", message, fix, at: [field] };
  };
  if (read.aggregation === "sum" && read.signal !== "waiting" && (read.signal !== "latency" || read.reads === "pods")) {
    return runaway(
      `The value of ${title} is a total for the whole fleet`,
      "Use AverageValue, with the threshold for one replica.",
      "metricType",
    );
  }
  if (read.signal !== "latency" || !read.includesService || serviceTime < read.threshold) return [];
  const what = `The latency of ${title} includes the service time of ${formatDuration(serviceTime)}, which alone reaches its threshold`;
  return runaway(what, "Watch the time in the queue instead, or raise the threshold.", "metadata");
});

/** A threshold of 1% or less was probably written as a share, for a metric that is a percent. */
const LEAST_SHARE = 0.01;

const wrongScale = forEachTrigger(({ title, read, metadata }, subject) => {
  if (read.signal !== "utilization" || subject.formula) return [];
  const { threshold, unit, field } = read;
  if (threshold > LEAST_SHARE && threshold < 1) return [];
  const range = `The value of ${title} for one pod runs from 0 to ${Number((1 / unit).toPrecision(6))}, and its ${field} is ${metadata[field]}`;
  const [code, effect] =
    threshold >= 1
      ? (["unreachable-threshold", "so it never adds a replica"] as const)
      : (["runaway-trigger", "so any load takes the fleet to its maximum"] as const);
  const fix = `Give ${field} on that scale, as in "${Number((0.7 / unit).toPrecision(6))}".`;
  return { code, message: `${range}, ${effect}.`, fix, at: ["metadata", field] };
});

/** An activation threshold above the threshold is a warning, because its owner probably expects it to delay scaling. */
const deadActivation = forEachTrigger(({ title, metadata, read }, subject) => {
  const field = Object.keys(metadata).find((each) => each.startsWith("activation") && Number(metadata[each]) > 0);
  if (!field || scalesToZero(subject) || subject.kind.name !== "ScaledObject") return [];
  return {
    code: "dead-activation-threshold",
    severity: isMetric(read) && read.activation > read.threshold ? "warning" : "info",
    message: `${field} of ${title} has no effect: it only decides between 0 and 1 replicas, and the minimum is ${restingMinimum(subject)}. The HPA acts on smaller values too.`,
    fix: `Remove ${field}. To scale out later, raise the trigger's threshold.`,
    at: ["metadata", field],
  };
});

/** KEDA wakes a workload only above the activation threshold. A trigger on a schedule or a rate may wake it sooner. */
const strandedWork = forEachTrigger(({ title, read }, subject) => {
  const isBacklog = (read.signal === "waiting" || read.signal === "inside") && read.reads !== "pods";
  const mayWake = subject.triggers.some(
    (each) => /cron|arrivals/.test(each.read.signal) || (each.read.signal === "unknown" && !isResource(each)),
  );
  if (!isBacklog || read.activation < 1 || !scalesToZero(subject) || mayWake || subject.formula) return [];
  const field = read.activationField ?? read.field;
  return {
    code: "stranded-work",
    severity: read.activation > read.threshold ? "warning" : severityBySize(subject),
    message: `At 0 replicas, ${title} starts none until over ${read.activation} messages wait, which is its activation threshold. A lone message can wait for ever.`,
    fix: `Set ${field}: "${read.activationField ? 0 : 1}", or add a cron trigger that drains the queue.`,
    at: ["metadata", field],
  };
});

export const THRESHOLD_CHECKS: readonly Check[] = [averaged, multiplied, wrongScale, deadActivation, strandedWork];
