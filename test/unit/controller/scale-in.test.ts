import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { orderByNode } from "../../../src/capacity/deletion-costs.ts";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { MemoryTable } from "../../../src/platform/memory-table.ts";
import { release } from "../../../src/release/release.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { gatewayTo } from "../../support/api.ts";
import { objectOf, scenario, workerOf } from "../../support/scenario.ts";

const podsOn = (nodes) => [...nodes].map((node, index) => ({ uid: `${node}${index}`, node, gpus: 1 }));
const write = (pod, value) =>
  Object.assign(pod, { deletionCost: value === null ? undefined : { value, isOurs: true } });
const order = (pods) => orderByNode(pods, pods).map(({ pod, cost }) => write(pod, cost).uid);
const deletions = (pods) =>
  pods.toSorted((a, b) => a.deletionCost.value - b.deletionCost.value).map(({ node }) => node);

test("however pods come and go, they are deleted node by node from the emptiest, and a second pass writes nothing", () => {
  const steps = fc.array(fc.record({ gone: fc.nat(5), added: fc.array(fc.constantFrom(..."abcde")) }));
  const property = fc.property(steps, (changes) => {
    let pods = [];
    for (const { gone, added } of changes) {
      pods = [...pods.slice(gone), ...podsOn(added)];
      order(pods);
      const nodes = deletions(pods);
      const sizes = nodes.map((node) => nodes.filter((each) => each === node).length);
      expect(sizes).toEqual(sizes.toSorted((a, b) => a - b));
      expect(nodes.filter((node, index) => node !== nodes[index - 1])).toEqual([...new Set(nodes)]);
      expect(order(pods)).toEqual([]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a node that fills up or goes changes no other pod's cost", () => {
  const pods = podsOn("bbbbccca");
  order(pods);
  expect(order([...pods, ...podsOn("aac")])).toEqual(["a0", "a1", "c2"]);
  expect(order(pods.filter(({ node }) => node !== "b"))).toEqual([]);
});

test("the node of a pod that someone protected goes last", () => {
  const pods = podsOn("aabbb");
  pods[0].deletionCost = { value: 100, isOurs: false };
  expect(order(pods)).not.toContain("a0");
  expect(deletions(pods).join("")).toBe("bbbaa");
});

function ordering(mode, pods) {
  const s = scenario({ annotations: { mode, "scale-in": "emptiest-node" } });
  const setDeletionCost = vi.fn(async (pod, cost) => Boolean(write(pod, cost)));
  s.world.cluster.placement = { podsOf: async () => pods, podsOn: async () => [], setDeletionCost };
  return { ...s, patches: () => setDeletionCost.mock.calls.length };
}

test("a tick patches 50 of a target's pods, the next to go first, and removal outlasts an opt-out", async () => {
  const pods = podsOn(`${"a".repeat(60)}bb`);
  const s = ordering("active", pods);
  await s.runTo("08:40");
  expect([s.patches(), pods.at(-1).deletionCost.value]).toEqual([50, -2]);
  await s.runTo("08:42");
  expect(s.patches()).toBe(62);
  s.edit({ annotations: { "forewarm.dev/mode": undefined } });
  await s.runTo("08:44");
  expect(pods.filter(({ deletionCost }) => deletionCost)).toEqual([]);
});

test("a namespace with many pods to patch leaves another its share of the tick's 200", async () => {
  const s = ordering("active", []);
  const annotations = { "scale-in": "emptiest-node" };
  for (const name of "abcde") s.world.add(workerOf({ name, annotations, days: 0 }));
  const other = workerOf({ name: "chat", annotations, days: 0 });
  other.object.metadata.namespace = "search";
  s.world.add(other);
  const pods = new Map([..."abcde", "chat"].map((name) => [name, podsOn("a".repeat(50))]));
  s.world.cluster.placement.podsOf = async ({ metadata }) => pods.get(metadata.name) ?? [];
  await s.runTo("08:40");
  const patched = [...pods.values()].map((each) => each.filter(({ deletionCost }) => deletionCost).length);
  expect(patched).toEqual([30, 30, 30, 30, 30, 50]);
  await s.runTo("08:41");
  expect(s.patches()).toBe(300);
});

test.each([
  ["a restart", (s) => s.runTo("08:41")],
  ["a restart with an empty store", (s) => reconcile({ ...s.world, table: new MemoryTable() }, s.world.config)],
  ["a release", (s) => release(s.world)],
])("when scale-in is removed while forewarm is stopped, %s removes the costs", async (_, act) => {
  const pods = podsOn("aab");
  const s = ordering("active", pods);
  await s.runTo("08:40");
  s.edit({ annotations: { "forewarm.dev/scale-in": undefined } });
  await act(s);
  expect([s.patches(), pods.filter(({ deletionCost }) => deletionCost)]).toEqual([6, []]);
});

test("a release that may not read pods fails only for an object that has scale-in", async () => {
  const s = ordering("active", []);
  s.world.cluster.placement.podsOf = () => Promise.reject(new Error("403"));
  expect(await release(s.world)).toEqual([{ target: "media/render", error: "403" }]);
  s.edit({ annotations: { "forewarm.dev/scale-in": undefined } });
  expect(await release(s.world)).toEqual([]);
});

test("nothing is written in observe mode, or during a suspension", async () => {
  const [observed, suspended] = ["observe", "active"].map((mode) => ordering(mode, podsOn("aab")));
  const suspension = { to: "2026-03-12T12:00:00Z", reason: "incident" };
  expect((await gatewayTo(suspended.world)("POST", "/v1/suspensions", suspension)).status).toBe(201);
  for (const s of [observed, suspended]) await s.runTo("08:40");
  expect([observed.patches(), suspended.patches()]).toEqual([0, 0]);
});

test("the pods of a target that leaves during a suspension keep their costs until it ends", async () => {
  const pods = podsOn("aab");
  const s = ordering("active", pods);
  await s.runTo("08:40");
  await gatewayTo(s.world)("POST", "/v1/suspensions", { to: "2026-03-12T08:44:00Z", reason: "incident" });
  s.edit({ annotations: { "forewarm.dev/mode": undefined } });
  await s.runTo("08:43");
  expect(s.patches()).toBe(3);
  await s.runTo("08:44");
  expect(pods.filter(({ deletionCost }) => deletionCost)).toEqual([]);
});

test("releasing one deployment's floors leaves the costs of a target that another holds", async () => {
  const s = ordering("active", podsOn("aab"));
  s.edit({ annotations: { "forewarm.dev/buffer": "3" } });
  await s.runTo("08:40");
  expect(await release(s.world, { writer: "another" })).toEqual([]);
  const { writer } = JSON.parse(s.annotations()["forewarm.dev/state"]);
  expect(await release(s.world, { writer })).toMatchObject([{ from: 3 }, { costsRemoved: 3 }]);
});

test("a StatefulSet, which ignores deletion costs, is refused", () => {
  const spec = { scaleTargetRef: { kind: "StatefulSet", name: "render" } };
  expect(() => readTarget(objectOf({ annotations: { "scale-in": "emptiest-node" }, spec }))).toThrow(
    "needs a Deployment",
  );
});
