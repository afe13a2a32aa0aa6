import type { Seconds } from "../series/time.ts";
import type { Inventory, KubernetesObject } from "../target/inventory.ts";
import type { Kind } from "../target/kinds/kind.ts";
import { restingMinimum } from "../target/minimum.ts";
import type { Expr } from "../target/promql/parse.ts";
import type { Target, WorkloadRef } from "../target/target.ts";
import type { Trigger } from "../target/triggers/trigger.ts";
import type { TriggerSpec } from "../target/triggers/triggers.ts";
import type { Workload } from "../target/workload.ts";
import type { Path, Problem, Severity } from "./finding.ts";

/** One of KEDA's triggers, or a metric of another kind in the form of one. */
export interface WrittenTrigger extends TriggerSpec {
  at: Path;
  /** Undefined for a trigger with no PromQL, and for a query that does not parse. */
  expr: Expr | undefined;
  /** The names of the metrics that it reads from Prometheus, an adapter or a monitoring service. */
  metrics: string[];
  /** As in `trigger 2 (prometheus)`. */
  title: string;
  /** What the floor and the backtest take it for. */
  read: Trigger;
}

export type Field = { name: string; at: Path };

/** An autoscaler under examination: the `Target` that its valid annotations give, and the objects around it. */
export interface Subject extends Omit<Target, "workload"> {
  object: KubernetesObject;
  kind: Kind;
  /** The fields of the replica limits, such as `minReplicaCount` and `maxReplicaCount`. */
  limits: Record<"min" | "max", Field>;
  /** Without the one that carries forewarm's own floor. */
  triggers: readonly WrittenTrigger[];
  /** The text of KEDA's `scalingModifiers.formula`. Empty when there is none. */
  formula: string;
  scales: WorkloadRef;
  /** Undefined when it is not in the inventory. */
  scaled: KubernetesObject | undefined;
  /** Undefined too when it is not of a kind that forewarm reads. */
  workload: Workload | undefined;
  /** The GPUs of one replica. */
  gpus: number;
  /** From the pods in a cluster. `settings.coldStart` is this too, where there is one. */
  measuredColdStart: Seconds | undefined;
  inventory: Inventory;
}

/** What a check returns: one problem, several, or `[]` for none. */
export type Found = Problem | Problem[];
export type Check = (subject: Subject) => Found;

export const MODIFIERS = ["spec", "advanced", "scalingModifiers"];

export const isKeda = ({ kind }: Subject): boolean => kind.apiVersion.startsWith("keda.sh/");
export const isResource = ({ type }: TriggerSpec): boolean => type === "cpu" || type === "memory";

export function onlyFor(kinds: readonly string[], ...checks: Check[]): Check {
  return (subject) => (kinds.includes(subject.kind.name) ? checks.flatMap((check) => check(subject)) : []);
}

/** A problem's `at` starts from its trigger, unless the problem is in another object. */
export function forEachTrigger(check: (trigger: WrittenTrigger, subject: Subject) => Found): Check {
  return (subject) =>
    subject.triggers.flatMap((trigger) =>
      [check(trigger, subject)].flat().map((problem) => ({
        ...problem,
        at: problem.object ? (problem.at ?? []) : [...trigger.at, ...(problem.at ?? [])],
      })),
    );
}

export function scalesToZero(subject: Subject): boolean {
  return (subject.settings.scaling.idleReplicas ?? restingMinimum(subject)) === 0;
}

/** For a setting that suits a web server: a warning if the workload has GPUs or is opted in, and otherwise info. */
export function severityBySize({ annotations, gpus }: Subject): Severity {
  return annotations.mode !== undefined || gpus > 0 ? "warning" : "info";
}

/** A setting that stops the floor is an error only once the floor is applied. */
export const severityByMode = ({ annotations }: Subject): Severity =>
  annotations.mode === "active" ? "error" : "warning";

/** ${NAME}, $(NAME), $NAME, {{ name }}, <name>, #{name} and __NAME__. Grafana's variables begin with two underscores. */
const PLACEHOLDER = /\$[{(](?!__)[a-zA-Z_]|\$[A-Z][A-Z\d_]+\b|\{\{|<[a-zA-Z][\w:/#. -]{0,200}>|#\{\w|__[A-Z]\w{0,99}__/;
/** In a query, $name is a dashboard's variable. So it counts only as a whole value, or as one that a message quotes. */
const LOWER_CASE_VARIABLE = /(^|is ")\$[a-z]\w+("|$)/;

/** Flux, envsubst or a template fills these in later, so the text says nothing yet. */
export const isPlaceholder = (text: unknown): boolean =>
  typeof text === "string" && (PLACEHOLDER.test(text) || LOWER_CASE_VARIABLE.test(text));
