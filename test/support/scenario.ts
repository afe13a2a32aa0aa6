// Timelines for the real use cases, in the simulated world. Demand is written in replicas' worth.

import { exampleObject } from "../../src/demo/example-object.ts";
import { World } from "../../src/demo/world.ts";
import { DAY, fromIsoTime, HOUR, MINUTE } from "../../src/series/time.ts";
import { liveMinimum } from "../../src/target/minimum.ts";

/** A Thursday. */
export const TODAY = fromIsoTime("2026-03-12T00:00:00Z");
export const ID = "media/render";

const THROUGHPUT = 1;
/** Enough for a daily peak, and quick to fit. */
const DAYS_OF_HISTORY = 3;

export const timeOf = (clock) => TODAY + Number(clock.slice(0, 2)) * HOUR + Number(clock.slice(3)) * MINUTE;
const clockOf = (time) => new Date(time * 1000).toISOString().slice(11, 16);

/** Each level holds from its time of day until the next. */
export function daily(levels) {
  const steps = Object.entries(levels).map(([clock, level]) => [timeOf(clock) - TODAY, level]);
  return (timeOfDay) => steps.findLast(([from]) => from <= timeOfDay)?.[1] ?? 0;
}

const MORNING_PEAK = daily({ "09:00": 20, "09:30": 0 });

/** Some `days` of `usual`, then `today`, and then `usual` again. */
function demandOf(usual, today = usual, days = DAYS_OF_HISTORY) {
  const start = TODAY - days * DAY;
  const values = Float64Array.from({ length: ((days + 2) * DAY) / MINUTE }, (_, minute) => {
    const time = start + minute * MINUTE;
    return (time >= TODAY && time < TODAY + DAY ? today : usual)(time % DAY) * THROUGHPUT;
  });
  return { start, step: MINUTE, values };
}

export function objectOf({ name = "render", annotations = {}, spec = {} } = {}) {
  return exampleObject({
    namespace: "media",
    name,
    annotations: {
      mode: "active",
      throughput: String(THROUGHPUT),
      "service-time": "10s",
      "cold-start": "5m",
      ...annotations,
    },
    queueLength: 10,
    spec,
  });
}

export function workerOf({
  usual = MORNING_PEAK,
  today = usual,
  coldStart = 5 * MINUTE,
  gpus = 1,
  days,
  truth,
  ...object
} = {}) {
  return {
    object: objectOf(object),
    demand: demandOf(usual, today, days),
    throughput: THROUGHPUT,
    serviceTime: 10,
    coldStart,
    gpus,
    ...truth,
  };
}

/** A world with one worker, media/render, and a record of each minute in it. */
export function scenario({ from = "08:40", config = {}, ...options } = {}) {
  const world = new World(timeOf(from), config);
  const worker = world.add(workerOf(options));
  const minutes = new Map();
  const minute = (clock) => {
    if (!minutes.has(clock)) throw new Error(`There was no tick at ${clock}`);
    return minutes.get(clock);
  };
  return {
    world,
    worker,
    /** Ticks up to and including `clock`. */
    async runTo(clock) {
      while (world.clock.now() <= timeOf(clock)) {
        const now = clockOf(world.clock.now());
        const statuses = await world.tick();
        const objects = await world.cluster.objects();
        minutes.set(now, { statuses, objects, ready: worker.workload.ready });
      }
    },
    /** `minReplicaCount` after the tick at `clock`; null if absent. */
    minimumAt: (clock, name = "render") =>
      liveMinimum(minute(clock).objects.find(({ metadata }) => metadata.name === name)),
    statusAt: (clock, name = "render") => minute(clock).statuses.find(({ target }) => target === `media/${name}`),
    /** At the end of that minute. */
    readyAt: (clock) => minute(clock).ready,
    clocks: () => [...minutes.keys()],
    annotations: (id = ID) => world.cluster.get(id).metadata.annotations,
    events: (type) =>
      world.publisher.published.events.filter((event) => event.type === type).map(({ detail }) => detail),
    metrics: (name) => world.publisher.published.metrics.filter((metric) => metric.name === name),
    /** Changes the object as another writer would. Undefined removes a field. */
    edit({ annotations = {}, spec = {} }, id = ID) {
      const object = world.cluster.get(id);
      const metadata = { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } };
      world.cluster.put(JSON.parse(JSON.stringify({ ...object, metadata, spec: { ...object.spec, ...spec } })));
    },
  };
}
