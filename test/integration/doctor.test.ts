import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { alignDown, DAY, fromIsoTime, MINUTE } from "../../src/series/time.ts";
import { parseManifests } from "../../src/target/io/manifests.ts";
import { buildCli } from "../support/built-cli.ts";
import { pathOf, scaledObjectPath } from "../support/rig/api-client.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { ACCOUNT, type Moto, REGION, startMoto } from "../support/rig/moto.ts";
import { eventually } from "../support/rig/server.ts";

const EXAMPLES = readdirSync("infra/examples").filter((file) => file.endsWith(".yaml"));
const example = (file) => parseManifests(readFileSync(join("infra/examples", file), "utf8"));

let cluster: RigCluster;
let moto: Moto;
let cli: ReturnType<typeof buildCli>;

/** A resource that takes any spec, for the kinds that the doctor only lists. */
async function define(group, version, kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: version, served: true, storage: true, schema }];
  await cluster.apply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  });
  await eventually(kind, async () => (await cluster.send("GET", `/apis/${group}/${version}/${plural}`)).status === 200);
}

const lease = {
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  metadata: { namespace: "keda", name: "operator.keda.sh" },
};
/** Stands in for KEDA's operator, which the rig does not run. */
const renewLease = (time) =>
  cluster.apply({ ...lease, spec: { renewTime: new Date(time * 1000).toISOString().replace("Z", "000Z") } });
const markReady = (id) =>
  cluster.patch(`${scaledObjectPath(id)}/status`, { status: { conditions: [{ type: "Ready", status: "True" }] } });

beforeAll(async () => {
  [cluster, moto] = [await startCluster(), await startMoto()];
  cli = buildCli(cluster.directory, moto.env);
  await define("keda.sh", "v1alpha1", "TriggerAuthentication");
  await define("argoproj.io", "v1alpha1", "Application");
  await define("monitoring.coreos.com", "v1", "PodMonitor");
  await define("keda.sh", "v1alpha1", "ScaledJob");
  await cluster.createNamespace("keda");
  await renewLease(Date.now() / 1000 + DAY);
});

afterAll(() => Promise.all([cluster?.stop(), moto?.stop()]));

/** Installs the SQS example in a namespace of its own, after `change` has been made to its objects. */
async function install(namespace, change = (_objects) => {}) {
  const objects = example("sqs-worker.yaml");
  change(objects);
  await cluster.createNamespace(namespace);
  await cluster.apply(...objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } })));
}

async function doctor(user, ...flags) {
  const { code, stdout } = await cli.run("doctor", "--json", "--kubeconfig", await cluster.kubeconfig(user), ...flags);
  const findings = JSON.parse(stdout);
  return { exitCode: code, findings, codes: findings.map(({ severity, code }) => `${severity} ${code}`) };
}

test.each(EXAMPLES)("%s passes the API server's strict validation, and the live doctor", async (file) => {
  const namespace = file.replace(".yaml", "");
  await cluster.createNamespace(namespace);
  for (const object of example(file)) {
    const collection = pathOf({ ...object, metadata: { name: "", namespace } }).slice(0, -1);
    await cluster.post(`${collection}?fieldValidation=Strict`, object);
  }
  expect(await doctor("admin", "--namespace", namespace, "--no-history")).toMatchObject({ exitCode: 0, findings: [] });
});

test("what a ScaledObject names must exist in a cluster", async () => {
  await install("alone", (objects) => objects.splice(1));
  expect(await doctor("admin", "-n", "alone", "--no-history")).toMatchObject({
    exitCode: 1,
    codes: ["error missing-workload", "error missing-authentication"],
  });
});

test("the namespace's GPU quota is held against the maximum", async () => {
  const spec = { hard: { "requests.nvidia.com/gpu": "8" } };
  await install("quota", (objects) =>
    objects.push({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "gpus" }, spec }),
  );
  const { findings } = await doctor("admin", "-n", "quota", "--no-history");
  expect(findings).toMatchObject([{ target: "quota/render", fix: expect.stringContaining("maxReplicaCount: 8") }]);
});

test("a slow cold start is measured from pods, blamed on its phase, and held against the cooldown", async () => {
  await install("slow");
  const metadata = { namespace: "slow", name: "render-1", labels: { app: "render" } };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec: { containers: [{ name: "worker", image: "worker" }] } };
  await cluster.apply(pod);
  const created = fromIsoTime((await cluster.get(pathOf(pod))).metadata.creationTimestamp);
  await cluster.stagePod("slow", "render-1", {
    scheduledAt: created + 90,
    startedAt: created + 600,
    readyAt: created + 720,
  });

  expect((await doctor("admin", "-n", "slow", "--no-history")).findings).toMatchObject([
    { code: "short-cooldown", message: expect.stringContaining("measured cold start of 12m") },
    { code: "short-scale-down-window" },
    { code: "cold-start-phase", message: expect.stringContaining("8m 30s"), fix: expect.stringContaining("Pre-pull") },
  ]);
});

test("a queue's history is read from CloudWatch, and an hour of it is too little", async () => {
  const metadata = { queueURL: `https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/young`, awsRegion: REGION };
  await install("young", ([object]) => Object.assign(object.spec.triggers[0], { metadata }));
  const start = alignDown(Date.now() / 1000 - DAY, MINUTE);
  await moto.putHistory(
    "young",
    Array.from({ length: 60 }, (_, minute) => [start + minute * MINUTE, 5]),
  );
  expect((await doctor("admin", "-n", "young")).findings).toMatchObject([
    { code: "short-history", severity: "warning", message: expect.stringContaining("Only 1h of demand") },
  ]);
});

test("history that cannot be read is said not to be checked", async () => {
  await install("unread", ([object]) => {
    object.metadata.annotations["forewarm.dev/demand"] = "prometheus:main up";
    object.metadata.annotations["forewarm.dev/throughput"] = "1";
  });
  expect((await doctor("admin", "-n", "unread")).findings).toMatchObject([
    { code: "not-checked", message: expect.stringContaining('no server "main"') },
  ]);
});

test("Argo CD's fight is reported until its Application has the example's settings", async () => {
  await install("argo", ([object]) => {
    object.metadata.annotations["argocd.argoproj.io/tracking-id"] = "inference:keda.sh/ScaledObject:argo/render";
    object.spec.minReplicaCount = 1;
  });
  expect((await doctor("admin", "-n", "argo", "--no-history")).codes).toEqual(["warning gitops-conflict"]);
  await cluster.createNamespace("argocd");
  await cluster.apply(...example("gitops/argo-cd.yaml"));
  expect((await doctor("admin", "-n", "argo", "--no-history")).codes).toEqual([]);
});

test("an HPA and a ScaledJob are checked, and a rival is seen from outside the selector", async () => {
  await install("kinds", (objects) => {
    const [{ metadata, spec }, , , workload] = objects;
    metadata.labels = { team: "ml" };
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "render" };
    const job = { triggers: spec.triggers, maxReplicaCount: 5, jobTargetRef: { template: workload.spec.template } };
    objects.push(
      {
        apiVersion: "autoscaling/v2",
        kind: "HorizontalPodAutoscaler",
        metadata: { name: "old" },
        spec: { scaleTargetRef, maxReplicas: 3 },
      },
      { apiVersion: "keda.sh/v1alpha1", kind: "ScaledJob", metadata: { ...metadata, labels: {} }, spec: job },
    );
  });
  expect((await doctor("admin", "-n", "kinds", "--no-history")).findings).toMatchObject([
    { target: "kinds/hpa_old", code: "missing-request", severity: "error" },
    { target: "kinds/render", code: "rival-scaler" },
    { target: "kinds/hpa_old", code: "utilisation-only" },
    { target: "kinds/sj_render", code: "set-aside" },
  ]);
  expect((await doctor("admin", "-n", "kinds", "-l", "team=ml", "--no-history")).codes).toEqual(["error rival-scaler"]);
});

test("an annotation that kubectl wrote under Flux is found from the API server's own record", async () => {
  await install("flux", ([{ metadata }]) =>
    Object.assign(metadata, { annotations: {}, labels: { "kustomize.toolkit.fluxcd.io/name": "ml" } }),
  );
  const annotations = { "forewarm.dev/mode": "observe" };
  await cluster.patch(`${scaledObjectPath("flux/render")}?fieldManager=kubectl-annotate`, {
    metadata: { annotations },
  });
  expect((await doctor("admin", "-n", "flux", "--no-history")).codes).toEqual(["warning annotation-not-in-git"]);
});

test("with the service's own credentials, what it may not list is not called missing", async () => {
  await install("modest");
  await markReady("modest/render");
  expect(await doctor("forewarm", "-n", "modest", "--no-history")).toMatchObject({
    exitCode: 0,
    codes: ["info missing-authentication", "info not-checked"],
  });
});

test("an operator that was never installed, or has stopped, is an error", async () => {
  await install("stopped");
  const run = async () => (await doctor("admin", "-n", "stopped", "--no-history")).codes;
  const operator = {
    ...example("sqs-worker.yaml")[3],
    metadata: { namespace: "keda", name: "keda-operator", labels: { app: "keda-operator" } },
  };
  try {
    await cluster.send("DELETE", pathOf(lease));
    expect(await run()).toEqual(["error keda-not-running"]);
    await markReady("stopped/render");
    await renewLease(Date.now() / 1000 - 10 * MINUTE);
    await cluster.apply(operator);
    expect(await run()).toEqual(["error keda-not-running"]);
    await cluster.patch(`${pathOf(operator)}/status`, { status: { replicas: 1, readyReplicas: 1 } });
    expect(await run()).toEqual([]);
  } finally {
    await renewLease(Date.now() / 1000 + DAY);
  }
});

test("a raised floor that has expired is found, and so is a claim that only one node can attach", async () => {
  await install("expired", (objects) => {
    const [{ metadata, spec }, , , workload] = objects;
    const expiresAt = new Date(Date.now() - 60_000).toISOString();
    metadata.annotations["forewarm.dev/state"] = JSON.stringify({ version: 1, base: null, floor: 6, expiresAt });
    spec.minReplicaCount = 6;
    workload.spec.template.spec.volumes = [{ name: "weights", persistentVolumeClaim: { claimName: "weights" } }];
    const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    objects.push({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "weights" }, spec: claim });
  });
  expect(await doctor("admin", "-n", "expired", "--no-history")).toMatchObject({
    exitCode: 1,
    codes: ["error expired-floor", "warning one-node-volume"],
  });
});

test("credentials that may list nothing are told so", async () => {
  expect(await doctor("stranger")).toMatchObject({ exitCode: 1, codes: ["error missing-permission"] });
});

test("a role that lacks the patch is found, by an administrator and by the service itself, unless the chart's account has it", async () => {
  await install("denied", ([object]) => {
    object.metadata.annotations["forewarm.dev/mode"] = "active";
  });
  await markReady("denied/render");
  const rbac = readFileSync("infra/rbac.yaml", "utf8");
  await cluster.apply(rbac.replace("[get, list, patch]", "[get, list]"));
  try {
    for (const [user, identity] of Object.entries({
      admin: "nor the chart's ServiceAccount may",
      forewarm: "These credentials may not",
    })) {
      const { exitCode, findings } = await doctor(user, "-n", "denied", "--no-history");
      expect(exitCode).toBe(1);
      expect(findings[0].message).toContain(`${identity} patch scaledobjects in denied`);
    }
    const metadata = { namespace: "denied", name: "chart" };
    const apiVersion = "rbac.authorization.k8s.io/v1";
    await cluster.apply(
      {
        apiVersion,
        kind: "Role",
        metadata,
        rules: [{ apiGroups: ["keda.sh"], resources: ["scaledobjects"], verbs: ["patch"] }],
      },
      {
        apiVersion,
        kind: "RoleBinding",
        metadata,
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "chart" },
        subjects: [{ kind: "ServiceAccount", namespace: "forewarm", name: "forewarm" }],
      },
    );
    expect((await doctor("admin", "-n", "denied", "--no-history")).codes).toEqual([]);
  } finally {
    await cluster.apply(rbac);
  }
});

test("a role that lacks the kind of an opted-in target is found", async () => {
  await install("other-kind", (objects) =>
    objects.splice(0, 1, {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name: "render", annotations: { "forewarm.dev/mode": "active" } },
      spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "render" }, maxReplicas: 9 },
    }),
  );
  const rbac = readFileSync("infra/rbac.yaml", "utf8");
  await cluster.apply(rbac.replace("[horizontalpodautoscalers]", "[others]"));
  try {
    const { findings } = await doctor("admin", "-n", "other-kind", "--no-history");
    expect(findings.filter(({ code }) => code === "missing-permission")).toMatchObject(
      ["list", "patch"].map((verb) => ({
        severity: "error",
        message: expect.stringContaining(`may ${verb} horizontalpodautoscalers in other-kind`),
      })),
    );
  } finally {
    await cluster.apply(rbac);
  }
});
