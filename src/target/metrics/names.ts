// What a metric measures, as far as its name tells.
import type { MetricTrigger, Signal } from "../triggers/trigger.ts";
import { listMetrics, listNames, normalizeName, PRESETS } from "./presets.ts";

/**
 * A signal, or a step on the way to one.
 * - `cores`: CPU in use, and `cpu-request`: CPU asked for. `pods`: a count of them.
 * - `time-spent` and `buckets`: the sum and the buckets of a latency's histogram, whose count is `completions`.
 * - `calls`: TGI's count, which has a request once or twice, by its route. `tokens`: those of unanswered prompts.
 */
type Quantity = Signal | "cores" | "cpu-request" | "pods" | "time-spent" | "buckets" | "age" | "calls" | "tokens";

export interface MetricMeaning {
  quantity: Quantity;
  reads: MetricTrigger["reads"];
  /** It only grows, so that its rate is the quantity. */
  isCounter?: boolean | undefined;
  /** Multiplies its value into the quantity's unit, as 0.001 does for milliseconds. 1 when absent. */
  unit?: number | undefined;
  /** Its exporter has already joined the pods' values. */
  aggregation?: MetricTrigger["aggregation"] | undefined;
  includesService?: boolean | undefined;
  /** Only its name suggests a shared queue, and each pod may have its own. */
  mayBePerPod?: boolean | undefined;
  /** It is part of a histogram of the time between tokens. */
  isPerToken?: boolean | undefined;
}

type Row = readonly [RegExp, MetricMeaning["quantity"], MetricMeaning["reads"], Partial<MetricMeaning>?];

const counter = { isCounter: true };
const percent = { unit: 0.01 };
const mean = { aggregation: "mean" } as const;

const PRESET_METRICS = new Map<string, MetricMeaning>(
  Object.values(PRESETS).flatMap((preset) =>
    listMetrics(preset).flatMap((metric) => {
      const { signal, isCounter, times, includesService } = metric;
      const known = signal && {
        quantity: signal,
        reads: preset.reads,
        isCounter,
        unit: times && Math.abs(times),
        includesService,
      };
      return known ? listNames(metric).map((name) => [normalizeName(name), known] as const) : [];
    }),
  ),
);

/** Metrics that only triggers read, by their normalized names. The first row that matches wins. */
const ROWS: readonly Row[] = [
  // Triton and TGI.
  [/^nv_inference_count$/, "completions", "pods", counter],
  [/^tgi_request_count$/, "calls", "pods", counter],
  // Other model servers. Their gauges of requests are read by their names, below.
  [/(^|_)(kv|gpu)_cache_usage_(perc|ratio)$/, "utilization", "pods"],
  [/^lorax_batch_current_size$/, "running", "pods"],
  // llm-d's endpoint picker, under its new and its old names, and vLLM's router.
  [/^(llm_d_epp|inference_pool)_average_queue_size$/, "waiting", "pods", mean],
  [/^(llm_d_epp|inference_pool)_average_kv_cache_utilization$/, "utilization", "pods", mean],
  [/^(llm_d_epp|inference_pool)_average_running_requests$/, "running", "pods", mean],
  // By default, a pool is saturated when its pods' KV caches are 80% full on average.
  [/^(llm_d_epp|inference_extension)_flow_control_pool_saturation$/, "utilization", "pods", { ...mean, unit: 0.8 }],
  [/^(llm_d_epp|inference_extension)_inflight_tokens$/, "tokens", "gateway"],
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
  [/^celery_queue_length$|approximate_number_of_messages_visible/, "waiting", "queue"],
  [/^(nats|jetstream)_consumer_num_pending$|^pulsar(_subscription)?_(msg_)?back_?log$/, "waiting", "queue"],
  [/^rabbitmq_queue_messages_unack(nowledg)?ed$|^(nats|jetstream)_consumer_num_ack_pending$/, "running", "queue"],
  [/approximate_number_of_messages_not_visible/, "running", "queue"],
  [/^(rabbitmq(_detailed)?_queue_messages|kafka_consumergroup_(group_)?lag(_sum)?)$/, "inside", "queue"],
  // Pub/Sub and Service Bus count the messages in flight too, despite these names.
  [/num_undelivered_messages$|(^|service_?bus_.*)active_?messages/, "inside", "queue"],
  [/_(published|enqueued|entries_added)$/, "arrivals", "queue", counter],
  [/(^|_)(oldest|age)(_|$)/, "age", "queue"],
  // Gateways and meshes.
  [/^envoy_(cluster_upstream|http_downstream)_rq_active$/, "inside", "gateway"],
  [/^envoy_(cluster_upstream|http_downstream)_rq$/, "arrivals", "gateway", counter],
];

/** What a model server exports, which ends with its last pod. NVIDIA's NIM has vLLM's names with no prefix. */
const MODEL_SERVER =
  /^(vllm|sglang|tgi|nv|llama_?cpp|te|lorax|lmdeploy|aphrodite|trtllm|ollama|bentoml|ovms|ray_serve_replica)[:_]|^(num_requests_(running|waiting)|gpu_cache_usage_perc)$/;

const WORK = "(requests?|reqs|queries|jobs?|tasks?|messages?|msgs|items|events)";
const AMOUNT = "(_(count|size|depth|length|current|gauge))?$";
/** As in `pending_jobs`, `jobs_pending` and `jobs_pending_count`. */
const workThatIs = (state: string): RegExp => new RegExp(`(^|_)((${state})_${WORK}|${WORK}_(${state}))${AMOUNT}`);

const BACKLOG = new RegExp(
  `(^|_)(queue_?(depth|length|len|size)|backlog|consumer_?(group_)?lag)(_${WORK})?${AMOUNT}|(^|_)queue_(${WORK}|pending|waiting)${AMOUNT}`,
);
const GAUGES: readonly (readonly [RegExp, Signal])[] = [
  [workThatIs("waiting|queued|enqueued|unprocessed|undelivered|pending|deferred|ready|in_queue"), "waiting"],
  [workThatIs("running|processing"), "running"],
  [workThatIs("active|in_?flight|in_progress|concurrent|current|ongoing|outstanding|open|unfinished"), "inside"],
];
/** A limit, a failure or a figure that its exporter has already divided is no count of the work at hand. */
const NO_COUNT = /(^|_)(max|maximum|limit|capacity|target|dead|dlq|failed|avg|average|mean|per)(_|$)/;
const REQUESTS = /(^|_)requests(_count|_received)?$|_request_count$/;

/** An application's own count of work. `isTotal` says that the name ended in `_total`, as a counter's does. */
function countMetric(name: string, isTotal: boolean): MetricMeaning | undefined {
  if (NO_COUNT.test(name)) return undefined;
  const isBacklog = BACKLOG.test(name);
  const quantity = isBacklog ? "waiting" : !isTotal && GAUGES.find(([pattern]) => pattern.test(name))?.[1];
  if (!quantity) return REQUESTS.test(name) ? { quantity: "arrivals", reads: "gateway", ...counter } : undefined;
  if (ROUTER.test(name) || PROXY.test(name)) return { quantity, reads: "gateway" };
  // Requests are held by the pods that serve them, and jobs and messages by a queue.
  const isInPods = MODEL_SERVER.test(name) || (!isBacklog && /req|queries/.test(name));
  if (isInPods) return { quantity, reads: "pods" };
  // A queue's active jobs are those that a worker has taken.
  return { quantity: /active|flight|progress/.test(name) ? "running" : quantity, reads: "queue", mayBePerPod: true };
}

const DURATION = /latency|duration|ttft|(^|_)time(_|$)/;
const PER_TOKEN = /per_output_token|inter_token|per_token/;
/** The time of one stage of the work says nothing of how long a request waits. */
const PART_OF_SERVICE = /prefill|decode|inference_(time|duration)|compute/;
const BEFORE_SERVICE = /queue|wait|first_token|ttft|first_response/;
const PARTS: Readonly<Record<string, Quantity>> = { bucket: "buckets", sum: "time-spent", count: "completions" };

/** Every exporter names a latency's histogram or summary in the same way. */
function durationMetric(name: string): MetricMeaning | undefined {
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

/** Writes a name of any style, such as `QueueDepth` or `queue.depth`, as `queue_depth`. */
export const toSnakeCase = (name: string): string =>
  name
    .slice(0, 500)
    .replace(/([a-z])([A-Z])|([A-Z])([A-Z][a-z])/g, "$1$3_$2$4")
    .toLowerCase()
    .replace(/\W+/g, "_");

/** What a metric measures, if its name tells. */
export function metricNamed(name: string): MetricMeaning | undefined {
  const plain = normalizeName(name);
  if (PRESET_METRICS.has(plain)) return PRESET_METRICS.get(plain);
  const snake = toSnakeCase(plain);
  const row = ROWS.find(([pattern]) => pattern.test(plain) || pattern.test(snake));
  return row
    ? { quantity: row[1], reads: row[2], ...row[3] }
    : (countMetric(snake, name.endsWith("_total")) ?? durationMetric(plain));
}

/** What a metric counts, if its name shows it to be the work in a shared queue. */
export function findBacklogSignal(name: string): Signal | undefined {
  const metric = metricNamed(name);
  return (["waiting", "running", "inside"] as const).find(
    (each) => metric?.reads === "queue" && metric.quantity === each,
  );
}

export const HARDWARE_USAGE = /^(DCGM_|nv_(gpu|cpu)_|nvidia_|container_(cpu|memory|gpu)_)|gpu_util/i;
/** A model server's router uses the server's prefix, but keeps running when the workload has no pods. */
export const ROUTER = /router|gateway|proxy|ingress|^(dynamo_frontend|kubeai)_|(^|[-_:])epp($|[-_])/i;
const PROXY = /^(envoy|istio|traefik|nginx|kong)_/;
const GAUGE = /pending|active|in_?flight|queue|waiting|running|current/;

/** Whether a metric surely has no value once the workload has no pods. */
export function endsWithPods(name: string): boolean {
  const isPerPod = (metricNamed(name)?.reads ?? "pods") === "pods" && !ROUTER.test(name);
  return isPerPod && (HARDWARE_USAGE.test(name) || MODEL_SERVER.test(name));
}

/** Whether a metric surely comes from a queue, a router or a proxy. */
export function outlivesPods(name: string): boolean {
  return metricNamed(name)?.reads === "queue" || ROUTER.test(name) || PROXY.test(name);
}

/** Stricter than `isCounter`, since some exporters end a gauge's name in `_total` too. */
export function isSurelyCounter(name: string): boolean {
  if (!metricNamed(name)?.isCounter) return false;
  return name.endsWith("_bucket") || (/_total$|^(nv|tgi)_/.test(name) && !GAUGE.test(name));
}
