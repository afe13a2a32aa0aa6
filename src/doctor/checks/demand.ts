// Whether forewarm has arrivals to forecast, and a throughput to turn them into replicas.

import { PREFIX } from "../../target/annotations.ts";
import { PRESETS } from "../../target/metrics/presets.ts";
import { countsCompletions, type DemandSource, isInferred } from "../../target/metrics/source.ts";
import { parseQueue } from "../../target/metrics/sqs-queue.ts";
import { parseQuery } from "../../target/promql/parse.ts";
import { SQS_TRIGGER } from "../../target/triggers/sqs.ts";
import { WORKLOAD_KINDS } from "../../target/workload.ts";
import { atAnnotation, type Problem } from "../finding.ts";
import { meant } from "../spelling.ts";
import type { Check, Subject, WrittenTrigger } from "../subject.ts";
import { findCloudWatchTypos, findLabelTypos, findQueryTypos, servedName, type Typo } from "../typos.ts";
import { rawCounterIn, seriesProblems, syntaxProblems } from "./queries.ts";

const DEMAND = `${PREFIX}demand`;
const AT = atAnnotation(DEMAND);
const BROKER = /queue|kafka|rabbit|redis|stream|pubsub|servicebus|eventhub|pulsar|mq$|nsq|beanstalk|tasks|temporal/;

/** The `demand` annotation for a broker that has a preset. */
function suggestDemand(triggerType: string): string | undefined {
  const [kind, preset] =
    Object.entries(PRESETS).find(([name]) => name.split("-").every((word) => triggerType.includes(word))) ?? [];
  return preset?.needs && `${kind}:main{${preset.needs.map((label) => `${label}=NAME`)}}`;
}

const isSqs = ({ type }: WrittenTrigger): boolean => type === SQS_TRIGGER;
const isOtherBroker = (trigger: WrittenTrigger): boolean => BROKER.test(trigger.type) && !isSqs(trigger);

const unreadWork: Check = ({ object, annotations, triggers, demand }) => {
  // An annotation that is not valid has its own finding.
  if (demand || DEMAND in object.metadata.annotations) return [];
  const other = triggers.find(isOtherBroker);
  const isOptedIn = annotations.mode !== undefined;
  const preset = triggers.some(isSqs) ? undefined : suggestDemand(other?.type ?? "");
  const fix = `Name the source of all arrivals in ${DEMAND}${preset ? `, as in ${preset}` : ""}.`;
  if (triggers.some(isSqs)) {
    if (!other || !isOptedIn) return [];
    const message = `Only the SQS queue is forecast. The work of ${other.title} is left out, so the floor is too low for it.`;
    return { code: "partial-demand", message, fix, at: other.at };
  }
  const at = ["metadata", "annotations"];
  if (isOptedIn) {
    const message =
      "No trigger or pod shows a single model server, queue or topic to count arrivals on, so forewarm has nothing to forecast. Only holds move the floor.";
    return { code: "no-demand", message, fix, at };
  }
  if (!other) return [];
  const message = `To pre-warm this workload, forewarm would need ${DEMAND}: it cannot count the arrivals of ${other.title} by itself.`;
  return { code: "no-demand", severity: "info", message, fix, at: other.at };
};

const throughputUnknown: Check = ({ annotations, demand, triggers, settings, scales, kind }) => {
  if (annotations.mode === undefined || settings.throughput !== undefined || !(demand || triggers.some(isSqs)))
    return [];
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

function findTypos(demand: DemandSource, { scaled, triggers }: Subject): Typo[] {
  if (demand.kind === "cloudwatch") return findCloudWatchTypos(demand.metric);
  if (demand.kind === "prometheus") {
    const { expr } = parseQuery(demand.query);
    return expr ? findQueryTypos(expr) : [];
  }
  if (demand.kind === "sqs") {
    const watched = triggers.filter(isSqs).flatMap(({ metadata }) => parseQueue(metadata.queueURL ?? "")?.name ?? []);
    const named = demand.queues.map(({ name }) => name);
    const intended = named.some((name) => watched.includes(name)) ? undefined : meant(named[0] ?? "", watched);
    return intended
      ? [{ what: `the trigger's queue is ${intended}, and not ${named[0]}`, fix: `Did you mean ${intended}?` }]
      : [];
  }
  const [served, named] = [demand.kind === "vllm" && servedName(scaled), demand.labels.model_name];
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
