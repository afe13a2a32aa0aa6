import { describe, expect, test, vi } from "vitest";
import { DAY } from "../../../../src/series/time.ts";
import { ID, scenario } from "../../../support/scenario.ts";

const STATE = "forewarm.dev/state";
const FORCE = "autoscaling.keda.sh/force-activation";

describe("6. the base is never lost", () => {
  test("it is recorded in the same patch as the floor, and restored after the peak", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    const patch = vi.spyOn(s.world.cluster, "patch");
    await s.runTo("09:55");
    const [, { metadata, spec }] = patch.mock.calls[0];
    expect(JSON.parse(metadata.annotations[STATE])).toMatchObject({ version: 1, base: 2, floor: spec.minReplicaCount });
    expect(metadata.resourceVersion).toBeDefined();
    expect(s.minimumAt("09:55")).toBe(2);
    expect(s.annotations()).not.toHaveProperty([STATE]);
  });

  test("another writer's value becomes the base", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    await s.runTo("09:05");
    s.edit({ spec: { minReplicaCount: 4 } });
    await s.runTo("09:55");
    expect(s.statusAt("09:06")).toMatchObject({ base: 4, state: "raised" });
    expect(s.minimumAt("09:55")).toBe(4);
  });

  test("a reset to the old base is raised again, and reported once when it repeats", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    for (const [reset, next, fights] of [
      ["09:03", "09:04", 0],
      ["09:06", "09:07", 1],
      ["09:09", "09:10", 1],
    ]) {
      await s.runTo(reset);
      s.edit({ spec: { minReplicaCount: 2 } });
      await s.runTo(next);
      expect(s.minimumAt(next)).toBeGreaterThanOrEqual(20);
      expect(s.events("FloorContested")).toHaveLength(fights);
      expect(s.metrics("ContestedFloors").at(-1).value).toBe(fights);
    }
  });

  test("base-replicas is the base whatever the spec says, until it is removed", async () => {
    const s = scenario({ spec: { minReplicaCount: 1 }, annotations: { "base-replicas": "3" } });
    await s.runTo("09:55");
    expect([s.minimumAt("08:40"), s.minimumAt("09:55")]).toEqual([3, 3]);
    s.edit({ annotations: { "forewarm.dev/base-replicas": undefined } });
    await s.runTo("09:56");
    expect(s.minimumAt("09:56")).toBe(1);
  });

  test.each([[2], [0], [undefined]])("opting out restores a minimum of %s exactly", async (minReplicaCount) => {
    const s = scenario({ spec: { minReplicaCount } });
    await s.runTo("09:05");
    s.edit({ annotations: { "forewarm.dev/mode": undefined } });
    await s.runTo("09:07");
    expect(s.minimumAt("09:06")).toBe(minReplicaCount ?? null);
    expect(s.annotations()).not.toHaveProperty([STATE]);
    expect(s.statusAt("09:07")).toBeUndefined();
  });

  test("a raised floor does not become the base when a tool strips the state annotation", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    await s.runTo("09:05");
    s.edit({ annotations: { [STATE]: undefined } });
    await s.runTo("09:06");
    expect(JSON.parse(s.annotations()[STATE]).base).toBe(2);
    await s.runTo("09:55");
    expect(s.minimumAt("09:55")).toBe(2);
  });

  test("a stripped state that has no expiry is written back too", async () => {
    const s = scenario({ spec: { minReplicaCount: 1 }, annotations: { "base-replicas": "2" } });
    await s.runTo("08:42");
    s.edit({ annotations: { [STATE]: undefined } });
    await s.runTo("08:43");
    expect(JSON.parse(s.annotations()[STATE])).toEqual({ version: 1, base: 1, floor: 2 });
  });

  test.each([["{"], ['{"version":2,"base":2,"floor":9}']])(
    "an object with the state %s is left untouched",
    async (text) => {
      const s = scenario({ spec: { minReplicaCount: 9 }, annotations: { state: text } });
      await s.runTo("09:00");
      expect(s.minimumAt("09:00")).toBe(9);
      expect(s.annotations()[STATE]).toBe(text);
      expect(s.statusAt("09:00")).toMatchObject({ state: "set-aside", message: expect.stringContaining(STATE) });
    },
  );
});

describe("7. the floor keeps to its limits", () => {
  test("it never passes the live maximum, or max-floor", async () => {
    const s = scenario({ spec: { maxReplicaCount: 12 } });
    await s.runTo("09:00");
    s.edit({ spec: { maxReplicaCount: 8 } });
    await s.runTo("09:01");
    s.edit({ annotations: { "forewarm.dev/max-floor": "5" } });
    await s.runTo("09:02");
    expect(["09:00", "09:01", "09:02"].map((clock) => s.minimumAt(clock))).toEqual([12, 8, 5]);
  });

  test("the spec is patched only when the floor changes", async () => {
    const s = scenario({ spec: { maxReplicaCount: 12 } });
    const patch = vi.spyOn(s.world.cluster, "patch");
    await s.runTo("10:00");
    expect(patch.mock.calls.flatMap(([, { spec }]) => spec ?? [])).toEqual([
      { minReplicaCount: 12 },
      { minReplicaCount: null },
    ]);
    expect(patch.mock.calls.length).toBeLessThanOrEqual(5);
  });

  test.each([
    ["paused", "true"],
    ["paused", ""],
    ["paused-replicas", "0"],
    ["paused-scale-out", "1"],
  ])("nothing is raised under %s=%j", async (name, value) => {
    const s = scenario();
    s.edit({ annotations: { [`autoscaling.keda.sh/${name}`]: value } });
    const patch = vi.spyOn(s.world.cluster, "patch");
    await s.runTo("09:00");
    expect(patch).not.toHaveBeenCalled();
    expect(s.statusAt("09:00")).toMatchObject({ reason: "paused", message: expect.stringContaining(name) });
  });

  test("paused=false is no pause, and paused-scale-in keeps a floor from falling", async () => {
    const s = scenario();
    s.edit({ annotations: { "autoscaling.keda.sh/paused": "false", "autoscaling.keda.sh/paused-scale-in": "true" } });
    await s.runTo("10:00");
    expect(s.minimumAt("10:00")).toBeGreaterThanOrEqual(20);
    s.edit({ annotations: { "autoscaling.keda.sh/paused-scale-in": undefined } });
    await s.runTo("10:01");
    expect(s.minimumAt("10:01")).toBeNull();
  });

  test("an idle target is activated for the pre-warm, and only for that", async () => {
    const s = scenario({ spec: { idleReplicaCount: 0, minReplicaCount: 1 } });
    await s.runTo("08:50");
    expect(s.annotations()).not.toHaveProperty([FORCE]);
    await s.runTo("08:59");
    expect(s.annotations()[FORCE]).toBe("true");
    expect(s.readyAt("08:59")).toBeGreaterThanOrEqual(20);
    await s.runTo("09:55");
    expect(s.annotations()).not.toHaveProperty([FORCE]);
    expect(s.minimumAt("09:55")).toBe(1);
  });

  test("an idle target whose base covers the peak is activated with no raise", async () => {
    const s = scenario({ spec: { idleReplicaCount: 0, minReplicaCount: 40 } });
    await s.runTo("08:59");
    expect([s.readyAt("08:50"), s.minimumAt("08:59"), s.readyAt("08:59")]).toEqual([0, 40, 40]);
  });

  test("the user's own force-activation is left alone", async () => {
    const s = scenario({ spec: { idleReplicaCount: 0, minReplicaCount: 1 } });
    s.edit({ annotations: { [FORCE]: "True" } });
    await s.runTo("09:55");
    expect(s.annotations()[FORCE]).toBe("True");
  });
});

describe("8. a 200 is not a pod", () => {
  test("a floor that creates no pods is reported within minutes, with KEDA's own complaint", async () => {
    const s = scenario();
    s.worker.work = () => {};
    await s.runTo("08:41");
    const conditions = [{ type: "Ready", status: "False", message: "triggers are failing" }];
    s.world.cluster.put({ ...s.world.cluster.get(ID), status: { conditions } });
    await s.runTo("09:05");
    expect(s.events("FloorWithoutPods")).toMatchObject([
      { target: ID, readyReplicas: 0, at: expect.stringMatching(/T08:5/) },
    ]);
    expect(s.statusAt("09:05").warnings).toEqual([
      expect.stringContaining("only while its own trigger works"),
      expect.stringContaining("triggers are failing"),
    ]);
    expect(s.metrics("FloorsWithoutPods").at(-1).value).toBe(1);
  });

  test("pods that never become Ready are reported, and pods that do are not", async () => {
    const [stuck, sound] = [scenario({ coldStart: DAY }), scenario()];
    await stuck.runTo("09:29");
    await sound.runTo("09:29");
    expect(stuck.events("FloorWithoutPods")).toMatchObject([{ message: expect.stringContaining("Pending") }]);
    expect(sound.events("FloorWithoutPods")).toEqual([]);
  });
});
