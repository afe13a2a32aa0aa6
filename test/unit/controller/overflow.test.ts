import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { DAY, MINUTE } from "../../../src/series/time.ts";
import { GRANT_EVERYTHING } from "../../../src/target/grants.ts";
import { gatewayTo, RENDER } from "../../support/api.ts";
import { daily, ID, objectOf, scenario, workerOf } from "../../support/scenario.ts";

const usual = daily({ "09:00": 20, "09:12": 0 });
const CLOUD = { throughput: "2", "cold-start": "8m", demand: "sqs:render" };

/** A peak of 20 on render, which spills to a fleet on the same queue that is twice as fast and slower to start. */
function spilling({ annotations, cloud, ...options }) {
  const spills = { demand: "sqs:render", "spill-to": "cloud", ...annotations };
  const s = scenario({ from: "08:49", usual, annotations: spills, ...options });
  s.world.add(
    workerOf({
      name: "cloud",
      usual: daily({}),
      coldStart: 8 * MINUTE,
      spec: { triggers: objectOf().spec.triggers },
      annotations: { ...CLOUD, ...cloud },
    }),
  );
  return { ...s, cloudAt: (clock) => s.minimumAt(clock, "cloud") ?? 0 };
}

test("what passes the maximum warms the second target, by its own speed and start, and is released first", async () => {
  const s = spilling({ spec: { maxReplicaCount: 8 } });
  await s.runTo("09:22");
  expect([s.cloudAt("08:49"), s.cloudAt("08:52"), s.cloudAt("09:05")]).toEqual([0, 6, 6]);
  expect([s.minimumAt("08:52"), s.minimumAt("08:56")]).toEqual([null, 8]);
  expect(s.statusAt("09:05", "cloud")).toMatchObject({ reason: "spill-over", message: expect.stringContaining(ID) });
  const lastRaised = (name) => s.clocks().findLast((clock) => s.minimumAt(clock, name) > 0);
  expect(lastRaised("cloud") < lastRaised("render")).toBe(true);

  // The manual's rule for another cluster.
  const [, paths, template] = /```json\n(\{ "replicas.*)\n```\n\n```text\n(.*)/.exec(
    readFileSync("docs/configure.md", "utf8"),
  );
  const [detail] = s.events("CapacityShortfall");
  const body = JSON.parse(template.replace(/<(\w+)>/g, (_, name) => detail[JSON.parse(paths)[name].split(".")[2]]));
  const other = scenario({ from: "08:49", days: 0 });
  await other.runTo("08:49");
  expect((await gatewayTo(other.world)("POST", `${RENDER}/overrides`, body)).body.override).toMatchObject({
    replicas: detail.missingReplicas,
    from: detail.from,
  });
});

test("what passes a Kafka trigger's partitions is announced, and warms the second target", async () => {
  const metadata = { topic: "clips", lagThreshold: "10", partitionLimitation: "0-7" };
  const s = spilling({
    from: "08:54",
    spec: { triggers: [{ type: "kafka", metadata }] },
    config: { grants: GRANT_EVERYTHING },
  });
  await s.runTo("08:58");
  const [{ limit, neededReplicas, missingReplicas, message }] = s.events("CapacityShortfall");
  expect([limit, neededReplicas - missingReplicas]).toEqual(["partitions", 8]);
  expect(message).toContain("more than the number of partitions allows");
  expect([s.minimumAt("08:58"), s.cloudAt("08:58")]).toEqual([8, 6]);
});

test.each([
  ["nothing that fits", {}, "08:58", 0],
  [
    "what a pool has no room for",
    { config: { pools: new Map([["a100", 10]]) }, annotations: { pool: "a100" } },
    "08:58",
    5,
  ],
  ["what gets no pods, within its own limit", { coldStart: DAY, cloud: { "max-floor": "7" } }, "09:03", 7],
])("the second target warms for %s", async (_, options, clock, floor) => {
  const s = spilling({ from: "08:54", ...options });
  await s.runTo(clock);
  expect(s.cloudAt(clock)).toBe(floor);
});

test("a circle is refused, and a target that is not opted in is named", async () => {
  const { world } = scenario({ days: 0, annotations: { "spill-to": "back" } });
  world.add(workerOf({ name: "back", days: 0, annotations: { "spill-to": "render" } }));
  world.add(workerOf({ name: "lost", days: 0, annotations: { "spill-to": "nowhere" } }));
  expect(await reconcile(world, world.config)).toMatchObject([
    { state: "set-aside", message: expect.stringContaining("circle: media/back to media/render to media/back") },
    { state: "waiting", warnings: [expect.stringContaining("media/nowhere")] },
    { state: "set-aside" },
  ]);
});

test("a replica counts for what it serves within its limits, in what spills and in the shortfall", async () => {
  // A full batch finishes 1 a second. The limit on tokens allows a batch of 4, which finishes half as many.
  const curve = { "service-time": "6s", "max-batch": "16", "token-time": "30ms", "max-token-time": "40ms" };
  const s = spilling({ annotations: curve, spec: { maxReplicaCount: 8 } });
  await s.runTo("08:58");
  expect(s.cloudAt("08:58")).toBe((20 - 8 * 0.5) / 2);
  // At a full batch, the peak would need no more than 20.
  expect(s.events("CapacityShortfall")[0].neededReplicas).toBeGreaterThan(30);
});
