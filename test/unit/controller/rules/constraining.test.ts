import { describe, expect, test, vi } from "vitest";
import { replay } from "../../../../src/backtest/replay.ts";
import { withLease } from "../../../../src/controller/lease.ts";
import { reconcile } from "../../../../src/controller/tick/reconcile.ts";
import { World } from "../../../../src/demo/world.ts";
import { generateDemand, scheduledBatch } from "../../../../src/fleet/requests/generated-demand.ts";
import { countBusyReplicas, tallyIdleSpending, withIdle } from "../../../../src/floor/idle-budget.ts";
import { readFloorLimits, resolve } from "../../../../src/floor/resolve.ts";
import { readOutlook } from "../../../../src/overrides/outlook.ts";
import { release } from "../../../../src/release/release.ts";
import { DAY, HOUR, MINUTE } from "../../../../src/series/time.ts";
import { readTarget } from "../../../../src/target/read-target.ts";
import { DEFAULT_SETTINGS } from "../../../../src/target/settings.ts";
import { gatewayTo, RENDER } from "../../../support/api.ts";
import { daily, ID, objectOf, scenario, TODAY, timeOf, workerOf } from "../../../support/scenario.ts";

const STATE = "forewarm.dev/state";
const CPU_ONLY = { triggers: [{ type: "cpu", metricType: "Utilization", metadata: { value: "60" } }] };

/** A target with no source of demand and no throughput, after its first tick. */
async function unforecast({ annotations, spec } = {}) {
  const s = scenario({ annotations: { throughput: undefined, ...annotations }, spec: { ...CPU_ONLY, ...spec } });
  await s.runTo("08:40");
  const create = (fields) => gatewayTo(s.world)("POST", `${RENDER}/overrides`, { reason: "launch", ...fields });
  const tickAt = async (time) => {
    s.world.clock.time = time;
    return (await reconcile(s.world, s.world.config))[0];
  };
  return { ...s, create, tickAt };
}

describe("one path to a floor", () => {
  const options = {
    from: "09:00",
    usual: daily({ "09:10": 20, "09:20": 0 }),
    spec: { minReplicaCount: 2 },
    annotations: { "max-floor": "18", "idle-budget": "3" },
  };

  async function served(seesQueue) {
    const s = scenario(options);
    if (!seesQueue) s.world.demand.depth = async () => undefined;
    // The service would measure cold starts, which a replay is told.
    s.world.cluster.pods = async () => [];
    await s.runTo("09:35");
    return { s, statuses: s.clocks().map((clock) => s.statusAt(clock)) };
  }

  test("the service and a replay set the same floors, but for what only the live queue shows", async () => {
    const [blind, sighted] = [await served(false), await served(true)];
    const decisions = [];
    const { settings } = readTarget(objectOf(options));
    replay({
      history: blind.s.worker.queue.arrivals,
      range: { from: timeOf("09:00"), to: timeOf("09:36") },
      settings,
      lateCosts: [settings.lateCost],
      onDecision: (_, decision) => decisions.push(decision),
    });
    const brief = ({ floor, reason, message }) => ({ floor, reason, message });
    expect(blind.statuses.map(brief)).toEqual(decisions.map(brief));
    expect(new Set(decisions.map(({ floor }) => floor))).toContain(18);
    for (const [minute, { floor, reason }] of sighted.statuses.entries()) {
      if (floor !== decisions[minute].floor) expect(["work-in-flight", "idle-budget"]).toContain(reason);
    }
    expect(blind.s.statusAt("09:00").message).toMatch(/the floor is the base of 2$/);
    expect(blind.s.statusAt("09:12").message).toMatch(/max-floor limits the floor to 18$/);
  });

  test("they agree over two days of noisy demand, through each hourly fit and a day's relearning", async () => {
    const range = { from: TODAY, to: TODAY + 2 * DAY };
    const world = new World(range.from);
    const demand = generateDemand(scheduledBatch, { from: TODAY - 5 * DAY, to: range.to }, 1, 1);
    const worker = world.add({ ...workerOf(), demand });
    world.demand.depth = async () => undefined;
    world.cluster.pods = async () => [];
    const floors = [];
    while (world.clock.now() < range.to) floors.push((await world.tick())[0].floor);

    const { settings } = readTarget(objectOf());
    const [replayed] = replay({ history: worker.queue.arrivals, range, settings, lateCosts: [settings.lateCost] });
    expect(floors).toEqual([...replayed]);
    expect(new Set(floors).size).toBeGreaterThan(5);
  });

  test("the plan begins at the live floor, and promises nothing that a pause forbids", async () => {
    const s = scenario({ from: "06:00", today: daily({ "05:50": 50, "07:00": 0 }) });
    await s.runTo("06:01");
    const plan = async () => (await readOutlook(s.world.table, ID, s.world.clock.now())).floors;
    const { floor, nextChange } = s.statusAt("06:01");
    expect(floor).toBeGreaterThan(40);
    expect((await plan()).slice(0, 2)).toMatchObject([{ floor }, { floor: nextChange.floor }]);

    s.edit({ annotations: { "autoscaling.keda.sh/paused": "true" } });
    await s.runTo("06:02");
    expect(s.statusAt("06:02").nextChange).toBeUndefined();
    expect(new Set((await plan()).map((each) => each.floor))).toEqual(new Set([floor]));
  });

  test("a hold needs no source of demand and no throughput", async () => {
    const s = await unforecast();
    expect(s.statusAt("08:40")).toMatchObject({ state: "waiting", reason: "no-demand" });
    await s.create({ kind: "hold", replicas: 6, duration: 2 * MINUTE });
    await s.runTo("08:43");
    expect(["08:41", "08:42", "08:43"].map((clock) => s.minimumAt(clock))).toEqual([6, 6, null]);
  });
});

describe("12. idle replicas have a budget", () => {
  /** The idle replica-hours of each minute, for a forecast that wishes for `wanted(minute)`. */
  function idleHours(minutes, wanted, { busy = 0, acting = [], ...fields } = {}) {
    const settings = { ...DEFAULT_SETTINGS, ...fields };
    let [tally, live] = [undefined, 0];
    return Array.from({ length: minutes }, (_, minute) => {
      const now = DAY + minute * MINUTE;
      const spent = tallyIdleSpending(tally, { settings, busy, now });
      const constraints = { limits: readFloorLimits(settings), live, acting, idle: spent.spending };
      const resolution = resolve({ wanted: wanted(minute) }, constraints, now);
      [tally, live] = [withIdle(spent.tally, resolution), resolution.floor];
      return Math.max(0, live - busy) / 60;
    });
  }
  const sum = (hours) => hours.reduce((total, each) => total + each, 0);

  test("a floor that runs away for days takes its budget and one tick in any 24 hours", () => {
    const hours = idleHours(4 * 1440, () => 40, { idleBudget: 30, busy: 2 });
    const days = Array.from({ length: 3 * 144 }, (_, i) => sum(hours.slice(10 * i, 10 * i + 1440)));
    expect(Math.max(...days)).toBeLessThanOrEqual(30 + 38 / 60);
    expect(Math.min(...days)).toBeGreaterThan(28);
  });

  test("a daily pre-warm that just fits is never cut", () => {
    const hours = idleHours(3 * 1440, (minute) => (minute % 1440 < 30 ? 20 : 0), { idleBudget: 10.5 });
    expect(sum(hours)).toBeCloseTo(30);
  });

  test("the tick in which the clock is set back is charged", () => {
    const input = { settings: DEFAULT_SETTINGS, busy: 0 };
    const tally = withIdle(tallyIdleSpending(undefined, { ...input, now: DAY }).tally, { floor: 30, idle: 30 });
    expect(tallyIdleSpending(tally, { ...input, now: DAY - HOUR }).spending.spent).toBe(0.5);
  });

  test("the base, the buffer and a hold cost none of it", () => {
    const hold = { override: { kind: "hold", replicas: 9 } };
    const lastFloor = (wanted, fields) => 60 * idleHours(200, () => wanted, { idleBudget: 1, ...fields }).at(-1);
    expect([lastFloor(9, { base: 9 }), lastFloor(9, { buffer: 9 }), lastFloor(9, { acting: [hold] })]).toEqual([
      9, 9, 9,
    ]);
    expect(lastFloor(9, {})).toBe(0);
  });

  test.each([
    ["stuck messages are not work", 2, { waiting: 0, inFlight: 32 }, 2],
    ["a throughput that is too low makes no work", 20, { waiting: 0, inFlight: 2 }, 2],
    ["a backlog is work after its arrivals have ended", 0, { waiting: 1200, inFlight: 20 }, 20],
    ["the usual demand stands in for one that cannot be read", Number.NaN, undefined, 7],
  ])("%s", (_, rate, queue, busy) => {
    const recent = { start: 0, step: MINUTE, values: new Float64Array(10).fill(rate) };
    const settings = { ...DEFAULT_SETTINGS, throughput: 1 };
    expect(countBusyReplicas({ recent, queue, usual: 7, settings, now: 12 * MINUTE })).toBe(busy);
  });

  test("the service comes down and says so once, until the budget is raised", async () => {
    const s = scenario({ from: "08:52", annotations: { "idle-budget": "1" } });
    await s.runTo("08:59");
    expect(s.statusAt("08:59")).toMatchObject({ floor: 0, reason: "idle-budget" });
    expect(s.events("IdleBudgetSpent")).toMatchObject([{ budget: 1 }]);
    expect(s.metrics("IdleBudgetsSpent").at(-1).value).toBe(1);
    s.edit({ annotations: { "forewarm.dev/idle-budget": "50" } });
    await s.runTo("09:00");
    expect(s.minimumAt("09:00")).toBeGreaterThanOrEqual(20);
    expect(s.metrics("IdleBudgetsSpent").at(-1).value).toBe(0);
  });
});

describe("what people do is respected", () => {
  test.each([[undefined], [2]])(
    "a raise from %s above base-replicas stands for two hours, each time",
    async (minReplicaCount) => {
      const s = await unforecast({ annotations: { "base-replicas": "2" }, spec: { minReplicaCount } });
      for (const start of [timeOf("08:41"), timeOf("11:00")]) {
        s.edit({ spec: { minReplicaCount: 15 } });
        expect(await s.tickAt(start)).toMatchObject({
          floor: 15,
          reason: "manual-raise",
          nextChange: { at: start + 2 * HOUR, floor: 2 },
          warnings: expect.arrayContaining([expect.stringContaining("forewarm override hold media/render 15 ")]),
        });
        expect((await s.tickAt(start + 2 * HOUR - 1)).floor).toBe(15);
        expect((await s.tickAt(start + 2 * HOUR)).floor).toBe(2);
        expect((await s.tickAt(start + 2 * HOUR + MINUTE)).floor).toBe(2);
      }
      expect(s.events("ManualRaise")).toMatchObject([{ floor: 15, until: "2026-03-12T10:41:00Z" }, { floor: 15 }]);
    },
  );

  test("lowering base-replicas is no raise", async () => {
    const s = await unforecast({ annotations: { "base-replicas": "5" }, spec: { minReplicaCount: 5 } });
    s.edit({ annotations: { "forewarm.dev/base-replicas": "2" } });
    expect((await s.tickAt(timeOf("08:41"))).floor).toBe(2);
  });

  test("a suspension does not let a hold expire, and applies no new one", async () => {
    const s = await unforecast();
    await s.create({ kind: "hold", replicas: 8, duration: HOUR });
    await s.runTo("08:41");
    await s.create({ kind: "suspend", duration: 3 * HOUR });
    await s.runTo("09:30");
    expect(await release(s.world, { expiredOnly: true })).toEqual([]);
    await s.create({ kind: "hold", replicas: 12, duration: 5 * MINUTE });
    await s.runTo("10:15");
    expect(s.statusAt("09:31")).toMatchObject({ floor: 8, warnings: [expect.stringContaining("hold of 12 is due")] });
    expect(await release(s.world, { expiredOnly: true })).toEqual([{ target: ID, from: 8, to: null }]);
  });

  test("an owner that overwrites the whole object is named", async () => {
    const s = await unforecast({ spec: { minReplicaCount: 1 } });
    const { metadata, spec } = s.world.cluster.get(ID);
    await s.create({ kind: "hold", replicas: 8, duration: HOUR });
    for (const clock of ["08:41", "08:42", "08:43", "08:44"]) {
      await s.runTo(clock);
      const ownerReferences = [{ kind: "InferenceService", name: "chat" }];
      s.world.cluster.put({ metadata: { ...metadata, ownerReferences }, spec });
    }
    expect(s.events("FloorContested")).toMatchObject([
      {
        at: "2026-03-12T08:43:00Z",
        owner: "InferenceService/chat",
        message: expect.stringContaining("annotations to it"),
      },
    ]);
  });

  test("a base that is forged in the state buys nothing", async () => {
    const s = await unforecast({ spec: { minReplicaCount: 1 } });
    s.edit({ annotations: { [STATE]: JSON.stringify({ version: 1, base: 80, floor: 1 }) } });
    await s.runTo("08:42");
    expect([s.minimumAt("08:41"), s.minimumAt("08:42"), s.annotations()[STATE]]).toEqual([1, 1, undefined]);
  });
});

describe("a clock that is set back", () => {
  test("leaves no floor that outlives its 30 minutes", async () => {
    const s = await unforecast();
    await s.create({ kind: "hold", replicas: 8, from: "2026-03-12T00:00:00Z", duration: DAY });
    await s.runTo("08:41");
    await s.tickAt(timeOf("02:00"));
    expect(JSON.parse(s.annotations()[STATE]).expiresAt).toBe("2026-03-12T02:30:00Z");
  });

  test("leaves no lease that keeps ticks out", async () => {
    const { world } = await unforecast();
    const crashed = vi.fn(() => new Promise(() => {}));
    withLease(world, crashed);
    await vi.waitUntil(() => crashed.mock.calls.length > 0, { interval: 1 });
    world.clock.time -= HOUR;
    expect(await withLease(world, async () => "ran")).toBe("ran");
  });
});
