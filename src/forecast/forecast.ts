import { seriesEnd, valueAt } from "../series/series.ts";
import { totalWeight } from "../series/statistics.ts";
import { type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { findAnalogDays, type Window } from "./analog-days.ts";
import { computeFeatures, DAY_SHARES, dailyQuantiles } from "./features.ts";
import { FORECASTERS } from "./forecasters.ts";
import type { History } from "./history.ts";
import type { Ensemble } from "./learn.ts";
import { type Component, estimateWidth, type Mixture } from "./mixture.ts";
import type { SqrtDemand } from "./sqrt-demand.ts";
import { hasStopped } from "./stoppage.ts";

/** Demand that is further behind than this says little about the next minutes. */
const STALE_AFTER: Seconds = 15 * MINUTE;

/** With no recent demand, the weight of the highest past day, which may be a one-off, and a day's relative width. */
const ONE_OFF_WEIGHT = 0.02;
const SEASONAL_WIDTH = 0.025;

/** The highest of several noisy buckets stands this many volatilities above the demand that lasts. */
const BUCKET_NOISE = 0.5;

/** What is expected of one window. */
export interface Forecast {
  window: Window;
  mixture: Mixture;
  /** The root of the present demand. Undefined when the forecast is seasonal alone. */
  level: number | undefined;
  /** How much of the window's highest root is the noise of a single bucket, which does not last. */
  bucketNoise: number;
  /** Set when a monthly peak is due: when, its median demand, and what shows it. */
  monthly?: { at: Instant; usual: number; evidence: string };
}

/**
 * The whole buckets that cover the `leadTime` from `now`, ending with the first that a replica started now is
 * warm for. Each is forecast from what was visible when it first came into view, as in training.
 */
export function leadWindow({ start, step }: SqrtDemand, now: Instant, leadTime: Seconds, metricDelay: Seconds): Window {
  const bucketAt = (time: Instant): Instant => start + Math.floor((time - start) / step) * step;
  const last = bucketAt(now + leadTime);
  const firstInView = last - Math.floor(leadTime / MINUTE) * MINUTE;
  const to = last + step;
  return { from: to - Math.ceil(leadTime / step) * step, to, step, seenUntil: bucketAt(firstInView - metricDelay) };
}

/** The end of the newest bucket up to `limit` that is not a gap, unless it is stale. */
function findNewestBucket(recent: SqrtDemand, limit: Instant): Instant | undefined {
  const oldest = limit - Math.max(STALE_AFTER, recent.step);
  for (let end = seriesEnd(recent); end >= oldest; end -= recent.step) {
    if (end <= limit && valueAt(recent, end - recent.step / 2) >= 0) return end;
  }
  return undefined;
}

function noDemand({ typicalMove }: Ensemble, weight: number): Component {
  return { before: 0, peak: 0, width: SEASONAL_WIDTH * typicalMove, weight };
}

/** From past days alone. */
export function seasonalForecast(past: History, ensemble: Ensemble, window: Window): Forecast {
  const { days } = findAnalogDays(past, window);
  // Each quantile stands for the days between it and the one above.
  const shares = [0, ONE_OFF_WEIGHT, ...DAY_SHARES];
  const mixture = dailyQuantiles(days).map(({ before, peak }, rank) => {
    const width = SEASONAL_WIDTH * (peak + ensemble.typicalMove);
    return { before, peak, width, weight: (shares[rank + 1] ?? 0) - (shares[rank] ?? 0) };
  });
  // Data may have stopped because demand has, and the rest of the weight is on that.
  mixture.push(noDemand(ensemble, 1 - totalWeight(mixture)));
  return { window, mixture, level: undefined, bucketNoise: 0 };
}

/** The distribution of the most demand in `window`. Without fresh `recent` demand it is the seasonal forecast. */
export function forecast(past: History, ensemble: Ensemble, recent: SqrtDemand | undefined, window: Window): Forecast {
  const seenUntil = recent && findNewestBucket(recent, window.seenUntil);
  if (!recent || seenUntil === undefined) return seasonalForecast(past, ensemble, window);
  if (hasStopped(past, recent, window.to))
    return { window, mixture: [noDemand(ensemble, 1)], level: 0, bucketNoise: 0 };
  const features = computeFeatures(
    past,
    recent,
    { from: window.from, to: window.to, step: window.step, seenUntil },
    ensemble.typicalMove,
  );
  const mixture: Component[] = [];
  for (const { name, parameters, weights, variances } of ensemble.forecasters) {
    const points = FORECASTERS.find((forecaster) => forecaster.name === name)?.predict(features, parameters);
    points?.forEach((point, index) => {
      const { before, peak } = point;
      mixture.push({ before, peak, weight: weights[index] ?? 0, width: estimateWidth(features, point, variances) });
    });
  }
  // Movement that past days agree on is a pattern, such as a dip, and not noise.
  const noise = Math.min(features.volatility, features.typicalMove + 2 * features.spread);
  const bucketNoise = BUCKET_NOISE * noise * (1 - window.step / (window.to - window.from));
  return { window, mixture, level: features.level, bucketNoise };
}
