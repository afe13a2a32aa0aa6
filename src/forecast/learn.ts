import * as z from "zod";
import { seriesEnd, valueAt } from "../series/series.ts";
import { quantile, sum, totalWeight } from "../series/statistics.ts";
import { DAY, MINUTE, type Seconds, WEEK } from "../series/time.ts";
import { errorMessage } from "../text/failure.ts";
import type { Window } from "./analog-days.ts";
import { computeFeatures, type Features, type PointForecast } from "./features.ts";
import { FORECASTERS, type Forecaster } from "./forecasters.ts";
import type { History } from "./history.ts";
import { calibrate } from "./mixture.ts";
import { PRIORS, type Priors } from "./priors.ts";
import type { Example } from "./regression.ts";
import { highest, type SqrtDemand } from "./sqrt-demand.ts";

/** How far back training goes. */
export const TRAINING_SPAN: Seconds = 8 * DAY;

/** Windows closer together than this say much the same, and only make a fit slower. */
const MIN_STRIDE: Seconds = 11 * MINUTE;

/** Keeps a flat history from dividing by zero: one arrival in a thousand years. */
const MIN_MOVE = 5e-6;

export const ensembleSchema = z.object({
  /** How far the root of demand moves over a lead time, on an ordinary day. */
  typicalMove: z.number(),
  forecasters: z.array(
    z.object({
      name: z.string(),
      parameters: z.array(z.number()),
      weights: z.array(z.number()),
      variances: z.array(z.number()).length(4),
    }),
  ),
  disqualified: z.array(z.object({ name: z.string(), cause: z.string() })),
});

/** What a target has learned from its own history. */
export type Ensemble = z.infer<typeof ensembleSchema>;

function measureTypicalMove(sqrtDemand: SqrtDemand, { to, seenUntil }: Window): number {
  const daily = Array.from({ length: WEEK / DAY }, (_, back) => {
    let total = 0;
    let count = 0;
    const end = seriesEnd(sqrtDemand) - back * DAY;
    for (let time = end - sqrtDemand.step / 2; time > end - DAY; time -= sqrtDemand.step) {
      const move = Math.abs(valueAt(sqrtDemand, time) - valueAt(sqrtDemand, time - (to - seenUntil)));
      if (Number.isNaN(move)) continue;
      total += move;
      count++;
    }
    return total / count;
  });
  // The median day, so that one wild day does not count; but a target that is idle most days still varies.
  return Math.max(MIN_MOVE, quantile(daily, 0.5) || 0, quantile(daily, 1) / 50 || 0);
}

/** Past windows of the shape of `latest`, each seen as it was at the time. The first day has no analog day. */
function collectExamples(past: History, latest: Window, typicalMove: number): Example[] {
  const { sqrtDemand } = past;
  const end = seriesEnd(sqrtDemand);
  const span = latest.to - latest.from;
  const stride = Math.max(span, Math.round(MIN_STRIDE / sqrtDemand.step) * sqrtDemand.step);
  const examples = [];
  for (let to = end; to > Math.max(sqrtDemand.start + DAY, end - TRAINING_SPAN); to -= stride) {
    const window = { from: to - span, to, step: latest.step, seenUntil: to - (latest.to - latest.seenUntil) };
    const peak = highest(sqrtDemand, to, span);
    if (Number.isNaN(peak + highest(sqrtDemand, window.seenUntil, sqrtDemand.step)) || past.isHoliday(to - 1)) continue;
    const features = computeFeatures(past, sqrtDemand, window, typicalMove);
    examples.push({ at: to, features, peak });
  }
  return examples;
}

/** Each example's point forecasts, from parameters fitted without its day, and the mean of those parameters. */
function crossValidate(
  forecaster: Forecaster,
  prior: readonly number[],
  examples: readonly Example[],
): { parameters: number[]; points: PointForecast[][] } {
  const isOdd = ({ at }: Example): boolean => Math.floor(at / DAY) % 2 !== 0;
  const fromOdd = forecaster.fit?.(examples.filter(isOdd), prior) ?? [];
  const fromEven =
    forecaster.fit?.(
      examples.filter((example) => !isOdd(example)),
      prior,
    ) ?? [];
  const parameters = fromOdd.map((value, index) => (value + (fromEven[index] ?? Number.NaN)) / 2);
  const points = examples.map((example) => forecaster.predict(example.features, isOdd(example) ? fromEven : fromOdd));
  const isSound = points.every((some) => some.every(({ before, peak }) => Number.isFinite(before + peak)));
  if (!isSound || !Number.isFinite(sum(parameters))) throw new Error("it gave a result that is not a number");
  return { parameters, points };
}

/** Windows in which a rise was in question count for more, since those are the ones that a floor is for. */
function weighExample({ level, volatility, typicalMove }: Features, points: readonly PointForecast[][]): number {
  let most = level;
  for (const some of points) for (const { peak } of some) most = Math.max(most, peak);
  return most - level + volatility + typicalMove / 5;
}

export interface TrainingSet {
  typicalMove: number;
  examples: readonly Example[];
}

export function buildTrainingSet(past: History, window: Window): TrainingSet {
  const typicalMove = measureTypicalMove(past.sqrtDemand, window);
  return { typicalMove, examples: collectExamples(past, window, typicalMove) };
}

/** Hindcasts the examples with every forecaster, and weighs the forecasters by their errors. */
export function train(
  { typicalMove, examples }: TrainingSet,
  priors: Priors,
  forecasters: readonly Forecaster[] = FORECASTERS,
): Ensemble {
  const disqualified: Ensemble["disqualified"] = [];
  const qualified = forecasters.flatMap((forecaster) => {
    try {
      const prior = priors[forecaster.name];
      if (!prior) throw new Error("it has no priors");
      return { name: forecaster.name, ...prior, ...crossValidate(forecaster, prior.parameters, examples) };
    } catch (error) {
      disqualified.push({ name: forecaster.name, cause: errorMessage(error) });
      return [];
    }
  });
  const hindcasts = examples.map(({ features, peak }, index) => {
    const points = qualified.map((forecaster) => forecaster.points[index] ?? []);
    return { features, peak, points, weight: weighExample(features, points) };
  });
  const meanWeight = totalWeight(hindcasts) / hindcasts.length;
  for (const hindcast of hindcasts) hindcast.weight /= meanWeight;
  const calibrations = calibrate(qualified, hindcasts);
  return {
    typicalMove,
    forecasters: qualified.map(({ name, parameters, weights, variances }, index) => {
      return { name, parameters, weights, variances, ...calibrations[index] };
    }),
    disqualified,
  };
}

/** What the last days of `past` teach about windows shaped like `window`. */
export function learn(past: History, window: Window, priors: Priors = PRIORS): Ensemble {
  return train(buildTrainingSet(past, window), priors);
}
