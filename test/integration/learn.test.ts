import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { serveApi } from "../../src/api/io/serve.ts";
import { learnTarget } from "../../src/calibrate/learn/learn.ts";
import { Scheduler } from "../../src/controller/scheduler.ts";
import { liveDemand } from "../../src/demand/io/live-demand.ts";
import { prometheusServersSchema } from "../../src/demand/io/prometheus/servers.ts";
import { World } from "../../src/demo/world.ts";
import { parseDuration } from "../../src/series/duration.ts";
import { alignDown, HOUR, MINUTE, WEEK } from "../../src/series/time.ts";
import { workloadSchema } from "../../src/target/workload.ts";
import { forewarm, scratchFolder } from "../support/cli.ts";
import { type History, startPrometheus } from "../support/rig/prometheus.ts";

const NOW = alignDown(Date.now() / 1000, MINUTE);
const START = NOW - 4 * HOUR;
const SCRAPE = 60;
const near = (truth, share = 0.05) =>
  expect.toSatisfy((value) => Math.abs(value / truth - 1) <= share, `near ${truth}`);

/** A request alone takes 10 s over 500 tokens, each further one adds 4%, and 50 fill the KV cache. */
const FULL_RATE = 50 / (10 * (1 + 0.04 * 49));

/** One pod at each scrape. Its load rises to `peak` requests every two hours. Counters start again at `resetAt`. */
function simulate({ peak = 30, maxBatch = 50, solo = 10, from = START, to = NOW, resetAt = 0, burstAt = 0 }) {
  let sums = { ended: 0, tokens: 0, busy: 0 };
  return Array.from({ length: (to - from) / SCRAPE + 1 }, (_, index) => {
    const at = from + index * SCRAPE;
    const burst = at >= burstAt && at <= burstAt + 7 * MINUTE ? 80 : 0;
    const offered = burst + 1 + ((peak - 1) * (1 - Math.cos((Math.PI * (at - START)) / HOUR))) / 2;
    const running = Math.min(maxBatch, offered);
    const ended = (SCRAPE * running) / (solo * (1 + 0.04 * (running - 1)));
    if (at === resetAt) sums = { ended: 0, tokens: 0, busy: 0 };
    sums = { ended: sums.ended + ended, tokens: sums.tokens + 500 * ended, busy: sums.busy + SCRAPE * running };
    return { at, running, waiting: offered - running, ...sums };
  });
}

const VLLM = {
  "vllm:num_requests_running": ({ running }) => running,
  "vllm:num_requests_waiting": ({ waiting }) => waiting,
  "vllm:kv_cache_usage_perc": ({ running }) => (0.95 * running) / 50,
  "vllm:request_success_total": ({ ended }) => ended,
  "vllm:prompt_tokens_total": ({ ended }) => 2000 * ended,
  "vllm:generation_tokens_total": ({ tokens }) => tokens,
  "vllm:inter_token_latency_seconds_sum": ({ busy }) => busy,
  "vllm:inter_token_latency_seconds_count": ({ tokens }) => tokens,
  "vllm:time_to_first_token_seconds_sum": ({ ended }) => 0.2 * ended,
  "vllm:time_to_first_token_seconds_count": ({ ended }) => ended,
};
const renamed = (rename) => Object.fromEntries(Object.entries(VLLM).map(([name, read]) => [rename(name), read]));
const without = (part) => Object.fromEntries(Object.entries(VLLM).filter(([name]) => !name.includes(part)));
const OLD_NAMES = renamed((name) =>
  name.replace("kv_cache", "gpu_cache").replace("inter_token_latency", "time_per_output_token"),
);
const SGLANG = renamed((name) =>
  name
    .replace("vllm:", "sglang:")
    .replace("num_requests_running", "num_running_reqs")
    .replace("num_requests_waiting", "num_queue_reqs")
    .replace("kv_cache_usage_perc", "token_usage")
    .replace("request_success", "num_requests"),
);
const TGI = {
  tgi_batch_current_size: ({ running }) => running,
  tgi_queue_size: ({ waiting }) => waiting,
  tgi_request_success: ({ ended }) => ended,
  tgi_request_mean_time_per_token_duration_sum: ({ busy }) => busy / 500,
  tgi_request_mean_time_per_token_duration_count: ({ ended }) => ended,
};
const TRITON = {
  nv_inference_pending_request_count: ({ waiting }) => waiting,
  nv_inference_request_success: ({ ended }) => ended,
  nv_inference_request_duration_us: ({ busy }) => 1.5e6 * busy,
  nv_inference_queue_duration_us: ({ busy }) => 0.5e6 * busy,
};

function pod(name, { metrics = VLLM, job = "pods", model = "chat", ...shape } = {}): History {
  const labels = `namespace="llm",job="${job}",pod="${name}",instance="${name}:8000",model_name="${model}"`;
  const scrapes = simulate(shape);
  return Object.fromEntries(
    Object.entries(metrics).map(([metric, read]) => [
      `${metric}{${labels}}`,
      scrapes.map((each) => [each.at, read(each)]),
    ]),
  );
}

const constant = (value, from, to) => simulate({ from, to }).map(({ at }) => [at, value]);

/** Each hour a pod waits 3 minutes for a node of 8 GPUs, and a second joins it. Both load for 2. The node outlives them by 10. */
function kubeState(): History {
  const series = [0, 1, 2].flatMap((hour) => {
    const at = START + hour * HOUR;
    const [node, end] = [`node="gpu-${hour}",resource="nvidia_com_gpu"`, at + 30 * MINUTE];
    const pods = [
      [at, at + 180],
      [at + 600, at + 600],
    ].flatMap(([created, scheduled], index) => {
      const labels = `namespace="llm",pod="chat-7d9f-${hour}${index}abc",uid="${hour}${index}"`;
      return [
        [`kube_pod_created{${labels}}`, constant(created, created, end)],
        [`kube_pod_status_scheduled_time{${labels}}`, constant(scheduled, scheduled, end)],
        // Its readiness flaps, which moves the time.
        [
          `kube_pod_status_ready_time{${labels}}`,
          [...constant(scheduled + 120, scheduled + 120, end - 120), [end, end]],
        ],
        [`kube_pod_container_resource_requests{${labels},${node},container="vllm"}`, constant(2, scheduled, end)],
      ];
    });
    return [...pods, [`kube_node_status_allocatable{${node}}`, constant(8, at + 180, end + 600)]];
  });
  return Object.fromEntries(series);
}

const HALF = START + 2 * HOUR;
const HISTORY: History = Object.assign(
  kubeState(),
  pod("chat-0"),
  pod("chat-1"),
  pod("chat-canary-5c8b-abcde", { solo: 40 }),
  pod("capped-0", { maxBatch: 20 }),
  // A week is sampled every nine minutes, and no sampled window lies within this burst.
  pod("rare-0", { peak: 8, from: NOW - WEEK, burstAt: NOW - WEEK + 901 * MINUTE }),
  pod("level-0", { peak: 1, solo: 1 }),
  pod("quiet-0", { peak: 8 }),
  pod("old-0", { metrics: OLD_NAMES }),
  pod("both-0", { metrics: { ...VLLM, ...OLD_NAMES } }),
  pod("otel-0", { metrics: renamed((name) => name.replace(":", "_")) }),
  pod("reset-0", { resetAt: START + 50 * MINUTE }),
  pod("doubled-0"),
  pod("doubled-0", { job: "again" }),
  pod("churn-0"),
  ...[1, 2, 3, 4, 5, 6].map((index) => {
    const from = START + index * 29 * MINUTE;
    return pod(`churn-${index}`, { solo: 90, from, to: from + MINUTE });
  }),
  pod("brief-0", { from: HALF, to: HALF + MINUTE }),
  pod("uncounted-0", { metrics: without("request_success") }),
  pod("untimed-0", { metrics: without("inter_token") }),
  pod("mixed-0"),
  pod("mixed-1", { model: "code", solo: 40 }),
  pod("rolled-5c8b-abcde", { solo: 20, to: HALF }),
  pod("rolled-7d9f-abcde", { from: HALF }),
  pod("fresh-5c8b-abcde", { to: NOW - 8 * MINUTE }),
  pod("fresh-7d9f-abcde", { solo: 20, from: NOW - 8 * MINUTE }),
  pod("lingering-0", { solo: 20 }),
  pod("lingering-1", { from: HALF }),
  pod("sglang-0", { metrics: SGLANG }),
  pod("tgi-0", { metrics: TGI, peak: 70 }),
  pod("triton-0", { metrics: TRITON, peak: 70 }),
);

let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
beforeAll(async () => {
  prometheus = await startPrometheus(HISTORY);
});
afterAll(() => prometheus?.stop());

const connect = () => liveDemand({ prometheus: prometheusServersSchema.parse({ main: { url: prometheus.url } }) });
const sourceFor = (name, more = {}) => {
  const workload = { kind: "Deployment", name };
  return { kind: "vllm", server: "main", tenant: "llm", labels: {}, workload, ...more };
};

async function learn(name, { since, from = START, ...more } = {}) {
  const source = sourceFor(name, more);
  const target = { namespace: "llm", workload: source.workload };
  const { learned } = await learnTarget(connect(), { target, source, range: { from, to: NOW }, since });
  const values = Object.entries(learned.settings).map(([name, { value }]) => [
    name,
    Number(value) || (parseDuration(value) ?? value),
  ]);
  return { ...learned, values: Object.fromEntries(values) };
}

const TRUTH = { throughput: near(FULL_RATE), "service-time": near(10), "max-batch": near(50) };

describe("a replica is learned", () => {
  test.each([
    ["beside another model in its namespace", "chat", {}],
    ["under old names", "old", {}],
    ["under old and new names at once", "both", {}],
    ["under a collector's names", "otel", {}],
    ["across a reset of its counters", "reset", {}],
    ["among pods that lived for a minute", "churn", {}],
    ["from the newest template alone", "rolled", {}],
    ["from the pods created after a time", "lingering", { since: HALF - 10 * MINUTE }],
    ["for the one model that a label names", "mixed", { labels: { model_name: "chat" } }],
    ["behind llm-d's endpoint picker", "chat", { kind: "llm-d", labels: { job: "picker" } }],
    ["from SGLang", "sglang", { kind: "sglang" }],
    ["from TGI", "tgi", { kind: "tgi" }],
  ])("%s", async (_, name, more) => {
    expect(await learn(name, more)).toMatchObject({ values: { ...TRUTH, "token-time": near(0.02) }, warnings: [] });
  });

  test("from Triton, which has no gauge of running requests", async () => {
    expect((await learn("triton", { kind: "triton" })).values).toMatchObject({
      ...TRUTH,
      "service-time": near(10, 0.1),
    });
  });

  test("from a backlog, which overrules the KV cache", async () => {
    expect((await learn("capped")).values).toMatchObject({ throughput: near(20 / 17.6), "max-batch": near(20) });
  });

  test("from a week's one short backlog", async () => {
    const { settings, values } = await learn("rare", { from: NOW - WEEK });
    expect(settings.throughput.lowerBound).toBe(false);
    expect(values.throughput).toEqual(near(FULL_RATE));
  });

  test("as a lower bound, if it was never busy", async () => {
    const { settings, values, warnings } = await learn("quiet");
    expect(settings.throughput.lowerBound).toBe(true);
    expect(values.throughput).toEqual(near(8 / 12.8));
    expect(warnings).toEqual([expect.stringContaining("lower bound")]);
  });

  test("with no slope, if its load never varied", async () => {
    expect((await learn("level")).warnings).toContainEqual(expect.stringContaining("varied too little"));
  });

  test("in requests of the size that demand is weighed in", async () => {
    const { values } = await learn("chat", { weigh: "tokens", meanRequest: { prompt: 1000, output: 250 } });
    expect(values).toMatchObject({ throughput: near(2 * FULL_RATE), "service-time": near(5) });
  });

  test.each([
    ["doubled", /each pod's metrics 2 times/],
    ["untimed", /inter_token_latency_seconds is missing/],
    ["fresh", /newest pods have served too little/],
  ])("with a warning: %s", async (name, warning) => {
    expect(await learn(name)).toMatchObject({ values: TRUTH, warnings: [expect.stringMatching(warning)] });
  });
});

test.each([
  ["absent", /no pod of the workload has vllm:num_requests_running/],
  ["brief", /for 5m on end/],
  ["uncounted", /vllm:request_success_total is missing/],
  ["mixed", /mix the models "chat" and "code"/],
])("nothing is learned, and the cause is named: %s", async (name, cause) => {
  const { values, warnings } = await learn(name);
  expect(values).toEqual({});
  expect(warnings).toEqual([expect.stringMatching(cause)]);
});

test("a pod that two jobs scrape has its demand counted once", async () => {
  const read = (name) => connect().arrivals(sourceFor(name), { from: HALF - HOUR, to: HALF });
  const [doubled, single] = await Promise.all([read("doubled"), read("old")]);
  expect(doubled.values[0]).toBeGreaterThan(1);
  expect(doubled).toEqual(single);
});

test("starts and nodes come from kube-state-metrics, and the router from the pods' balance", async () => {
  const fleet = { "cold-start": 300, "model-load": 120, "pods-per-node": 4, "node-linger": 600 };
  expect((await learn("chat")).values).toMatchObject({ ...fleet, routing: "least-request" });
});

test("a source that is confined to its namespace reads no node's series", async () => {
  const { settings } = await learn("chat", { namespaces: ["llm"] });
  expect(settings["pods-per-node"]).toMatchObject({ value: "2", lowerBound: true });
  expect(settings["node-linger"]).toBeUndefined();
  expect((await learn("chat", { namespaces: ["other"] })).values).toEqual({});
});

test("with mode alone, the service learns in its fit, and status says where each setting came from", async () => {
  const world = new World(NOW);
  const metadata = { namespace: "llm", name: "chat" };
  const query = 'sum(vllm:num_requests_waiting{model_name="chat"})';
  const triggers = [{ type: "prometheus", metadata: { serverAddress: "http://unused", query, threshold: "3" } }];
  world.cluster.put({
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: { ...metadata, annotations: { "forewarm.dev/mode": "observe" } },
    spec: { scaleTargetRef: { name: "chat" }, minReplicaCount: 1, triggers },
  });
  const spec = { selector: {}, template: { spec: { containers: [] } } };
  world.cluster.putWorkload(workloadSchema.parse({ kind: "Deployment", metadata, spec }));
  const [status] = await new Scheduler({ ...world, demand: connect() }, world.config).tick();
  expect(status.throughput).toEqual(near(FULL_RATE));

  const { url, close } = await serveApi(world, 0);
  onTestFinished(close);
  const { stdout } = await forewarm("status", "llm/chat", "--api", url);
  expect(stdout).toMatch(/^ {2}throughput +1\.\d+ +measured$/m);
  expect(stdout).toMatch(/^ {2}max-token-time +none +assumed \(the default.* \d+(\.\d)?ms/m);
});

describe("calibrate --manifest", () => {
  const { folder } = scratchFolder();
  const calibrate = (name, ...flags) => {
    const metadata = { serverAddress: "http://unused", query: "sum(vllm:num_requests_waiting)", threshold: "3" };
    const object = {
      apiVersion: "keda.sh/v1alpha1",
      kind: "ScaledObject",
      metadata: { name, namespace: "llm", annotations: { "forewarm.dev/cold-start": "9m" } },
      spec: { scaleTargetRef: { name }, triggers: [{ type: "prometheus", metadata }] },
    };
    writeFileSync(join(folder, "target.json"), JSON.stringify(object));
    vi.stubEnv("FOREWARM_PROMETHEUS", prometheus.url);
    return forewarm("calibrate", "--manifest", join(folder, "target.json"), ...flags);
  };
  afterAll(() => vi.unstubAllEnvs());

  test("draws the curve, and says where each setting came from", async () => {
    const { stdout } = await calibrate("chat");
    expect(stdout).toMatch(/│.*o.*·/);
    expect(stdout).toMatch(/^throughput +1\.\d+ .* measured +the curve, followed to a full KV cache$/m);
    expect(stdout).toMatch(/^cold-start +9m +annotated$/m);
    expect(stdout).toMatch(/^max-wait +30s +assumed +the default\. Today, 95% of the traffic has 200ms or less$/m);
  });

  test("gives as JSON the annotations that the target lacks", async () => {
    const { annotations } = JSON.parse((await calibrate("chat", "--json")).stdout);
    expect(Number(annotations["forewarm.dev/throughput"])).toEqual(near(FULL_RATE));
    expect(annotations).not.toHaveProperty(["forewarm.dev/cold-start"]);
  });

  test("fails with the cause", () => expect(calibrate("mixed")).rejects.toThrow(/llm\/mixed: .*mix the models/));
});
