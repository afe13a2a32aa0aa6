import * as z from "zod";
import { hasStatus, type KubernetesApi, KubernetesError } from "../../platform/io/kubernetes/api.ts";
import { buildPath, listAll } from "../../target/io/resources.ts";
import { WORKLOAD_APIS } from "../../target/workload.ts";
import { type AccessReview, CHART_USER, type Permission, SERVICE_GROUP } from "../access.ts";

// What only the doctor reads. The service's own role allows little of it.

const REVIEWS = "/apis/authorization.k8s.io/v1";

/** Listed in each namespace, whatever `--selector` says, since a rival need not match it. */
const LOCAL = {
  ...WORKLOAD_APIS,
  ResourceQuota: "v1",
  LimitRange: "v1",
  PersistentVolumeClaim: "v1",
  CronJob: "batch/v1",
  HorizontalPodAutoscaler: "autoscaling/v2",
  VerticalPodAutoscaler: "autoscaling.k8s.io/v1",
  SleepInfo: "kube-green.com/v1alpha1",
  ScaledObject: "keda.sh/v1alpha1",
  TriggerAuthentication: "keda.sh/v1alpha1",
};
const SHARED = {
  Namespace: "v1",
  ClusterTriggerAuthentication: "keda.sh/v1alpha1",
  Application: "argoproj.io/v1alpha1",
  Kustomization: "kustomize.toolkit.fluxcd.io/v1",
  HelmRelease: "helm.toolkit.fluxcd.io/v2",
};
const API_OF = { ...LOCAL, ...SHARED, Lease: "coordination.k8s.io/v1" };

export type InspectedKind = keyof typeof API_OF;
export const LOCAL_KINDS = Object.keys(LOCAL) as InspectedKind[];
export const SHARED_KINDS = Object.keys(SHARED) as InspectedKind[];

export interface Listing {
  kind: InspectedKind;
  /** Undefined when the caller may not list the kind, or the cluster does not have it or cannot serve it. */
  objects: object[] | undefined;
}

/** Of the whole cluster when no namespace is given. */
export async function listKind(
  api: KubernetesApi,
  kind: InspectedKind,
  namespace?: string,
  query = {},
): Promise<Listing> {
  const apiVersion = API_OF[kind];
  const path = buildPath({ apiVersion, plural: `${kind.toLowerCase()}s` }, namespace);
  try {
    // The items of a built-in list do not carry their kind.
    return { kind, objects: await listAll(api, path, query, (item) => ({ ...item, apiVersion, kind })) };
  } catch (error) {
    if (error instanceof KubernetesError && error.status !== 401) return { kind, objects: undefined };
    throw error;
  }
}

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** A review is sent with POST, but the API server stores nothing. */
async function review(
  api: KubernetesApi,
  who: AccessReview["who"],
  namespace: string,
  needed: Permission[],
): Promise<AccessReview> {
  const isAllowed = async ({ verb, group, resource, name }: Permission): Promise<boolean> => {
    const resourceAttributes = { namespace, verb, group, resource, name };
    const [path, spec] =
      who === "service"
        ? ["subjectaccessreviews", { resourceAttributes, user: CHART_USER, groups: [SERVICE_GROUP] }]
        : ["selfsubjectaccessreviews", { resourceAttributes }];
    return reviewSchema.parse(await api({ method: "POST", path: `${REVIEWS}/${path}`, body: { spec } })).status.allowed;
  };
  const allowed = await Promise.all(needed.map(isAllowed));
  return { who, namespace, denied: needed.filter((_, index) => !allowed[index]), allowsAny: allowed.includes(true) };
}

export function reviewAccess(api: KubernetesApi, namespace: string, needed: Permission[]): Promise<AccessReview> {
  return review(api, "service", namespace, needed).catch((error) => {
    if (hasStatus(error, 403)) return review(api, "caller", namespace, needed);
    throw error;
  });
}
