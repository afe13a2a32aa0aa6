import { expect, test } from "vitest";
import { daily, scenario, workerOf } from "../../support/scenario.ts";

const pool = (reserved, budget = 100) => ({
  pools: new Map([["a100", budget]]),
  reserved: new Map([["a100", reserved]]),
});
const member = (annotations = {}) => ({ annotations: { pool: "a100", ...annotations }, spec: { maxReplicaCount: 40 } });
const steady = { usual: daily({ "00:00": 10 }), from: "08:50", ...member() };

test("a target that would stand down is warmed on reserved GPUs, and on no others", async () => {
  const [paid, roomy, tight] = [0, 100, 12].map((reserved) => scenario({ ...steady, config: pool(reserved) }));
  for (const s of [paid, roomy, tight]) await s.runTo("08:52");
  expect(paid.statusAt("08:52")).toMatchObject({ reason: "standing-down", floor: 0 });
  expect(roomy.statusAt("08:52")).toMatchObject({ reason: "reserved-gpus", message: expect.stringContaining("a100") });
  expect([roomy.minimumAt("08:52"), tight.minimumAt("08:52")]).toEqual([13, 12]);
});

test("a free floor gives way to another member's peak, by the GPUs of its pods", async () => {
  const s = scenario({ ...steady, config: pool(44) });
  s.world.add(workerOf({ name: "large", gpus: 2, ...member({ "max-floor": "20" }) }));
  await s.runTo("08:58");
  expect(s.minimumAt("08:52")).toBe(13);
  expect([s.minimumAt("08:58"), s.minimumAt("08:58", "large")]).toEqual([4, 20]);
});

test("within the pool's budget, a free floor is served after a paid one, and announces no shortfall", async () => {
  const s = scenario({ ...steady, config: pool(100, 25) });
  s.world.add(workerOf({ name: "peaky", ...member({ "max-floor": "20" }) }));
  await s.runTo("08:58");
  expect([s.minimumAt("08:58"), s.minimumAt("08:58", "peaky")]).toEqual([5, 20]);
  expect(s.events("CapacityShortfall")).toEqual([]);
});

test("the idle budget neither limits nor counts the replicas on reserved GPUs", async () => {
  const s = scenario({ from: "08:50", config: pool(12), ...member({ "idle-budget": "0" }) });
  await s.runTo("08:58");
  expect(s.statusAt("08:58")).toMatchObject({ floor: 12, reason: "idle-budget", present: { idle: { spent: 0 } } });
});
