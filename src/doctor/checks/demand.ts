// Whether forewarm has arrivals to forecast, and a throughput to turn them into replicas.

import { PREFIX } from "../../target/annotations.ts";
import { PRESETS } from "../../target/metrics/presets.ts";
import { countsCompletions, type DemandSource, isInferred } from "../../target/metrics/source.ts";
import { parseQueue } from "../../target/metrics/sqs-queue.ts";
import { parseQuery } from "../../target/promql/parse.ts";
import { SQS_TRIGGER } from "../../target/triggers/sqs.ts";
import { isMetric } from "../../target/triggers/trigger.ts";
import { WORKLOAD_KINDS } from "../../target/workload.ts";
import { atAnnotation, type Problem } from "../finding.ts";
import { rawCounterIn } from "../query-shape.ts";
import { meant } from "../spelling.ts";
import type { Check, Subject } from "../subject.ts";
import { findCloudWatchTypos, findLabelTypos, findQueryTypos, servedName, type Typo } from "../typos.ts";
import { DEMAND } from "./annotations.ts";
import { seriesProblems, syntaxProblems } from "./queries.ts";

const AT = atAnnotation(DEMAND);

const unreadWork: Check = ({ object, annotations, triggers, demand, sqsTriggers }) => {
  // An annotation that is not valid has its own finding.
  if (demand || DEMAND in object.metadata.annotations) return [];
  const other = triggers.find(
    ({ type, metrics, read }) =>
      type !== SQS_TRIGGER && metrics.length === 0 && isMetric(read) && read.reads === "queue",
  );
  const fix = `Name the source of all arrivals in ${DEMAND}.`;
  if (sqsTriggers.length > 0) {
    if (!other || !annotations.mode) return [];
    const message = `Only the SQS queue is forecast. The work of ${other.title} is left out, so the floor is too low for it.`;
    return { code: "partial-demand", message, fix, at: other.at };
  }
  if (!other && !annotations.mode) return [];
  const message =
    "No trigger or pod shows a single model server, queue or topic to count arrivals on, so forewarm has nothing to forecast. Only holds move the floor.";
  return { code: "no-demand", severity: annotations.mode ? "warning" : "info", message, fix, at: other?.at ?? AT };
};

const throughputUnknown: Check = ({ object, annotations, demand, sqsTriggers, scales, kind }) => {
  const isAnnotated = `${PREFIX}throughput` in object.metadata.annotations;
  if (!annotations.mode || isAnnotated || !(demand || sqsTriggers.length > 0)) return [];
  const isWatched = kind.ownWorkload || meant(scales.kind, WORKLOAD_KINDS);
  if (isWatched && (!demand || countsCompletions(demand))) return [];
  const cause = isWatched ? "this source of demand, which does not count finished work" : `a ${scales.kind}`;
  return {
    code: "throughput-unknown",
    message: `Throughput cannot be measured for ${cause}. Without the annotation, no forecast ever sets a floor.`,
    fix: `Set ${PREFIX}throughput to the requests a second that one replica sustains. forewarm calibrate reads it from a load test.`,
    at: AT,
  };
};

function findTypos(demand: DemandSource, { workload, sqsTriggers }: Subject): Typo[] {
  if (demand.kind === "cloudwatch") return findCloudWatchTypos(demand.metric);
  if (demand.kind === "prometheus") {
    const { expr } = parseQuery(demand.query);
    return expr ? findQueryTypos(expr) : [];
  }
  if (demand.kind === "sqs") {
    const watched = sqsTriggers.flatMap(({ queueURL = "" }) => parseQueue(queueURL)?.name ?? []);
    const named = demand.queues.map(({ name }) => name);
    const intended = named.some((name) => watched.includes(name)) ? undefined : meant(named[0] ?? "", watched);
    return intended
      ? [{ what: `the trigger's queue is ${intended}, and not ${named[0]}`, fix: `Did you mean ${intended}?` }]
      : [];
  }
  const [served, named] = [demand.kind === "vllm" && servedName(workload), demand.labels.model_name];
  if (served && named && served !== named)
    return [{ what: `the container serves ${served}, and not ${named}`, fix: `Write model_name=${served}.` }];
  return findLabelTypos(PRESETS[demand.kind], Object.keys(demand.labels));
}

const matchesNothing: Check = (subject) =>
  (subject.demand && !isInferred(subject.demand) ? findTypos(subject.demand, subject) : []).map(({ what, fix }) => ({
    code: "demand-matches-nothing",
    message: `${DEMAND} matches nothing, as ${what}. That gives no error: forewarm waits for history for ever.`,
    fix,
    at: AT,
  }));

function notArrivals(what: string, fix: string): Problem {
  return { code: "no-demand", message: `${DEMAND} must give arrivals, but reads ${what}.`, fix, at: AT };
}

const badSource: Check = ({ demand }) => {
  if (demand?.kind === "cloudwatch" && /^ApproximateNumberOf/.test(demand.metric.name))
    return notArrivals("a queue's depth, which more replicas lower", "Use NumberOfMessagesSent.");
  if (demand?.kind !== "prometheus") return [];
  const { expr } = parseQuery(demand.query);
  const syntax = syntaxProblems(demand.query, DEMAND);
  const isValid = expr && syntax.length === 0;
  const counter = isValid && rawCounterIn(expr);
  if (counter) return notArrivals(`the counter ${counter} itself`, `Use rate(${counter}[2m]).`);
  return (isValid ? seriesProblems(expr, DEMAND, "forewarm") : syntax).map((problem) => ({ ...problem, at: AT }));
};

export const DEMAND_CHECKS: readonly Check[] = [unreadWork, throughputUnknown, matchesNothing, badSource];
