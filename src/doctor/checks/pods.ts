import { formatDuration } from "../../series/duration.ts";
import type { Seconds } from "../../series/time.ts";
import { getField, getList, listObjects } from "../../target/inventory.ts";
import { startsInOrder } from "../../target/workload.ts";
import type { Problem } from "../finding.ts";
import {
  type Check,
  forEachTrigger,
  isResource,
  onlyFor,
  restingMinimum,
  type Subject,
  severityBySize,
} from "../subject.ts";

/** What Kubernetes gives a pod that does not say. */
const DEFAULT_GRACE_PERIOD: Seconds = 30;

function inPod({ scaled, object }: Subject, ...path: (string | number)[]): Pick<Problem, "object" | "at"> {
  return { object: scaled ?? object, at: ["spec", "template", "spec", ...path] };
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
    return { code: "invalid-trigger", message, fix: `Name one of ${names.join(", ")}.` };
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
  const { serviceTime, throughput } = settings;
  const grace = workload?.spec.template.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_PERIOD;
  // No message is quicker than one at a time at the replica's throughput.
  const least = serviceTime ?? 1 / (throughput ?? Number.POSITIVE_INFINITY);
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

const endlessJob: Check = ({ object }) => {
  const at = ["spec", "jobTargetRef", "template", "spec", "restartPolicy"];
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
  endlessJob,
];
