import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { renderWidget } from "../../../src/api/widget/widget.tsx";
import { keepSavings } from "../../../src/controller/fit/savings.ts";
import { addToRecord, readRecord } from "../../../src/savings/record-store.ts";
import { getWeek, lastWeek } from "../../../src/savings/week-store.ts";
import { pack, unpack } from "../../../src/series/packing.ts";
import { alignDown, DAY, HOUR, isoTime, MINUTE, WEEK } from "../../../src/series/time.ts";
import { recordDecision } from "../../../src/status/store.ts";
import { withQueueLength } from "../../../src/target/scaling.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { gatewayTo, NOW, portsWith, RENDER, statusOf } from "../../support/api.ts";
import { addIdleHours } from "../../support/record.ts";

const ID = "media/render";
const MIDNIGHT = alignDown(NOW, DAY);
const setupOf = (settings = {}, mode = "active") => ({
  mode,
  settings: { ...DEFAULT_SETTINGS, throughput: 1, ...settings },
});
const demandFrom = (start, values) => ({ start, step: MINUTE, values: Float64Array.from(values) });
const minutesFrom = (from, count) => ({ from, to: from + count * MINUTE });

test("packing gives back any whole numbers and gaps, in text that JSON does not escape", () => {
  const value = fc.oneof(fc.constant(Number.NaN), fc.nat(20), fc.nat(2 ** 31 - 1));
  const runs = fc.array(fc.tuple(value, fc.integer({ min: 1, max: 40 })));
  const property = fc.property(runs, (found) => {
    const values = Float64Array.from(found.flatMap(([each, length]) => Array(length).fill(each)));
    expect(unpack(pack(values), values.length)).toEqual(values);
    expect(pack(values)).toMatch(/^[\w.*-]*$/);
  });
  fc.assert(property, { seed: 1 });
});

describe("the record", () => {
  test("keeps counts exactly and demand to 1%, across blocks, with gaps as gaps and late demand put right", async () => {
    const { table } = await portsWith();
    const from = MIDNIGHT - 2 * MINUTE;
    await addToRecord(table, ID, { at: from + 3, floor: 7, ready: 0, backlog: 12, demand: demandFrom(from, [1]) });
    const late = [250_000, 0, Number.NaN, 0.02];
    await addToRecord(table, ID, { at: MIDNIGHT + 70, floor: 100_000, ready: 3, demand: demandFrom(from, late) });
    const { floor, ready, backlog, demand } = await readRecord(table, ID, minutesFrom(from, 4));
    expect([[...floor], [...ready], backlog[0]]).toEqual([[7, NaN, NaN, 100_000], [0, NaN, NaN, 3], 12]);
    expect([demand[1], demand[2]]).toEqual([0, NaN]);
    for (const minute of [0, 3]) expect(Math.abs(demand[minute] / late[minute] - 1)).toBeLessThan(0.011);
  });

  test("a noisy half day takes under 6 KB, and expires after 35 days", async () => {
    const { table } = await portsWith();
    const noise = fc.sample(fc.integer({ min: 70, max: 130 }), { seed: 1, numRuns: 720, unbiased: true });
    for (const [minute, level] of noise.entries()) {
      const at = MIDNIGHT + minute * MINUTE;
      const counts = { floor: level >> 3, replicas: level >> 2, ready: level >> 2, backlog: level };
      await addToRecord(table, ID, {
        at,
        demand: demandFrom(at, [level]),
        p50: level,
        p90: 2 * level,
        ...counts,
        setup: setupOf({ throughput: 1 + level / 1000 }),
      });
    }
    const [item, ...others] = await table.query({ partition: `record/${ID}` });
    expect([others, item.expiresAt]).toEqual([[], MIDNIGHT + 12 * HOUR + 35 * DAY]);
    expect(item.body.length).toBeLessThan(6 * 1024);
  });

  test("a change of mode or threshold begins a snapshot, and a measurement only updates the last one", async () => {
    const { table } = await portsWith();
    const scaling = withQueueLength(DEFAULT_SETTINGS.scaling, 50);
    const setups = [
      setupOf({ throughput: undefined }, "observe"),
      setupOf({}, "observe"),
      setupOf(),
      setupOf({ throughput: 1.1 }),
      setupOf({ scaling }),
    ];
    for (const [minute, setup] of setups.entries()) await addToRecord(table, ID, { at: NOW + minute * MINUTE, setup });
    expect((await readRecord(table, ID, minutesFrom(NOW, 5))).setups).toMatchObject([
      { from: NOW, mode: "observe", settings: { throughput: 1 } },
      { from: NOW + 2 * MINUTE, mode: "active", settings: { throughput: 1.1 } },
      { from: NOW + 4 * MINUTE, settings: { scaling: { triggers: [{ threshold: 50 }] } } },
    ]);
  });

  test("neither huge settings nor endless edits make an item large", async () => {
    const { table } = await portsWith();
    const triggers = Array(500).fill({ label: "x", type: "kafka", signal: "unknown", why: "w".repeat(100) });
    for (let base = 0; base < 50; base++) {
      const setup = setupOf({ base, scaling: { ...DEFAULT_SETTINGS.scaling, triggers } });
      await addToRecord(table, ID, { at: NOW + base * MINUTE, setup });
    }
    expect((await table.query({ partition: `record/${ID}` }))[0].body.length).toBeLessThan(16_000);
  });

  test("a block that cannot be fetched is not overwritten", async () => {
    const { table } = await portsWith();
    await addToRecord(table, ID, { at: NOW, floor: 3 });
    const failing = { get: () => Promise.reject(new Error("throttled")), put: (item) => table.put(item) };
    await expect(addToRecord(failing, ID, { at: NOW + MINUTE, floor: 4 })).rejects.toThrow("throttled");
    expect([...(await readRecord(table, ID, minutesFrom(NOW, 2))).floor]).toEqual([3, NaN]);
  });

  test("what was stored in its first version opens whole", async () => {
    const { table } = await portsWith();
    const items = JSON.parse(readFileSync("test/fixtures/stored/record-1.json", "utf8"));
    for (const item of items) await table.put(item);
    const record = await readRecord(table, ID, minutesFrom(NOW + HOUR, 1));
    const { setups } = JSON.parse(items[0].body);
    // The migration folds these three into the trigger.
    const { queueLength, activationQueueLength, scaleOnInFlight, ...scaling } = setups[0].settings.scaling;
    expect(record.setups).toMatchObject([{ ...setups[0], settings: { ...setups[0].settings, scaling } }]);
    expect(record.setups[0].settings.scaling.triggers).toMatchObject([
      { threshold: queueLength, activation: activationQueueLength, signal: scaleOnInFlight ? "inside" : "waiting" },
    ]);
    expect(record.demand[0]).toBeCloseTo(20, 0);
    expect([record.floor[0], record.ready[0], record.backlog[0]]).toEqual([22, 22, 0]);
    expect(await getWeek(table, ID)).toMatchObject({ ...JSON.parse(items[1].body), version: 2 });
  });
});

describe("its routes", () => {
  test("give the minutes between from and to, with null in a gap, and the last day by default", async () => {
    const ports = await portsWith();
    await addToRecord(ports.table, ID, { at: NOW - 2 * MINUTE, floor: 4, setup: setupOf() });
    const get = async (query) => (await gatewayTo(ports)("GET", `${RENDER}/record${query}`)).body;
    expect(await get(`?from=${isoTime(NOW - 3 * MINUTE)}&to=${isoTime(NOW + DAY)}`)).toMatchObject({
      start: isoTime(NOW - 3 * MINUTE),
      floor: [null, 4, null],
      setups: [{ mode: "active" }],
    });
    expect((await get("")).floor).toHaveLength(1440);
  });

  test.each([
    [`${RENDER}/record?from=yesterday`, 400, /from must be an ISO 8601 time/],
    [`${RENDER}/record?from=${isoTime(NOW + HOUR)}`, 400, /must be in the past/],
    [`${RENDER}/record?from=0001-01-01T00:00:00Z`, 400, /at most 35 days/],
    [`${RENDER}/plan?to=${isoTime(NOW)}`, 400, /to is not a parameter/],
    [`${RENDER}-2/record`, 404, /no target/],
  ])("%s is refused", async (url, status, detail) => {
    const { body } = await gatewayTo(await portsWith())("GET", url);
    expect(body).toMatchObject({ status, detail: expect.stringMatching(detail) });
  });

  test("decisions can begin before a time", async () => {
    const ports = await portsWith();
    for (const floor of [1, 2, 3]) await recordDecision(ports.table, statusOf({ floor, at: NOW + floor * MINUTE }));
    const { body } = await gatewayTo(ports)("GET", `${RENDER}/decisions?to=${isoTime(NOW + 3 * MINUTE)}`);
    expect(body.decisions.map(({ floor }) => floor)).toEqual([2, 1]);
  });
});

test("a week's savings are sent once after Monday begins, and again only if sending failed", async () => {
  const ports = await portsWith();
  await addIdleHours(ports.table, NOW);
  await keepSavings(ports, ID);
  ports.clock.time = lastWeek(NOW).to + WEEK + HOUR;
  const down = { ...ports, publisher: { events: () => Promise.reject(new Error("down")) } };
  await expect(keepSavings(down, ID)).rejects.toThrow("down");
  await keepSavings(ports, ID);
  await keepSavings(ports, ID);
  expect(isoTime(lastWeek(ports.clock.now()).to)).toBe("2026-03-16T00:00:00Z");
  expect(ports.publisher.published.events).toMatchObject([
    { type: "WeeklySavings", detail: { target: ID, outcome: "loss", savedHours: -6, savedDollars: -12, idleHours: 6 } },
  ]);
  expect(await renderWidget(ports, { show: "savings" })).toMatch(
    /cost an extra 6 replica-hours and \$12.00.*media\/render.*-\$12.00/,
  );
  ports.clock.time += WEEK;
  expect(await renderWidget(ports, { show: "savings" })).toContain("No figures for the last week yet");
});
