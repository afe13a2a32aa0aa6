// What model servers and brokers call their metrics. A new kind is a row here, which names.ts and the doctor read too.
import type { MetricTrigger, Signal } from "../triggers/trigger.ts";

/** A counter, which is read as its rate, or a gauge. */
export interface PresetMetric {
  name: string;
  isCounter: boolean;
  /** Matchers beside the annotation's own. */
  where?: string;
  /** It lacks the preset's `ownLabels`, so it is taken from the pods that have the anchor. */
  unlabelled?: boolean;
  /** Read in its place where it is absent, and never added to it. */
  otherwise?: string;
  times?: number;
  /** A histogram's sum that only some completed requests add to. The others are taken to be like them. */
  isSampled?: boolean;
  /** What a trigger on this metric measures. */
  signal?: Signal | "time-spent";
  /** For `time-spent`: whether the request's own work counts, or only its wait. */
  includesService?: boolean;
}

/** Metrics that add up. One that is absent counts as 0. */
export type Sum = readonly PresetMetric[];

/** A model server's own view of one pod. Such metrics end with the last pod. */
interface PodMetrics {
  /** The label that tells its models apart. */
  modelLabel?: string;
  waiting: PresetMetric;
  running?: PresetMetric;
  /** From 0 to 1. */
  kvUsage?: PresetMetric;
  /** Histograms, in seconds. */
  tokenTime?: PresetMetric;
  firstTokenTime?: PresetMetric;
}

export interface Preset {
  /** Labels for a `demand` annotation. */
  example: string;
  /** Labels without which it would count the work of other queues. */
  needs?: readonly string[];
  /** Who exports the metrics. */
  reads: MetricTrigger["reads"];
  pod?: PodMetrics;
  /** Has a value whenever the server is scraped, and every label that selects a workload. */
  anchor: PresetMetric;
  /** Labels that the server sets, but not on all of its metrics. */
  ownLabels?: readonly string[];
  /** The labels that tell its series apart, where every replica of its exporter reports all of them. */
  identity?: readonly string[];
  /** Where `completed` may not be exported, its absence means 0 only while this gauge is 0. */
  consumers?: PresetMetric;
  /** Counts requests as they come. It is used wherever it has a value. */
  arrived?: PresetMetric;
  /** Ways to count the requests that leave the gauges in `held`. Each misses some, so the highest count is used. */
  left?: { ways: readonly Sum[]; held: Sum };
  completed?: PresetMetric;
  waiting: Sum;
  inFlight: Sum;
  tokens?: { prompt: PresetMetric; output: PresetMetric };
}

type Options = Omit<PresetMetric, "name" | "isCounter">;
const counter = (name: string, options?: Options): PresetMetric => ({ name, isCounter: true, ...options });
const gauge = (name: string, options?: Options): PresetMetric => ({ name, isCounter: false, ...options });

/** Probes, scrapes and calls to the tokenizer are no demand. */
const INFERENCE_PATHS =
  "(/v[12])?/(chat/completions|completions|responses|messages|embeddings|audio/.+|generate|encode|pooling|classify|score|rerank|invocations)";

const arrivals = { signal: "arrivals" } as const;
const completions = { signal: "completions" } as const;
const waiting = { signal: "waiting" } as const;
const running = { signal: "running" } as const;

const vllm = {
  modelLabel: "model_name",
  waiting: gauge("vllm:num_requests_waiting", waiting),
  running: gauge("vllm:num_requests_running", running),
  kvUsage: gauge("vllm:kv_cache_usage_perc", { otherwise: "vllm:gpu_cache_usage_perc", signal: "utilization" }),
  tokenTime: counter("vllm:inter_token_latency_seconds", { otherwise: "vllm:time_per_output_token_seconds" }),
  firstTokenTime: counter("vllm:time_to_first_token_seconds"),
};
/** With priority scheduling, each priority's share is exported beside the total. */
const allPriorities = { where: 'priority=""' };
const sglang = {
  modelLabel: "model_name",
  waiting: gauge("sglang:num_queue_reqs", { ...waiting, ...allPriorities }),
  running: gauge("sglang:num_running_reqs", { ...running, ...allPriorities }),
  kvUsage: gauge("sglang:token_usage", { signal: "utilization" }),
  tokenTime: counter("sglang:inter_token_latency_seconds", { otherwise: "sglang:time_per_output_token_seconds" }),
  firstTokenTime: counter("sglang:time_to_first_token_seconds"),
};
const tgi = {
  waiting: gauge("tgi_queue_size", waiting),
  running: gauge("tgi_batch_current_size", running),
  tokenTime: counter("tgi_request_mean_time_per_token_duration"),
};
const triton = {
  modelLabel: "model",
  waiting: gauge("nv_inference_pending_request_count", waiting),
};

const vllmSuccess = counter("vllm:request_success_total", completions);
const sglangSuccess = counter("sglang:num_requests_total", completions);
const tgiSuccess = counter("tgi_request_success", completions);
const tritonSuccess = counter("nv_inference_request_success", completions);
const rabbitInside = [
  gauge("rabbitmq_detailed_queue_messages_ready", waiting),
  gauge("rabbitmq_detailed_queue_messages_unacked", running),
] as const;
/** Before 4.0, RabbitMQ counts only by channel. */
const rabbitAcked = counter("rabbitmq_detailed_queue_messages_acked_total", {
  otherwise: "rabbitmq_detailed_channel_messages_acked_total",
});
const redisPending = gauge("redis_stream_group_messages_pending", running);
const kafkaLag = gauge("kafka_consumergroup_lag", { signal: "inside" });
const pickerQueue = gauge("llm_d_epp_flow_control_queue_size", {
  otherwise: "inference_extension_flow_control_queue_size",
  ...waiting,
});
const pickerPodQueues = gauge("llm_d_epp_per_endpoint_queue_size", {
  otherwise: "inference_pool_per_pod_queue_size",
  unlabelled: true,
});
const picker = (name: string): PresetMetric =>
  counter(`llm_d_epp_${name}`, { otherwise: `inference_objective_${name}` });
/** The picker sees a stream's tokens only if its client asked for `usage`. */
const pickerTokens = (kind: string): PresetMetric =>
  counter(`llm_d_epp_request_${kind}_tokens_sum`, {
    otherwise: `inference_objective_${kind}_tokens_sum`,
    isSampled: true,
  });

const ROWS = {
  vllm: {
    example: "model_name=llama",
    reads: "pods",
    pod: vllm,
    anchor: vllm.running,
    ownLabels: ["model_name", "engine"],
    left: {
      ways: [
        // Only the HTTP server sees a client that gives up.
        [counter("http_requests_total", { where: `handler=~"${INFERENCE_PATHS}"`, unlabelled: true })],
        [vllmSuccess, counter("vllm:admission_rejections_total")],
      ],
      held: [vllm.waiting, vllm.running],
    },
    completed: { ...vllmSuccess, where: 'finished_reason!="abort"' },
    waiting: [vllm.waiting],
    inFlight: [vllm.running],
    // The histograms count a request's tokens when it ends, and so in the same minute as the request.
    tokens: {
      prompt: counter("vllm:request_prompt_tokens_sum", { otherwise: "vllm:prompt_tokens_total" }),
      output: counter("vllm:request_generation_tokens_sum", { otherwise: "vllm:generation_tokens_total" }),
    },
  },
  triton: {
    example: "model=resnet50",
    reads: "pods",
    pod: triton,
    anchor: triton.waiting,
    left: {
      ways: [[tritonSuccess, counter("nv_inference_request_failure")]],
      held: [triton.waiting],
    },
    completed: tritonSuccess,
    waiting: [triton.waiting],
    // It has no gauge of running requests, but seconds of work a second are the same number.
    inFlight: [
      counter("nv_inference_request_duration_us", { times: 1e-6, signal: "time-spent", includesService: true }),
      counter("nv_inference_queue_duration_us", { times: -1e-6, signal: "time-spent", includesService: false }),
    ],
  },
  sglang: {
    example: "model_name=llama",
    reads: "pods",
    pod: sglang,
    anchor: sglang.running,
    ownLabels: ["model_name", "engine_type"],
    arrived: counter("sglang:http_requests_total", {
      where: `endpoint=~"${INFERENCE_PATHS}"`,
      unlabelled: true,
      ...arrivals,
    }),
    left: {
      ways: [[sglangSuccess, counter("sglang:num_aborted_requests_total")]],
      held: [sglang.waiting, sglang.running],
    },
    completed: sglangSuccess,
    waiting: [sglang.waiting],
    inFlight: [sglang.running],
    tokens: { prompt: counter("sglang:prompt_tokens_total"), output: counter("sglang:generation_tokens_total") },
  },
  tgi: {
    example: "job=chat",
    reads: "pods",
    pod: tgi,
    anchor: tgi.running,
    // tgi_request_count counts a request on an OpenAI route twice.
    left: { ways: [[tgiSuccess, counter("tgi_request_failure")]], held: [tgi.waiting, tgi.running] },
    completed: tgiSuccess,
    waiting: [tgi.waiting],
    inFlight: [tgi.running],
    tokens: { prompt: counter("tgi_request_input_length_sum"), output: counter("tgi_request_generated_tokens_sum") },
  },
  "llm-d": {
    example: "job=chat-epp",
    reads: "gateway",
    anchor: { ...picker("request_total"), ...arrivals },
    ownLabels: ["model_name", "target_model_name"],
    left: {
      // request_total counts only the requests that were given a pod.
      ways: [
        [picker("request_total"), counter("llm_d_epp_request_outcome_total", { where: 'outcome="rejected"' })],
        [counter("llm_d_epp_flow_control_requests_total", { unlabelled: true })],
      ],
      held: [pickerQueue],
    },
    completed: picker("request_duration_seconds_count"),
    waiting: [pickerQueue, pickerPodQueues],
    inFlight: [
      gauge("llm_d_epp_request_running", { otherwise: "inference_objective_running_requests", signal: "inside" }),
      { ...pickerPodQueues, times: -1 },
    ],
    tokens: { prompt: pickerTokens("input"), output: pickerTokens("output") },
  },
  rabbitmq: {
    example: "queue=jobs",
    needs: ["queue"],
    reads: "queue",
    anchor: rabbitInside[0],
    arrived: counter("rabbitmq_detailed_queue_exchange_messages_published_total"),
    left: { ways: [[rabbitAcked]], held: rabbitInside },
    completed: rabbitAcked,
    consumers: gauge("rabbitmq_detailed_queue_consumers"),
    waiting: [rabbitInside[0]],
    inFlight: [rabbitInside[1]],
  },
  "redis-streams": {
    example: "stream=jobs, group=workers",
    needs: ["stream", "group"],
    reads: "queue",
    anchor: redisPending,
    ownLabels: ["group"],
    identity: ["db", "stream", "group"],
    arrived: counter("redis_stream_entries_added_total", { unlabelled: true }),
    completed: counter("redis_stream_group_entries_read"),
    waiting: [gauge("redis_stream_group_lag", waiting)],
    inFlight: [redisPending],
  },
  kafka: {
    example: "topic=jobs, consumergroup=workers",
    needs: ["topic", "consumergroup"],
    reads: "queue",
    anchor: kafkaLag,
    ownLabels: ["consumergroup"],
    identity: ["topic", "partition", "consumergroup"],
    arrived: counter("kafka_topic_partition_current_offset", { unlabelled: true, ...arrivals }),
    waiting: [kafkaLag],
    inFlight: [],
  },
} satisfies Record<string, Preset>;

export type PresetKind = keyof typeof ROWS;

export const PRESETS: Readonly<Record<PresetKind, Preset>> = ROWS;

/** A metric's new name, and its old one if it has one. */
export const listNames = ({ name, otherwise }: PresetMetric): string[] => (otherwise ? [name, otherwise] : [name]);

export function listMetrics({ pod, anchor, arrived, completed, waiting, inFlight, tokens }: Preset): PresetMetric[] {
  const all = [anchor, arrived, completed, ...waiting, ...inFlight, pod?.kvUsage, tokens?.prompt, tokens?.output];
  return all.filter((metric) => metric !== undefined);
}

/** Some collectors write a colon or a dot as an underscore, and add or drop `_total`. */
export const normalizeName = (name: string): string => name.replace(/[:.]/g, "_").replace(/_total$/, "");
