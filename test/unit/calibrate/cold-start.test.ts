import { expect, test } from "vitest";
import { measureStarts } from "../../../src/calibrate/live/pod-start.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import type { Pod } from "../../../src/target/pod.ts";
import { measuring, pod, START } from "../../support/measuring.ts";

/** A timeline of pods, with a tick each minute. */
function timeline(annotations?: Record<string, string>) {
  const measured = measuring(annotations);
  const state = { now: START, pods: [] as Pod[], sampled: [] as number[] };
  async function pass(duration: number) {
    for (const end = state.now + duration; state.now < end; ) {
      state.now += MINUTE;
      state.sampled.push(...(await measured.tick(state.now, state.pods)).coldStarts);
    }
    return measured.settings().coldStart;
  }
  const add = (count: number, fields: Partial<Pod> = {}) =>
    state.pods.push(...Array.from({ length: count }, () => pod(state.now + 1, fields)));
  /** Starts pods together, and gives the cold start once they are Ready. */
  function start(count: number, duration: number, waitForNode = 0) {
    add(count, { scheduledAt: state.now + 1 + waitForNode, readyAt: state.now + 1 + duration });
    return pass(duration + MINUTE);
  }
  return { ...measured, state, pass, add, start };
}

test("a start is split into waiting for a node, starting and loading", () => {
  const pods = [
    pod(0, { scheduledAt: 95, startedAt: 215, readyAt: 300 }),
    pod(0, { scheduledAt: 1, startedAt: 3, readyAt: 88 }),
  ];
  expect(measureStarts(pods)).toEqual([
    { total: 300, waitingForNode: 95, starting: 120, loading: 85, newNode: true },
    { total: 88, waitingForNode: 1, starting: 2, loading: 85, newNode: false },
  ]);
});

test("a node's clock that is behind makes no phase negative", () => {
  expect(measureStarts([pod(100, { scheduledAt: 102, startedAt: 99, readyAt: 160 })])).toMatchObject([
    { waitingForNode: 2, starting: 0, loading: 58 },
  ]);
});

test("a pod that restarted, is going, is not Ready, or became Ready hours later shows no start", () => {
  const fields = [{ readyAt: 60, restarts: 1 }, { readyAt: 60, terminating: true }, {}, { readyAt: 3 * HOUR }];
  expect(measureStarts(fields.map((each) => pod(0, each)))).toEqual([]);
});

test("the annotation holds until three pods have started", async () => {
  const { start } = timeline({ "cold-start": "7m" });
  expect([await start(2, 100), await start(1, 110)]).toEqual([420, 110]);
});

test("measured starts replace the annotated range too", async () => {
  const { start, settings } = timeline({ "cold-start": "8m..12m" });
  await start(2, 100);
  expect(settings().coldStartRange).toEqual({ fastest: 480, slowest: 720 });
  await start(1, 100);
  expect(settings()).toMatchObject({ coldStart: 100, coldStartRange: undefined });
  await start(3, 270, 150);
  expect(settings()).toMatchObject({ coldStart: 270, coldStartRange: { fastest: 100, slowest: 300 } });
});

test("each pod is sampled once, however often its readiness flaps", async () => {
  const { start, pass, state } = timeline();
  await start(3, 120);
  state.pods = state.pods.map((each) => ({ ...each, readyAt: state.now + 6 * MINUTE }));
  expect(await pass(10 * MINUTE)).toBe(120);
  expect(state.sampled).toEqual([120, 120, 120]);
});

test("pods that are old when first seen are not sampled, as they may have flapped", async () => {
  const { pass, state } = timeline();
  state.pods = [1, 2, 3].flatMap(() => [pod(START - HOUR / 2, { readyAt: START - 5 }), pod(START - HOUR / 2)]);
  expect(await pass(3 * MINUTE)).toBe(5 * MINUTE);
});

test("a repeated tick samples nothing twice, and missed ticks lose no pod that was seen starting", async () => {
  const { tick } = measuring();
  const pods = [pod(START, { readyAt: START + 200 }), pod(START, { readyAt: START + 2000 })];
  const sampled = [];
  for (const after of [60, 240, 240, 3000]) sampled.push((await tick(START + after, pods)).coldStarts);
  expect(sampled).toEqual([[], [200], [], [2000]]);
});

test("when cold starts go from 2 to 9 minutes, it follows after two starts, and back within a dozen", async () => {
  const { start } = timeline();
  await start(12, 2 * MINUTE);
  expect([await start(1, 9 * MINUTE), await start(1, 9 * MINUTE)]).toEqual([2 * MINUTE, 9 * MINUTE]);
  expect(await start(11, 2 * MINUTE)).toBe(2 * MINUTE);
});

test("starts on warm nodes, however many, do not hide those on new nodes for a week", async () => {
  const { start, state } = timeline();
  await start(2, 6 * MINUTE, 90);
  state.now += 7 * DAY;
  expect(await start(40, 50)).toBe(6 * MINUTE);
  state.now += 2 * DAY;
  expect(await start(1, 50)).toBe(50);
});

test("pods that are not yet Ready count as at least their age, until they are plainly stuck", async () => {
  const { start, add, pass } = timeline();
  await start(12, 2 * MINUTE);
  add(4, { scheduledAt: undefined });
  expect(await pass(MINUTE)).toBe(2 * MINUTE);
  expect(await pass(7 * MINUTE)).toBe(8 * MINUTE - 1);
  expect(await pass(HOUR)).toBe(2 * MINUTE);
});

test("one stuck pod does not lengthen the lead", async () => {
  const { start, add, pass } = timeline();
  await start(12, 2 * MINUTE);
  add(1, { scheduledAt: undefined });
  expect(await pass(30 * MINUTE)).toBe(2 * MINUTE);
});

test.each([
  ["is remembered if they had a node", {}, 6 * MINUTE - 1],
  ["is forgotten if they never got one", { scheduledAt: undefined }, 2 * MINUTE],
])("the age of pods that are removed before they are Ready %s", async (_, fields, coldStart) => {
  const { start, add, pass, state } = timeline();
  await start(12, 2 * MINUTE);
  add(4, fields);
  await pass(6 * MINUTE);
  state.pods = [];
  expect(await pass(MINUTE)).toBe(coldStart);
});

test("a scale-up of 500 pods is sampled across its whole spread, and stored in under 3 kB", async () => {
  const { state, pass, largestStored } = timeline();
  const readyAfter = (index: number) => (index < 250 ? 2 * MINUTE : 6 * MINUTE);
  state.pods = Array.from({ length: 500 }, (_, index) => pod(START + 1, { readyAt: START + 1 + readyAfter(index) }));
  expect(await pass(7 * MINUTE)).toBe(6 * MINUTE);
  expect(new Set(state.sampled)).toEqual(new Set([2 * MINUTE, 6 * MINUTE]));
  expect(largestStored()).toBeLessThan(3000);
});

test("where pods share nodes, starts on warm nodes tell the model's load and do not shorten the cold start", async () => {
  const { start, settings } = timeline({ "cold-start": "5m", "pods-per-node": "4" });
  expect(await start(3, 90)).toBe(300);
  expect(settings().modelLoad).toBe(90);
  expect(await start(3, 240, 150)).toBe(240);
  expect(await start(12, 420)).toBe(420);
});
