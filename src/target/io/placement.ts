import * as z from "zod";
import { hasStatus, type KubernetesApi, type Query } from "../../platform/io/kubernetes/api.ts";
import type { Placement } from "../cluster.ts";
import { FIELD_MANAGER } from "../patch.ts";
import type { PlacedPod } from "../pod.ts";
import { countGpus, workloadSchema } from "../workload.ts";
import { podSelector, readPod } from "./pods.ts";
import { buildPath, listAll, PODS } from "./resources.ts";

const DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";

const HOW_TO_GRANT =
  "forewarm may not patch pods. The operator can allow it with scaleIn.enabled=true in the chart, or for the stack with " +
  "kubectl apply -f infra/scale-in.yaml";

const ownedSchema = z.object({
  "f:metadata": z.object({ "f:annotations": z.object({ [`f:${DELETION_COST}`]: z.object({}) }) }),
});

const placedSchema = z.object({
  metadata: z.object({
    uid: z.string(),
    namespace: z.string(),
    name: z.string(),
    resourceVersion: z.string(),
    annotations: z.object({ [DELETION_COST]: z.coerce.number().optional() }).optional(),
    managedFields: z.array(z.object({ manager: z.string().optional(), fieldsV1: z.unknown() })).default([]),
  }),
  spec: z.object({ nodeName: z.string().optional() }),
});

/** Nothing, for a pod that is ending. */
function readPlacedPod(object: object): PlacedPod[] {
  if (readPod(object).terminating) return [];
  const { metadata, spec } = placedSchema.parse(object);
  const { annotations, managedFields, ...identity } = metadata;
  const value = annotations?.[DELETION_COST];
  const writers = managedFields.filter(({ fieldsV1 }) => ownedSchema.safeParse(fieldsV1).success);
  const isOurs = writers.length === 1 && writers[0]?.manager === FIELD_MANAGER;
  // A pod has the shape of a workload's template.
  const gpus = countGpus(
    workloadSchema.parse({ kind: "Deployment", metadata, spec: { selector: {}, template: object } }),
  );
  return [
    { ...identity, node: spec.nodeName, gpus, deletionCost: value === undefined ? undefined : { value, isOurs } },
  ];
}

/** `places` are the namespaces in which it may see a node's pods. Undefined stands for the whole cluster. */
export function kubernetesPlacement(api: KubernetesApi, places: readonly (string | undefined)[]): Placement {
  // Version "0" is served from the API server's cache, which has an index of pods by node.
  const list = async (namespace: string | undefined, query: Query): Promise<PlacedPod[]> =>
    (await listAll(api, buildPath(PODS, namespace), { ...query, resourceVersion: "0" }, readPlacedPod)).flat();

  return {
    podsOf: (workload) => list(workload.metadata.namespace, { labelSelector: podSelector(workload) }),

    async podsOn(node): Promise<PlacedPod[]> {
      return (await Promise.all(places.map((place) => list(place, { fieldSelector: `spec.nodeName=${node}` })))).flat();
    },

    async setDeletionCost({ namespace, name, resourceVersion }, cost): Promise<boolean> {
      const body = {
        metadata: { resourceVersion, annotations: { [DELETION_COST]: cost === null ? null : `${cost}` } },
      };
      const path = `${buildPath(PODS, namespace)}/${name}`;
      try {
        await api({ method: "PATCH", path, query: { fieldManager: FIELD_MANAGER }, body });
        return true;
      } catch (error) {
        if (hasStatus(error, 409) || hasStatus(error, 404)) return hasStatus(error, 404);
        // An admission policy or a webhook also answers 403, and gives a reason of its own.
        const lacksRight = hasStatus(error, 403) && String(error).includes("cannot patch resource");
        throw lacksRight ? new Error(HOW_TO_GRANT, { cause: error }) : error;
      }
    },
  };
}
