import { expect, test } from "vitest";
import { awaitedMeasurement } from "../../../src/calibrate/live/measure.ts";
import { DAY, MINUTE } from "../../../src/series/time.ts";
import { readDemand } from "../../../src/target/metrics/read-demand.ts";
import { measuring, pod, START } from "../../support/measuring.ts";

const pods = [1, 2, 3, 4].map(() => pod(START - DAY, { readyAt: START - DAY + MINUTE }));
const BACKLOG = { waiting: 500, inFlight: 4 };

/** Four replicas that each complete half a message a second. Gives the warnings. */
async function work({ tick, complete }: ReturnType<typeof measuring>, from: number, to: number, queue = BACKLOG) {
  const warnings = [];
  for (let minute = from; minute < to; minute++) {
    warnings.push(...(await tick(START + minute * MINUTE + 20.5, pods, queue)).warnings);
    complete(START + minute * MINUTE, 120);
  }
  return warnings;
}

test("an idle target lists its pods once, and reads no completions", async () => {
  const measured = measuring();
  await work(measured, 0, 60, { waiting: 0, inFlight: 0 });
  expect(measured.reads).toEqual({ pods: 1, completions: 0 });
});

test("under a standing backlog, completions are read once in five minutes at most", async () => {
  const measured = measuring();
  await work(measured, 0, 60);
  expect(measured.reads.completions).toBeLessThanOrEqual(12);
  expect(measured.settings()).toMatchObject({ throughput: 0.5, serviceTime: 2 });
});

test("an annotation wins over a measurement", async () => {
  const [one, both] = [measuring({ throughput: "3" }), measuring({ throughput: "3", "service-time": "9s" })];
  await Promise.all([work(one, 0, 30), work(both, 0, 30)]);
  expect(one.settings()).toMatchObject({ throughput: 3, serviceTime: 2 });
  expect(both.settings()).toMatchObject({ throughput: 3, serviceTime: 9 });
});

test("completions that cannot be read are a warning, are not asked for every tick, and are caught up", async () => {
  const measured = measuring();
  measured.failing.completions = true;
  expect(await work(measured, 0, 30)).toEqual(Array(5).fill("Completions could not be read: CloudWatch is down"));
  measured.failing.completions = false;
  await work(measured, 30, 45);
  expect(measured.settings().throughput).toBe(0.5);
});

test("pods that cannot be listed are a warning, and what was known is kept", async () => {
  const measured = measuring();
  await work(measured, 0, 10);
  const known = measured.measurements();
  measured.failing.pods = true;
  expect(await measured.tick(START + 10 * MINUTE, [...pods, pod(START + 9 * MINUTE)], BACKLOG)).toEqual({
    measurements: known,
    coldStarts: [],
    warnings: ["Pods could not be read: Kubernetes is down"],
  });
});

test("an unknown throughput says what it is waiting for", async () => {
  const measured = measuring();
  const awaited = () => awaitedMeasurement(measured.target, measured.source, measured.measurements());
  expect(awaited()).toMatch(/waiting for a backlog.*annotate media\/worker with forewarm.dev\/throughput/);
  await work(measured, 0, 2);
  expect(awaited()).toMatch(/waiting for a few more minutes of backlog/);
});

test("a source that counts no finished work is never read for it, and says what to annotate", async () => {
  const measured = measuring({}, readDemand("rest-api:inference"));
  await work(measured, 0, 20);
  expect(measured.reads.completions).toBe(0);
  expect(awaitedMeasurement(measured.target, measured.source, measured.measurements())).toMatch(
    /cannot be measured.*forewarm.dev\/throughput/,
  );
});
