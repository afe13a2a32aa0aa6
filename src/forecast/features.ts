import { byPeak, indexAtShare, orElse, weightedMean, weightedMedian } from "../series/statistics.ts";
import { HOUR, type Seconds } from "../series/time.ts";
import {
  type Analog,
  type AnalogDay,
  findAnalogDays,
  findAnalogHours,
  GRACE,
  habitualPeak,
  LEVEL_SPAN,
  levelAt,
  type Window,
} from "./analog-days.ts";
import type { History } from "./history.ts";
import { average, bucketsIn, highest, type SqrtDemand } from "./sqrt-demand.ts";

/** How much recent demand a forecast looks at. */
const CONTEXT: Seconds = 2 * HOUR;

/** Square roots below this share of the usual, or demand below a quarter, mean that the usual demand has not come. */
const ABSENT = 0.5;

/** Movement past this many typical moves is the edge of a burst, and not noise that will go on. */
const MAX_VOLATILITY = 5;

/** The quantiles that are taken below the highest analog, as shares of the weight from the top. */
export const DAY_SHARES = [0.2, 0.35, 0.55, 0.8];
const HOUR_SHARES = [0.2, 0.5];
const NEARBY_SHARES = [0.4];

/** One way that a window may go, in square roots of demand. */
export interface PointForecast {
  before: number;
  peak: number;
}

/** All that is known when a window is forecast. Sizes are square roots of demand. Lists of points run from the highest down. */
export interface Features {
  level: number;
  /** How much the level has moved lately, how much past days disagree, and how much it moves on any day. */
  volatility: number;
  spread: number;
  typicalMove: number;
  /** The window as it was on past days. */
  daily: PointForecast[];
  /** The present level, plus the change from here on past days, and in past hours. */
  dailyChange: PointForecast[];
  hourlyChange: PointForecast[];
  /** The most demand near the window on past days, for jobs whose start wanders. */
  nearby: PointForecast[];
  /** The present level, plus the median change from here. */
  usualChange: PointForecast;
  /** The inputs of the regression, each a difference of square roots. */
  terms: number[];
}

const NOTHING: Analog = { weight: 0, level: 0, before: 0, peak: 0 };

/** The highest analog, and then those at `shares`, none of them above `limit`. */
function takeQuantiles(scenarios: readonly Analog[], shares: readonly number[], limit: number): PointForecast[] {
  const sorted = byPeak(scenarios);
  const points: PointForecast[] = [{ before: sorted[0]?.before ?? 0, peak: sorted[0]?.peak ?? 0 }];
  for (const share of shares) {
    const { before, peak } = sorted[indexAtShare(sorted, share)] ?? NOTHING;
    points.push({ before: peak > limit ? Math.min(before, limit) : before, peak: Math.min(peak, limit) });
  }
  return points;
}

/** `root` from an analog that began at `from`, had it begun at `to`. A burst adds to the level; it does not scale. */
function moved(root: number, from: number, to: number): number {
  const share = (from + to) / (from + to + 2 * Math.max(0, root - from));
  return Math.max(0, root + (to - from) * orElse(share, 0));
}

function movedTo(level: number, scenario: Analog): Analog {
  const { weight, before, peak } = scenario;
  return { weight, level, before: moved(before, scenario.level, level), peak: moved(peak, scenario.level, level) };
}

function measureVolatility({ start, step, values }: SqrtDemand, window: Window): number {
  const lag = Math.max(1, bucketsIn(LEVEL_SPAN, step));
  const end = bucketsIn(window.seenUntil - start, step);
  const oldest = Math.max(0, end - Math.max(2, Math.floor(CONTEXT / step))) + lag;
  const fading = Math.exp(-step / HOUR);
  let total = 0;
  let weights = 0;
  let weight = 1;
  for (let index = end - 1; index >= oldest; index--, weight *= fading) {
    const move = Math.abs((values[index] ?? Number.NaN) - (values[index - lag] ?? Number.NaN));
    if (Number.isNaN(move)) continue;
    total += weight * move;
    weights += weight;
  }
  return total / weights;
}

/** When the usual demand has stayed away for the whole grace, scales the analog days down to what did come. */
function discountAbsence(days: readonly AnalogDay[], lately: number): void {
  const overdue = (day: AnalogDay): number => Math.min(day.earlier, day.level);
  if (!days.some((day) => lately < ABSENT * overdue(day))) return;
  const usual = weightedMedian(days, overdue);
  if (!(lately < ABSENT * usual)) return;
  for (const day of days) {
    for (const key of ["level", "before", "peak", "lastHour", "hourAround", "nearby"] as const) {
      day[key] *= lately / usual;
    }
  }
}

/** Gives more weight to the days that were at today's level at this time. */
function favourSimilar(days: readonly AnalogDay[], level: number, noise: number): void {
  for (const day of days) day.weight /= 1 + orElse(((day.level - level) / (2 * noise + 0.1 * level)) ** 2, 0);
}

/** The window on past days, from the highest down, with no regard to today. */
export function dailyQuantiles(days: readonly AnalogDay[]): PointForecast[] {
  return takeQuantiles(
    days,
    DAY_SHARES,
    habitualPeak(days, (day) => day.peak),
  );
}

/** `recent` must have a bucket that ends at the window's `seenUntil`. */
export function computeFeatures(past: History, recent: SqrtDemand, window: Window, typicalMove: number): Features {
  const { seenUntil, from, to } = window;
  const level = levelAt(recent, seenUntil);
  const volatility = Math.min(MAX_VOLATILITY * typicalMove, orElse(measureVolatility(recent, window), typicalMove));
  const { days } = findAnalogDays(past, window);
  const mostInGrace = highest(recent, seenUntil, GRACE);
  discountAbsence(days, mostInGrace);
  favourSimilar(days, level, volatility + typicalMove / 2);

  const steady = [{ weight: 1, level, before: level, peak: level }];
  const orSteady = (scenarios: readonly Analog[]): readonly Analog[] => (scenarios.length > 0 ? scenarios : steady);
  const habit = (peakOf: (day: AnalogDay) => number): number => (days.length > 0 ? habitualPeak(days, peakOf) : level);
  const usualLimit = habit((day) => day.peak);
  const changeLimit = habit((day) => moved(day.peak, day.level, level));
  const changes = orSteady(days.map((day) => movedTo(level, day)));
  const hours = orSteady(findAnalogHours(past.sqrtDemand, window));
  const hourChanges = hours.map((hour) => movedTo(level, hour));
  // The highest is left out, so that one burst is not expected back every hour.
  const hourlyChange = takeQuantiles(byPeak(hourChanges).slice(hourChanges.length > 2 ? 1 : 0), HOUR_SHARES, Infinity);
  const near = days.map(({ weight, nearby }) => ({ weight, level, before: Math.min(level, nearby), peak: nearby }));
  const usualChange = takeQuantiles(changes, [0.5], changeLimit)[1] ?? NOTHING;

  // Held to the habit, so that one huge hour moves no mean.
  const usually = (rootOf: (day: AnalogDay) => number): number => {
    const limit = habit(rootOf);
    return orElse(
      weightedMean(days, (day) => Math.min(limit, rootOf(day))),
      level,
    );
  };
  // After a whole grace of silence a burst is over, and demand is not expected to drift back to the last hours' mean.
  const lately = (end: number, span: Seconds): number =>
    mostInGrace === 0 ? 0 : orElse(average(recent, end, span), level);
  const usualPeak = usually((day) => day.peak);
  const usualLevel = usually((day) => day.level);
  const levelSpan = Math.max(LEVEL_SPAN, recent.step);
  return {
    level,
    volatility,
    spread: weightedMean(changes, ({ peak }) => Math.abs(Math.min(peak, changeLimit) - usualChange.peak)),
    typicalMove,
    daily: takeQuantiles(orSteady(days), DAY_SHARES, usualLimit),
    dailyChange: takeQuantiles(changes, DAY_SHARES, changeLimit),
    hourlyChange,
    nearby: takeQuantiles(
      orSteady(near),
      NEARBY_SHARES,
      habit((day) => day.nearby),
    ),
    usualChange,
    terms: [
      usualChange.peak - level,
      usualPeak - usualLevel,
      usualPeak - level,
      usually((day) => day.hourAround) - usualPeak,
      usually((day) => day.lastHour) - usualLevel,
      lately(seenUntil, HOUR) - level,
      lately(seenUntil, CONTEXT) - level,
      lately(seenUntil - levelSpan, levelSpan) - level,
      lately(seenUntil, recent.step) - level,
      highest(recent, seenUntil, 2 * (to - from)) - level,
      (hourlyChange.at(-1)?.peak ?? level) - level,
      volatility,
    ],
  };
}
