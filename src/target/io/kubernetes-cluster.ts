import * as z from "zod";
import { hasStatus, type KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { PREFIX } from "../annotations.ts";
import type { Cluster, PatchResult } from "../cluster.ts";
import type { Kind, TargetObject } from "../kinds/kind.ts";
import { addressPart, splitParts } from "../kinds/parts.ts";
import { KINDS, locate } from "../kinds/registry.ts";
import { SCALED_OBJECT } from "../kinds/scaled-object.ts";
import { FIELD_MANAGER, type Patch } from "../patch.ts";
import type { Pod } from "../pod.ts";
import { withoutCopies } from "../read-target.ts";
import { WORKLOAD_APIS, type Workload, workloadSchema } from "../workload.ts";
import { kubernetesPlacement } from "./placement.ts";
import { joinGroups, podSelector, readGroupMember, readPod } from "./pods.ts";
import { buildPath, listAll, PODS } from "./resources.ts";

/** Which objects are forewarm's business. Without either, all of them. */
export interface Scope {
  namespaces?: readonly string[] | undefined;
  labelSelector?: string | undefined;
}

const objectSchema = z.looseObject({
  metadata: z.looseObject({ namespace: z.string(), name: z.string() }),
});

const configMapSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });

/** `forbidden` is called for each kind that is skipped because the RBAC does not allow it. */
export function kubernetesCluster(
  api: KubernetesApi,
  { namespaces = [], labelSelector }: Scope = {},
  forbidden?: (kind: Kind) => void,
): Cluster {
  /** Undefined if the cluster lacks the kind, or if RBAC forbids a kind other than ScaledObject. */
  function list(kind: Kind, place: string | undefined, fieldSelector?: string): Promise<TargetObject[] | undefined> {
    const read = (item: object): TargetObject[] => splitParts({ ...objectSchema.parse(item), kind: kind.name });
    const labels = [labelSelector, kind.labelSelector].filter(Boolean).join(",") || undefined;
    return listAll(api, buildPath(kind, place), { labelSelector: labels, fieldSelector }, read).then(
      (lists) => lists.flat(),
      (error) => {
        if (hasStatus(error, 403) && kind !== SCALED_OBJECT && !fieldSelector) forbidden?.(kind);
        else if (!hasStatus(error, 404)) throw error;
        return undefined;
      },
    );
  }

  const places = namespaces.length > 0 ? [...new Set(namespaces)] : [undefined];

  return {
    placement: kubernetesPlacement(api, places),

    async objects(unlisted): Promise<TargetObject[]> {
      const failed = new Set<string>();
      const listOrTell = (kind: Kind, place: string | undefined): Promise<TargetObject[] | undefined> =>
        list(kind, place).catch((error) => {
          if (!unlisted || kind === SCALED_OBJECT) throw error;
          unlisted(kind, error);
          failed.add(kind.name);
          return [];
        });
      const lists = await Promise.all(KINDS.flatMap((kind) => places.map((place) => listOrTell(kind, place))));
      if (!lists.some(Boolean)) throw new Error("Kubernetes has no ScaledObject resource. Is KEDA installed?");
      // When an owner's kind could not be listed, its copies of forewarm's annotations must not become targets.
      return withoutCopies(lists.flatMap((objects) => objects ?? [])).filter(
        ({ metadata }) => !metadata.ownerReferences?.some(({ kind }) => failed.has(kind)),
      );
    },

    covers: (id) => !labelSelector && (namespaces.length === 0 || namespaces.includes(locate(id)?.namespace ?? "")),

    async object(id): Promise<TargetObject | undefined> {
      const found = locate(id);
      if (!found || (namespaces.length > 0 && !namespaces.includes(found.namespace))) return undefined;
      // A list of one, so that the server applies the scope's labels.
      const listed = await list(found.kind, found.namespace, `metadata.name=${found.name}`);
      return withoutCopies(listed ?? []).find(({ part }) => part === found.kind.part);
    },

    async patch(id, patch): Promise<PatchResult> {
      const found = locate(id);
      if (!found) return "gone";
      const path = `${buildPath(found.kind, found.namespace)}/${found.name}`;
      const send = (body: Patch): Promise<unknown> =>
        api({ method: "PATCH", path, query: { fieldManager: FIELD_MANAGER }, body: addressPart(found.kind, body) });
      try {
        await send(patch);
        return "patched";
      } catch (error) {
        if (hasStatus(error, 409)) return "conflict";
        if (hasStatus(error, 404)) return "gone";
        // A cluster without HPAScaleToZero refuses an HPA's base of 0. Fall back to 1, so that the raised floor goes.
        if (hasStatus(error, 422) && patch.spec?.minReplicas === 0) await send({ ...patch, spec: { minReplicas: 1 } });
        throw error;
      }
    },

    async workloads(namespace): Promise<Workload[]> {
      const lists = Object.entries(WORKLOAD_APIS).map(([kind, apiVersion]) => {
        const read = (item: object): Workload[] | Workload => workloadSchema.safeParse({ ...item, kind }).data ?? [];
        const path = buildPath({ apiVersion, plural: `${kind.toLowerCase()}s` }, namespace);
        return listAll(api, path, {}, read).catch((error) => {
          // A cluster may lack a CRD, and a role may leave it out.
          if (apiVersion !== "apps/v1" && (hasStatus(error, 404) || hasStatus(error, 403))) return [];
          throw error;
        });
      });
      return (await Promise.all(lists)).flat(2);
    },

    async pods(workload): Promise<Pod[]> {
      // Version "0" is served from the API server's cache. Otherwise each call may read the whole namespace from etcd.
      const query = { labelSelector: podSelector(workload), resourceVersion: "0" };
      const path = buildPath(PODS, workload.metadata.namespace);
      if (workload.kind !== "LeaderWorkerSet") return listAll(api, path, query, readPod);
      return joinGroups(await listAll(api, path, query, readGroupMember), workload);
    },

    async configMap(namespace, name): Promise<Record<string, string> | undefined> {
      const path = `${buildPath({ apiVersion: "v1", plural: "configmaps" }, namespace)}/${encodeURIComponent(name)}`;
      try {
        return configMapSchema.parse(await api({ method: "GET", path })).data;
      } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        if (!hasStatus(error, 403)) throw error;
        const fix = `Allow it with a Role in ${namespace}, or name the queue in ${PREFIX}demand`;
        throw new Error(`Kubernetes answered 403: forewarm may not get the ConfigMap ${name}. ${fix}`, {
          cause: error,
        });
      }
    },
  };
}
