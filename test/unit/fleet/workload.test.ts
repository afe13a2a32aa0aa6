import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { STEP } from "../../../src/fleet/requests/queue.ts";
import { ScaledWorkload } from "../../../src/fleet/workload.ts";
import { DEFAULT_BEHAVIOR } from "../../../src/target/scaling.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { queueScaling } from "../../support/scaling.ts";

/** By default its pods never become Ready, so that messages stay in the queue, as they did when KEDA was observed. */
function fleetOf(scaling = {}, settings = {}) {
  const all = queueScaling({ maxReplicas: 30, ...scaling });
  return new ScaledWorkload(
    { ...DEFAULT_SETTINGS, throughput: 1e-12, coldStart: 1e6, serviceTime: 1, ...settings, scaling: all },
    0,
  );
}

/** The replicas after each step. */
function run(fleet, seconds, rate = 0) {
  return Array.from({ length: seconds / STEP }, () => {
    fleet.step(rate);
    return fleet.replicas;
  });
}

const send = (fleet, messages) => run(fleet, STEP, messages / STEP);
const behavior = (scaleUp = {}, scaleDown = {}) => ({
  behavior: {
    scaleUp: { ...DEFAULT_BEHAVIOR.scaleUp, ...scaleUp },
    scaleDown: { ...DEFAULT_BEHAVIOR.scaleDown, ...scaleDown },
  },
});
const pods = (value, period) => ({ type: "Pods", value, period });

/** One message in flight for each message a second, on pods that start at once and are never short of capacity. */
const INSTANT = { throughput: 1000, coldStart: 0 };

function withMinimum(fleet, minimum, seconds = STEP, rate = 0) {
  fleet.setMinimum(minimum);
  return run(fleet, seconds, rate);
}

describe("as KEDA 2.20 was seen to behave", () => {
  test("a floor starts pods on an empty queue without waiting for a poll", () => {
    const fleet = fleetOf({ pollingInterval: 300 });
    run(fleet, 60);
    expect(withMinimum(fleet, 3)).toEqual([3]);
  });

  test("pods that never saw work vanish with their floor, despite the scale-down window", () => {
    const fleet = fleetOf(behavior());
    withMinimum(fleet, 10, 60);
    expect(withMinimum(fleet, 0)).toEqual([0]);
  });

  test("the cooldown counts from the last activity, not from the patch", () => {
    const fleet = fleetOf({}, INSTANT);
    withMinimum(fleet, 3, 30);
    send(fleet, 1);
    run(fleet, 45);
    expect(withMinimum(fleet, 0, 255)).toEqual([...Array(16).fill(1), 0]);
  });

  test("an idle workload ignores its floor until a message comes, and sleeps again after the cooldown", () => {
    const fleet = fleetOf({ idleReplicas: 0 }, { ...INSTANT, base: 1 });
    expect(withMinimum(fleet, 3, 90)).toEqual([0, 0, 0, 0, 0, 0]);
    expect(send(fleet, 1)).toEqual([3]);
    expect(run(fleet, 300).slice(-2)).toEqual([3, 0]);
  });

  test("force-activation wakes an idle workload to its floor, and counts as activity", () => {
    const fleet = fleetOf({ idleReplicas: 0 }, { base: 1 });
    fleet.setForceActivation(true);
    expect(withMinimum(fleet, 3)).toEqual([3]);
    fleet.setForceActivation(false);
    expect(withMinimum(fleet, 1, 315)).toEqual([...Array(20).fill(1), 0]);
  });

  test("a minimum above the maximum is refused and changes nothing, while one equal to it is fine", () => {
    const fleet = fleetOf({ maxReplicas: 5 });
    expect(() => fleet.setMinimum(8)).toThrow("must not be above maxReplicaCount");
    expect(run(fleet, 30)).toEqual([0, 0]);
    expect(withMinimum(fleet, 5)).toEqual([5]);
  });

  test.each([
    ["paused", 0],
    [2, 2],
  ])("under the pause %s a floor has no effect until it is lifted", (pause, held) => {
    const fleet = fleetOf();
    fleet.setPause(pause);
    expect(withMinimum(fleet, 5, 60, 10)).toEqual(Array(4).fill(held));
    fleet.setPause(undefined);
    expect(run(fleet, STEP)).toEqual([5]);
  });

  test.each([0, 1])("paused-scale-out stops demand but not a floor, from %i replicas", (base) => {
    const fleet = fleetOf({}, { base });
    fleet.setPause("scale-out");
    expect(withMinimum(fleet, 5)).toEqual([5]);
    expect(run(fleet, 60, 10)).toEqual([5, 5, 5, 5]);
  });

  test("paused-scale-in holds the replicas when the floor falls", () => {
    const fleet = fleetOf();
    withMinimum(fleet, 3);
    fleet.setPause("scale-in");
    expect(new Set(withMinimum(fleet, 0, 345))).toEqual(new Set([3]));
    fleet.setPause(undefined);
    expect(run(fleet, 30).at(-1)).toBe(0);
  });

  const TWO_A_MINUTE = behavior({ stabilizationWindow: 30, policies: [pods(2, 60)] });

  test.each([
    ["idle", 0],
    ["active", 1],
  ])("a floor bypasses the scale-up policy and window when the trigger is %s", (_, messages) => {
    const fleet = fleetOf(TWO_A_MINUTE, { base: 1 });
    send(fleet, messages);
    expect(withMinimum(fleet, 10)).toEqual([10]);
  });

  test("demand alone obeys the scale-up policy and window", () => {
    const fleet = fleetOf(TWO_A_MINUTE, { base: 1 });
    const replicas = [...send(fleet, 50), ...run(fleet, 270)];
    expect([3, 5, 7, 9, 10].map((count) => (replicas.indexOf(count) + 1) * STEP)).toEqual([30, 90, 150, 210, 270]);
  });

  test.each([
    ["the HPA uses up", 1, 60],
    ["KEDA does not use up", 0, 15],
  ])("a jump to the floor made by %s the policy's period", (_, messages, seconds) => {
    const fleet = fleetOf(behavior({ policies: [pods(2, 60)] }), { base: 1 });
    send(fleet, messages);
    withMinimum(fleet, 10);
    const replicas = [...send(fleet, 100), ...run(fleet, 60)];
    expect((replicas.indexOf(12) + 1) * STEP).toBe(seconds);
  });

  test.each([
    ["an explicit", behavior()],
    ["the default", {}],
  ])("%s scale-down window does not hold a lowered floor", (_, scaling) => {
    const fleet = fleetOf(scaling, { base: 1 });
    withMinimum(fleet, 10, 60);
    expect(withMinimum(fleet, 1)).toEqual([1]);
  });

  test("the scale-down window remembers what demand asked for under the floor", () => {
    const fleet = fleetOf({}, { ...INSTANT, base: 1 });
    withMinimum(fleet, 10, 60, 30);
    run(fleet, 30);
    expect(withMinimum(fleet, 1)).toEqual([6]);
  });

  test.each([
    ["no behavior block", {}, [1, 4, 8, 16, 20]],
    ["a behavior block", behavior(), [1, 5, 10, 20, 20]],
  ])("100 messages from zero, with %s, climb a sync at a time", (_, scaling, replicas) => {
    const fleet = fleetOf(scaling);
    expect([...send(fleet, 100), ...run(fleet, 60)]).toEqual(replicas);
  });

  test("the same messages on a floor of 10 need one sync", () => {
    const fleet = fleetOf();
    withMinimum(fleet, 10);
    expect(send(fleet, 100)).toEqual([20]);
  });

  test("an emptied queue keeps its replicas for five minutes, and then has none", () => {
    const fleet = fleetOf({ maxReplicas: 20 }, INSTANT);
    expect(run(fleet, 105, 100).at(-1)).toBe(20);
    expect(run(fleet, 300)).toEqual([...Array(19).fill(20), 0]);
  });
});

describe("a ScaledObject's settings", () => {
  test("a sleeping workload wakes only at a poll", () => {
    const fleet = fleetOf({ pollingInterval: 60 });
    run(fleet, STEP);
    expect([...send(fleet, 1), ...run(fleet, 45)]).toEqual([0, 0, 0, 1]);
  });

  test("a trigger is active only above its activation threshold", () => {
    const fleet = fleetOf({ activationQueueLength: 3, pollingInterval: STEP });
    expect([...send(fleet, 3), ...send(fleet, 1)]).toEqual([0, 1]);
  });

  test.each([
    [true, 8],
    [false, 1],
  ])("with scaleOnInFlight %s, 40 messages in flight hold %i replicas", (scaleOnInFlight, replicas) => {
    expect(run(fleetOf({ scaleOnInFlight }, { ...INSTANT, base: 1 }), 60, 40).at(-1)).toBe(replicas);
  });

  test.each([
    [0.1, 54, 10],
    [0.1, 56, 12],
    [0.01, 54, 11],
  ])("with a tolerance of %f, %i messages take 10 replicas to %i", (tolerance, messages, replicas) => {
    expect(send(fleetOf(behavior({ tolerance }), { base: 10 }), messages)).toEqual([replicas]);
  });

  test.each([
    ["Max", 20],
    ["Min", 14],
    ["Disabled", 10],
  ])("selectPolicy %s takes 10 replicas up to %i", (selectPolicy, replicas) => {
    expect(send(fleetOf(behavior({ selectPolicy }), { base: 10 }), 1000)).toEqual([replicas]);
  });

  test("limits that stand for no limit take no memory", () => {
    const endless = { stabilizationWindow: 1e15, policies: [pods(1, 1e15)] };
    expect(send(fleetOf({ ...behavior({}, endless), maxReplicas: 1e15 }, { base: 1 }), 100)).toEqual([5]);
  });

  test("a scale-down policy slows the fall from a lowered floor", () => {
    const half = { type: "Percent", value: 50, period: 30 };
    const fleet = fleetOf(behavior({}, { policies: [half] }), { base: 1 });
    withMinimum(fleet, 10);
    expect(withMinimum(fleet, 1, 75)).toEqual([5, 5, 2, 2, 1]);
  });

  test("with no trigger that counts messages, replicas follow load with some headroom", () => {
    const fleet = fleetOf(
      { triggers: [{ label: "0", type: "external", signal: "unknown", why: "" }] },
      { throughput: 2, serviceTime: undefined, coldStart: 0 },
    );
    expect(run(fleet, 1800, 34).at(-1)).toBe(20);
  });
});

describe("pods and messages", () => {
  test("a pod is billed while it starts, and takes messages only once it is warm", () => {
    const fleet = fleetOf({ maxReplicas: 1 }, { throughput: 1, coldStart: 60, warmUp: 20 });
    withMinimum(fleet, 1, 60, 5);
    expect(fleet.ready).toBe(0);
    run(fleet, 15, 5);
    expect(fleet).toMatchObject({ ready: 1, completed: 0 });
    run(fleet, 45, 5);
    expect(fleet.completed).toBeCloseTo(15);
    expect(fleet.outcome()).toMatchObject({ replicaHours: 105 / 3600, coldStarts: 1 });
  });

  test("the youngest pod goes first, and a new cold start applies to new pods only", () => {
    const fleet = fleetOf({}, { coldStart: 60 });
    withMinimum(fleet, 2);
    withMinimum(fleet, 1);
    fleet.replicaSet.fastest = fleet.replicaSet.slowest = 120;
    withMinimum(fleet, 2);
    expect(fleet.pods()).toEqual([
      { serial: 1, createdAt: 15, scheduledAt: 15, readyAt: 75 },
      { serial: 3, createdAt: 45, scheduledAt: 45, readyAt: 165 },
    ]);
  });

  test("whatever the demand and the floors, replicas stay within the limits and the counts add up", () => {
    const steps = fc.array(fc.tuple(fc.nat(60), fc.nat(30)), { maxLength: 200 });
    const property = fc.property(steps, fc.boolean(), (timeline, hasBehavior) => {
      const fleet = fleetOf(hasBehavior ? behavior() : {}, { throughput: 1, coldStart: 50 });
      return timeline.every(([rate, floor]) => {
        const before = fleet.completed;
        withMinimum(fleet, floor, STEP, rate);
        const { replicas, ready, waiting, arrived, completed } = fleet;
        const { late } = fleet.waits;
        const limited = floor <= replicas && replicas <= 30 && ready <= replicas;
        return (
          limited &&
          waiting >= 0 &&
          late <= arrived + 1e-6 &&
          completed >= before - 1e-6 &&
          completed <= before + 30 * (STEP + 1) + 1e-6
        );
      });
    });
    fc.assert(property, { seed: 1 });
  });
});
