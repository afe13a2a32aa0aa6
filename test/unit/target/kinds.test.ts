import { describe, expect, test } from "vitest";
import { kubernetesEvents } from "../../../src/controller/io/kubernetes-events.ts";
import { readWorkload } from "../../../src/controller/workload.ts";
import { joinPastGroups } from "../../../src/demand/io/prometheus/start-history.ts";
import { World } from "../../../src/demo/world.ts";
import { Keda } from "../../../src/fleet/autoscaler/keda.ts";
import { release } from "../../../src/release/release.ts";
import { isoTime } from "../../../src/series/time.ts";
import { splitParts } from "../../../src/target/kinds/parts.ts";
import { identifyTarget } from "../../../src/target/kinds/registry.ts";
import { liveMinimum } from "../../../src/target/minimum.ts";
import { readTarget, withoutCopies } from "../../../src/target/read-target.ts";
import { DEFAULT_BEHAVIOR } from "../../../src/target/scaling.ts";
import { countGpus, workloadSchema } from "../../../src/target/workload.ts";
import { gatewayTo } from "../../support/api.ts";
import { diagnoseAll } from "../../support/doctor.ts";
import {
  leaderWorkerSetManifest,
  otherKinds,
  scaledObjectManifest,
  workloadManifest,
} from "../../support/rig/manifests.ts";
import { TODAY } from "../../support/scenario.ts";

const MODE = "forewarm.dev/mode";
const STATE = "forewarm.dev/state";
/** A declared base is the simplest way to make a tick write. */
const RAISED = { [MODE]: "active", "forewarm.dev/base-replicas": "5" };

const withSpec = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } });
const scalingOf = (object) => readTarget(object).settings.scaling;

const codesFor = (...objects) => diagnoseAll(objects).map(({ code }) => code);

async function ticked(object, ...workloads) {
  const world = new World(TODAY);
  world.cluster.put(object);
  for (const workload of workloads) world.cluster.putWorkload(workloadSchema.parse(workload));
  const [status] = await world.tick();
  return { world, status, minimum: liveMinimum(world.cluster.get(identifyTarget(object))) };
}

describe("an HPA", () => {
  const { hpa } = otherKinds("ai/llm");
  const named = (name, target) => ({ metric: { name }, target });

  test.each([
    [
      { type: "Resource", resource: { name: "cpu", target: { averageUtilization: 50 } } },
      { signal: "cpu", threshold: 0.5 },
    ],
    [
      { type: "Pods", pods: named("num_requests_waiting", { averageValue: "2500m" }) },
      { signal: "waiting", threshold: 2.5, aggregation: "mean", metricType: "Value", field: "averageValue" },
    ],
    [
      { type: "Pods", pods: named("prometheus.googleapis.com|tgi_queue_size|gauge", { averageValue: 4 }) },
      { signal: "waiting", threshold: 4 },
    ],
    [
      { type: "External", external: named("rabbitmq_queue_messages", { averageValue: "1k" }) },
      { signal: "inside", reads: "queue", threshold: 1000, aggregation: "sum", metricType: "AverageValue" },
    ],
    [
      {
        type: "External",
        external: named("pubsub.googleapis.com|subscription|num_undelivered_messages", { value: 2 }),
      },
      { signal: "inside", reads: "queue" },
    ],
    [
      { type: "Object", object: named("http_requests_per_second", { value: "30" }) },
      { signal: "arrivals", metricType: "Value", window: 120 },
    ],
    [
      { type: "External", external: named("widgets", { value: "30" }) },
      { signal: "unknown", label: "widgets" },
    ],
  ])("reads the metric %j", (metric, expected) => {
    expect(scalingOf(withSpec(hpa, { metrics: [metric] })).triggers).toMatchObject([expected]);
  });

  test("takes a metric's signal from the annotation, by the metric's name", () => {
    const object = otherKinds("ai/llm", { "forewarm.dev/signals": "widgets=inside" }).hpa;
    const metrics = [{ type: "Pods", pods: named("widgets", { averageValue: "8" }) }];
    expect(scalingOf(withSpec(object, { metrics })).triggers).toMatchObject([{ signal: "inside", threshold: 8 }]);
  });

  test("aims at CPU when it lists no metric, and has a base of 1 when it gives none", () => {
    expect(scalingOf(hpa).triggers).toMatchObject([{ signal: "cpu", threshold: 0.8 }]);
    expect(scalingOf(withSpec(hpa, { targetCPUUtilizationPercentage: 25 })).triggers[0].threshold).toBe(0.25);
    expect(readTarget(withSpec(hpa, { minReplicas: undefined })).settings.base).toBe(1);
  });

  test("refuses a base of 0, which could never be restored", () => {
    expect(() => readTarget(otherKinds("ai/llm", { "forewarm.dev/base-replicas": "0" }).hpa)).toThrow("at least 1");
  });

  test.each([
    [{ type: "External", external: named("queue", { value: "3" }) }, true],
    [{ type: "Object", object: named("queue", { value: "3" }) }, true],
    [{ type: "Pods", pods: named("queue", { averageValue: "3" }) }, false],
  ])("with the metric %j may rest at 0: %s", (metric, mayRest) => {
    const object = withSpec(hpa, { metrics: [metric], minReplicas: 0 });
    expect(readTarget(object).minimum.least).toBe(mayRest ? 0 : 1);
    expect(codesFor(object).includes("ignored-setting")).toBe(!mayRest);
  });
});

describe("an InferenceService", () => {
  const isvcWith = (annotations = {}, predictor = {}) => {
    const { isvc } = otherKinds("ai/llm", { ...RAISED, ...annotations });
    return withSpec(isvc, { predictor: { ...isvc.spec.predictor, ...predictor } });
  };

  test("scales on its predictor's metrics, and on none without a maximum", () => {
    const source = (query) => ({ metric: { query }, target: { type: "Value", value: "4" } });
    const metrics = [
      { type: "External", external: source("sum(vllm:num_requests_waiting)") },
      { type: "PodMetric", podmetric: source("vllm:num_requests_running") },
    ];
    expect(scalingOf(isvcWith({}, { autoScaling: { metrics } })).triggers).toMatchObject([
      { signal: "waiting", threshold: 4, metricType: "AverageValue" },
      { signal: "running", aggregation: "sum" },
    ]);
    expect(scalingOf(isvcWith({}, { scaleTarget: 50 })).triggers).toMatchObject([{ signal: "cpu", threshold: 0.5 }]);
    expect(scalingOf(isvcWith({}, { maxReplicas: undefined }))).toMatchObject({ triggers: [], maxReplicas: 100 });
  });

  test.each([
    [{}, {}, 5, ""],
    [{ "serving.kserve.io/deploymentMode": "Knative" }, {}, 2, "redeploys the model"],
    [{ "serving.kserve.io/autoscalerClass": "external" }, {}, 2, "does nothing"],
    [{ "serving.kserve.io/stop": "true" }, {}, 2, "serving.kserve.io/stop"],
    [{}, { [MODE]: "active" }, 2, "serviceAnnotationDisallowedList"],
  ])("with %j, and %j on its pods, has a minimum of %i", async (annotations, onPods, expected, words) => {
    const predictor = workloadManifest("ai/llm-predictor");
    predictor.spec.template.metadata.annotations = onPods;
    const { minimum, status } = await ticked(isvcWith(annotations), predictor);
    expect([minimum, status.message]).toEqual([expected, expect.stringContaining(words)]);
  });

  const DEPLOYMENT_MODE = "serving.kserve.io/deploymentMode";
  const CLASS = "serving.kserve.io/autoscalerClass";
  const config = (defaultDeploymentMode) => ({
    kind: "ConfigMap",
    metadata: { namespace: "kserve", name: "inferenceservice-config" },
    data: { deploy: JSON.stringify({ defaultDeploymentMode }, null, 2) },
  });

  test.each([
    ["workerSpec", isvcWith({}, { workerSpec: {} })],
    ["a Knative metric", isvcWith({}, { scaleMetric: "concurrency" })],
    ["a status that names no mode", { ...isvcWith(), status: { conditions: [{ type: "Ready", status: "True" }] } }],
  ])("with %s is not redeployed", async (_, object) => {
    const { minimum, status } = await ticked(object);
    expect([minimum, status.message]).toEqual([2, expect.stringContaining("redeploys the model")]);
  });

  test("finds the pods of a named predictor, and so sees that they would restart", async () => {
    const predictor = workloadManifest("ai/llm-v1-predictor");
    predictor.spec.template.metadata.annotations = { [MODE]: "active" };
    const { minimum, status } = await ticked(isvcWith({}, { name: "v1" }), predictor);
    expect([minimum, status.message]).toEqual([2, expect.stringContaining("restart them all")]);
  });

  test("with a named predictor is the rival of a ScaledObject on that Deployment", () => {
    expect(codesFor(isvcWith({}, { name: "v1" }), scaledObjectManifest("ai/llm-v1-predictor"))).toContain(
      "rival-scaler",
    );
  });

  test.each([
    ["Serverless", {}, true],
    ["Knative", {}, true],
    ["ModelMesh", {}, true],
    ["RawDeployment", {}, false],
    ["Serverless", { [DEPLOYMENT_MODE]: "Standard" }, false],
  ])("under a default mode of %s, with %j, is refused: %s", (mode, annotations, isRefused) => {
    expect(codesFor(isvcWith(annotations), config(mode)).includes("set-aside")).toBe(isRefused);
  });

  test.each([
    ["Knative", { [DEPLOYMENT_MODE]: "RawDeployment" }, true],
    ["Standard", {}, true],
    ["Knative", {}, false],
    ["Standard", { [CLASS]: "keda" }, false],
  ])("under a default mode of %s, with %j, is told that it never reaches 0: %s", (mode, annotations, isTold) => {
    expect(codesFor(isvcWith(annotations, { minReplicas: 0 }), config(mode)).includes("ignored-setting")).toBe(isTold);
  });

  test.each([
    ["keda", 900, "spec.predictor.autoScaling.behavior"],
    ["hpa", 300, undefined],
  ])("of class %s has a window of %i, and none of its policies", (scaler, window, field) => {
    const scaleDown = { stabilizationWindowSeconds: 900, policies: [{ type: "Pods", value: 1, periodSeconds: 60 }] };
    const object = isvcWith({ [CLASS]: scaler }, { autoScaling: { behavior: { scaleDown } } });
    expect(scalingOf(object).behavior.scaleDown).toEqual({
      ...DEFAULT_BEHAVIOR.scaleDown,
      stabilizationWindow: window,
    });
    expect(readTarget(object).behaviorField).toBe(field);
    expect(codesFor(object)).toContain("ignored-setting");
  });

  test.each([
    ["hpa", 1],
    ["keda", 0],
  ])("of class %s is simulated to rest at %i", (scaler, expected) => {
    const keda = new Keda({ scaling: scalingOf(isvcWith({ [CLASS]: scaler })), base: 0 }, TODAY, 1);
    let replicas = 1;
    for (let now = TODAY; now < TODAY + 3600; now += 15)
      replicas = keda.scale(now, replicas, { usage: 0, isActive: false });
    expect(replicas).toBe(expected);
  });
});

describe("an LLMInferenceService", () => {
  const { llmisvc } = otherKinds("ai/llm", { ...RAISED, "prefill.forewarm.dev/throughput": "9" });
  const targetsIn = (object) => splitParts(object).map((each) => readTarget(each));

  test("is two targets, and prefill takes the mode but not the base", () => {
    expect(targetsIn(llmisvc).map(({ id, annotations, minimum }) => [id, annotations, minimum.base])).toEqual([
      ["ai/llmisvc_llm", { mode: "active", "base-replicas": 5 }, 5],
      ["ai/prefill_llm", { mode: "active", throughput: 9 }, 2],
    ]);
    expect(new Set(diagnoseAll([llmisvc]).map(({ target }) => target))).toEqual(
      new Set(["ai/llmisvc_llm", "ai/prefill_llm"]),
    );
  });

  test("that asks not to be patched has neither of its parts patched", () => {
    const parts = targetsIn(otherKinds("ai/llm", { ...RAISED, "forewarm.dev/actuator": "metric" }).llmisvc);
    expect(parts.map(({ annotations }) => annotations.actuator)).toEqual(["metric", "metric"]);
  });

  test("names prefill's own annotation and field when its state is damaged", () => {
    const damaged = otherKinds("ai/llm", { [`prefill.${STATE}`]: "{" }).llmisvc;
    expect(() => targetsIn(damaged)).toThrow(
      /^prefill\.forewarm\.dev\/state is damaged.*set prefill\.scaling\.minReplicas /,
    );
  });

  test("tells prefill's Events from decode's, since both are written on the one object", async () => {
    const world = new World(TODAY);
    for (const part of splitParts(llmisvc)) world.cluster.put(part);
    const notes = [];
    const publish = kubernetesEvents(async ({ body }) => notes.push(body.note), world, "test");
    for (const target of ["ai/llmisvc_llm", "ai/prefill_llm"])
      await publish([{ type: "TargetSetAside", detail: { target, at: isoTime(TODAY), message: "Why" } }]);
    expect(notes).toEqual(["Why", "prefill: Why"]);
  });

  test("finds its workloads by its spec, or by its status where that has them", () => {
    const workloadsOf = (object) => targetsIn(object).map(({ workload }) => `${workload.kind}/${workload.name}`);
    expect(workloadsOf(llmisvc)).toEqual(["Deployment/llm-kserve", "Deployment/llm-kserve-prefill"]);
    const spread = withSpec(llmisvc, { worker: {}, prefill: { ...llmisvc.spec.prefill, worker: {} } });
    expect(workloadsOf(spread)).toEqual(["LeaderWorkerSet/llm-kserve-mn", "LeaderWorkerSet/llm-kserve-mn-prefill"]);
    const status = { workloads: { primary: { kind: "LeaderWorkerSet", name: "short" } } };
    expect(workloadsOf({ ...llmisvc, status })[0]).toBe("LeaderWorkerSet/short");
  });

  test("without scaling is no target, and is told why only if it is opted in", () => {
    const fixed = { spec: { replicas: 2, prefill: { replicas: 1 } } };
    expect(splitParts({ ...otherKinds("ai/llm").llmisvc, ...fixed })).toEqual([]);
    expect(() => targetsIn({ ...llmisvc, ...fixed })).toThrow("spec.scaling is absent");
  });

  test("hides the ScaledObjects that KServe makes for it, whether or not it is opted in", () => {
    const made = scaledObjectManifest("ai/llm-kserve-keda");
    made.metadata.ownerReferences = [{ kind: "LLMInferenceService", name: "llm" }];
    for (const parent of [llmisvc, otherKinds("ai/llm").llmisvc])
      expect(withoutCopies([parent, made])).toEqual([parent]);
  });
});

test("a LeaderWorkerSet joins a pool with all the GPUs of its groups", async () => {
  const world = new World(TODAY, { pools: new Map([["h100", 50]]) });
  world.cluster.putWorkload(workloadSchema.parse(leaderWorkerSetManifest("ai/large")));
  const spec = { scaleTargetRef: { kind: "LeaderWorkerSet", name: "large" } };
  world.cluster.put(withSpec(otherKinds("ai/large", { [MODE]: "active", "forewarm.dev/pool": "h100" }).hpa, spec));
  await world.tick();
  const hold = { kind: "hold", replicas: 5, to: isoTime(TODAY + 600), reason: "launch" };
  await gatewayTo(world)("POST", "/v1/namespaces/ai/targets/hpa_large/overrides", hold);
  // A group has 17 GPUs, so the pool has room for two above the base.
  expect(await world.tick()).toMatchObject([{ floor: 4, reason: "pool-budget" }]);
});

test("a group's past starts each end with its last pod, though the names come again", () => {
  const pods = [
    ["big-0/a", 0, 100],
    ["big-0-1/b", 5, 400],
    ["big-0/c", 9000, 9300],
    ["big-0-1/d", 9005, 9100],
    ["big-1/e", 0, 100],
    ["big-1-1/f", 5],
  ].map(([uid, createdAt, readyAt]) => ({ uid, createdAt, readyAt, restarts: 0 }));
  expect(joinPastGroups(pods, "big").map(({ readyAt }) => readyAt)).toEqual([400, 9300, undefined]);
});

describe("a ScaledJob", () => {
  const { sj } = otherKinds("ai/batch", RAISED);

  test.each([
    [{}, 5],
    [{ rollout: undefined }, 2],
    [{ rollout: undefined, rolloutStrategy: "gradual" }, 5],
    [{ rolloutStrategy: "default" }, 2],
  ])("with %j has a minimum of %i", async (spec, expected) => {
    const { minimum, status } = await ticked(withSpec(sj, spec));
    expect([minimum, status.reason === "set-aside"]).toEqual([expected, expected === 2]);
  });

  test.each([
    [{}, "waiting", false],
    [{ strategy: "accurate" }, "inside", true],
    [{ strategy: "eager" }, "unknown", false],
    [{ strategy: "custom" }, "waiting", false],
    [{ strategy: "custom", customScalingRunningJobPercentage: "0.5" }, "unknown", false],
  ])("under the strategy %j has its list simulated as %s", (scalingStrategy, signal, countsMinimum) => {
    expect(scalingOf(withSpec(sj, { scalingStrategy }))).toMatchObject({ triggers: [{ signal }], countsMinimum });
  });

  test("is not released once that would delete its Jobs, and says so", async () => {
    const state = JSON.stringify({ version: 1, base: 0, floor: 2 });
    const world = new World(TODAY);
    world.cluster.put(withSpec(otherKinds("ai/batch", { [STATE]: state }).sj, { rollout: undefined }));
    expect(await release(world)).toEqual([{ target: "ai/sj_batch", error: expect.stringContaining("running Jobs") }]);
  });

  test("counts its Jobs by their pods, and a Job's GPUs by all of its pods", async () => {
    const containers = [{ name: "worker", resources: { limits: { "amd.com/gpu": 4 } } }];
    const object = withSpec(sj, { jobTargetRef: { parallelism: 2, template: { spec: { containers } } } });
    const pods = [{ readyAt: 1 }, { readyAt: 1 }, {}, {}, { terminating: true }, { terminating: true }];
    const workload = await readWorkload({ pods: async () => pods }, object);
    expect([countGpus(workload), workload.status]).toEqual([8, { replicas: 2, readyReplicas: 1 }]);
  });
});

test("an autoscaler that is made for a target is no target itself", () => {
  const owned = (object, kind, name) => ({
    ...object,
    metadata: { ...object.metadata, ownerReferences: [{ kind, name }] },
  });
  const annotations = { [MODE]: "active" };
  const objects = [
    owned(otherKinds("ai/of-keda", annotations).hpa, "ScaledObject", "elsewhere"),
    otherKinds("ai/llm", annotations).isvc,
    owned(otherKinds("ai/llm-predictor", annotations).hpa, "InferenceService", "llm"),
    owned(scaledObjectManifest("ai/llm-predictor", { annotations }), "InferenceService", "llm"),
    owned(scaledObjectManifest("ai/contested", { annotations }), "InferenceService", "not-opted-in"),
  ];
  expect(withoutCopies(objects).map(identifyTarget)).toEqual(["ai/isvc_llm", "ai/contested"]);
});

test("a pool's member that asks for 1k GPUs is cut to its base, and one that cannot be counted is told", async () => {
  const world = new World(TODAY, { pools: new Map([["a100", 8]]) });
  for (const [name, limits] of Object.entries({
    greedy: { "nvidia.com/gpu": "1k" },
    odd: { "example.com/npu": "1" },
  })) {
    const workload = workloadManifest(`ai/${name}`);
    workload.spec.template.spec.containers[0].resources = { limits };
    world.cluster.putWorkload(workloadSchema.parse(workload));
    world.cluster.put(otherKinds(`ai/${name}`, { [MODE]: "active", "forewarm.dev/pool": "a100" }).hpa);
  }
  await world.tick();
  const hold = { kind: "hold", replicas: 5, to: isoTime(TODAY + 600), reason: "launch" };
  await gatewayTo(world)("POST", "/v1/namespaces/ai/targets/hpa_greedy/overrides", hold);
  const statuses = Object.fromEntries((await world.tick()).map((status) => [status.target, status]));
  expect(statuses["ai/hpa_greedy"]).toMatchObject({ floor: 2, reason: "pool-budget" });
  expect(statuses["ai/hpa_odd"].warnings).toContainEqual(expect.stringContaining("example.com/npu"));
});
