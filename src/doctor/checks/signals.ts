// Whether the triggers, taken together, can tell when the fleet must grow and when it may shrink.

import { parseGoBoolean } from "../../target/go-boolean.ts";
import { getField } from "../../target/inventory.ts";
import { endsWithPods, HARDWARE_USAGE, outlivesPods, ROUTER } from "../../target/metrics/names.ts";
import { selectorsIn } from "../../target/promql/shape.ts";
import { readRabbitProtocol } from "../../target/triggers/scalers.ts";
import { SQS_TRIGGER } from "../../target/triggers/sqs.ts";
import {
  type Check,
  forEachTrigger,
  isResource,
  onlyFor,
  scalesToZero,
  severityBySize,
  type WrittenTrigger,
} from "../subject.ts";

function readsOnly(trigger: WrittenTrigger, test: (name: string) => boolean): boolean {
  return isResource(trigger) || (trigger.metrics.length > 0 && trigger.metrics.every(test));
}

/** The values of the labels that say where a query's series come from. */
function listOrigins({ expr }: WrittenTrigger): string[] {
  return (expr ? selectorsIn(expr) : [])
    .flatMap(({ matchers }) => matchers)
    .filter(({ label, operator }) => /^(pod|app|job|service|container)$/.test(label) && operator.startsWith("="))
    .map(({ value }) => value.replace(/-?\.[*+]$/, ""));
}

const utilisationOnly: Check = (subject) => {
  const signals = subject.triggers.filter(({ type }) => type !== "cron");
  if (signals.length === 0 || !signals.every((each) => readsOnly(each, (name) => HARDWARE_USAGE.test(name)))) return [];
  return {
    code: "utilisation-only",
    severity: signals.every(isResource) ? severityBySize(subject) : "warning",
    message:
      "CPU, memory or GPU utilisation is the only signal. It reads the same for a busy replica as for one with a " +
      "long queue, so the fleet grows late and by too little.",
    fix: "Add a trigger on waiting work: the queue's length, vllm:num_requests_waiting or nv_inference_pending_request_count.",
    at: signals[0]?.at ?? [],
  };
};

const cannotWake: Check = (subject) => {
  const { triggers, scales, settings } = subject;
  const isRouted = (trigger: WrittenTrigger): boolean =>
    listOrigins(trigger).some((value) => value !== scales.name && ROUTER.test(value));
  const surely = (trigger: WrittenTrigger): boolean => readsOnly(trigger, endsWithPods) && !isRouted(trigger);
  // A gateway may carry the same labels as the pods, so a label is only a hint.
  const probably = (trigger: WrittenTrigger): boolean =>
    listOrigins(trigger).includes(scales.name) && readsOnly(trigger, (name) => !outlivesPods(name));
  if (triggers.length === 0 || !scalesToZero(subject) || !triggers.every((each) => surely(each) || probably(each)))
    return [];
  const isSure = triggers.every(surely);
  const { min } = subject.limits;
  return {
    code: "cannot-wake",
    severity: isSure ? "error" : "warning",
    message:
      `The workload scales to 0, and every trigger ${isSure ? "reads" : "seems to read"} its own pods' metrics. ` +
      "At zero replicas there are none, so no request can ever wake it.",
    fix:
      `${settings.scaling.idleReplicas === 0 ? "Remove idleReplicaCount" : `Set ${min.name}: 1`}, ` +
      "or add a trigger on something outside the pods, such as a gateway or a queue.",
    at: min.at,
  };
};

/** The ways in which a trigger on a queue leaves out the messages in flight. The first that applies is reported. */
const IN_FLIGHT_OMISSIONS: { applies(trigger: WrittenTrigger): unknown; field: string; cause: string; fix: string }[] =
  [
    {
      applies: ({ type }) => type === SQS_TRIGGER,
      field: "scaleOnInFlight",
      cause: "scaleOnInFlight is false",
      fix: 'Set scaleOnInFlight: "true", which is the default.',
    },
    {
      applies: ({ metrics }) => metrics.some((name) => /^rabbitmq.*_ready$/.test(name)),
      field: "query",
      cause: "The query leaves out unacknowledged messages",
      fix: "Read rabbitmq_queue_messages, which has both.",
    },
    {
      applies: ({ type, metadata }) => type === "rabbitmq" && readRabbitProtocol(metadata).startsWith("amqp"),
      field: "protocol",
      cause: "AMQP leaves out unacknowledged messages",
      fix: "Use protocol: http, with the management API as the host.",
    },
    {
      // A host that is kept in a Secret may use either protocol, so only this field tells.
      applies: ({ type, metadata }) => type === "rabbitmq" && parseGoBoolean(metadata.excludeUnacknowledged ?? ""),
      field: "excludeUnacknowledged",
      cause: "excludeUnacknowledged is true",
      fix: "Remove it.",
    },
  ];

const inFlightIgnored = forEachTrigger((trigger, { triggers }) => {
  const found = trigger.read.signal === "waiting" && IN_FLIGHT_OMISSIONS.find(({ applies }) => applies(trigger));
  if (!found || triggers.some(({ read }) => read.signal === "running")) return [];
  const message = `${found.cause} on ${trigger.title}. Once every message is taken the queue looks empty, so busy replicas are removed in the middle of their work.`;
  return { code: "in-flight-ignored", message, fix: found.fix, at: ["metadata", found.field] };
});

/** Most fleets do without one and come to no harm, so it is a warning only once a trigger has failed. */
const noFallback: Check = ({ object, triggers }) => {
  if (getField(object.spec, "fallback") || triggers.every((each) => isResource(each) || each.type === "cron"))
    return [];
  const health = Object.values(Object(getField(object.status, "health")));
  const isFailing = health.some((metric) => getField(metric, "status") === "Failing");
  return {
    code: "no-fallback",
    severity: isFailing ? "warning" : "info",
    message: `There is no fallback. While a trigger fails${isFailing ? ", as one does now," : ""} the fleet stays as it is, even at 0, whatever the demand.`,
    fix: "Add fallback: {failureThreshold: 3, replicas: N, behavior: currentReplicasIfHigher}, with N for a usual load.",
    at: ["spec"],
  };
};

const ineffectiveFallback: Check = ({ triggers, settings: { scaling } }) => {
  const { fallback, maxReplicas } = scaling;
  if (!fallback) return [];
  const problem = { code: "ineffective-fallback", at: ["spec", "fallback"] } as const;
  if (triggers.every(isResource)) {
    const message = "A fallback does not work for cpu and memory triggers, and there is no other.";
    const fix = "Remove it. KEDA's webhook may refuse the ScaledObject for it.";
    return { ...problem, severity: "warning", message, fix };
  }
  if (fallback.replicas <= maxReplicas || maxReplicas === 0) return [];
  const message = `The fallback asks for ${fallback.replicas} replicas, but the maximum of ${maxReplicas} still holds.`;
  return { ...problem, message, fix: "Lower fallback.replicas." };
};

export const SIGNAL_CHECKS: readonly Check[] = [
  utilisationOnly,
  onlyFor(["ScaledObject", "InferenceService"], cannotWake),
  onlyFor(["ScaledObject"], inFlightIgnored, noFallback, ineffectiveFallback),
];
