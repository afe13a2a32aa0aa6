// What KEDA's scalers refuse, or pass over, in a trigger's own fields.

import { parseGoBoolean } from "../../target/go-boolean.ts";
import { fieldOf } from "../../target/inventory.ts";
import { parseQuantity } from "../../target/quantity.ts";
import { DEFAULT_SCALING } from "../../target/scaling.ts";
import { rabbitProtocolOf, THRESHOLD_FIELDS } from "../../target/triggers/scalers.ts";
import { SQS_TRIGGER } from "../../target/triggers/sqs.ts";
import type { Path, Problem } from "../finding.ts";
import { BOOLEANS, REMOVALS, SCALERS, type ScalerFields, TRIGGER_TYPES } from "../keda/scalers.ts";
import { nearest, recalled } from "../spelling.ts";
import {
  type Check,
  forEachTrigger,
  isPlaceholder,
  isResource,
  onlyFor,
  type Subject,
  type WrittenTrigger,
} from "../subject.ts";
import { formulaOf } from "./formula.ts";

const OF_SPEC = ["minReplicaCount", "maxReplicaCount", "idleReplicaCount", "pollingInterval", "cooldownPeriod"];
const OF_TRIGGER = ["metricType", "authenticationRef", "useCachedMetrics"];
/** No scaler has more, and each unknown one takes a search for the name that was meant. */
const MAX_FIELDS = 50;
const RABBIT_MODES = [
  "QueueLength",
  "MessageRate",
  "DeliverGetRate",
  "PublishedToDeliveredRatio",
  "ExpectedQueueConsumptionTime",
];

const scalerOf = ({ type }: WrittenTrigger): ScalerFields | undefined => SCALERS.find((each) => each.type.test(type));
const removalsOf = ({ type, metadata }: WrittenTrigger): typeof REMOVALS =>
  REMOVALS.filter((each) => each.type.test(type) && (each.field === undefined || each.field in metadata));

function invalid({ title }: WrittenTrigger, at: Path, what: string, fix: string): Problem {
  return { code: "invalid-trigger", severity: "error", message: `KEDA cannot use ${title}: ${what}.`, fix, at };
}

const unknownType = forEachTrigger((trigger) => {
  const { type } = trigger;
  if (TRIGGER_TYPES.includes(type) || isPlaceholder(type) || removalsOf(trigger).length > 0) return [];
  const parts = type.toLowerCase().split(/[^a-z]+/);
  const intended =
    recalled(type, TRIGGER_TYPES) ??
    TRIGGER_TYPES.find((known) => parts.includes(known)) ??
    TRIGGER_TYPES.find((known) => parts.every((part) => known.split("-").includes(part)));
  return [
    {
      code: "unknown-trigger",
      // A newer KEDA may have more.
      severity: intended ? "error" : "warning",
      message: `KEDA 2.20 has no trigger type ${JSON.stringify(type)}. It starts none of the triggers, so nothing scales.`,
      fix: intended
        ? `Did you mean ${intended}?`
        : `Choose one of KEDA's scalers. The nearest is ${nearest(type, TRIGGER_TYPES)}.`,
      at: ["type"],
    },
  ];
});

const removed = forEachTrigger((trigger) =>
  removalsOf(trigger).map(({ field, release, fix }) => ({
    code: "removed-field",
    severity: "error",
    message: `KEDA ${release} removed ${field ? `metadata.${field} of ` : ""}${trigger.title}, so from that release it does not work as written.`,
    fix,
    at: field ? ["metadata", field] : ["type"],
  })),
);

function misplaced(field: string, { object }: Subject): { effect: string; fix: string } | undefined {
  const ofSpec = recalled(field, OF_SPEC);
  if (OF_TRIGGER.includes(field)) return { effect: "", fix: "Move it out of metadata, beside the trigger's type." };
  if (!ofSpec) return undefined;
  const isUnbounded = ofSpec === "maxReplicaCount" && fieldOf(object.spec, ofSpec) === undefined;
  const effect = isUnbounded ? `, so the maximum is ${DEFAULT_SCALING.maxReplicas}` : "";
  return { effect, fix: `Move it to spec.${ofSpec}, as a number.` };
}

function intendedField(field: string, scaler: ScalerFields | undefined): string | undefined {
  if (!scaler) return undefined;
  const known = [...scaler.thresholds, ...scaler.required, ...scaler.optional];
  const all = [...known, ...known.map((name) => `${name}FromEnv`)];
  if (all.includes(field)) return undefined;
  // People carry a threshold's name over from another scaler.
  if ([...THRESHOLD_FIELDS, "listLength", "target"].includes(field)) return scaler.thresholds[0];
  return field.startsWith("activation") ? known.find((name) => name.startsWith("activation")) : recalled(field, all);
}

const fieldsOf = ({ metadata }: WrittenTrigger): string[] => Object.keys(metadata).slice(0, MAX_FIELDS);

/** KEDA says nothing of a field that it does not know. An external scaler may take any. */
const ignoredFields = forEachTrigger((trigger, subject) =>
  fieldsOf(trigger).flatMap((field) => {
    if (trigger.type.startsWith("external") || removalsOf(trigger).some((each) => each.field === field)) return [];
    const intended = intendedField(field, scalerOf(trigger));
    const found = misplaced(field, subject) ?? (intended && { effect: "", fix: `Did you mean ${intended}?` });
    if (!found) return [];
    const message = `${field} is ignored inside the metadata of ${trigger.title}${found.effect}.`;
    return [{ code: "unknown-field", severity: "warning", message, fix: found.fix, at: ["metadata", field] }];
  }),
);

const missingFields = forEachTrigger((trigger, subject) => {
  const scaler = scalerOf(trigger);
  const hasAuthentication = fieldOf(subject.object.source, ...trigger.at, "authenticationRef") !== undefined;
  const isNeeded = (field: string): boolean =>
    scaler?.thresholds.includes(field)
      ? !formulaOf(subject) || isResource(trigger)
      : field === "query" || !hasAuthentication;
  return (scaler?.required ?? [])
    .filter((field) => isNeeded(field) && !trigger.metadata[field]?.trim() && !trigger.metadata[`${field}FromEnv`])
    .map((field) => invalid(trigger, ["metadata"], `its ${field} is missing`, `Set metadata.${field}.`));
});

/** What a field must be, if its text is not that. */
function expectedOf(field: string, text: string, trigger: WrittenTrigger, subject: Subject): string | undefined {
  const { type, metricType, metadata } = trigger;
  const unless = (isValid: unknown, expected: string): string | undefined => (isValid ? undefined : expected);
  if (BOOLEANS.includes(field)) return unless(parseGoBoolean(text) !== undefined, '"true" or "false"');
  if (/^activation(?!.*FromEnv$)/.test(field)) return unless(Number.isFinite(Number(text)), "a number");
  if (field === "serverAddress")
    return unless(
      /^https?:\/\/(?!.*\/api\/v1(\/|$))/.test(text),
      "a URL that begins with http:// or https://, and ends before /api/v1",
    );
  if (type === "rabbitmq" && field === "mode") {
    if (!RABBIT_MODES.includes(text)) return `one of ${RABBIT_MODES.join(", ")}`;
    return unless(
      text === "QueueLength" || !rabbitProtocolOf(metadata).startsWith("amqp"),
      "QueueLength, unless the protocol is http",
    );
  }
  if (!scalerOf(trigger)?.thresholds.includes(field)) return undefined;
  if (!isResource(trigger)) return unless(Number(text) > 0 || formulaOf(subject), "a plain number above 0");
  if ((metricType ?? metadata.type) === "AverageValue")
    return unless(parseQuantity(text), 'a quantity, such as "500m"');
  return unless(/^[1-9]\d*$/.test(text), 'a whole percent with no sign, such as "70"');
}

/** The service's own reading refuses bad values of an SQS trigger, and those of cron have their own checks. */
const badValues = forEachTrigger((trigger, subject) =>
  fieldsOf(trigger).flatMap((field) => {
    const text = trigger.metadata[field]?.trim();
    if (!text || isPlaceholder(text) || !scalerOf(trigger) || [SQS_TRIGGER, "cron"].includes(trigger.type)) return [];
    const expected = expectedOf(field, text, trigger, subject);
    // An address can hold a password.
    const what =
      field === "serverAddress" ? `its ${field} is not valid` : `its ${field} is ${JSON.stringify(text.slice(0, 60))}`;
    return expected ? [invalid(trigger, ["metadata", field], what, `Make it ${expected}.`)] : [];
  }),
);

const badOptions = forEachTrigger((trigger, { object, kind, triggers }) => {
  const { type, name, metricType, metadata } = trigger;
  if (!TRIGGER_TYPES.includes(type)) return [];
  const isCached = fieldOf(object.source, ...trigger.at, "useCachedMetrics") === true;
  const types = isResource(trigger) ? ["Utilization", "AverageValue"] : [undefined, "AverageValue", "Value"];
  const faults: [isFound: unknown, field: string, what: string, fix: string][] = [
    [
      isResource(trigger) && kind.name === "ScaledJob",
      "type",
      `a ScaledJob has no HPA to read ${type}`,
      "Remove the trigger.",
    ],
    [
      !types.includes(metricType) && !(isResource(trigger) && "type" in metadata),
      "metricType",
      `its metricType is ${metricType ?? "missing"}`,
      `Make it ${types.filter(Boolean).join(" or ")}.`,
    ],
    [
      isCached && (isResource(trigger) || type === "cron"),
      "useCachedMetrics",
      "it cannot cache its metric",
      "Remove useCachedMetrics.",
    ],
    [
      name && triggers.find((each) => each.name === name) !== trigger,
      "name",
      "an earlier trigger has its name",
      "Rename it.",
    ],
  ];
  return faults.filter(([isFound]) => isFound).map(([, field, what, fix]) => invalid(trigger, [field], what, fix));
});

export const TRIGGER_CHECKS: readonly Check[] = [
  unknownType,
  removed,
  ignoredFields,
  missingFields,
  badValues,
  badOptions,
].map((check) => onlyFor(["ScaledObject", "ScaledJob"], check));
