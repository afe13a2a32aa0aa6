// Whether a floor that forewarm decides can reach the workload, and stay.

import { PREFIX } from "../../target/annotations.ts";
import { getField, lookUp, objectNamed } from "../../target/inventory.ts";
import { KSERVE_CLASS } from "../../target/kinds/kserve.ts";
import { FLOOR_TRIGGER_NAME, floorTrigger, isFloorTrigger } from "../../target/triggers/floor-trigger.ts";
import { parseGoBoolean } from "../../target/value-readers.ts";
import type { Path, Problem } from "../finding.ts";
import { type Check, onlyFor, type Subject, severityByMode } from "../subject.ts";
import { BY_PREDICTOR } from "./conflicts.ts";
import { namesIn } from "./formula.ts";

const KSERVE = "InferenceService";
const KSERVE_LABEL = "serving.kserve.io/inferenceservice";

/** The service refuses only in active mode. The doctor warns in observe mode too, before the owner switches. */
const unwritable: Check = (subject) => {
  const { object, kind, annotations, workload } = subject;
  const refusal = annotations.mode && kind.refusal?.(object, workload);
  if (!refusal) return [];
  const isActive = annotations.mode === "active";
  const message = `${refusal.why}, so forewarm ${isActive ? "does not pre-warm it" : "will not pre-warm it in active mode"}.`;
  return { code: "set-aside", severity: severityByMode(subject), message, fix: `${refusal.fix}.`, at: ["spec"] };
};

/** A manifest has no ownerReferences unless it was exported, so KServe's label and its names count too. */
function findOwner({ object, kind, inventory }: Subject): { kind: string; name: string } | undefined {
  const { ownerReferences, labels, name, namespace } = object.metadata;
  const owner = ownerReferences.find((each) => each.controller || each.kind.endsWith(KSERVE));
  if (owner || kind.name === KSERVE) return owner;
  const [parent] = lookUp(inventory, BY_PREDICTOR, { kind: KSERVE, key: name }, namespace);
  const service = { kind: KSERVE, name: labels[KSERVE_LABEL] ?? parent?.metadata.name ?? "" };
  const scaler = objectNamed(inventory, service, namespace)?.metadata.annotations[KSERVE_CLASS];
  return scaler === "keda" || (KSERVE_LABEL in labels && scaler !== "external") ? service : undefined;
}

const ownedByController: Check = (subject) => {
  const { mode, actuator } = subject.annotations;
  const owner = findOwner(subject);
  if (!owner || mode === undefined || actuator === "metric") return [];
  const isKServe = owner.kind.endsWith(KSERVE);
  const { name } = subject.limits.min;
  return {
    code: "owned-by-controller",
    severity: isKServe && mode === "active" ? "error" : "warning",
    message: `The ${owner.kind} ${owner.name} owns this ${subject.kind.name}, and ${isKServe ? "will" : "is likely to"} put ${name} back after each raise.`,
    fix: isKServe
      ? `Move forewarm's annotations to the ${owner.kind}, whose minReplicas it then raises.`
      : `Check that the owner leaves ${name} and forewarm's annotations alone.`,
    at: ["metadata", "ownerReferences"],
  };
};

const floorByMetric: Check = (subject) => {
  const { id, object, kind, annotations, triggers, formula } = subject;
  if (annotations.actuator !== "metric") return [];
  const problem = (message: string, fix: string, at: Path): Problem => ({
    code: "floor-trigger",
    severity: severityByMode(subject),
    message,
    fix,
    at,
  });
  const specs = kind.triggers(object);
  const index = specs.findIndex(isFloorTrigger);
  const [found, at] = [specs[index], ["spec", "triggers", index]];
  const address = (found ?? triggers.find(({ type }) => type === "prometheus"))?.metadata.serverAddress;
  // An address can hold a password.
  const wanted = floorTrigger(id, address?.replace(/\/\/.*@/, "//") ?? "http://PROMETHEUS:9090");
  // JSON is YAML too, and stays on one line.
  const entry = `- ${JSON.stringify(wanted)}`;
  if (!found) {
    const message = `${PREFIX}actuator is metric, but no trigger reads the floor, so forewarm changes nothing.`;
    const fix = `Add this to triggers, with the Prometheus that scrapes forewarm: ${entry}`;
    return problem(message, fix, ["spec", "triggers"]);
  }
  const { query = "", threshold, ignoreNullValues = "" } = found.metadata;
  // A manifest may leave its namespace to the tool that applies it.
  const ending = getField(object.source, "metadata", "namespace") ? `"${id}"` : `${id.slice(id.indexOf("/"))}"`;
  const faults: [isFound: unknown, what: string][] = [
    [!query.replaceAll("'", '"').includes(ending), `does not name the target ${id}, so it does not read this floor`],
    [
      Number(threshold) !== 1 || found.metricType === "Value",
      "needs a threshold of 1 under AverageValue, or it asks for other replicas than the floor",
    ],
    [parseGoBoolean(ignoreNullValues) === false, "fails once forewarm is gone, and then nothing scales down"],
    [!query.includes("last_over_time"), "drops that floor whenever forewarm restarts"],
  ];
  const fault = faults.find(([isFound]) => isFound)?.[1];
  if (fault) return problem(`The trigger on forewarm's floor ${fault}.`, `Replace it with: ${entry}`, at);
  if (!formula || namesIn(formula).includes(found.name ?? "")) return [];
  const fix = `Take the larger of the formula and ${found.name ?? FLOOR_TRIGGER_NAME} times the formula's target.`;
  return problem("The formula does not name the trigger on forewarm's floor, so the floor does nothing.", fix, at);
};

export const ACTUATOR_CHECKS: readonly Check[] = [
  unwritable,
  ownedByController,
  onlyFor(["ScaledObject"], floorByMetric),
];
