import { ACCOUNT, REGION } from "./moto.ts";

interface Overlay {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  spec?: object;
}

/** A ScaledObject that the real CRD accepts. Its Deployment and its queue share its name. */
export function scaledObjectManifest(id: string, { labels, annotations, spec }: Overlay = {}) {
  const [namespace, name] = id.split("/") as [string, string];
  const metadata = { queueURL: `https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/${name}`, awsRegion: REGION };
  return {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: { namespace, name, labels, annotations },
    spec: { scaleTargetRef: { name }, maxReplicaCount: 50, triggers: [{ type: "aws-sqs-queue", metadata }], ...spec },
  };
}

export function workloadManifest(id: string, kind = "Deployment", replicas = 0) {
  const [namespace, name] = id.split("/") as [string, string];
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "worker", image: "worker" }] } };
  return {
    apiVersion: "apps/v1",
    kind,
    metadata: { namespace, name },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

/** Groups of `size` pods. A leader has 1 GPU, and a worker 8. */
export function leaderWorkerSetManifest(id: string, size = 3) {
  const [namespace, name] = id.split("/") as [string, string];
  const withGpus = (gpus: string) => ({
    spec: { containers: [{ name: "worker", image: "worker", resources: { limits: { "nvidia.com/gpu": gpus } } }] },
  });
  return {
    apiVersion: "leaderworkerset.x-k8s.io/v1",
    kind: "LeaderWorkerSet",
    metadata: { namespace, name },
    spec: { leaderWorkerTemplate: { size, leaderTemplate: withGpus("1"), workerTemplate: withGpus("8") } },
  };
}

/** A CRD that takes any spec. */
export function looseCrd(kind: string, apiVersion: string) {
  const [group, name] = apiVersion.split("/");
  const plural = `${kind.toLowerCase()}s`;
  const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: anything, status: anything } } };
  const versions = [{ name, served: true, storage: true, subresources: { status: {} }, schema }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  };
}

/** One object of each kind but the ScaledObject, by its tag. Each has a minimum of 2 and a maximum of 20. */
export function otherKinds(id: string, annotations: Record<string, string> = {}) {
  const [namespace, name] = id.split("/") as [string, string];
  const metadata = { namespace, name, annotations };
  const template = { spec: { containers: [{ name: "worker", image: "worker" }] } };
  const triggers = [{ type: "redis", metadata: { listLength: "3" } }];
  const limits = { minReplicas: 2, maxReplicas: 20 };
  const scaling = { ...limits, keda: { triggers } };
  return {
    sj: {
      apiVersion: "keda.sh/v1alpha1",
      kind: "ScaledJob",
      metadata,
      spec: {
        jobTargetRef: { template },
        minReplicaCount: 2,
        maxReplicaCount: 20,
        rollout: { strategy: "gradual" },
        triggers,
      },
    },
    hpa: {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata,
      spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, ...limits },
    },
    isvc: {
      apiVersion: "serving.kserve.io/v1beta1",
      kind: "InferenceService",
      metadata,
      spec: { predictor: { ...limits, model: { modelFormat: { name: "huggingface" } } } },
    },
    llmisvc: {
      apiVersion: "serving.kserve.io/v1alpha2",
      kind: "LLMInferenceService",
      metadata,
      spec: { model: { uri: "hf://org/model" }, scaling, prefill: { scaling } },
    },
  };
}

/** Lets the stack read these ConfigMaps, as docs/deploy.md does. */
export function configMapGrant(namespace: string, ...resourceNames: string[]) {
  const apiGroup = "rbac.authorization.k8s.io";
  const common = { apiVersion: `${apiGroup}/v1`, metadata: { namespace, name: "forewarm-queue" } };
  return [
    { ...common, kind: "Role", rules: [{ apiGroups: [""], resources: ["configmaps"], resourceNames, verbs: ["get"] }] },
    {
      ...common,
      kind: "RoleBinding",
      roleRef: { apiGroup, kind: "Role", name: "forewarm-queue" },
      subjects: [{ apiGroup, kind: "Group", name: "forewarm" }],
    },
  ];
}
