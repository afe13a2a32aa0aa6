// The tools that apply an object from Git, and so put back a field that another writer has changed.

import * as z from "zod";
import { BY_NAME, type Inventory, type KubernetesObject, listObjects, lookUp } from "../target/inventory.ts";
import { argoIgnoresField, argoRules, fluxIgnoresField, fluxRules, readApiGroup } from "./ignore-rules.ts";

const RESPECT = "RespectIgnoreDifferences=true";
export const FLUX_LABEL = "kustomize.toolkit.fluxcd.io/name";

const applicationSchema = z.object({
  destination: z.object({ namespace: z.string().optional() }).optional(),
  ignoreDifferences: argoRules,
  syncPolicy: z.object({ syncOptions: z.array(z.string()).default([]) }).optional(),
});
const kustomizationSchema = z.object({ ignore: fluxRules });
const helmReleaseSchema = z.object({
  driftDetection: z.object({ mode: z.string().optional(), ignore: fluxRules }).prefault({}),
});

interface Applier {
  /** What the tool does to a changed value, as a clause that calls the value "it". */
  conflict: string;
  /** The setting that makes it leave the field alone, if it has one. */
  exemption?: string;
  isExempt: boolean;
}

/** `pointer` is the field, as in `/spec/replicas`. */
type Finder = (object: KubernetesObject, pointer: string, inventory: Inventory) => Applier | undefined;

function findSpecs(inventory: Inventory, kind: string, name: string | undefined): unknown[] {
  const objects = name === undefined ? listObjects(inventory, kind) : lookUp(inventory, BY_NAME, { kind, key: name });
  return objects.map(({ spec }) => spec);
}

function isManagedBy({ metadata }: KubernetesObject, tool: string): boolean {
  return metadata.managedFields.some(({ manager }) => manager.startsWith(tool));
}

const fluxRule = ({ kind }: KubernetesObject, pointer: string): string =>
  `[{paths: [${pointer}], target: {kind: ${kind}}}]`;

const argo: Finder = (object, pointer, inventory) => {
  const { labels, annotations, namespace } = object.metadata;
  const mark = annotations["argocd.argoproj.io/tracking-id"]?.split(":")[0] ?? labels["argocd.argoproj.io/instance"];
  // An Application outside Argo CD's own namespace is marked NAMESPACE_NAME.
  const name = mark?.split("_").at(-1);
  const applications = findSpecs(inventory, "Application", name)
    .flatMap((spec) => applicationSchema.safeParse(spec).data ?? [])
    .filter(({ destination }) => name !== undefined || destination?.namespace === namespace);
  const isMarked =
    isManagedBy(object, "argocd") ||
    Object.keys({ ...labels, ...annotations }).some((key) => key.startsWith("argocd."));
  // Argo CD marks an object only when it applies it. So in files, an Application for its namespace counts as its owner.
  if (!isMarked && (applications.length === 0 || inventory.listed)) return undefined;
  return {
    conflict: "Argo CD reports it as OutOfSync, and puts it back at each sync",
    exemption:
      `in the Application, set ignoreDifferences: [{group: ${readApiGroup(object)}, kind: ${object.kind}, ` +
      `jsonPointers: [${pointer}]}] and syncPolicy.syncOptions: [${RESPECT}]`,
    isExempt: applications.some(
      ({ ignoreDifferences, syncPolicy }) =>
        syncPolicy?.syncOptions.includes(RESPECT) && argoIgnoresField(ignoreDifferences, object, pointer),
    ),
  };
};

const fluxKustomization: Finder = (object, pointer, inventory) => {
  const name = object.metadata.labels[FLUX_LABEL];
  if (name === undefined && !isManagedBy(object, "kustomize-controller")) return undefined;
  return {
    conflict: "Flux puts it back at each reconcile",
    exemption: `in the Kustomization, set ignore: ${fluxRule(object, pointer)}, which needs Flux 2.9`,
    isExempt: findSpecs(inventory, "Kustomization", name).some((spec) =>
      fluxIgnoresField(kustomizationSchema.safeParse(spec).data?.ignore ?? [], object, pointer),
    ),
  };
};

const fluxHelmRelease: Finder = (object, pointer, inventory) => {
  const name = object.metadata.labels["helm.toolkit.fluxcd.io/name"];
  if (name === undefined) return undefined;
  return {
    conflict: "Flux puts it back whenever it corrects drift",
    exemption: `in the HelmRelease, set driftDetection.ignore: ${fluxRule(object, pointer)}`,
    isExempt: findSpecs(inventory, "HelmRelease", name).some((spec) => {
      const drift = helmReleaseSchema.safeParse(spec).data?.driftDetection;
      return drift && (drift.mode !== "enabled" || fluxIgnoresField(drift.ignore, object, pointer));
    }),
  };
};

const helm: Finder = ({ metadata }) => {
  const isChart = metadata.labels["app.kubernetes.io/managed-by"] === "Helm" || "helm.sh/chart" in metadata.labels;
  if (!isChart && !("meta.helm.sh/release-name" in metadata.annotations)) return undefined;
  return { conflict: "each Helm upgrade can put it back, or fail on the conflict", isExempt: false };
};

/** Argo CD and Flux render charts too, so Helm's marks count last. */
export const findApplier: Finder = (...given) =>
  argo(...given) ?? fluxHelmRelease(...given) ?? fluxKustomization(...given) ?? helm(...given);
