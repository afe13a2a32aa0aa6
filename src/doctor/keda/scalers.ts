// What the doctor knows of KEDA 2.20's triggers beyond their thresholds, which are in target/triggers/scalers.ts.
import { SCALERS, words } from "../../target/triggers/scalers.ts";

const TYPES_WITH_NO_ROW = words(`
  aws-dynamodb-streams aws-kinesis-stream azure-app-insights azure-cosmosdb azure-data-explorer azure-log-analytics
  dynatrace elastic-forecast etcd external external-push graphite huawei-cloudeye influxdb kubernetes-resource
  kubernetes-workload loki new-relic openstack-metric predictkube solace-direct-messaging solarwinds splunk
  splunk-observability sumologic
`);

export const TRIGGER_TYPES = [...new Set(SCALERS.flatMap(({ types }) => types)), ...TYPES_WITH_NO_ROW].sort();

const AWS = "awsRegion awsEndpoint awsAccessKeyID awsSecretAccessKey awsSessionToken awsRoleArn identityOwner";
const REDIS = `address addresses host hosts port ports username password sentinelUsername sentinelPassword
  sentinelMaster enableTLS unsafeSsl databaseIndex`;

const PROMETHEUS = `activationThreshold ignoreNullValues namespace queryParameters customHeaders unsafeSsl timeout authModes
  authMode metricName cloud azureManagedPrometheusResourceURL credentials ${AWS}`;
const CLOUDWATCH = `namespace metricName dimensionName dimensionValue expression activationTargetMetricValue minMetricValue
  ignoreNullValues metricCollectionTime metricStat metricStatPeriod metricUnit metricEndTimeOffset awsAccountId ${AWS}`;
const RABBIT = `mode protocol activationValue vhostName useRegex pageSize operation timeout excludeUnacknowledged unsafeSsl
  username password connectionName metricName tls`;
const KAFKA = `topic activationLagThreshold offsetResetPolicy allowIdleConsumers scaleToZeroOnInvalidOffset sasl tls version
  excludePersistentLag limitToPartitionsWithLag ensureEvenDistributionOfPartitions partitionLimitation unsafeSsl
  saslTokenProvider ${AWS}`;
const METRICS_API = `activationTargetValue format timeout unsafeSsl authMode authModes method keyParamName metricName
  aggregateFromKubeServiceEndpoints aggregationType`;

/** The required and the optional fields of the scalers that GPU fleets use most. Each may also end in `FromEnv`. */
const FIELDS: readonly [type: RegExp, required: string, optional: string][] = [
  [/^prometheus$/, "serverAddress query threshold", PROMETHEUS],
  [/^aws-sqs-queue$/, "", `queueURL activationQueueLength scaleOnInFlight scaleOnDelayed ${AWS}`],
  [/^aws-cloudwatch$/, "targetMetricValue", CLOUDWATCH],
  [/^rabbitmq$/, "queueName host", RABBIT],
  [/^(apache-)?kafka$/, "bootstrapServers consumerGroup", KAFKA],
  [/^redis(-cluster|-sentinel)?$/, "listName", `activationListLength ${REDIS}`],
  [/^redis(-cluster|-sentinel)?-streams$/, "stream", `consumerGroup activationLagCount ${REDIS}`],
  [/^metrics-api$/, "url valueLocation targetValue", METRICS_API],
  [/^(cpu|memory)$/, "value", "containerName"],
  [/^cron$/, "", "start end timezone"],
];

/** The first threshold is the usual one, which a scaler's last row has. */
export function listKnownFields(type: string): Record<"thresholds" | "required" | "optional", string[]> {
  const [, required = "", optional = ""] = FIELDS.find(([pattern]) => pattern.test(type)) ?? [];
  const thresholds = SCALERS.flatMap(({ types, field }) => (types.includes(type) && field) || []).reverse();
  return { thresholds, required: words(required), optional: words(optional) };
}

/** The fields that KEDA reads as true or false. */
export const BOOLEANS = words(`
  ignoreNullValues scaleOnInFlight scaleOnDelayed excludeUnacknowledged useRegex unsafeSsl enableTLS allowIdleConsumers
  scaleToZeroOnInvalidOffset excludePersistentLag limitToPartitionsWithLag useHttps includeDelayed
`);

const MODES = "QueueLength MessageRate DeliverGetRate PublishedToDeliveredRatio ExpectedQueueConsumptionTime";

/** The fields that take one of a few values, in exactly this case, as TYPE.FIELD. */
export const CHOICES: readonly [RegExp, string][] = [
  [/^rabbitmq\.protocol$/, "auto http amqp"],
  [/^rabbitmq\.mode$/, MODES],
  [/^(rabbitmq|ibmmq|azure-servicebus)\.operation$/, "sum max avg"],
  [/^(rabbitmq|.*kafka)\.tls$/, "enable disable"],
  [/kafka\.offsetResetPolicy$/, "latest earliest"],
  [/kafka\.sasl$/, "none plaintext scram_sha256 scram_sha512 gssapi oauthbearer aws_msk_iam"],
  [/kafka\.saslTokenProvider$/, "bearer aws_msk_iam"],
  [/^azure-queue\.queueLengthStrategy$/, "all visibleonly"],
  [/^aws-cloudwatch\.metricStat$/, "Average Sum Minimum Maximum SampleCount IQM"],
  [/^(prometheus|loki|pulsar|metrics-api)\.authModes?$/, "bearer basic tls custom oauth apiKey"],
  [/^metrics-api\.format$/, "json xml yaml prometheus"],
  [/^temporal\.queueTypes$/, "workflow activity nexus"],
];

/** With no `field`, the whole trigger was removed. */
export const REMOVALS: readonly { type: RegExp; field?: string; release: string; fix: string }[] = [
  { type: /^(cpu|memory)$/, field: "type", release: "2.18", fix: "Move its value to the trigger's metricType." },
  { type: /^prometheus$/, field: "cortexOrgID", release: "2.15", fix: "Use customHeaders: X-Scope-OrgID=TENANT." },
  { type: /^kafka$/, field: "brokerList", release: "2.0", fix: "Use bootstrapServers." },
  { type: /^rabbitmq$/, field: "includeUnacked", release: "2.0", fix: "Use protocol: http, which counts them." },
  { type: /^rabbitmq$/, field: "apiHost", release: "2.0", fix: "Use host, with protocol: http." },
  { type: /^ibmmq$/, field: "tls", release: "2.18", fix: "Use unsafeSsl." },
  { type: /^gcp-pubsub$/, field: "subscriptionSize", release: "2.20", fix: "Use mode: SubscriptionSize, and value." },
  { type: /^huawei-cloudeye$/, field: "minMetricValue", release: "2.20", fix: "Use activationTargetMetricValue." },
  { type: /^stan$/, release: "2.19", fix: "Move to NATS JetStream, and the trigger nats-jetstream." },
];

/** The values of a TriggerAuthentication's `podIdentity.provider`. */
export const PROVIDERS = words("aws aws-eks azure-workload gcp none");

/** Those that KEDA 2.15 removed, each with its successor. */
export const REMOVED_PROVIDERS: ReadonlyMap<unknown, string> = new Map([
  ["azure", "azure-workload"],
  ["aws-kiam", "aws"],
]);
