import { describe, expect, test } from "vitest";
import { dailyCycle, scheduledBatch } from "../../../src/fleet/requests/generated-demand.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { measuring, pod, START } from "../../support/measuring.ts";
import { queueScaling } from "../../support/scaling.ts";
import { measuredFleet, measuredWorkers } from "./workers.ts";

function expectNear(measured: number | undefined, truth: number) {
  expect(measured).toBeGreaterThan(0.85 * truth);
  expect(measured).toBeLessThan(1.15 * truth);
}

describe("in a simulated fleet, throughput is within 15%", () => {
  test("after a day of KEDA alone, with a warm-up", async () => {
    const { run, settings } = measuredFleet(dailyCycle, { throughput: 0.1, coldStart: 130, warmUp: 45 }, 2);
    await run(DAY);
    expectNear(settings().throughput, 0.1);
    expectNear(settings().serviceTime, 10);
  });

  test("after one batch that starts from zero replicas", async () => {
    const { run, settings } = measuredFleet(scheduledBatch, { throughput: 2, serviceTime: 4 });
    await run(2 * HOUR);
    expect(settings().throughput).toBeUndefined();
    await run(HOUR);
    expectNear(settings().throughput, 2);
  });

  test("after a day of three-minute bursts from zero", async () => {
    const { run, settings } = measuredFleet((time) => (time % (6 * HOUR) < 3 * MINUTE ? 20 : 0), { throughput: 0.5 });
    await run(DAY);
    expectNear(settings().throughput, 0.5);
  });

  test("while its own floors keep backlogs away, and as the model becomes twice as slow and then fast again", async () => {
    const { run, settings, fleet, reads, largestStored } = measuredFleet(scheduledBatch, { throughput: 0.5 });
    await run(6 * HOUR);
    expect(await run(DAY, { floors: true })).toEqual({ backlogMinutes: 0 });
    expectNear(settings().throughput, 0.5);

    fleet.throughput = 0.25;
    await run(6 * HOUR, { floors: true });
    expectNear(settings().throughput, 0.25);

    fleet.throughput = 0.5;
    expect(await run(18 * HOUR, { floors: true })).toEqual({ backlogMinutes: 0 });
    expectNear(settings().throughput, 0.5);

    // Of 3,240 ticks.
    expect(reads.completions).toBeLessThan(50);
    expect(reads.pods).toBeLessThan(150);
    expect(largestStored()).toBeLessThan(3000);
  });

  test("when the model slows under a backlog that never ends", async () => {
    const { run, settings, fleet } = measuredFleet(() => 120, { throughput: 0.5 });
    await run(HOUR);
    fleet.throughput = 0.25;
    await run(20 * MINUTE);
    expectNear(settings().throughput, 0.25);
  });
});

describe("with whole messages that come and end at random, throughput and service time are within 15%", () => {
  test.each([
    ["one replica that is mostly idle", { replicas: 1, slots: 1, serviceTime: 2 }],
    ["jobs that take five minutes", { replicas: 2, slots: 1, serviceTime: 300 }],
    ["replicas that take eight at once", { replicas: 3, slots: 8, serviceTime: 30 }],
  ])("for %s", async (_, workers) => {
    const { run, settings } = measuredWorkers(workers);
    for (let burst = 0; burst < 4; burst++) {
      await run(HOUR / 2, 1.6);
      await run(5.5 * HOUR, 0.3);
    }
    expectNear(settings().throughput, workers.slots / workers.serviceTime);
    expectNear(settings().serviceTime, workers.serviceTime);
  });

  test("for replicas that become twice as slow without a backlog", async () => {
    const { run, settings } = measuredWorkers({ replicas: 6, slots: 8, serviceTime: 30 });
    await run(15 * MINUTE, 1.3);
    await run(HOUR, 0.6);
    await run(DAY, 0.6, 2);
    expectNear(settings().throughput, 8 / 60);
  });
});

describe("a slowdown of ten times, under the backlog that it causes,", () => {
  /** Demand for five replicas, or for fifteen in the working day, and floors that follow the estimate. */
  const office = (time) => (time > 8 * HOUR && time < 18 * HOUR ? 15 : 5);

  const worker = (serviceTime) => ({
    throughput: 0.5,
    serviceTime,
    scaling: queueScaling({ queueLength: serviceTime }),
  });

  test.each([
    ["takes one message at a time", 2],
    ["takes sixteen", 32],
  ])("is forgotten within hours, with no other backlog, by a replica that %s", async (_, serviceTime) => {
    const { run, settings, slowDown, replicaHours } = measuredFleet(office, worker(serviceTime));
    await run(9 * HOUR);
    await run(HOUR, { floors: true });
    slowDown(10);
    await run(20 * MINUTE, { floors: true });
    expect(settings().throughput).toBeGreaterThan(0.5 / 3);
    slowDown(1);
    await run(40 * MINUTE, { floors: true });
    const before = replicaHours();
    expect(await run(3 * HOUR, { floors: true })).toEqual({ backlogMinutes: 0 });
    expectNear(settings().throughput, 0.5);
    await run(21 * HOUR, { floors: true });
    // The floors of a right estimate add up to about 290.
    expect(replicaHours() - before).toBeLessThan(380);
  });

  test("is believed in full when it lasts", async () => {
    const { run, settings, slowDown } = measuredFleet(() => 5, worker(32));
    await run(4 * HOUR);
    slowDown(10);
    await run(8 * HOUR, { floors: true });
    expectNear(settings().throughput, 0.05);
  });

  test("ages out when it was the only backlog ever measured", async () => {
    const { run, settings, slowDown } = measuredFleet(() => 2, worker(32));
    slowDown(10);
    await run(30 * MINUTE);
    expectNear(settings().throughput, 0.05);
    slowDown(1);
    await run(6 * HOUR, { floors: true });
    expect(settings().throughput).toBeGreaterThan(0.24);
    await run(6 * DAY, { floors: true });
    expectNear(settings().throughput, 0.5);
  });
});

describe("on four replicas", () => {
  const pods = [1, 2, 3, 4].map(() => pod(START - DAY, { readyAt: START - DAY + MINUTE }));

  async function throughputAfter(minutes: { waiting: number; inFlight: number; completed: number }[]) {
    const { tick, complete, settings } = measuring();
    for (const [index, { completed, ...queue }] of minutes.entries()) {
      await tick(START + index * MINUTE, pods, queue);
      complete(START + index * MINUTE, completed);
    }
    return settings().throughput;
  }
  const busy = { waiting: 500, inFlight: 4, completed: 120 };

  test("a stall and a flood of repeated deletes do not move the estimate", async () => {
    const minutes = Array(20)
      .fill(busy)
      .with(8, { ...busy, completed: 0 })
      .with(11, { ...busy, completed: 900 });
    expect(await throughputAfter(minutes)).toBe(0.5);
  });

  test("messages that wait beside idle replicas, as in one FIFO group, are no measure of speed", async () => {
    expect(await throughputAfter(Array(30).fill({ waiting: 500, inFlight: 1, completed: 30 }))).toBeUndefined();
  });

  test("nothing is concluded from a backlog that never moves", async () => {
    expect(await throughputAfter(Array(30).fill({ ...busy, completed: 0 }))).toBeUndefined();
  });
});
