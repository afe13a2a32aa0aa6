import { describe, expect, test } from "vitest";
import { simulateStaffing } from "../../../src/fleet/capacity.ts";
import { STEP } from "../../../src/fleet/requests/queue.ts";
import { Simulation } from "../../../src/fleet/simulate.ts";
import { ScaledWorkload } from "../../../src/fleet/workload.ts";
import { Random } from "../../../src/series/random.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { queueScaling } from "../../support/scaling.ts";
import { level, modelServer, triggerOn } from "../../support/triggers.ts";

/** The share that waits longer than `wait` in an M/M/c queue. */
function erlangC(servers, load, serviceTime, wait) {
  let blocked = 1;
  for (let server = 1; server <= servers; server++) blocked = (load * blocked) / (server + load * blocked);
  const waits = blocked / (1 - (load / servers) * (1 - blocked));
  return waits * Math.exp(((load - servers) * wait) / serviceTime);
}

function lateShareOf(settings, rate, chance, steps = 30_000) {
  const workload = new ScaledWorkload(settings, 0, settings.base, { seed: 1, ...chance });
  const random = new Random(9);
  for (let step = 0; step < steps; step++) workload.step(random.binomial(1e7, (rate * STEP) / 1e7) / STEP);
  return workload.outcome().lateShare;
}

const fixed = (replicas, slots, serviceTime, maxWait, scaling = {}) => ({
  ...DEFAULT_SETTINGS,
  throughput: slots / serviceTime,
  serviceTime,
  maxWait,
  base: replicas,
  scaling: queueScaling({ maxReplicas: replicas, ...scaling }),
});

describe.each([
  ["request by request", true, 0.12],
  ["in aggregates", false, 0.35],
])("%s", (_, eachRequest, tolerance) => {
  test.each([
    [3, 1, 20, 0.7, 20],
    [10, 1, 30, 0.85, 10],
    [2, 16, 16, 0.9, 3],
  ])("%i replicas of %i slots on one queue wait as Erlang C says", (replicas, slots, serviceTime, busy, wait) => {
    const load = busy * replicas * slots;
    const share = lateShareOf(fixed(replicas, slots, serviceTime, wait), load / serviceTime, {
      eachRequest,
      stages: 1,
    });
    expect(Math.abs(share / erlangC(replicas * slots, load, serviceTime, wait) - 1)).toBeLessThan(tolerance);
  });

  test("behind a Service, each pod is a queue of its own", () => {
    const settings = fixed(3, 8, 16, 8, { triggers: [triggerOn("waiting", 3)] });
    const share = lateShareOf(settings, (3 * 8 * 0.8) / 16, { eachRequest, stages: 1 }, 15_000);
    expect(Math.abs(share / erlangC(8, 8 * 0.8, 16, 8) - 1)).toBeLessThan(tolerance);
  });

  test("clients leave at their timeout, so an overload's queue stays that long", () => {
    const workload = new ScaledWorkload({ ...fixed(1, 4, 4, 10), timeout: 60 }, 0, 1, { seed: 1, eachRequest });
    for (let step = 0; step < 400; step++) workload.step(2);
    expect(workload.waiting / 120).toBeCloseTo(1, 0);
    expect(workload.waits.abandoned / workload.arrived).toBeCloseTo(0.5, 1);
  });

  test("a pod that is removed finishes its long job, and is billed until then", () => {
    const settings = { ...fixed(20, 1, 1800, 30, { queueLength: 1000 }), base: 1 };
    const workload = new ScaledWorkload(settings, 0, 20, { seed: 1, eachRequest });
    workload.step(20 / STEP);
    workload.setPause(1);
    for (let step = 0; step < 6 * 240; step++) workload.step(0);
    expect(workload.outcome().lateShare).toBe(0);
    expect(workload.outcome().replicaHours).toBeGreaterThan(6 + 0.6 * 9.5);
    expect(workload.inFlight).toBe(0);
  });
});

const DAY = { from: 0, to: 86_400 };

test("a run repeats exactly, and another seed differs a little", () => {
  const [first, again, other] = [1, 1, 2].map((seed) => new Simulation(level(6), DAY, seed).run([], modelServer()));
  expect(again).toEqual(first);
  expect(other).not.toEqual(first);
  expect(other.replicaHours / first.replicaHours).toBeCloseTo(1, 0);
});

test("a fleet of a million pods is simulated, and holds the same headroom as a small one", () => {
  const hoursFor = (rate) =>
    new Simulation(level(rate), DAY).run([], modelServer([triggerOn("arrivals", 0.7)], { maxReplicas: 2 ** 31 - 1 }))
      .replicaHours / rate;
  expect(hoursFor(1e6) / hoursFor(100)).toBeCloseTo(1, 0);
});

test("demand in tokens gives what the same demand in requests gives", () => {
  const inTokens = { ...modelServer(), throughput: 512, requestSize: 512 };
  expect(new Simulation(level(6 * 512), DAY).run([], inTokens)).toEqual(
    new Simulation(level(6), DAY).run([], modelServer()),
  );
});

test("cold starts are spread over their range", () => {
  const settings = { ...modelServer(), coldStartRange: { fastest: 180, slowest: 360 } };
  const workload = new ScaledWorkload(settings, 0, 1, { seed: 1, eachRequest: false });
  workload.setMinimum(31);
  workload.step(0);
  const starts = workload
    .pods()
    .slice(1)
    .map(({ createdAt, readyAt }) => readyAt - createdAt);
  expect(starts.every((start) => start >= 180 && start <= 360)).toBe(true);
  expect(Math.max(...starts) - Math.min(...starts)).toBeGreaterThan(120);
});

test.each([
  [2, 1, 20, 20],
  [30, 1, 20, 5],
  [3, 16, 16, 2],
])(
  "the staffing for %i replicas' worth on %i slots is within a replica of Erlang C",
  (load, slots, serviceTime, wait) => {
    let replicas = load + 1;
    while (erlangC(replicas * slots, load * slots, serviceTime, wait / 0.75) > 0.01) replicas++;
    expect(Math.abs(simulateStaffing(fixed(1, slots, serviceTime, wait), 0.01)(load) - replicas)).toBeLessThan(1.3);
  },
);

test("headroom shrinks as a fleet on one queue grows, and stays as it is behind a Service", () => {
  const [shared, apart] = [modelServer([triggerOn("inside", 8, { reads: "queue" })]), modelServer()].map((settings) =>
    [1, 100].map((load) => simulateStaffing(settings, 0.01)(load) / load),
  );
  expect(shared[0]).toBeGreaterThan(1.1);
  expect(shared[1]).toBeLessThan(1.01);
  expect(apart[1]).toBeCloseTo(apart[0]);
  expect(apart[1]).toBeGreaterThan(1.1);
});
