import type { DailyShape } from "../../../src/fleet/requests/generated-demand.ts";
import { STEP } from "../../../src/fleet/requests/queue.ts";
import { ScaledWorkload } from "../../../src/fleet/workload.ts";
import { DAY, MINUTE } from "../../../src/series/time.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../../src/target/settings.ts";
import { measuring, pod, START } from "../../support/measuring.ts";
import { seededRandom } from "../../support/random.ts";
import { queueScaling } from "../../support/scaling.ts";

/** A simulated fleet under KEDA, measured at a tick that falls anywhere in each minute, and is at times missed or repeated. */
export function measuredFleet(shape: DailyShape, truth: Partial<Settings> & { throughput: number }, seed = 1) {
  const random = seededRandom(seed);
  const actual = { ...DEFAULT_SETTINGS, scaling: queueScaling({ queueLength: 2 }), ...truth };
  const fleet = new ScaledWorkload(actual, START);
  const measured = measuring({ "warm-up": `${truth.warmUp ?? 0}s` });

  async function tick() {
    const pods = fleet.pods().map(({ serial, createdAt, readyAt }) => pod(createdAt, { uid: `${serial}`, readyAt }));
    await measured.tick(fleet.now, pods, { waiting: Math.round(fleet.waiting), inFlight: Math.round(fleet.inFlight) });
  }

  /** With `floors`, the minimum is the coming demand over the measured throughput, and a quarter more. */
  async function run(duration: number, { floors = false } = {}) {
    let backlogMinutes = 0;
    for (const end = fleet.now + duration; fleet.now < end; ) {
      const demandIn = (wait: number) => shape((fleet.now + wait) % DAY) * truth.throughput;
      if (floors) {
        const coming = Math.max(...[-5, 0, 4, 8].map((minutes) => demandIn(minutes * MINUTE)));
        fleet.setMinimum(Math.min(100, Math.ceil((1.25 * coming) / (measured.settings().throughput ?? Infinity))));
      }
      const rate = demandIn(0) * (0.9 + 0.2 * random());
      const tickStep = Math.floor((random() * MINUTE) / STEP);
      const ticks = [0, 2][Math.floor(random() * 30)] ?? 1;
      for (let step = 0; step < MINUTE / STEP; step++) {
        for (let i = 0; step === tickStep && i < ticks; i++) await tick();
        const { now, completed } = fleet;
        fleet.step(rate);
        measured.complete(now, fleet.completed - completed);
      }
      if (fleet.waiting >= 1) backlogMinutes++;
    }
    return { backlogMinutes };
  }

  /** Each message takes `factor` times as long as it first did. */
  function slowDown(factor: number) {
    actual.serviceTime = truth.serviceTime && truth.serviceTime * factor;
    fleet.throughput = truth.throughput / factor;
  }

  return { ...measured, fleet, run, slowDown, replicaHours: () => fleet.outcome().replicaHours };
}

interface Workers {
  replicas: number;
  /** Messages that one replica works on at once. */
  slots: number;
  serviceTime: number;
}

/** Whole messages, with random arrivals and service times, on a fixed number of replicas. `load` is 1 at capacity. */
export function measuredWorkers({ replicas, slots, serviceTime }: Workers, seed = 1) {
  const random = seededRandom(seed);
  const measured = measuring();
  const pods = Array.from({ length: replicas }, () => pod(START - DAY, { readyAt: START - DAY + MINUTE }));
  const busyUntil: number[] = Array(replicas * slots).fill(START);
  let messages: { takenAt: number; doneAt: number }[] = [];
  let now = START + 17;

  /** `slowness` multiplies the service time. */
  async function run(duration: number, load: number, slowness = 1) {
    const nextGap = () => (-Math.log(random()) * serviceTime * slowness) / (load * busyUntil.length);
    let arrival = now + nextGap();
    for (const end = now + duration; now < end; ) {
      now += MINUTE;
      for (; arrival < now; arrival += nextGap()) {
        const freeAt = Math.min(...busyUntil);
        const takenAt = Math.max(arrival, freeAt);
        const doneAt = takenAt + serviceTime * slowness * (0.5 + random());
        busyUntil[busyUntil.indexOf(freeAt)] = doneAt;
        messages.push({ takenAt, doneAt });
        measured.complete(doneAt, 1);
      }
      messages = messages.filter(({ doneAt }) => doneAt > now);
      const waiting = messages.filter(({ takenAt }) => takenAt > now).length;
      await measured.tick(now, pods, { waiting, inFlight: messages.length - waiting });
    }
  }

  return { ...measured, run };
}
