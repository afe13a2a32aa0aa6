import type { KubernetesObject } from "../target/inventory.ts";
import { idOf } from "../target/kinds/registry.ts";

/** An error is broken as it stands, and fails the command. A warning is likely to hurt. Info may never. */
export const SEVERITIES = ["error", "warning", "info"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** The dearest first. Scripts match on these, so none is ever renamed. */
export const CODES = [
  // Nothing scales, so work is not served.
  "cannot-wake",
  "zero-maximum",
  "invalid-spec",
  "unquoted-value",
  "min-above-max",
  "unknown-trigger",
  "invalid-trigger",
  "removed-field",
  "invalid-query",
  "invalid-cron",
  "invalid-formula",
  "missing-workload",
  "missing-authentication",
  "missing-request",
  "unsummed-query",
  "keda-not-ready",
  "paused",
  // Replicas are fought over, paid for in vain, or removed at their work.
  "rival-scaler",
  "shared-hpa-name",
  "unknown-field",
  "runaway-trigger",
  "fixed-replicas",
  "in-flight-ignored",
  "short-grace-period",
  // The fleet grows late, or by too little.
  "unreachable-threshold",
  "stranded-work",
  "latency-averaged",
  "value-averaged",
  "ordered-start",
  "utilisation-only",
  "no-room",
  "max-above-quota",
  "ineffective-cron",
  "unused-trigger",
  "empty-result-hidden",
  "short-cooldown",
  "short-scale-down-window",
  "no-readiness-probe",
  "idle-replicas",
  // forewarm does not pre-warm, and the autoscaler works as it would alone.
  "missing-permission",
  "invalid-annotation",
  "unknown-annotation",
  "set-aside",
  "owned-by-controller",
  "floor-trigger",
  "annotation-not-in-git",
  "gitops-conflict",
  "not-opted-in",
  "no-demand",
  "demand-matches-nothing",
  "throughput-unknown",
  "partial-demand",
  "uncounted-gpus",
  "short-history",
  // Worth knowing.
  "no-maximum",
  "no-fallback",
  "ineffective-fallback",
  "cold-start-phase",
  "dead-activation-threshold",
  "not-checked",
] as const;
export type Code = (typeof CODES)[number];

/** The keys and indexes that lead from the top of an object to a field. */
export type Path = readonly (string | number)[];

export interface Problem {
  code: Code;
  severity: Severity;
  /** What is wrong, and its consequence. */
  message: string;
  fix: string;
  /** The field to change, which need not exist yet. */
  at?: Path;
  /** The object that holds it, when that is not the autoscaler. */
  object?: KubernetesObject;
}

export interface Finding extends Problem {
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

export function findingsOn(object: KubernetesObject, problems: readonly Problem[]): Finding[] {
  return problems.map((problem) => ({ target: idOf(object), object, ...problem }));
}

export function ofCluster(problems: readonly Problem[]): Finding[] {
  return problems.map((problem) => ({ target: "cluster", ...problem }));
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
