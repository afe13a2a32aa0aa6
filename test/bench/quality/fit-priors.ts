import { leadWindow } from "../../../src/forecast/forecast.ts";
import { FORECASTERS } from "../../../src/forecast/forecasters.ts";
import { History } from "../../../src/forecast/history.ts";
import { buildTrainingSet, type TrainingSet, train } from "../../../src/forecast/learn.ts";
import type { Prior, Priors } from "../../../src/forecast/priors.ts";
import { coarsen, takeRoots } from "../../../src/forecast/sqrt-demand.ts";
import { seriesEnd } from "../../../src/series/series.ts";
import { quantile, sum } from "../../../src/series/statistics.ts";
import { computeLeadTime, DEFAULT_SETTINGS, TICK } from "../../../src/target/settings.ts";
import type { Trace } from "./traces.ts";

const ROUNDS = 8;

const rounded = (value: number) => Number(value.toFixed(3));

/** Expectation-maximisation multiplies, so no target could learn its way out of a 0. */
const positive = (value: number) => Math.max(0.001, rounded(value));

/** The examples that a fit at the end of a trace learns from, with default settings. */
export function trainingSetFrom({ name, history }: Trace): TrainingSet {
  const past = new History(takeRoots(coarsen(history, TICK)), DEFAULT_SETTINGS);
  const { metricDelay } = DEFAULT_SETTINGS;
  const set = buildTrainingSet(
    past,
    leadWindow(past.sqrtDemand, seriesEnd(history), computeLeadTime(DEFAULT_SETTINGS), metricDelay),
  );
  if (set.examples.length === 0) throw new Error(`${name}: a history needs more than a day of demand`);
  return set;
}

/** Every point is as likely as any other, and the regression expects no change. */
export function flatPriors({ examples: [{ features }] }: TrainingSet): Priors {
  const points = FORECASTERS.map(({ predict }) => predict(features, []));
  const entries = FORECASTERS.map(({ name, fit }, index) => {
    const parameters = fit ? features.terms.map(() => 0) : [];
    const weights = points[index].map(() => 1 / points.flat().length);
    return [name, { parameters, weights, variances: Array(4).fill(0.1) }];
  });
  return Object.fromEntries(entries);
}

/** One forecaster's next prior. A few wild traces would set a mean of variances, so theirs is the median. */
function pool(posteriors: readonly Prior[]): Prior {
  const [{ parameters, weights, variances }] = posteriors;
  const mean = (pick: (each: Prior) => number) => sum(posteriors.map(pick)) / posteriors.length;
  return {
    parameters: parameters.map((_, index) => rounded(mean((each) => each.parameters[index]))),
    weights: weights.map((_, index) => positive(mean((each) => each.weights[index]))),
    variances: variances.map((_, index) =>
      positive(
        quantile(
          posteriors.map((each) => each.variances[index]),
          0.5,
        ),
      ),
    ),
  };
}

/** Empirical Bayes: each trace is trained from the priors, and what the traces learn becomes the next priors. */
export function fitPriors(sets: readonly TrainingSet[]): Priors {
  let priors = flatPriors(sets[0]);
  for (let round = 0; round < ROUNDS; round++) {
    const learned = sets.flatMap((set) => train(set, priors).forecasters);
    priors = Object.fromEntries(
      FORECASTERS.map(({ name }) => [name, pool(learned.filter((each) => each.name === name))]),
    );
  }
  return priors;
}
