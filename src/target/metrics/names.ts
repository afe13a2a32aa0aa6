import type { MetricTrigger, Signal } from "../triggers/trigger.ts";
import { listMetrics, listNames, normalizeName, PRESETS } from "./presets.ts";

/**
 * A signal, or a step on the way to one.
 * - `cores`: CPU in use, and `cpu-request`: CPU asked for. `pods`: a count of them.
 * - `time-spent` and `buckets`: the sum and the buckets of a latency's histogram, whose count is `completions`.
 */
export type Quantity = Signal | "cores" | "cpu-request" | "pods" | "time-spent" | "buckets" | "age";

export interface Metric {
  quantity: Quantity;
  reads: MetricTrigger["reads"];
  /** It only grows, so that its rate is the quantity. */
  isCounter?: boolean | undefined;
  /** What 1 is worth, where that is not 1. */
  unit?: number | undefined;
  /** Its exporter has already joined the pods' values. */
  aggregation?: MetricTrigger["aggregation"] | undefined;
  includesService?: boolean | undefined;
  /** It is part of a histogram of the time between tokens. */
  isPerToken?: boolean | undefined;
}

type Row = readonly [RegExp, Metric["quantity"], Metric["reads"], Partial<Metric>?];

const counter = { isCounter: true };
const percent = { unit: 0.01 };
const mean = { aggregation: "mean" } as const;

const PRESET_METRICS = new Map<string, Metric>(
  Object.values(PRESETS).flatMap((preset) =>
    listMetrics(preset).flatMap(({ signal, ...metric }) => {
      const known = signal && { quantity: signal, reads: preset.reads, ...(metric.isCounter && counter) };
      return known ? listNames(metric).map((name) => [normalizeName(name), known] as const) : [];
    }),
  ),
);

/** Metrics that only triggers read, by their normalized names. The first row that matches wins. */
const ROWS: readonly Row[] = [
  // Triton.
  [/^nv_inference_count$/, "completions", "pods", counter],
  [/^nv_inference_queue_duration_us$/, "time-spent", "pods", { ...counter, unit: 1e-6, includesService: false }],
  [/^nv_inference_request_duration_us$/, "time-spent", "pods", { ...counter, unit: 1e-6, includesService: true }],
  // llm-d's endpoint picker, under its new and its old names, and vLLM's router.
  [/^(llm_d_epp|inference_pool)_average_queue_size$/, "waiting", "pods", mean],
  [/^(llm_d_epp|inference_pool)_average_kv_cache_utilization$/, "utilization", "pods", mean],
  [/^inference_model_running_requests$/, "inside", "gateway"],
  [/^(inference_model_request|vllm_num_incoming_requests)$/, "arrivals", "gateway", counter],
  // GPUs, containers and the cluster.
  [/^DCGM_FI_DEV_GPU_UTIL$/, "utilization", "pods", percent],
  [/^(DCGM_FI_PROF_(GR_ENGINE|SM)_ACTIVE|nv_gpu_utilization)$/, "utilization", "pods"],
  [/^container_cpu_usage_seconds$/, "cores", "pods", counter],
  [/^kube_pod_container_resource_requests(_cpu_cores)?$/, "cpu-request", "pods"],
  [/^(up|kube_(deployment|statefulset)_(spec|status)_replicas(_ready|_available)?)$/, "pods", "pods"],
  // Queues' exporters.
  [/^(rabbitmq_queue_messages_ready|redis_key_size)$/, "waiting", "queue"],
  [/^(celery_queue_length|aws_sqs_approximate_number_of_messages_visible_\w+)$/, "waiting", "queue"],
  [/^rabbitmq(_detailed)?_queue_messages_unack(nowledg)?ed$/, "running", "queue"],
  [/^aws_sqs_approximate_number_of_messages_not_visible_\w+$/, "running", "queue"],
  [/^(rabbitmq(_detailed)?_queue_messages|kafka_consumergroup_(group_)?lag(_sum)?)$/, "inside", "queue"],
  [/_(published|enqueued|entries_added)$/, "arrivals", "queue", counter],
  [/(^|_)(oldest|age)(_|$)/, "age", "queue"],
  // Gateways and meshes.
  [/^envoy_(cluster_upstream|http_downstream)_rq_active$/, "inside", "gateway"],
  [/^envoy_(cluster_upstream|http_downstream)_rq$/, "arrivals", "gateway", counter],
  [/(^|_)requests(_count|_received)?$|_request_count$/, "arrivals", "gateway", counter],
];

/** What vLLM, SGLang, TGI and Triton export, which ends with their last pod. */
export const MODEL_SERVER = /^(vllm|sglang|tgi|nv)[:_]/;
const DURATION = /latency|duration|ttft|(^|_)time(_|$)/;
const PER_TOKEN = /per_output_token|inter_token|per_token/;
/** The time of one stage of the work says nothing of how long a request waits. */
const PART_OF_SERVICE = /prefill|decode|inference_(time|duration)|compute/;
const BEFORE_SERVICE = /queue|wait|first_token|ttft|first_response/;
const PARTS: Readonly<Record<string, Quantity>> = { bucket: "buckets", sum: "time-spent", count: "completions" };

/** Every exporter names a latency's histogram or summary in the same way. */
function durationMetric(name: string): Metric | undefined {
  if (!DURATION.test(name) || PART_OF_SERVICE.test(name)) return undefined;
  const quantity = PARTS[/_(bucket|sum|count)$/.exec(name)?.[1] ?? ""] ?? "latency";
  const reads = MODEL_SERVER.test(name) ? "pods" : "gateway";
  const isPerToken = PER_TOKEN.test(name) || undefined;
  if (quantity === "completions") {
    return { quantity: reads === "pods" ? quantity : "arrivals", reads, isPerToken, ...counter };
  }
  const isMilliseconds = /_(ms|milliseconds)(_|$)|^envoy_/.test(name);
  const unit = isMilliseconds ? 1e-3 : /_(us|microseconds)(_|$)/.test(name) ? 1e-6 : 1;
  return {
    quantity,
    reads,
    unit,
    isPerToken,
    isCounter: quantity !== "latency",
    includesService: !BEFORE_SERVICE.test(name),
  };
}

/** What a metric measures, if its name tells. */
export function metricNamed(name: string): Metric | undefined {
  const plain = normalizeName(name);
  if (PRESET_METRICS.has(plain)) return PRESET_METRICS.get(plain);
  const row = ROWS.find(([pattern]) => pattern.test(plain));
  return row ? { quantity: row[1], reads: row[2], ...row[3] } : durationMetric(plain);
}
