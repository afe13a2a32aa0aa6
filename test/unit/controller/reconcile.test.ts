import { describe, expect, test, vi } from "vitest";
import { dispatch } from "../../../src/controller/fit/dispatch.ts";
import { fit } from "../../../src/controller/fit/fit.ts";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { release } from "../../../src/release/release.ts";
import { fromIsoTime, MINUTE } from "../../../src/series/time.ts";
import { listDecisions, listStatuses } from "../../../src/status/store.ts";
import { GRANT_EVERYTHING } from "../../../src/target/grants.ts";
import { daily, ID, objectOf, scenario, timeOf, workerOf } from "../../support/scenario.ts";

const STATE = "forewarm.dev/state";

describe("fits", () => {
  test("dispatch asks for one fit of each target that is opted in", async () => {
    const { world } = scenario();
    world.cluster.put(objectOf({ name: "watched", annotations: { mode: "observe" } }));
    world.cluster.put(objectOf({ name: "other", annotations: { mode: undefined } }));
    await dispatch(world);
    expect(world.fits.take()).toEqual([ID, "media/watched"]);
  });

  test("a new target is fitted at once, and not at the next hour", async () => {
    const s = scenario();
    await s.runTo("08:55");
    s.world.add(workerOf({ name: "new" }));
    await s.runTo("08:57");
    expect(s.statusAt("08:56", "new").reason).toBe("no-model");
    expect(s.minimumAt("08:57", "new")).toBeGreaterThanOrEqual(20);
  });

  test("a fit that does not come is asked for every five minutes, and not every tick", async () => {
    const s = scenario({ from: "08:01" });
    const request = vi.spyOn(s.world.fits, "request").mockResolvedValue();
    await s.runTo("08:12");
    // One from dispatch, and those of 08:01, 08:06 and 08:11.
    expect(request).toHaveBeenCalledTimes(4);
  });

  test("the model of one queue is not used for another", async () => {
    const s = scenario({ config: { grants: GRANT_EVERYTHING } });
    s.world.add(workerOf({ name: "quiet", usual: daily({}) }));
    await s.runTo("08:50");
    s.edit({ annotations: { "forewarm.dev/demand": "sqs:quiet" } });
    await s.runTo("08:58");
    expect(s.statusAt("08:51").reason).toBe("no-model");
    expect(s.minimumAt("08:58")).toBeNull();
  });

  test("a fit that fails throws and is counted, but one of a target that is gone or set aside does not", async () => {
    const s = scenario();
    s.world.cluster.put(objectOf({ name: "mistyped", annotations: { buffer: "some" } }));
    s.world.demand.arrivals = () => Promise.reject(new Error("throttled"));
    await expect(fit(s.world, s.world.config, ID)).rejects.toThrow("throttled");
    await fit(s.world, s.world.config, "media/gone");
    await fit(s.world, s.world.config, "media/mistyped");
    expect(s.metrics("FitErrors").map(({ value }) => value)).toEqual([1, 0, 0]);
  });
});

describe("observe mode", () => {
  test("it decides and publishes as active mode does, and patches nothing", async () => {
    const s = scenario({ annotations: { mode: "observe", "base-replicas": "1" } });
    const patch = vi.spyOn(s.world.cluster, "patch");
    await s.runTo("08:58");
    expect(patch).not.toHaveBeenCalled();
    expect(s.statusAt("08:58").floor).toBeGreaterThanOrEqual(20);
    expect(s.metrics("Floor").at(-1).value).toBe(s.statusAt("08:58").floor);
    expect(s.events("FloorChanged").at(-1)).toMatchObject({ mode: "observe", to: s.statusAt("08:58").floor });
    expect(s.metrics("ReplicasAboveBase").at(-1).value).toBe(0);
  });

  test("switching to it hands back a floor that active mode had raised", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    await s.runTo("09:00");
    s.edit({ annotations: { "forewarm.dev/mode": "observe" } });
    await s.runTo("09:01");
    expect(s.minimumAt("09:01")).toBe(2);
    expect(s.annotations()).not.toHaveProperty([STATE]);
  });
});

describe("reports", () => {
  test("each tick publishes demand, forecast, floor and ready replicas, each dated as it should be", async () => {
    const s = scenario({ spec: { maxReplicaCount: 20 } });
    await s.runTo("09:10");
    const dimensions = { Target: ID };
    expect(s.metrics("Demand").at(-1)).toMatchObject({ dimensions, value: 20, at: timeOf("09:07") });
    expect(s.metrics("Forecast").at(-1)).toMatchObject({
      dimensions,
      at: timeOf("09:10") + s.statusAt("09:10").leadTime,
    });
    expect(s.metrics("Forecast").at(-1).value).toBeCloseTo(20, -0.5);
    expect(s.metrics("Floor").at(-1)).toMatchObject({ dimensions, value: 20, at: timeOf("09:10") });
    expect(s.metrics("ReadyReplicas").at(-1)).toMatchObject({ dimensions, value: 20 });
    expect(s.metrics("Ticks")).toHaveLength(31);
  });

  test("each floor change is one event and one line of history, and the next change is foretold", async () => {
    const s = scenario({ spec: { minReplicaCount: 1, maxReplicaCount: 20 } });
    await s.runTo("09:55");
    const changes = (floors) => floors.filter((floor, index) => floor !== floors[index - 1]);
    const floors = changes(s.clocks().map((clock) => s.minimumAt(clock)));
    const events = s.events("FloorChanged");
    expect(events[0]).toMatchObject({ target: ID, mode: "active", from: 1, to: 20, base: 1, reason: "peak-ahead" });
    expect(events.at(-1).to).toBe(1);
    expect(events.map(({ from, to }) => [from, to])).toEqual(floors.slice(1).map((to, index) => [floors[index], to]));
    const { entries } = await listDecisions(s.world.table, ID);
    expect(changes(entries.map(({ floor }) => floor)).reverse()).toEqual(floors);
    const { nextChange } = s.statusAt("08:41");
    expect(nextChange.floor).toBe(20);
    expect(Math.abs(nextChange.at - fromIsoTime(s.events("FloorChanged")[0].at))).toBeLessThanOrEqual(5 * MINUTE);
  });

  test("a queue that two triggers watch is counted once, whatever the source of demand", async () => {
    const trigger = { type: "aws-sqs-queue", metadata: { queueURL: "render", awsRegion: "us-east-1" } };
    const s = scenario({
      config: { grants: GRANT_EVERYTHING },
      spec: { triggers: [trigger, trigger] },
      annotations: { demand: "alb:app/render/0123abcd" },
    });
    s.world.demand.depth = async ({ queues }) => queues && { waiting: 7 * queues.length, inFlight: 0, delayed: 0 };
    await s.runTo("08:40");
    expect(s.metrics("Backlog")).toMatchObject([{ value: 7 }]);
  });

  test("an event that cannot be published is sent by a later tick", async () => {
    const s = scenario({ spec: { maxReplicaCount: 20 } });
    const events = vi.spyOn(s.world.publisher, "events").mockRejectedValue(new Error("throttled"));
    await s.runTo("08:58");
    events.mockRestore();
    await s.runTo("09:01");
    expect(s.events("FloorChanged")).toMatchObject([{ to: 20, at: expect.stringMatching(/T08:5/) }]);
  });

  test("the forecast of a peak that comes every day scores well", async () => {
    const s = scenario();
    await s.runTo("09:59");
    expect(s.metrics("ForecastSkill").at(-1).value).toBeGreaterThan(0.5);
  });

  test("the status of a deleted object is removed", async () => {
    const s = scenario();
    await s.runTo("08:40");
    s.world.cluster.delete(ID);
    await s.runTo("08:41");
    expect((await listStatuses(s.world.table)).entries).toEqual([]);
  });

  test("demand past the maximum is announced hours ahead, once, with when and how many", async () => {
    const s = scenario({ from: "06:30", spec: { maxReplicaCount: 12 } });
    await s.runTo("06:45");
    expect(s.events("CapacityShortfall")).toMatchObject([
      {
        limit: "max-replicas",
        from: "2026-03-12T09:00:00Z",
        to: "2026-03-12T09:30:00Z",
        neededReplicas: 20,
        missingReplicas: 8,
      },
    ]);
  });
});

describe("writes", () => {
  const beforeFirstPatch = (s, meddle) => {
    const patch = s.world.cluster.patch.bind(s.world.cluster);
    vi.spyOn(s.world.cluster, "patch").mockImplementationOnce((id, body) => {
      meddle();
      return patch(id, body);
    });
  };

  test("a status write by KEDA does not delay a raise", async () => {
    const s = scenario({ from: "08:56" });
    beforeFirstPatch(s, () => s.world.cluster.put({ ...s.world.cluster.get(ID), status: { lastActiveTime: "now" } }));
    await s.runTo("08:56");
    expect(s.minimumAt("08:56")).toBeGreaterThanOrEqual(20);
  });

  test("a maximum lowered between read and write is never exceeded", async () => {
    const s = scenario({ from: "08:56" });
    beforeFirstPatch(s, () => s.edit({ spec: { maxReplicaCount: 7 } }));
    await s.runTo("08:57");
    expect([s.minimumAt("08:56"), s.minimumAt("08:57")]).toEqual([null, 7]);
    expect(s.statusAt("08:56").warnings.join()).toContain("someone else changed the object");
  });

  test("a raised floor always has at least a quarter of an hour left before it expires", async () => {
    const s = scenario({ usual: daily({ "09:00": 20, "10:00": 0 }), spec: { maxReplicaCount: 20 } });
    for (const clock of ["08:56", "09:08", "09:21", "09:40", "09:58"]) {
      await s.runTo(clock);
      const left = fromIsoTime(JSON.parse(s.annotations()[STATE]).expiresAt) - timeOf(clock);
      expect(left).toBeGreaterThanOrEqual(15 * MINUTE);
      expect(left).toBeLessThanOrEqual(30 * MINUTE);
    }
  });

  test("of two ticks at once, one waits or is skipped, and the floor is patched once", async () => {
    const s = scenario({ from: "08:56" });
    await fit(s.world, s.world.config, ID);
    const patch = vi.spyOn(s.world.cluster, "patch");
    await Promise.all([reconcile(s.world, s.world.config), reconcile(s.world, s.world.config)]);
    expect(patch).toHaveBeenCalledTimes(1);
  });

  test("a target whose queue hangs delays no other's raise or fall", async () => {
    const s = scenario({ from: "08:56" });
    s.world.add(workerOf({ name: "hanging" }));
    s.world.add(
      workerOf({
        name: "leaving",
        annotations: { mode: undefined, state: '{"version":1,"base":1,"floor":9}' },
        spec: { minReplicaCount: 9 },
      }),
    );
    const depth = s.world.demand.depth.bind(s.world.demand);
    let giveUp = (_error) => {};
    const hang = new Promise((_, reject) => {
      giveUp = reject;
    });
    s.world.demand.depth = (source) => (source.queues[0].name === "hanging" ? hang : depth(source));
    const patch = vi.spyOn(s.world.cluster, "patch");
    const tick = s.runTo("08:56");
    await vi.waitFor(() => expect(patch.mock.calls.map(([id]) => id).sort()).toEqual(["media/leaving", ID]), 30_000);
    giveUp(new Error("timed out"));
    await tick;
    expect(s.minimumAt("08:56", "hanging")).toBeGreaterThanOrEqual(20);
  });

  test("a tick that runs short of time does the raises, and leaves falls for the next", async () => {
    const s = scenario({ from: "08:56" });
    const leaving = {
      annotations: { mode: undefined, state: '{"version":1,"base":1,"floor":9}' },
      spec: { minReplicaCount: 9 },
    };
    for (let i = 0; i < 400; i++) s.world.cluster.put(objectOf({ name: `a-${i}`, ...leaving }));
    const render = s.world.cluster.get(ID);
    s.world.cluster.delete(ID);
    s.world.cluster.put(render);
    const patch = s.world.cluster.patch.bind(s.world.cluster);
    s.world.cluster.patch = async (id, body) => {
      s.world.clock.time += 0.2;
      await new Promise(setImmediate);
      return patch(id, body);
    };
    await s.runTo("08:56");
    expect(s.minimumAt("08:56")).toBeGreaterThanOrEqual(20);
    const left = (await s.world.cluster.objects()).filter(({ spec }) => spec.minReplicaCount === 9);
    expect(left.length).toBeGreaterThan(100);
  });
});

describe("release", () => {
  test("it restores the base, even of a target that is set aside, and reports an object it cannot read", async () => {
    const s = scenario({ spec: { minReplicaCount: 2, maxReplicaCount: 20 } });
    s.world.cluster.put(objectOf({ name: "damaged", annotations: { state: "{" } }));
    await s.runTo("09:00");
    s.edit({ annotations: { "forewarm.dev/late-cost": "high" } });
    const expected = [
      { target: ID, from: 20, to: 2 },
      { target: "media/damaged", error: expect.stringContaining(STATE) },
    ];
    expect(await release(s.world, { dryRun: true })).toEqual(expected);
    expect(s.world.cluster.get(ID).spec.minReplicaCount).toBe(20);
    expect(await release(s.world)).toEqual(expected);
    expect(s.world.cluster.get(ID).spec.minReplicaCount).toBe(2);
    expect(s.annotations()).not.toHaveProperty([STATE]);
  });

  test("it leaves another writer's minimum, and removes only its own record", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    await s.runTo("09:00");
    s.edit({ spec: { minReplicaCount: 5 } });
    expect(await release(s.world)).toEqual([{ target: ID, from: 5, to: 5 }]);
    expect(s.annotations()).not.toHaveProperty([STATE]);
  });

  test("with expiredOnly, it waits until the service has stopped renewing", async () => {
    const s = scenario({ from: "08:56", spec: { maxReplicaCount: 20 } });
    await s.runTo("08:56");
    s.world.clock.time = timeOf("09:26") - 1;
    expect(await release(s.world, { expiredOnly: true })).toEqual([]);
    s.world.clock.time = timeOf("09:26");
    expect(await release(s.world, { expiredOnly: true })).toEqual([{ target: ID, from: 20, to: null }]);
  });
});
