import { expect, test } from "vitest";
import { learnWorker } from "../../../src/calibrate/learn/worker.ts";
import { readQueueHistory } from "../../../src/demand/io/aws/sqs.ts";
import { boundQueueLateness } from "../../../src/demand/lateness.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { START } from "../../support/backtests.ts";

const range = { from: START, to: START + DAY };
const minutes = Array.from({ length: 1440 }, (_, minute) => START + minute * MINUTE);
const ready = { start: START, step: MINUTE, values: new Float64Array(1440).fill(5) };

/** Five replicas with two slots each, and messages that take 10 s. They are half busy, but for `backlog` of each hour. */
function readSqs(backlog) {
  const metrics = {
    ApproximateNumberOfMessagesVisible: [200, 0],
    ApproximateNumberOfMessagesNotVisible: [10, 5],
    NumberOfMessagesDeleted: [60, 30],
  };
  const read = async ({ metric }) => minutes.map((time) => [time, metrics[metric.name][time % HOUR < backlog ? 0 : 1]]);
  return readQueueHistory(read, [{ name: "jobs" }], range, range.to);
}

test("an SQS queue's history gives its workers' speed, and bounds its lateness", async () => {
  const history = await readSqs(20 * MINUTE);
  expect(learnWorker(history, ready)).toMatchObject({
    throughput: { value: "0.2", lowerBound: false },
    "service-time": { value: "10000ms" },
  });
  // Half of the messages are finished during a backlog, and those that wait at its end are late too.
  expect(boundQueueLateness(history, 30).low).toBeCloseTo((1200 + 200) / 2400);
  expect(boundQueueLateness(history, HOUR)).toEqual({ low: 0, high: 0 });
});

test("workers that never had a backlog get a lower bound", async () => {
  expect(learnWorker(await readSqs(0), ready).throughput).toMatchObject({ value: "0.1", lowerBound: true });
});
