import type { Seconds } from "../series/time.ts";
import type { Annotations } from "../target/annotations.ts";
import type { Inventory, KubernetesObject } from "../target/inventory.ts";
import type { Kind } from "../target/kinds/kind.ts";
import type { DemandSource } from "../target/metrics/source.ts";
import type { Expr } from "../target/promql/parse.ts";
import type { Settings } from "../target/settings.ts";
import type { Minimum, WorkloadRef } from "../target/target.ts";
import type { Trigger } from "../target/triggers/trigger.ts";
import type { TriggerSpec } from "../target/triggers/triggers.ts";
import { gpusOf, type Workload } from "../target/workload.ts";
import type { Path, Problem } from "./finding.ts";

/** One of KEDA's triggers, or a metric of another kind in the form of one. */
export interface WrittenTrigger extends TriggerSpec {
  at: Path;
  /** Undefined for a trigger with no PromQL, and for a query that does not parse. */
  expr: Expr | undefined;
  /** As in `trigger 2 (prometheus)`. */
  title: string;
  /** What the floor and the backtest take it for. */
  read: Trigger;
}

/** An autoscaler under examination. Unlike a `Target`, it may have bad annotations or limits. */
export interface Subject {
  object: KubernetesObject;
  kind: Kind;
  /** Only the valid ones. */
  annotations: Annotations;
  demand: DemandSource | undefined;
  minimum: Minimum;
  settings: Settings;
  /** Without the one that carries forewarm's own floor. */
  triggers: readonly WrittenTrigger[];
  scales: WorkloadRef;
  /** Undefined when it is not in the inventory. */
  scaled: KubernetesObject | undefined;
  /** Undefined too when it is not of a kind that forewarm reads. */
  workload: Workload | undefined;
  /** From the pods in a cluster. `settings.coldStart` is this too, where there is one. */
  measuredColdStart: Seconds | undefined;
  inventory: Inventory;
}

export type Check = (subject: Subject) => Problem[];

export const isKeda = ({ kind }: Subject): boolean => kind.apiVersion.startsWith("keda.sh/");
export const isResource = ({ type }: TriggerSpec): boolean => type === "cpu" || type === "memory";

export function onlyFor(kinds: readonly string[], check: Check): Check {
  return (subject) => (kinds.includes(subject.kind.name) ? check(subject) : []);
}

/** A problem that names no field is put on its trigger. */
export function forEachTrigger(check: (trigger: WrittenTrigger, subject: Subject) => Problem[]): Check {
  return (subject) =>
    subject.triggers.flatMap((trigger) =>
      check(trigger, subject).map((problem) => ({
        ...problem,
        at: problem.object ? (problem.at ?? []) : [...trigger.at, ...(problem.at ?? [])],
      })),
    );
}

/** The fields of the replica limits, such as `minReplicaCount` and `maxReplicaCount`. */
export function limitFields({ kind }: Subject): Record<"min" | "max", { name: string; at: Path }> {
  const field = (bound: string): { name: string; at: Path } => {
    const path = kind.minimum.path.map((step) => step.replace("min", bound));
    return { name: path.join("."), at: ["spec", ...path] };
  };
  return { min: field("min"), max: field("max") };
}

/** The minimum in force between peaks. `base-replicas` is applied only in active mode. */
export function restingMinimum({ annotations, minimum, kind }: Subject): number {
  return annotations.mode === "active" ? minimum.base : (minimum.own ?? kind.minimum.absent);
}

export function scalesToZero(subject: Subject): boolean {
  return (subject.settings.scaling.idleReplicas ?? restingMinimum(subject)) === 0;
}

/** What is sound for a web server hurts where replicas are dear and slow to start. */
export function severityBySize({ annotations, workload }: Subject): Problem["severity"] {
  return annotations.mode !== undefined || (workload && gpusOf(workload) > 0) ? "warning" : "info";
}

/** Flux, Kustomize or envsubst fills these in later, so the text says nothing yet. */
export function isPlaceholder(text: string): boolean {
  return /\$[{(][a-z]\w*/i.test(text);
}
