import { describe, expect, test } from "vitest";
import { classifyIntensive, countSeries } from "../../../src/doctor/query-shape.ts";
import { parseQuery } from "../../../src/target/promql/parse.ts";
import { selectorsIn } from "../../../src/target/promql/shape.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { withQueueLength } from "../../../src/target/scaling.ts";
import { computeCeiling, DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { floorTrigger } from "../../../src/target/triggers/floor-trigger.ts";
import { workloadSchema } from "../../../src/target/workload.ts";

const workloadOf = (kind, spec = {}) => {
  const containers = ["1500m", "0.5"].map((cpu) => ({ name: "main", resources: { requests: { cpu } } }));
  return workloadSchema.parse({
    kind,
    metadata: { name: "llm" },
    spec: { selector: {}, template: { spec: { containers } }, ...spec },
  });
};

function scalingOf(triggers, { signals, workload, ...spec } = {}) {
  const metadata = { namespace: "ai", name: "llm", annotations: signals ? { "forewarm.dev/signals": signals } : {} };
  const object = { kind: "ScaledObject", metadata, spec: { scaleTargetRef: { name: "llm" }, triggers, ...spec } };
  return readTarget(object, workload).settings.scaling;
}

const prometheus = (query, threshold = "10", rest = {}) => ({
  type: "prometheus",
  metadata: { query, threshold },
  ...rest,
});
const read = (trigger, options) => scalingOf([trigger], options).triggers[0];
const WAITING = "vllm:num_requests_waiting";

describe("a Prometheus trigger", () => {
  test.each([
    [
      `sum(${WAITING}{model_name="m"}) or vector(0)`,
      { signal: "waiting", reads: "pods", aggregation: "sum", threshold: 10 },
    ],
    [`SUM by (model_name) ( # per model\n {"${WAITING}"})`, { signal: "waiting", aggregation: "sum" }],
    [`(sum(${WAITING}) or on() vector(0)) + sum(vllm_num_requests_running)`, { signal: "inside" }],
    ["avg(sglang:num_queue_reqs + sglang:num_running_reqs)", { signal: "inside", aggregation: "mean" }],
    ["max(max_over_time(tgi_queue_size[1m30s]))", { signal: "waiting", aggregation: "max", window: 90 }],
    [`sum(${WAITING}) / clamp_min(count(up{job="llm"}), 1)`, { signal: "waiting", aggregation: "mean" }],
    ["sum(avg_over_time(tgi_queue_size[1w1d]))", { window: 8 * 86_400 }],
    [`avg(sum by (pod) (${WAITING}))`, { aggregation: "mean" }],
    [`sum(${WAITING}) / 4`, { threshold: 40, unit: 4 }],
    ["100 * avg(vllm:kv_cache_usage_perc)", { signal: "utilization", threshold: 0.1 }],
    ["avg(DCGM_FI_DEV_GPU_UTIL)", { signal: "utilization", threshold: 0.1, unit: 0.01 }],
    ["llm_d_epp_average_queue_size", { signal: "waiting", reads: "pods", aggregation: "mean" }],
    ["sum(llm_d_epp_flow_control_queue_size)", { signal: "waiting", reads: "gateway" }],
    ["sum(rate(istio_requests_total[2m]))", { signal: "arrivals", reads: "gateway", window: 120 }],
    ["sum(increase(nginx_ingress_controller_requests[100s]))", { signal: "arrivals", threshold: 0.1 }],
    ["sum(rate(vllm:request_success_total[1m]))", { signal: "completions", reads: "pods" }],
    ["max(rabbitmq_queue_messages_ready)", { signal: "waiting", reads: "queue", aggregation: "sum" }],
    ["sum(ocr_queue_depth)", { signal: "waiting", reads: "queue" }],
    ["max(render_backlog_jobs)", { signal: "waiting", reads: "queue", aggregation: "sum" }],
    ["sum(app_jobs_pending) + sum(app_jobs_active)", { signal: "inside", reads: "queue" }],
    ["sum(nats_consumer_num_pending)", { signal: "waiting", reads: "queue" }],
    ["sum(sidekiq_queue_enqueued_jobs)", { signal: "waiting", reads: "queue" }],
    ["sum(llamacpp:requests_processing)", { signal: "running", reads: "pods" }],
    ["sum(llamacpp:requests_deferred)", { signal: "waiting", reads: "pods" }],
    ['sum(rq_jobs{status="queued"})', { signal: "waiting", reads: "queue" }],
    ["sum(app_pendingJobs)", { signal: "waiting", reads: "queue" }],
    ["sum(ocr_queue_pending_count)", { signal: "waiting", reads: "queue" }],
    ["sum(te_queue_size)", { signal: "waiting", reads: "pods" }],
    ["sum(num_requests_waiting)", { signal: "waiting", reads: "pods" }],
    ["sum(app_active_requests)", { signal: "inside", reads: "pods" }],
    ["sum(dynamo_frontend_inflight_requests)", { signal: "inside", reads: "gateway" }],
    ["llm_d_epp_average_running_requests", { signal: "running", aggregation: "mean" }],
    ["sum(rate(app_queued_requests_total[1m]))", { signal: "arrivals" }],
    ["(sum(llm_d_epp_inflight_tokens) / 12000) or vector(0)", { signal: "prefill", threshold: 10 }],
    ["max(llm_d_epp_flow_control_pool_saturation)", { signal: "utilization", aggregation: "mean", threshold: 8 }],
    ["sum(kafka_consumergroup_lag)", { signal: "inside", reads: "queue" }],
    ["max(oldest_job_age_seconds)", { signal: "latency", reads: "queue", includesService: false }],
    [
      "histogram_quantile(0.9, sum by (le) (rate(vllm:e2e_request_latency_seconds_bucket[5m])))",
      { signal: "latency", quantile: 0.9, includesService: true, window: 300, aggregation: "mean" },
    ],
    [
      "1000 * histogram_quantile(0.95, sum(rate(vllm:time_to_first_token_seconds_bucket[1m])) by (le))",
      { signal: "latency", includesService: false, threshold: 0.01 },
    ],
    [
      "sum(rate(nv_inference_queue_duration_us[30s])) / (sum(rate(nv_inference_request_success[30s])) + 0.001)",
      { signal: "latency", quantile: undefined, includesService: false, unit: 1e-6 },
    ],
    [
      'sum(rate(container_cpu_usage_seconds_total[1m])) / sum(kube_pod_container_resource_requests{resource="cpu"})',
      { signal: "cpu", aggregation: "mean" },
    ],
    [
      "sum(rate(vllm:inter_token_latency_seconds_sum[1m])) / sum(rate(vllm:inter_token_latency_seconds_count[1m]))",
      { signal: "token-time", reads: "pods", aggregation: "mean", window: 60 },
    ],
    [
      "1000 * histogram_quantile(0.9, sum by (le) (rate(sglang:time_per_output_token_seconds_bucket[2m])))",
      { signal: "token-time", quantile: 0.9, threshold: 0.01 },
    ],
  ])("%s", (query, expected) => {
    expect(read(prometheus(query))).toMatchObject(expected);
  });

  test.each([
    ["sum(widgets)", "reads widgets, whose meaning is not known"],
    ["sum(odd_requests)", "reads odd_requests, whose meaning is not known"],
    ["sum(ocr_max_queue_size)", "not known"],
    ["sum(ocr_backlog_bytes)", "not known"],
    ["sum(ocr_dlq_queue_depth)", "not known"],
    ["sum(rate(tgi_request_count[1m]))", "once or twice"],
    ["sum(llm_d_epp_inflight_tokens)", "prefill rate"],
    [WAITING, "a series for each pod"],
    ["sum(http_requests_total)", "a counter, and not its rate"],
    ["sum(rate(http_requests_total))", "gives rate() no range"],
    [`sum(${WAITING}`, "does not parse at its end"],
    [`sum(${WAITING}) > 5`, 'applies "> 5"'],
    [`sum(${WAITING}) + avg(vllm:num_requests_running)`, "on another scale"],
    ["sum(rate(http_requests_total[1m] offset 1w))", "another time"],
    ["sum(rate(container_cpu_usage_seconds_total[1m]))", "CPU request"],
    ["sum(rate(vllm:inter_token_latency_seconds_count[1m]))", "counts tokens"],
    ["histogram_quantile(0.9, sum by (le) (rate(vllm:request_prefill_time_seconds_bucket[1m])))", "not known"],
    [`${"(".repeat(4000)}up${")".repeat(4000)}`, "over 250 operators"],
    [`up${"+up".repeat(200)}`, "nested more than 100 deep"],
    ["x".repeat(10_001), "over 10000 characters"],
  ])("is unknown, and says why: %#", (query, why) => {
    expect(read(prometheus(query))).toEqual({
      label: "0",
      type: "prometheus",
      signal: "unknown",
      why: expect.stringContaining(why),
    });
  });

  test("takes its activation threshold in the signal's unit", () => {
    const metadata = {
      query: `2 * sum(${WAITING})`,
      threshold: "6",
      activationThreshold: "4",
      ignoreNullValues: "false",
    };
    const trigger = read({ type: "prometheus", metricType: "Value", metadata });
    expect(trigger).toMatchObject({ threshold: 3, activation: 2, metricType: "Value", ignoresNull: false });
  });

  test("takes an application's mean queue depth as a Value to be that of its pods", () => {
    const trigger = read(prometheus("avg(ocr_queue_depth)", "4", { metricType: "Value" }));
    expect(trigger).toMatchObject({ signal: "waiting", reads: "pods", aggregation: "mean" });
  });

  test("that carries forewarm's own floor is left out", () => {
    const { triggers } = scalingOf([floorTrigger("ai/llm", "http://prometheus"), prometheus(`sum(${WAITING})`)]);
    expect(triggers.map(({ label }) => label)).toEqual(["1"]);
  });
});

const cron = (fields) => ({ start: "0 8 * * *", end: "0 18 * * *", timezone: "UTC", desiredReplicas: "4", ...fields });
const VISIBLE = { metricName: "ApproximateNumberOfMessagesVisible", targetMetricValue: "4" };

test.each([
  ["aws-sqs-queue", { scaleOnInFlight: "false" }, { signal: "waiting", threshold: 5, reads: "queue" }],
  [
    "rabbitmq",
    { mode: "QueueLength", value: "8", activationValue: "2" },
    { signal: "waiting", threshold: 8, activation: 2 },
  ],
  ["rabbitmq", { mode: "QueueLength", value: "8", protocol: "http" }, { signal: "inside" }],
  ["rabbitmq", { mode: "MessageRate", value: "1.5" }, { signal: "arrivals", threshold: 1.5 }],
  ["redis-sentinel", { listLength: "3" }, { signal: "waiting", threshold: 3, field: "listLength" }],
  ["redis-streams", { consumerGroup: "g", lagCount: "4" }, { signal: "waiting", threshold: 4 }],
  ["redis-streams", { consumerGroup: "g" }, { signal: "running", threshold: 5 }],
  ["rabbitmq", {}, { signal: "waiting", threshold: 20, activationField: "activationValue" }],
  ["rabbitmq", { host: "amqp://mq" }, { threshold: 20, omission: { field: "protocol" } }],
  ["azure-servicebus", { activationMessageCount: "2" }, { signal: "inside", threshold: 5, activation: 2 }],
  ["azure-queue", { queueLengthStrategy: "visibleonly" }, { omission: { field: "queueLengthStrategy" } }],
  ["azure-eventhub", {}, { signal: "inside", threshold: 64 }],
  ["activemq", { targetQueueSize: "8" }, { signal: "inside", threshold: 8, reads: "queue" }],
  ["artemis-queue", {}, { threshold: 10, activation: 10 }],
  ["gcp-pubsub", { value: "3" }, { signal: "inside", threshold: 3 }],
  ["gcp-pubsub", { mode: "OldestUnackedMessageAge", value: "60" }, { signal: "unknown" }],
  ["github-runner", { targetWorkflowQueueLength: "3" }, { threshold: 3, activation: 2 }],
  ["nats-jetstream", {}, { signal: "inside", threshold: 10 }],
  ["postgresql", { targetQueryValue: "5" }, { signal: "unknown" }],
  ["gitlab-runner", {}, { signal: "inside", threshold: 1 }],
  ["aws-cloudwatch", VISIBLE, { signal: "waiting", reads: "queue", threshold: 4, window: 300 }],
  ["aws-cloudwatch", { ...VISIBLE, metricStat: "Sum" }, { signal: "unknown" }],
  ["gcp-stackdriver", { filter: 'metric.type="a/subscription/num_undelivered_messages"' }, { signal: "inside" }],
  ["azure-monitor", { metricName: "ActiveMessages", targetValue: "3" }, { signal: "inside", reads: "queue" }],
  ["metrics-api", { valueLocation: "data.queueDepth", targetValue: "3" }, { signal: "waiting", reads: "queue" }],
  ["datadog", { query: "sum:ocr.queue.depth{env:prod}", queryValue: "3" }, { signal: "waiting", threshold: 3 }],
  ["datadog", { query: "sum:ocr.queue.depth{*} / 10", queryValue: "3" }, { signal: "unknown" }],
  ["cron", cron({ end: "0 18 L * *" }), { signal: "unknown", field: "end" }],
  ["cron", cron({ desiredReplicas: "1.5" }), { signal: "unknown", field: "desiredReplicas" }],
  ["cron", cron({ start: "0/30 8 * * *", timezone: "Local" }), { start: "0-59/30 8 * * *", timezone: "UTC" }],
  ["cron", cron({ start: "0 8 * * MON/2", timezone: "Asia/Calcutta" }), { signal: "cron" }],
  ["cron", cron({ timezone: "Etc/GMT+2" }), { signal: "cron" }],
  ["cron", cron({ timezone: "US/Eastern" }), { signal: "cron" }],
  ...["Europe/berlin", "utc", "+02:00"].map((timezone) => ["cron", cron({ timezone }), { field: "timezone" }]),
  ["kafka", {}, { signal: "inside", threshold: 10 }],
  ["kafka", { lagThreshold: "ten" }, { signal: "unknown" }],
  [
    "cpu",
    { type: "Utilization", value: "50" },
    { signal: "cpu", threshold: 0.5, metricType: "Value", aggregation: "mean" },
  ],
  ["cpu", { type: "AverageValue", value: "500m" }, { signal: "cpu", threshold: 0.25 }],
  ["memory", { value: "50" }, { signal: "unknown" }],
  [
    "cron",
    { start: "0 8 * * 1-5", end: "0 18 * * 1-5", timezone: "Asia/Tokyo", desiredReplicas: "4" },
    { signal: "cron", replicas: 4 },
  ],
  ["cron", { start: "0 25 * * *", end: "0 18 * * *", timezone: "UTC", desiredReplicas: "4" }, { signal: "unknown" }],
])("reads a %s trigger with %j", (type, metadata, expected) => {
  expect(read({ type, metadata }, { workload: workloadOf("Deployment") })).toMatchObject(expected);
});

test.each([
  [{ partitionLimitation: "0-3" }, 4],
  [{ partitionLimitation: "7, 1,2-4,3" }, 5],
  [{ partitionLimitation: "0-2", topic: "a,b" }, 6],
  [{ partitionLimitation: "0-3", allowIdleConsumers: "true" }, 100],
  [{ partitionLimitation: "0-3", topic: "" }, 100],
  [{ partitionLimitation: "some" }, 100],
  [{}, 100],
])("with Kafka's %j, no floor is above %i", (fields, most) => {
  const scaling = scalingOf([{ type: "apache-kafka", metadata: { topic: "clips", ...fields } }]);
  expect(computeCeiling({ ...DEFAULT_SETTINGS, scaling })).toBe(most);
});

test("an Event Hubs trigger cannot show its partitions, so only max-floor limits its floor", () => {
  const scaling = scalingOf([{ type: "azure-eventhub", metadata: { partitionLimitation: "0-3", topic: "a" } }]);
  const ceilings = [undefined, 4].map((maxFloor) => computeCeiling({ ...DEFAULT_SETTINGS, scaling, maxFloor }));
  expect(ceilings).toEqual([100, 4]);
});

describe("the signals annotation", () => {
  test.each([
    ["postgresql", "targetQueryValue"],
    ["mongodb", "queryValue"],
    ["mssql", "targetValue"],
  ])("makes the query of %s a backlog that outlives the pods", (type, field) => {
    const trigger = read({ type, metadata: { [field]: "7" } }, { signals: "0=inside" });
    expect(trigger).toMatchObject({ signal: "inside", reads: "queue", threshold: 7, field });
  });

  test("names what a query or a scaler does not tell", () => {
    const triggers = [
      prometheus("avg(my_line) / 2"),
      prometheus("histogram_quantile(0.99, sum by (le) (rate(slow_bucket[1m])))", "3", { name: "slo" }),
      { type: "datadog", metadata: { queryValue: "70", activationQueryValue: "5" } },
    ];
    expect(scalingOf(triggers, { signals: "0=waiting, slo=latency,2=utilization" }).triggers).toMatchObject([
      { signal: "waiting", aggregation: "mean", threshold: 20 },
      { signal: "latency", quantile: 0.99, window: 60, threshold: 3 },
      { signal: "utilization", unit: 0.01, activation: 0.05, field: "queryValue" },
    ]);
  });

  test.each([
    ["metrics-api", { valueLocation: "unfinished", targetValue: "5" }, "queue"],
    ["metrics-api", { valueLocation: "sessions", targetValue: "5" }, "gateway"],
    ["datadog", { query: "sum:vllm.num_requests.running{*}", queryValue: "5" }, "pods"],
  ])("on %s with %j reads the %s", (type, metadata, reads) => {
    expect(read({ type, metadata }, { signals: "0=inside" })).toMatchObject({ reads });
  });

  test.each([
    ["sum(open_orders)", { reads: "gateway", aggregation: "sum" }],
    ["avg(open_orders)", { reads: "pods", aggregation: "mean" }],
    ["sum(vllm:odd_count)", { reads: "pods" }],
  ])("on %s reads %j", (query, expected) => {
    expect(read(prometheus(query), { signals: "0=inside" })).toMatchObject(expected);
  });

  test.each([
    [
      { port: "9090", targetSize: "7", activationTargetSize: "1" },
      { threshold: 7, activation: 1 },
    ],
    [{ targetSize: "7", targetPort: "9090" }, { signal: "unknown" }],
  ])("on an external scaler with %j finds %j", (metadata, expected) => {
    expect(read({ type: "external", metadata }, { signals: "0=inside" })).toMatchObject(expected);
  });

  test("wins over a metric's name", () => {
    expect(read(prometheus(`sum(${WAITING})`), { signals: "0=inside" }).signal).toBe("inside");
  });

  test.each(["0=busy", "1=waiting", "0=waiting,0=inside"])("refuses %s", (signals) => {
    expect(() => read(prometheus("up"), { signals })).toThrow("forewarm.dev/signals");
  });
});

describe("a formula", () => {
  const triggers = ["a", "rate"].map((name) => ({ name, type: "kafka", metadata: {} }));
  const under = (formula) => scalingOf(triggers, { advanced: { scalingModifiers: { formula, target: "4" } } });

  test.each([
    ["(a + 3 * rate) / 2", "sum", [0.5, 1.5]],
    ["max(a, float(rate) / 4)", "max", [1, 0.25]],
    ["a > rate ? a : rate", "max", [1, 1]],
  ])("%s is read", (text, combine, weights) => {
    const terms = weights.map((weight, index) => ({ label: triggers[index].name, weight }));
    expect(under(text).formula).toEqual({ combine, terms, target: 4, activation: 0, metricType: "AverageValue" });
  });

  test.each(["a * rate", "a - rate", "a + b", "max(a, rate) + a"])("%s makes its triggers unknown", (text) => {
    const { formula, triggers } = under(text);
    expect(formula).toBeUndefined();
    expect(triggers.map(({ why }) => why)).toEqual([
      expect.stringContaining("formula"),
      expect.stringContaining("formula"),
    ]);
  });
});

test("reads the fallback, and whether pods start one at a time", () => {
  const of = (options) => scalingOf([{ type: "kafka" }], options);
  expect(of({ fallback: { failureThreshold: 3, replicas: 6 } }).fallback).toEqual({
    failureThreshold: 3,
    replicas: 6,
    behavior: "static",
  });
  const workloads = [
    workloadOf("StatefulSet"),
    workloadOf("StatefulSet", { podManagementPolicy: "Parallel" }),
    workloadOf("Deployment"),
  ];
  expect(workloads.map((workload) => of({ workload }).startsInOrder)).toEqual([true, false, false]);
});

test("a queue length replaces the threshold of the triggers that count requests, or else stands for one", () => {
  const cpu = { type: "cpu", metadata: { value: "50" } };
  const thresholds = (triggers) =>
    withQueueLength(scalingOf(triggers), 7).triggers.map((each) => [each.signal, each.threshold]);
  expect(thresholds([{ type: "redis" }, cpu])).toEqual([
    ["waiting", 7],
    ["cpu", 0.5],
  ]);
  expect(thresholds([cpu])).toEqual([["inside", 7]]);
});

test("refuses more triggers than it can read in time", () => {
  expect(() => scalingOf(Array(101).fill({ type: "kafka" }))).toThrow("at most 100");
  expect(() => scalingOf(Array(4).fill(prometheus("x".repeat(9000))))).toThrow("30000 characters");
});

test.each([
  [`${WAITING}{model_name="m"}`, "per-pod", undefined],
  [`sum by (pod) (${WAITING})`, "per-pod", undefined],
  [`sum by (model_name) (${WAITING})`, "unsure", undefined],
  [`avg by (model_name) (${WAITING}{model_name="m"})`, "one", "mean"],
  ["histogram_quantile(0.9, sum by (le) (rate(a_bucket[1m])))", "one", "latency"],
  ["sum(errors) / sum(calls)", "one", "ratio"],
  ["time() - max(last_run)", "one", "age"],
  ["sum(rate(a_duration_seconds_count[1m])) / 60", "one", undefined],
])("the shape of %s", (query, series, kind) => {
  const { expr } = parseQuery(query);
  expect([countSeries(expr), classifyIntensive(expr)]).toEqual([series, kind]);
});

test("lists a query's selectors", () => {
  expect(selectorsIn(parseQuery(`sum({__name__="a", pod=~'llm-.*'})`).expr)).toEqual([
    { kind: "selector", name: "a", matchers: [{ label: "pod", operator: "=~", value: "llm-.*" }] },
  ]);
});
