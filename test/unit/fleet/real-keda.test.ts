// The simulator beside measurements of KEDA 2.20.2 with a real API server, HPA controller and Prometheus. The servers
// were stand-ins whose pods took 60 s to start. A burst of 5 minutes came each hour, and a wait over 30 s was late.
import { expect, test } from "vitest";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { readTarget } from "../../../src/target/read-target.ts";

const HOURS = 48;
const BURST = { from: 10, to: 15 };
const eachMinute = (value) => Float64Array.from({ length: HOURS * 60 }, (_, minute) => value(minute % 60));

function simulateBursts({ kind = "ScaledObject", spec, replica, rates: [between, burst], floor = 0 }) {
  const own =
    kind === "ScaledJob"
      ? { jobTargetRef: { template: { spec: { containers: [] } } } }
      : { scaleTargetRef: { name: "app" } };
  const object = { kind, metadata: { namespace: "test", name: "app" }, spec: { maxReplicaCount: 20, ...own, ...spec } };
  const settings = { ...readTarget(object).settings, coldStart: 60, maxWait: 30, ...replica };
  const values = eachMinute((minute) => (minute >= BURST.from && minute < BURST.to ? burst : between));
  // Raised one lead time before the burst, and held to its end.
  const floors = eachMinute((minute) => (minute >= BURST.from - 3 && minute <= BURST.to ? floor : 0));
  const simulation = new Simulation({ start: 0, step: MINUTE, values }, { from: 0, to: HOURS * HOUR });
  const { replicaHours, lateShare } = simulation.run(floors, settings);
  return { minutes: (60 * replicaHours) / HOURS, late: 100 * lateShare };
}

const sqs = (queueLength, spec) => ({
  triggers: [{ type: "aws-sqs-queue", metadata: { queueURL: "jobs", awsRegion: "us-east-1", queueLength } }],
  ...spec,
});
const waiting = (threshold, spec) => ({
  minReplicaCount: 1,
  triggers: [{ type: "prometheus", metadata: { query: "sum(vllm:num_requests_waiting)", threshold } }],
  ...spec,
});
const worker = (seconds) => ({ throughput: 1 / seconds, serviceTime: seconds });
const server = { spec: waiting("5"), replica: { throughput: 0.5, serviceTime: 8 }, rates: [0.1, 3] };
const shortWindow = { horizontalPodAutoscalerConfig: { behavior: { scaleDown: { stabilizationWindowSeconds: 60 } } } };
const advised = { ...server, spec: waiting("8", { advanced: shortWindow }) };

function expectWithin(value, least, most) {
  expect(value).toBeGreaterThanOrEqual(least);
  expect(value).toBeLessThanOrEqual(most);
}

test.each([
  // The name, the setup, and the measured range of replica-minutes an hour and of the percent that was late.
  ["an SQS worker from zero", { spec: sqs("5"), replica: worker(4), rates: [0, 2] }, [140, 142], [36, 40]],
  [
    "an SQS worker from one",
    { spec: sqs("2", { minReplicaCount: 1 }), replica: worker(10), rates: [0.02, 0.8] },
    [197, 197],
    [28, 28],
  ],
  [
    "an idle SQS worker",
    { spec: sqs("5", { minReplicaCount: 1, idleReplicaCount: 0 }), replica: worker(4), rates: [0, 2] },
    [141, 141],
    [37, 37],
  ],
  [
    "a small idle SQS worker",
    { spec: sqs("5", { minReplicaCount: 2, idleReplicaCount: 0 }), replica: worker(4), rates: [0, 0.25] },
    [31, 31],
    [33, 33],
  ],
  [
    "servers with one queue",
    { ...server, replica: { ...server.replica, routing: "shared-queue" } },
    [179, 183],
    [16, 22],
  ],
  ["servers with a queue each", server, [255, 326], [21.7, 21.7]],
  ["those with a floor of 7", { ...server, floor: 7 }, [127, 144], [0.5, 0.5]],
  [
    "those with a floor of 7 as a metric",
    { ...server, replica: { ...server.replica, actuator: "metric" }, floor: 7 },
    [140, 147],
    [0, 0.2],
  ],
  ["a ScaledJob", { ...server, kind: "ScaledJob" }, [211, 242], [16, 21]],
])("%s: the cost and the late share are near those measured", (_, setup, minutes, late) => {
  const simulated = simulateBursts(setup);
  expectWithin(simulated.minutes, 0.92 * minutes[0], 1.08 * minutes[1]);
  expectWithin(simulated.late, 0.75 * late[0] - 1, 1.25 * late[1] + 1);
});

test("a retuned trigger with a floor of 5 or 6 was 9.8% late, on 101 to 113 replica-minutes", () => {
  const [five, six] = [5, 6].map((floor) => simulateBursts({ ...advised, floor }));
  expectWithin(9.8, six.late, five.late);
  expectWithin(six.late, 5, 17);
  for (const { minutes } of [five, six]) expectWithin(minutes, 101, 1.08 * 113);
});

// Those Jobs waited 120 s for a request, and a Service kept handing them some. The simulator lets a Job go after 60 s.
test("a ScaledJob with a floor cost 154 to 208 replica-minutes, and the simulator is up to 15% below the least", () => {
  const { minutes, late } = simulateBursts({ ...server, kind: "ScaledJob", floor: 7 });
  expectWithin(minutes, 0.85 * 154, 208);
  expect(late).toBeLessThan(1);
});
