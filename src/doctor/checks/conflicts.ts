// Others that write the replicas of the same workload.

import {
  BY_NAME,
  fieldOf,
  type Index,
  type KubernetesObject,
  listOf,
  lookUp,
  objectNamed,
  objectsOf,
} from "../../target/inventory.ts";
import type { Problem } from "../finding.ts";
import { type Check, isResource, onlyFor, type Subject } from "../subject.ts";

const HPA = "HorizontalPodAutoscaler";
const HPA_NAME = ["spec", "advanced", "horizontalPodAutoscalerConfig", "name"];
const TRANSFER = "scaledobject.keda.sh/transfer-hpa-ownership";
/** Kubernetes' limit on the value of a label, which KEDA makes of both names. */
const MAX_NAME_LENGTH = 63;
const DOWNSCALER = /^downscaler\/(uptime|downtime|(up|down)scale-period|force-downtime)$/;

const hpaNameOf = (object: KubernetesObject): string =>
  String(fieldOf(object, ...HPA_NAME) || `keda-hpa-${object.metadata.name}`);

const BY_HPA_NAME: Index = (object) => [hpaNameOf(object)];
const BY_WORKLOAD: Index = ({ spec }) => ["scaleTargetRef", "targetRef"].map((field) => fieldOf(spec, field, "name"));

/** Each word of a CronJob that runs `kubectl scale`. */
const BY_SCALED_WORD: Index = ({ spec }) => {
  const words = listOf(spec, "jobTemplate", "spec", "template", "spec", "containers")
    .flatMap((each) => [...listOf(each, "command"), ...listOf(each, "args")])
    .join(" ")
    .split(/[\s/;]+/);
  return words.includes("scale") && words.some((word) => word.startsWith("--replicas")) ? words : [];
};

/** Two files may hold the same object, as two overlays do. */
function neighbours({ object, inventory }: Subject, kind: string, index: Index, key: string): KubernetesObject[] {
  const { namespace, name } = object.metadata;
  return lookUp(inventory, index, { kind, key }, namespace).filter(
    (other) => kind !== object.kind || other.metadata.name !== name,
  );
}

function refersTo({ scales }: Subject, reference: unknown): boolean {
  return fieldOf(reference, "name") === scales.name && (fieldOf(reference, "kind") ?? "Deployment") === scales.kind;
}

/** An HPA that stands for an autoscaler is judged through that one. */
function isStandIn(hpa: KubernetesObject, { object }: Subject): boolean {
  const { ownerReferences, labels, name } = hpa.metadata;
  if (
    ownerReferences.some(({ kind }) => kind === "ScaledObject" || kind === object.kind) ||
    "scaledobject.keda.sh/name" in labels
  )
    return true;
  return object.metadata.annotations[TRANSFER] === "true" && hpaNameOf(object) === name;
}

const otherAutoscalers: Check = (subject) => {
  const { object, scales } = subject;
  const isHpa = object.kind === HPA;
  // A fight between a ScaledObject and an HPA is reported once, on the ScaledObject.
  return (isHpa ? [HPA] : [HPA, "ScaledObject"])
    .flatMap((kind) => neighbours(subject, kind, BY_WORKLOAD, scales.name))
    .filter((other) => refersTo(subject, fieldOf(other.spec, "scaleTargetRef")))
    .filter(
      (other) =>
        !other.metadata.ownerReferences.some(({ kind }) => kind === object.kind) &&
        !(other.kind === HPA && isStandIn(other, subject)),
    )
    .slice(0, 1)
    .map(({ kind, metadata: { name } }) => ({
      code: "rival-scaler",
      severity: "error",
      message: `The ${kind === HPA ? "HPA" : kind} ${name} also scales ${scales.kind} ${scales.name}. ${isHpa ? "Kubernetes stops both" : "KEDA refuses the second, or the two undo each other's work"}.`,
      fix: `Delete one, and move its ${kind === HPA ? "metrics" : "triggers"} to the other.`,
      at: ["spec", "scaleTargetRef"],
    }));
};

const hpaName: Check = (subject) => {
  const { object } = subject;
  const name = hpaNameOf(object);
  const error = (code: Problem["code"], message: string): Problem[] => [
    { code, severity: "error", message, fix: `Set ${HPA_NAME.join(".")} to a short name of its own.`, at: HPA_NAME },
  ];
  if (object.metadata.name.length > MAX_NAME_LENGTH) {
    const message = `Its name is over ${MAX_NAME_LENGTH} characters, so KEDA refuses it.`;
    return [{ code: "invalid-spec", severity: "error", message, fix: "Shorten it.", at: ["metadata", "name"] }];
  }
  if (name.length > MAX_NAME_LENGTH)
    return error("invalid-spec", `The name of its HPA is over ${MAX_NAME_LENGTH} characters, so KEDA refuses it.`);
  const other =
    neighbours(subject, "ScaledObject", BY_HPA_NAME, name)[0] ??
    neighbours(subject, HPA, BY_NAME, name).find(
      (hpa) => !isStandIn(hpa, subject) && !refersTo(subject, fieldOf(hpa.spec, "scaleTargetRef")),
    );
  if (!other) return [];
  const claim =
    other.kind === HPA
      ? `An HPA of another workload already has the name ${name}`
      : `Two ScaledObjects, this and ${other.metadata.name}, claim the HPA name ${name}`;
  return error("shared-hpa-name", `${claim}. One of the two workloads is left without an HPA.`);
};

function fight(who: string, { kind, scales }: Subject, fix: string, where: Pick<Problem, "object" | "at">): Problem {
  const autoscaler = kind.name === "ScaledObject" ? "KEDA" : "the HPA";
  const message = `${who} and ${autoscaler} will fight over the replicas of ${scales.kind} ${scales.name}. Each round costs a cold start.`;
  return { code: "rival-scaler", severity: "warning", message, fix, ...where };
}

const USE_CRON = "Use a cron trigger for the busy hours instead.";

/** An HPA rests while its workload is at 0, but KEDA wakes it. */
const downscaler: Check = (subject) => {
  const { object, scaled, inventory } = subject;
  const space = objectNamed(inventory, { kind: "Namespace", name: object.metadata.namespace });
  const holders = [scaled, space].filter((each) => each !== undefined);
  if (holders.some(({ metadata }) => metadata.annotations["downscaler/exclude"] === "true")) return [];
  return holders
    .flatMap((holder) => Object.entries(holder.metadata.annotations).map(([name, value]) => ({ holder, name, value })))
    .filter(
      ({ name, value }) =>
        DOWNSCALER.test(name) &&
        !["never", "false"].includes(value) &&
        `${name}=${value}` !== "downscaler/uptime=always",
    )
    .slice(0, 1)
    .map(({ holder, name }) =>
      fight(
        `kube-downscaler, by ${name} on the ${holder.kind},`,
        subject,
        `Set downscaler/exclude: "true" on the workload. ${USE_CRON}`,
        {
          object: holder,
          at: ["metadata", "annotations", name],
        },
      ),
    );
};

const sleepInfo: Check = (subject) =>
  objectsOf(subject.inventory, "SleepInfo", subject.object.metadata.namespace)
    .filter(
      ({ spec }) =>
        fieldOf(spec, `suspend${subject.scales.kind}s`) !== false && fieldOf(spec, "includeRef") === undefined,
    )
    .filter(
      ({ spec }) => !listOf(spec, "excludeRef").some((each) => refersTo(subject, each) || fieldOf(each, "matchLabels")),
    )
    .map((object) =>
      fight(`kube-green's SleepInfo ${object.metadata.name}`, subject, `Name the workload in excludeRef. ${USE_CRON}`, {
        object,
        at: ["spec"],
      }),
    );

const kubectlScale: Check = (subject) =>
  neighbours(subject, "CronJob", BY_SCALED_WORD, subject.scales.name).map((object) =>
    fight(`The CronJob ${object.metadata.name}`, subject, `Delete it. ${USE_CRON}`, { object, at: ["spec"] }),
  );

/** KServe makes an HPA for each predictor, unless told not to. In a cluster, that HPA is itself seen. */
const kserveHpa: Check = (subject) =>
  neighbours(subject, "InferenceService", BY_NAME, subject.scales.name.replace(/-predictor$/, ""))
    .filter(({ metadata }) => `${metadata.name}-predictor` === subject.scales.name && !subject.inventory.listed)
    .filter(({ metadata }) => (metadata.annotations["serving.kserve.io/autoscalerClass"] ?? "hpa") === "hpa")
    .map((object) =>
      fight(
        `The HPA that KServe makes for ${object.metadata.name}`,
        subject,
        "Annotate the InferenceService with serving.kserve.io/autoscalerClass: external.",
        { object, at: ["metadata", "annotations"] },
      ),
    );

const verticalAutoscaler: Check = (subject) =>
  neighbours(subject, "VerticalPodAutoscaler", BY_WORKLOAD, subject.scales.name)
    .filter(
      ({ spec }) =>
        refersTo(subject, fieldOf(spec, "targetRef")) && fieldOf(spec, "updatePolicy", "updateMode") !== "Off",
    )
    .filter(({ spec }) => {
      const controlled = fieldOf(spec, "resourcePolicy", "containerPolicies", 0, "controlledResources") ?? [
        "cpu",
        "memory",
      ];
      return subject.triggers.some(
        (each) => isResource(each) && each.metricType !== "AverageValue" && listOf(controlled).includes(each.type),
      );
    })
    .map((object) => ({
      code: "rival-scaler",
      severity: "warning",
      message: `The VerticalPodAutoscaler ${object.metadata.name} changes the request that utilisation is measured against, so the two chase each other.`,
      fix: 'Set its updateMode to "Off", or scale on something else.',
      object,
      at: ["spec"],
    }));

export const RIVAL_CHECKS: readonly Check[] = [
  ...[otherAutoscalers, kubectlScale, verticalAutoscaler].map((check) => onlyFor(["ScaledObject", HPA], check)),
  ...[hpaName, downscaler, sleepInfo, kserveHpa].map((check) => onlyFor(["ScaledObject"], check)),
];
