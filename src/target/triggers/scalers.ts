// KEDA's scalers, each with its threshold. A new one is a row here, which the simulator and the doctor both read.
import type { Seconds } from "../../series/time.ts";
import { parseGoBoolean } from "../value-readers.ts";
import { type Metadata, SQS_TRIGGER } from "./sqs.ts";
import type { MetricTrigger, Signal } from "./trigger.ts";

/** One way to set up a scaler. */
export interface ScalerRow extends Pick<MetricTrigger, "omission"> {
  types: readonly string[];
  when?: (metadata: Metadata) => unknown;
  /** Absent where a query, a metric's name or the `signals` annotation must say what it measures. */
  signal: Signal | undefined;
  /** The field of the threshold, and KEDA's default for it. The field is empty where the threshold is fixed. */
  field: string;
  absent: number | undefined;
  /** The field of the activation threshold, where it is not named after `field`, and its default where that is not 0. */
  activation?: string;
  activationAbsent?: (threshold: number) => number;
  /** The most replicas that it asks for, where the metadata tells. */
  partitions?: (metadata: Metadata) => number | undefined;
  /** For a monitoring service: the name of the metric, if the trigger takes one metric's value unchanged. */
  metric?: (metadata: Metadata) => string | undefined;
  window?: (metadata: Metadata) => Seconds;
}

export const words = (text: string): string[] => text.match(/\S+/g) ?? [];

const isOn = (text: string | undefined): boolean | undefined => parseGoBoolean(text?.trim() ?? "");

/** As in `amqps` or `http`. Empty when it follows from a host that is kept in a Secret. */
export const readRabbitProtocol = ({ protocol = "auto", host = "" }: Metadata): string =>
  (protocol === "auto" ? host : protocol).split(":")[0] ?? "";

/** KEDA caps the lag at one replica's worth a partition. It ignores `partitionLimitation` where no topic is named. */
function countPartitions(metadata: Metadata): number | undefined {
  const topics = (metadata.topic ?? metadata.topicFromEnv ?? metadata.topicId)?.split(",").filter(Boolean).length;
  const ranges = metadata.partitionLimitation?.split(",").map((range) => /^ *(\d+)(?: *- *(\d+))? *$/.exec(range));
  if (!topics || !ranges || isOn(metadata.allowIdleConsumers)) return undefined;
  const bounds = ranges.map((range) => [Number(range?.[1]), Number(range?.[2] ?? range?.[1])] as const);
  let [count, next] = [0, 0];
  for (const [first, last] of bounds.sort(([a], [b]) => a - b)) {
    count += Math.max(0, last + 1 - Math.max(first, next));
    next = Math.max(next, last + 1);
  }
  return count > 0 ? count * topics : undefined;
}

type Details = Omit<ScalerRow, "types" | "signal" | "field" | "absent">;

function row(types: string, signal: Signal | undefined, field: string, absent?: number, more?: Details): ScalerRow {
  return { types: words(types), signal, field, absent, ...more };
}

const omits = (field: string, cause: string, fix: string, when: NonNullable<Details["when"]>): Details => ({
  when,
  omission: { field, cause, fix },
});

const SQS_VISIBLE = omits(
  "scaleOnInFlight",
  "scaleOnInFlight is false",
  'Set scaleOnInFlight: "true", which is the default.',
  ({ scaleOnInFlight }) => isOn(scaleOnInFlight) === false,
);
const AZURE_VISIBLE = omits(
  "queueLengthStrategy",
  "queueLengthStrategy is visibleonly",
  "Set queueLengthStrategy: all, which is the default.",
  ({ queueLengthStrategy }) => queueLengthStrategy?.trim().toLowerCase() === "visibleonly",
);
const RABBIT_AMQP = omits(
  "protocol",
  "AMQP leaves out unacknowledged messages",
  "Use protocol: http, with the management API as the host.",
  (metadata) => readRabbitProtocol(metadata).startsWith("amqp"),
);
const RABBIT_READY = omits("excludeUnacknowledged", "excludeUnacknowledged is true", "Remove it.", (metadata) =>
  isOn(metadata.excludeUnacknowledged),
);

/** The rows of one way to ask for RabbitMQ's queue length. A host that is kept in a Secret is taken to be AMQP. */
function rabbitRows(field: string, absent: number | undefined, asks: (metadata: Metadata) => unknown): ScalerRow[] {
  const ways: [Signal, Details][] = [
    ["waiting", RABBIT_AMQP],
    ["waiting", RABBIT_READY],
    ["inside", { when: (metadata) => readRabbitProtocol(metadata).startsWith("http") }],
    ["waiting", {}],
  ];
  return ways.map(([signal, way]) => ({
    ...row("rabbitmq", signal, field, absent, { ...way, activation: "activationValue" }),
    when: (metadata) => asks(metadata) && (!way.when || way.when(metadata)),
  }));
}

const STREAMS = "redis-streams redis-cluster-streams redis-sentinel-streams";
const stream = { activation: "activationLagCount" };
const isPubSubBacklog = ({ mode = "SubscriptionSize" }: Metadata): boolean =>
  /^(SubscriptionSize|NumUndeliveredMessages)$/.test(mode);

const CLOUDWATCH: Details = {
  metric: ({ metricName, metricStat = "" }) => (/^(Sum|SampleCount)$/.test(metricStat) ? undefined : metricName),
  window: ({ metricStatPeriod }) => Math.max(0, Number(metricStatPeriod)) || 300,
};
const DATADOG: Details = { metric: ({ query = "" }) => /^ *(?:sum|avg|max):([\w.]+)\{[^}]*\} *$/.exec(query)?.[1] };

/** The first row that matches wins. `inside` counts the messages in flight too, and `running` counts only those. */
export const SCALERS: readonly ScalerRow[] = [
  row(SQS_TRIGGER, "waiting", "queueLength", 5, SQS_VISIBLE),
  row("azure-queue", "waiting", "queueLength", 5, AZURE_VISIBLE),
  row(`${SQS_TRIGGER} azure-queue`, "inside", "queueLength", 5),
  ...rabbitRows("queueLength", 20, ({ queueLength, mode, value }) => queueLength || !(mode || value)),
  ...rabbitRows("value", undefined, ({ mode }) => mode === "QueueLength"),
  row("rabbitmq", "arrivals", "value", undefined, { when: ({ mode }) => mode === "MessageRate" }),
  row("rabbitmq", "completions", "value", undefined, { when: ({ mode }) => mode === "DeliverGetRate" }),
  row("redis redis-cluster redis-sentinel", "waiting", "listLength", 5),
  row(STREAMS, "inside", "streamLength", 5, { ...stream, when: ({ consumerGroup }) => !consumerGroup }),
  row(STREAMS, "waiting", "lagCount", undefined, { ...stream, when: ({ lagCount }) => Number(lagCount ?? 0) !== 0 }),
  row(STREAMS, "running", "pendingEntriesCount", 5, stream),
  row("kafka apache-kafka apache-iggy", "inside", "lagThreshold", 10, { partitions: countPartitions }),
  row("liiklus nats-jetstream stan", "inside", "lagThreshold", 10),
  row("activemq", "inside", "targetQueueSize", 10),
  row("artemis-queue", "inside", "queueLength", 10, { activationAbsent: () => 10 }),
  row("azure-blob", "inside", "blobCount", 5),
  row("azure-eventhub", "inside", "unprocessedEventThreshold", 64),
  row("azure-pipelines", "inside", "targetPipelinesQueueLength", 1),
  row("azure-servicebus", "inside", "messageCount", 5),
  row("beanstalkd", "inside", "value"),
  row("forgejo-runner", "waiting", "", 1, { activation: "" }),
  row("gcp-cloudtasks", "inside", "value", 100),
  row("gcp-pubsub", "inside", "subscriptionSize", 10, {
    activation: "activationValue",
    when: (m) => m.subscriptionSize,
  }),
  row("gcp-pubsub", "inside", "value", 10, { when: isPubSubBacklog }),
  row("gcp-storage", "inside", "targetObjectCount", 100),
  row("github-runner", "inside", "targetWorkflowQueueLength", 1, { activation: "", activationAbsent: (n) => n - 1 }),
  row("gitlab-runner", "inside", "targetPipelineQueueLength", 1),
  row("ibmmq", "waiting", "queueDepth", 20),
  row("nsq", "waiting", "depthThreshold", 10),
  row("openstack-swift", "inside", "objectCount", 2),
  row("pulsar", "inside", "msgBacklog", 10, { activation: "activationMsgBacklogThreshold", when: (m) => m.msgBacklog }),
  row("pulsar", "inside", "msgBacklogThreshold", 10),
  row("selenium-grid", "inside", "", 1, { activation: "activationThreshold" }),
  row("solace-event-queue", "inside", "messageCountTarget"),
  row("temporal", "waiting", "targetQueueSize", 5),
  row("postgresql cassandra clickhouse solr", undefined, "targetQueryValue"),
  row("mysql mongodb couchdb arangodb", undefined, "queryValue"),
  row("mssql aws-dynamodb gcp-spanner elasticsearch opensearch", undefined, "targetValue"),
  row("aws-cloudwatch", undefined, "targetMetricValue", undefined, CLOUDWATCH),
  row("datadog", undefined, "targetValue", undefined, { ...DATADOG, when: (m) => m.targetValue && !m.queryValue }),
  row("datadog", undefined, "queryValue", undefined, DATADOG),
  row("gcp-stackdriver", undefined, "targetValue", 5, { metric: (m) => /\/(\w+)"/.exec(m.filter ?? "")?.[1] }),
  row("azure-monitor", undefined, "targetValue", undefined, { metric: (m) => m.metricName }),
  row("metrics-api", undefined, "targetValue", undefined, { metric: (m) => m.valueLocation }),
  row("prometheus", undefined, "threshold"),
  row("cpu memory", undefined, "value"),
  row("cron", undefined, "desiredReplicas"),
];

export function findScaler(type: string, metadata: Metadata): ScalerRow | undefined {
  return SCALERS.find(({ types, when }) => types.includes(type) && (!when || when(metadata)));
}

export const THRESHOLD_FIELDS: readonly string[] = SCALERS.flatMap(({ field }) => field || []);

/** For a scaler with no row: the field that another scaler has its threshold in, or else the only one named like it. */
export function guessThresholdField(metadata: Metadata): string | undefined {
  const numbers = Object.keys(metadata).filter((field) => Number(metadata[field]) > 0);
  const alike = numbers.filter((field) => /^(?!activation).*(threshold|target)/i.test(field));
  return numbers.find((field) => THRESHOLD_FIELDS.includes(field)) ?? (alike.length === 1 ? alike[0] : undefined);
}
