import * as z from "zod";
import { parseStored } from "../../platform/stored.ts";
import { PREFIX } from "../../target/annotations.ts";
import { getField, type KubernetesObject } from "../../target/inventory.ts";
import { FLUX_LABEL, findApplier } from "../appliers.ts";
import { atAnnotation, type Path } from "../finding.ts";
import { type Check, severityBySize } from "../subject.ts";

const REPLICAS = ["spec", "replicas"];

/** What `kubectl apply` and Argo CD last sent. Undefined when another tool applies the object. */
function lastApplied({ metadata }: KubernetesObject): unknown {
  return parseStored(z.unknown(), metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"] ?? "");
}

const owns = (fields: unknown, path: Path): boolean =>
  getField(fields, ...path.map((step) => `f:${step}`)) !== undefined;

/** In a cluster the field is always there, so only a record of what was applied can tell. */
function declaresReplicas(workload: KubernetesObject): boolean {
  const { uid, managedFields } = workload.metadata;
  if (getField(uid ? lastApplied(workload) : workload, ...REPLICAS) !== undefined) return true;
  return managedFields.some(({ operation, fieldsV1 }) => operation === "Apply" && owns(fieldsV1, REPLICAS));
}

const fixedReplicas: Check = (subject) => {
  const { scaled, kind, inventory } = subject;
  if (!scaled || scaled.metadata.ownerReferences.length > 0 || kind.ownWorkload || !declaresReplicas(scaled)) return [];
  const applier = findApplier(scaled, "/spec/replicas", inventory);
  if (applier?.isExempt) return [];
  return {
    code: "fixed-replicas",
    severity: applier ? "warning" : severityBySize(subject),
    message:
      `${scaled.kind} ${scaled.metadata.name} has spec.replicas in its manifest. Once the autoscaler has changed that, ` +
      `${applier?.conflict ?? "each apply or sync puts it back"}. At a peak, busy replicas are removed.`,
    fix: `Remove spec.replicas. That apply may drop the fleet to 1, so make it in a quiet hour.${applier?.exemption ? ` Or, ${applier.exemption}.` : ""}`,
    object: scaled,
    at: REPLICAS,
  };
};

const gitOpsConflict: Check = (subject) => {
  const { object, kind, minimum, annotations, inventory } = subject;
  const { name, at } = subject.limits.min;
  const applied = lastApplied(object);
  if (minimum.own === null || annotations.actuator === "metric" || (applied && getField(applied, ...at) === undefined))
    return [];
  // Most of a cluster's HPAs will never be forewarm's.
  if (annotations.mode === undefined && kind.name !== "ScaledObject") return [];
  const applier = findApplier(object, `/${at.join("/")}`, inventory);
  if (!applier || applier.isExempt) return [];
  const base = minimum.own === kind.minimum.absent ? "" : `, and set ${PREFIX}base-replicas: "${minimum.own}"`;
  return {
    code: "gitops-conflict",
    severity: annotations.mode === undefined ? "info" : "warning",
    message: `${name} is in the applied manifest. Once forewarm has raised that, ${applier.conflict}. That removes the replicas that it warms.`,
    fix: `With ${PREFIX}mode: active, remove ${name} from the manifest${base}.${applier.exemption ? ` Or, ${applier.exemption}.` : ""}`,
    at,
  };
};

const annotationNotInGit: Check = ({ object: { metadata } }) => {
  const { labels, annotations, managedFields } = metadata;
  const policy = (name: string): string | undefined =>
    ({ ...labels, ...annotations })[`kustomize.toolkit.fluxcd.io/${name}`]?.toLowerCase();
  const isSpared =
    ["merge", "ifnotpresent", "ignore"].includes(policy("ssa") ?? "") || policy("reconcile") === "disabled";
  if (!(FLUX_LABEL in labels) || isSpared) return [];
  return Object.keys(annotations).flatMap((name) => {
    const at = atAnnotation(name);
    const writers = managedFields.filter(({ fieldsV1 }) => owns(fieldsV1, at));
    const isByKubectl = writers.length > 0 && writers.every(({ manager }) => manager.startsWith("kubectl"));
    if (!name.startsWith(PREFIX) || !isByKubectl) return [];
    const message = `${name} was written with kubectl, and Flux removes such annotations at its next reconcile.`;
    const fix = "Put it in Git, or write it again with --field-manager=flux-client-side-apply.";
    return { code: "annotation-not-in-git", message, fix, at };
  });
};

export const GITOPS_CHECKS: readonly Check[] = [fixedReplicas, gitOpsConflict, annotationNotInGit];
