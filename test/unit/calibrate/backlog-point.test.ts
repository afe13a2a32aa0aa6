import { expect, test } from "vitest";
import { toPoints, weigh } from "../../../src/calibrate/learn/points.ts";

/** A request of 200 tokens takes 2 s alone, and 5 s in a full batch of 16, which finishes 3.2 a second. */
const pod = { pod: "chat-0", instance: "", model: "chat" };
const open = Array.from({ length: 200 }, (_, endedAt) => {
  const running = 2 + (endedAt % 6);
  const workTime = 2 * (1 + 0.1 * (running - 1));
  const completions = running / workTime;
  const tokens = { promptRate: 1000 * completions, outputRate: 200 * completions, tokenTime: workTime / 200 };
  return { ...pod, endedAt, running, completions, ...tokens };
});
const backlog = { ...pod, endedAt: 200, waiting: 400, leastWaiting: 150, tokenTime: 0.025, outputRate: 640 };
const findFullPoint = (window) => toPoints([...open, window].map(weigh)).find(({ overloaded }) => overloaded);

test.each([12, 16, 20])("a backlog's rate and batch do not follow a gauge whose few scrapes average %d", (running) => {
  const point = findFullPoint({ ...backlog, running, completions: 3.2, promptRate: 3200 });
  expect(point.completions).toBeCloseTo(3.2, 1);
  expect(point.running).toBeCloseTo(16, 0);
});

test("a backlog of answers that are twice as long as usual is restated in usual requests", () => {
  const point = findFullPoint({ ...backlog, running: 16, completions: 1.6, promptRate: 1600 });
  expect(point.completions).toBeCloseTo(3.2, 1);
});
