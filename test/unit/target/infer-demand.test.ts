import { expect, test } from "vitest";
import { findConfinedSource } from "../../../src/controller/confine.ts";
import { findDemandSource } from "../../../src/demand/find-source.ts";
import { liveDemand } from "../../../src/demand/io/live-demand.ts";
import { buildQueries } from "../../../src/demand/io/prometheus/preset-queries.ts";
import { chooseServer, parsePrometheusServers } from "../../../src/demand/io/prometheus/servers.ts";
import { DEFAULT_SERVER } from "../../../src/target/metrics/source.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { workloadSchema } from "../../../src/target/workload.ts";

const cluster = { configMap: async () => undefined };
const query = (text) => ({
  type: "prometheus",
  metadata: { serverAddress: "http://elsewhere", query: text, threshold: "5" },
});
const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "70" } };
const ownPods = { workload: { kind: "Deployment", name: "chat" } };
const byPod = { labels: {}, matchers: [{ label: "pod", operator: "!=", value: "" }], ...ownPods };

function tenant(triggers, image = "example/app", annotations = {}) {
  const metadata = { namespace: "ml", name: "chat", annotations };
  const object = { metadata, spec: { scaleTargetRef: { name: "chat" }, triggers } };
  const template = { spec: { containers: [{ name: "server", image }] } };
  const workload = workloadSchema.parse({ kind: "Deployment", metadata, spec: { selector: {}, template } });
  return { object, workload, target: readTarget(object, workload), grants: undefined };
}
const find = ({ target, workload }) => findDemandSource(cluster, target, workload);

test.each([
  [
    [query('sum(vllm:num_requests_waiting{model_name="llama"})')],
    { kind: "vllm", labels: { model_name: "llama" }, ...ownPods },
  ],
  [
    [query('sum(rate(vllm:request_success_total{job="a",finished_reason="stop"}[1m]))')],
    { kind: "vllm", labels: { job: "a" }, ...ownPods },
  ],
  [[query("sum(sglang_num_queue_reqs)")], { kind: "sglang", labels: {}, ...ownPods }],
  [
    [query('sum(tgi_queue_size{job=~"chat\\\\.(a|b)"})')],
    { kind: "tgi", labels: {}, matchers: [{ label: "job", operator: "=~", value: "chat\\.(a|b)" }], ...ownPods },
  ],
  [
    [
      query('sum(nv_inference_pending_request_count{model="a"})'),
      query('sum(nv_inference_pending_request_count{model="b"})'),
    ],
    { kind: "triton", ...byPod },
  ],
  [
    [query('sum(vllm:kv_cache_usage_perc{job="a"})'), query('sum(llm_d_epp_request_running{job="epp"})')],
    { kind: "llm-d", labels: { job: "epp" } },
  ],
  [
    [{ type: "rabbitmq", metadata: { queueName: "jobs", mode: "QueueLength", value: "5" } }],
    { kind: "rabbitmq", labels: { queue: "jobs" } },
  ],
  [
    [{ type: "kafka", metadata: { topic: "jobs", consumerGroup: "g" } }],
    { kind: "kafka", labels: { topic: "jobs", consumergroup: "g" } },
  ],
  [
    [{ type: "redis-streams", metadata: { stream: "jobs", consumerGroup: "g" } }],
    { kind: "redis-streams", labels: { stream: "jobs", group: "g" } },
  ],
])("demand follows from the triggers: %j", async (triggers, expected) => {
  expect(await find(tenant(triggers))).toEqual({ ...expected, server: DEFAULT_SERVER, tenant: "ml" });
});

test.each([
  [cpu, "registry:5000/vllm/vllm-openai:v0.11", "vllm"],
  [query("avg(DCGM_FI_DEV_GPU_UTIL)"), "lmsysorg/sglang", "sglang"],
  [query('inference_pool_average_queue_size{name="chat"}'), "ghcr.io/llm-d/llm-d-cuda:v1", "vllm"],
])(
  "where the trigger does not tell, the image does, and only series of its own pods count: %j",
  async (trigger, image, kind) => {
    const source = await find(tenant([trigger], image));
    expect(source).toMatchObject({ kind, ...byPod });
    expect(buildQueries({ namespaceLabel: "namespace" }, source).waiting).toContain(
      'pod!="",namespace=~"ml|",pod=~"chat-',
    );
  },
);

test.each([
  [[cpu], "example/vllm-router"],
  [[{ type: "redis", metadata: { listName: "jobs" } }]],
  [[{ type: "kafka", metadata: { topic: "a,b", consumerGroup: "g" } }]],
  [["a", "b"].map((queueName) => ({ type: "rabbitmq", metadata: { queueName, queueLength: "5" } }))],
])("nothing is guessed from %j", async (triggers, image) => {
  await expect(find(tenant(triggers, image))).rejects.toThrow(/own value will not do.*forewarm.dev\/demand/);
});

test("an annotation wins", async () => {
  const annotated = tenant([query("sum(vllm:num_requests_waiting)")], "vllm", { "forewarm.dev/demand": "sqs:jobs" });
  expect(await find(annotated)).toMatchObject({ kind: "sqs" });
});

test.each([
  ["http://localhost:9090", "main"],
  ["monitoring/prometheus:9090", "main"],
  ['{"a":{"url":"http://a"},"b":{"url":"http://b","namespaces":["web"]}}', "a"],
  ['{"a":{"url":"http://a"},"main":{"url":"http://b"}}', "main"],
  ['{"a":{"url":"http://a"},"b":{"url":"http://b"}}', undefined],
  ['{"main":{"url":"http://a","namespaces":["web"]}}', undefined],
])("the operator's servers %s give %s", (text, name) => {
  expect(chooseServer(parsePrometheusServers(text), { server: DEFAULT_SERVER, tenant: "ml" }).chosen).toBe(name);
});

test("the service confines what it infers, and stays with holds where it may not or cannot read", async () => {
  const ports = { cluster, demand: { lacksServer: () => false } };
  const own = tenant([query("sum(vllm:num_requests_waiting)")]);
  expect(await findConfinedSource(ports, own)).toMatchObject({ source: { namespaces: ["ml"] } });
  const other = await findConfinedSource(ports, tenant([query('sum(vllm:num_requests_waiting{namespace="web"})')]));
  expect(other.withheld).toMatch(/^Its trigger reads series from outside the namespace ml.*prometheus:web/);
  expect(await findConfinedSource({ cluster, demand: liveDemand() }, own)).toBeUndefined();
});
