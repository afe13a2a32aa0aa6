import { seriesEnd, valueAt, within } from "../series/series.ts";
import { orElse, quantile, totalWeight, weightedMean, weightedMedian } from "../series/statistics.ts";
import { DAY, HOUR, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { stratify } from "./analog-days.ts";
import { type Calendar, distance, History } from "./history.ts";
import { average, type SqrtDemand } from "./sqrt-demand.ts";

/** A scenario lends the demand this far before and after too, each with this share of its weight. */
const BLUR: Seconds = 10 * MINUTE;
const BLUR_WEIGHT = 0.4;

/** Yesterday and the same weekday count this much more. */
const CLOSEST_BONUS = 1.5;

/** A change of level lasts, unless it is so large, as a log of square roots, that the day is an odd one. */
const ODD_CHANGE = 0.2;

/** The share of the last hour's departure from an analog that carries on, and how fast it fades. */
const CARRIED = 0.3;
const CARRY_FADE: Seconds = 2 * HOUR;

/** The past days that calibrate the band, and the most buckets checked in each. */
const CHECKED_DAYS = 7;
const CHECKS_A_DAY = 96;

/** The band's edges, in scatters from the median, until there are enough checks to set them by. */
const PRIOR_EDGE = 1.5;
const MIN_CHECKS = 20;

/** Quantiles of demand, in arrivals a second, for each bucket from the end of history. */
export interface Quantiles {
  p10: number[];
  p50: number[];
  p90: number[];
}

interface Sample {
  root: number;
  weight: number;
}

/** How the day before the forecast compares with the day before a scenario. */
interface Analog {
  distance: number;
  scale: number;
  offset: number;
}

function findAnalog(past: History, daysAgo: number): Analog {
  const end = seriesEnd(past.sqrtDemand);
  const then = end - past.sinceSameTime(end, daysAgo);
  const [today, earlier] = [past.hoursBefore(end), past.hoursBefore(then)];
  const ratios = today
    .map((root, hour) => ({ ratio: root / (earlier[hour] ?? 0), weight: Math.min(root, earlier[hour] ?? 0) ** 2 }))
    .filter(({ weight }) => weight > 0);
  const change = Math.log(weightedMedian(ratios, ({ ratio }) => ratio)) || 0;
  return {
    distance: distance(today, earlier),
    scale: Math.exp(change / (1 + (change / ODD_CHANGE) ** 2)),
    offset: CARRIED * orElse(average(past.sqrtDemand, end, HOUR) - average(past.sqrtDemand, then, HOUR), 0),
  };
}

/** The mean of the middle fifth of the weight: as robust as the median, and steadier. */
function findMiddle(samples: Sample[]): number {
  const total = totalWeight(samples);
  let [passed, sum] = [0, 0];
  for (const { root, weight } of samples.sort((a, b) => a.root - b.root)) {
    sum += root * Math.max(0, Math.min(0.6 * total, passed + weight) - Math.max(0.4 * total, passed));
    passed += weight;
  }
  return sum / (0.2 * total);
}

/** A function from a later time to the middle of its analog days and their scatter, in square roots of demand. */
function estimator(sqrtDemand: SqrtDemand, calendar: Calendar): (time: Instant) => { middle: number; scatter: number } {
  const past = new History(sqrtDemand, calendar);
  const end = seriesEnd(sqrtDemand);
  const analogs = Array.from({ length: Math.ceil((end - sqrtDemand.start) / DAY) + 1 }, (_, days) =>
    findAnalog(past, days),
  );
  const nearest = quantile(
    analogs.slice(1).map((analog) => analog.distance),
    0,
  );
  const reach = Math.round(BLUR / sqrtDemand.step) * sqrtDemand.step;
  const shifts = reach === 0 ? [0] : [0, -reach, reach];
  const lastDay = past.hoursBefore(end).flatMap((root) => (Number.isNaN(root) ? [] : { root, weight: 1 }));
  const least = 0.02 * (weightedMean(lastDay, ({ root }) => root) || 0);

  return (time) => {
    const carry = Math.exp((end - time) / CARRY_FADE);
    const seen = past.daysLike(time).flatMap((day) => {
      const then = time - past.sinceSameTime(time, day.daysAgo);
      const peak = valueAt(sqrtDemand, then);
      return Number.isNaN(peak) ? [] : { day, then, peak };
    });
    const samples: Sample[] = [];
    for (const { day, then } of stratify(seen).days) {
      const { distance: gap = Number.NaN, scale = 1, offset = 0 } = analogs[day.daysAgo] ?? {};
      const similarity = Math.max(0.05, orElse(gap === 0 ? 1 : nearest / gap, 0.5));
      const weight = day.weight * similarity * (day.sameWeekday || day.daysAgo === 1 ? CLOSEST_BONUS : 1);
      for (const shift of shifts) {
        const root = Math.max(0, scale * valueAt(sqrtDemand, then + shift) + offset * carry);
        if (root >= 0) samples.push({ root, weight: shift === 0 ? weight : BLUR_WEIGHT * weight });
      }
    }
    // A time of day that history has never seen is taken to be like any hour of the last day.
    const basis = samples.length > 0 ? samples : lastDay;
    const middle = findMiddle(basis) || 0;
    return { middle, scatter: least + (weightedMean(basis, ({ root }) => Math.abs(root - middle)) || 0) };
  };
}

/** How far demand fell from the forecast on each of the last days, in scatters, had it been made a day ahead. */
function measureErrors(sqrtDemand: SqrtDemand, calendar: Calendar): number[] {
  const errors: number[] = [];
  // An odd number of buckets, so that the checks do not all fall on the same minutes of the hour.
  const stride = (2 * Math.floor(DAY / CHECKS_A_DAY / sqrtDemand.step / 2) + 1) * sqrtDemand.step;
  for (let back = 1; back <= CHECKED_DAYS && seriesEnd(sqrtDemand) - (back + 2) * DAY >= sqrtDemand.start; back++) {
    const earlier = within(sqrtDemand, { from: sqrtDemand.start, to: seriesEnd(sqrtDemand) - back * DAY });
    const estimate = estimator(earlier, calendar);
    for (let time = seriesEnd(earlier) + sqrtDemand.step / 2; time < seriesEnd(earlier) + DAY; time += stride) {
      const { middle, scatter } = estimate(time);
      const error = (valueAt(sqrtDemand, time) - middle) / scatter;
      if (Number.isFinite(error)) errors.push(error);
    }
  }
  return errors;
}

/** The next `count` buckets after `sqrtDemand`, with a band that is calibrated on the forecasts of the last week. */
export function dayAhead(sqrtDemand: SqrtDemand, calendar: Calendar, count: number): Quantiles {
  const errors = measureErrors(sqrtDemand, calendar);
  const isChecked = errors.length >= MIN_CHECKS;
  const below = isChecked ? Math.min(0, quantile(errors, 0.1)) : -PRIOR_EDGE;
  const above = isChecked ? Math.max(0, quantile(errors, 0.9)) : PRIOR_EDGE;
  const estimate = estimator(sqrtDemand, calendar);
  const estimates = Array.from({ length: count }, (_, index) =>
    estimate(seriesEnd(sqrtDemand) + (index + 0.5) * sqrtDemand.step),
  );
  const at = (scatters: number): number[] =>
    estimates.map(({ middle, scatter }) => Math.max(0, middle + scatters * scatter) ** 2);
  return { p10: at(below), p50: at(0), p90: at(above) };
}
