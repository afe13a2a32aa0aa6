import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { reconcile } from "../../src/controller/tick/reconcile.ts";
import { World } from "../../src/demo/world.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { systemClock } from "../../src/platform/io/system-clock.ts";
import { release } from "../../src/release/release.ts";
import { isoTime } from "../../src/series/time.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { FORCE_ACTIVATION } from "../../src/target/kinds/keda-annotations.ts";
import { splitParts } from "../../src/target/kinds/parts.ts";
import { identifyTarget } from "../../src/target/kinds/registry.ts";
import { liveMinimum } from "../../src/target/minimum.ts";
import { STATE_ANNOTATION } from "../../src/target/state.ts";
import { countGpus } from "../../src/target/workload.ts";
import { gatewayTo } from "../support/api.ts";
import { apiClient, type Manifest, pathOf, scaledObjectPath } from "../support/rig/api-client.ts";
import { podOf } from "../support/rig/chart.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { leaderWorkerSetManifest, looseCrd, otherKinds, scaledObjectManifest } from "../support/rig/manifests.ts";
import { eventually } from "../support/rig/server.ts";
import { TODAY } from "../support/scenario.ts";

const cronJobYaml = execFileSync(process.execPath, ["scripts/release-cronjob.mjs"], { encoding: "utf8" });
const GUARDED = scaledObjectPath("default/guarded");

let rig: RigCluster;
let cronJobToken: string;

const tryPatch = (token: string, patch: object) =>
  apiClient(rig.server, rig.ca, token).send("PATCH", `${GUARDED}?dryRun=All`, patch, "application/merge-patch+json");

/** The container's own command, in a folder that holds what the kubelet would mount from the ConfigMap. */
async function runCronJob() {
  const cronJob = await rig.get("/apis/batch/v1/namespaces/forewarm/cronjobs/forewarm-release");
  const pod = cronJob.spec.jobTemplate.spec.template.spec;
  const { binaryData } = await rig.get(`/api/v1/namespaces/forewarm/configmaps/${pod.volumes[0].configMap.name}`);
  const { env } = await podOf(rig, pod, "job");
  for (const [name, data] of Object.entries<string>(binaryData)) await writeFile(join(env.HOME, name), data, "base64");
  const [program, ...args] = pod.containers[0].command;
  const { PATH, AWS_EC2_METADATA_DISABLED } = process.env;
  const child = spawn(program, args, { cwd: env.HOME, env: { PATH, AWS_EC2_METADATA_DISABLED, ...env } });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { code, stdout, stderr };
}

beforeAll(async () => {
  rig = await startCluster();
  const guarded = scaledObjectManifest("default/guarded", {
    labels: { team: "media" },
    annotations: { "forewarm.dev/mode": "observe" },
    spec: { minReplicaCount: 1, cooldownPeriod: 60 },
  });
  await rig.apply(await readFile("infra/admission-policy.yaml", "utf8"), cronJobYaml, guarded);
  const request = await rig.post("/api/v1/namespaces/forewarm/serviceaccounts/forewarm-release/token", { spec: {} });
  cronJobToken = request.status.token;
  await eventually("the policy to take effect", async () => {
    const { body } = await tryPatch(cronJobToken, { spec: { maxReplicaCount: 99 } });
    return body.message?.includes("ValidatingAdmissionPolicy");
  });
});
afterAll(() => rig?.stop());

describe.each([
  ["the functions", () => rig.tokens.forewarm],
  ["the CronJob", () => cronJobToken],
])("the admission policy, for %s", (_, token) => {
  test.each([
    ["raising the minimum", { spec: { minReplicaCount: 7 } }],
    ["removing the minimum", { spec: { minReplicaCount: null } }],
    ["its two annotations", { metadata: { annotations: { [STATE_ANNOTATION]: "{}", [FORCE_ACTIVATION]: "true" } } }],
  ])("allows %s", async (_, patch) => {
    expect((await tryPatch(token(), patch)).status).toBe(200);
  });

  test.each([
    ["a higher maximum", { spec: { minReplicaCount: 7, maxReplicaCount: 99 } }],
    ["a new field", { spec: { pollingInterval: 5 } }],
    ["removing a field", { spec: { cooldownPeriod: null } }],
    ["another workload", { spec: { scaleTargetRef: { name: "other" } } }],
    ["other triggers", { spec: { triggers: [{ type: "cron", metadata: {} }] } }],
    ["switching its own mode", { metadata: { annotations: { "forewarm.dev/mode": "active" } } }],
    ["a pause", { metadata: { annotations: { "autoscaling.keda.sh/paused": "true" } } }],
    ["removing the annotations", { metadata: { annotations: null } }],
    ["another label", { metadata: { labels: { team: "search" } } }],
    ["removing the labels", { metadata: { labels: null } }],
    ["a finalizer", { metadata: { finalizers: ["example.com/hold"] } }],
    ["an owner", { metadata: { ownerReferences: [{ apiVersion: "v1", kind: "Pod", name: "p", uid: "1" }] } }],
  ])("refuses %s, which it leaves an administrator free to do", async (_, patch) => {
    const { status, body } = await tryPatch(token(), patch);
    expect([status, body.message]).toEqual([403, expect.stringContaining("may change only minReplicaCount")]);
    expect((await tryPatch(rig.tokens.admin, patch)).status).toBe(200);
  });

  test.each([
    ["DELETE", GUARDED],
    ["PATCH", `${GUARDED}/status`],
    ["POST", "/apis/keda.sh/v1alpha1/namespaces/default/scaledobjects"],
    ["PATCH", "/apis/apps/v1/namespaces/default/deployments/guarded"],
    ["GET", "/api/v1/namespaces/default/secrets"],
  ])("leaves %s %s to the RBAC, which refuses it", async (method, path) => {
    expect((await apiClient(rig.server, rig.ca, token()).send(method, path)).status).toBe(403);
  });
});

describe("the release CronJob", () => {
  const BASE = "forewarm.dev/base-replicas";
  const state = (fields: object = {}) => ({
    [STATE_ANNOTATION]: JSON.stringify({ version: 1, base: 2, floor: 9, expiresAt: "2020-01-01T00:00:00Z", ...fields }),
  });
  const forced = { [FORCE_ACTIVATION]: "true" };
  type Outcome = "released" | "left" | "reported";

  // Name: the minimum and annotations before, then the minimum after.
  const CASES: Record<string, [number | undefined, Record<string, string>, number | undefined, Outcome]> = {
    expired: [9, state(), 2, "released"],
    renewed: [9, state({ expiresAt: isoTime(Date.now() / 1000 + 1800) }), 9, "left"],
    "a-day-ahead": [9, state({ expiresAt: isoTime(Date.now() / 1000 + 86_400) }), 2, "released"],
    "no-expiry": [9, state({ expiresAt: undefined }), 9, "left"],
    untouched: [9, {}, 9, "left"],
    "base-absent": [9, state({ base: null }), undefined, "released"],
    "base-zero": [9, state({ base: 0 }), 0, "released"],
    "another-writer": [5, { ...state(), [BASE]: "3" }, 5, "released"],
    "removed-by-another": [undefined, state(), undefined, "released"],
    declared: [9, { ...state(), [BASE]: " 3 " }, 3, "released"],
    "declared-zero": [9, { ...state(), [BASE]: "0" }, 0, "released"],
    "declared-empty": [9, { ...state(), [BASE]: "" }, 2, "released"],
    "declared-hex": [9, { ...state(), [BASE]: "0x10" }, 2, "released"],
    "declared-fraction": [9, { ...state(), [BASE]: "1.5" }, 2, "released"],
    "forced-by-forewarm": [9, { ...state({ forcedActivation: true }), ...forced }, 2, "released"],
    "forced-by-user": [9, { ...state(), ...forced }, 2, "released"],
    "not-json": [9, { [STATE_ANNOTATION]: "{" }, 9, "reported"],
    "newer-version": [9, state({ version: 2 }), 9, "reported"],
    "base-missing": [9, state({ base: undefined }), 9, "reported"],
    "bad-expiry": [9, state({ expiresAt: "2020" }), 9, "reported"],
  };

  let job: { code: number; stdout: string; stderr: string };

  beforeAll(async () => {
    await rig.createNamespace("by-job");
    for (const [name, [minReplicaCount, annotations]] of Object.entries(CASES))
      await rig.apply(scaledObjectManifest(`by-job/${name}`, { annotations, spec: { minReplicaCount } }));
    job = await runCronJob();
  });

  test.each(Object.entries(CASES))("does what is due with %s", async (name, [, before, after, outcome]) => {
    const { metadata, spec } = await rig.get(scaledObjectPath(`by-job/${name}`));
    const { annotations = {} } = metadata;
    expect(spec.minReplicaCount).toBe(after);
    expect(annotations[STATE_ANNOTATION]).toBe(outcome === "released" ? undefined : before[STATE_ANNOTATION]);
    expect(FORCE_ACTIVATION in annotations).toBe(name === "forced-by-user");
    expect(job.stdout.includes(`by-job/${name}:`)).toBe(outcome === "released");
    expect(job.stderr.includes(`by-job/${name}:`)).toBe(outcome === "reported");
  });

  test("fails while a state cannot be read, and succeeds once none is left", async () => {
    expect(job.code).toBe(1);
    await rig.delete("/apis/keda.sh/v1alpha1/namespaces/by-job/scaledobjects");
    expect(await runCronJob()).toEqual({ code: 0, stdout: "No floor has expired.\n", stderr: "" });
  });
});

describe("the other kinds", () => {
  const ACTIVE = { "forewarm.dev/mode": "active" };
  const others = otherKinds("kinds/model", ACTIVE);
  const all = [
    scaledObjectManifest("kinds/model", { annotations: ACTIVE, spec: { minReplicaCount: 2 } }),
    ...Object.values(others),
  ];
  const groups = leaderWorkerSetManifest("kinds/large");
  const IDS = [
    "kinds/model",
    "kinds/sj_model",
    "kinds/hpa_model",
    "kinds/isvc_model",
    "kinds/llmisvc_model",
    "kinds/prefill_model",
  ];
  const read = (manifest: Manifest) => rig.get(pathOf(manifest));
  const minimums = async () => (await Promise.all(all.map(read))).flatMap(splitParts).map(liveMinimum);

  async function clusterAs(user: "forewarm" | "stranger", forbidden?: Parameters<typeof kubernetesCluster>[2]) {
    const api = kubernetesApi(loadKubeConfig(await rig.kubeconfig(user), undefined));
    return kubernetesCluster(api, { namespaces: ["kinds"] }, forbidden);
  }

  /** The service on the real cluster, with a hold of 7 on each object for the next 5 minutes. Its clock is in the past. */
  async function holding() {
    const world = new World(TODAY);
    const ports = { ...world, cluster: await clusterAs("forewarm") };
    const tick = () => reconcile(ports, world.config);
    await tick();
    for (const id of IDS) {
      const hold = { kind: "hold", replicas: 7, to: isoTime(TODAY + 300), reason: "launch" };
      expect(
        (await gatewayTo(ports)("POST", `/v1/namespaces/${id.replace("/", "/targets/")}/overrides`, hold)).status,
      ).toBe(201);
    }
    await tick();
    expect(await minimums()).toEqual([7, 7, 7, 7, 7, 7]);
    return { ports, tick, clock: world.clock };
  }

  async function expectRestored() {
    expect(await minimums()).toEqual([2, 2, 2, 2, 2, 2]);
    for (const object of all) expect((await read(object)).metadata.annotations).toEqual(ACTIVE);
  }

  beforeAll(async () => {
    const { KEDA_JOB_CRD, LLM_SERVICE_CRD, LWS_CRD } = process.env;
    const readCrd = (file: string | undefined, { kind, apiVersion }: Manifest) =>
      file ? readFile(file, "utf8") : looseCrd(kind, apiVersion);
    await rig.createNamespace("kinds");
    await rig.apply(
      await readCrd(KEDA_JOB_CRD, others.sj),
      await readCrd(LLM_SERVICE_CRD, others.llmisvc),
      await readCrd(LWS_CRD, groups),
      looseCrd("InferenceService", others.isvc.apiVersion),
    );
    await eventually("the CRDs to be served", () =>
      rig.apply(...all, groups).then(
        () => true,
        () => false,
      ),
    );
  });

  test("are raised by a hold, each under its own id, and return to their bases when it ends", async () => {
    const { tick, clock } = await holding();
    clock.time += 600;
    expect((await tick()).map(({ target }) => target).sort()).toEqual(IDS.toSorted());
    await expectRestored();
  });

  test("keep their bases when the state annotation is stripped, and are released by the command", async () => {
    const { ports, tick } = await holding();
    for (const object of all)
      await rig.patch(pathOf(object), { metadata: { annotations: { [STATE_ANNOTATION]: null } } });
    await tick();
    expect(await release(ports)).toEqual(IDS.map((target) => ({ target, from: 7, to: 2 })));
    await expectRestored();
  });

  test("are released by the CronJob", async () => {
    await holding();
    const { code, stdout } = await runCronJob();
    expect([code, stdout]).toEqual([0, expect.stringContaining("kinds/isvc_model: predictor.minReplicas 7 -> 2")]);
    await expectRestored();
  });

  test("are left by both where KEDA owns the HPA, or where a release would delete Jobs", async () => {
    const state = JSON.stringify({ version: 1, base: 1, floor: 2, expiresAt: "2020-01-01T00:00:00Z" });
    const { hpa, sj } = otherKinds("kinds/left", { ...ACTIVE, [STATE_ANNOTATION]: state });
    const ownerReferences = [{ apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", name: "left", uid: "1" }];
    const left = [
      { ...hpa, metadata: { ...hpa.metadata, ownerReferences } },
      { ...sj, spec: { ...sj.spec, rollout: undefined } },
    ];
    await rig.apply(...left);
    const results = await release({ cluster: await clusterAs("forewarm"), clock: systemClock });
    expect(results).toEqual([{ target: "kinds/sj_left", error: expect.stringContaining("running Jobs") }]);
    expect(await runCronJob()).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^error: kinds\/sj_left: .*\n$/),
    });
    expect((await Promise.all(left.map(read))).map(liveMinimum)).toEqual([2, 2]);
  });

  test.each([
    ["sj", { maxReplicaCount: 99 }],
    ["sj", { rollout: { strategy: "immediate" } }],
    ["hpa", { maxReplicas: 99 }],
    ["isvc", { predictor: { maxReplicas: 99 } }],
    ["isvc", { predictor: { model: { storageUri: "s3://other" } } }],
    ["isvc", { predictor: null }],
    ["llmisvc", { model: { uri: "hf://org/other" } }],
    ["llmisvc", { scaling: { maxReplicas: 99 } }],
    ["llmisvc", { scaling: null }],
    ["llmisvc", { prefill: { scaling: { maxReplicas: 99 } } }],
    ["llmisvc", { prefill: { labels: { a: "b" } } }],
    ["llmisvc", { prefill: null }],
  ] as const)("are guarded by the admission policy: %s, %j", async (tag, spec) => {
    const path = `${pathOf(others[tag])}?dryRun=All`;
    const { status, body } = await rig.as("forewarm").send("PATCH", path, { spec }, "application/merge-patch+json");
    expect([status, body.message]).toEqual([403, expect.stringContaining("may change only")]);
  });

  test.each([
    ["isvc", null, "Standard", 200],
    ["isvc", "RawDeployment", "Standard", 200],
    ["isvc", "Standard", "Knative", 403],
    ["isvc", "Standard", null, 403],
    ["hpa", null, "Standard", 403],
  ] as const)("may have a mode changed only as KServe's webhook does: %s, %s to %s", async (tag, from, to, status) => {
    const setMode = (mode: string | null) => ({
      metadata: { annotations: { "serving.kserve.io/deploymentMode": mode } },
    });
    const path = pathOf(others[tag]);
    await rig.patch(path, setMode(from));
    const reply = await rig
      .as("forewarm")
      .send("PATCH", `${path}?dryRun=All`, setMode(to), "application/merge-patch+json");
    await rig.patch(path, setMode(null));
    expect(reply.status).toBe(status);
  });

  test("an HPA falls to 1 where the cluster refuses its base of 0, and the release says why", async () => {
    const state = JSON.stringify({ version: 1, base: 1, floor: 2 });
    const { hpa } = otherKinds("kinds/zero", { "forewarm.dev/base-replicas": "0", [STATE_ANNOTATION]: state });
    const external = { metric: { name: "queue" }, target: { type: "Value", value: "1" } };
    await rig.apply({ ...hpa, spec: { ...hpa.spec, metrics: [{ type: "External", external }] } });
    const results = await release({ cluster: await clusterAs("forewarm"), clock: systemClock });
    expect(results).toContainEqual({ target: "kinds/hpa_zero", error: expect.stringContaining("minReplicas") });
    expect(liveMinimum(await read(hpa))).toBe(1);
  });

  test("a LeaderWorkerSet's replica is a group, which is Ready when the last of its pods is", async () => {
    // Each pod's group and index, and the seconds until it is Ready. Group 1 has a pod that is not, and group 2 lacks one.
    const pods = [
      [0, 0, 100],
      [0, 1, 400],
      [0, 2, 300],
      [1, 0, 100],
      [1, 1, 100],
      [1, 2],
      [2, 0, 100],
      [2, 1, 100],
    ];
    await rig.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "kinds", name: "default" } });
    const start = Math.floor(Date.now() / 1000);
    for (const [group, index, after] of pods) {
      const name = `large-${group}-${index}`;
      const own = Object.entries({ name: "large", "group-index": `${group}`, "worker-index": `${index}` });
      const labels = Object.fromEntries(own.map(([key, value]) => [`leaderworkerset.sigs.k8s.io/${key}`, value]));
      const { spec } = groups.spec.leaderWorkerTemplate.workerTemplate;
      await rig.apply({ apiVersion: "v1", kind: "Pod", metadata: { namespace: "kinds", name, labels }, spec });
      await rig.stagePod("kinds", name, { scheduledAt: start, startedAt: start, readyAt: after && start + after });
    }
    const cluster = await clusterAs("forewarm");
    const [workload] = await cluster.workloads("kinds");
    expect(countGpus(workload)).toBe(17);
    const readyTimes = async () => (await cluster.pods(workload)).map(({ readyAt }) => readyAt);
    await expect.poll(readyTimes).toEqual([start + 400, undefined, undefined]);
  });

  test("are passed over by a role that knows only ScaledObjects", async () => {
    const apiGroup = "rbac.authorization.k8s.io";
    const common = { apiVersion: `${apiGroup}/v1`, metadata: { namespace: "kinds", name: "older" } };
    await rig.apply(
      { ...common, kind: "Role", rules: [{ apiGroups: ["keda.sh"], resources: ["scaledobjects"], verbs: ["list"] }] },
      {
        ...common,
        kind: "RoleBinding",
        roleRef: { apiGroup, kind: "Role", name: "older" },
        subjects: [{ apiGroup, kind: "Group", name: "strangers" }],
      },
    );
    const forbidden = new Set();
    const cluster = await clusterAs("stranger", ({ tag }) => forbidden.add(tag));
    await expect.poll(async () => (await cluster.objects()).map(identifyTarget)).toEqual(["kinds/model"]);
    expect(forbidden).toEqual(new Set(["sj", "hpa", "isvc", "llmisvc"]));
    await expect(cluster.configMap("kinds", "settings")).rejects.toThrow("may not get the ConfigMap settings");
  });
});
