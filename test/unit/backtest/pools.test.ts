import { expect, test } from "vitest";
import { billPools } from "../../../src/backtest/report/pools.ts";
import { describeGpus } from "../../../src/backtest/report/ranking-key.ts";

/** Four minutes, each of which stands for an hour a month, at $10 a replica-hour. */
function memberOf(now, after, { podsPerNode = 1, ...rest } = {}) {
  const toSide = (pods) => ({
    pods: Int32Array.from(pods),
    billed: Int32Array.from(pods, (count) => Math.ceil(count / podsPerNode) * podsPerNode),
  });
  const sides = { now: toSide(now), after: toSide(after) };
  const toMonth = ({ billed }) => ({ monthlyHours: billed.reduce((a, b) => a + b) });
  const ranked = { now: toMonth(sides.now), after: toMonth(sides.after), notes: [] };
  return { ranked, pool: "a100", gpus: 2, podsPerNode, price: 10, start: 0, toMonth: 1, ...sides, ...rest };
}

const savings = ({ targets }) => targets.map(({ monthlySaving }) => monthlySaving);

test("only the hours above a reservation are saved, although no target passes it alone", () => {
  const twins = [1, 2].map(() => memberOf([1, 2, 3, 4], [1, 1, 1, 1]));
  expect(savings(billPools(twins))).toEqual([60, 60]);
  // Together they use 4, 8, 12 and 16 GPUs, so 4 and 8 are above it: 6 replica-hours.
  const billed = billPools(twins, new Map([["a100", 8]]));
  expect(billed.targets).toMatchObject(twins.map(() => ({ monthlySaving: 30, monthlyHoursReserved: 3 })));
  expect(billed.pools).toMatchObject([
    { now: { all: 4, threeQuarters: 8, half: 12, quarter: 16, peak: 16 }, after: { all: 4, peak: 4 } },
  ]);
  expect(savings(billPools(twins, new Map([["a100", 16]])))).toEqual([0, 0]);
  const unnamed = twins.map((twin) => ({ ...twin, pool: undefined }));
  expect(savings(billPools(unnamed, new Map([["any", 8]])))).toEqual([30, 30]);
});

test("targets of one pool pay once for a node that they share", () => {
  const pair = (rest) => [1, 2].map(() => memberOf([5, 5, 5, 5], [2, 2, 2, 2], { podsPerNode: 4, ...rest }));
  const { targets, pools } = billPools(pair());
  expect(pools).toMatchObject([{ now: { all: 24 }, after: { all: 8 } }]);
  expect(targets[0]).toMatchObject({ now: { monthlyDollars: 240 }, after: { monthlyDollars: 80 }, monthlySaving: 160 });
  expect(billPools(pair({ pool: undefined })).pools).toMatchObject([{ now: { all: 32 }, after: { all: 16 } }]);
});

test("the GPUs in use say when they rest on a guess or a contradicted simulation", () => {
  const members = ["checked", "configured", "assumed", "contradicted"].map((basis) => {
    const member = memberOf([1, 1, 1, 1], [1, 1, 1, 1]);
    return { ...member, ranked: { ...member.ranked, basis } };
  });
  const { pools } = billPools(members);
  expect(describeGpus(pools[0], pools).notes).toEqual([expect.stringContaining("include 2 targets whose basis")]);
});

test("the GPUs in use are those of the minutes that all targets have, and a target with no GPUs adds none", () => {
  const flat = (rest) => memberOf([1, 1, 1, 1], [1, 1, 1, 1], rest);
  const { targets, pools } = billPools([flat(), flat({ start: 120, gpus: undefined }), flat({ gpus: 0 })]);
  expect(targets).toHaveLength(3);
  expect(pools).toMatchObject([{ targets: 2, uncounted: 1, missing: 0, minutes: { times: [120, 180], now: [3, 3] } }]);
});
