import { formatDuration } from "../../series/duration.ts";
import type { Seconds } from "../../series/time.ts";
import { getField, getList, type KubernetesObject, listObjects, objectNamed } from "../../target/inventory.ts";
import { restingMinimum } from "../../target/minimum.ts";
import { startsInOrder } from "../../target/workload.ts";
import type { Path } from "../finding.ts";
import { type Check, forEachTrigger, isResource, onlyFor, type Subject, severityBySize } from "../subject.ts";

/** What Kubernetes gives a pod that does not say. */
const DEFAULT_GRACE_PERIOD: Seconds = 30;

const TEMPLATES = [
  ["spec", "template", "spec"],
  ["spec", "jobTargetRef", "template", "spec"],
  ["spec", "leaderWorkerTemplate", "leaderTemplate", "spec"],
  ["spec", "leaderWorkerTemplate", "workerTemplate", "spec"],
  ["spec", "predictor"],
];

/** Where a field of the pods' spec is written. */
function inPod({ scaled, object: own }: Subject, ...path: Path): { object: KubernetesObject; at: Path } {
  const object = scaled ?? own;
  return { object, at: [...(TEMPLATES.find((at) => getField(object, ...at)) ?? ["spec"]), ...path] };
}

function readPod(subject: Subject, ...path: Path): unknown {
  const { object, at } = inPod(subject, ...path);
  return getField(object, ...at);
}

const orderedStart: Check = (subject) => {
  const { workload, scaled, settings } = subject;
  const added = settings.scaling.maxReplicas - restingMinimum(subject);
  if (!workload || !scaled || !startsInOrder(workload) || added <= 1) return [];
  return {
    code: "ordered-start",
    severity: severityBySize(subject),
    message:
      `StatefulSet ${workload.metadata.name} is OrderedReady, so it starts one pod at a time: ${added} more replicas ` +
      `take ${added} cold starts, or ${formatDuration(added * settings.coldStart)}.`,
    fix: "Set podManagementPolicy: Parallel. The field cannot change, so delete the StatefulSet with --cascade=orphan first.",
    object: scaled,
    at: ["spec", "podManagementPolicy"],
  };
};

function hasDefault({ object, inventory }: Subject, resource: string): boolean {
  return listObjects(inventory, "LimitRange", object.metadata.namespace)
    .flatMap(({ spec }) => getList(spec, "limits"))
    .some((limit) => ["default", "defaultRequest", "max"].some((field) => getField(limit, field, resource)));
}

const missingRequest = forEachTrigger((trigger, subject) => {
  const { type, title, metadata, metricType } = trigger;
  if (!isResource(trigger) || !subject.workload) return [];
  const { containers } = subject.workload.spec.template.spec;
  const named = metadata.containerName;
  const names = containers.map(({ name }) => name);
  if (named && !names.includes(named)) {
    const message = `The pods have no container ${named}, so ${title} never has a value.`;
    return {
      code: "invalid-trigger",
      message,
      fix: `Name one of ${names.join(", ")}.`,
      at: ["metadata", "containerName"],
    };
  }
  const index = containers.findIndex(
    ({ name, resources }) => (!named || name === named) && !resources?.requests?.[type] && !resources?.limits?.[type],
  );
  // KEDA's webhook asks for one even where the HPA could do without.
  const isNeeded = metricType !== "AverageValue" || subject.kind.name === "ScaledObject";
  if (index < 0 || !isNeeded || hasDefault(subject, type)) return [];
  return {
    code: "missing-request",
    // A LimitRange in another file may give it one.
    severity: subject.inventory.listed?.includes("LimitRange") ? "error" : "warning",
    message: `A ${type} trigger needs a ${type === "cpu" ? "CPU" : type} request, and the container ${names[index]} has none. KEDA refuses ${title}, and an HPA gets no value for it.`,
    fix: `Set resources.requests.${type} on ${named ? "that" : "every"} container.`,
    ...inPod(subject, "containers", index, "resources"),
  };
});

const shortGracePeriod: Check = (subject) => {
  const { workload, settings } = subject;
  const { serviceTime, throughput, requestSize = 1 } = settings;
  const grace = workload?.spec.template.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_PERIOD;
  // No message is quicker than one at a time at the replica's throughput.
  const least = serviceTime ?? requestSize / (throughput ?? Number.POSITIVE_INFINITY);
  if (!workload || grace >= least) return [];
  return {
    code: "short-grace-period",
    message:
      `terminationGracePeriodSeconds is ${grace}, but the service time is ${serviceTime ? "" : "at least "}` +
      `${formatDuration(least)}. Each scale-down kills work in progress, which is lost or done again.`,
    fix: `Set terminationGracePeriodSeconds: ${Math.ceil(2 * least)} on the pod, and finish the message on SIGTERM.`,
    ...inPod(subject, "terminationGracePeriodSeconds"),
  };
};

const noReadinessProbe: Check = (subject) => {
  const { workload } = subject;
  // A startup probe holds readiness back too.
  if (!workload || workload.spec.template.spec.containers.some((each) => each.readinessProbe ?? each.startupProbe))
    return [];
  return {
    code: "no-readiness-probe",
    severity: severityBySize(subject),
    message:
      `${workload.kind} ${workload.metadata.name} has no readiness probe, so a pod is Ready before its model is ` +
      "loaded. It gets traffic too early, and its cold start is measured too short.",
    fix: "Add a readinessProbe that passes only once the model is loaded.",
    ...inPod(subject, "containers", 0),
  };
};

/** Kubernetes holds the liveness probe back until the startup probe has passed, so only the first of them can kill. */
const probeKillsLoading: Check = (subject) => {
  const { settings, annotations, measuredColdStart } = subject;
  const { modelLoad, coldStart } = settings;
  const containers = getList(readPod(subject, "containers"));
  const hasGpu = (each: unknown): boolean => /gpu|mig-|neuron|tpu/.test(JSON.stringify(getField(each, "resources")));
  const index = Math.max(0, containers.findIndex(hasGpu));
  const name = ["startupProbe", "livenessProbe"].find((each) => getField(containers[index], each));
  const isAssumed = !modelLoad && !annotations["cold-start"];
  // Pods that were seen to become Ready have outlived their probes.
  if (!name || measuredColdStart !== undefined || (isAssumed && subject.gpus === 0)) return [];
  const {
    initialDelaySeconds = 0,
    periodSeconds = 10,
    failureThreshold = 3,
  } = Object(getField(containers[index], name));
  const allowed = Number(initialDelaySeconds) + periodSeconds * failureThreshold;
  const needed = modelLoad || coldStart;
  if (!(allowed < needed)) return [];
  return {
    code: "probe-kills-loading",
    // Up to half of a cold start may go on the node and the image, before any probe runs.
    severity: modelLoad || (!isAssumed && allowed < needed / 2) ? "warning" : "info",
    message:
      `The ${name} restarts a container that has not answered within ${formatDuration(allowed)}, and a start ` +
      `${isAssumed ? "is assumed to take" : "takes"} ${formatDuration(needed)}. A pod that is killed while it loads never becomes Ready.`,
    fix: `Give it a startupProbe with periodSeconds: 10 and failureThreshold: ${Math.ceil((2 * needed) / 10)}.`,
    ...inPod(subject, "containers", index, name),
  };
};

/** A StatefulSet's volumeClaimTemplates give each replica a claim of its own, and replace the volume of that name. */
const oneNodeVolume: Check = (subject) => {
  const { scaled, inventory, namespace, settings } = subject;
  const own = getList(scaled?.spec, "volumeClaimTemplates").map((each) => getField(each, "metadata", "name"));
  const isOnOneNode = readPod(subject, "nodeName") ?? readPod(subject, "nodeSelector", "kubernetes.io/hostname");
  const names = getList(readPod(subject, "volumes"))
    .filter((volume) => !own.includes(getField(volume, "name")))
    .map((volume) => getField(volume, "persistentVolumeClaim", "claimName"));
  const model = /^pvc:\/\/([^/]+)/.exec(String(readPod(subject, "model", "storageUri")))?.[1];
  return [...new Set([...names, model])].flatMap((name) => {
    const object = objectNamed(inventory, { kind: "PersistentVolumeClaim", name: String(name) }, namespace);
    const modes = getList(object?.spec, "accessModes").join();
    const isShared = modes.includes("Many") || (isOnOneNode && modes === "ReadWriteOnce");
    if (!object || !modes.includes("Once") || isShared || settings.scaling.maxReplicas <= 1) return [];
    const message = `Every replica mounts the claim ${name}, which is ${modes}. Only one node can attach it, so a replica on another node never starts.`;
    const fix = "Use a ReadOnlyMany or ReadWriteMany claim, or give each pod a volume of its own.";
    return { code: "one-node-volume", message, fix, object, at: ["spec", "accessModes"] };
  });
};

const endlessJob: Check = (subject) => {
  if (readPod(subject, "restartPolicy") !== "Always") return [];
  const message = "A Job may not have restartPolicy: Always, so KEDA can create none.";
  return { code: "invalid-spec", message, fix: "Make it Never or OnFailure.", ...inPod(subject, "restartPolicy") };
};

/** A Job is never scaled down, and takes no traffic. */
export const POD_CHECKS: readonly Check[] = [
  onlyFor(
    ["ScaledObject", "HorizontalPodAutoscaler", "InferenceService"],
    orderedStart,
    missingRequest,
    shortGracePeriod,
    noReadinessProbe,
  ),
  onlyFor(["ScaledJob"], endlessJob),
  probeKillsLoading,
  oneNodeVolume,
];
