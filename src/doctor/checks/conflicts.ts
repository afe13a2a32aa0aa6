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
import { namePredictor, readClass } from "../../target/kinds/inference-service.ts";
import { KSERVE_CLASS } from "../../target/kinds/kserve.ts";
import { atAnnotation, type Problem } from "../finding.ts";
import { type Check, isKeda, onlyFor, type Subject } from "../subject.ts";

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

/** The other objects in the subject's namespace. One with the subject's kind and name is a copy from a second overlay. */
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

/** Something other than an autoscaler that sets the workload's replicas. */
interface Rival extends Pick<Problem, "fix" | "object" | "at"> {
  who: string;
}

type FindRivals = (subject: Subject) => Rival[];

function reportRivals(...finders: FindRivals[]): Check {
  return (subject) =>
    finders
      .flatMap((find) => find(subject))
      .map(({ who, ...rival }) => {
        const { kind, name } = subject.scales;
        const message = `${who} and ${isKeda(subject) ? "KEDA" : "the HPA"} will fight over the replicas of ${kind} ${name}. Each round costs a cold start.`;
        return { code: "rival-scaler", message, at: ["spec"], ...rival };
      });
}

const USE_CRON = "Use a cron trigger for the busy hours instead.";

/** Only KEDA conflicts with kube-downscaler, because a plain HPA leaves a workload at 0 replicas alone. */
const downscaler: FindRivals = ({ namespace, scaled, inventory }) => {
  const holders = [scaled, objectNamed(inventory, { kind: "Namespace", name: namespace })].filter((each) => !!each);
  if (holders.some(({ metadata }) => metadata.annotations["downscaler/exclude"] === "true")) return [];
  const isSchedule = ([name, value]: [string, string]): boolean =>
    DOWNSCALER.test(name) && !["never", "false"].includes(value) && `${name}=${value}` !== "downscaler/uptime=always";
  const fix = `Set downscaler/exclude: "true" on the workload. ${USE_CRON}`;
  for (const object of holders) {
    const [name] = Object.entries(object.metadata.annotations).find(isSchedule) ?? [];
    if (name)
      return [{ who: `kube-downscaler, by ${name} on the ${object.kind},`, fix, object, at: atAnnotation(name) }];
  }
  return [];
};

const sleepInfo: FindRivals = (subject) =>
  listObjects(subject.inventory, "SleepInfo", subject.namespace).flatMap((object) => {
    const { [`suspend${subject.scales.kind}s`]: suspends, includeRef, excludeRef } = Object(object.spec);
    const isExcluded = getList(excludeRef).some((each) => refersTo(subject, each) || getField(each, "matchLabels"));
    if (suspends === false || includeRef !== undefined || isExcluded) return [];
    const fix = `Name the workload in excludeRef. ${USE_CRON}`;
    return { who: `kube-green's SleepInfo ${object.metadata.name}`, fix, object };
  });

const kubectlScale: FindRivals = (subject) =>
  neighbours(subject, "CronJob", BY_SCALED_WORD, subject.scales.name).map((object) => ({
    who: `The CronJob ${object.metadata.name}`,
    fix: `Delete it. ${USE_CRON}`,
    object,
  }));

/** KServe makes an HPA for each predictor, unless told not to. In a cluster, `otherAutoscalers` finds that HPA. */
const kserveHpa: FindRivals = (subject) =>
  neighbours(subject, "InferenceService", BY_PREDICTOR, subject.scales.name)
    .filter((object) => readClass(object) === "hpa" && !subject.inventory.listed)
    .map((object) => {
      const fix = `Annotate the InferenceService with ${KSERVE_CLASS}: external.`;
      return { who: `The HPA that KServe makes for ${object.metadata.name}`, fix, object, at: ["metadata"] };
    });

/** An operator that made the autoscaler too, or that was told of an external one, leaves the replicas alone. */
const workloadOwner: FindRivals = ({ scaled, object, inventory, namespace }) => {
  const owner = scaled?.metadata.ownerReferences.find(({ controller }) => controller);
  if (!scaled || !owner || object.metadata.ownerReferences.some(({ kind }) => kind === owner.kind)) return [];
  if ([scaled, objectNamed(inventory, owner, namespace)].some((each) => each && readClass(each) === "external"))
    return [];
  const who = `Its owner, the ${owner.kind} ${owner.name},`;
  const fix = `Unless the ${owner.kind} leaves the replicas alone, name it in scaleTargetRef, or use its own autoscaling.`;
  return [{ who, fix, object: scaled, at: ["metadata", "ownerReferences"] }];
};

const verticalAutoscaler: Check = (subject) =>
  neighbours(subject, "VerticalPodAutoscaler", BY_WORKLOAD, subject.scales.name).flatMap((object) => {
    const { targetRef, updatePolicy, resourcePolicy } = Object(object.spec);
    const controlled = getField(resourcePolicy, "containerPolicies", 0, "controlledResources") ?? ["cpu", "memory"];
    const isShared = subject.triggers.some(
      ({ type, metricType }) => metricType !== "AverageValue" && getList(controlled).includes(type),
    );
    if (!isShared || !refersTo(subject, targetRef) || updatePolicy?.updateMode === "Off") return [];
    const message = `The VerticalPodAutoscaler ${object.metadata.name} changes the request that utilisation is measured against, so the two chase each other.`;
    const fix = 'Set its updateMode to "Off", or scale on something else.';
    return { code: "rival-scaler", message, fix, object, at: ["spec"] };
  });

export const CONFLICT_CHECKS: readonly Check[] = [
  onlyFor(["ScaledObject", HPA], otherAutoscalers, reportRivals(workloadOwner, kubectlScale), verticalAutoscaler),
  onlyFor(["ScaledObject"], hpaName, reportRivals(downscaler, sleepInfo, kserveHpa)),
];
