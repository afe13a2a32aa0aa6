import type { Seconds } from "../series/time.ts";
import { type Annotations, InvalidTarget, PREFIX } from "../target/annotations.ts";
import {
  getField,
  getList,
  type Inventory,
  type KubernetesObject,
  listObjects,
  objectNamed,
} from "../target/inventory.ts";
import type { Kind } from "../target/kinds/kind.ts";
import { findKind, KINDS } from "../target/kinds/registry.ts";
import { parseQuery } from "../target/promql/parse.ts";
import { metricsIn } from "../target/promql/shape.ts";
import { readUnchecked, withoutCopies } from "../target/read-target.ts";
import type { Target } from "../target/target.ts";
import { isFloorTrigger } from "../target/triggers/floor-trigger.ts";
import { nameMetric, readTriggers } from "../target/triggers/triggers.ts";
import { type Workload, workloadSchema } from "../target/workload.ts";
import { ACTUATOR_CHECKS } from "./checks/actuator.ts";
import { ANNOTATION_CHECKS, checkAnnotations } from "./checks/annotations.ts";
import { CONFLICT_CHECKS } from "./checks/conflicts.ts";
import { CRON_CHECKS } from "./checks/cron.ts";
import { DEMAND_CHECKS } from "./checks/demand.ts";
import { checkFields } from "./checks/fields.ts";
import { FORMULA_CHECKS } from "./checks/formula.ts";
import { GITOPS_CHECKS } from "./checks/gitops.ts";
import { KSERVE_CHECKS } from "./checks/kserve.ts";
import { LIMIT_CHECKS } from "./checks/limits.ts";
import { POD_CHECKS } from "./checks/pods.ts";
import { QUERY_CHECKS } from "./checks/queries.ts";
import { REFERENCE_CHECKS } from "./checks/references.ts";
import { SIGNAL_CHECKS } from "./checks/signals.ts";
import { THRESHOLD_CHECKS } from "./checks/thresholds.ts";
import { TIMING_CHECKS } from "./checks/timing.ts";
import { TRIGGER_CHECKS } from "./checks/triggers.ts";
import { atAnnotation, type Finding, type Problem, toFindings } from "./finding.ts";
import { type Field, isPlaceholder, MODIFIERS, type Subject, type WrittenTrigger } from "./subject.ts";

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
  CONFLICT_CHECKS,
  KSERVE_CHECKS,
  GITOPS_CHECKS,
  ACTUATOR_CHECKS,
  DEMAND_CHECKS,
].flat();

/** Longer than any real formula. Only this much of one is examined. */
const MAX_FORMULA_LENGTH = 2000;

/** The findings that are dropped when their field holds a placeholder. */
const JUDGES_VALUE = /^(invalid-(?!query)|unknown-trigger|missing-(workload|authentication)|demand-matches-nothing)/;

/** The autoscalers of every kind, except those that KEDA or KServe made for another one. */
export function autoscalersIn(inventory: Inventory): KubernetesObject[] {
  return withoutCopies(KINDS.flatMap(({ name }) => listObjects(inventory, name)));
}

/** Everything that can be told about one autoscaler from it and the objects around it. */
export function diagnose(object: KubernetesObject, inventory: Inventory, measuredColdStart?: Seconds): Finding[] {
  // A cluster has accepted its own objects, and may know fields that the doctor does not.
  const problems = [...(inventory.listed ? [] : checkFields(object)), ...checkAnnotations(object)];
  // Nothing fills in a placeholder that has reached a cluster.
  const isPending = ({ code, at = [] }: Problem): boolean =>
    !inventory.listed && JUDGES_VALUE.test(code) && isPlaceholder(getField(object.source, ...at));
  let gpus = 0;
  try {
    const subject = readSubject(object, inventory, measuredColdStart, (problem) => problems.push(problem));
    gpus = subject.gpus * subject.settings.scaling.maxReplicas;
    problems.push(...CHECKS.flatMap((check) => check(subject)));
  } catch (error) {
    if (!(error instanceof InvalidTarget)) throw error;
    const unread = problems.filter(({ code }) => code === "invalid-spec");
    if (unread.some(isPending) || (!inventory.listed && isPlaceholder(error.message))) {
      const message = "Its spec cannot be read until its placeholders are filled in, so most checks were skipped.";
      problems.push({ code: "not-checked", message, fix: "Run the doctor on the rendered manifest.", at: ["spec"] });
    } else if (unread.length === 0) {
      const message = `${error.message}. The workload cannot be scaled with this spec.`;
      problems.push({ code: "invalid-spec", message, fix: "Correct the field.", at: ["spec"] });
    }
  }
  const judged = problems.filter((problem) => !isPending(problem));
  return toFindings(judged, object).map((finding) => ({ ...finding, gpus }));
}

/** Undefined when it is not in the inventory, or the spec is too broken to name one. */
export function findScaledWorkload(object: KubernetesObject, inventory: Inventory): Workload | undefined {
  try {
    const kind = findKind(object);
    const scaled = objectNamed(inventory, kind.workload(object), object.metadata.namespace);
    return kind.ownWorkload?.(object) ?? workloadSchema.safeParse(scaled).data;
  } catch (error) {
    if (error instanceof InvalidTarget) return undefined;
    throw error;
  }
}

/** Reads each trigger as it is written. The target's own are changed by a formula and by a ScaledJob's strategy. */
function readWrittenTriggers(object: KubernetesObject, kind: Kind, { signals }: Annotations): WrittenTrigger[] {
  const list = (kind.metricsField ?? "spec.triggers").split(".");
  // What KServe scales on when no metric is written depends on a mode that the cluster may set.
  if (kind.name.endsWith("InferenceService") && getList(object, ...list).length === 0) return [];
  const specs = kind.triggers(object);
  const unread = readTriggers(specs, { signals }).triggers;
  const noun = kind.metricsField ? "metric" : "trigger";
  return specs.flatMap((spec, index) => {
    const read = isFloorTrigger(spec) ? undefined : unread.shift();
    const title = `${noun} ${spec.name ? JSON.stringify(spec.name.slice(0, 100)) : index + 1} (${read?.type})`;
    const expr = spec.type === "prometheus" ? parseQuery(spec.metadata.query ?? "").expr : undefined;
    const metrics = expr ? metricsIn(expr) : [nameMetric(spec) ?? []].flat();
    return read ? { ...spec, read, expr, metrics, title, at: [...list, index] } : [];
  });
}

type Report = (problem: Problem) => void;

/** Reports each annotation that the service refuses, and reads on without it, so that it hides no other finding. */
function readValidTarget(object: KubernetesObject, workload: Workload | undefined, report: Report): Target {
  try {
    return readUnchecked(object, workload);
  } catch (error) {
    if (!(error instanceof InvalidTarget)) throw error;
    const name = PREFIX + error.fault.annotation;
    const { [name]: refused, ...annotations } = object.metadata.annotations;
    if (refused === undefined) throw error;
    const message = `${error.message}. Until it is corrected, forewarm does not pre-warm this workload.`;
    report({ code: "invalid-annotation", message, fix: `Correct or remove ${name}.`, at: atAnnotation(name) });
    return readValidTarget({ ...object, metadata: { ...object.metadata, annotations } }, workload, report);
  }
}

function readSubject(
  object: KubernetesObject,
  inventory: Inventory,
  measuredColdStart: Seconds | undefined,
  report: Report,
): Subject {
  const kind = findKind(object);
  const workload = findScaledWorkload(object, inventory);
  const target = readValidTarget(object, workload, report);
  const limit = (bound: string): Field => {
    const path = kind.minimum.path.map((step) => step.replace("min", bound));
    return { name: path.join("."), at: ["spec", ...path] };
  };
  const formula = String(getField(object, ...MODIFIERS, "formula") ?? "");
  return {
    ...target,
    object,
    kind,
    settings: { ...target.settings, coldStart: measuredColdStart ?? target.settings.coldStart },
    limits: { min: limit("min"), max: limit("max") },
    triggers: readWrittenTriggers(object, kind, target.annotations),
    formula: formula.trim().slice(0, MAX_FORMULA_LENGTH),
    scales: target.workload,
    scaled: objectNamed(inventory, target.workload, target.namespace),
    workload,
    gpus: target.gpus ?? 0,
    measuredColdStart,
    inventory,
  };
}
