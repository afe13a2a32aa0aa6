import { getField, type KubernetesObject, listObjects, objectNamed } from "../../target/inventory.ts";
import { queueVariable, readSqsMetadata, readSqsQueue, SQS_TRIGGER } from "../../target/triggers/sqs.ts";
import { WORKLOAD_KINDS } from "../../target/workload.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Code, Path, Problem } from "../finding.ts";
import { PROVIDERS, REMOVED_PROVIDERS } from "../keda/scalers.ts";
import { meant } from "../spelling.ts";
import {
  type Check,
  forEachTrigger,
  isKeda,
  isPlaceholder,
  onlyFor,
  type Subject,
  severityBySize,
  type WrittenTrigger,
} from "../subject.ts";

const TARGET = ["spec", "scaleTargetRef"];
const APPS = ["Deployment", "StatefulSet", "ReplicaSet"];
const UNSCALABLE = ["DaemonSet", "Job", "CronJob", "Pod", "Service"];

/** Among more names than this, the search for the one that was meant is slow, and finds one by chance. */
const MAX_COMPARED = 200;

interface Reference {
  code: Code;
  kind: string;
  name: string;
  /** The kind that is often meant in its place. */
  otherKind: string;
  /** Completes "... does not exist, so". */
  consequence: string;
  at: Path;
}

const findScope = (kind: string, { metadata }: KubernetesObject): string | undefined =>
  kind.startsWith("Cluster") ? undefined : metadata.namespace;

/** A missing object is an error only in a cluster. With files, it is usually in a file that was not given. */
function unresolved(
  { object, inventory }: Subject,
  { code, kind, name, otherKind, consequence, at }: Reference,
): Problem[] {
  const namespace = findScope(kind, object);
  if (objectNamed(inventory, { kind, name }, namespace)) return [];
  const others = listObjects(inventory, kind, namespace);
  const names = others.length > MAX_COMPARED ? [] : others.map(({ metadata }) => metadata.name);
  const similar = meant(name, names);
  const elsewhere = objectNamed(inventory, { kind, name });
  // A manifest may leave its namespace to the tool that applies it.
  const isElsewhere = [elsewhere, object].every((each) => getField(each?.source, "metadata", "namespace"));
  const hint = [
    objectNamed(inventory, { kind: otherKind, name }, findScope(otherKind, object)) &&
      ` Did you mean kind: ${otherKind}?`,
    similar && ` Did you mean ${similar}?`,
    isElsewhere && ` There is one in ${elsewhere?.metadata.namespace}, but both must be in one namespace.`,
  ].find(Boolean);
  const place = namespace ? ` in the namespace ${namespace}` : "";
  if (inventory.listed?.includes(kind)) {
    const message = `${kind} ${name} does not exist${place}, so ${consequence}.${hint || ""}`;
    return [{ code, severity: "error", message, fix: "Create it, or correct the name.", at }];
  }
  return [
    {
      code,
      severity: hint ? "warning" : "info",
      message: `${kind} ${name}${place} is not among what was read, and was not checked. If it is missing, ${consequence}.${hint || ""}`,
      fix: inventory.listed
        ? `Check it with kubectl get ${kind} ${name}.`
        : "Give the doctor the file that holds it too.",
      at,
    },
  ];
}

/** What is wrong with the kind or the version that a scaleTargetRef names, and the fix. */
function badKind({ object, scales: { kind } }: Subject): [what: string, fix: string] | undefined {
  const apiVersion = getField(object, ...TARGET, "apiVersion");
  const intended = meant(kind, APPS);
  if (UNSCALABLE.includes(kind))
    return [`A ${kind} has no replicas to scale`, "Name a Deployment or a StatefulSet. For Jobs, use a ScaledJob."];
  if (intended && intended !== kind) return [`There is no kind ${kind}`, `Did you mean ${intended}?`];
  if (!intended)
    return apiVersion
      ? undefined
      : [`With no apiVersion, ${kind} is looked for in apps/v1`, "Set scaleTargetRef.apiVersion."];
  const isStale =
    typeof apiVersion === "string" && /^(v1|apps?|app\/v1|(apps|extensions)\/v1beta\d|keda\.sh\/.*)$/.test(apiVersion);
  return isStale ? [`There is no ${kind} in ${apiVersion}`, "Set scaleTargetRef.apiVersion: apps/v1."] : undefined;
}

const missingWorkload: Check = (subject) => {
  const { kind, name } = subject.scales;
  const [code, consequence] = ["missing-workload", "there is nothing to scale"] as const;
  const fault = badKind(subject);
  if (fault) return { code, severity: "error", message: `${fault[0]}, so ${consequence}.`, fix: fault[1], at: TARGET };
  if (!WORKLOAD_KINDS.some((known) => known === kind)) return [];
  const otherKind = kind === "Deployment" ? "StatefulSet" : "Deployment";
  const missing = unresolved(subject, { code, kind, name, otherKind, consequence, at: [...TARGET, "name"] });
  if (subject.workload || missing.length > 0) return missing;
  const message = `${kind} ${name} has no valid selector or pod template, so its pods were not checked.`;
  return {
    code: "not-checked",
    severity: "warning",
    message,
    fix: "Validate it with kubectl apply --dry-run=server.",
    at: TARGET,
  };
};

/** The two ways in which KEDA's AWS scalers find credentials with no TriggerAuthentication. */
function hasOwnCredentials({ metadata }: WrittenTrigger): boolean {
  return metadata.identityOwner === "operator" || Object.keys(metadata).some((key) => key.startsWith("awsAccessKeyID"));
}

const authentication = forEachTrigger((trigger, subject) => {
  const { object, inventory } = subject;
  const [code, consequence] = ["missing-authentication", `${trigger.title} fails at every poll`] as const;
  if (!trigger.authenticationRef) {
    if (!trigger.type.startsWith("aws-") || hasOwnCredentials(trigger)) return [];
    const message = `No TriggerAuthentication is named, so KEDA has no AWS credentials and ${consequence}.`;
    const fix = "Create a TriggerAuthentication with podIdentity: {provider: aws}, and name it in authenticationRef.";
    return { code, severity: "warning", message, fix };
  }
  const { kind = "TriggerAuthentication", name } = trigger.authenticationRef;
  const found = objectNamed(inventory, { kind, name }, findScope(kind, object));
  const otherKind = `${kind.startsWith("Cluster") ? "" : "Cluster"}TriggerAuthentication`;
  if (!found) return unresolved(subject, { code, kind, name, otherKind, consequence, at: ["authenticationRef"] });
  const at = ["spec", "podIdentity", "provider"];
  const provider = String(getField(found, ...at) ?? "none");
  if (PROVIDERS.includes(provider) || isPlaceholder(provider)) return [];
  const successor = REMOVED_PROVIDERS.get(provider);
  const message = `KEDA ${successor ? "2.15 removed the" : "has no"} provider ${provider.slice(0, 60)} of ${kind} ${name}, so ${consequence}.`;
  const fix = `Use ${successor ?? `one of ${PROVIDERS.join(", ")}`}.`;
  return { code: successor ? "removed-field" : "invalid-spec", message, fix, object: found, at };
});

/** A container that takes whole ConfigMaps or Secrets may have any variable. */
const missingVariable = forEachTrigger(({ title, metadata }, { workload, scales }) => {
  const container = workload?.spec.template.spec.containers.find(
    ({ name }) => !scales.container || name === scales.container,
  );
  if (!workload || container?.envFrom.length) return [];
  const names = container?.env.map(({ name }) => name) ?? [];
  return Object.entries(metadata)
    .filter(
      ([field, name]) =>
        field.endsWith("FromEnv") && name && !names.includes(name) && !metadata[field.replace(/FromEnv$/, "")],
    )
    .slice(0, 1)
    .map(([field, name]) => {
      const intended = meant(name, names);
      return {
        code: "invalid-trigger",
        message: `${field} of ${title} must name a variable of the container ${scales.container ?? container?.name}, which ${container ? "has no such variable" : "does not exist"}.`,
        fix: intended
          ? `Did you mean ${intended}?`
          : "Set it there, or name another container in envSourceContainerName.",
        at: ["metadata", field],
      };
    });
});

/** Skips a URL that comes from the environment, which is known only in a cluster. */
const badQueue = forEachTrigger((trigger) => {
  const metadata = readSqsMetadata(trigger);
  if (trigger.type !== SQS_TRIGGER || queueVariable(metadata) || Object.values(metadata).some(isPlaceholder)) return [];
  try {
    readSqsQueue(metadata);
    return [];
  } catch (error) {
    return { code: "invalid-spec", message: `${errorMessage(error)}.`, fix: "Correct the field." };
  }
});

const notReady: Check = (subject) => {
  const complaint = subject.kind.complaint?.(subject.object);
  if (complaint === undefined) return [];
  return {
    code: "keda-not-ready",
    // An HPA also says so while its pods start, or rest at 0.
    severity: isKeda(subject) ? "error" : severityBySize(subject),
    message: `${complaint.replace(/\.$/, "")}. Until that is fixed, a raised floor may start no pods.`,
    fix: "Read the object's events with kubectl describe, and the log of its controller.",
    at: ["status"],
  };
};

export const REFERENCE_CHECKS: readonly Check[] = [
  onlyFor(["ScaledObject", "HorizontalPodAutoscaler"], missingWorkload),
  onlyFor(["ScaledObject", "ScaledJob"], authentication, missingVariable, badQueue),
  notReady,
];
