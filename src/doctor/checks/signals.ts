// Whether the triggers, taken together, can tell when the fleet must grow and when it may shrink.

import { getField } from "../../target/inventory.ts";
import { endsWithPods, HARDWARE_USAGE, outlivesPods, ROUTER } from "../../target/metrics/names.ts";
import { selectorsIn } from "../../target/promql/shape.ts";
import { isMetric } from "../../target/triggers/trigger.ts";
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

/** A queue has no message in flight or delivered while it has no consumer. */
const countsTaken = ({ read }: WrittenTrigger): boolean =>
  (read.signal === "running" || read.signal === "completions") && read.reads === "queue";

const cannotWake: Check = (subject) => {
  const { triggers, scales, settings } = subject;
  const isRouted = (trigger: WrittenTrigger): boolean =>
    listOrigins(trigger).some((value) => value !== scales.name && ROUTER.test(value));
  const surely = (trigger: WrittenTrigger): boolean =>
    countsTaken(trigger) || (readsOnly(trigger, endsWithPods) && !isRouted(trigger));
  // A gateway may carry the same labels as the pods, so a label is only a hint.
  const probably = (trigger: WrittenTrigger): boolean =>
    listOrigins(trigger).includes(scales.name) && readsOnly(trigger, (name) => !outlivesPods(name));
  if (triggers.length === 0 || !scalesToZero(subject) || !triggers.every((each) => surely(each) || probably(each)))
    return [];
  const isSure = triggers.every(surely);
  const { min } = subject.limits;
  const taken = triggers.find(countsTaken);
  const what = taken ? "only work that a replica has already taken" : "its own pods' metrics";
  const other = taken?.type.endsWith("streams")
    ? "lagCount"
    : "something outside the pods, such as a gateway or the messages that wait";
  return {
    code: "cannot-wake",
    severity: isSure ? "error" : "warning",
    message:
      `The workload scales to 0, and every trigger ${isSure ? "reads" : "seems to read"} ${what}. ` +
      "At zero replicas there are none, so no request can ever wake it.",
    fix:
      `${settings.scaling.idleReplicas === 0 ? "Remove idleReplicaCount" : `Set ${min.name}: 1`}, ` +
      `or add a trigger on ${other}.`,
    at: min.at,
  };
};

const READY_ONLY = {
  field: "query",
  cause: "The query reads only the messages that wait",
  fix: "Add those in flight.",
};

const inFlightIgnored = forEachTrigger(({ read, title, metrics }, subject) => {
  if (read.signal !== "waiting" || subject.triggers.some((other) => other.read.signal === "running")) return [];
  const found = read.omission ?? (metrics.some((name) => /_messages_(ready|visible)/.test(name)) && READY_ONLY);
  if (!found) return [];
  const message = `${found.cause} on ${title}. Once every message is taken the queue looks empty, so busy replicas are removed in the middle of their work.`;
  const at = ["metadata", found.field];
  return { code: "in-flight-ignored", severity: severityBySize(subject), message, fix: found.fix, at };
});

/** The default strategy subtracts the running Jobs from what a trigger asks for, and `accurate` only the pending ones. */
const wrongStrategy: Check = (subject) => {
  const at = ["spec", "scalingStrategy", "strategy"];
  const { strategy, customScalingRunningJobPercentage: percentage } = Object(
    getField(subject.object.spec, "scalingStrategy"),
  );
  // Without a percentage, KEDA takes custom for the default.
  const isDefault = !strategy || strategy === "default" || (strategy === "custom" && !percentage);
  const signals = subject.triggers.map(({ read }) => isMetric(read) && read.reads === "queue" && read.signal);
  const problem = { code: "job-strategy", severity: severityBySize(subject), at } as const;
  if (isDefault && signals.includes("waiting") && !signals.includes("running")) {
    const message =
      "A trigger leaves out the messages in flight, and the default strategy subtracts the running Jobs again. So a new message waits until a Job ends.";
    return { ...problem, message, fix: "Set scalingStrategy.strategy: accurate." };
  }
  if (strategy !== "accurate" || !signals.includes("inside")) return [];
  const message =
    "A trigger counts the messages in flight, and the accurate strategy does not subtract the running Jobs. So each poll starts Jobs for messages that are already taken.";
  return { ...problem, message, fix: "Remove scalingStrategy.strategy, or count only the messages that wait." };
};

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
  onlyFor(["ScaledObject", "ScaledJob", "InferenceService"], cannotWake),
  onlyFor(["ScaledJob"], wrongStrategy),
  onlyFor(["ScaledObject"], inFlightIgnored, noFallback, ineffectiveFallback),
];
