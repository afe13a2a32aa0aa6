// The shipped vLLM and Triton manifests, pre-warmed from a real Prometheus on the real API server.
import { execFile } from "node:child_process";
import { readFile, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Scheduler } from "../../src/controller/scheduler.ts";
import { liveDemand } from "../../src/demand/io/live-demand.ts";
import { prometheusServersSchema } from "../../src/demand/io/prometheus/servers.ts";
import { World } from "../../src/demo/world.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../src/platform/io/kubernetes/kubeconfig.ts";
import { alignDown, DAY, HOUR, MINUTE } from "../../src/series/time.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { readManifests } from "../../src/target/io/manifests.ts";
import { buildCli } from "../support/built-cli.ts";
import { scaledObjectPath } from "../support/rig/api-client.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { startModelServer } from "../support/rig/model-server.ts";
import { findProgram, PROJECT_ROOT } from "../support/rig/programs.ts";
import { startPrometheus } from "../support/rig/prometheus.ts";

/** Yesterday's. Today's began five minutes ago, for the commands that read the real clock. */
const PEAK = alignDown(Date.now() / 1000, MINUTE) - 5 * MINUTE - DAY;
const START = PEAK - 5 * DAY - HOUR;
const PATIENT = { attempt: 60, total: 120 };

/** Six requests a second, for half an hour each day. */
function served(time) {
  const since = time - (START + HOUR);
  return since < 0 ? 0 : 6 * (Math.floor(since / DAY) * 30 * MINUTE + Math.min(since % DAY, 30 * MINUTE));
}
const scraped = (value) =>
  Array.from({ length: (PEAK + DAY + HOUR - START) / 30 }, (_, i) => [START + i * 30, value(START + i * 30)]);

let cluster: RigCluster;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;

beforeAll(async () => {
  cluster = await startCluster();
  prometheus = await startPrometheus({
    up: scraped(() => 1),
    ...Object.fromEntries(
      ["default", "ml"].flatMap((namespace) => {
        const labels = `{model_name="chat",namespace="${namespace}",pod="chat-7d9f8b6c5-x2k4p"}`;
        return [
          [`vllm:request_success_total${labels}`, scraped(served)],
          [`vllm:num_requests_waiting${labels}`, scraped(() => 0)],
          [`vllm:num_requests_running${labels}`, scraped(() => 0)],
        ];
      }),
    ),
    'nv_inference_request_success{model="embed",namespace="default"}': scraped(served),
    'nv_inference_pending_request_count{model="embed",namespace="default"}': scraped(() => 0),
  });
});
afterAll(() => Promise.all([cluster?.stop(), prometheus?.stop()]));

const UTILIZATION = [
  {
    type: "prometheus",
    metricType: "Value",
    metadata: {
      serverAddress: "http://prometheus.monitoring.svc:9090",
      query: "avg(DCGM_FI_DEV_GPU_UTIL)",
      threshold: "80",
    },
  },
  { type: "cpu", metricType: "Utilization", metadata: { value: "70" } },
];

test.each([
  ["vllm", "its own triggers", "chat", []],
  ["vllm", "GPU and CPU triggers beside them", "chat", UTILIZATION],
  ["triton", "its own triggers", "embed", []],
])("the %s example, with %s, is warmed and released with nothing else changed", async (example, _, name, more) => {
  const path = scaledObjectPath(`default/${name}`);
  const objects = await readManifests(`infra/examples/${example}.yaml`);
  await cluster.apply(...objects.filter(({ kind }) => kind !== "PodMonitor"));
  const { spec } = await cluster.patch(path, {
    metadata: { annotations: { "forewarm.dev/mode": "active", "forewarm.dev/throughput": "1" } },
    spec: { triggers: [...(await cluster.get(path)).spec.triggers, ...more] },
  });

  const world = new World(PEAK);
  const servers = prometheusServersSchema.parse({ main: { url: prometheus.url, namespaces: ["default"] } });
  const ports = {
    ...world,
    cluster: kubernetesCluster(kubernetesApi(loadKubeConfig(await cluster.kubeconfig("forewarm"))), {}),
    demand: liveDemand({
      prometheus: servers,
      deadlines: { recent: PATIENT, history: PATIENT },
      now: () => world.clock.now(),
    }),
  };
  const service = new Scheduler(ports, world.config);
  const specAfter = async (minutes) => {
    world.clock.time = PEAK + minutes * MINUTE;
    await service.tick();
    return (await cluster.get(path)).spec;
  };

  expect(await specAfter(-20)).toEqual(spec);
  const warmed = await specAfter(-4);
  expect(warmed.minReplicaCount).toBeGreaterThanOrEqual(6);
  // The namespace ml serves as much of the same model.
  expect(warmed.minReplicaCount).toBeLessThan(12);
  expect({ ...warmed, minReplicaCount: spec.minReplicaCount }).toEqual(spec);
  await specAfter(50);
  expect(await specAfter(59)).toEqual(spec);
  await cluster.delete(path);
});

test("the manual's commands take a vLLM service from a load test to active, and back", async () => {
  const { directory } = cluster;
  // Requests of 200 tokens take 0.3 s, and twelve slots serve 40 a second.
  const pod = await startModelServer({ slots: 12, secondsPerToken: 0.0015 });
  onTestFinished(pod.stop);
  await cluster.createNamespace("ml");
  const objects = (await readManifests("infra/examples/vllm.yaml")).filter(({ kind }) => kind !== "PodMonitor");
  await cluster.apply(...objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: "ml" } })));
  // The doctor fails where KEDA's operator does not run. Its Lease stands in for it.
  await cluster.apply({
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    metadata: { namespace: "default", name: "operator.keda.sh" },
    spec: { renewTime: new Date(Date.now() + 1000 * HOUR).toISOString().replace("Z", "000Z") },
  });
  await symlink(join(PROJECT_ROOT, "infra"), join(directory, "infra"));

  // In place of the tutorial's first block, with a shorter ladder for k6.
  const env = {
    PATH: dirname(findProgram("kubectl")),
    HOME: directory,
    KUBECONFIG: await cluster.kubeconfig(),
    AWS_EC2_METADATA_DISABLED: "true",
    POD_URL: pod.url,
    FOREWARM_PROMETHEUS: JSON.stringify({ main: { url: prometheus.url } }),
    CLIENTS: "6,24,48",
    STEP_SECONDS: "4",
    WARM_UP_SECONDS: "1",
  };
  const cli = buildCli(directory, env);
  const programs = `
    forewarm() { "${process.execPath}" forewarm.mjs "$@"; }
    k6() { "${findProgram("k6")}" "$@" --no-usage-report --address= --quiet --out csv=results.csv > k6.log; }`;
  const readBlocks = async (page) => [...(await readFile(page, "utf8")).matchAll(/```sh\n(.*?)```/gs)];
  const [, ...loadTest] = await readBlocks("docs/calibrate.md");
  const [, comparison] = await readBlocks("docs/backtest.md");
  const [, ...tutorial] = await readBlocks("docs/tutorial.md");
  const blocks = [...loadTest, comparison, ...tutorial];
  const next = async () => {
    const script = `${programs}\n${blocks.shift()[1]}`;
    const options = { cwd: directory, env };
    return (await promisify(execFile)(findProgram("bash"), ["--norc", "-eu", "-c", script], options)).stdout;
  };
  const minimum = async () => (await cluster.get(scaledObjectPath("ml/chat"))).spec.minReplicaCount;

  expect(await next()).toContain("forewarm.dev/throughput");
  for (const results of ["results.json", "results.csv"]) {
    const { stdout } = await cli.run("calibrate", results, "--json");
    const { throughput, lowerBound, tokenTimeSeconds } = JSON.parse(stdout);
    expect(Math.abs(throughput / 40 - 1)).toBeLessThan(0.15);
    expect(lowerBound).toBe(false);
    expect(Math.abs(tokenTimeSeconds / 0.0015 - 1)).toBeLessThan(0.3);
  }
  expect(pod.requests[0]).toMatchObject({ path: "/v1/chat/completions", model: "chat" });
  expect(new Set(pod.requests.map(({ messages }) => messages[0].content)).size).toBe(pod.requests.length);

  expect(await next()).toContain("annotated");
  expect(await next()).toMatch(/cpu-hpa.yaml.*metrics-down/s);
  expect(await next()).toContain("ml/chat");
  expect(await next()).toMatch(/a month \((range|between) .*Basis: configured.*waits over 10s/s);
  for (const report of ["fleet.html", "report.html"]) {
    expect(await readFile(join(directory, report), "utf8")).toContain("ml/chat");
  }
  expect(await next()).toMatch(/short-history.*retention/s);
  expect(await next()).toMatch(/ml\/chat.*peak-/);
  expect(await minimum()).toBe(1);
  await next();
  expect(await minimum()).toBeGreaterThanOrEqual(6);
  await next();
  expect(await minimum()).toBe(1);
  expect(blocks).toEqual([]);
}, 400_000);
