import { describe, expect, test } from "vitest";
import { countBacklog, findDemandSource } from "../../../src/demand/find-source.ts";
import { chooseRouter } from "../../../src/fleet/fleet.ts";
import { formatDuration, parseDuration } from "../../../src/series/duration.ts";
import { ANNOTATIONS } from "../../../src/target/annotations.ts";
import { MemoryCluster } from "../../../src/target/memory-cluster.ts";
import { floorPatch } from "../../../src/target/patch.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { workloadSchema } from "../../../src/target/workload.ts";
import { objectOf } from "../../support/scenario.ts";

const URL = "https://sqs.us-west-2.amazonaws.com/123456789012/jobs.fifo";
const sqs = (metadata) => ({ type: "aws-sqs-queue", metadata: { awsRegion: "eu-west-1", ...metadata } });
const targetWith = (metadata, spec = {}) => readTarget(objectOf({ spec: { triggers: [sqs(metadata)], ...spec } }));

async function queuesOf(target, containers = []) {
  const cluster = new MemoryCluster();
  cluster.putConfigMap("media", "settings", { QUEUE: "from-map" });
  const spec = { selector: {}, template: { spec: { containers } } };
  const workload = workloadSchema.parse({ kind: "Deployment", metadata: { name: "render" }, spec });
  return (await findDemandSource(cluster, target, workload)).queues;
}

test.each([
  [{ demand: "sqs:jobs" }, "shared-queue"],
  [{ demand: "rabbitmq:main{queue=jobs}" }, "shared-queue"],
  [{ demand: "sqs:jobs", routing: "random" }, "random"],
  [{ demand: "vllm:main{model_name=chat}" }, "random"],
])("a workload that is scaled on CPU, with %o, is routed by %s", (annotations, router) => {
  const triggers = [{ type: "cpu", metricType: "Utilization", metadata: { value: "60" } }];
  const object = objectOf({ annotations: { ...annotations, "busy-cpu": "100" }, spec: { triggers } });
  expect(chooseRouter(readTarget(object).settings)).toBe(router);
});

describe("the SQS trigger", () => {
  test("has KEDA's defaults", () => {
    const target = targetWith({ queueURL: "jobs" });
    expect(target.settings.scaling).toMatchObject({
      maxReplicas: 100,
      pollingInterval: 30,
      cooldownPeriod: 300,
      triggers: [{ threshold: 5, activation: 0, signal: "inside" }],
    });
    expect(countBacklog(target, { waiting: 3, inFlight: 0, delayed: 4 })).toBe(3);
  });

  test("takes its thresholds and Go's booleans", () => {
    const target = targetWith({
      queueURL: "jobs",
      queueLength: "2",
      activationQueueLength: "7",
      scaleOnInFlight: "F",
      scaleOnDelayed: "1",
    });
    expect(target.settings.scaling.triggers).toMatchObject([{ threshold: 2, activation: 7, signal: "waiting" }]);
    expect(countBacklog(target, { waiting: 3, inFlight: 0, delayed: 4 })).toBe(7);
  });

  test.each([
    [{ queueURL: URL }, { account: "123456789012", name: "jobs.fifo" }],
    [{ queueURL: "jobs" }, { name: "jobs" }],
    [{ queueURL: "jobs", queueURLFromEnv: "QUEUE" }, { name: "jobs" }],
  ])("reads %j, in the region that awsRegion names", async (metadata, queue) => {
    expect(await queuesOf(targetWith(metadata))).toEqual([{ region: "eu-west-1", ...queue }]);
  });

  test.each([
    [{ env: [{ name: "QUEUE", value: URL }] }, "jobs.fifo"],
    [{ env: [{ name: "QUEUE", valueFrom: { configMapKeyRef: { name: "settings", key: "QUEUE" } } }] }, "from-map"],
    [{ envFrom: [{ configMapRef: { name: "settings" } }, { configMapRef: { name: "absent" } }] }, "from-map"],
    [{ envFrom: [{ configMapRef: { name: "settings" } }], env: [{ name: "QUEUE", value: "own" }] }, "own"],
  ])("finds queueURLFromEnv in %j", async (container, name) => {
    const target = targetWith(
      { queueURLFromEnv: "QUEUE" },
      { scaleTargetRef: { name: "render", envSourceContainerName: "worker" } },
    );
    const sidecar = { name: "sidecar", env: [{ name: "QUEUE", value: "wrong" }] };
    expect(await queuesOf(target, [sidecar, { name: "worker", ...container }])).toMatchObject([{ name }]);
  });

  test.each([
    ["https://sqs.ap-south-1.amazonaws.com/123456789012/jobs", "ap-south-1"],
    ["jobs", undefined],
  ])("leaves the region to %s when a TriggerAuthentication may hold awsRegion", async (queueURL, region) => {
    const trigger = { type: "aws-sqs-queue", metadata: { queueURL } };
    const authenticated = targetWith({}, { triggers: [{ ...trigger, authenticationRef: { name: "aws" } }] });
    expect(await queuesOf(authenticated)).toMatchObject([{ name: "jobs", region }]);
    await expect(queuesOf(targetWith({}, { triggers: [trigger] }))).rejects.toThrow("awsRegion is missing");
  });

  test("says what to do when the URL is in a Secret", async () => {
    const container = {
      name: "worker",
      env: [{ name: "QUEUE", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }],
    };
    await expect(queuesOf(targetWith({ queueURLFromEnv: "QUEUE" }), [container])).rejects.toThrow(
      /reads no Secret.*demand/,
    );
  });

  test("counts each of several queues once", async () => {
    const triggers = [
      sqs({ queueURL: "a" }),
      sqs({ queueURL: "b" }),
      sqs({ queueURL: "a" }),
      { type: "cpu", metadata: {} },
    ];
    expect(await queuesOf(targetWith({}, { triggers }))).toMatchObject([{ name: "a" }, { name: "b" }]);
  });

  test.each([
    [{ queueURL: "jobs", queueLength: "0" }, "queueLength"],
    [{ queueURL: "jobs", scaleOnInFlight: "yes" }, "scaleOnInFlight"],
    [{ queueURL: "jobs", awsRegion: "" }, "awsRegion"],
    [{ queueURL: "https://example.com/jobs" }, "queueURL"],
    [{}, "queueURL is missing"],
  ])("refuses %j", async (metadata, field) => {
    await expect(async () => queuesOf(targetWith(metadata))).rejects.toThrow(field);
  });
});

describe("annotations", () => {
  test.each(Object.entries(ANNOTATIONS))("a bad %s is named, with an example that is valid", (name, { example }) => {
    const read = (text) => () => readTarget(objectOf({ annotations: { [name]: text } }));
    expect(read("<?>")).toThrow(new RegExp(`forewarm.dev/${name} is "<\\?>".*such as "${example}"`));
    expect(read(` ${example}\n`)).not.toThrow();
  });

  test.each([
    ["throughput", "0"],
    ["throughput", "1,5"],
    ["throughput", ""],
    ["buffer", "1.5"],
    ["late-cost", "Infinity"],
    ["cold-start", "300"],
    ["holidays", "2026-02-30"],
    ["timezone", "PST"],
    ["timezone", "2026-01-01T00:00Z"],
    ["base-replicas", "101"],
  ])("%s may not be %j", (name, text) => {
    expect(() => readTarget(objectOf({ annotations: { [name]: text } }))).toThrow(`forewarm.dev/${name}`);
  });

  test("durations read as they are printed", () => {
    expect(["90s", "1.5h", "4m10s", "14d", "250ms", "5 m", "m", "-5m"].map(parseDuration)).toEqual([
      90,
      5400,
      250,
      1209600,
      0.25,
      undefined,
      undefined,
      undefined,
    ]);
    for (const seconds of [0, 0.5, 59, 250, 3600, 90000]) expect(parseDuration(formatDuration(seconds))).toBe(seconds);
  });
});

test("a behavior block is completed as Kubernetes completes it", () => {
  const behavior = { scaleDown: { stabilizationWindowSeconds: 900, tolerance: "50m" } };
  const { scaling } = targetWith(
    { queueURL: "jobs" },
    { advanced: { horizontalPodAutoscalerConfig: { behavior } } },
  ).settings;
  expect(scaling.behavior.scaleDown).toMatchObject({
    stabilizationWindow: 900,
    tolerance: 0.05,
    policies: [{ value: 100 }],
  });
  expect(scaling.behavior.scaleUp.policies).toHaveLength(2);
});

test("a floor that is not a whole number is never sent, since null would delete the minimum", () => {
  expect(() => floorPatch(objectOf(), { replicas: Number.NaN, activate: false }, 0)).toThrow("whole number");
});
