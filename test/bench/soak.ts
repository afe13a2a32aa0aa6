// Months of the real service in virtual time, with a mishap most days. Memory and what is stored must stay flat,
// pre-warming must go on, and no day may pass the idle budget. Usage: node --expose-gc --import tsx soak.ts [DAYS]
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { World } from "../../src/demo/world.ts";
import { generateDemand, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { DAY, HOUR, MINUTE } from "../../src/series/time.ts";
import { gatewayTo, RENDER } from "../support/api.ts";
import { ID, TODAY, workerOf } from "../support/scenario.ts";

const [days = 90] = process.argv.slice(2).map(Number);
const BUDGET = 60;
/** By then the oldest records have begun to expire, and a fit has all the history that it reads. */
const SETTLED_DAY = 50;
const FLAT_WITHIN = 1.15;

const world = new World(TODAY);
const demand = generateDemand(scheduledBatch, { from: TODAY - 7 * DAY, to: TODAY + (days + 1) * DAY }, 1, 1);
const annotations = { throughput: undefined, "service-time": undefined, "idle-budget": String(BUDGET) };
const worker = world.add({ ...workerOf({ annotations }), demand });

const partitions = new Set();
for (const method of ["put", "putIf"]) {
  const real = world.table[method].bind(world.table);
  world.table[method] = (item, revision) => partitions.add(item.partition) && real(item, revision);
}

async function storedBytes() {
  const items = (await Promise.all([...partitions].map((partition) => world.table.query({ partition })))).flat();
  const live = items.filter(({ expiresAt = Number.POSITIVE_INFINITY }) => expiresAt > world.clock.now());
  return live.reduce((sum, { body }) => sum + body.length, 0);
}

/** Replaces a method of the demand until the function that it gives is called. */
function replacing(method, replace) {
  world.demand[method] = replace(world.demand[method].bind(world.demand));
  return () => delete world.demand[method];
}

const tenth = async (read) => read.then((series) => ({ ...series, values: series.values.map((rate) => rate / 10) }));

/** Each begins just before the morning's batch, and gives what ends it six hours later. */
const MISHAPS = {
  none: () => {},
  "stuck messages": () =>
    replacing("depth", (real) => (source) => real(source).then((now) => ({ ...now, inFlight: now.inFlight + 400 }))),
  "a slowdown": () => replacing("completions", (real) => (source, range) => tenth(real(source, range))),
  "an outage of demand": () => replacing("arrivals", () => () => Promise.reject(new Error("no answer"))),
  "an absurd point": () => {
    const index = (world.clock.now() - 3 * MINUTE - demand.start) / MINUTE;
    demand.values[index] = 1e12;
  },
  "a hold": async () => {
    await gatewayTo(world)("POST", `${RENDER}/overrides`, {
      kind: "hold",
      replicas: 1,
      duration: HOUR,
      reason: "soak",
    });
  },
};

const rows = [];
for (let day = 0; day < days; day++) {
  const mishap = Object.keys(MISHAPS)[day % Object.keys(MISHAPS).length];
  let [end, idleHours, floorHours] = [undefined, 0, 0];
  for (let time = 0; time < DAY; time += MINUTE) {
    if (time === 8 * HOUR - 10 * MINUTE) end = await MISHAPS[mishap]();
    if (time === 14 * HOUR) end?.();
    const busy = demand.values[(world.clock.now() - demand.start) / MINUTE];
    const [status] = await world.tick();
    assert.notEqual(status.state, "failing", `${ID}: ${status.message}`);
    floorHours += status.floor / 60;
    if (worker.queue.depth.waiting === 0) idleHours += Math.max(0, status.floor - Math.ceil(busy)) / 60;
  }
  for (const published of Object.values(world.publisher.published)) published.length = 0;
  // Array buffers are freed on another thread, which the second collection waits for.
  globalThis.gc();
  await sleep(50);
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const figures = {
    floorHours,
    idleHours,
    memoryMb: (heapUsed + arrayBuffers) / 2 ** 20,
    storedKb: (await storedBytes()) / 1024,
  };
  rows.push({
    mishap,
    ...Object.fromEntries(Object.entries(figures).map(([name, n]) => [name, Number(n.toFixed(1))])),
  });
}

console.table(rows);
const most = (name, from, to) => Math.max(...rows.slice(from, to).map((row) => row[name]));
const growthOf = (name) => Number((most(name, -7) / most(name, SETTLED_DAY - 7, SETTLED_DAY)).toFixed(3));
const growth = days > SETTLED_DAY ? { memory: growthOf("memoryMb"), stored: growthOf("storedKb") } : undefined;
console.log(JSON.stringify({ days, mostIdleHours: most("idleHours"), budget: BUDGET, growth }));
assert.ok(most("idleHours") <= BUDGET + 100 / 60, "A day passed its idle budget by more than one tick");
assert.ok(
  rows.every(({ floorHours, idleHours }) => floorHours - idleHours > 0.9 * (rows[0].floorHours - rows[0].idleHours)),
  "On some day the floors no longer stood under the work",
);
for (const [what, times] of Object.entries(growth ?? {}))
  assert.ok(times <= FLAT_WITHIN, `${what} grew ${times} times`);
