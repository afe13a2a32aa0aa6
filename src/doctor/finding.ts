import type { KubernetesObject } from "../target/inventory.ts";
import { identifyTarget } from "../target/kinds/registry.ts";

/** An error is already broken, and fails the command. A warning is likely to cause harm. Info may be harmless. */
export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Each code and its usual severity, the most costly first. Scripts match on the codes, so none is ever renamed. */
const USUAL_SEVERITY = {
  // Nothing scales, so work is not served.
  "cannot-wake": "error",
  "zero-maximum": "error",
  "invalid-spec": "error",
  "unquoted-value": "error",
  "min-above-max": "error",
  "unknown-trigger": "error",
  "invalid-trigger": "error",
  "removed-field": "error",
  "invalid-query": "error",
  "invalid-cron": "error",
  "invalid-formula": "error",
  "missing-workload": "error",
  "missing-authentication": "error",
  "missing-request": "error",
  "unsummed-query": "error",
  "keda-not-ready": "error",
  "keda-not-running": "error",
  "probe-kills-loading": "warning",
  "one-node-volume": "warning",
  paused: "warning",
  // Replicas are fought over, paid for in vain, or removed at their work.
  "expired-floor": "error",
  "rival-scaler": "warning",
  "shared-hpa-name": "error",
  "unknown-field": "warning",
  "ignored-setting": "warning",
  "runaway-trigger": "warning",
  "fixed-replicas": "warning",
  "in-flight-ignored": "warning",
  "short-grace-period": "warning",
  // The fleet grows late, or by too little.
  "unreachable-threshold": "warning",
  "stranded-work": "warning",
  "job-strategy": "warning",
  "latency-averaged": "warning",
  "value-averaged": "warning",
  "ordered-start": "warning",
  "utilisation-only": "warning",
  "no-room": "warning",
  "max-above-quota": "warning",
  "ineffective-cron": "warning",
  "unused-trigger": "warning",
  "empty-result-hidden": "warning",
  "short-cooldown": "warning",
  "short-scale-down-window": "warning",
  "no-readiness-probe": "warning",
  "idle-replicas": "warning",
  // forewarm does not pre-warm, and the autoscaler works as it would alone.
  "missing-permission": "error",
  "invalid-annotation": "error",
  "unknown-annotation": "warning",
  "set-aside": "error",
  "owned-by-controller": "warning",
  "floor-trigger": "error",
  "annotation-not-in-git": "warning",
  "gitops-conflict": "warning",
  "not-opted-in": "warning",
  "no-demand": "warning",
  "demand-matches-nothing": "warning",
  "throughput-unknown": "warning",
  "partial-demand": "warning",
  "uncounted-gpus": "warning",
  "short-history": "warning",
  // Worth knowing.
  "no-maximum": "info",
  "no-fallback": "info",
  "ineffective-fallback": "info",
  "cold-start-phase": "info",
  "dead-activation-threshold": "info",
  "not-checked": "info",
} as const satisfies Record<string, Severity>;

export type Code = keyof typeof USUAL_SEVERITY;
export const CODES = Object.keys(USUAL_SEVERITY);

/** The keys and indexes that lead from the top of an object to a field. */
export type Path = readonly (string | number)[];

export const atAnnotation = (name: string): Path => ["metadata", "annotations", name];

export interface Problem {
  code: Code;
  /** The code's usual one, when absent. */
  severity?: Severity;
  /** What is wrong, and its consequence. */
  message: string;
  fix: string;
  /** The field to change, which need not exist yet. */
  at?: Path;
  /** The object that holds it, when that is not the autoscaler. */
  object?: KubernetesObject;
}

export interface Finding extends Problem {
  severity: Severity;
  /** A target's id, or `cluster` for what concerns no one autoscaler. */
  target: string;
  /** The GPUs of the target at its maximum. */
  gpus?: number;
}

export interface Examination {
  /** The autoscalers that were looked at. */
  checked: readonly KubernetesObject[];
  findings: Finding[];
}

/** With no `object`, the problems are the cluster's. */
export function toFindings(problems: readonly Problem[], object?: KubernetesObject): Finding[] {
  const owner = object ? { target: identifyTarget(object), object } : { target: "cluster" };
  return problems.map((problem) => ({ ...owner, severity: USUAL_SEVERITY[problem.code], ...problem }));
}

/** By severity, then by what the fault costs, then by the size of the fleet that has it. */
export function sortFindings(findings: readonly Finding[]): Finding[] {
  return findings.toSorted(
    (a, b) =>
      SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
      CODES.indexOf(a.code) - CODES.indexOf(b.code) ||
      (b.gpus ?? 0) - (a.gpus ?? 0) ||
      a.target.localeCompare(b.target),
  );
}
