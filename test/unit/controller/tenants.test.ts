import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { World } from "../../../src/demo/world.ts";
import { DAY } from "../../../src/series/time.ts";
import { listStatuses } from "../../../src/status/store.ts";
import { identifyTarget } from "../../../src/target/kinds/registry.ts";
import { liveFloor } from "../../../src/target/minimum.ts";
import { PRIORITIES, SHARES } from "../../../src/target/operator-values.ts";
import { TODAY, workerOf } from "../../support/scenario.ts";

const { demand } = workerOf({ usual: () => 0, days: 0 });

/** Each target's floor is its buffer, which needs no fit. */
function tenants(config = {}) {
  const world = new World(TODAY, { pools: new Map([["a100", 20]]), ...config });
  const add = (id, annotations, spec) => {
    const [namespace, name] = id.split("/");
    const { object, ...worker } = workerOf({ name, annotations, days: -2 });
    const metadata = { ...object.metadata, namespace };
    world.add({ ...worker, demand, object: { ...object, metadata } });
    world.cluster.put({ metadata, spec: { ...object.spec, ...spec } });
  };
  const floorOf = (id) => liveFloor(world.cluster.get(id));
  return { world, add, floorOf, tick: () => reconcile(world, world.config) };
}

const forged = { state: JSON.stringify({ version: 1, base: 0, floor: 90 }), "late-cost": "set aside" };

test.each([
  ["priority", { priority: "1000000", buffer: "20" }],
  ["buffer", { buffer: "100000" }],
  ["a forged state", forged, { minReplicaCount: 90 }],
  ["a forged state that cannot be weighed", forged, { minReplicaCount: 90, triggers: [] }],
])("a tenant takes no more than its share through %s", async (_, annotations, spec) => {
  const { add, floorOf, tick } = tenants({
    priorities: PRIORITIES.read("*=0"),
    shares: SHARES.read("*=25%,media=100%"),
  });
  add("media/render", { pool: "a100", buffer: "15" });
  add("greedy/all", { pool: "a100", ...annotations }, spec);
  await tick();
  expect(floorOf("media/render")).toBe(15);
});

test("a priority counts up to the namespace's highest", async () => {
  const { add, floorOf, tick } = tenants({ priorities: PRIORITIES.read("search=5,*=0") });
  add("search/rank", { pool: "a100", buffer: "15", priority: "1" });
  add("greedy/all", { pool: "a100", buffer: "15", priority: "99" });
  await tick();
  expect([floorOf("search/rank"), floorOf("greedy/all")]).toEqual([15, 5]);
});

test("without a grant, a priority orders only its own namespace's targets", async () => {
  const { add, floorOf, tick } = tenants();
  add("greedy/first", { pool: "a100", buffer: "8", priority: "99" });
  add("greedy/second", { pool: "a100", buffer: "8", priority: "98" });
  add("media/render", { pool: "a100", buffer: "15" });
  await tick();
  expect(["greedy/first", "greedy/second", "media/render"].map(floorOf)).toEqual([8, 2, 10]);
});

test("without shares, a larger claim or more targets take nothing more from another namespace", async () => {
  const { add, floorOf, tick } = tenants();
  for (const name of ["a", "b", "c"]) add(`greedy/${name}`, { pool: "a100", buffer: "100000" });
  add("media/render", { pool: "a100", buffer: "8" });
  await tick();
  expect(["greedy/a", "greedy/b", "greedy/c", "media/render"].map(floorOf)).toEqual([4, 4, 4, 8]);
});

test.each(["a=50", "a=101%", "A=5%", "a=5%,a=6%", "a"])("%j is no list of shares", (text) => {
  expect(SHARES.read(text)).toBeUndefined();
});

const onVllm = { type: "prometheus", metadata: { query: "sum(vllm:num_requests_waiting)", threshold: "5" } };

test.each([
  ["an annotation", { demand: "prometheus:main slow" }, {}],
  ["a trigger", {}, { triggers: [onVllm] }],
])("queries from %s that hang hold up no other namespace, in a pool or out of it", async (_, annotations, spec) => {
  const { world, add, floorOf, tick } = tenants();
  const slow = { ...annotations, buffer: "10" };
  for (let i = 0; i < 110; i++) add(`a-slow/worker-${i}`, i === 0 ? { ...slow, pool: "a100" } : slow, spec);
  add("media/alone", { buffer: "3" });
  add("media/pooled", { buffer: "15", pool: "a100" });
  let fail = (_) => {};
  const hang = new Promise((_, reject) => (fail = reject));
  const arrivals = world.demand.arrivals.bind(world.demand);
  world.demand.arrivals = (source, range) => ("server" in source ? hang : arrivals(source, range));

  const ticking = tick();
  await setImmediate();
  expect(floorOf("media/alone")).toBe(3);
  await world.clock.sleep(4);
  await setImmediate();
  expect(floorOf("media/pooled")).toBe(15);
  fail(new Error("no answer"));
  await ticking;
  expect(floorOf("a-slow/worker-0")).toBe(5);
});

test("a tenant's long text does not reach the status", async () => {
  const { add, tick } = tenants();
  const trigger = { type: "aws-sqs-queue", metadata: { queueURL: "x".repeat(500_000), awsRegion: "us-east-1" } };
  add("big/url", {}, { triggers: [trigger] });
  add("big/triggers", {}, { triggers: Array.from({ length: 500 }, () => ({})) });
  add("big/number", { "cold-start": "1".repeat(250_000) });
  const statuses = await tick();
  expect(statuses.map(({ state }) => state)).toEqual(["set-aside", "set-aside", "set-aside"]);
  for (const status of statuses) expect(JSON.stringify(status).length).toBeLessThan(1500);
});

test("a tick of one namespace leaves the statuses of the others, until they are abandoned", async () => {
  const { world, add, tick } = tenants();
  for (const id of ["media/render", "media/gone", "search/rank"]) add(id, {});
  await tick();
  world.cluster.covers = (id) => id.startsWith("media/");
  const objects = await world.cluster.objects();
  world.cluster.objects = async () => objects.filter((object) => identifyTarget(object) === "media/render");
  const stored = async () =>
    tick().then(async () => (await listStatuses(world.table)).entries.map(({ target }) => target));
  expect(await stored()).toEqual(["media/render", "search/rank"]);
  world.clock.time += 2 * DAY;
  expect(await stored()).toEqual(["media/render"]);
});

test("a pool member that is slow to read keeps its priority", async () => {
  const { world, add, floorOf, tick } = tenants();
  add("media/slow", { pool: "a100", buffer: "15", priority: "1" });
  const patch = world.cluster.patch.bind(world.cluster);
  world.cluster.patch = async () => "gone";
  await tick();
  world.cluster.patch = patch;
  add("media/quick", { pool: "a100", buffer: "15" });
  let answer = () => {};
  const slow = new Promise((resolve) => (answer = resolve));
  world.demand.depth = async ({ queues }) => (queues[0].name === "slow" ? slow : undefined);

  const ticking = tick();
  await setImmediate();
  await world.clock.sleep(4);
  await setImmediate();
  expect([floorOf("media/quick"), floorOf("media/slow")]).toEqual([5, 0]);
  answer();
  await ticking;
  expect(floorOf("media/slow")).toBe(15);
});
