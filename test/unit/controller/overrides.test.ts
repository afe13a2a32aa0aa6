import { expect, test } from "vitest";
import { renderWidget } from "../../../src/api/widget/widget.tsx";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { World } from "../../../src/demo/world.ts";
import { DAY, fromIsoTime, HOUR, isoTime, MINUTE } from "../../../src/series/time.ts";
import { CALLER, gatewayTo, RENDER } from "../../support/api.ts";
import { daily, ID, scenario, TODAY, timeOf, workerOf } from "../../support/scenario.ts";

const QUIET = daily({});
const iso = (clock) => isoTime(timeOf(clock));

/** A world that has had its first tick, and its API. */
async function running(options) {
  const run = scenario(options);
  await run.world.tick();
  const call = gatewayTo(run.world);
  const create = async (fields, path = `${RENDER}/overrides`) =>
    (await call("POST", path, { reason: "launch", ...fields })).body.override;
  return { ...run, call, create };
}

test("a hold is ready at its stated time, and ends at its end", async () => {
  const { create, runTo, minimumAt, readyAt, statusAt } = await running({ usual: QUIET });
  await create({ kind: "hold", replicas: 8, from: iso("09:00"), to: iso("09:10") });
  await runTo("09:10");
  expect(["08:53", "08:54", "09:09", "09:10"].map((clock) => minimumAt(clock) ?? 0)).toEqual([0, 8, 8, 0]);
  expect(readyAt("08:59")).toBe(8);
  expect(statusAt("08:45").nextChange.floor).toBe(8);
  expect(statusAt("09:00")).toMatchObject({
    reason: "hold",
    message: expect.stringContaining(`launch (asked by ${CALLER})`),
  });
});

test("the tick that an override's event starts applies it, with no time passing", async () => {
  const { world, create, call, events } = await running({ usual: QUIET });
  const floorAfterEvent = async () =>
    (await reconcile(world, world.config, { only: events("OverrideChanged").at(-1).target }))[0].floor;
  const { id } = await create({ kind: "hold", replicas: 8, duration: HOUR });
  expect(await floorAfterEvent()).toBe(8);
  await call("DELETE", `${RENDER}/overrides/${id}`);
  expect(await floorAfterEvent()).toBe(0);
});

test("a hold recurs at its local time across a clock change", async () => {
  const saturday = fromIsoTime("2026-03-07T00:00:00Z");
  const world = new World(saturday);
  world.add(workerOf({ usual: QUIET }));
  await world.tick();
  const recurrence = { cron: "0 9 * * *", timezone: "America/New_York", duration: 30 * MINUTE };
  await gatewayTo(world)("POST", `${RENDER}/overrides`, {
    kind: "hold",
    replicas: 5,
    recurrence,
    duration: 7 * DAY,
    reason: "batch",
  });
  const floors = [];
  for (const time of ["07T13:00", "07T14:00", "07T14:30", "08T12:53", "08T12:54", "08T13:29", "08T14:00"]) {
    world.clock.time = fromIsoTime(`2026-03-${time}:00Z`);
    floors.push((await reconcile(world, world.config))[0].floor);
  }
  expect(floors).toEqual([0, 5, 0, 0, 5, 5, 0]);
});

test("a scale factor multiplies the usual peak, and not the launch's own demand again", async () => {
  const { create, runTo, minimumAt, statusAt, call } = await running({
    from: "08:50",
    today: daily({ "09:00": 40, "09:30": 0 }),
    spec: { maxReplicaCount: 100 },
  });
  await create({ kind: "scale", factor: 2, duration: HOUR });
  const { floors } = (await call("GET", `${RENDER}/plan`)).body;
  await runTo("09:15");
  expect([minimumAt("08:56"), statusAt("08:56").reason]).toEqual([40, "forecast-scaled"]);
  expect(floors.findLast(({ at }) => at <= iso("08:56")).floor).toBe(40);
  expect(minimumAt("09:15")).toBeLessThan(60);
});

test("the switch leaves a floor where it is, whatever is held, until it is cancelled", async () => {
  const { create, call, runTo, minimumAt, statusAt } = await running({ usual: QUIET });
  await create({ kind: "hold", replicas: 8, duration: 3 * MINUTE });
  await runTo("08:41");
  const { id } = await create({ duration: HOUR }, "/v1/suspensions");
  await create({ kind: "hold", replicas: 12, duration: 3 * MINUTE });
  await runTo("08:48");
  await call("DELETE", `/v1/suspensions/${id}`);
  await runTo("08:49");
  expect(["08:43", "08:48", "08:49"].map((clock) => minimumAt(clock) ?? 0)).toEqual([8, 8, 0]);
  expect(statusAt("08:48").state).toBe("suspended");
});

test("an exclusion takes a load test out of the next fit, and cancelling it puts it back", async () => {
  const { world, create, call } = await running({ from: "06:00", usual: QUIET });
  const { arrivals } = world.demand.queues.get(ID.split("/")[1]);
  const loadTests = [1, 2, 3, 4].map((days) => TODAY - days * DAY + 9 * HOUR);
  for (const from of loadTests)
    arrivals.values.fill(20, (from - arrivals.start) / MINUTE, (from + HOUR - arrivals.start) / MINUTE);
  const highest = async () => {
    await world.tick();
    await world.tick();
    return Math.max(...(await call("GET", `${RENDER}/plan`)).body.forecast.map(({ p90 }) => p90));
  };
  const { id } = await create({ kind: "exclude", from: isoTime(loadTests[3]), to: isoTime(loadTests[0] + HOUR) });
  expect(await highest()).toBeLessThan(1);
  await call("DELETE", `${RENDER}/overrides/${id}`);
  expect(await highest()).toBeGreaterThan(15);
});

test.each([1, 3])("the next raise of a short burst, at %i times the usual, is named to the minute", async (factor) => {
  const usual = daily({ "09:03": 20, "09:06": 0 });
  const { world, create, runTo, statusAt, minimumAt } = await running({
    from: "08:52",
    usual,
    spec: { maxReplicaCount: 100 },
  });
  if (factor > 1) await create({ kind: "scale", factor, duration: HOUR });
  const page = await renderWidget(world, { target: ID });
  await runTo("08:57");
  const { at, floor } = statusAt("08:53").nextChange;
  expect([minimumAt("08:56") ?? 0, isoTime(at)]).toEqual([0, iso("08:57")]);
  expect(Math.abs(floor - minimumAt("08:57"))).toBeLessThanOrEqual(factor > 1 ? 0 : 3);
  expect(page).toContain(`next ${floor} at 2026-03-12 08:57`);
});

test("a floor that the base covers has one reason, however demand wanders", async () => {
  const usual = (time) => 3 + Math.sin(time) + (time >= 14 * HOUR && time < 15 * HOUR ? 25 : 0);
  const { runTo, statusAt, clocks } = scenario({ from: "08:50", usual, spec: { minReplicaCount: 8 } });
  await runTo("09:05");
  expect(
    new Set(
      clocks()
        .slice(1)
        .map((clock) => statusAt(clock).reason),
    ),
  ).toEqual(new Set(["no-peak"]));
});

test("a namespace's overrides reach each of its targets at once, and no other", async () => {
  const { world, create, call, events, runTo } = await running({ from: "08:56", spec: { maxReplicaCount: 100 } });
  const other = workerOf({ name: "rank" });
  other.object.metadata.namespace = "media-2";
  for (const worker of [workerOf({ name: "speak" }), other]) world.add(worker);
  await runTo("08:58");
  const afterEvent = async () =>
    (await reconcile(world, world.config, { only: events("OverrideChanged").at(-1).target }))
      .map(({ target, reason }) => `${target} ${reason}`)
      .sort();
  const path = "/v1/namespaces/media/overrides";
  const recurrence = { cron: "0 9 * * *", timezone: "UTC", duration: 20 * MINUTE };
  const { body } = await call("POST", path, { kind: "scale", factor: 2, recurrence, duration: 3 * DAY, reason: "ad" });
  expect(body.schedule).toMatchObject({ count: 3, hours: 1, replicaHours: 80 });
  expect(await afterEvent()).toEqual(["media/render forecast-scaled", "media/speak forecast-scaled"]);
  const { id } = await create({ kind: "suspend", duration: HOUR }, path);
  expect(await afterEvent()).toEqual(["media/render suspended", "media/speak suspended"]);
  expect((await call("GET", RENDER)).body.target.overrideId).toBe(id);
  expect((await world.tick()).find(({ target }) => target === "media-2/rank").reason).toMatch(/^peak/);
  expect((await call("DELETE", `/v1/namespaces/media-2/overrides/${id}`)).status).toBe(404);
  expect((await call("DELETE", `${RENDER}/overrides/${id}`)).status).toBe(404);
  await call("DELETE", `${path}/${id}`);
  expect(await afterEvent()).toEqual(["media/render forecast-scaled", "media/speak forecast-scaled"]);
});
