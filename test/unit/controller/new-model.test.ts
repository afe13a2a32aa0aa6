import { describe, expect, test, vi } from "vitest";
import { observeRevision } from "../../../src/calibrate/live/revision.ts";
import { fit } from "../../../src/controller/fit/fit.ts";
import { POD_WINDOW } from "../../../src/demand/pod-history.ts";
import { getFit } from "../../../src/floor/fit/store.ts";
import { workloadSchema } from "../../../src/target/workload.ts";
import { daily, ID, scenario } from "../../support/scenario.ts";

/** A morning's backlog shows the limit of a replica. Floors then keep backlogs away, up to a peak at 11:55. */
function morning({ annotations, truth } = {}) {
  const s = scenario({
    from: "08:58",
    days: 2,
    usual: daily({ "09:00": 10, "11:55": 20, "12:10": 0 }),
    annotations: { throughput: undefined, "service-time": undefined, "idle-budget": "1000", ...annotations },
    spec: { minReplicaCount: 2, maxReplicaCount: 80 },
    truth,
  });
  let image: string | undefined;
  const { cluster } = s.world;
  const put = cluster.putWorkload.bind(cluster);
  cluster.putWorkload = (workload, pods) => {
    const copy = structuredClone(workload);
    copy.spec.template.spec.containers[0].image = image;
    put({ ...copy, status: { ...copy.status, updatedReplicas: copy.status.replicas } }, pods);
  };
  function deploy(speed) {
    image = "render:2";
    s.worker.settings.serviceTime /= speed;
    s.worker.workload.throughput = speed;
  }
  const tunedFor = async () => (await getFit(s.world.table, ID)).fleet.throughput;
  return { ...s, deploy, tunedFor, image: () => image };
}

/** The same, on servers that batch up to 30 requests, and whose pods Prometheus records. */
function modelServers() {
  const s = morning({
    annotations: { demand: "vllm:main{model_name=render}" },
    truth: { maxBatch: 30 },
  });
  const { worker } = s;
  const work = worker.work.bind(worker);
  let minutes = [];
  worker.queue.windows = [];
  worker.work = () => {
    const before = worker.workload.completed;
    work();
    const { now, ready, inFlight, waiting, completed } = worker.workload;
    minutes.push({
      ready,
      running: inFlight / ready,
      completions: (completed - before) / ready / 60,
      waiting,
      image: s.image(),
    });
    if (now % POD_WINDOW > 0) return;
    const mean = (name) => minutes.reduce((sum, minute) => sum + minute[name] / minutes.length, 0);
    const least = (name) => Math.min(...minutes.map((minute) => minute[name]));
    const means = {
      running: mean("running"),
      completions: mean("completions"),
      runningVariance: 0,
      waiting: mean("waiting") / ready,
      leastWaiting: least("waiting") / ready,
    };
    for (let index = 0; minutes[0].image === s.image() && index < least("ready"); index++) {
      const pod = `${s.image()}-${index}`;
      worker.queue.windows.push({ pod, instance: pod, model: "render", endedAt: now, ...means });
    }
    minutes = [];
  };
  return s;
}

describe.each([
  ["queue workers", morning, 0.05],
  // Their curve rests on one hour of traffic.
  ["model servers", modelServers, 0.2],
])("%s with a new image", (_, start, tolerance) => {
  test.each([2, 0.5])("that are %s times as fast have the right floor within two hours", async (speed) => {
    const s = start();
    await s.runTo("10:01");
    s.deploy(speed);
    await s.runTo("11:55");
    expect(s.statusAt("10:04")).toMatchObject({
      throughput: expect.closeTo(1, 1),
      settings: { throughput: { origin: "measured" }, "max-wait": { value: "30s", origin: "assumed" } },
    });
    expect(Math.abs(s.statusAt("11:55").throughput / speed - 1)).toBeLessThan(tolerance);
    expect(Math.abs((await s.tunedFor()) / speed - 1)).toBeLessThan(tolerance);
    expect(s.minimumAt("11:54")).toBeGreaterThanOrEqual(19 / speed);
    expect(s.minimumAt("11:54")).toBeLessThanOrEqual(26 / speed);
  });
});

test("a tenth more speed is followed, and keeps what was simulated", async () => {
  const s = morning();
  await s.runTo("10:01");
  const before = await s.tunedFor();
  s.deploy(1.1);
  await s.runTo("11:01");
  expect(s.statusAt("11:01").throughput).toBeCloseTo(1.1, 1);
  expect(await s.tunedFor()).toBe(before);
});

test.each([2, 0.5])("an annotation that is off by a factor of %s wins, and is reported once", async (speed) => {
  const s = morning({ annotations: { throughput: "1" } });
  await s.runTo("09:20");
  expect(s.events("AnnotationContradicted")).toEqual([]);
  s.deploy(speed);
  await s.runTo("09:45");
  const [event, ...more] = s.events("AnnotationContradicted");
  expect([event.annotated, Number(event.measured), more]).toEqual(["1", expect.closeTo(speed, 1), []]);
  expect(s.metrics("ContradictedAnnotations").at(-1).value).toBe(1);
  expect(s.statusAt("09:45")).toMatchObject({
    throughput: 1,
    settings: { throughput: { value: "1", origin: "annotated", note: expect.stringContaining("measured") } },
  });
  s.edit({ annotations: { "forewarm.dev/throughput": String(speed) } });
  await s.runTo("09:46");
  expect(s.metrics("ContradictedAnnotations").at(-1).value).toBe(0);
});

test("a model server's tick reads no completions, and a fit that cannot read the pods keeps what was learned", async () => {
  const s = modelServers();
  const completions = vi.spyOn(s.world.demand, "completions");
  await s.runTo("10:01");
  expect(s.statusAt("09:10")).toMatchObject({
    reason: "throughput-unknown",
    warnings: expect.arrayContaining([expect.stringContaining("The replica was not learned: no pod")]),
  });
  vi.spyOn(s.world.demand, "serving").mockRejectedValue(new Error("Prometheus is down"));
  await fit(s.world, s.world.config, ID);
  await s.runTo("10:02");
  expect(s.statusAt("10:02")).toMatchObject({
    throughput: expect.closeTo(1, 1),
    warnings: expect.arrayContaining(["The pods' history could not be read: Prometheus is down"]),
  });
  expect(completions).not.toHaveBeenCalled();
});

describe("a revision", () => {
  const server = {
    name: "vllm",
    image: "vllm:1",
    args: ["--api-key=secret"],
    resources: { limits: { "nvidia.com/gpu": 1 } },
  };
  const deployment = (changes, updatedReplicas) =>
    workloadSchema.parse({
      kind: "Deployment",
      metadata: { name: "chat" },
      spec: { selector: {}, template: { spec: { containers: [{ ...server, ...changes }] } } },
      status: { replicas: 3, updatedReplicas },
    });
  const first = observeRevision(undefined, deployment({}, 3), 100);

  test.each([
    { image: "vllm:2" },
    { args: ["--model=b"] },
    { command: ["serve"] },
    { resources: { limits: { "nvidia.com/gpu": 2 } } },
  ])("begins with %j, once no old pod is left", (changes) => {
    const rolling = observeRevision(first, deployment(changes, undefined), 600);
    const later = [2, 3].map((updated) => observeRevision(rolling, deployment(changes, updated), 900).since);
    expect([rolling.since, ...later]).toEqual([undefined, undefined, 540]);
    expect(observeRevision(rolling, deployment({}, 2), 900)).toEqual(first);
  });

  test("does not begin with a change of memory, and stores no argument", () => {
    const limits = { ...server.resources.limits, memory: "9Gi" };
    expect(observeRevision(first, deployment({ resources: { limits } }, 3), 200)).toEqual(first);
    expect(JSON.stringify(first)).not.toContain("secret");
  });
});
