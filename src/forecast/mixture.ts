import { dot, studentShareBelow, sum } from "../series/statistics.ts";
import type { Features, PointForecast } from "./features.ts";

/** No point is sharper than these shares of the level and of a typical move, however often it was exactly right. */
const MIN_LEVEL_WIDTH = 0.02;
const MIN_MOVE_WIDTH = 0.1;

/** How many examples it takes to count as much as the prior weights, and the prior variances. */
const WEIGHT_PRIOR = 30;
const VARIANCE_PRIOR = 5;

/** Further rounds change the floors by little. */
const ROUNDS = 5;

/** A point forecast, blurred by Student's t with four degrees of freedom: real demand has heavy tails. */
export interface Component extends PointForecast {
  weight: number;
  width: number;
}

/** The distribution of the root of the most demand in a window. Its weights add up to 1. */
export type Mixture = readonly Component[];

export interface Calibration {
  /** The probability of each of a forecaster's points. */
  weights: number[];
  /** How much of each of `listVarianceTerms` goes into their variance. */
  variances: number[];
}

/** One past window, with what each forecaster would have said of it. */
export interface Hindcast {
  features: Features;
  points: PointForecast[][];
  peak: number;
  weight: number;
}

/**
 * The terms of a point forecast's variance: a jumpy present, days that disagree, a long jump, a jumpy target.
 * A jump counts only as far as past days differ on it, so a batch that never varies gets a tight floor.
 */
function listVarianceTerms({ volatility, spread, level, typicalMove }: Features, point: PointForecast): number[] {
  const jump = Math.abs(point.peak - level);
  return [volatility ** 2, spread ** 2, jump * Math.min(jump, 3 * spread + 2 * typicalMove), typicalMove ** 2];
}

function leastVariance({ level, typicalMove }: Features): number {
  return (MIN_LEVEL_WIDTH * level) ** 2 + (MIN_MOVE_WIDTH * typicalMove) ** 2;
}

export function estimateWidth(features: Features, point: PointForecast, variances: number[]): number {
  return Math.sqrt(dot(variances, listVarianceTerms(features, point)) + leastVariance(features));
}

function shareBelow(mixture: Mixture, root: number): number {
  let share = 0;
  for (const { weight, peak, width } of mixture) share += weight * studentShareBelow(root - peak, width);
  return share;
}

/** The root that `share` of the mixture lies below, for a share up to 0.9. */
export function findQuantile(mixture: Mixture, share: number): number {
  let low = 0;
  let high = mixture.reduce((most, { peak, width }) => Math.max(most, peak + 2 * width), 0);
  for (let halving = 0; halving < 14; halving++) {
    const middle = (low + high) / 2;
    if (shareBelow(mixture, middle) < share) low = middle;
    else high = middle;
  }
  return low;
}

/** A forecaster in one round: each point's summed responsibility, and each term's observed and expected variance. */
interface Estimate extends Calibration {
  prior: Calibration;
  responsibility: number[];
  observed: number[];
  expected: number[];
}

/** One point forecast's error. `variance` and `likelihood` are those of the current round. */
interface Residual {
  estimate: Estimate;
  rank: number;
  terms: number[];
  squaredError: number;
  variance: number;
  likelihood: number;
}

/** Shares out one window's `weight` among its points, by how well each explains what came. */
function addResponsibilities(residuals: readonly Residual[], least: number, weight: number): void {
  let total = 0;
  for (const residual of residuals) {
    residual.variance = dot(residual.estimate.variances, residual.terms) + least;
    const tail = 1 + residual.squaredError / residual.variance / 4;
    residual.likelihood =
      (residual.estimate.weights[residual.rank] ?? 0) / (tail * tail * Math.sqrt(tail * residual.variance));
    total += residual.likelihood;
  }
  if (!(total > 0)) return;
  for (const { estimate, rank, terms, squaredError, variance, likelihood } of residuals) {
    const { responsibility, observed, expected, variances } = estimate;
    const share = (weight * likelihood) / total;
    const excess = (5 * squaredError) / (4 * variance + squaredError);
    responsibility[rank] = (responsibility[rank] ?? 0) + share;
    for (let source = 0; source < terms.length; source++) {
      const part = (share * (terms[source] ?? 0) * (variances[source] ?? 0)) / variance;
      expected[source] = (expected[source] ?? 0) + part;
      observed[source] = (observed[source] ?? 0) + part * excess;
    }
  }
}

/** Weighs each point forecast and sizes its width, by expectation-maximisation that starts from the priors. */
export function calibrate(priors: readonly Calibration[], hindcasts: readonly Hindcast[]): Calibration[] {
  const estimates = priors.map((prior): Estimate => {
    return {
      prior,
      weights: prior.weights,
      variances: prior.variances,
      responsibility: [],
      observed: [],
      expected: [],
    };
  });
  const windows = hindcasts.map(({ features, points, peak, weight }) => {
    const residuals: Residual[] = [];
    estimates.forEach((estimate, forecaster) => {
      points[forecaster]?.forEach((point, rank) => {
        const terms = listVarianceTerms(features, point);
        const squaredError = (peak - point.peak) ** 2;
        residuals.push({ estimate, rank, terms, squaredError, variance: Number.NaN, likelihood: Number.NaN });
      });
    });
    return { residuals, least: leastVariance(features), weight };
  });
  for (let round = 0; round < ROUNDS; round++) {
    for (const estimate of estimates) {
      estimate.responsibility = estimate.prior.weights.map((weight) => weight * WEIGHT_PRIOR);
      estimate.observed = [0, 0, 0, 0];
      estimate.expected = [0, 0, 0, 0];
    }
    for (const { residuals, least, weight } of windows) addResponsibilities(residuals, least, weight);
    const total = sum(estimates.flatMap(({ responsibility }) => responsibility));
    for (const estimate of estimates) {
      const { prior, responsibility, observed, expected } = estimate;
      estimate.weights = responsibility.map((share) => share / total);
      estimate.variances = estimate.variances.map(
        (variance, source) =>
          (variance * (observed[source] ?? 0) + VARIANCE_PRIOR * (prior.variances[source] ?? 0)) /
          ((expected[source] ?? 0) + VARIANCE_PRIOR),
      );
    }
  }
  return estimates.map(({ weights, variances }) => ({ weights, variances }));
}
