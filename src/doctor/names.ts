// The names in demand and queries that a slip turns into an empty result, with no error from anyone.

import { fieldOf, type KubernetesObject, listOf } from "../target/inventory.ts";
import { listMetrics, listNames, normalizeName, PRESETS, type Preset } from "../target/metrics/presets.ts";
import type { CloudWatchMetric } from "../target/metrics/source.ts";
import type { Expr } from "../target/promql/parse.ts";
import { selectorsIn } from "../target/promql/shape.ts";
import { words } from "./keda/scalers.ts";
import { meant } from "./spelling.ts";

export interface Slip {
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

function slip(noun: string, name: string, intended: string | undefined): Slip[] {
  return intended && intended !== name
    ? [{ what: `there is no ${noun} ${name}`, fix: `Did you mean ${intended}?` }]
    : [];
}

export function labelSlips(preset: Preset | undefined, labels: readonly string[]): Slip[] {
  const own = preset?.pod?.modelLabel;
  return labels.flatMap((label) => {
    if (!own || NEAR_BUT_REAL.test(label)) return [];
    // A relabelling may add the other, beside the server's own.
    const isOtherServers = MODEL_LABELS.includes(label) && !labels.includes(own);
    return slip("label", label, isOtherServers ? own : meant(label, [own, ...USUAL_LABELS]));
  });
}

export function querySlips(expr: Expr): Slip[] {
  const prefix = (name: string): string | undefined => name.split(/[:_]/)[0];
  return selectorsIn(expr).flatMap(({ name, matchers }) => {
    const intended = meant(normalizeName(name), SERVER_METRICS.map(normalizeName));
    const isReal = intended === normalizeName(name) || NEAR_BUT_REAL.test(name);
    const metric = isReal ? undefined : SERVER_METRICS.find((each) => normalizeName(each) === intended);
    const server = MODEL_SERVERS.find(({ anchor }) => prefix(anchor.name) === prefix(name));
    // A query's labels may be anyone's, so the other server's is let through.
    const labels = matchers.map(({ label }) => label).filter((label) => !MODEL_LABELS.includes(label));
    return [...slip("metric", name, metric), ...labelSlips(server, labels)];
  });
}

export function cloudWatchSlips({
  namespace,
  name,
  dimensions,
}: Pick<CloudWatchMetric, "namespace" | "name" | "dimensions">): Slip[] {
  const known = Object.hasOwn(CLOUDWATCH, namespace) ? CLOUDWATCH[namespace] : undefined;
  // AWS's namespaces are a letter or two apart, so only a slip of case is sure.
  if (!known)
    return slip(
      "namespace",
      namespace,
      Object.keys(CLOUDWATCH).find((each) => each.toLowerCase() === namespace.toLowerCase()),
    );
  const [first = ""] = known.dimensions;
  const service = namespace.replace("AWS/", "");
  const wrong = Object.keys(dimensions).filter((each) => !known.dimensions.includes(each));
  if (namespace === "AWS/SQS" && Object.keys(dimensions).length === 0)
    return [{ what: "it names no queue", fix: "Give the dimension QueueName." }];
  if (dimensions.QueueName?.match(/[/:]/))
    return [{ what: "its QueueName is a URL or an ARN", fix: "Give the name alone." }];
  return [
    ...slip("metric", name, meant(name, known.metrics)),
    ...wrong.map((each) => {
      const intended = meant(each, known.dimensions) ?? first;
      return {
        what: `the ${service} dimension is ${intended}, and not ${each}`,
        fix: `Write ${intended}. CloudWatch minds the case.`,
      };
    }),
  ];
}

/** The `model_name` of a vLLM's metrics: its first served name, or else its model. Undefined when that is not plain to see. */
export function servedName(workload: KubernetesObject | undefined): string | undefined {
  const names = listOf(workload?.spec, "template", "spec", "containers").flatMap((container) => {
    const line = [...listOf(container, "command"), ...listOf(container, "args")].join(" ").replace(/["'\\]/g, " ");
    const after = (before: RegExp): string | undefined =>
      new RegExp(`${before.source}[\\s=]+([^-\\s]\\S*)`).exec(line)?.[1];
    const first =
      /vllm/.test(String(fieldOf(container, "image"))) && !fieldOf(container, "command")
        ? /^[^-\s]\S*\/\S+/.exec(line)?.[0]
        : undefined;
    const model = /--config\b|\$[@*]|\s\$/.test(line) ? undefined : (after(/--model/) ?? after(/vllm serve/) ?? first);
    return after(/--served[-_]model[-_]name/) ?? model ?? [];
  });
  return names.length === 1 && !names[0]?.includes("$") ? names[0] : undefined;
}
