// Each family of mistakes, in several spellings and places, beside what only looks like it.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { sortFindings } from "../../../src/doctor/finding.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { floorTrigger } from "../../../src/target/triggers/floor-trigger.ts";
import { codes, diagnoseAll, example, prometheus, sqs, vllm } from "../../support/doctor.ts";

const set = Object.assign;
const SOUND = [];

/** Rows of what is given, the one finding that it draws, and words of that finding. `SOUND` draws none. */
function family(name, run, rows) {
  describe(name, () =>
    test.each(rows.map((row) => [JSON.stringify(row[0]), ...row]))("%s", (_, given, expected, words = "") => {
      const found = run(given);
      expect(codes(found)).toEqual([expected].flat());
      expect(found.map(({ message, fix }) => `${message} ${fix}`).join()).toContain(words);
    }),
  );
}

const withCpu = (pod) => set(pod.containers[0].resources, { requests: { cpu: "2" } });
const beside = (trigger) => vllm(({ spec, pod }) => withCpu(pod) && spec.triggers.push(trigger));
const RATE = "rate(vllm:time_to_first_token_seconds_bucket[2m])";

family("a query", (query) => beside(prometheus(query)), [
  ["vllm:num_requests_running", "error unsummed-query", "one series a pod"],
  ["sum by (pod) (tgi_queue_size)", "error unsummed-query", "sum()"],
  ['rate(http_requests_total{job="api"}[2m])', "warning unsummed-query"],
  ["sum(rate(orders_total[2m])) by (route)", "warning unsummed-query"],
  ['sum by (queue) (jobs_waiting{queue="gpu"})', SOUND],
  ['rabbitmq_queue_messages{queue="gpu"}', SOUND],
  ["job:requests:rate2m", SOUND],
  ["sum(rate(orders_total[2m])", "error invalid-query", "does not parse"],
  ["sum(rate(orders_total))", "error invalid-query", "no range"],
  ["orders[2m]", "error invalid-query", "gives a range"],
  ["sum(rate(orders_total[$__rate_interval]))", "error invalid-query", "$__rate_interval"],
  ['sum(jobs{namespace="$namespace"})', "warning invalid-query", "$namespace"],
  [`sum(jobs{route=~"^/v1$", namespace="\${NAMESPACE}"})`, SOUND],
  ["sum(vllm:num_request_waiting)", "warning invalid-query", "Did you mean vllm:num_requests_waiting?"],
  ['sum(vllm:num_requests_waiting{modelname="chat"})', "warning invalid-query", "model_name"],
  ['sum(vllm_num_requests_waiting{node="a",model="chat"})', SOUND],
  ["sum(http_requests_total)", "warning runaway-trigger", "rate(http_requests_total[2m])"],
  ["sum(jobs_enqueued_total) - sum(jobs_done_total)", SOUND],
  ["sum(active_requests)", SOUND],
  ["sum(rate(orders_total[30s]))", "info empty-result-hidden"],
  [`histogram_quantile(0.9, sum by (le) (${RATE}))`, "warning latency-averaged"],
  ["avg(DCGM_FI_DEV_GPU_UTIL)", "warning value-averaged", "metricType: Value"],
  ["sum(busy_slots) / sum(all_slots)", "warning value-averaged", "ratio"],
  ["time() - min(last_done_timestamp_seconds)", "warning value-averaged", "age"],
  ["avg(worker_busy_percent)", "warning value-averaged"],
  ["sum(worker_busy_ratio)", SOUND],
  ["sum(rate(nv_inference_queue_duration_us[1m]) / rate(nv_inference_request_success[1m])) / 1000", SOUND],
  [`sum(histogram_quantile(0.9, sum by (pod, le) (${RATE}))) or vector(0)`, SOUND],
  ["sum(rate(wait_time_seconds_sum[1m])) / sum(rate(wait_time_seconds_count[1m]))", "warning latency-averaged"],
  ['sum(jobs{namespace="$NAMESPACE", team="{{ .Values.team }}"})', SOUND],
  ["sum(rate(page_views_total[2m])) / 60", SOUND],
]);

family("under Value", ([query, threshold]) => beside(prometheus(query, { metricType: "Value" }, { threshold })), [
  [[`histogram_quantile(0.9, ${RATE})`, "2"], "error unsummed-query", "sum by (le)"],
  [["sum(rate(http_requests_total[2m]))", "10"], "warning runaway-trigger", "AverageValue"],
  [["avg(vllm:kv_cache_usage_perc)", "80"], "warning unreachable-threshold", '"0.7"'],
  [["avg(DCGM_FI_DEV_GPU_UTIL)", "0.8"], "warning runaway-trigger", '"70"'],
  [["avg(DCGM_FI_DEV_GPU_UTIL)", "80"], SOUND],
]);

const rabbit = (more) => ({
  type: "rabbitmq",
  metadata: { host: "http://mq:15672", queueName: "q", mode: "QueueLength", value: "2", ...more },
});
const kafka = (more) => ({ type: "kafka", metadata: { bootstrapServers: "k:9092", consumerGroup: "g", ...more } });
const cpu = (more, metadata) => ({
  type: "cpu",
  metricType: "Utilization",
  metadata: { value: "60", ...metadata },
  ...more,
});
const cloudWatch = (metricName, dimensionName = "QueueName") => ({
  type: "aws-cloudwatch",
  metadata: { identityOwner: "operator", namespace: "AWS/SQS", metricName, dimensionName, targetMetricValue: "60" },
});

family("a trigger", beside, [
  [{ type: "Prometheus", metadata: {} }, "error unknown-trigger", "Did you mean prometheus?"],
  [{ type: "sqs", metadata: {} }, "error unknown-trigger", "aws-sqs-queue"],
  [{ type: "abacus", metadata: {} }, "warning unknown-trigger"],
  [{ type: "stan", metadata: {} }, "error removed-field", "nats-jetstream"],
  [{ type: "external", metadata: { scalerAddress: "s:9090", maxReplicas: "3" } }, SOUND],
  [{ type: "gcp-pubsub", metadata: { mode: "OldestUnackedMessageAge", value: "60" } }, "warning value-averaged"],
  [
    { type: "azure-queue", metadata: { queueName: "q", pollingInterval: "5" } },
    "warning unknown-field",
    "spec.pollingInterval",
  ],
  [cloudWatch("ApproximateAgeOfOldestMessage"), "warning value-averaged"],
  [cloudWatch("NumberOfMessagesSent", "queueName"), "warning invalid-query", "QueueName"],
  [cloudWatch("ApproximateNumberOfMessagesVisible"), SOUND],
  [kafka({ lagTreshold: "5" }), "warning unknown-field", "Did you mean lagThreshold?"],
  [kafka({ threshold: "5" }), "warning unknown-field", "Did you mean lagThreshold?"],
  [kafka({ metricType: "Value" }), "warning unknown-field", "out of metadata"],
  [kafka({ lagThreshold: "0" }), "error invalid-trigger", "above 0"],
  [kafka({ consumerGroup: "" }), "error invalid-trigger", "consumerGroup is missing"],
  [kafka({ topicFromEnv: "TOPIC" }), "error invalid-trigger", "no such variable"],
  [kafka({ aFieldOfNextYear: "1" }), SOUND],
  [{ ...kafka(), topic: "t" }, "error unknown-field", "under the trigger's metadata"],
  [{ ...kafka(), name: "waiting" }, "error invalid-trigger", "an earlier trigger has its name"],
  [{ ...kafka(), metricType: "Utilization" }, "error invalid-trigger", "AverageValue or Value"],
  [{ type: "nats-jetstream", metadata: { useHttps: "no" } }, "error invalid-trigger", "useHttps"],
  [{ type: "datadog", metadata: { queryValue: "many" } }, "error invalid-trigger", "above 0"],
  [{ type: "datadog", metadata: { query: "avg:api.latency{*} * 1000", queryValue: "5" } }, "warning latency-averaged"],
  [{ type: "clickhouse", metadata: { targetQueryValue: "5" } }, SOUND],
  [rabbit(), SOUND],
  [rabbit({ protocol: "HTTP" }), "error invalid-trigger", "one of auto, http, amqp"],
  [rabbit({ mode: "queueLength" }), "error invalid-trigger", "one of QueueLength"],
  [kafka({ offsetResetPolicy: "Earliest" }), "error invalid-trigger", "offsetResetPolicy"],
  [kafka({ tls: "true" }), "error invalid-trigger", "enable, disable"],
  [prometheus("sum(x)", {}, { authModes: "tls, basic" }), SOUND],
  [{ type: "azure-servicebus", metadata: { operation: "Sum" } }, "error invalid-trigger", "sum, max, avg"],
  [{ type: "azure-servicebus", metadata: { messageCount: "five" } }, "error invalid-trigger", "above 0"],
  [{ type: "azure-servicebus", metadata: { queueLength: "5" } }, "warning unknown-field", "mean messageCount?"],
  [{ type: "azure-queue", metadata: { queueLengthStrategy: "visibleonly" } }, "warning in-flight-ignored", "all"],
  [rabbit({ host: "amqps://mq" }), "warning in-flight-ignored", "AMQP"],
  [rabbit({ excludeUnacknowledged: "true" }), "warning in-flight-ignored"],
  [rabbit({ host: "amqp://mq", mode: "MessageRate" }), "error invalid-trigger", "unless the protocol is http"],
  [prometheus("sum(x)", {}, { serverAddress: "prometheus:9090" }), "error invalid-trigger", "http://"],
  [prometheus("sum(x)", {}, { cortexOrgID: "a" }), "error removed-field", "customHeaders"],
  [prometheus("sum(rate(x))", {}, { serverAddress: "http://vmselect:8481" }), "info invalid-query"],
  [cpu({ metricType: undefined }), "error invalid-trigger", "metricType is missing"],
  [cpu({}, { value: "60%" }), "error invalid-trigger", "no sign"],
  [cpu({}, { containerName: "main" }), "error invalid-trigger", "one of vllm"],
  [cpu({ metricType: "AverageValue" }, { value: "500m" }), SOUND],
  [cpu({ type: "memory" }), "warning missing-request", "requests.memory"],
  [cpu({ metricType: undefined }, { type: "Utilization" }), "error removed-field", "KEDA 2.18"],
]);

const cron = (more) => ({
  type: "cron",
  metadata: { timezone: "Asia/Tokyo", start: "30 7 * * 1-5", end: "0 19 * * 1-5", desiredReplicas: "3", ...more },
});

family("a cron trigger", (more) => beside(cron(more)), [
  [{}, SOUND],
  [{ start: "0 7 * JUL WED", end: "0 9 * JUL WED" }, SOUND],
  [{ end: "0 19 * * *" }, "warning ineffective-cron", "days between"],
  [{ end: "0 19 * * MON-SUN" }, "error invalid-cron", "Sunday is 0"],
  [{ end: "30 7 * * 1-5" }, "error invalid-cron", "the same"],
  [{ start: "0 30 7 * * *" }, "error invalid-cron", "five fields"],
  [{ end: "0 24 * * *" }, "error invalid-cron", "its end"],
  [{ end: "0 19 * * 1-7" }, "error invalid-cron", "Sunday is 0"],
  [{ end: "0 19 L * *" }, "error invalid-cron"],
  [{ timezone: "Asia/Tokio" }, "error invalid-cron", "timezone"],
  [{ timezone: "" }, "error invalid-cron", "timezone"],
  [{ desiredReplicas: "0" }, "error invalid-cron", "cannot scale down"],
  [{ desiredReplicas: "1" }, "warning ineffective-cron", "does nothing"],
  [{ desiredReplicas: "11" }, "warning ineffective-cron", "maxReplicaCount is 10"],
  [{ end: "* 19 * * 1-5" }, "warning ineffective-cron", "every minute"],
]);

const formula = ({ second = "busy", ...modifiers }) =>
  vllm(({ spec }) => {
    spec.triggers = [prometheus("sum(a)", { name: "queued" }), prometheus("sum(b)", { name: second })];
    spec.advanced.scalingModifiers = { target: "2", ...modifiers };
  });

family("a formula", formula, [
  [{ formula: "let all = queued + busy; all > 1e3 ? max(all, 0) : float(queued ?? 0)" }, SOUND],
  [{ formula: "count([queued, busy], {# > 1})" }, SOUND],
  [{ formula: "queud + busy" }, "error invalid-formula", "Did you mean queued?"],
  [{ formula: "queued + in-flight", second: "in-flight" }, "error invalid-formula", "subtraction"],
  [{ formula: "(queued + busy" }, "error invalid-formula", "brackets"],
  [{ formula: "queued + busy", target: undefined }, "error invalid-formula", "no target"],
  [{ formula: "queued" }, "warning unused-trigger", '"busy"'],
]);

family("a field of the spec", (fields) => vllm(({ spec }) => set(spec, fields)), [
  [{ minReplicas: 2 }, "error unknown-field", "Did you mean minReplicaCount?"],
  [{ coolDownPeriod: 60 }, "error unknown-field", "Did you mean cooldownPeriod?"],
  [{ pollInterval: 5 }, "error unknown-field", "Did you mean pollingInterval?"],
  [{ behavior: {} }, "error unknown-field", "spec.advanced.horizontalPodAutoscalerConfig.behavior"],
  [{ advanced: { horizontalPodAutoscalerConfig: { behaviour: {} } } }, "error unknown-field", "Did you mean behavior?"],
  [{ advanced: { cooldownPeriod: 9 } }, "error unknown-field", "Move it to spec.cooldownPeriod"],
  [{ scaleTargetRef: { name: "chat", namespace: "ml" } }, "error unknown-field", "one namespace"],
  [{ somethingNew: true }, "warning unknown-field"],
  [{ cooldownPeriod: "5m" }, "error invalid-spec", "no quotes or unit"],
  [
    { advanced: { horizontalPodAutoscalerConfig: { behavior: { scaleDown: { stabilizationWindowSeconds: 7200 } } } } },
    "error invalid-spec",
    "3600",
  ],
  [{ maxReplicaCount: 0 }, "error zero-maximum", "paused-replicas"],
  [{ maxReplicaCount: 1, fallback: { failureThreshold: 3, replicas: 1 } }, "warning no-room"],
  [{ maxReplicaCount: undefined }, "info no-maximum", "100 GPUs"],
  [{ fallback: { failureThreshold: 3, replicas: 11 } }, "info ineffective-fallback"],
  [{ scaleTargetRef: { name: "chat", kind: "deployment" } }, "error missing-workload", "Did you mean Deployment?"],
  [{ scaleTargetRef: { name: "chat", kind: "StatefulSet" } }, "warning missing-workload", "kind: Deployment"],
]);

const hpa = (name, target, more = {}) => ({
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  metadata: { name, ...more },
  spec: {
    scaleTargetRef: { kind: "Deployment", name: target },
    maxReplicas: 4,
    metrics: [
      {
        type: "External",
        external: { metric: { name: "jobs_waiting" }, target: { type: "AverageValue", averageValue: 5 } },
      },
    ],
  },
});
const thing = (kind, spec, metadata = {}) => ({ kind, metadata: { name: "other", ...metadata }, spec });
const scaleJob = (line) => ({
  jobTemplate: { spec: { template: { spec: { containers: [{ command: ["sh", "-c", line] }] } } } },
});
const ofChat = (found) => found.filter(({ target }) => target === "default/chat");

family("a neighbour", (object) => ofChat(vllm(({ all }) => all.push(object))), [
  [hpa("old", "chat"), "error rival-scaler", "The HPA old"],
  [hpa("old", "chat", { namespace: "elsewhere" }), SOUND],
  [hpa("keda-hpa-chat", "chat", { ownerReferences: [{ kind: "ScaledObject", name: "chat" }] }), SOUND],
  [hpa("keda-hpa-chat", "web"), "error shared-hpa-name"],
  [{ ...example("vllm")[0], metadata: { name: "nights" } }, "error rival-scaler", "The ScaledObject nights"],
  [
    thing("Namespace", {}, { name: "default", annotations: { "downscaler/downtime": "Sat-Sun 00:00-24:00 UTC" } }),
    "warning rival-scaler",
    "kube-downscaler",
  ],
  [thing("SleepInfo", {}), "warning rival-scaler", "kube-green"],
  [thing("SleepInfo", { excludeRef: [{ kind: "Deployment", name: "chat" }] }), SOUND],
  [thing("CronJob", scaleJob("kubectl scale deploy/chat --replicas=0")), "warning rival-scaler", "CronJob other"],
  [thing("CronJob", scaleJob("kubectl scale deploy/chat-ui --replicas=0")), SOUND],
  [thing("VerticalPodAutoscaler", { targetRef: { kind: "Deployment", name: "chat" } }), SOUND],
]);

test("an HPA that is being handed over is no rival", () => {
  const found = vllm(({ all, spec, annotations }) => {
    all.push(hpa("old", "chat"));
    spec.advanced.horizontalPodAutoscalerConfig.name = "old";
    annotations["scaledobject.keda.sh/transfer-hpa-ownership"] = "true";
  });
  expect(found).toEqual([]);
});

const predictor = (autoscalerClass) =>
  vllm(({ all, metadata, spec, workload }) => {
    metadata.name = workload.metadata.name = spec.scaleTargetRef.name = "llm-predictor";
    all.push(
      thing(
        "InferenceService",
        { predictor: { minReplicas: 0, maxReplicas: 3 } },
        { name: "llm", annotations: { "serving.kserve.io/autoscalerClass": autoscalerClass } },
      ),
    );
  });

family("a ScaledObject on KServe's predictor, with the autoscalerClass", predictor, [
  ["keda", "warning owned-by-controller", "InferenceService llm"],
  ["hpa", ["warning rival-scaler", "warning ignored-setting"], "external"],
  ["external", SOUND],
]);

family(
  "an activation threshold",
  (activationQueueLength) => sqs(({ trigger }) => set(trigger.metadata, { activationQueueLength })),
  [
    ["0", SOUND],
    ["1", "warning stranded-work", 'activationQueueLength: "0"'],
    ["50", "warning stranded-work", "over 50 messages"],
  ],
);

const applied = (spec) => ({ "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ spec }) });

family(
  "spec.replicas",
  (metadata) => vllm(({ workload }) => set(workload.spec, { replicas: 2 }) && set(workload.metadata, metadata)),
  [
    [{}, "warning fixed-replicas", "each apply"],
    [
      { labels: { "argocd.argoproj.io/instance": "ml" } },
      "warning fixed-replicas",
      "group: apps, kind: Deployment, jsonPointers: [/spec/replicas]",
    ],
    [{ uid: "1" }, SOUND],
    [{ uid: "1", annotations: applied({ replicas: 1 }) }, "warning fixed-replicas"],
    [{ uid: "1", annotations: applied({}) }, SOUND],
  ],
);

const statefulSet = (podManagementPolicy) =>
  vllm(({ spec, workload }) => {
    workload.kind = spec.scaleTargetRef.kind = "StatefulSet";
    set(workload.spec, { podManagementPolicy });
  });

family("a StatefulSet", statefulSet, [
  [undefined, "warning ordered-start", "9 more replicas take 9 cold starts"],
  ["Parallel", SOUND],
]);

const demand = (text) =>
  vllm(({ annotations }) => set(annotations, { "forewarm.dev/demand": text, "forewarm.dev/throughput": "2" }));

family("a source of demand", demand, [
  ["vllm:main{model=chat}", "warning demand-matches-nothing", "Did you mean model_name?"],
  ["triton:main{model_name=chat}", "warning demand-matches-nothing", "Did you mean model?"],
  ["vllm:main{model_name=chat, namspace=ml}", "warning demand-matches-nothing", "namespace"],
  ["vllm:main{model_name=Qwen/Qwen2.5-7B-Instruct}", "warning demand-matches-nothing", "serves chat"],
  ["vllm:main{job=chat, team=ml}", SOUND],
  ["cloudwatch:AWS/SQS/NumberOfMessageSent{QueueName=q}", "warning demand-matches-nothing", "NumberOfMessagesSent"],
  ["cloudwatch:aws/sqs/NumberOfMessagesSent{QueueName=q}", "warning demand-matches-nothing", "AWS/SQS"],
  [
    "cloudwatch:AWS/ApplicationELB/RequestCount{LoadBalancerName=a}",
    "warning demand-matches-nothing",
    "is LoadBalancer,",
  ],
  ["cloudwatch:AWS/SQS/ApproximateNumberOfMessagesVisible{QueueName=q}", "warning no-demand", "depth"],
  ["cloudwatch:Shop/Uploads{service=images}", SOUND],
  ["prometheus:main sum(rate(x{a=1}[2m]))", "error invalid-query", "forewarm.dev/demand"],
  ["prometheus:main rate(http_requests_total[2m])", "warning unsummed-query"],
  ["prometheus:main sum(http_requests_total)", "warning no-demand", "counter"],
]);

test("the service's two endless waits are found: for a throughput, and for work that is not counted", () => {
  expect(
    codes(vllm(({ annotations }) => set(annotations, { "forewarm.dev/demand": "alb:app/chat/50dc6c495c0c9188" }))),
  ).toEqual(["warning throughput-unknown"]);
  expect(
    codes(sqs(({ spec }) => set(spec.scaleTargetRef, { kind: "Rollout", apiVersion: "argoproj.io/v1alpha1" }))),
  ).toEqual(["warning throughput-unknown"]);
  expect(codes(sqs(({ spec }) => spec.triggers.push(kafka())))).toEqual(["warning partial-demand"]);
});

family(
  "scaling to 0",
  (query) => vllm(({ spec }) => set(spec, { minReplicaCount: 0, triggers: [prometheus(query)] })),
  [
    ["sum(sglang:num_queue_reqs)", "error cannot-wake"],
    ["sum(rate(vllm:num_incoming_requests_total[1m]))", SOUND],
    ['sum(vllm:num_requests_waiting{job="chat-router"})', SOUND],
    ['sum(rate(nginx_ingress_controller_requests{service="chat"}[1m]))', SOUND],
    ['sum(celery_queue_length{app="chat"})', SOUND],
  ],
);

const stream = (more) => ({ type: "redis-streams", metadata: { stream: "s", consumerGroup: "g", ...more } });

family("waking by a broker", (triggers) => vllm(({ spec }) => set(spec, { minReplicaCount: 0, triggers })), [
  [[stream()], "error cannot-wake", "lagCount"],
  [[prometheus("sum(rabbitmq_queue_messages_unacked)")], "error cannot-wake", "already taken"],
  [[prometheus("sum(nats_consumer_num_ack_pending)")], "error cannot-wake", "already taken"],
  [[cloudWatch("ApproximateNumberOfMessagesNotVisible")], "error cannot-wake", "already taken"],
  [[prometheus("sum(azure_servicebus_active_messages)")], SOUND],
  [[prometheus("sum(ray_serve_replica_processing_queries)")], "error cannot-wake", "own pods"],
  [[rabbit({ mode: "DeliverGetRate" })], "error cannot-wake"],
  [[stream(), stream({ lagCount: "4" })], SOUND],
  [[{ type: "artemis-queue", metadata: {} }], "warning stranded-work", "over 10"],
  [[kafka({ activationLagThreshold: "1" })], "warning stranded-work", "activationLagThreshold"],
  [[kafka({ activationLagThreshold: "1" }), cron()], SOUND],
]);

const probed = ([probes, more]) =>
  vllm(({ pod, annotations }) => {
    set(pod.containers[0], { startupProbe: undefined, livenessProbe: undefined }, probes);
    set(annotations, { "forewarm.dev/cold-start": "8m" }, more);
  });

family("a probe", probed, [
  [
    [{ livenessProbe: {} }],
    "warning probe-kills-loading",
    "livenessProbe restarts a container that has not answered within 30s",
  ],
  [[{ startupProbe: { failureThreshold: 12 } }], "warning probe-kills-loading", "within 2m"],
  [[{ startupProbe: { failureThreshold: 30 } }], "info probe-kills-loading"],
  [[{ startupProbe: { failureThreshold: 12 } }, { "forewarm.dev/model-load": "90s" }], SOUND],
  [[{ livenessProbe: {}, startupProbe: { failureThreshold: 90 } }], SOUND],
  [[{ livenessProbe: { initialDelaySeconds: 600 } }], SOUND],
]);

const claimed = ([mode, spec, pinned]) =>
  vllm(({ all, pod, workload }) => {
    set(pod, { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "other" } }] }, pinned);
    set(workload.spec, spec);
    all.push(thing("PersistentVolumeClaim", { accessModes: [mode] }));
  });

family("a claim", claimed, [
  [["ReadWriteOnce"], "warning one-node-volume", "claim other"],
  [["ReadWriteOncePod", {}, { nodeName: "a" }], "warning one-node-volume"],
  [["ReadWriteOnce", {}, { nodeName: "a" }], SOUND],
  [["ReadOnlyMany"], SOUND],
  [["ReadWriteOnce", { volumeClaimTemplates: [{ metadata: { name: "data" } }] }], SOUND],
]);

const owned = ([kind, controller, annotations]) =>
  vllm(({ workload }) => set(workload.metadata, { annotations, ownerReferences: [{ kind, name: "x", controller }] }));

family("the workload's owner", owned, [
  [["VLLMRuntime", true], "warning rival-scaler", "VLLMRuntime x"],
  [["InferenceService", true, { "serving.kserve.io/autoscalerClass": "none" }], "warning rival-scaler"],
  [["Application", false], SOUND],
  [["InferenceService", true, { "serving.kserve.io/autoscalerClass": "external" }], SOUND],
]);

const released = ([tag, query]) =>
  vllm(
    ({ pod, spec }) =>
      set(pod.containers[0], { image: `vllm/vllm-openai:${tag}` }) && spec.triggers.push(prometheus(query)),
  );

family("a retired metric", released, [
  [["v0.19.1", "sum(vllm:gpu_cache_usage_perc) * 10"], "warning invalid-query", "vllm:kv_cache_usage_perc"],
  [["latest", "sum(vllm:num_requests_swapped)"], "warning invalid-query", "since 0.9"],
  [["v0.8.5", "sum(vllm:gpu_cache_usage_perc) * 10"], SOUND],
  [["v0.19.1", "sum(vllm:kv_cache_usage_perc or vllm:gpu_cache_usage_perc) * 10"], SOUND],
]);

const FLUX = { "kustomize.toolkit.fluxcd.io/name": "ml" };
const wrote = (manager) => [
  { manager, fieldsV1: { "f:metadata": { "f:annotations": { "f:forewarm.dev/mode": {} } } } },
];

family("the object's metadata", (more) => sqs(({ metadata }) => set(metadata, more)), [
  [
    { labels: FLUX, managedFields: wrote("kubectl-annotate") },
    "warning annotation-not-in-git",
    "flux-client-side-apply",
  ],
  [{ labels: FLUX, managedFields: wrote("flux-client-side-apply") }, SOUND],
  [{ managedFields: wrote("kubectl-annotate") }, SOUND],
  [
    { ownerReferences: [{ kind: "InferenceService", name: "llm" }] },
    "warning owned-by-controller",
    "InferenceService llm",
  ],
  [{ labels: { "serving.kserve.io/inferenceservice": "llm" } }, "warning owned-by-controller"],
  [
    { ownerReferences: [{ kind: "Pipeline", name: "p", controller: true }] },
    "warning owned-by-controller",
    "is likely to",
  ],
  [{ annotations: {}, labels: { "forewarm.dev/mode": "active" } }, "warning not-opted-in", "a label"],
  [{ name: "r".repeat(55) }, "error invalid-spec", "HPA"],
]);

test("with actuator: metric, the trigger that the doctor prints is all that it asks for", () => {
  const run = (...triggers) =>
    vllm(({ spec, metadata, annotations }) => {
      set(annotations, { "forewarm.dev/mode": "active", "forewarm.dev/actuator": "metric" });
      set(metadata, { labels: FLUX });
      spec.triggers.push(...triggers);
    });
  const [missing, ...others] = run();
  expect([missing.code, others]).toEqual(["floor-trigger", []]);
  const printed = JSON.parse(missing.fix.slice(missing.fix.indexOf("{")));
  expect(printed).toEqual(floorTrigger("default/chat", "http://prometheus.monitoring.svc:9090"));
  expect(run(printed)).toEqual([]);
  expect(run(floorTrigger("default/embed", "http://p"))).toMatchObject([
    { message: expect.stringContaining("does not name") },
  ]);
});

const [, , , deployment] = example("sqs-worker");
const scaledJob = (spec) => {
  const [{ metadata, spec: from }, authentication] = example("sqs-worker");
  const jobTargetRef = { template: deployment.spec.template };
  const whole = {
    jobTargetRef,
    triggers: from.triggers,
    maxReplicaCount: 9,
    rollout: { strategy: "gradual" },
    ...spec,
  };
  return diagnoseAll([{ apiVersion: "keda.sh/v1alpha1", kind: "ScaledJob", metadata, spec: whole }, authentication]);
};

function sqsTrigger(more) {
  const [trigger] = example("sqs-worker")[0].spec.triggers;
  return { ...trigger, metadata: { ...trigger.metadata, ...more } };
}

family("a ScaledJob", scaledJob, [
  [{}, SOUND],
  [{ rollout: undefined }, "warning set-aside", "gradual"],
  [{ cooldownPeriod: 60 }, "warning unknown-field"],
  [{ minReplicaCount: 10 }, "error min-above-max"],
  [{ scalingStrategy: { strategy: "accurate" } }, "warning job-strategy", "already taken"],
  [{ triggers: [sqsTrigger({ scaleOnInFlight: "false" })] }, "warning job-strategy", "until a Job ends"],
  [{ triggers: [sqsTrigger({ scaleOnInFlight: "false" })], scalingStrategy: { strategy: "accurate" } }, SOUND],
  [
    { triggers: [sqsTrigger({ scaleOnInFlight: "false" })], scalingStrategy: { strategy: "custom" } },
    "warning job-strategy",
  ],
  [{ triggers: [sqsTrigger({ activationQueueLength: "2" })] }, "warning stranded-work"],
]);

const plainHpa = (spec) =>
  diagnoseAll([
    {
      ...hpa("render", "render"),
      spec: { ...hpa("render", "render").spec, behavior: { scaleDown: { stabilizationWindowSeconds: 600 } }, ...spec },
    },
    deployment,
  ]);
const external = (name, target) => [{ type: "External", external: { metric: { name }, target } }];

family("an HPA", plainHpa, [
  [{}, SOUND],
  [
    { metrics: external("oldest_job_age_seconds", { type: "AverageValue", averageValue: "60" }) },
    "warning value-averaged",
    "of type Value",
  ],
  [{ metrics: [] }, ["warning utilisation-only", "warning missing-request"]],
  [{ minReplicaCount: 2 }, "error unknown-field", "Did you mean minReplicas?"],
  [{ minReplicas: 0 }, "info invalid-spec", "1.37"],
  [{ minReplicas: 0, metrics: [] }, ["warning utilisation-only", "warning missing-request", "warning ignored-setting"]],
  [
    { metrics: external("a|vllm:num_requests_swapped|gauge", { type: "AverageValue", averageValue: "2" }) },
    "warning invalid-query",
    "kv_cache",
  ],
  [{ minReplicas: 5 }, "error min-above-max", "above the maxReplicas of 4"],
]);

const inferenceService = (query) => {
  const metrics = [{ type: "External", external: { metric: { query }, target: { value: "5" } } }];
  const spec = { predictor: { maxReplicas: 4, autoScaling: { metrics } } };
  return diagnoseAll([
    { apiVersion: "serving.kserve.io/v1beta1", kind: "InferenceService", metadata: { name: "llm" }, spec },
  ]);
};

family("an InferenceService", inferenceService, [
  ["sum(vllm:num_requests_waiting)", SOUND],
  ["vllm:num_requests_waiting", "error unsummed-query"],
  ["avg(vllm:num_requests_waiting)", "warning value-averaged", "Scale on a total"],
]);

const killed = { name: "main", resources: { limits: { "nvidia.com/gpu": 1 } }, livenessProbe: {} };
const scaling = { maxReplicas: 4, wva: {} };
const mounts = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "other" } }] };

function withPodsOf([kind, spec]) {
  const metadata = { name: "llm", annotations: { "forewarm.dev/cold-start": "8m" } };
  const scaler = { ...hpa("llm", "llm"), metadata };
  scaler.spec.scaleTargetRef.kind = kind;
  const objects = [{ kind, metadata, spec }, thing("PersistentVolumeClaim", { accessModes: ["ReadWriteOnce"] })];
  const found = diagnoseAll(kind === "LeaderWorkerSet" ? [scaler, ...objects] : objects);
  return found.filter(({ code }) => /probe-kills|one-node/.test(code));
}

family("pods that are not a Deployment's", withPodsOf, [
  [["InferenceService", { predictor: { model: killed } }], "warning probe-kills-loading"],
  [["LLMInferenceService", { scaling, template: { containers: [killed] } }], "warning probe-kills-loading"],
  [["InferenceService", { predictor: { pytorch: { storageUri: "pvc://other/m" } } }], "warning one-node-volume"],
  [["LLMInferenceService", { scaling, model: { uri: "pvc://other/m" } }], "warning one-node-volume"],
  [["LLMInferenceService", { scaling, model: { uri: "hf://other/m" } }], SOUND],
  [
    ["LeaderWorkerSet", { leaderWorkerTemplate: { leaderTemplate: { spec: {} }, workerTemplate: { spec: mounts } } }],
    "warning one-node-volume",
  ],
]);

const withProvider = (provider) => sqs(({ all }) => set(all[1].spec.podIdentity, { provider }));

family("an identity provider", withProvider, [
  ["AWS", "error invalid-spec", "one of aws,"],
  ["aws-kiam", "error removed-field", "Use aws."],
  ["aws-eks", SOUND],
]);

test("an annotation that does not fit the spec is blamed on the annotation, and hides no other finding", () => {
  const found = vllm(({ spec, workload, annotations }) => {
    workload.kind = spec.scaleTargetRef.kind = "StatefulSet";
    set(annotations, { "forewarm.dev/signals": "9=inside", "forewarm.dev/scale-in": "emptiest-node" });
  });
  expect(codes(found)).toEqual(["error invalid-annotation", "error invalid-annotation", "warning ordered-start"]);
});

test("findings come by severity, then by cost, then by the GPUs at stake", () => {
  const small = sqs(({ spec }) => set(spec, { fallback: undefined, maxReplicaCount: 2, cooldownPeriod: 1 }));
  const large = vllm(({ spec }) => set(spec, { fallback: undefined, minReplicaCount: 0 }));
  expect(sortFindings([...small, ...large]).map(({ target, code }) => `${target} ${code}`)).toEqual([
    "default/chat cannot-wake",
    "default/render short-cooldown",
    ...["chat", "render"].map((name) => `default/${name} no-fallback`),
  ]);
});

test("whatever is put in any field, the doctor answers, and has an error for what the service cannot read", () => {
  const pathsOf = (value, path = []) =>
    Object.keys(typeof value === "object" ? value : {}).flatMap((key) => [
      [...path, key],
      ...pathsOf(value[key], [...path, key]),
    ]);
  const places = ["vllm", "sqs-worker"].flatMap((name) =>
    pathsOf(example(name))
      .filter((path) => path.length > 1 && path[1] !== "kind")
      .map((path) => ({ name, path })),
  );
  const junk = fc.constantFrom(
    undefined,
    "",
    "x",
    "constructor",
    -1,
    1.5,
    1e12,
    true,
    [],
    [undefined],
    [1],
    {},
    { a: {} },
  );
  fc.assert(
    fc.property(fc.constantFrom(...places), junk, ({ name, path }, value) => {
      const all = example(name);
      path.slice(0, -1).reduce((parent, key) => parent[key], all)[path.at(-1)] = value;
      const hasError = diagnoseAll(all).some(({ severity }) => severity === "error");
      if (!hasError && path[1] === "spec") readTarget(all[0]);
    }),
    { seed: 16, numRuns: 150 },
  );
});
