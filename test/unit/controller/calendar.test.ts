import { expect, test, vi } from "vitest";
import { factLines } from "../../../src/api-client/status-text.ts";
import { World } from "../../../src/demo/world.ts";
import { getFit } from "../../../src/floor/fit/store.ts";
import { DAY, fromIsoTime, HOUR, MINUTE } from "../../../src/series/time.ts";
import { gatewayTo, RENDER } from "../../support/api.ts";
import { ID, objectOf, scenario, workerOf } from "../../support/scenario.ts";

test("the service learns a monthly peak from its own summary, and status names it", async () => {
  const [start, step] = [fromIsoTime("2026-01-01T00:00:00Z"), MINUTE];
  const isBig = (time) => new Date(time * 1000).getUTCDate() === 15 && time % DAY >= 9 * HOUR && time % DAY < 12 * HOUR;
  const values = Float64Array.from({ length: (90 * DAY) / step }, (_, i) => (isBig(start + i * step) ? 8 : 2));
  const world = new World(start + 20 * DAY);
  // With no throughput, a fit simulates nothing, and is quick.
  world.add({ ...workerOf({ annotations: { throughput: undefined } }), demand: { start, step, values } });
  let status = {};
  for (const days of [20, 40, 60, 80]) {
    expect(status.monthlyPeak).toBeUndefined();
    world.clock.time = start + days * DAY;
    await world.tick();
    [status] = await world.tick();
  }
  const pattern = "day 15 of the month";
  expect((await gatewayTo(world)("GET", RENDER)).body.target.monthlyPeak).toEqual({
    pattern,
    at: "2026-04-15T09:00:00Z",
  });
  expect(factLines(status, [], status.at).join("\n")).toMatch(
    /Monthly peak +on day 15 of the month, next at 2026-04-15 09:00 UTC/,
  );
});

test("a summary that cannot be stored does not fail the fit", async () => {
  const { world } = scenario();
  const put = world.table.put.bind(world.table);
  const spy = vi
    .spyOn(world.table, "put")
    .mockImplementation((item) => (item.sort === "hours" ? Promise.reject(new Error("full")) : put(item)));
  await world.tick();
  expect(spy.mock.calls.some(([{ sort }]) => sort === "hours")).toBe(true);
  expect(await getFit(world.table, ID)).toBeDefined();
});

const cron = {
  type: "cron",
  metadata: { timezone: "Asia/Tokyo", start: "0 8 * * *", end: "0 9 * * *", desiredReplicas: "2" },
};

test.each([
  ["Europe/Berlin", { timezone: "Europe/Berlin" }, [cron]],
  ["Asia/Tokyo", {}, [cron]],
  ["America/Chicago", {}, []],
])("the zone is the annotation's, then a cron trigger's, then the operator's: %s", async (zone, annotations, more) => {
  const spec = { triggers: [...objectOf().spec.triggers, ...more] };
  const { world } = scenario({ config: { timezone: "America/Chicago" }, annotations, spec, days: 1 });
  expect((await world.tick())[0].timezone).toBe(zone);
  expect((await getFit(world.table, ID)).inputs).toContain(zone);
});
