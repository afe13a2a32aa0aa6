import { describe, expect, test } from "vitest";
import { safeUtilization } from "../../../src/fleet/capacity.ts";
import { readFleet, slowness } from "../../../src/fleet/fleet.ts";
import { unmodelled } from "../../../src/fleet/modelled.ts";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { ScaledWorkload } from "../../../src/fleet/workload.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { DEFAULT_BEHAVIOR } from "../../../src/target/scaling.ts";
import { batchingServer, level, modelServer, triggerOn } from "../../support/triggers.ts";

const MEAN = { aggregation: "mean", metricType: "Value" };
const fixed = (replicas, settings) => ({
  ...batchingServer([], { maxReplicas: replicas }),
  base: replicas,
  ...settings,
});
const runLevel = (settings, rate, seed = 1) =>
  new Simulation(level(rate), { from: 0, to: 6 * HOUR }, seed).runInDetail([], settings);

function runFor(workload, duration, rate = 0) {
  for (const end = workload.now + duration; workload.now < end; ) workload.step(rate);
  return workload;
}

describe("a batching server", () => {
  test("has the slowdown with which a full batch gives its throughput, and the batch that its token limit allows", () => {
    const { replica, concurrency, requestRate } = readFleet(batchingServer());
    expect(slowness(replica, 64)).toBeCloseTo(4);
    expect(concurrency).toBeCloseTo(32.5);
    expect(requestRate).toBeCloseTo(32.5 / 20);
    expect(readFleet(modelServer()).replica).toMatchObject({ maxBatch: 16, slowdown: 0 });
  });

  test("puts the whole slowdown on the tokens, since its prompt takes no longer to read", () => {
    // With half of 8 s before the first token, tokens are 2.5 times as slow once a request takes 14 s.
    expect(readFleet({ ...batchingServer(), firstTokenTime: 4 }).concurrency).toBeCloseTo(1 + 0.75 * 21);
  });

  test("does not crowd the requests of a stopping pod onto the others", () => {
    const workload = runFor(new ScaledWorkload(fixed(4, { routing: "least-request" }), 0), HOUR, 4);
    const before = workload.inFlight;
    workload.setPause(2);
    runFor(workload, 15, 4);
    expect(runFor(workload, 15, 2).inFlight / before).toBeCloseTo(0.5, 1);
  });

  // By Little's law, n = rate * 8 * (1 + (n - 1) / 21).
  test.each([
    [0.5, 4.71],
    [1.5, 26.67],
    [1.9, 52.41],
  ])("at %f requests a second runs %f at once", (rate, batch) => {
    expect(runFor(new ScaledWorkload(fixed(1), 0), HOUR, rate).inFlight).toBeCloseTo(batch, 1);
  });

  test("finishes no more than its throughput, and queues the rest", () => {
    const workload = runFor(new ScaledWorkload(fixed(1), 0), HOUR, 3);
    expect(workload.completed / HOUR).toBeCloseTo(2, 1);
    expect(workload.inFlight).toBe(64);
  });

  test("is late by its tokens while nothing waits", () => {
    const { lateShare, timeline } = runLevel(fixed(1), 1.8, "average");
    expect(Math.max(...timeline.waiting)).toBe(0);
    expect(lateShare).toBeGreaterThan(0.95);
    expect(runLevel(fixed(1, { maxTokenTime: undefined }), 1.8, "average").lateShare).toBe(0);
    expect(runLevel(fixed(1), 1).lateShare).toBeLessThan(0.001);
  });

  test("is always late when a request alone misses the limit on tokens", () => {
    expect(runLevel(fixed(1, { maxTokenTime: 0.01 }), 0.5).lateShare).toBeCloseTo(1, 2);
  });

  test("is late less often behind a least-request router than behind a random one", () => {
    const [random, least] = ["random", "least-request"].map(
      (routing) => runLevel(fixed(8, { routing }), 11.5).lateShare,
    );
    expect(random).toBeGreaterThan(0.05);
    expect(least).toBeLessThan(random / 3);
  });

  test("behind a least-request router, leaves a backlog at the old pod while new ones take the new requests", () => {
    const afterScaleUp = (routing) => {
      const settings = { ...batchingServer([]), base: 1, coldStart: 0, routing };
      const workload = runFor(new ScaledWorkload(settings, 0), 5 * MINUTE, 4);
      workload.setMinimum(10);
      return runFor(workload, 90, 4);
    };
    const routed = afterScaleUp("least-request");
    expect(afterScaleUp("shared-queue").waiting).toBe(0);
    // One pod takes 2 a second from a backlog of about 600.
    expect(routed.waiting).toBeGreaterThan(400);
    const { late, waiting } = routed;
    expect(runFor(routed, 10 * MINUTE, 4).waiting).toBe(0);
    expect(routed.late - late).toBeLessThan(waiting + 2 * 64);
  });

  test("behind a least-request router, counts every request of an overload as late while pods come and go", () => {
    const settings = { ...batchingServer([]), base: 0, coldStart: 0, maxWait: 0, routing: "least-request" };
    const workload = new ScaledWorkload(settings, 0);
    for (const pods of [0, 1, 2, 4, 3, 1, 5, 0, 2]) {
      workload.setPause(pods);
      runFor(workload, 10 * MINUTE, 40);
    }
    expect(workload.outcome().lateShare).toBeGreaterThan(0.99);
    expect(workload.completed / (10 * MINUTE)).toBeGreaterThanOrEqual(2 * 17);
  });

  test.each([
    // 40 ms is a batch of 22, which finishes 1.375 requests a second.
    ["the time between tokens", triggerOn("token-time", 0.04, MEAN), 20 / 1.375],
    // An eighth of the cache is a batch of 8, which finishes 0.75.
    ["the KV cache", triggerOn("utilization", 0.125, MEAN), 20 / 0.75],
  ])("under a trigger on %s settles near its threshold", (_, trigger, replicas) => {
    const settled = runLevel(batchingServer([trigger]), 20, "average").timeline.replicas.at(-1);
    expect(Math.abs(settled / replicas - 1)).toBeLessThan(0.12);
  });

  test("has its token-time trigger named as left out while its token time is unknown", () => {
    const settings = batchingServer([triggerOn("token-time", 0.04, MEAN)]);
    expect(unmodelled(settings)).toEqual([]);
    expect(unmodelled({ ...settings, tokenTime: undefined })).toMatchObject([{ label: "token-time" }]);
  });

  test("keeps 5% late at its safe utilization, which a tighter limit lowers and a larger pool raises", () => {
    const settings = fixed(1, { routing: "least-request" });
    const safeRate = (limits, replicas) =>
      safeUtilization({ ...settings, ...limits }, 0.05, replicas) * readFleet({ ...settings, ...limits }).requestRate;
    const rate = safeRate({}, 1);
    expect(runLevel(settings, 0.9 * rate).lateShare).toBeLessThan(0.05);
    expect(runLevel(settings, 1.1 * rate).lateShare).toBeGreaterThan(0.05);
    expect(safeRate({ maxTokenTime: 0.03 }, 1)).toBeLessThan(0.7 * rate);
    expect(safeRate({}, 16)).toBeGreaterThan(1.05 * rate);
  });
});

describe("on nodes of four pods", () => {
  const behavior = { ...DEFAULT_BEHAVIOR, scaleDown: { ...DEFAULT_BEHAVIOR.scaleDown, stabilizationWindow: 0 } };
  function startWith(replicas, settings) {
    const pool = { podsPerNode: 4, coldStart: 5 * MINUTE, modelLoad: MINUTE, nodeLinger: 10 * MINUTE };
    return new ScaledWorkload({ ...batchingServer([], { behavior }), base: replicas, ...pool, ...settings }, 0);
  }
  function scaleTo(workload, replicas, duration, rate) {
    workload.setMinimum(replicas);
    runFor(workload, duration, rate);
    return { ready: workload.ready, places: workload.replicaSet.nodes.places };
  }

  test("a paid place starts in the model's load time, and a new node in the whole cold start", () => {
    const workload = startWith(1);
    expect(scaleTo(workload, 6, 60)).toEqual({ ready: 1, places: 8 });
    expect(scaleTo(workload, 6, 15).ready).toBe(4);
    expect(scaleTo(workload, 6, 225).ready).toBe(4);
    expect(scaleTo(workload, 6, 15).ready).toBe(6);
  });

  test("a node is billed in full", () => {
    expect(runFor(startWith(5), HOUR).outcome()).toMatchObject({ replicaHours: 5, billedHours: 8 });
  });

  test("a run that goes on from thinly filled nodes pays for them, until its pods are fewer", () => {
    const settings = { ...batchingServer([], { behavior }), base: 1, podsPerNode: 4 };
    const simulation = new Simulation(level(0), { from: 0, to: HOUR });
    const resume = (floor, onNodes) => simulation.resume(Array(60).fill(floor), settings, onNodes);
    expect(resume(4)).toMatchObject({ billedHours: 4, onNodes: 1 });
    expect(resume(4, 3)).toMatchObject({ billedHours: 12, onNodes: 3 });
    expect(resume(2, 3).onNodes).toBe(2);
  });

  test("a scale-in thins the fuller nodes and frees none, unless it empties nodes first", () => {
    const shrink = (workload) => [11, 10, 9, 8, 7, 6, 5, 4].map((count) => scaleTo(workload, count, HOUR / 2)).at(-1);
    expect(shrink(startWith(12))).toEqual({ ready: 4, places: 12 });
    expect(shrink(startWith(12, { scaleIn: "emptiest-node" }))).toEqual({ ready: 4, places: 4 });
  });

  test("an empty node lingers, and takes pods meanwhile", () => {
    const [left, reused] = [0, 1].map(() => startWith(8, { scaleIn: "emptiest-node" }));
    expect(scaleTo(left, 4, 10 * MINUTE).places).toBe(8);
    expect(scaleTo(left, 4, 30).places).toBe(4);
    scaleTo(reused, 4, 5 * MINUTE);
    expect(scaleTo(reused, 8, 75)).toEqual({ ready: 8, places: 8 });
  });

  test("a deleted pod holds its place until its answers have ended", () => {
    const bounce = (rate) => {
      const workload = runFor(startWith(4), 5 * MINUTE, rate);
      scaleTo(workload, 3, 15, rate);
      return scaleTo(workload, 4, 15, rate).places;
    };
    expect([bounce(0), bounce(4)]).toEqual([4, 8]);
  });
});

describe("a ScaledJob", () => {
  const behavior = {
    scaleUp: { ...DEFAULT_BEHAVIOR.scaleUp, tolerance: 0 },
    scaleDown: { ...DEFAULT_BEHAVIOR.scaleDown, stabilizationWindow: 60 },
  };
  const jobs = (runsJobs, trigger) => ({
    ...modelServer([trigger], { runsJobs, behavior }),
    throughput: 1 / HOUR,
    serviceTime: HOUR,
    base: 0,
  });

  test.each([
    [true, 10],
    [false, 6],
  ])("runs its floor on top of its backlog: %s gives %i", (runsJobs, replicas) => {
    const workload = new ScaledWorkload(jobs(runsJobs, triggerOn("inside", 5, { reads: "queue" })), 0);
    workload.setMinimum(6);
    workload.step(20 / 15);
    expect(runFor(workload, 2 * MINUTE).replicas).toBe(replicas);
  });

  test("keeps the Jobs that are starting or busy when its floor falls, and loses the idle ones", () => {
    const workload = new ScaledWorkload(jobs(true, triggerOn("waiting", 5, { reads: "queue" })), 0);
    workload.setMinimum(6);
    runFor(workload, MINUTE);
    workload.setMinimum(1);
    expect(runFor(workload, 3 * MINUTE).replicas).toBe(6);
    workload.step(3 / 15);
    expect(runFor(workload, 5 * MINUTE).replicas).toBe(3);
  });
});
