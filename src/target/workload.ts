import * as z from "zod";
import { parseQuantity } from "./quantity.ts";

/** The resources of the device plugins for GPUs, their slices, and other accelerators. */
const ACCELERATOR =
  /^(nvidia\.com\/(gpu|mig-[\w.+-]{1,40})(\.shared)?|amd\.com\/gpu|aws\.amazon\.com\/neuron(core|device)?|habana\.ai\/gaudi|google\.com\/tpu|gpu\.intel\.com\/(i915|xe))$/;

const texts = z.record(z.string(), z.coerce.string()).optional();
const keyRef = z.object({ name: z.string(), key: z.string() }).optional();
const sourceRef = z.object({ name: z.string() }).optional();

const containerSchema = z.object({
  name: z.string(),
  image: z.string().optional(),
  command: z.array(z.coerce.string()).nullish(),
  args: z.array(z.coerce.string()).nullish(),
  env: z
    .array(
      z.object({
        name: z.string(),
        value: z.coerce.string().optional(),
        valueFrom: z.object({ configMapKeyRef: keyRef }).optional(),
      }),
    )
    .default([]),
  envFrom: z.array(z.object({ prefix: z.string().default(""), configMapRef: sourceRef })).default([]),
  resources: z.object({ requests: texts, limits: texts }).optional(),
  restartPolicy: z.string().optional(),
  readinessProbe: z.object({}).optional(),
  startupProbe: z.object({}).optional(),
});

export type Container = z.infer<typeof containerSchema>;

export const templateSchema = z.object({
  metadata: z.object({ annotations: texts.nullable() }).nullish(),
  spec: z.object({
    containers: z.array(containerSchema),
    initContainers: z.array(containerSchema).optional(),
    resourceClaims: z.array(z.object({})).optional(),
    terminationGracePeriodSeconds: z.number().optional(),
  }),
});

type Template = z.infer<typeof templateSchema>;

/** The kinds of workload that forewarm reads, and the API of each. */
export const WORKLOAD_APIS = {
  Deployment: "apps/v1",
  StatefulSet: "apps/v1",
  LeaderWorkerSet: "leaderworkerset.x-k8s.io/v1",
};
export const WORKLOAD_KINDS = Object.keys(WORKLOAD_APIS);

/** The prefix of the labels that a LeaderWorkerSet puts on its pods. */
export const LWS_PREFIX = "leaderworkerset.sigs.k8s.io/";

const appsSchema = z.object({
  kind: z.enum(["Deployment", "StatefulSet"]),
  metadata: z.object({
    namespace: z.string().default("default"),
    name: z.string(),
    resourceVersion: z.string().optional(),
  }),
  spec: z.object({
    selector: z.object({
      matchLabels: z.record(z.string(), z.string()).optional(),
      matchExpressions: z
        .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }))
        .optional(),
    }),
    podManagementPolicy: z.string().optional(),
    template: templateSchema,
  }),
  status: z
    .object({
      replicas: z.number().default(0),
      readyReplicas: z.number().default(0),
      updatedReplicas: z.number().optional(),
    })
    .prefault({}),
});

/**
 * A replica is one pod of `template`, and any `workers`: the rest of a LeaderWorkerSet's group, or of a Job's
 * parallel pods. The status counts replicas.
 */
export type Workload = Omit<z.infer<typeof appsSchema>, "kind"> & {
  kind: string;
  spec: { workers?: { count: number; template: Template } };
};

const groupSchema = z.object({
  size: z.int().positive().default(1),
  leaderTemplate: templateSchema.optional(),
  workerTemplate: templateSchema,
});

const leaderWorkerSetSchema = appsSchema
  .extend({ kind: z.literal("LeaderWorkerSet"), spec: z.object({ leaderWorkerTemplate: groupSchema }) })
  .transform(({ spec, ...rest }): Workload => {
    const { size, workerTemplate, leaderTemplate = workerTemplate } = spec.leaderWorkerTemplate;
    // Its own selector, in its status, matches only the leaders.
    const selector = { matchLabels: { [`${LWS_PREFIX}name`]: rest.metadata.name } };
    const workers = { count: size - 1, template: workerTemplate };
    return { ...rest, spec: { selector, template: leaderTemplate, workers } };
  });

/** The parts of a workload that forewarm reads. */
export const workloadSchema: z.ZodType<Workload> = z.discriminatedUnion("kind", [appsSchema, leaderWorkerSetSchema]);

export const countPodsPerReplica = ({ spec }: Workload): number => 1 + (spec.workers?.count ?? 0);

function sumOverPods({ spec: { template, workers } }: Workload, amount: (pod: Template) => number): number {
  return amount(template) + (workers ? workers.count * amount(workers.template) : 0);
}

/** Kubernetes uses the limit where the request is left out. */
function readResources({ resources }: Container): Record<string, string> {
  return { ...resources?.limits, ...resources?.requests };
}

function parseAmount(text: string): number | undefined {
  const amount = parseQuantity(text);
  return amount !== undefined && amount >= 0 && amount <= Number.MAX_SAFE_INTEGER ? amount : undefined;
}

/** That of the containers that keep running, unless an init container needs more. */
function sumPodRequests({ spec: { containers, initContainers = [] } }: Template, resource: string): number {
  const amount = (container: Container): number => parseAmount(readResources(container)[resource] ?? "0") ?? 0;
  const running = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === "Always")];
  return Math.max(
    running.reduce((sum, container) => sum + amount(container), 0),
    ...initContainers.map(amount),
  );
}

/** What one replica takes of a resource. */
export function sumRequests(workload: Workload, resource: string): number {
  return sumOverPods(workload, (pod) => sumPodRequests(pod, resource));
}

function requestsIn({ spec: { containers, initContainers = [] } }: Template): [resource: string, text: string][] {
  return [...containers, ...initContainers].flatMap((container) => Object.entries(readResources(container)));
}

const countClaims = ({ spec }: Template): number => spec.resourceClaims?.length ?? 0;

/** The accelerators that one replica takes. A slice or a core counts as one, as in a ResourceQuota, and so does a claim. */
export function countGpus(workload: Workload): number {
  return sumOverPods(workload, (pod) => {
    const resources = new Set(requestsIn(pod).flatMap(([name]) => (ACCELERATOR.test(name) ? [name] : [])));
    const devices = [...resources].reduce((sum, resource) => sum + Math.ceil(sumPodRequests(pod, resource)), 0);
    return devices || countClaims(pod);
  });
}

/** Why `countGpus` may be too low, as a sentence for the owner of a pool's member. */
export function uncountedGpus(workload: Workload): string | undefined {
  const { template, workers } = workload.spec;
  const requests = [template, workers?.template ?? template].flatMap(requestsIn);
  const [name, text] =
    requests.find(([each, amount]) => ACCELERATOR.test(each) && parseAmount(amount) === undefined) ?? [];
  if (name) return `Its pods ask for ${JSON.stringify(text?.slice(0, 40))} of ${name}, which its pool cannot count`;
  if (sumOverPods(workload, countClaims) > 0) {
    return `Its pods have resourceClaims, whose devices are not known, so its pool counts ${countGpus(workload)} a replica`;
  }
  if (countGpus(workload) > 0) return undefined;
  const other = requests.find(([each]) => each.includes("/") && !ACCELERATOR.test(each))?.[0].slice(0, 80);
  const asked = other ? `${other}, which is no accelerator that forewarm knows` : "no accelerator";
  return `Its pods ask for ${asked}, so its pool does not limit its floor`;
}

/** The cores that one pod requests. Undefined unless every container asks for some, as the HPA needs. */
export function sumCpuRequests(workload: Workload): number | undefined {
  const cores = workload.spec.template.spec.containers.map(
    (container) => parseAmount(readResources(container).cpu ?? "") ?? Number.NaN,
  );
  return cores.reduce((sum, each) => sum + each, 0) || undefined;
}

export function startsInOrder({ kind, spec }: Workload): boolean {
  return kind === "StatefulSet" && spec.podManagementPolicy !== "Parallel";
}
