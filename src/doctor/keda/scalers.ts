// KEDA 2.20's trigger types, and the metadata of those that GPU fleets use most.

export const words = (text: string): string[] => text.match(/\S+/g) ?? [];

export const TRIGGER_TYPES = words(`
  activemq apache-iggy apache-kafka arangodb artemis-queue aws-cloudwatch aws-dynamodb aws-dynamodb-streams
  aws-kinesis-stream aws-sqs-queue azure-app-insights azure-blob azure-cosmosdb azure-data-explorer azure-eventhub
  azure-log-analytics azure-monitor azure-pipelines azure-queue azure-servicebus beanstalkd cassandra couchdb cpu cron
  datadog dynatrace elastic-forecast elasticsearch etcd external external-push forgejo-runner gcp-cloudtasks gcp-pubsub
  gcp-stackdriver gcp-storage github-runner gitlab-runner graphite huawei-cloudeye ibmmq influxdb kafka
  kubernetes-resource kubernetes-workload liiklus loki memory metrics-api mongodb mssql mysql nats-jetstream new-relic
  nsq opensearch openstack-metric openstack-swift postgresql predictkube prometheus pulsar rabbitmq redis redis-cluster
  redis-cluster-streams redis-sentinel redis-sentinel-streams redis-streams selenium-grid solace-direct-messaging
  solace-event-queue solarwinds solr splunk splunk-observability sumologic temporal
`);

export interface ScalerFields {
  /** Each is a number above 0. The first is the usual one. */
  thresholds: string[];
  /** Each may also end in `FromEnv`, or come from a TriggerAuthentication unless it is a threshold or a query. */
  required: string[];
  optional: string[];
}

type Row = ScalerFields & { type: RegExp };

const scaler = (type: RegExp, required: string, optional: string, thresholds = ""): Row => ({
  type,
  thresholds: words(thresholds),
  required: words(required),
  optional: words(optional),
});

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

export const SCALERS: readonly Row[] = [
  scaler(/^prometheus$/, "serverAddress query threshold", PROMETHEUS, "threshold"),
  scaler(/^aws-sqs-queue$/, "", `queueURL activationQueueLength scaleOnInFlight scaleOnDelayed ${AWS}`),
  scaler(/^aws-cloudwatch$/, "targetMetricValue", CLOUDWATCH, "targetMetricValue"),
  scaler(/^rabbitmq$/, "queueName host", RABBIT),
  scaler(/^(apache-)?kafka$/, "bootstrapServers consumerGroup", KAFKA),
  scaler(/^redis(-cluster|-sentinel)?$/, "listName", `activationListLength ${REDIS}`),
  scaler(/^redis(-cluster|-sentinel)?-streams$/, "stream", `consumerGroup activationLagCount ${REDIS}`),
  scaler(/^metrics-api$/, "url valueLocation targetValue", METRICS_API, "targetValue"),
  scaler(/^(cpu|memory)$/, "value", "containerName", "value"),
  scaler(/^cron$/, "", "start end timezone", "desiredReplicas"),
];

/** The fields that KEDA reads as true or false. */
export const BOOLEANS = words(`
  ignoreNullValues scaleOnInFlight scaleOnDelayed excludeUnacknowledged useRegex unsafeSsl enableTLS allowIdleConsumers
  scaleToZeroOnInvalidOffset excludePersistentLag limitToPartitionsWithLag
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

export interface Removal {
  type: RegExp;
  /** The whole trigger, when absent. */
  field?: string;
  release: string;
  fix: string;
}

export const REMOVALS: readonly Removal[] = [
  {
    type: /^(cpu|memory)$/,
    field: "type",
    release: "2.18",
    fix: "Move its value to metricType, beside the trigger's own type.",
  },
  { type: /^prometheus$/, field: "cortexOrgID", release: "2.15", fix: "Use customHeaders: X-Scope-OrgID=TENANT." },
  { type: /^kafka$/, field: "brokerList", release: "2.0", fix: "Use bootstrapServers." },
  { type: /^rabbitmq$/, field: "includeUnacked", release: "2.0", fix: "Use protocol: http, which counts them." },
  { type: /^rabbitmq$/, field: "apiHost", release: "2.0", fix: "Use host, with protocol: http." },
  { type: /^ibmmq$/, field: "tls", release: "2.18", fix: "Use unsafeSsl." },
  { type: /^gcp-pubsub$/, field: "subscriptionSize", release: "2.20", fix: "Use mode: SubscriptionSize, and value." },
  { type: /^huawei-cloudeye$/, field: "minMetricValue", release: "2.20", fix: "Use activationTargetMetricValue." },
  { type: /^stan$/, release: "2.19", fix: "Move to NATS JetStream, and the trigger nats-jetstream." },
];

/** Of a TriggerAuthentication's `podIdentity.provider`, with what took each one's place in KEDA 2.15. */
export const REMOVED_PROVIDERS: ReadonlyMap<unknown, string> = new Map([
  ["azure", "azure-workload"],
  ["aws-kiam", "aws"],
]);
