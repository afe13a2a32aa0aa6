import type { Seconds } from "../series/time.ts";
import { type Annotations, InvalidTarget, PREFIX, readAnnotations, withAnnotations } from "../target/annotations.ts";
import { type Inventory, type KubernetesObject, listOf, objectNamed, objectsOf } from "../target/inventory.ts";
import type { Kind } from "../target/kinds/kind.ts";
import { KINDS, kindOf } from "../target/kinds/registry.ts";
import { readDemand } from "../target/metrics/source.ts";
import { readMinimum } from "../target/minimum.ts";
import { parseQuery } from "../target/promql/parse.ts";
import { withoutCopies } from "../target/read-target.ts";
import { DEFAULT_SETTINGS } from "../target/settings.ts";
import { isFloorTrigger } from "../target/triggers/floor-trigger.ts";
import { readTriggers } from "../target/triggers/triggers.ts";
import { gpusOf, type Workload, workloadSchema } from "../target/workload.ts";
import { ACTUATOR_CHECKS } from "./checks/actuator.ts";
import { ANNOTATION_CHECKS, checkAnnotations, refusalOf } from "./checks/annotations.ts";
import { RIVAL_CHECKS } from "./checks/conflicts.ts";
import { CRON_CHECKS } from "./checks/cron.ts";
import { DEMAND_CHECKS } from "./checks/demand.ts";
import { checkFields } from "./checks/fields.ts";
import { FORMULA_CHECKS } from "./checks/formula.ts";
import { GITOPS_CHECKS } from "./checks/gitops.ts";
import { LIMIT_CHECKS } from "./checks/limits.ts";
import { POD_CHECKS } from "./checks/pods.ts";
import { QUERY_CHECKS } from "./checks/queries.ts";
import { REFERENCE_CHECKS } from "./checks/references.ts";
import { SIGNAL_CHECKS } from "./checks/signals.ts";
import { THRESHOLD_CHECKS } from "./checks/thresholds.ts";
import { TIMING_CHECKS } from "./checks/timing.ts";
import { TRIGGER_CHECKS } from "./checks/triggers.ts";
import { type Finding, findingsOn, type Path, type Problem } from "./finding.ts";
import type { Subject, WrittenTrigger } from "./subject.ts";

const CHECKS = [
  ANNOTATION_CHECKS,
  TRIGGER_CHECKS,
  QUERY_CHECKS,
  CRON_CHECKS,
  FORMULA_CHECKS,
  THRESHOLD_CHECKS,
  SIGNAL_CHECKS,
  TIMING_CHECKS,
  POD_CHECKS,
  LIMIT_CHECKS,
  REFERENCE_CHECKS,
  RIVAL_CHECKS,
  GITOPS_CHECKS,
  ACTUATOR_CHECKS,
  DEMAND_CHECKS,
].flat();

const TRIGGER_LISTS: Readonly<Record<string, Path>> = {
  HorizontalPodAutoscaler: ["spec", "metrics"],
  InferenceService: ["spec", "predictor", "autoScaling", "metrics"],
};

/** Those of every kind, but for the ones that KEDA or KServe made to stand for another. */
export function autoscalersIn(inventory: Inventory): KubernetesObject[] {
  return withoutCopies(KINDS.flatMap(({ name }) => objectsOf(inventory, name)));
}

/** Everything that can be told about one autoscaler from it and the objects around it. */
export function diagnose(object: KubernetesObject, inventory: Inventory, measuredColdStart?: Seconds): Finding[] {
  // A cluster has accepted its own objects, and may know fields that the doctor does not.
  const problems = [...(inventory.listed ? [] : checkFields(object)), ...checkAnnotations(object)];
  const isUnreadable = problems.some(({ code }) => code === "invalid-spec");
  let gpus = 0;
  try {
    const subject = subjectOf(object, inventory, measuredColdStart);
    gpus = subject.workload ? gpusOf(subject.workload) * subject.settings.scaling.maxReplicas : 0;
    problems.push(...CHECKS.flatMap((check) => check(subject)));
  } catch (error) {
    if (!(error instanceof InvalidTarget)) throw error;
    // The check of the fields has said the same, and on its line.
    if (!isUnreadable) problems.push(invalidSpec(error));
  }
  return findingsOn(object, problems).map((finding) => ({ ...finding, gpus }));
}

function invalidSpec({ message }: InvalidTarget): Problem {
  return {
    code: "invalid-spec",
    severity: "error",
    message: `${message}. The workload cannot be scaled with this spec.`,
    fix: "Correct the field, and run the doctor again.",
    at: ["spec"],
  };
}

/** Undefined when it is not in the inventory, or the spec is too broken to name one. */
export function workloadOf(object: KubernetesObject, inventory: Inventory): Workload | undefined {
  try {
    const kind = kindOf(object);
    const scaled = objectNamed(inventory, kind.workload(object), object.metadata.namespace);
    return kind.ownWorkload?.(object) ?? workloadSchema.safeParse(scaled).data;
  } catch (error) {
    if (error instanceof InvalidTarget) return undefined;
    throw error;
  }
}

/** Each is read by itself, since under a formula that is not understood the service understands none. */
function triggersOf(object: KubernetesObject, kind: Kind, { signals }: Annotations): WrittenTrigger[] {
  // What KServe scales on when no metric is written depends on a mode that the cluster may set.
  const isLeftToKServe =
    kind.name === "InferenceService" && listOf(object, ...(TRIGGER_LISTS[kind.name] ?? [])).length === 0;
  const specs = isLeftToKServe ? [] : kind.triggers(object);
  const unread = [...readTriggers(specs, { signals }).triggers];
  const noun = kind.name in TRIGGER_LISTS ? "metric" : "trigger";
  return specs.flatMap((spec, index) => {
    const read = isFloorTrigger(spec) ? undefined : unread.shift();
    const title = `${noun} ${spec.name ? JSON.stringify(spec.name.slice(0, 100)) : index + 1} (${read?.type})`;
    const expr = spec.type === "prometheus" ? parseQuery(spec.metadata.query ?? "").expr : undefined;
    return read
      ? [{ ...spec, read, expr, title, at: [...(TRIGGER_LISTS[kind.name] ?? ["spec", "triggers"]), index] }]
      : [];
  });
}

/** A bad annotation has its own finding, and is left out so that it hides no other. */
function subjectOf(written: KubernetesObject, inventory: Inventory, measuredColdStart: Seconds | undefined): Subject {
  const valid = Object.entries(written.metadata.annotations).filter(([name]) => refusalOf(written, name) === undefined);
  const object = { ...written, metadata: { ...written.metadata, annotations: Object.fromEntries(valid) } };
  const { namespace, annotations: texts } = object.metadata;
  const kind = kindOf(object);
  const annotations = readAnnotations(texts);
  const [scales, workload, minimum] = [kind.workload(object), workloadOf(object, inventory), readMinimum(object)];
  const { scaling } = kind.read(object, annotations, workload);
  const settings = withAnnotations(annotations, { ...DEFAULT_SETTINGS, base: minimum.base, scaling });
  const demand = texts[`${PREFIX}demand`];
  return {
    object: written,
    kind,
    annotations,
    demand: demand === undefined ? undefined : readDemand(demand.trim(), namespace),
    minimum,
    settings: { ...settings, coldStart: measuredColdStart ?? settings.coldStart },
    triggers: triggersOf(object, kind, annotations),
    scales,
    scaled: objectNamed(inventory, scales, namespace),
    workload,
    measuredColdStart,
    inventory,
  };
}
