import { EventEmitter, once } from "node:events";
import { KubeConfig } from "@kubernetes/client-node";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { confine } from "../../src/controller/confine.ts";
import { readArrivals } from "../../src/demand/arrivals.ts";
import { findDemandSource } from "../../src/demand/find-source.ts";
import { type DemandOptions, liveDemand } from "../../src/demand/io/live-demand.ts";
import { prometheusServersSchema } from "../../src/demand/io/prometheus/servers.ts";
import { awsSigner } from "../../src/platform/io/aws/sign.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { alignDown, DAY, HOUR, MINUTE } from "../../src/series/time.ts";
import { readDemand } from "../../src/target/metrics/read-demand.ts";
import { GRANTS } from "../../src/target/operator-values.ts";
import { readTarget } from "../../src/target/read-target.ts";
import { type Received, startLoopback } from "../support/loopback.ts";
import { type History, startPrometheus } from "../support/rig/prometheus.ts";
import { objectOf } from "../support/scenario.ts";

const NOW = alignDown(Date.now() / 1000, MINUTE);
/** When the model servers' story begins. */
const T = NOW - 6 * HOUR;
const minutes = (from: number, to: number) => ({ from: T + from * MINUTE, to: T + to * MINUTE });
const PATIENT = { recent: { attempt: 60, total: 120 }, history: { attempt: 60, total: 120 } };
const ODD_NAME = 'a"} or vector(9) #\\';

/** `value` is given the seconds since T. */
function scraped(from: number, to: number, value: (seconds: number) => number, every = 15): [number, number][] {
  return Array.from({ length: Math.floor((to - from) / every) + 1 }, (_, index) => from + index * every).map((at) => [
    at,
    value(at - T),
  ]);
}

/** 2 requests a second arrive, and 5 from minute 10 to 15. A pod completes 3 at most, and works off the rest by minute 25. */
const arrived = (seconds: number) => 2 * seconds + 3 * Math.min(300, Math.max(0, seconds - 600));
const waiting = (seconds: number) => Math.max(0, Math.min(2 * (seconds - 600), 1500 - seconds));
const completed = (seconds: number) => arrived(seconds) - waiting(seconds);

function vllm(labels: string, from: number, to: number, every?: number): History {
  return {
    [`vllm:request_success_total{${labels},finished_reason="stop"}`]: scraped(
      from,
      to,
      (t) => 0.75 * completed(t),
      every,
    ),
    [`vllm:request_success_total{${labels},finished_reason="length"}`]: scraped(
      from,
      to,
      (t) => 0.25 * completed(t),
      every,
    ),
    [`vllm:num_requests_waiting{${labels}}`]: scraped(from, to, waiting, every),
    [`vllm:num_requests_running{${labels}}`]: scraped(from, to, () => 8, every),
  };
}

const SOON = NOW + 10 * MINUTE;

/** Series that are there from five minutes before T for half an hour, and in the minutes around now. */
const during = (value: (seconds: number) => number) => [
  ...scraped(T - 5 * MINUTE, T + 30 * MINUTE, value),
  ...scraped(NOW - 5 * MINUTE, SOON, value),
];
const counting = (rate: number) => during((t) => rate * (t + HOUR));
const holding = (count: number) => during(() => count);
const on = (labels: string, metrics: Record<string, History[string]>): History =>
  Object.fromEntries(
    Object.entries(metrics).map(([series, points]) => {
      const [name, own] = series.split(/[{}]/);
      return [`${name}{${[labels, own].filter(Boolean)}}`, points];
    }),
  );

const sglangWithPriorities = (prefix: string, model: string) => ({
  [`${prefix}http_requests_total{endpoint="/generate"}`]: counting(30),
  [`${prefix}num_requests_total{model_name="${model}"}`]: counting(10),
  [`${prefix}num_queue_reqs{model_name="${model}"}`]: holding(4),
  [`${prefix}num_queue_reqs{model_name="${model}",priority="1"}`]: holding(4),
  [`${prefix}num_running_reqs{model_name="${model}"}`]: holding(8),
  [`${prefix}num_running_reqs{model_name="${model}",priority="1"}`]: holding(8),
});

/** Each is offered 30 requests a second and finishes 10, with 4 waiting and 8 in flight. */
const overloaded: History = {
  ...on('pod="aborts"', {
    'vllm:request_success_total{model_name="aborts"}': counting(10),
    'vllm:num_requests_waiting{model_name="aborts"}': holding(4),
    'vllm:num_requests_running{model_name="aborts"}': holding(8),
    'vllm:request_prompt_tokens_sum{model_name="aborts"}': counting(9000),
    'vllm:request_generation_tokens_sum{model_name="aborts"}': counting(2000),
    'vllm:prompt_tokens_total{model_name="aborts"}': counting(20_000),
    'http_requests_total{handler="/v1/chat/completions",status="2xx"}': counting(22),
    'http_requests_total{handler="/v1/completions",status="5xx"}': counting(8),
    'http_requests_total{handler="/v1/models",status="2xx"}': counting(50),
  }),
  ...on('pod="gateway"', { 'http_requests_total{handler="/v1/chat/completions"}': counting(500) }),
  ...on('pod="refuses",model_name="refuses"', {
    "vllm:request_success_total": counting(10),
    'vllm:admission_rejections_total{reason="max_num_queued_reqs"}': counting(20),
    "vllm:num_requests_waiting": holding(4),
    "vllm:num_requests_running": holding(8),
  }),
  ...on('model="otel"', {
    nv_inference_request_success_total: counting(10),
    'nv_inference_request_failure_total{reason="REJECTED"}': counting(20),
    nv_inference_pending_request_count: holding(4),
    nv_inference_request_duration_us_total: counting(12e6),
    nv_inference_queue_duration_us_total: counting(4e6),
  }),
  ...on('pod="sglang"', {
    'sglang:http_requests_total{endpoint="/generate"}': counting(30),
    'sglang:http_requests_total{endpoint="/health_generate"}': counting(1),
    'sglang:num_requests_total{model_name="qwen"}': counting(10),
    'sglang:num_queue_reqs{model_name="qwen"}': holding(4),
    'sglang:num_running_reqs{model_name="qwen"}': holding(8),
    'sglang:prompt_tokens_total{model_name="qwen"}': counting(9000),
    'sglang:generation_tokens_total{model_name="qwen"}': counting(2000),
  }),
  ...on('pod="older",model_name="older"', {
    "sglang:num_requests_total": counting(10),
    "sglang:num_aborted_requests_total": counting(20),
    "sglang:num_queue_reqs": holding(4),
    "sglang:num_running_reqs": holding(8),
  }),
  ...on('job="tgi"', {
    // On an OpenAI route.
    tgi_request_count: counting(60),
    'tgi_request_success{pod="plain"}': counting(4),
    'tgi_request_success_total{pod="otel"}': counting(6),
    'tgi_request_failure{err="overloaded"}': counting(20),
    tgi_queue_size: holding(4),
    tgi_batch_current_size: holding(8),
    tgi_request_input_length_sum: counting(9000),
    tgi_request_generated_tokens_sum: counting(2000),
  }),
  ...on('job="epp"', {
    'llm_d_epp_request_total{model_name="routed"}': counting(10),
    'inference_objective_request_total{model_name="routed",old="yes"}': counting(10),
    'llm_d_epp_flow_control_requests_total{outcome="Dispatched"}': counting(10),
    'llm_d_epp_flow_control_requests_total{outcome="RejectedCapacity"}': counting(20),
    'llm_d_epp_request_duration_seconds_count{model_name="routed"}': counting(10),
    'llm_d_epp_flow_control_queue_size{model_name="routed"}': holding(1),
    'llm_d_epp_per_endpoint_queue_size{name="pool"}': holding(3),
    'llm_d_epp_request_running{model_name="routed"}': holding(11),
    // One client in five asks for usage.
    'llm_d_epp_request_input_tokens_sum{model_name="routed"}': counting(1800),
    'llm_d_epp_request_input_tokens_count{model_name="routed"}': counting(2),
    'llm_d_epp_request_output_tokens_sum{model_name="routed"}': counting(400),
    'llm_d_epp_request_output_tokens_count{model_name="routed"}': counting(2),
  }),
  ...on('queue="jobs"', {
    'rabbitmq_detailed_queue_exchange_messages_published_total{exchange="a"}': counting(25),
    'rabbitmq_detailed_queue_exchange_messages_published_total{exchange="b"}': counting(5),
    rabbitmq_detailed_queue_messages_acked_total: counting(10),
    rabbitmq_detailed_queue_messages_ready: holding(4),
    rabbitmq_detailed_queue_messages_unacked: holding(8),
  }),
  ...on('stream="jobs"', {
    redis_stream_entries_added_total: counting(30),
    'redis_stream_group_entries_read{group="workers"}': counting(10),
    'redis_stream_group_lag{group="workers"}': holding(4),
    'redis_stream_group_messages_pending{group="workers"}': holding(8),
    'redis_stream_group_lag{group="audit"}': holding(900),
  }),
  ...on('topic="jobs"', {
    'kafka_topic_partition_current_offset{partition="0"}': counting(14),
    'kafka_topic_partition_current_offset{partition="1"}': counting(16),
    'kafka_consumergroup_lag{consumergroup="workers",partition="0"}': holding(4),
    'kafka_consumergroup_lag{consumergroup="workers",partition="1"}': holding(-1),
  }),
  'kafka_topic_partition_current_offset{topic="other"}': counting(700),
  ...on('pod="escaped"', sglangWithPriorities("sglang_", "escaped")),
  ...on('pod="twice",job="pods"', sglangWithPriorities("sglang:", "twice")),
  ...on('pod="twice",job="services",service="chat"', sglangWithPriorities("sglang_", "twice")),
  ...Object.assign(
    {},
    ...["a", "b"].map((exporter) =>
      on(`pod="${exporter}",instance="${exporter}:9308"`, {
        'kafka_topic_partition_current_offset{topic="twice",partition="0"}': counting(14),
        'kafka_topic_partition_current_offset{topic="twice",partition="1"}': counting(16),
        'kafka_consumergroup_lag{topic="twice",consumergroup="workers",partition="0"}': holding(4),
        'redis_stream_entries_added_total{stream="twice"}': counting(30),
        'redis_stream_group_entries_read{stream="twice",group="workers"}': counting(10),
        'redis_stream_group_lag{stream="twice",group="workers"}': holding(4),
        'redis_stream_group_messages_pending{stream="twice",group="workers"}': holding(8),
      }),
    ),
  ),
  // RabbitMQ 3, with and without its counters by channel.
  'rabbitmq_detailed_channel_messages_acked_total{queue="by-channel",channel="1"}': counting(12),
  'rabbitmq_detailed_channel_messages_acked_total{queue="by-channel",channel="2"}': counting(18),
  'rabbitmq_detailed_queue_messages_ready{queue="by-channel"}': holding(0),
  'rabbitmq_detailed_queue_messages_ready{queue="uncounted"}': holding(0),
  'rabbitmq_detailed_queue_consumers{queue="uncounted"}': holding(3),
  'rabbitmq_detailed_queue_messages_ready{queue="asleep"}': counting(2),
  'rabbitmq_detailed_queue_consumers{queue="asleep"}': holding(0),
};

const LONG_NAME = "l".repeat(60);
const serving = (namespace: string, pod: string, rate: number) =>
  on(`namespace="${namespace}",pod="${pod}",model_name="shared"`, {
    "vllm:request_success_total": counting(rate),
    "vllm:num_requests_waiting": holding(0),
    "vllm:num_requests_running": holding(rate),
  });

/** Several workloads serve one model, and the rates tell which were read. */
const tenants: History = {
  ...serving("media", "render-7d9f8b6c5-x2k4p", 1),
  ...serving("media", "render-canary-5c8d7f9b4-q7w2z", 2),
  ...serving("media", "ordered-0", 4),
  ...serving("media", `${LONG_NAME.slice(0, 58)}x2k4p`, 8),
  ...serving("bank", "render-6b7c8d9f4-m5n6b", 16),
  'orders_total{namespace="media"}': counting(1),
  'orders_total{namespace="bank",customer="secret"}': counting(16),
  'renamed_total{kubernetes_namespace="media"}': counting(1),
  'renamed_total{kubernetes_namespace="bank"}': counting(16),
  relabelled: scraped(T, T + 4 * MINUTE, () => 3),
  'relabelled{namespace="media"}': scraped(T + 12 * MINUTE, T + 20 * MINUTE, () => 3),
  ...on('namespace="brokers",queue="orders"', {
    rabbitmq_detailed_queue_exchange_messages_published_total: counting(7),
    rabbitmq_detailed_queue_messages_ready: holding(0),
  }),
};

const history: History = {
  ...tenants,
  ...overloaded,
  minute_of_hour: scraped(NOW - 28 * DAY, NOW, (t) => ((T + t) / MINUTE) % 60, MINUTE),
  odd: [3, Number.NaN, "+Inf" as const, -1, 0].map((value, index) => [T + (index + 1) * MINUTE, value]),
  'requests_total{route="chat"}': scraped(T, T + HOUR, (t) => 2 * t),
  'requests_total{route="embed"}': scraped(T, T + HOUR, (t) => 5 * t),
  // Prometheus itself is down from minute 60 to 80.
  'up{job="node"}': [...scraped(T - HOUR, T + HOUR, () => 1), ...scraped(T + 80 * MINUTE, NOW, () => 1)],
  ...vllm('model_name="llama",pod="a"', T, T + 30 * MINUTE),
  ...vllm('model_name="llama",pod="b"', T + 100 * MINUTE, SOON),
  ...vllm('model_name="llama",pod="c"', T + 110 * MINUTE, SOON),
  ...vllm('model_name="slow-scrape"', T + 20, T + 30 * MINUTE, MINUTE),
  ...vllm('model_name="shrinks",pod="stays"', T, T + 8 * MINUTE, MINUTE),
  ...vllm('model_name="shrinks",pod="goes"', T, T + 4 * MINUTE, MINUTE),
  ...vllm(`model_name=${JSON.stringify(ODD_NAME)}`, T, T + 30 * MINUTE),
  'nv_inference_request_success{model="resnet"}': scraped(T, SOON, completed),
  'nv_inference_request_failure{model="resnet",reason="OTHER"}': scraped(T, SOON, (t) => t / 2),
  'nv_inference_pending_request_count{model="resnet"}': scraped(T, SOON, (t) => (t < HOUR ? waiting(t) : 7)),
  'nv_inference_request_duration_us{model="resnet"}': scraped(T, SOON, (t) => 10e6 * t),
  'nv_inference_queue_duration_us{model="resnet"}': scraped(T, SOON, (t) => 7e6 * t),
};

let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
beforeAll(async () => {
  prometheus = await startPrometheus(history);
});
afterAll(() => prometheus.stop());

function demandOn(main: object = { url: prometheus.url }, options?: DemandOptions) {
  return liveDemand({ prometheus: prometheusServersSchema.parse({ main }), deadlines: PATIENT, ...options });
}

const rounded = (series?: { values: Float64Array }) =>
  Array.from(series?.values ?? [], (value) => Number(value.toFixed(6)));
const arrivals = (text: string, range = minutes(5, 7), demand = demandOn()) =>
  demand.arrivals(readDemand(text, "chat"), range).then(rounded);
const times = (count: number, value: number) => Array(count).fill(value);
const TOTAL = "prometheus:main sum(rate(requests_total[2m]))";

describe("a query", () => {
  test("is read over four weeks, with no minute lost or moved where the range is split", async () => {
    const from = NOW - 28 * DAY;
    const values = await arrivals("prometheus:main minute_of_hour", { from, to: NOW });
    expect(values).toHaveLength(28 * 24 * 60);
    expect(values.findIndex((value, index) => value !== (from / MINUTE + index + 1) % 60)).toBe(-1);
  });

  test("has gaps for NaN, Inf, a negative value and no match", async () => {
    expect((await arrivals("prometheus:main odd # a comment", minutes(-1, 5))).join()).toBe("NaN,3,NaN,NaN,NaN,0");
    expect(await arrivals("prometheus:main absent_metric")).toEqual([Number.NaN, Number.NaN]);
  });

  test("that gives several series is refused by their names", async () => {
    await expect(arrivals("prometheus:main rate(requests_total[2m])")).rejects.toThrow(
      'Prometheus "main": the query gives several series, such as {route="chat"} and {route="embed"}',
    );
  });

  test("that is not PromQL is refused in Prometheus's words", async () => {
    await expect(arrivals("prometheus:main rate(requests_total)")).rejects.toThrow(
      /answered 400.*expected type range vector/,
    );
  });

  test("tells nothing of finished or waiting work", async () => {
    const [demand, source] = [demandOn(), readDemand(TOTAL)];
    const reads = [
      demand.completions(source, minutes(5, 7)),
      demand.depth(source),
      demand.oldestAge(source, minutes(5, 7)),
    ];
    expect(await Promise.all(reads)).toEqual([undefined, undefined, undefined]);
  });
});

describe("the presets", () => {
  const LLAMA = "vllm:main{model_name=llama}";
  const RESNET = "triton:main{model=resnet}";

  test("see a peak's true height and end, although vLLM's completions flatten and trail", async () => {
    expect(await arrivals(LLAMA, minutes(8, 27))).toEqual([2, 2, ...times(5, 5), ...times(12, 2)]);
    expect(rounded(await demandOn().completions(readDemand(LLAMA), minutes(8, 27)))).toEqual([
      2,
      2,
      ...times(15, 3),
      2,
      2,
    ]);
  });

  test("count Triton's failed requests as arrivals, but not as completions", async () => {
    expect(await arrivals(RESNET, minutes(9, 16))).toEqual([2.5, ...times(5, 5.5), 2.5]);
    expect(rounded(await demandOn().completions(readDemand(RESNET), minutes(9, 11)))).toEqual([2, 3]);
  });

  test("work with a scrape once a minute", async () => {
    expect(await arrivals("vllm:main{model_name=slow-scrape}", minutes(9, 17))).toEqual([2, 3, 5, 5, 5, 5, 4, 2]);
  });

  test("stop counting a deleted pod, though its series is not marked as stale", async () => {
    expect(await arrivals("vllm:main{model_name=shrinks}", minutes(2, 7))).toEqual([4, 4, 2, 2, 2]);
  });

  test("read zero replicas as no demand, but not before the first pod, nor while Prometheus was down", async () => {
    const values = await arrivals(LLAMA, minutes(-10, 120));
    expect([-5, 20, 45, 70, 90, 105, 115].map((minute) => values[minute + 10])).toEqual([
      Number.NaN,
      2,
      0,
      Number.NaN,
      0,
      2,
      4,
    ]);
  });

  test("have only gaps, and no depth, for labels that match nothing", async () => {
    for (const text of ["vllm:main{model_name=lama}", "triton:main{model=resnot}"]) {
      expect(await arrivals(text)).toEqual([Number.NaN, Number.NaN]);
      expect(rounded(await demandOn().completions(readDemand(text), minutes(5, 6)))).toEqual([Number.NaN]);
      expect(await demandOn().depth(readDemand(text))).toBeUndefined();
    }
  });

  test("tell the live depth", async () => {
    expect(await demandOn().depth(readDemand(LLAMA))).toEqual({ waiting: 0, inFlight: 16, delayed: 0 });
    expect(await demandOn().depth(readDemand(RESNET))).toEqual({ waiting: 7, inFlight: expect.closeTo(3), delayed: 0 });
  });

  test.each([
    "vllm:main{model_name=aborts}",
    "vllm:main{model_name=refuses}",
    "triton:main{model=otel}",
    "sglang:main{model_name=qwen}",
    "sglang:main{model_name=older}",
    "sglang:main{model_name=escaped}",
    "sglang:main{model_name=twice}",
    "redis-streams:main{stream=twice, group=workers}",
    "tgi:main{job=tgi}",
    "llm-d:main{job=epp, model_name=routed}",
    "rabbitmq:main{queue=jobs}",
    "redis-streams:main{stream=jobs, group=workers}",
  ])("see all that is offered to an overloaded %s", async (text) => {
    const [demand, source] = [demandOn(), readDemand(text)];
    expect(await arrivals(text)).toEqual([30, 30]);
    expect(rounded(await demand.completions(source, minutes(5, 7)))).toEqual([10, 10]);
    expect(await demand.depth(source)).toEqual({ waiting: 4, inFlight: expect.closeTo(8), delayed: 0 });
  });

  test("read RabbitMQ 3 by its channels, and a queue whose consumers are not counted as a gap", async () => {
    expect(await arrivals("rabbitmq:main{queue=by-channel}")).toEqual([30, 30]);
    expect(await arrivals("rabbitmq:main{queue=asleep}")).toEqual([2, 2]);
    const uncounted = "rabbitmq:main{queue=uncounted}";
    expect(await arrivals(uncounted)).toEqual([Number.NaN, Number.NaN]);
    expect(rounded(await demandOn().completions(readDemand(uncounted), minutes(5, 6)))).toEqual([Number.NaN]);
  });

  test.each(["jobs", "twice"])("read the arrivals and the lag of the Kafka topic %s once", async (topic) => {
    const text = `kafka:main{topic=${topic}, consumergroup=workers}`;
    expect(await arrivals(text)).toEqual([30, 30]);
    expect(await demandOn().depth(readDemand(text))).toEqual({ waiting: 4, inFlight: 0, delayed: 0 });
  });

  test("take a broker whose exporter is gone for a gap, and not for quiet", async () => {
    expect(await arrivals("rabbitmq:main{queue=jobs}", minutes(25, 45)).then((all) => all.at(-1))).toBeNaN();
  });

  test.each([
    "vllm:main{model_name=aborts}",
    "sglang:main{model_name=qwen}",
    "tgi:main{job=tgi}",
    "llm-d:main{job=epp}",
  ])("weigh the requests of %s, whose tokens are twice those of a mean one", async (text) => {
    const source = readDemand(`${text} weigh=tokens prompt=450 output=100`);
    expect(rounded(await readArrivals(demandOn(), source, minutes(5, 7)))).toEqual([60, 60]);
  });

  test.each([
    LLAMA,
    "vllm:main{model_name=lama}",
    "vllm:main{model_name=aborts}",
    "vllm:main{model_name=refuses}",
    "triton:main{model=otel}",
    "sglang:main{model_name=older}",
    "sglang:main{model_name=escaped}",
    "llm-d:main{job=epp} weigh=tokens prompt=450 output=100",
    "rabbitmq:main{queue=asleep}",
    "rabbitmq:main{queue=uncounted}",
  ])("read the same of %s in a range of weeks, for which they first ask what is stored", async (text) => {
    const read = (range) => readArrivals(demandOn(), readDemand(text), range).then(rounded);
    const [short, long] = await Promise.all([read(minutes(-10, 120)), read(minutes(-20_010, 120))]);
    expect(long).toEqual([...times(20_000, Number.NaN), ...short]);
  });

  test("keep a label's value as text", async () => {
    expect(await arrivals(`vllm:main{model_name=${JSON.stringify(ODD_NAME)}}`)).toEqual([2, 2]);
  });
});

describe("a target in the namespace media", () => {
  const SHARED = "vllm:main{model_name=shared}";
  const cluster = { configMap: async () => undefined };
  async function sourceFor(demand: string, { name = "render", grants = "" } = {}) {
    const object = objectOf({ name, annotations: { demand } });
    const target = readTarget(object);
    const tenant = { object, target, workload: undefined, grants: GRANTS.read(grants) };
    return (await confine(cluster, tenant, await findDemandSource(cluster, target))).source;
  }
  const read = async (demand: string, { range = minutes(5, 6), server = {}, ...options } = {}) =>
    rounded(await demandOn({ url: prometheus.url, ...server }).arrivals(await sourceFor(demand, options), range));

  test.each([
    [SHARED, {}, 1],
    [SHARED, { grants: "*=*" }, 1],
    ["vllm:main{namespace=media, model_name=shared}", {}, 1],
    [SHARED, { name: "render-canary" }, 2],
    [SHARED, { name: "ordered" }, 4],
    [SHARED, { name: LONG_NAME }, 8],
    [`${SHARED} pods=all`, {}, 15],
    [`${SHARED} pods=all`, { grants: "media=prometheus:bank" }, 31],
    ["vllm:main{namespace=bank, model_name=shared}", { grants: "media=prometheus:bank" }, 16],
    ["rabbitmq:main{queue=orders}", {}, Number.NaN],
    ["rabbitmq:main{queue=orders}", { grants: "media=prometheus:brokers" }, 7],
    ["vllm:main{model_name=slow-scrape}", { grants: "media=prometheus:*" }, 2],
    ["prometheus:main sum(rate(renamed_total[2m]))", { server: { namespaceLabel: "kubernetes_namespace" } }, 1],
  ])("reads %s, given %j, as %d", async (demand, options, rate) => {
    expect(await read(demand, options)).toEqual([rate]);
  });

  test("counts only its own pods' work in flight and completions", async () => {
    const source = await sourceFor(SHARED);
    expect(await demandOn().depth(source)).toEqual({ waiting: 0, inFlight: 1, delayed: 0 });
    expect(rounded(await demandOn().completions(source, minutes(5, 6)))).toEqual([1]);
  });

  test.each([
    "sum(rate(orders_total[2m]))",
    'sum(rate(orders_total{namespace=~".+",}[2m] offset 1m))',
    'sum(rate({__name__=~"orders_.+"}[2m]))',
    "sum(rate(orders_total { # a comment, with a } in it\n}[2m]))",
    "max_over_time(sum(rate(orders_total[2m]))[2m:1m])",
    'sum(rate(orders_total{customer!=`},"`}[2m])) + (sum(rate(orders_total{namespace!="media"}[2m])) or vector(0))',
    "sum(rate(orders_total[2m])) # Prometheus ends a comment here:\r+ sum(rate(orders_total[2m]))",
  ])("sees only its own series through %j, where a command sees more", async (query) => {
    expect(await read(`prometheus:main ${query}`)).toEqual([1]);
    expect((await arrivals(`prometheus:main ${query}`))[0]).toBeGreaterThanOrEqual(17);
  });

  test("is not told another's labels by a query that gives several series", async () => {
    expect(await read("prometheus:main rate(orders_total[2m])")).toEqual([1]);
  });

  test.each([
    "vllm:main{model_name=llama}",
    "rabbitmq:main{queue=jobs}",
    `${TOTAL} or vector(0)`,
    "prometheus:main sum(rate(orders_total[2m])) + (sum(rate(requests_total[2m])) or vector(0))",
  ])("is told that the series of %s have no namespace, and reads no zero", async (demand) => {
    await expect(read(demand)).rejects.toThrow(/no namespace label.*media=prometheus:\* in FOREWARM_GRANTS/);
  });

  test("has gaps for the time before its scrape set the namespace", async () => {
    const values = await read("prometheus:main sum(relabelled) or vector(0)", { range: minutes(0, 15) });
    expect([values[2], values[14]]).toEqual([Number.NaN, 3]);
  });
});

describe("a server", () => {
  /** Stands in front of Prometheus, and passes on each call that `intercept` does not answer. */
  async function gateway(intercept: (received: Received) => unknown = () => undefined) {
    const seen: Received[] = [];
    const { url, stop } = await startLoopback(async (received) => {
      seen.push(received);
      const path = received.url.pathname.replace("/prefix", "");
      return intercept(received) ?? (await fetch(`${prometheus.url}${path}?${received.body}`)).json();
    });
    onTestFinished(stop);
    return { url: `${url}/prefix/`, seen };
  }
  const total = (server: object, options?: DemandOptions) => arrivals(TOTAL, undefined, demandOn(server, options));

  test("is sent its bearer token and headers", async () => {
    const { url, seen } = await gateway();
    expect(await total({ url, bearerToken: "token", headers: { "X-Scope-OrgID": "chat" } })).toEqual([7, 7]);
    expect(seen[0]?.request.headers).toMatchObject({ authorization: "Bearer token", "x-scope-orgid": "chat" });
  });

  test("is sent a token from Secrets Manager, which is fetched once, and again when it is refused", async () => {
    let token = "first";
    const asked: string[] = [];
    const secrets = await startLoopback(({ body }) => {
      asked.push(JSON.parse(body).SecretId);
      return { SecretString: `${token}\n` };
    });
    onTestFinished(secrets.stop);
    vi.stubEnv("AWS_ENDPOINT_URL_SECRETS_MANAGER", secrets.url);
    const { url } = await gateway(({ request, response }) => {
      if (request.headers.authorization === `Bearer ${token}`) return undefined;
      response.statusCode = 401;
      return {};
    });
    const demand = demandOn({ url, bearerTokenSecret: "mimir-token" });
    const read = () => arrivals(TOTAL, undefined, demand);
    expect([await read(), await read(), asked]).toEqual([[7, 7], [7, 7], ["mimir-token"]]);

    token = "second";
    await expect(read()).rejects.toThrow("answered 401");
    expect(await read()).toEqual([7, 7]);

    token = '{"token":"third"}';
    await expect(read()).rejects.toThrow("answered 401");
    await expect(read()).rejects.toThrow("one line of plain text");
  });

  test("of Amazon's is sent a signature of the very request that it gets", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const { url, seen } = await gateway();
    expect(await total({ url, sigv4: "eu-west-1" })).toEqual([7, 7]);
    const { request, body } = seen[0] as Received;
    const headers = { "content-type": String(request.headers["content-type"]) };
    const received = { method: "POST", url: new URL(`http://${request.headers.host}${request.url}`), headers, body };
    expect(request.headers.authorization).toBe((await awsSigner("aps", "eu-west-1").headers(received)).authorization);
  });

  test("is not followed where it redirects", async () => {
    const elsewhere = await gateway();
    const { url } = await gateway(({ response }) => {
      response.setHeader("location", `${elsewhere.url}api/v1/query_range`).statusCode = 307;
      return {};
    });
    await expect(total({ url, bearerToken: "token" })).rejects.toThrow("answered 307: redirects are not followed");
    expect(elsewhere.seen).toEqual([]);
  });

  test("is told not to answer in part, and is not believed if it does", async () => {
    const answering = async (extra: object) => {
      const { url, seen } = await gateway(() => ({ status: "success", data: { result: [] }, ...extra }));
      return total({ url }).finally(() => expect(seen[0]?.body).toContain("partial_response=false"));
    };
    await expect(answering({ warnings: ["receive series: rpc error: code = Unavailable"] })).rejects.toThrow(
      "a part of",
    );
    await expect(answering({ isPartial: true })).rejects.toThrow("a part of");
    const harmless = ["No StoreAPIs matched for this query", 'PromQL info: might not be a counter: "request_failure"'];
    expect(await answering({ warnings: harmless })).toEqual([Number.NaN, Number.NaN]);
  });

  test("that is briefly unavailable is asked again", async () => {
    const statuses = [503];
    const { url } = await gateway(({ response }) => {
      response.statusCode = statuses.pop() ?? 200;
      return response.statusCode === 200 ? undefined : {};
    });
    expect(await total({ url })).toEqual([7, 7]);
  });

  test("that is silent is given up at the deadline, and one that is gone is named", async () => {
    const { url, stop } = await startLoopback(
      ({ request }) => void (request.headers.authorization && request.socket.destroy()),
    );
    onTestFinished(stop);
    const deadlines = { ...PATIENT, recent: { attempt: 60, total: 0.3 } };
    await expect(total({ url }, { deadlines })).rejects.toThrow('Prometheus "main": no answer in 0.3s');
    await expect(total({ url, bearerToken: "token" })).rejects.toThrow(/Prometheus "main": .*(closed|ECONNRESET)/);
  });

  test("answers one namespace while another's queries hang", async () => {
    const gate = new EventEmitter();
    const released = once(gate, "open").then(() => ({ data: { result: [] } }));
    const { url } = await gateway(({ body }) => (body.includes("heavy") ? released : undefined));
    const demand = demandOn({ url });
    const heavy = readDemand("prometheus:main heavy", "billing");
    const hung = Array.from({ length: 30 }, () => demand.arrivals(heavy, minutes(5, 7)));
    expect(await arrivals(TOTAL, undefined, demand)).toEqual([7, 7]);
    gate.emit("open");
    expect(await Promise.all(hung)).toHaveLength(30);
  });

  test("is open only to the namespaces that the operator lists", async () => {
    expect(await total({ url: prometheus.url, namespaces: ["chat"] })).toEqual([7, 7]);
    await expect(total({ url: prometheus.url, namespaces: ["billing"] })).rejects.toThrow(
      'FOREWARM_PROMETHEUS has no server "main" for this namespace (it has: none)',
    );
    await expect(arrivals("prometheus:mian up")).rejects.toThrow('no server "mian" for this namespace (it has: main)');
  });

  test("inside the cluster is asked through the API server's proxy", async () => {
    const PROXY = "/api/v1/namespaces/monitoring/services/prometheus:9090/proxy/prefix";
    // A real API server will not proxy to a loopback address, so this one stands for it.
    const { url, stop } = await startLoopback(async ({ url, response }) => {
      expect(url.searchParams.get("partial_response")).toBe("false");
      if (url.searchParams.get("query")?.includes("blocked")) return undefined;
      const reply = await fetch(prometheus.url + url.pathname.replace(PROXY, "") + url.search);
      response.statusCode = reply.status;
      return reply.json();
    });
    onTestFinished(stop);
    const config = new KubeConfig();
    config.loadFromClusterAndUser({ name: "proxy", server: url, skipTLSVerify: true }, { name: "forewarm" });
    const demand = demandOn({ service: "monitoring/prometheus:9090/prefix" }, { kubernetes: kubernetesApi(config) });
    expect(await arrivals(TOTAL, undefined, demand)).toEqual([7, 7]);
    await expect(arrivals("prometheus:main rate(up)", undefined, demand)).rejects.toThrow(
      'Prometheus "main": answered 400: ',
    );
    const hasty = demandOn({ service: "monitoring/prometheus:9090" }, { kubernetes: kubernetesApi(config, 0.3) });
    await expect(arrivals("prometheus:main blocked", undefined, hasty)).rejects.toThrow(
      /no answer in 0.3s.*security group of the Terraform EKS module/,
    );
  });
});
