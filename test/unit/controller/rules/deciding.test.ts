import { describe, expect, test, vi } from "vitest";
import { DAY, MINUTE } from "../../../../src/series/time.ts";
import { daily, ID, scenario, timeOf } from "../../../support/scenario.ts";

describe("1. arrivals are forecast, not backlog", () => {
  test("a peak that was served with no backlog at all is warmed again the next day", async () => {
    const s = scenario();
    await s.runTo("09:40");
    expect(Math.max(...s.metrics("Backlog").map(({ value }) => value))).toBe(0);

    s.world.clock.time = timeOf("08:56") + DAY;
    const [status] = await s.world.tick();
    expect(status.floor).toBeGreaterThanOrEqual(20);
  });

  test("a standing backlog with no arrivals raises nothing", async () => {
    const s = scenario({ from: "03:00" });
    s.world.demand.depth = async () => ({ waiting: 5000, inFlight: 0, delayed: 0 });
    await s.runTo("03:10");
    expect(s.clocks().map((clock) => s.minimumAt(clock))).toEqual(Array(11).fill(null));
  });
});

describe("2. missing is not zero", () => {
  test("a peak stays warm although it is missing from most past days", async () => {
    const s = scenario({ days: 8 });
    const { start, values } = s.worker.queue.arrivals;
    for (const back of [1, 2, 3, 5, 6]) {
      const first = (timeOf("08:00") - back * DAY - start) / MINUTE;
      values.fill(Number.NaN, first, first + 120);
    }
    await s.runTo("08:58");
    expect(s.minimumAt("08:58")).toBeGreaterThanOrEqual(20);
  });

  test("metrics that stop during a peak do not end it", async () => {
    const s = scenario({ today: daily({ "09:00": 20, "09:05": Number.NaN, "09:30": 0 }) });
    await s.runTo("09:25");
    expect(s.minimumAt("09:25")).toBeGreaterThanOrEqual(20);
  });

  test("no bucket is read before the metric delay has passed", async () => {
    const s = scenario({ config: { metricDelay: 4 * MINUTE } });
    const arrivals = vi.spyOn(s.world.demand, "arrivals");
    await s.runTo("08:40");
    expect(arrivals.mock.calls.map(([, range]) => range.to)).toEqual([timeOf("08:36"), timeOf("08:36")]);
  });
});

describe("3. the lead time is the cold start, the warm-up and a tick", () => {
  test.each([
    ["2m", "0", 2, "08:55", "08:58"],
    ["5m", "0", 5, "08:52", "08:55"],
    ["5m", "4m", 5, "08:48", "08:51"],
    ["15m", "0", 15, "08:42", "08:45"],
  ])("a cold start of %s and a warm-up of %s", async (coldStart, warmUp, minutes, stillCold, raised) => {
    const s = scenario({ annotations: { "cold-start": coldStart, "warm-up": warmUp }, coldStart: minutes * MINUTE });
    await s.runTo("09:05");
    expect(s.minimumAt(stillCold)).toBeNull();
    expect(s.minimumAt(raised)).toBeGreaterThanOrEqual(20);
    expect(s.readyAt("08:59")).toBeGreaterThanOrEqual(20);
    expect(s.worker.workload.late).toBe(0);
  });
});

describe("4. one setting, the late cost", () => {
  test("a peak that comes on some days is warmed only when lateness is dear", async () => {
    const floorWith = async (lateCost) => {
      // With room to overshoot, KEDA alone would cost more hours than the floor, and any late cost would warm it.
      const s = scenario({ days: 8, annotations: { "late-cost": lateCost }, spec: { maxReplicaCount: 20 } });
      const { start, values } = s.worker.queue.arrivals;
      for (const back of [1, 3, 6, 7]) {
        const first = (timeOf("09:00") - back * DAY - start) / MINUTE;
        values.fill(0, first, first + 30);
      }
      await s.runTo("08:57");
      return s.minimumAt("08:57") ?? 0;
    };
    expect(await floorWith("0")).toBe(0);
    expect(await floorWith("300")).toBeGreaterThanOrEqual(20);
  });
});

describe("5. up at once, down after quiet", () => {
  test("the floor rises in one step, and falls one quiet window after the peak", async () => {
    const s = scenario({ annotations: { "quiet-window": "15m" } });
    await s.runTo("10:00");
    expect(s.events("FloorChanged")[0].to).toBeGreaterThanOrEqual(20);
    expect(s.minimumAt("09:43")).toBeGreaterThanOrEqual(20);
    expect(s.statusAt("09:43").reason).toBe("quiet-window");
    expect(s.minimumAt("09:55")).toBeNull();
  });

  test("the floor holds through a dip shorter than a cold start", async () => {
    const usual = daily({ "09:00": 20, "09:20": 0, "09:24": 20, "09:40": 0 });
    const s = scenario({ usual, annotations: { "quiet-window": "0" } });
    await s.runTo("09:30");
    for (const clock of ["09:20", "09:22", "09:23", "09:25"]) expect(s.minimumAt(clock)).toBeGreaterThanOrEqual(20);
  });

  test("the floor does not fall from under work in flight", async () => {
    const s = scenario();
    await s.runTo("09:29");
    const depth = vi.spyOn(s.world.demand, "depth").mockResolvedValue({ waiting: 0, inFlight: 200, delayed: 0 });
    await s.runTo("09:44");
    expect(s.statusAt("09:44")).toMatchObject({ reason: "work-in-flight" });
    expect(s.minimumAt("09:44")).toBeGreaterThanOrEqual(20);
    depth.mockRestore();
    await s.runTo("09:45");
    expect(s.minimumAt("09:45")).toBeNull();
  });

  test("a peak that does not come is released within half an hour", async () => {
    const s = scenario({ usual: daily({ "09:00": 20, "12:00": 0 }), today: daily({}) });
    await s.runTo("09:30");
    expect(s.minimumAt("09:02")).toBeGreaterThanOrEqual(20);
    expect(s.minimumAt("09:30")).toBeNull();
  });

  test("minutes with no tick do not count as quiet", async () => {
    const s = scenario({ annotations: { "quiet-window": "5m" } });
    await s.runTo("09:25");
    s.world.clock.time = timeOf("09:45");
    await s.runTo("09:51");
    expect(s.minimumAt("09:48")).toBeGreaterThanOrEqual(20);
    expect(s.minimumAt("09:51")).toBeNull();
  });

  test("the quiet window is still kept when the controller state is lost", async () => {
    const s = scenario({ annotations: { "quiet-window": "15m" } });
    await s.runTo("09:38");
    await s.world.table.delete({ partition: `target/${ID}`, sort: "notes" });
    await s.runTo("09:55");
    expect(s.minimumAt("09:42")).toBeGreaterThanOrEqual(20);
    expect(s.minimumAt("09:55")).toBeNull();
  });
});
