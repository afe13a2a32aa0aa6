import { describe, expect, test } from "vitest";
import { runBacktest } from "../../../src/backtest/backtest.ts";
import { checkLateness, checkReplicas } from "../../../src/backtest/basis.ts";
import { measureAgreement } from "../../../src/backtest/check.ts";
import { renderBacktestPage, renderBacktestText } from "../../../src/backtest/io/output.tsx";
import { runHere, simulateOne } from "../../../src/backtest/jobs.ts";
import { kedaAlone, loadInReplicas } from "../../../src/backtest/policy.ts";
import { renderBacktestJson } from "../../../src/backtest/report/json.ts";
import { summarizeBacktest } from "../../../src/backtest/report/summary.ts";
import { busiestDay } from "../../../src/backtest/what-if/busiest-day.ts";
import { measureRecovery, simulateWhatIf } from "../../../src/backtest/what-if/what-if.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { historyOf, START, settingsOf } from "../../support/backtests.ts";

describe("the check against real replicas", () => {
  const daily = (high, low) => Array.from({ length: 1440 }, (_, minute) => (minute < 720 ? high : low));

  test.each([
    ["the same", daily(20, 2), true],
    ["a tenth more", daily(22, 2), true],
    ["a quarter more", daily(25, 3), false],
    ["the same total at other times", daily(2, 20), false],
    ["known for only half of the time", daily(20, Number.NaN), true],
  ])("real replicas that are %s", (_, real, agrees) => {
    expect(measureAgreement(Float64Array.from(real), Int32Array.from(daily(20, 2))).agrees).toBe(agrees);
  });

  test("finds the throughput that the real replicas ran with", async () => {
    const period = {
      history: historyOf((time) => (time < 4 * HOUR ? 60 : 20), 1),
      range: { from: START, to: START + 8 * HOUR },
    };
    const runWith = (throughput) =>
      simulateOne(runHere, period, kedaAlone(settingsOf({ throughput }, { queueLength: 2 })));
    const real = { start: START, step: MINUTE, values: Float64Array.from((await runWith(0.2)).timeline.replicas) };
    const check = await checkReplicas(runHere, period, real, [["keda", await runWith(0.8)]]);
    expect(check.agrees).toBe(false);
    expect(check.simulatedHours).toBeLessThan(check.observedHours * 0.7);
    expect(check.fits[0]).toMatchObject({ suspect: "throughput", agrees: true });
    expect(check.fits[0].settings.throughput).toBeCloseTo(0.2, 1);
  });
});

describe("the basis", () => {
  const history = historyOf((time) => (time > 2 * HOUR && time < 3 * HOUR ? 12 : 2), 1);
  const run = (settings, options) =>
    runBacktest(history, settings, { from: START, to: START + 4 * HOUR, isQuick: true, ...options });
  const server = { routing: "random" };

  test.each([
    ["a queue worker with a throughput alone", {}, {}, "configured"],
    ["a model server with a service time", { ...server, serviceTime: 10 }, {}, "configured"],
    ["a model server without one", server, {}, "assumed"],
    ["a throughput that is a lower bound", {}, { isLowerBound: true }, "assumed"],
    ["one whose lateness is borne out", {}, { isLowerBound: true, lateShare: { low: 0, high: 1 } }, "configured"],
  ])("of %s", async (_, settings, options, basis) => {
    const summary = summarizeBacktest(await run(settingsOf(settings), options), { name: "x", price: 4 });
    expect([summary.basis, summary.monthlySaving === undefined]).toEqual([basis, basis === "assumed"]);
  });

  test("stays assumed for a guessed service time, although the replicas agree", async () => {
    const { timeline } = (await run(settingsOf(server))).policies.keda;
    const replicas = { start: START, step: MINUTE, values: Float64Array.from(timeline.replicas) };
    const backtest = await run(settingsOf(server), { replicas });
    expect([backtest.check.agrees, backtest.basis]).toEqual([true, "assumed"]);
    expect(summarizeBacktest(backtest, { name: "x" }).restsOn).toContain("--service-time would firm it up");
  });

  test("is contradicted by lateness that never was, which no form of the report then shows", async () => {
    const backtest = await run(settingsOf(), { lateShare: { low: 0, high: 0 } });
    expect(backtest.basis).toBe("contradicted");
    const options = { name: "x", price: 4 };
    const { verdict, policies, dial } = JSON.parse(renderBacktestJson(backtest, options));
    expect(new Set([verdict.now, ...policies, ...dial].map(({ lateShare }) => lateShare))).toEqual(new Set([null]));
    expect(renderBacktestText(backtest, options)).toMatch(/0% of requests were\slate.*\nKEDA, well tuned +[\d,]+ +- /s);
    expect(renderBacktestText(backtest, options)).not.toContain("NaN");
    expect(renderBacktestPage(backtest, options)).not.toMatch(/id="curve"|NaN%/);
  });

  test.each([
    [0.028, { low: 0, high: 0 }, false],
    [0.00035, { low: 0.45, high: 0.6 }, false],
    [0.005, { low: 0, high: 0 }, true],
    [0.08, { low: 0.02, high: 0.05 }, true],
  ])("a simulated late share of %d beside %j", (simulated, real, agrees) => {
    expect(checkLateness(real, [simulated]).agrees).toBe(agrees);
  });
});

test("the busiest day is a local one, stretched to hold the hours around its peak", () => {
  const load = new Float64Array(3 * 1440).fill(9, 300, 330).fill(5, 1440 + 910, 1440 + 1030);
  expect(busiestDay(load, { from: START, to: START + 3 * DAY }, "Asia/Tokyo")).toEqual({
    peak: { from: START + DAY + 910 * MINUTE, to: START + DAY + 1030 * MINUTE },
    range: { from: START + DAY + 790 * MINUTE, to: START + 2 * DAY + 15 * HOUR },
  });
});

test.each([
  [0, 0, 0],
  [110, 140, 30 * MINUTE],
  [110, 230, 120 * MINUTE],
  [110, 300, Number.POSITIVE_INFINITY],
])("requests that are late from minute %i to %i take %i seconds to recover", (from, to, recovery) => {
  const [usual, requests] = [new Float64Array(300), new Float64Array(300).fill(10)];
  expect(measureRecovery(usual.slice().fill(8, from, to), usual, requests, { from: 100, to: 200 })).toBe(recovery);
});

describe("a what-if", () => {
  // One hour of ten replicas' worth at noon, over one at other times. Too short a history to forecast, so the floors are given.
  const history = historyOf((time) => (time >= 12 * HOUR && time < 13 * HOUR ? 100 : 10), 1);
  const period = { history, range: { from: START + 9 * HOUR, to: START + 16 * HOUR } };
  const preWarm = new Int32Array(7 * 60).fill(13, 174, 240);
  const batching = settingsOf({ throughput: 1, serviceTime: 20, base: 1 }, { queueLength: 16, maxReplicas: 14 });

  async function whatIf(name, settings = batching, floors = preWarm, run = runHere) {
    const [keda, forewarm] = await runHere("simulate", {
      ...period,
      policies: [kedaAlone(settings), { settings, floors }],
    });
    return simulateWhatIf(name, {
      run,
      period,
      settings,
      load: loadInReplicas(period, settings),
      usual: { keda, forewarm },
    });
  }

  test("with no metrics, a trigger that takes nothing for 0 scales in, and a fallback would have held", async () => {
    const triggers = batching.scaling.triggers.map((trigger) => ({ ...trigger, ignoresNull: true }));
    const { during, results, usual, mitigation } = await whatIf("metrics-down", {
      ...batching,
      scaling: { ...batching.scaling, triggers },
    });
    expect(during).toEqual({ from: START + 11 * HOUR - MINUTE, to: START + 13 * HOUR + MINUTE });
    expect(results.keda.lateShare).toBeGreaterThan(usual.keda.lateShare + 0.3);
    expect(mitigation.setting).toMatch(/^ignoreNullValues: "false" and fallback: .*replicas: 11/);
    expect(mitigation.results.keda.lateShare).toBeLessThan(0.01);
  });

  test("with no nodes, a pre-warm gets none either, and only a higher minimum helps", async () => {
    const { results, recovery, mitigation } = await whatIf("no-nodes");
    expect(results.forewarm.lateShare).toBeGreaterThan(0.5);
    expect(recovery.forewarm).toBeGreaterThan(HOUR);
    expect(mitigation.setting).toBe("minReplicaCount: 11");
  });

  test.each([
    [0.99, undefined],
    [0.9, "minReplicaCount: 6"],
  ])("a cheaper setting that leaves %f of the late requests is offered as %s", async (left, setting) => {
    const run = async (job, { policies: [{ settings, floors }], ...rest }) => {
      const [result] = await runHere(job, { ...rest, policies: [{ settings: batching, floors }] });
      return [settings.base > 1 ? { ...result, billedHours: 0, lateShare: left * result.lateShare } : result];
    };
    expect((await whatIf("no-nodes", batching, preWarm, run)).mitigation?.setting).toBe(setting);
  });

  test("slow starts make a pre-warm late", async () => {
    const { results, usual } = await whatIf("slow-start");
    expect(usual.forewarm.lateShare).toBe(0);
    expect(results.forewarm.lateShare).toBeGreaterThan(0.05);
  });

  test("a surge runs into the maximum, and a peak that does not come costs less", async () => {
    expect((await whatIf("surge")).mitigation.setting).toBe("maxReplicaCount: 22");
    const { results, usual } = await whatIf("no-show");
    expect(results.keda.replicaHours).toBeLessThan(usual.keda.replicaHours - 8);
  });

  test("with forewarm down, the peak is KEDA's alone", async () => {
    const { results, usual } = await whatIf("forewarm-down");
    expect(results.forewarm.lateShare).toBeCloseTo(usual.keda.lateShare, 2);
  });

  test.each([
    ["patch", 122],
    ["metric", 10],
  ])("with forewarm down, a floor that is set by %s stays for %i minutes", async (actuator, minutes) => {
    const raised = new Int32Array(7 * 60).fill(13);
    const { results, range, during } = await whatIf("forewarm-down", { ...batching, actuator }, raised);
    const [from, to] = [during.from, during.to].map((time) => (time - range.from) / MINUTE);
    const expected = Array.from({ length: to - from }, (_, minute) => (minute < minutes ? 13 : 0));
    expect([...results.forewarm.floors.subarray(from, to + 1)]).toEqual([...expected, 13]);
  });

  test("a fault that does no harm has no mitigation, though a higher minimum would pay on any day", async () => {
    const costly = { ...batching, lateCost: 1000 };
    expect((await whatIf("forewarm-down", costly)).mitigation.setting).toBe("minReplicaCount: 11");
    const { recovery, mitigation } = await whatIf("forewarm-down", costly, new Int32Array(7 * 60));
    expect([recovery, mitigation]).toEqual([{ keda: 0, forewarm: 0 }, undefined]);
  });

  test("cached weights shorten every start by most of the load", async () => {
    const { results, usual, modelLoad } = await whatIf("cached-weights", { ...batching, modelLoad: 240 });
    expect(modelLoad).toEqual({ before: 240, after: 60, assumed: false });
    expect(results.keda.settings.coldStart).toBe(120);
    expect(results.keda.lateShare).toBeLessThan(usual.keda.lateShare);
  });
});
