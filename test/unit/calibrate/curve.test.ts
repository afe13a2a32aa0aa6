import { expect, test } from "vitest";
import { fitCurve } from "../../../src/calibrate/curve.ts";
import { Random } from "../../../src/series/random.ts";

const near = (truth, share) => expect.toSatisfy((value) => Math.abs(value / truth - 1) <= share, `near ${truth}`);

/** Five minutes of a pod whose requests take 10 s alone and 4% more for each other one, with 50 at most. */
function minutes(running, index = 0, waiting = 0) {
  const factor = 1 + 0.04 * Math.min(49, running);
  const workTime = 10 * factor * (1 + 0.05 * Math.sin(index));
  const tokenTime = 0.02 * factor * (1 + 0.03 * Math.cos(3 * index));
  return { running, waiting, completions: running / workTime, workTime, tokenTime, weight: running };
}
const between = (least, most) =>
  Array.from({ length: 200 }, (_, index) => minutes(least + ((most - least) * index) / 199, index));
const FULL_RATE = 50 / 29.6;

test("a pod that was never full gives a lower bound, and a range that holds the truth", () => {
  const curve = fitCurve(between(1, 20));
  expect(curve).toMatchObject({ lowerBound: true, tokenTime: near(0.02, 0.01), batch: { soloTime: near(10, 0.01) } });
  expect(curve.batch.maxBatch).toBeLessThanOrEqual(20);
  expect(curve.range.low).toBeLessThan(FULL_RATE);
  expect(curve.range.high).toEqual(near(2.5, 0.03));
});

test("a backlog gives the batch and the throughput", () => {
  const curve = fitCurve([...between(1, 20), ...[0, 1, 2, 3, 4].map((index) => minutes(50, index, 30))]);
  expect(curve).toMatchObject({ lowerBound: false, throughput: near(FULL_RATE, 0.02), batch: { maxBatch: 50 } });
});

test("neither a few waiting requests nor a stall at a light load is the limit", () => {
  expect(fitCurve([...between(1, 20), minutes(20, 0, 1), minutes(4, 0, 30)])).toMatchObject({ lowerBound: true });
});

test("loads that hardly differ give no slope", () => {
  const curve = fitCurve(between(19, 21));
  expect(curve).toMatchObject({ tokenTime: near(0.036, 0.01), range: { high: Number.POSITIVE_INFINITY } });
});

test("a point counts by its weight", () => {
  const odd = { ...minutes(1), tokenTime: 0.002, workTime: 1, weight: 0.001 };
  expect(fitCurve([...between(1, 20), odd]).tokenTime).toEqual(near(0.02, 0.01));
});

test("points that served nothing give no curve", () => {
  expect(fitCurve([minutes(0)])).toBeUndefined();
});

test("a prompt's own time is found from a pod that was never idle", () => {
  const random = new Random(1);
  const points = between(15, 25).map((point) => {
    // Prompts take 0.3 s on average, and are read one at a time.
    let [time, total] = [0, 0];
    for (let request = 0; request < 200; request++) {
      time = Math.max(0, time + Math.log(random.uniform()) / point.completions) - 0.3 * Math.log(random.uniform());
      total += time;
    }
    return { ...point, firstTokenTime: total / 200 };
  });
  expect(fitCurve(points).firstTokenTime).toEqual(near(0.3, 0.05));
});
