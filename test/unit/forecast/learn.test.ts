import { expect, test } from "vitest";
import { fitModel } from "../../../src/floor/fit/fit.ts";
import { listModelWarnings } from "../../../src/floor/fit/model.ts";
import { forecast, leadWindow } from "../../../src/forecast/forecast.ts";
import { FORECASTERS } from "../../../src/forecast/forecasters.ts";
import { History } from "../../../src/forecast/history.ts";
import { buildTrainingSet, train } from "../../../src/forecast/learn.ts";
import { findQuantile } from "../../../src/forecast/mixture.ts";
import { PRIORS } from "../../../src/forecast/priors.ts";
import { highest, takeRoots } from "../../../src/forecast/sqrt-demand.ts";
import { within } from "../../../src/series/series.ts";
import { sum } from "../../../src/series/statistics.ts";
import { MINUTE } from "../../../src/series/time.ts";
import { computeLeadTime } from "../../../src/target/settings.ts";
import { morningPeak, situation } from "../../support/situations.ts";

/** Learns from the first ten days of twelve. */
function learned(rule, forecasters = FORECASTERS) {
  const { history, settings, at } = situation(rule, { days: 12 });
  const roots = takeRoots(history);
  const windowAt = (now) => leadWindow(roots, now, computeLeadTime(settings), settings.metricDelay);
  const past = new History(within(roots, { from: at(0), to: at(10) }), settings);
  const ensemble = train(buildTrainingSet(past, windowAt(at(10))), PRIORS, forecasters);
  return { ensemble, history, roots, settings, at, windowAt };
}

const weightOf = ({ ensemble }, name) => sum(ensemble.forecasters.find((each) => each.name === name).weights);

test("each target trusts the forecasters that have been right for it", () => {
  let level = 20;
  const wandering = learned(({ random }) => {
    level = Math.abs(level + 6 * (random() - 0.5));
    return level;
  });
  const scheduled = learned(({ hour }) => (hour % 1.5 < 0.5 ? 20 : 2));
  expect(weightOf(scheduled, "past days")).toBeGreaterThan(5 * weightOf(wandering, "past days"));
  expect(weightOf(wandering, "regression")).toBeGreaterThan(weightOf(scheduled, "regression"));
});

test("about one later window in ten passes its 90th percentile", () => {
  const scattered = (time) => (5 + morningPeak(time)) * (1 - Math.log(time.random()) / 3);
  const { ensemble, roots, settings, at, windowAt } = learned(scattered);
  const past = new History(roots, settings);
  const passed = [];
  for (let now = at(10); now < at(11, "23:00"); now += 5 * MINUTE) {
    const window = windowAt(now);
    const { mixture } = forecast(past, ensemble, within(roots, { from: at(0), to: window.seenUntil }), window);
    passed.push(Number(highest(roots, window.to, window.to - window.from) > findQuantile(mixture, 0.9)));
  }
  expect(sum(passed) / passed.length).toBeGreaterThan(0.05);
  expect(sum(passed) / passed.length).toBeLessThan(0.15);
});

test.each([
  ["gives NaN", { predict: () => [{ before: 0, peak: Number.NaN }] }, "it gave a result that is not a number"],
  ["throws", { fit: () => JSON.parse("{") }, "JSON"],
])("a forecaster that %s is disqualified and reported, and the others go on", (_, fault, cause) => {
  const [first, ...rest] = FORECASTERS;
  const { ensemble, history, settings, at } = learned(morningPeak, [{ ...first, ...fault }, ...rest]);
  expect(ensemble.forecasters.map(({ name }) => name)).toEqual(rest.map(({ name }) => name));
  expect(sum(ensemble.forecasters.flatMap(({ weights }) => weights))).toBeCloseTo(1);

  const model = fitModel({ history, now: at(3), settings });
  expect(listModelWarnings(model)).toEqual([]);
  expect(listModelWarnings({ ...model, learned: { ...model.learned, skill: ensemble } })).toEqual([
    expect.stringMatching(new RegExp(`^The "regression" forecaster is left out: .*${cause}`)),
  ]);
});
