import { expect, test } from "vitest";
import { forecast, leadWindow } from "../../../src/forecast/forecast.ts";
import { History } from "../../../src/forecast/history.ts";
import { buildTrainingSet, train } from "../../../src/forecast/learn.ts";
import { findQuantile } from "../../../src/forecast/mixture.ts";
import { PRIORS } from "../../../src/forecast/priors.ts";
import { coarsen, highest, takeRoots } from "../../../src/forecast/sqrt-demand.ts";
import { seriesEnd } from "../../../src/series/series.ts";
import { sum } from "../../../src/series/statistics.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { fitPriors, flatPriors, trainingSetFrom } from "../../bench/quality/fit-priors.ts";
import { geometricMean, score } from "../../bench/quality/score.ts";
import { generateTraces } from "../../bench/quality/workloads.ts";

/** A quick sample of `bench:quality`, on young targets, which lean on the priors most. */
const traces = generateTraces(3).map(({ name, history }) => ({ name, history: coarsen(history, 5 * MINUTE) }));

/** The last day's 10th, 50th and 90th percentiles, from the priors and no training, beside what came. */
function hindcast({ history }, priors) {
  const past = new History(takeRoots(history), DEFAULT_SETTINGS);
  const windowAt = (now) => leadWindow(past.sqrtDemand, now, 10 * MINUTE, 0);
  const end = seriesEnd(history) - HOUR;
  const ensemble = train({ ...buildTrainingSet(past, windowAt(end)), examples: [] }, priors);
  const results = [];
  for (let now = end - DAY; now < end; now += 15 * MINUTE) {
    const window = windowAt(now);
    const { mixture } = forecast(past, ensemble, past.sqrtDemand, window);
    const peak = highest(past.sqrtDemand, window.to, window.to - window.from);
    for (const share of [0.1, 0.5, 0.9]) results.push({ share, error: peak - findQuantile(mixture, share) });
  }
  return results;
}

const pinball = ({ share, error }) => Math.max(share * error, (share - 1) * error);
const lossWith = (priors) => geometricMean(traces.map((trace) => sum(hindcast(trace, priors).map(pinball))));
const FLAT = flatPriors(trainingSetFrom(traces[0]));

/** The shipped priors with one part as it is before any fit: equal weights, no regression, or one variance for all. */
const unfitted = (key) =>
  Object.fromEntries(Object.entries(PRIORS).map(([name, prior]) => [name, { ...prior, [key]: FLAT[name][key] }]));

test("floors cost a fifth less than KEDA alone on the generated workloads", () => {
  expect(geometricMean(traces.map(({ history }) => score(history, 12 * HOUR).cost))).toBeLessThan(0.8);
});

test.each([
  ["parameters", 0.98],
  ["weights", 0.9],
  ["variances", 0.95],
])("the shipped %s forecast better than those that the fit starts from", (key, share) => {
  expect(lossWith(PRIORS)).toBeLessThan(share * lossWith(unfitted(key)));
});

test("with the shipped priors, 5% to 15% of windows pass the 90th percentile", () => {
  const windows = traces.flatMap((trace) => hindcast(trace, PRIORS)).filter(({ share }) => share === 0.9);
  const passed = windows.filter(({ error }) => error > 0).length / windows.length;
  expect(passed).toBeGreaterThan(0.05);
  expect(passed).toBeLessThan(0.15);
});

test("fitted priors forecast better than those that the fit starts from", () => {
  const sets = traces.map(trainingSetFrom);
  const fitted = fitPriors(sets);
  expect(sum(Object.values(fitted).flatMap(({ weights }) => weights))).toBeCloseTo(1, 1);
  expect(lossWith(fitted)).toBeLessThan(0.9 * lossWith(FLAT));
});
