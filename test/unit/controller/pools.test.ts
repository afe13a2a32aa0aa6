import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { allocate, allocatePool } from "../../../src/capacity/pool.ts";
import { daily, scenario, workerOf } from "../../support/scenario.ts";

const pooled = (budget) => ({ pools: new Map([["a100", budget]]) });
const member = (annotations = {}, spec = {}) => ({
  annotations: { pool: "a100", ...annotations },
  spec: { maxReplicaCount: 20, ...spec },
});

test("floors above base, weighted by GPUs, stay within the budget, and the higher priority is served first", async () => {
  const s = scenario({ config: pooled(30), ...member({ priority: "1" }, { minReplicaCount: 2 }) });
  s.world.add(workerOf({ name: "large", gpus: 4, ...member({}, { minReplicaCount: 1 }) }));
  await s.runTo("08:58");
  expect([s.minimumAt("08:58"), s.minimumAt("08:58", "large")]).toEqual([20, 4]);
  expect(s.statusAt("08:58", "large")).toMatchObject({
    reason: "pool-budget",
    message: expect.stringContaining("a100"),
  });
  expect(s.events("CapacityShortfall")[0]).toMatchObject({
    target: "media/large",
    limit: "pool",
    pool: "a100",
    at: "2026-03-12T08:40:00Z",
    missingReplicas: 16,
  });
});

test("a lower priority yields before the higher one rises, and if it cannot, the higher one waits", async () => {
  const s = scenario({ config: pooled(20), usual: daily({ "08:50": 20, "10:00": 0 }), ...member() });
  s.world.add(workerOf({ name: "urgent", ...member({ priority: "5" }) }));
  await s.runTo("08:50");
  const patch = s.world.cluster.patch.bind(s.world.cluster);
  const refusing = vi
    .spyOn(s.world.cluster, "patch")
    .mockImplementation((id, body) => (id === "media/render" ? Promise.reject(new Error("503")) : patch(id, body)));
  await s.runTo("08:57");
  expect([s.minimumAt("08:57"), s.minimumAt("08:57", "urgent")]).toEqual([20, null]);

  refusing.mockImplementation(patch).mockClear();
  await s.runTo("08:58");
  expect(refusing.mock.calls.map(([id, { spec }]) => [id, spec.minReplicaCount])).toEqual([
    ["media/render", null],
    ["media/urgent", 20],
  ]);
});

test("equals share an odd budget the same way in every tick, in whatever order they are listed", async () => {
  const s = scenario({ config: pooled(21), ...member() });
  s.world.add(workerOf({ name: "equal", ...member() }));
  const list = s.world.cluster.objects.bind(s.world.cluster);
  await s.runTo("08:58");
  s.world.cluster.objects = async () => (await list()).reverse();
  await s.runTo("08:59");
  for (const clock of ["08:58", "08:59"]) expect([s.minimumAt(clock, "equal"), s.minimumAt(clock)]).toEqual([11, 10]);
});

test("a member that is set aside still holds its share", async () => {
  const s = scenario({ config: pooled(25), usual: daily({ "08:50": 20, "10:00": 0 }), ...member() });
  s.world.add(workerOf({ name: "urgent", ...member({ priority: "5" }) }));
  await s.runTo("08:50");
  s.edit({ annotations: { "forewarm.dev/buffer": "many" } });
  await s.runTo("08:58");
  expect([s.minimumAt("08:58"), s.minimumAt("08:58", "urgent")]).toEqual([20, 5]);
});

test("a member in observe mode sees what it would get, and takes nothing", async () => {
  const s = scenario({ config: pooled(20), ...member() });
  s.world.add(workerOf({ name: "watched", ...member({ mode: "observe" }) }));
  await s.runTo("08:58");
  expect([s.minimumAt("08:58"), s.statusAt("08:58", "watched").floor]).toEqual([20, 10]);
});

test("a pool with no budget sets its target aside, and names one that has", async () => {
  const s = scenario({ config: pooled(20), annotations: { pool: "a1000" } });
  await s.runTo("08:40");
  expect(s.statusAt("08:40")).toMatchObject({ state: "set-aside", message: expect.stringContaining('such as "a100"') });
});

test("a buffer keeps spare replicas warm when there is no demand at all", async () => {
  const s = scenario({ from: "03:00", annotations: { buffer: "2" } });
  await s.runTo("03:06");
  expect([s.minimumAt("03:00"), s.readyAt("03:06")]).toEqual([2, 2]);
});

test.each([
  ["no grant", undefined],
  ["a granted priority", new Map([["idle", 1]])],
])(
  "an idle tenant's buffer, with %s, yields the pool to another's peak, and has it back after",
  async (_, priorities) => {
    const s = scenario({ config: { ...pooled(16), priorities }, ...member() });
    const idle = workerOf({ name: "spare", usual: () => 0, ...member({ priority: "1", buffer: "16" }) });
    s.world.add({ ...idle, object: { ...idle.object, metadata: { ...idle.object.metadata, namespace: "idle" } } });
    await s.runTo("09:50");
    const floorsAt = (clock) => [s.minimumAt(clock), s.minimumAt(clock, "spare")];
    expect(["08:41", "08:58", "09:50"].map(floorsAt)).toEqual([
      [null, 16],
      [16, null],
      [null, 16],
    ]);
  },
);

test("a pool keeps to its budget, wastes nothing, and gives no buffer a GPU that demand could use", () => {
  const claim = fc.record({
    namespace: fc.constantFrom("a", "b", "c"),
    replicas: fc.nat(30),
    demand: fc.nat(30),
    gpus: fc.constantFrom(0, 1, 2, 8),
    priority: fc.nat(2),
  });
  const property = fc.property(fc.nat(100), fc.array(claim, { maxLength: 6 }), (budget, claims) => {
    const grants = [...allocatePool({ name: "a100", budget, priorities: new Map([["a", 1]]) }, [], claims)];
    const left = grants.reduce((gpus, [each, granted]) => gpus - each.gpus * granted, budget);
    const buffers = grants.reduce((gpus, [each, granted]) => gpus + each.gpus * Math.max(0, granted - each.demand), 0);
    expect(left).toBeGreaterThanOrEqual(0);
    for (const [each, granted] of grants) {
      expect(Number.isInteger(granted) && granted >= 0 && granted <= each.replicas).toBe(true);
      if (granted < each.replicas) expect(each.gpus).toBeGreaterThan(left + (granted < each.demand ? buffers : 0));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("any allocation keeps to the budget, and leaves no GPUs that a claim could use", () => {
  const claim = fc.record({ replicas: fc.nat(30), gpus: fc.constantFrom(0, 1, 2, 8), priority: fc.nat(2) });
  const property = fc.property(fc.nat(100), fc.array(claim, { maxLength: 6 }), (budget, claims) => {
    const grants = [...allocate(budget, claims)];
    const left = grants.reduce((gpus, [each, granted]) => gpus - each.gpus * granted, budget);
    expect(left).toBeGreaterThanOrEqual(0);
    expect(grants).toHaveLength(claims.length);
    for (const [each, granted] of grants) {
      expect(Number.isInteger(granted) && granted >= 0 && granted <= each.replicas).toBe(true);
      if (granted < each.replicas) expect(each.gpus).toBeGreaterThan(left);
    }
  });
  fc.assert(property, { seed: 1 });
});
