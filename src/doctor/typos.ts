// A misspelt metric, label or dimension gives an empty result and no error, so the doctor looks for near misses.

import { listMetrics, listNames, normalizeName, PRESETS, type Preset } from "../target/metrics/presets.ts";
import type { CloudWatchMetric } from "../target/metrics/source.ts";
import type { Expr } from "../target/promql/parse.ts";
import { selectorsIn } from "../target/promql/shape.ts";
import { words } from "../target/triggers/scalers.ts";
import type { Workload } from "../target/workload.ts";
import { meant } from "./spelling.ts";

export interface Typo {
  /** Completes "It matches nothing, as". */
  what: string;
  fix: string;
}

const MODEL_SERVERS = Object.values(PRESETS).filter(({ pod }) => pod);
const MODEL_LABELS = MODEL_SERVERS.flatMap(({ pod }) => pod?.modelLabel ?? []);
const SERVER_METRICS = MODEL_SERVERS.flatMap(listMetrics).flatMap(listNames);

/** Prometheus may add any label, so only a near miss of a usual one is reported. */
const USUAL_LABELS = words("namespace service container instance endpoint cluster engine version");
const NEAR_BUT_REAL = /^(mode|node|models?_id|vllm.cpu_cache_usage_perc)$/;

const CLOUDWATCH: Readonly<Record<string, { dimensions: string[]; metrics: string[] }>> = {
  "AWS/SQS": {
    dimensions: ["QueueName"],
    metrics: words("NumberOfMessagesSent NumberOfMessagesReceived NumberOfMessagesDeleted"),
  },
  "AWS/SNS": {
    dimensions: words("TopicName Application Platform Country SMSType PhoneNumber"),
    metrics: ["NumberOfMessagesPublished"],
  },
  "AWS/ApplicationELB": { dimensions: words("LoadBalancer TargetGroup AvailabilityZone"), metrics: ["RequestCount"] },
  "AWS/ApiGateway": { dimensions: words("ApiName ApiId Stage Method Resource Route"), metrics: ["Count"] },
  "AWS/Kinesis": { dimensions: words("StreamName ShardId ConsumerName"), metrics: ["IncomingRecords"] },
  "AWS/Lambda": {
    dimensions: words("FunctionName Resource ExecutedVersion EventSourceMappingUUID"),
    metrics: ["Invocations"],
  },
};

function reportTypo(noun: string, name: string, intended: string | undefined): Typo[] {
  return intended && intended !== name
    ? [{ what: `there is no ${noun} ${name}`, fix: `Did you mean ${intended}?` }]
    : [];
}

export function findLabelTypos(preset: Preset | undefined, labels: readonly string[]): Typo[] {
  const own = preset?.pod?.modelLabel;
  return labels.flatMap((label) => {
    if (!own || NEAR_BUT_REAL.test(label)) return [];
    // Relabelling may add another server's model label, so that is reported only when this server's own is absent.
    const isOtherServers = MODEL_LABELS.includes(label) && !labels.includes(own);
    return reportTypo("label", label, isOtherServers ? own : meant(label, [own, ...USUAL_LABELS]));
  });
}

/** What vLLM no longer exports, the first release 0.N without it, and what to read instead. */
const RETIRED: readonly [RegExp, number, string][] = [
  [/vllm.gpu_cache_usage_perc/, 11, "kv_cache_usage_perc"],
  [/vllm.gpu_prefix_cache_(queries|hits)/, 11, "prefix_cache_hits_total and vllm:prefix_cache_queries_total"],
  [/vllm.time_per_output_token_seconds/, 12, "inter_token_latency_seconds"],
  [/vllm.[cg]pu_prefix_cache_hit_rate/, 9, "prefix_cache_hits_total over vllm:prefix_cache_queries_total"],
  [/vllm.(num_requests_swapped|cpu_cache_usage_perc)/, 9, "num_preemptions_total or vllm:kv_cache_usage_perc"],
  [/vllm.time_in_queue_requests/, 9, "request_queue_time_seconds"],
  [/vllm.model_(forward|execute)_time_milliseconds/, 9, "request_inference_time_seconds"],
  [/vllm.avg_generation_throughput/, 8, "generation_tokens_total, as a rate"],
  [/vllm.avg_prompt_throughput/, 8, "prompt_tokens_total, as a rate"],
];

/** A query that reads the new name too works on both releases. With no release in an image's tag, a new one is assumed. */
export function findRetiredMetrics(names: readonly string[], workload: Workload | undefined): Typo[] {
  const images = workload?.spec.template.spec.containers.map(({ image }) => image) ?? [];
  const running = Number(/vllm[^\s:]*:v?0\.(\d+)/.exec(images.join(" "))?.[1]);
  return names.flatMap((name) => {
    const [, release = 0, successor] = RETIRED.find(([pattern]) => pattern.test(name)) ?? [];
    if (!successor || running < release || names.some((other) => other.includes(successor))) return [];
    return { what: `vLLM has had no ${name} since 0.${release}`, fix: `Read vllm:${successor}.` };
  });
}

export function findQueryTypos(expr: Expr): Typo[] {
  const prefix = (name: string): string | undefined => name.split(/[:_]/)[0];
  return selectorsIn(expr).flatMap(({ name, matchers }) => {
    const intended = meant(normalizeName(name), SERVER_METRICS.map(normalizeName));
    const isReal = intended === normalizeName(name) || NEAR_BUT_REAL.test(name);
    const metric = isReal ? undefined : SERVER_METRICS.find((each) => normalizeName(each) === intended);
    const server = MODEL_SERVERS.find(({ anchor }) => prefix(anchor.name) === prefix(name));
    // A query may use the model label of another server, so no model label is reported.
    const labels = matchers.map(({ label }) => label).filter((label) => !MODEL_LABELS.includes(label));
    return [...reportTypo("metric", name, metric), ...findLabelTypos(server, labels)];
  });
}

export function findCloudWatchTypos(metric: Pick<CloudWatchMetric, "namespace" | "name" | "dimensions">): Typo[] {
  const { namespace, name, dimensions } = metric;
  const known = Object.hasOwn(CLOUDWATCH, namespace) ? CLOUDWATCH[namespace] : undefined;
  if (!known) {
    // AWS's own namespaces differ by a letter or two, so only a wrong case is reported.
    const intended = Object.keys(CLOUDWATCH).find((each) => each.toLowerCase() === namespace.toLowerCase());
    return reportTypo("namespace", namespace, intended);
  }
  const [first = ""] = known.dimensions;
  const service = namespace.replace("AWS/", "");
  const wrong = Object.keys(dimensions).filter((each) => !known.dimensions.includes(each));
  if (namespace === "AWS/SQS" && Object.keys(dimensions).length === 0)
    return [{ what: "it names no queue", fix: "Give the dimension QueueName." }];
  if (dimensions.QueueName?.match(/[/:]/))
    return [{ what: "its QueueName is a URL or an ARN", fix: "Give the name alone." }];
  return [
    ...reportTypo("metric", name, meant(name, known.metrics)),
    ...wrong.map((each) => {
      const intended = meant(each, known.dimensions) ?? first;
      return {
        what: `the ${service} dimension is ${intended}, and not ${each}`,
        fix: `Write ${intended}. CloudWatch is case-sensitive.`,
      };
    }),
  ];
}

/** The `model_name` of a vLLM's metrics: its first served name, or else its model. Undefined when that is not plain to see. */
export function servedName(workload: Workload | undefined): string | undefined {
  const names = (workload?.spec.template.spec.containers ?? []).flatMap(({ image, command, args }) => {
    const line = [...(command ?? []), ...(args ?? [])].join(" ").replace(/["'\\]/g, " ");
    const after = (before: RegExp): string | undefined =>
      new RegExp(`${before.source}[\\s=]+([^-\\s]\\S*)`).exec(line)?.[1];
    const first = image?.includes("vllm") && !command ? /^[^-\s]\S*\/\S+/.exec(line)?.[0] : undefined;
    const model = /--config\b|\$[@*]|\s\$/.test(line) ? undefined : (after(/--model/) ?? after(/vllm serve/) ?? first);
    return after(/--served[-_]model[-_]name/) ?? model ?? [];
  });
  return names.length === 1 && !names[0]?.includes("$") ? names[0] : undefined;
}
