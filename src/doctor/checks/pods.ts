import { formatDuration } from "../../series/duration.ts";
import type { Seconds } from "../../series/time.ts";
import { getField, getList, type KubernetesObject, listObjects, objectNamed } from "../../target/inventory.ts";
import { restingMinimum } from "../../target/minimum.ts";
import type { Path } from "../finding.ts";
import { type Check, forEachTrigger, isResource, onlyFor, type Subject, severityBySize } from "../subject.ts";

/** What Kubernetes gives a pod that does not say. */
const DEFAULT_GRACE_PERIOD: Seconds = 30;

/** A mapping in the workload or, where that was not given, in an autoscaler that holds its own pods' spec. */
interface Written {
  fields: Record<string, unknown>;
  object: KubernetesObject;
  at: Path;
}

/** Every mapping under `spec`, the outermost first. Each kind keeps its pods in a place of its own, or in several. */
function listMappings({ scaled, object: own }: Subject): Written[] {
  const object = scaled ?? own;
  const visit = (value: unknown, at: Path): Written[] => {
    if (typeof value !== "object" || value === null) return [];
    const inner = Object.entries(value).flatMap(([key, each]) => visit(each, [...at, key]));
    return [{ fields: Object(value), object, at }, ...inner];
  };
  return visit(object.spec, ["spec"]);
}

/** Where a field of the workload's pod spec is written. In a LeaderWorkerSet, that is the leader's if it has one. */
function inPod(subject: Subject, ...path: Path): Pick<Written, "object" | "at"> {
  const pods = listMappings(subject).filter(({ fields }) => fields.containers);
  const { object = subject.object, at = ["spec"] } =
    pods.find((pod) => pod.at.includes("leaderTemplate")) ?? pods[0] ?? {};
  return { object, at: [...at, ...path] };
}

const orderedStart: Check = (subject) => {
  const { workload, scaled, settings } = subject;
  const added = settings.scaling.maxReplicas - restingMinimum(subject);
  if (!workload || !scaled || !settings.scaling.startsInOrder || added <= 1) return [];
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
  // With no service time, one request's share of the throughput is a lower bound on it.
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
  // An InferenceService's predictor.model is a container too.
  const containers = listMappings(subject).filter(({ at }) =>
    /\.(containers\.\d+|predictor\.model)$/.test(at.join(".")),
  );
  const withGpu = containers.find(({ fields }) => /gpu|mig-|neuron|tpu/.test(JSON.stringify(fields.resources)));
  const container = withGpu ?? containers[0];
  const name = ["startupProbe", "livenessProbe"].find((each) => container?.fields[each]);
  const isAssumed = !modelLoad && !annotations["cold-start"];
  // Pods that were seen to become Ready have outlived their probes.
  if (!container || !name || measuredColdStart !== undefined || (isAssumed && !withGpu && subject.gpus === 0))
    return [];
  const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = Object(container.fields[name]);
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
    object: container.object,
    at: [...container.at, name],
  };
};

/** A StatefulSet's volumeClaimTemplates give each replica a claim of its own, and replace the volume of that name. */
const oneNodeVolume: Check = (subject) => {
  const { scaled, inventory, namespace, settings } = subject;
  const own = getList(scaled?.spec, "volumeClaimTemplates").map((each) => getField(each, "metadata", "name"));
  const mappings = listMappings(subject).map(({ fields }) => fields);
  const isOnOneNode = mappings.some((each) => each.nodeName ?? each["kubernetes.io/hostname"]);
  // KServe mounts the claim of a model whose address is pvc://NAME.
  const names = mappings.map(({ name, persistentVolumeClaim, storageUri, uri = storageUri }) =>
    own.includes(name)
      ? undefined
      : (getField(persistentVolumeClaim, "claimName") ?? /^pvc:\/\/([^/]+)/.exec(String(uri))?.[1]),
  );
  return [...new Set(names.filter(Boolean))].flatMap((name) => {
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
  const { object, at } = inPod(subject, "restartPolicy");
  if (getField(object, ...at) !== "Always") return [];
  const message = "A Job may not have restartPolicy: Always, so KEDA can create none.";
  return { code: "invalid-spec", message, fix: "Make it Never or OnFailure.", at };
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
