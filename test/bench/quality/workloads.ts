import { dailyCycle, scheduledBatch } from "../../../src/fleet/requests/generated-demand.ts";
import { DAY, fromIsoTime, HOUR, MINUTE, type Seconds, WEEK } from "../../../src/series/time.ts";
import { seededRandom } from "../../support/random.ts";
import type { Trace } from "./traces.ts";

const MONDAY = fromIsoTime("2026-03-02T00:00:00Z");

/** Makes a function that is called once a minute, in order, with the seconds since Monday. */
type Workload = (random: () => number) => (time: Seconds) => number;

/** A factor near 1 that drifts, and forgets in about three hours. */
function drift(random: () => number, pace: number) {
  let log = 0;
  return () => {
    log = 0.995 * log + pace * (2 * random() - 1);
    return Math.exp(log);
  };
}

const WORKLOADS: Record<string, Workload> = {
  "office hours": (random) => {
    const factor = drift(random, 0.02);
    return (time) => factor() * (time % WEEK < 5 * DAY ? dailyCycle(time % DAY) : 2);
  },
  "smooth day": (random) => {
    const factor = drift(random, 0.03);
    return (time) => factor() * (20 - 15 * Math.cos((2 * Math.PI * time) / DAY));
  },
  "scheduled batch": () => (time) => scheduledBatch(time % DAY),
  "hourly job": (random) => {
    const factor = drift(random, 0.05);
    return (time) => 8 * factor() + (time % HOUR < 10 * MINUTE ? 20 : 0);
  },
  "wandering job": (random) => {
    let start = 0;
    return (time) => {
      if (time % (8 * HOUR) === 0) start = time + 3 * HOUR + 20 * MINUTE * random();
      return time >= start && time < start + 40 * MINUTE ? 30 : 2;
    };
  },
  "random bursts": (random) => {
    let [until, height] = [0, 0];
    return (time) => {
      if (random() < MINUTE / (5 * HOUR)) [until, height] = [time + HOUR * random(), 30 * random()];
      return 3 + (time < until ? height : 0);
    };
  },
};

/** Each kind of workload, in one-minute points with noise that grows as the root of demand. */
export function generateTraces(days: number): Trace[] {
  return Object.entries(WORKLOADS).map(([name, workload], seed) => {
    const random = seededRandom(seed);
    const rateAt = workload(random);
    const values = Float64Array.from({ length: (days * DAY) / MINUTE }, (_, minute) => {
      const rate = rateAt(minute * MINUTE);
      return Math.max(0, rate + Math.sqrt(rate) * (random() - random()));
    });
    return { name, history: { start: MONDAY, step: MINUTE, values } };
  });
}
