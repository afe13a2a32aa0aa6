// The Helm chart and what it runs, against the real API server and a real Prometheus.
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { toAudiences } from "../../src/api-client/io/caller-token.ts";
import { kubernetesEvents } from "../../src/controller/io/kubernetes-events.ts";
import { leaseElection } from "../../src/controller/io/lease-election.ts";
import { FileTable } from "../../src/platform/io/file-table/table.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { systemClock } from "../../src/platform/io/system-clock.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { liveMinimum } from "../../src/target/minimum.ts";
import { FLOOR_METRIC, floorTrigger } from "../../src/target/triggers/floor-trigger.ts";
import { HOLD } from "../support/api.ts";
import { buildCli } from "../support/built-cli.ts";
import { startLoopback } from "../support/loopback.ts";
import { apiClient, type Manifest, pathOf } from "../support/rig/api-client.ts";
import {
  applyChart,
  podOf,
  renderChart,
  startScraper,
  startServiceProxy,
  tokenOf,
  tool,
} from "../support/rig/chart.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { looseCrd, otherKinds, scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";
import { freePort } from "../support/rig/server.ts";

const PATIENCE = { timeout: 90_000, interval: 400 };
const ACTIVE = { "forewarm.dev/mode": "active" };
const ENABLED = { enabled: true };
const until = (check) => vi.waitFor(check, PATIENCE);

type Made<Start extends (...args: never[]) => unknown> = Awaited<ReturnType<Start>>;

let cluster: RigCluster;
let cli: ReturnType<typeof buildCli>;
let chart: Made<typeof renderChart>;
let prometheus: Made<typeof startScraper>;
let aws: Made<typeof startLoopback>;
let proxy: Made<typeof startServiceProxy>;
let ports: Record<string, number>;
let store: string;
let objects: Record<string, Manifest>;
let serving: Made<typeof startPod>;
const awsCalls = vi.fn(() => ({}));
const pods = [];

beforeAll(async () => {
  const tokenController = {
    controllers: ["serviceaccount-token"],
    controllerFlags: ["--service-account-private-key-file=service-account.key"],
  };
  [cluster, aws] = await Promise.all([startCluster(tokenController), startLoopback(awsCalls)]);
  ports = { a: await freePort(), b: await freePort() };
  prometheus = await startScraper(cluster.directory, Object.values(ports));
  proxy = await startServiceProxy(cluster, () => serving.url);
  store = mkdtempSync(join(cluster.directory, "volume-"));
  const { AWS_EC2_METADATA_DISABLED, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = process.env;
  const env = { AWS_EC2_METADATA_DISABLED, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL: aws.url };
  cli = buildCli(cluster.directory, { ...env, KUBECONFIG: "/dev/null" });

  await Promise.all(["shop", "media"].map(cluster.createNamespace));
  await cluster.apply(
    looseCrd("ScaledJob", "keda.sh/v1alpha1"),
    looseCrd("InferenceService", "serving.kserve.io/v1beta1"),
    ...["PodMonitor", "PrometheusRule", "Prometheus"].map((kind) => looseCrd(kind, "monitoring.coreos.com/v1")),
  );
  chart = await renderChart(cluster, {
    replicas: 2,
    namespaces: ["shop"],
    store: { accessMode: "ReadWriteMany" },
    pools: { a100: 16 },
    priorities: { shop: 10, "*": -1 },
    shares: { "*": 25 },
    grants: { shop: ["prometheus:brokers", "sqs:jobs-*"], "*": ["cloudwatch:Shop/*"] },
    configMaps: { shop: ["settings"] },
    prometheus: { main: { url: prometheus.url } },
    metrics: { podMonitor: ENABLED, alerts: ENABLED, dashboard: ENABLED },
  });
  await applyChart(cluster, chart.text);
  const { credentials } = chart.find("PodMonitor").spec.podMetricsEndpoints[0].authorization;
  await until(async () => {
    const { data } = await cluster.get(`/api/v1/namespaces/forewarm/secrets/${credentials.name}`);
    writeFileSync(prometheus.tokenFile, Buffer.from(data[credentials.key], "base64"));
  });
  // What the endpoints controller makes of a Service with no pods.
  await cluster.apply({ apiVersion: "v1", kind: "Endpoints", metadata: { namespace: "forewarm", name: "forewarm" } });

  const triggers = [{ type: "redis", metadata: { listLength: "3" } }];
  // An hour of history, which is quick to fit.
  const query = `vector(1) and vector(time()) > ${Math.floor(Date.now() / 1000) - 3600}`;
  const demand = { "forewarm.dev/demand": `prometheus:main ${query}`, "forewarm.dev/throughput": "1" };
  const { sj, hpa, isvc } = otherKinds("shop/other", ACTIVE);
  objects = {
    patched: scaledObjectManifest("shop/patched", {
      annotations: { ...ACTIVE, ...demand },
      spec: { minReplicaCount: 2, triggers },
    }),
    published: scaledObjectManifest("shop/published", {
      annotations: { ...ACTIVE, "forewarm.dev/actuator": "metric" },
      spec: { minReplicaCount: 2, triggers: [...triggers, floorTrigger("shop/published", prometheus.url)] },
    }),
    sj_other: sj,
    hpa_other: hpa,
    isvc_other: isvc,
  };
  await cluster.apply(
    ...["patched", "published", "other"].map((name) => workloadManifest(`shop/${name}`)),
    ...Object.values(objects),
  );
});

afterAll(async () => {
  for (const { child } of pods) child.kill("SIGKILL");
  await Promise.all([prometheus, aws, proxy].map((server) => server?.stop()));
  await cluster?.stop();
});

/** The chart's own arguments, but on loopback and with a folder for its volume. */
async function startPod(name) {
  const { args, env } = await podOf(cluster, chart.find("Deployment").spec.template.spec, name);
  const pod = cli.start(
    [...args, "--host=127.0.0.1", "--port=0", `--metrics-port=${ports[name]}`, `--store=${store}`],
    env,
  );
  pods.push(pod);
  await until(async () => {
    const ready = await fetch(`http://127.0.0.1:${ports[name]}/readyz`).then(({ ok }) => ok, String);
    if (pod.child.exitCode === null) expect(ready, pod.output.stderr).toBe(true);
  });
  expect(pod.child.exitCode, pod.output.stderr).toBe(null);
  const lines = () =>
    (pod.output.stderr + pod.output.stdout)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { ...pod, lines, url: lines().find(({ url }) => url).url };
}

async function call(token, method, path, body = undefined) {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const reply = await fetch(`${serving.url}/v1${path}`, { method, headers, body: JSON.stringify(body) });
  return { ...(await reply.json()), status: reply.status };
}

/** A ServiceAccount of the namespace shop, with one of the chart's roles there. */
async function member(role) {
  const metadata = { namespace: "shop", name: role };
  await cluster.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "RoleBinding",
      metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: `forewarm-forewarm-${role}` },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    },
  );
  return tokenOf(cluster, "shop", role);
}

const minimums = () =>
  Promise.all(Object.values(objects).map(async (each) => liveMinimum(await cluster.get(pathOf(each)))));
const published = () => prometheus.query(objects.published.spec.triggers[1].metadata.query);

describe("the chart", () => {
  test("is valid with its defaults, and with DynamoDB", async () => {
    await applyChart(cluster, (await renderChart(cluster, {}, "plain")).text, "--dry-run=server");
    const image = { repository: "example.com/forewarm", digest: `sha256:${"0".repeat(64)}` };
    const { text, find } = await renderChart(
      cluster,
      {
        image,
        replicas: 2,
        kinds: [],
        selector: "team in (a, b)",
        store: { dynamodbTable: "t" },
      },
      "shared",
    );
    await applyChart(cluster, text, "--dry-run=server");
    expect(find("PersistentVolumeClaim")).toBeUndefined();
    expect(find("Deployment").spec.template.spec.containers[0]).toMatchObject({
      image: `${image.repository}@${image.digest}`,
      args: expect.arrayContaining(["--table=t", "--selector=team in (a, b)"]),
    });
    const granted = find("ClusterRole", "forewarm-shared").rules.flatMap(({ resources }) => resources);
    expect(granted).toEqual(["scaledobjects", "deployments", "statefulsets", "leaderworkersets", "pods", "events"]);
  });

  test.each([
    [{ image: {} }, /image.repository is required/],
    [{ replicas: 2 }, /needs a store that they share/],
    [{ namespace: ["shop"] }, /'namespace' not allowed/],
    [{ pools: { a100: "many" } }, /pools.a100/],
    [{ grants: { shop: ["sqs:a,bank=*"] } }, /grants.shop/],
  ])("refuses the values %j", (values, message) => expect(renderChart(cluster, values)).rejects.toThrow(message));

  test("lets its ServiceAccount change only a floor, and only in its namespaces", async () => {
    const self = apiClient(cluster.server, cluster.ca, await tokenOf(cluster, "forewarm", "forewarm"));
    await until(() =>
      expect(self.patch(`${pathOf(objects.patched)}?dryRun=All`, { spec: { maxReplicaCount: 9 } })).rejects.toThrow(
        /may change only/,
      ),
    );
    for (const path of [
      "/apis/keda.sh/v1alpha1/namespaces/media/scaledobjects",
      "/api/v1/namespaces/shop/configmaps/other",
    ]) {
      expect((await self.send("GET", path)).status).toBe(403);
    }
  });

  test("has a monitor and alerts wherever the Operator is, with the labels that its Prometheus selects", async () => {
    const monitoring = ({ find }) => ["PodMonitor", "PrometheusRule"].map((kind) => find(kind)?.metadata.labels);
    expect(monitoring(await renderChart(cluster, {}))).toEqual([undefined, undefined]);
    const selecting = (release) => ({ matchLabels: { release } });
    const main = JSON.stringify({
      apiVersion: "monitoring.coreos.com/v1",
      kind: "Prometheus",
      metadata: { namespace: "media", name: "main" },
      spec: { podMonitorSelector: selecting("monitors"), ruleSelector: selecting("rules") },
    });
    await applyChart(cluster, main);
    const live = (values) => renderChart(cluster, values, "forewarm", "--dry-run=server", "--take-ownership");
    expect(monitoring(await live({}))).toMatchObject([{ release: "monitors" }, { release: "rules" }]);
    const metrics = { podMonitor: { labels: { release: "mine" } }, alerts: { enabled: false } };
    expect(monitoring(await live({ metrics }))).toMatchObject([{ release: "mine" }, undefined]);
  });

  test("has alerts that fire when they should, and a dashboard whose queries run", async () => {
    const rules = join(cluster.directory, "alerts.json");
    writeFileSync(rules, JSON.stringify(chart.find("PrometheusRule").spec));
    const cases = readFileSync("test/fixtures/alert-cases.yaml", "utf8").replace("RULES", rules);
    writeFileSync(`${rules}.test`, cases);
    expect(await tool(cluster, "promtool", ["test", "rules", `${rules}.test`])).toContain("SUCCESS");
    const { panels } = JSON.parse(chart.find("ConfigMap", "forewarm-dashboard").data["forewarm.json"]);
    for (const { expr } of panels.flatMap(({ targets }) => targets)) await prometheus.query(expr);
  });
});

// Each of these goes on from the one before.
describe("its pods", () => {
  let leader: Made<typeof startPod>;

  test("take Kubernetes tokens, and ask RBAC namespace by namespace", async () => {
    leader = serving = await startPod("a");
    const [viewer, editor] = await Promise.all([member("view"), member("edit")]);
    const elsewhere = await tokenOf(cluster, "shop", "edit", ["another-service"]);
    const overrides = "/namespaces/shop/targets/patched/overrides";
    const replies = await Promise.all([
      call(viewer, "GET", "/namespaces/shop/targets"),
      call(viewer, "GET", "/namespaces/shop/targets/patched/plan"),
      ...[undefined, "not-a-token", elsewhere].map((token) => call(token, "GET", "/namespaces/shop/targets")),
      call(viewer, "POST", overrides, HOLD),
      call(editor, "GET", "/namespaces/media/targets"),
      call(editor, "GET", "/targets"),
      call(editor, "POST", "/suspensions", { duration: 60, reason: "test" }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 401, 401, 401, 403, 403, 403, 403]);
    expect(replies[5].detail).toContain("shop:view may not create overrides.forewarm.dev in the namespace shop");
  });

  test("raise a floor on each kind, from a kubeconfig alone, and say why on the object", async () => {
    const before = await cluster.get(pathOf(objects.published));
    const own = await tokenOf(cluster, "shop", "edit");
    const kubeconfig = `--kubeconfig=${await proxy.kubeconfig(own)}`;
    expect(
      await cli.run("override", "hold", "shop/patched", "7", "--for=1h", "--reason=launch", kubeconfig),
    ).toMatchObject({ code: 0, stderr: "" });
    expect(proxy.passed.join()).not.toContain(own);
    const sent = JSON.parse(proxy.passed[0])["x-forewarm-token"];
    expect((await apiClient(cluster.server, cluster.ca, sent).send("GET", "/api")).status).toBe(401);
    for (const name of Object.keys(objects).slice(1)) {
      await call(cluster.tokens.admin, "POST", `/namespaces/shop/targets/${name}/overrides`, { ...HOLD, replicas: 7 });
    }
    await until(async () => expect([await minimums(), await published()]).toEqual([[7, 2, 7, 7, 7], [7]]));
    expect(await cluster.get(pathOf(objects.published))).toEqual(before);

    const admin = [
      `--kubeconfig=${await proxy.kubeconfig(cluster.tokens.admin)}`,
      "--service-account=forewarm/forewarm-cli",
    ];
    expect((await cli.run("status", ...admin)).stdout).toMatch(/shop\/hpa_other .*hold/);
    const described = await tool(cluster, "kubectl", ["describe", "scaledobject", "patched", "--namespace=shop"]);
    expect(described).toMatch(
      /FloorChanged .*Moved the floor from 2 to 7 \(hold\).*launch \(asked by system:serviceaccount:shop:edit\)/,
    );
  });

  test("take a caller's token only for whoever asked for it, and only under the policy", async () => {
    const stranger = cluster.as("stranger");
    const issue = async (audiences, expirationSeconds = 600) => {
      const path = "/api/v1/namespaces/forewarm/serviceaccounts/forewarm-caller/token";
      return (await stranger.post(path, { spec: { audiences, expirationSeconds } })).status.token;
    };
    const { userInfo } = (await stranger.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})).status;
    const own = toAudiences(userInfo);
    expect((await call(await issue(own), "GET", "/targets")).detail).toContain("stranger may not list");
    for (const wrong of [
      [],
      toAudiences({ ...userInfo, username: "admin" }),
      [...own, "forewarm:group:system:masters"],
    ]) {
      await expect(issue(wrong)).rejects.toThrow("must name whoever asks");
    }
    await expect(issue(own, 3600)).rejects.toThrow("may last 10 minutes");

    const admin = toAudiences({ username: "admin", groups: ["system:masters"] });
    expect((await call(await tokenOf(cluster, "shop", "view", admin), "GET", "/targets")).status).toBe(401);
    const binding = chart.find("ValidatingAdmissionPolicyBinding", "forewarm-callers.forewarm.forewarm-caller");
    await cluster.send(
      "DELETE",
      `/apis/${binding.apiVersion}/validatingadmissionpolicybindings/${binding.metadata.name}`,
    );
    const unchecked = await until(() => issue(admin));
    expect((await call(unchecked, "GET", "/targets")).status).toBe(401);
    await applyChart(cluster, chart.text);
    expect((await call(unchecked, "GET", "/targets")).status).toBe(401);
  });

  test("show each target's series only to a scraper that may list every target", async () => {
    const scrape = async (token) => {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      return (await fetch(`http://127.0.0.1:${ports.a}/metrics`, { headers })).text();
    };
    for (const token of [undefined, "not-a-token", await tokenOf(cluster, "shop", "view")]) {
      const text = await scrape(token);
      expect([text.includes("shop/"), text.includes("\nforewarm_leader 1\n")]).toEqual([false, true]);
    }
    expect(await scrape(readFileSync(prometheus.tokenFile))).toContain('forewarm_floor{target="shop/patched"} 7');
  });

  test("fit in a process of their own", () =>
    until(async () => {
      const { fittedAt } = await call(cluster.tokens.admin, "GET", "/namespaces/shop/targets/patched/plan");
      expect(fittedAt, leader.output.stderr).toBeDefined();
    }));

  test("lose no hold to kill -9, and the trigger keeps the floor while they are gone", async () => {
    leader.child.kill("SIGKILL");
    await until(async () => expect(await prometheus.query(FLOOR_METRIC)).toEqual([]));
    expect(await published()).toEqual([7]);
    await cluster.patch(pathOf(objects.patched), { spec: { minReplicaCount: 2 } });
    // As if the kill had come in the middle of a tick.
    const body = JSON.stringify({ version: 1, holder: "killed", until: Date.now() / 1000 + 55 });
    await new FileTable(store, systemClock).put({ partition: "lease", sort: "reconcile", body, revision: 1 });
    leader = await startPod("a");
    expect(leader.output.stderr).not.toContain("Another tick");
    await until(async () => expect([await minimums(), await published()]).toEqual([[7, 2, 7, 7, 7], [7]]));
  });

  test("have one leader, to which the other passes requests, and hand over on SIGTERM", async () => {
    serving = await startPod("b");
    expect(serving.lines().at(-1).message).toBe("Standing by, because a holds the Lease forewarm/forewarm");
    const { overrides } = await call(cluster.tokens.admin, "GET", "/overrides");
    expect(overrides).toHaveLength(5);
    expect((await call(undefined, "GET", "/overrides")).status).toBe(401);

    leader.child.kill("SIGTERM");
    expect((await leader.ended).code).toBe(0);
    for (const { target, id } of overrides.filter(({ target }) => target !== "shop/patched")) {
      const path = `/namespaces/${target.replace("/", "/targets/")}/overrides/${id}`;
      await until(async () => expect((await call(cluster.tokens.admin, "DELETE", path)).status).toBe(200));
    }
    await until(async () => expect([await minimums(), await published()]).toEqual([[7, 2, 2, 2, 2], [0]]));
    expect([...leader.lines(), ...serving.lines()].filter(({ level }) => level === "error")).toEqual([]);
    expect(awsCalls).not.toHaveBeenCalled();
  });

  test("leave a floor that the CronJob releases once it has expired", async () => {
    serving.child.kill("SIGTERM");
    await serving.ended;
    const state = JSON.stringify({ version: 1, base: 2, floor: 7, expiresAt: "2026-01-01T00:00:00Z" });
    await cluster.patch(pathOf(objects.patched), { metadata: { annotations: { "forewarm.dev/state": state } } });
    const { args, env } = await podOf(
      cluster,
      chart.find("CronJob", "forewarm-release").spec.jobTemplate.spec.template.spec,
      "job",
    );
    expect(await cli.start(args, env).ended).toMatchObject({
      code: 0,
      stdout: "shop/patched: minReplicaCount 7 -> 2\n",
    });
  });
});

test("the chart names the cause where an install could not work", async () => {
  await expect(renderChart(cluster, {}, "forewarm", "--kube-version=1.29.0")).rejects.toThrow(
    "Kubernetes 1.30 or later",
  );
  await expect(renderChart(cluster, { kinds: ["pods"] })).rejects.toThrow("llminferenceservices");
  const addClass = (name, annotations = {}) =>
    cluster.post("/apis/storage.k8s.io/v1/storageclasses", {
      metadata: { name, annotations },
      provisioner: "example.com/disk",
    });
  const chooseClass = async () =>
    (await renderChart(cluster, {}, "new", "--dry-run=server")).find("PersistentVolumeClaim").spec.storageClassName;
  await addClass("gp2");
  expect(await chooseClass()).toBe("gp2");
  await addClass("gp3");
  await expect(chooseClass()).rejects.toThrow("Set store.storageClass to one of: gp2, gp3");
  await addClass("usual", { "storageclass.kubernetes.io/is-default-class": "true" });
  expect(await chooseClass()).toBeUndefined();
});

test("helm uninstall restores the bases of its own floors, in its selector or out of it", async () => {
  const helm = (...args) => tool(cluster, "helm", [...args, "--namespace=forewarm"]);
  await helm("install", "gone", "infra/chart", "--set=image.repository=forewarm,selector=team=a,namespaces={media}");
  const expiresAt = new Date(Date.now() + 600_000).toISOString();
  const raised = ["gone", "other"].map((name) => {
    const state = JSON.stringify({ version: 1, base: 2, floor: 7, expiresAt, writer: `forewarm/${name}` });
    const annotations = { ...ACTIVE, "forewarm.dev/state": state };
    return scaledObjectManifest(`media/${name}`, { annotations, spec: { minReplicaCount: 7 } });
  });
  await cluster.apply(...raised);
  const { spec } = await cluster.get("/apis/batch/v1/namespaces/forewarm/cronjobs/gone-release");
  expect(spec.jobTemplate.spec.template.spec.containers[0].args).toEqual(["release", "--expired", "--namespace=media"]);

  // The rig has no kubelet and no Job controller, so the test does their part.
  const uninstalled = helm("uninstall", "gone");
  const path = "/apis/batch/v1/namespaces/forewarm/jobs/gone-uninstall";
  const job = await until(() => cluster.get(path));
  const { args, env } = await podOf(cluster, job.spec.template.spec, "job");
  expect(await cli.start(args, env).ended).toMatchObject({ code: 0, stdout: "media/gone: minReplicaCount 7 -> 2\n" });
  const now = new Date().toISOString();
  const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
  await cluster.patch(`${path}/status`, { status: { startTime: now, completionTime: now, succeeded: 1, conditions } });
  await uninstalled;
  expect(await tool(cluster, "kubectl", ["get", "clusterroles,rolebindings,serviceaccounts", "-A"])).not.toContain(
    "gone",
  );
});

const apiAs = async (user) => kubernetesApi(loadKubeConfig(await cluster.kubeconfig(user), undefined));

test("a leader that has lost the API server stops before another may start", async () => {
  const [api, log] = [await apiAs("admin"), { warn: vi.fn() }];
  const timing = { duration: 3, renewDeadline: 2, renewEvery: 0.2 };
  const candidate = (identity, through) =>
    leaseElection(through, { namespace: "default", name: "race", identity }, log, timing);
  const failing = vi.fn(api);
  const first = await candidate("first", failing)();
  const second = candidate("second", api);
  expect(await second()).toMatchObject({ because: "first holds the Lease default/race" });

  failing.mockRejectedValue(new Error("no answer"));
  const term = await until(async () => {
    const outcome = await second();
    expect(outcome).toHaveProperty("holds");
    return outcome;
  });
  onTestFinished(term.release);
  expect([first.holds(), term.holds()]).toEqual([false, true]);
});

test("an Event is written once and within the limit, and RBAC that refuses them costs one warning", async () => {
  const [api, log] = [await apiAs("admin"), { warn: vi.fn() }];
  const ports = { cluster: kubernetesCluster(api), clock: systemClock, log };
  const event = {
    type: "TargetSetAside",
    detail: { target: "shop/hpa_other", at: "2026-03-12T08:00:00Z", message: `\u202E\n${"é".repeat(900)}` },
  };
  await kubernetesEvents(api, ports, "test")([event, event]);
  const { items } = await cluster.get(
    "/apis/events.k8s.io/v1/namespaces/shop/events?fieldSelector=reason=TargetSetAside",
  );
  expect(items).toMatchObject([
    { type: "Warning", note: `??${"é".repeat(511)}`, regarding: { kind: "HorizontalPodAutoscaler" } },
  ]);

  const refused = kubernetesEvents(await apiAs("stranger"), ports, "test");
  for (const _ of [1, 2]) await refused([event]);
  expect(log.warn.mock.calls).toEqual([[expect.any(String), { error: expect.stringContaining("403") }]]);
});
