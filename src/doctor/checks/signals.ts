// Whether the triggers, taken together, can tell when the fleet must grow and when it may shrink.

import { parseGoBoolean } from "../../target/go-boolean.ts";
import { fieldOf } from "../../target/inventory.ts";
import { MODEL_SERVER, metricNamed } from "../../target/metrics/names.ts";
import { metricsIn, selectorsIn } from "../../target/promql/shape.ts";
import { rabbitProtocolOf } from "../../target/triggers/scalers.ts";
import { SQS_TRIGGER } from "../../target/triggers/sqs.ts";
import {
  type Check,
  forEachTrigger,
  isResource,
  limitFields,
  onlyFor,
  scalesToZero,
  severityBySize,
  type WrittenTrigger,
} from "../subject.ts";

const UTILISATION = /^(DCGM_|nv_(gpu|cpu)_|nvidia_|container_(cpu|memory|gpu)_)|gpu_util/i;
/** The routers of model servers use the same prefixes, and stay up. */
const ROUTER = /router|gateway|proxy|ingress|(^|[-_:])epp($|[-_])/i;

function metricsOf(trigger: WrittenTrigger): string[] {
  const { expr } = trigger;
  return expr ? metricsIn(expr) : trigger.adapted ? [trigger.adapted.name] : [];
}

function readsOnly(trigger: WrittenTrigger, test: (name: string) => boolean): boolean {
  const metrics = metricsOf(trigger);
  return isResource(trigger) || (metrics.length > 0 && metrics.every(test));
}

/** The values of the labels that say where a query's series come from. */
function originsOf(trigger: WrittenTrigger): string[] {
  const { expr } = trigger;
  return (expr ? selectorsIn(expr) : [])
    .flatMap(({ matchers }) => matchers)
    .filter(({ label, operator }) => /^(pod|app|job|service|container)$/.test(label) && operator.startsWith("="))
    .map(({ value }) => value.replace(/-?\.[*+]$/, ""));
}

const utilisationOnly: Check = (subject) => {
  const signals = subject.triggers.filter(({ type }) => type !== "cron");
  if (signals.length === 0 || !signals.every((each) => readsOnly(each, (name) => UTILISATION.test(name)))) return [];
  return [
    {
      code: "utilisation-only",
      severity: signals.every(isResource) ? severityBySize(subject) : "warning",
      message:
        "CPU, memory or GPU utilisation is the only signal. It reads the same for a busy replica as for one with a " +
        "long queue, so the fleet grows late and by too little.",
      fix: "Add a trigger on waiting work: the queue's length, vllm:num_requests_waiting or nv_inference_pending_request_count.",
      at: signals[0]?.at ?? [],
    },
  ];
};

const cannotWake: Check = (subject) => {
  const { triggers, scales, settings } = subject;
  const ofPods = (name: string): boolean =>
    (metricNamed(name)?.reads ?? "pods") === "pods" &&
    !ROUTER.test(name) &&
    (UTILISATION.test(name) || MODEL_SERVER.test(name));
  const isRouted = (trigger: WrittenTrigger): boolean =>
    originsOf(trigger).some((value) => value !== scales.name && ROUTER.test(value));
  const surely = (trigger: WrittenTrigger): boolean => readsOnly(trigger, ofPods) && !isRouted(trigger);
  // A gateway may carry the same labels as the pods, so a label is only a hint.
  const probably = (trigger: WrittenTrigger): boolean =>
    originsOf(trigger).includes(scales.name) &&
    readsOnly(
      trigger,
      (name) =>
        metricNamed(name)?.reads !== "queue" && !ROUTER.test(name) && !/^(envoy|istio|traefik|nginx|kong)_/.test(name),
    );
  if (triggers.length === 0 || !scalesToZero(subject) || !triggers.every((each) => surely(each) || probably(each)))
    return [];
  const isSure = triggers.every(surely);
  const { min } = limitFields(subject);
  return [
    {
      code: "cannot-wake",
      severity: isSure ? "error" : "warning",
      message:
        `The workload scales to 0, and every trigger ${isSure ? "reads" : "seems to read"} its own pods' metrics. ` +
        "At zero replicas there are none, so no request can ever wake it.",
      fix:
        `${settings.scaling.idleReplicas === 0 ? "Remove idleReplicaCount" : `Set ${min.name}: 1`}, ` +
        "or add a trigger on something outside the pods, such as a gateway or a queue.",
      at: min.at,
    },
  ];
};

function blindness(trigger: WrittenTrigger): [field: string, cause: string, fix: string] | undefined {
  const { type, metadata, read } = trigger;
  if (read.signal !== "waiting") return undefined;
  if (type === SQS_TRIGGER)
    return ["scaleOnInFlight", "scaleOnInFlight is false", 'Set scaleOnInFlight: "true", which is the default.'];
  if (metricsOf(trigger).some((name) => /^rabbitmq.*_ready$/.test(name))) {
    return ["query", "The query leaves out unacknowledged messages", "Read rabbitmq_queue_messages, which has both."];
  }
  if (type !== "rabbitmq") return undefined;
  if (rabbitProtocolOf(metadata).startsWith("amqp")) {
    return [
      "protocol",
      "AMQP leaves out unacknowledged messages",
      "Use protocol: http, with the management API as the host.",
    ];
  }
  // A host that is kept in a Secret may be either.
  if (!parseGoBoolean(metadata.excludeUnacknowledged ?? "")) return undefined;
  return ["excludeUnacknowledged", "excludeUnacknowledged is true", "Remove it."];
}

const inFlightIgnored = forEachTrigger((trigger, { triggers }) => {
  const found = blindness(trigger);
  if (!found || triggers.some(({ read }) => read.signal === "running")) return [];
  const [field, cause, fix] = found;
  const message = `${cause} on ${trigger.title}. Once every message is taken the queue looks empty, so busy replicas are removed in the middle of their work.`;
  return [{ code: "in-flight-ignored", severity: "warning", message, fix, at: ["metadata", field] }];
});

/** Most fleets do without one and come to no harm, so it is a warning only once a trigger has failed. */
const noFallback: Check = ({ object, triggers }) => {
  if (fieldOf(object.spec, "fallback") || triggers.every((each) => isResource(each) || each.type === "cron")) return [];
  const health = Object.values(Object(fieldOf(object.status, "health")));
  const isFailing = health.some((metric) => fieldOf(metric, "status") === "Failing");
  return [
    {
      code: "no-fallback",
      severity: isFailing ? "warning" : "info",
      message: `There is no fallback. While a trigger fails${isFailing ? ", as one does now," : ""} the fleet stays as it is, even at 0, whatever the demand.`,
      fix: "Add fallback: {failureThreshold: 3, replicas: N, behavior: currentReplicasIfHigher}, with N for a usual load.",
      at: ["spec"],
    },
  ];
};

const ineffectiveFallback: Check = ({ triggers, settings: { scaling } }) => {
  const { fallback, maxReplicas } = scaling;
  if (!fallback) return [];
  const problem = { code: "ineffective-fallback", at: ["spec", "fallback"] } as const;
  if (triggers.every(isResource)) {
    const message = "A fallback does not work for cpu and memory triggers, and there is no other.";
    return [
      {
        ...problem,
        severity: "warning",
        message,
        fix: "Remove it. KEDA's webhook may refuse the ScaledObject for it.",
      },
    ];
  }
  if (fallback.replicas <= maxReplicas || maxReplicas === 0) return [];
  const message = `The fallback asks for ${fallback.replicas} replicas, but the maximum of ${maxReplicas} still holds.`;
  return [{ ...problem, severity: "info", message, fix: "Lower fallback.replicas." }];
};

export const SIGNAL_CHECKS: readonly Check[] = [
  utilisationOnly,
  onlyFor(["ScaledObject", "InferenceService"], cannotWake),
  ...[inFlightIgnored, noFallback, ineffectiveFallback].map((check) => onlyFor(["ScaledObject"], check)),
];
