// What KEDA's scalers refuse, or pass over, in a trigger's own fields.

import { getField } from "../../target/inventory.ts";
import { parseQuantity } from "../../target/quantity.ts";
import { DEFAULT_SCALING } from "../../target/scaling.ts";
import { readRabbitProtocol, THRESHOLD_FIELDS, words } from "../../target/triggers/scalers.ts";
import { isMetric } from "../../target/triggers/trigger.ts";
import { parseGoBoolean } from "../../target/value-readers.ts";
import type { Path, Problem } from "../finding.ts";
import { BOOLEANS, CHOICES, listKnownFields, REMOVALS, TRIGGER_TYPES } from "../keda/scalers.ts";
import { meant, recalled } from "../spelling.ts";
import { type Check, forEachTrigger, isResource, onlyFor, type Subject, type WrittenTrigger } from "../subject.ts";

const OF_SPEC = ["minReplicaCount", "maxReplicaCount", "idleReplicaCount", "pollingInterval", "cooldownPeriod"];
const OF_TRIGGER = ["metricType", "authenticationRef", "useCachedMetrics"];
/** No scaler has more, and each unknown one takes a search for the name that was meant. */
const MAX_FIELDS = 50;
/** CloudWatch's percentiles and trimmed statistics, as in p95 or TM(10%:90%). */
const EXTENDED_STATISTIC = /^(p|tm|wm|tc|ts|pr)[\d(]/i;

const findRemovals = ({ type, metadata }: WrittenTrigger): typeof REMOVALS =>
  REMOVALS.filter((each) => each.type.test(type) && (each.field === undefined || each.field in metadata));

function invalid({ title }: WrittenTrigger, at: Path, what: string, fix: string): Problem {
  return { code: "invalid-trigger", message: `KEDA cannot use ${title}: ${what}.`, fix, at };
}

const unknownType = forEachTrigger((trigger) => {
  const { type } = trigger;
  if (TRIGGER_TYPES.includes(type) || findRemovals(trigger).length > 0) return [];
  const parts = type.toLowerCase().split(/[^a-z]+/);
  const intended =
    recalled(type, TRIGGER_TYPES) ??
    TRIGGER_TYPES.find((known) => parts.includes(known)) ??
    TRIGGER_TYPES.find((known) => parts.every((part) => known.split("-").includes(part)));
  return {
    code: "unknown-trigger",
    // A newer KEDA may have more.
    severity: intended ? "error" : "warning",
    message: `KEDA 2.20 has no trigger type ${JSON.stringify(type)}. It starts none of the triggers, so nothing scales.`,
    fix: intended ? `Did you mean ${intended}?` : "Choose one of KEDA's scalers.",
    at: ["type"],
  };
});

const removed = forEachTrigger((trigger) =>
  findRemovals(trigger).map(({ field, release, fix }) => ({
    code: "removed-field",
    message: `KEDA ${release} removed ${field ? `metadata.${field} of ` : ""}${trigger.title}, so from that release it does not work as written.`,
    fix,
    at: field ? ["metadata", field] : ["type"],
  })),
);

function misplaced(field: string, { object }: Subject): { effect: string; fix: string } | undefined {
  const ofSpec = recalled(field, OF_SPEC);
  if (OF_TRIGGER.includes(field)) return { effect: "", fix: "Move it out of metadata, beside the trigger's type." };
  if (!ofSpec) return undefined;
  const isUnbounded = ofSpec === "maxReplicaCount" && getField(object.spec, ofSpec) === undefined;
  const effect = isUnbounded ? `, so the maximum is ${DEFAULT_SCALING.maxReplicas}` : "";
  return { effect, fix: `Move it to spec.${ofSpec}, as a number.` };
}

function intendedField(field: string, type: string): string | undefined {
  const scaler = listKnownFields(type);
  const known = [...scaler.thresholds, ...scaler.required, ...scaler.optional];
  const all = [...known, ...known.map((name) => `${name}FromEnv`)];
  if (all.includes(field)) return undefined;
  // People carry a threshold's name over from another scaler.
  if ([...THRESHOLD_FIELDS, "target"].includes(field)) return scaler.thresholds[0];
  if (scaler.optional.length === 0) return field.startsWith("activation") ? undefined : meant(field, known);
  return field.startsWith("activation") ? known.find((name) => name.startsWith("activation")) : recalled(field, all);
}

const listFields = ({ metadata }: WrittenTrigger): string[] => Object.keys(metadata).slice(0, MAX_FIELDS);

/** KEDA says nothing of a field that it does not know. An external scaler may take any. */
const ignoredFields = forEachTrigger((trigger, subject) =>
  listFields(trigger).flatMap((field) => {
    if (trigger.type.startsWith("external") || findRemovals(trigger).some((each) => each.field === field)) return [];
    const intended = intendedField(field, trigger.type);
    const found = misplaced(field, subject) ?? (intended && { effect: "", fix: `Did you mean ${intended}?` });
    if (!found) return [];
    const message = `${field} is ignored inside the metadata of ${trigger.title}${found.effect}.`;
    return { code: "unknown-field", message, fix: found.fix, at: ["metadata", field] };
  }),
);

const missingFields = forEachTrigger((trigger, subject) => {
  const scaler = listKnownFields(trigger.type);
  const hasAuthentication = trigger.authenticationRef !== undefined;
  // A formula replaces the thresholds. A TriggerAuthentication may give any other field but a query.
  const isNeeded = (field: string): boolean =>
    scaler.thresholds.includes(field)
      ? !subject.formula || isResource(trigger)
      : field === "query" || !hasAuthentication;
  return scaler.required
    .filter((field) => isNeeded(field) && !trigger.metadata[field]?.trim() && !trigger.metadata[`${field}FromEnv`])
    .map((field) => invalid(trigger, ["metadata"], `its ${field} is missing`, `Set metadata.${field}.`));
});

/** What a field must be, if its text is not that. */
function describeExpected(field: string, text: string, trigger: WrittenTrigger, subject: Subject): string | undefined {
  const { type, metricType, metadata } = trigger;
  const unless = (isValid: unknown, expected: string): string | undefined => (isValid ? undefined : expected);
  if (BOOLEANS.includes(field)) return unless(parseGoBoolean(text) !== undefined, '"true" or "false"');
  if (/^activation(?!.*FromEnv$)/.test(field) && !isResource(trigger))
    return unless(Number.isFinite(Number(text)), "a number");
  if (field === "serverAddress" && type === "prometheus")
    return unless(
      /^https?:\/\/(?!.*\/api\/v1(\/|$))/.test(text),
      "a URL that begins with http:// or https://, and ends before /api/v1",
    );
  const choices = words(CHOICES.find(([pattern]) => pattern.test(`${type}.${field}`))?.[1] ?? "");
  const isChoice = (each: string): boolean => choices.includes(each.trim()) || EXTENDED_STATISTIC.test(each);
  if (choices.length > 0 && !text.split(",").every(isChoice)) return `one of ${choices.join(", ")}`;
  if (type === "rabbitmq" && field === "mode" && readRabbitProtocol(metadata).startsWith("amqp"))
    return unless(text === "QueueLength", "QueueLength, unless the protocol is http");
  // Solace takes 0 for a target that is not in use.
  if (!listKnownFields(trigger.type).thresholds.includes(field) || type === "solace-event-queue") return undefined;
  if (!isResource(trigger))
    return unless(
      Number(text) > 0 || subject.formula || (isMetric(trigger.read) && trigger.read.field !== field),
      "a plain number above 0",
    );
  if ((metricType ?? metadata.type) === "AverageValue")
    return unless(parseQuantity(text), 'a quantity, such as "500m"');
  return unless(/^[1-9]\d*$/.test(text), 'a whole percent with no sign, such as "70"');
}

/** An external scaler may take any value, and cron has its own checks. */
const badValues = forEachTrigger((trigger, subject) =>
  listFields(trigger).flatMap((field) => {
    const text = trigger.metadata[field]?.trim();
    if (!text || /^(external|cron)/.test(trigger.type)) return [];
    const expected = describeExpected(field, text, trigger, subject);
    // An address can hold a password.
    const what =
      field === "serverAddress" ? `its ${field} is not valid` : `its ${field} is ${JSON.stringify(text.slice(0, 60))}`;
    return expected ? [invalid(trigger, ["metadata", field], what, `Make it ${expected}.`)] : [];
  }),
);

const badOptions = forEachTrigger((trigger, { kind, triggers }) => {
  const { type, name, metricType, metadata, useCachedMetrics } = trigger;
  if (!TRIGGER_TYPES.includes(type)) return [];
  const types = isResource(trigger) ? ["Utilization", "AverageValue"] : ["AverageValue", "Value"];
  // The old metadata.type of cpu and memory has a finding of its own.
  const hasValidType = metricType ? types.includes(metricType) : !isResource(trigger) || "type" in metadata;
  const mayCache = !isResource(trigger) && type !== "cron";
  const firstOfName = triggers.find((each) => each.name === name);
  const faults: [isFound: unknown, field: string, what: string, fix: string][] = [
    [isResource(trigger) && kind.name === "ScaledJob", "type", `a ScaledJob has no HPA to read ${type}`, "Remove it."],
    [!hasValidType, "metricType", `its metricType is ${metricType ?? "missing"}`, `Make it ${types.join(" or ")}.`],
    [useCachedMetrics === true && !mayCache, "useCachedMetrics", "it cannot cache", "Remove useCachedMetrics."],
    [name && firstOfName !== trigger, "name", "an earlier trigger has its name", "Rename it."],
  ];
  return faults.filter(([isFound]) => isFound).map(([, field, what, fix]) => invalid(trigger, [field], what, fix));
});

export const TRIGGER_CHECKS: readonly Check[] = [
  onlyFor(["ScaledObject", "ScaledJob"], unknownType, removed, ignoredFields, missingFields, badValues, badOptions),
];
