// Others that write the replicas of the same workload.

import {
  BY_NAME,
  getField,
  getList,
  type Index,
  type KubernetesObject,
  listObjects,
  lookUp,
  objectNamed,
} from "../../target/inventory.ts";
import { namePredictor } from "../../target/kinds/inference-service.ts";
import { KSERVE_CLASS } from "../../target/kinds/kserve.ts";
import { atAnnotation, type Path, type Problem } from "../finding.ts";
import { type Check, isResource, onlyFor, type Subject } from "../subject.ts";

const HPA = "HorizontalPodAutoscaler";
const HPA_NAME = ["spec", "advanced", "horizontalPodAutoscalerConfig", "name"];
const TRANSFER = "scaledobject.keda.sh/transfer-hpa-ownership";
/** Kubernetes' limit on the value of a label, which KEDA makes of both names. */
const MAX_NAME_LENGTH = 63;
const DOWNSCALER = /^downscaler\/(uptime|downtime|(up|down)scale-period|force-downtime)$/;

const readHpaName = (object: KubernetesObject): string =>
  String(getField(object, ...HPA_NAME) || `keda-hpa-${object.metadata.name}`);

const BY_HPA_NAME: Index = (object) => [readHpaName(object)];
export const BY_PREDICTOR: Index = (object) => [namePredictor(object)];
const BY_WORKLOAD: Index = ({ spec }) => ["scaleTargetRef", "targetRef"].map((field) => getField(spec, field, "name"));

/** Each word of a CronJob that runs `kubectl scale`. */
const BY_SCALED_WORD: Index = ({ spec }) => {
  const words = getList(spec, "jobTemplate", "spec", "template", "spec", "containers")
    .flatMap((each) => [...getList(each, "command"), ...getList(each, "args")])
    .join(" ")
    .split(/[\s/;]+/);
  return words.includes("scale") && words.some((word) => word.startsWith("--replicas")) ? words : [];
};

/** The other objects in its namespace. One with its own kind and name is a copy, as from a second overlay. */
function neighbours({ object, inventory }: Subject, kind: string, index: Index, key: string): KubernetesObject[] {
  const { namespace, name } = object.metadata;
  return lookUp(inventory, index, { kind, key }, namespace).filter(
    (other) => kind !== object.kind || other.metadata.name !== name,
  );
}

function refersTo({ scales }: Subject, reference: unknown): boolean {
  return getField(reference, "name") === scales.name && (getField(reference, "kind") ?? "Deployment") === scales.kind;
}

/** Whether KEDA or KServe made or adopts this HPA. The object that owns it is checked instead. */
function isStandIn(hpa: KubernetesObject, { object }: Subject): boolean {
  const { ownerReferences, labels, name } = hpa.metadata;
  const isOwned = ownerReferences.some(({ kind }) => kind === "ScaledObject" || kind === object.kind);
  const isTransferred = object.metadata.annotations[TRANSFER] === "true" && readHpaName(object) === name;
  return isOwned || isTransferred || "scaledobject.keda.sh/name" in labels;
}

const otherAutoscalers: Check = (subject) => {
  const { object, scales } = subject;
  const isHpa = object.kind === HPA;
  const isRival = (other: KubernetesObject): boolean =>
    refersTo(subject, getField(other.spec, "scaleTargetRef")) &&
    !other.metadata.ownerReferences.some(({ kind }) => kind === object.kind) &&
    !(other.kind === HPA && isStandIn(other, subject));
  // A fight between a ScaledObject and an HPA is reported once, on the ScaledObject.
  const kinds = isHpa ? [HPA] : [HPA, "ScaledObject"];
  const rival = kinds.flatMap((kind) => neighbours(subject, kind, BY_WORKLOAD, scales.name)).find(isRival);
  if (!rival) return [];
  const effect = isHpa ? "Kubernetes stops both" : "KEDA refuses the second, or the two undo each other's work";
  return {
    code: "rival-scaler",
    severity: "error",
    message: `The ${rival.kind === HPA ? "HPA" : rival.kind} ${rival.metadata.name} also scales ${scales.kind} ${scales.name}. ${effect}.`,
    fix: `Delete one, and move its ${rival.kind === HPA ? "metrics" : "triggers"} to the other.`,
    at: ["spec", "scaleTargetRef"],
  };
};

const hpaName: Check = (subject) => {
  const { object } = subject;
  const name = readHpaName(object);
  const error = (code: Problem["code"], message: string): Problem => ({
    code,
    message,
    fix: `Set ${HPA_NAME.join(".")} to a short name of its own.`,
    at: HPA_NAME,
  });
  if (object.metadata.name.length > MAX_NAME_LENGTH) {
    const message = `Its name is over ${MAX_NAME_LENGTH} characters, so KEDA refuses it.`;
    return { code: "invalid-spec", message, fix: "Shorten it.", at: ["metadata", "name"] };
  }
  if (name.length > MAX_NAME_LENGTH)
    return error("invalid-spec", `The name of its HPA is over ${MAX_NAME_LENGTH} characters, so KEDA refuses it.`);
  const other =
    neighbours(subject, "ScaledObject", BY_HPA_NAME, name)[0] ??
    neighbours(subject, HPA, BY_NAME, name).find(
      (hpa) => !isStandIn(hpa, subject) && !refersTo(subject, getField(hpa.spec, "scaleTargetRef")),
    );
  if (!other) return [];
  const claim =
    other.kind === HPA
      ? `An HPA of another workload already has the name ${name}`
      : `Two ScaledObjects, this and ${other.metadata.name}, claim the HPA name ${name}`;
  return error("shared-hpa-name", `${claim}. One of the two workloads is left without an HPA.`);
};

function fight(
  who: string,
  { kind, scales }: Subject,
  fix: string,
  object: KubernetesObject,
  at: Path = ["spec"],
): Problem {
  const autoscaler = kind.name === "ScaledObject" ? "KEDA" : "the HPA";
  const message = `${who} and ${autoscaler} will fight over the replicas of ${scales.kind} ${scales.name}. Each round costs a cold start.`;
  return { code: "rival-scaler", message, fix, object, at };
}

const USE_CRON = "Use a cron trigger for the busy hours instead.";

/** Only KEDA conflicts with kube-downscaler, because a plain HPA leaves a workload at 0 replicas alone. */
const downscaler: Check = (subject) => {
  const { object, scaled, inventory } = subject;
  const space = objectNamed(inventory, { kind: "Namespace", name: object.metadata.namespace });
  const holders = [scaled, space].filter((each) => each !== undefined);
  if (holders.some(({ metadata }) => metadata.annotations["downscaler/exclude"] === "true")) return [];
  const isSchedule = ([name, value]: [string, string]): boolean =>
    DOWNSCALER.test(name) && !["never", "false"].includes(value) && `${name}=${value}` !== "downscaler/uptime=always";
  for (const holder of holders) {
    const [name] = Object.entries(holder.metadata.annotations).find(isSchedule) ?? [];
    const fix = `Set downscaler/exclude: "true" on the workload. ${USE_CRON}`;
    if (name)
      return fight(`kube-downscaler, by ${name} on the ${holder.kind},`, subject, fix, holder, atAnnotation(name));
  }
  return [];
};

const sleepInfo: Check = (subject) =>
  listObjects(subject.inventory, "SleepInfo", subject.object.metadata.namespace)
    .filter(
      ({ spec }) =>
        getField(spec, `suspend${subject.scales.kind}s`) !== false && getField(spec, "includeRef") === undefined,
    )
    .filter(
      ({ spec }) =>
        !getList(spec, "excludeRef").some((each) => refersTo(subject, each) || getField(each, "matchLabels")),
    )
    .map((object) =>
      fight(
        `kube-green's SleepInfo ${object.metadata.name}`,
        subject,
        `Name the workload in excludeRef. ${USE_CRON}`,
        object,
      ),
    );

const kubectlScale: Check = (subject) =>
  neighbours(subject, "CronJob", BY_SCALED_WORD, subject.scales.name).map((object) =>
    fight(`The CronJob ${object.metadata.name}`, subject, `Delete it. ${USE_CRON}`, object),
  );

/** KServe makes an HPA for each predictor, unless told not to. In a cluster, that HPA is itself seen. */
const kserveHpa: Check = (subject) =>
  neighbours(subject, "InferenceService", BY_PREDICTOR, subject.scales.name)
    .filter(({ metadata }) => (metadata.annotations[KSERVE_CLASS] ?? "hpa") === "hpa" && !subject.inventory.listed)
    .map((object) => {
      const fix = `Annotate the InferenceService with ${KSERVE_CLASS}: external.`;
      return fight(`The HPA that KServe makes for ${object.metadata.name}`, subject, fix, object, ["metadata"]);
    });

/** An operator that made the autoscaler too, or that was told of an external one, leaves the replicas alone. */
const workloadOwner: Check = (subject) => {
  const { scaled, object } = subject;
  const owner = scaled?.metadata.ownerReferences.find(({ controller }) => controller);
  if (!scaled || !owner || object.metadata.ownerReferences.some(({ kind }) => kind === owner.kind)) return [];
  const holders = [scaled, objectNamed(subject.inventory, owner, subject.namespace)];
  if (holders.some((each) => each?.metadata.annotations[KSERVE_CLASS])) return [];
  const fix = `Unless the ${owner.kind} leaves the replicas alone, name it in scaleTargetRef, or use its own autoscaling.`;
  return fight(`Its owner, the ${owner.kind} ${owner.name},`, subject, fix, scaled, ["metadata", "ownerReferences"]);
};

const verticalAutoscaler: Check = (subject) =>
  neighbours(subject, "VerticalPodAutoscaler", BY_WORKLOAD, subject.scales.name)
    .filter(
      ({ spec }) =>
        refersTo(subject, getField(spec, "targetRef")) && getField(spec, "updatePolicy", "updateMode") !== "Off",
    )
    .filter(({ spec }) => {
      const controlled = getField(spec, "resourcePolicy", "containerPolicies", 0, "controlledResources") ?? [
        "cpu",
        "memory",
      ];
      return subject.triggers.some(
        (each) => isResource(each) && each.metricType !== "AverageValue" && getList(controlled).includes(each.type),
      );
    })
    .map((object) => ({
      code: "rival-scaler",
      message: `The VerticalPodAutoscaler ${object.metadata.name} changes the request that utilisation is measured against, so the two chase each other.`,
      fix: 'Set its updateMode to "Off", or scale on something else.',
      object,
      at: ["spec"],
    }));

export const CONFLICT_CHECKS: readonly Check[] = [
  onlyFor(["ScaledObject", HPA], otherAutoscalers, workloadOwner, kubectlScale, verticalAutoscaler),
  onlyFor(["ScaledObject"], hpaName, downscaler, sleepInfo, kserveHpa),
];
