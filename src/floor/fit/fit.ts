import { isSized } from "../../fleet/fleet.ts";
import { inferTimezone } from "../../forecast/clock-change.ts";
import { leadWindow } from "../../forecast/forecast.ts";
import { ANALOG_DAYS, History } from "../../forecast/history.ts";
import { learn, TRAINING_SPAN } from "../../forecast/learn.ts";
import { findMonthlyPeaks } from "../../forecast/monthly.ts";
import type { Priors } from "../../forecast/priors.ts";
import { coarsen, pack, takeRoots } from "../../forecast/sqrt-demand.ts";
import { type Series, within } from "../../series/series.ts";
import { DAY, type Instant, type Seconds } from "../../series/time.ts";
import { computeLeadTime, DEFAULT_SETTINGS, type Settings, TICK } from "../../target/settings.ts";
import { clipped, offeredLoad, surgeLimit, sustainedArrivals, sustainedPeak } from "../load.ts";
import { summarizeHours } from "./hourly-summary.ts";
import { chooseCalendar, MIN_HISTORY, type Model } from "./model.ts";
import { simulateSizing } from "./sizing.ts";
import { tune } from "./tuning.ts";

/** How much history a fit wants: the training days, and the analog days of the oldest. */
export const HISTORY_SPAN: Seconds = TRAINING_SPAN + ANALOG_DAYS * DAY;

/** The part of history that a model carries: its analog days, from the start of the oldest. */
const KEPT_SPAN: Seconds = (ANALOG_DAYS + 1) * DAY;

/** Learning and tuning are the costly part of a fit, so they are done daily, or once history has grown by a quarter. */
const RELEARN_AFTER: Seconds = DAY;
const RELEARN_GROWTH = 1.25;
/** A quick fit keeps what it learned from nearly a week of history, or more, for two weeks. */
const QUICK = { learnedFrom: 6 * DAY, keptFor: 14 * DAY };

export interface FitInput {
  history: Series;
  now: Instant;
  settings: Settings;
  /** The last fit with the same settings. What it has learned and simulated is not done again. */
  previous?: Model | undefined;
  /** A fit of the same history and time under other settings of KEDA. Only its tuning is done again. */
  trained?: Model | undefined;
  /** The most demand of each hour, where it is known for longer than `history`. */
  summary?: Series | undefined;
  /** For a ranking, which cannot afford to learn daily. The service always does. */
  isQuick?: boolean | undefined;
  /** In place of the shipped ones, to cross-validate them. */
  priors?: Priors | undefined;
}

/** How much of `series` is not a gap. */
export function observedSpan({ values, step }: Series): Seconds {
  let count = 0;
  for (let index = 0; index < values.length; index++) if ((values[index] ?? 0) >= 0) count++;
  return count * step;
}

/** The history that is visible at `now`, from its first reading, with isolated spikes clipped. */
function readVisible({ history, now, settings }: FitInput): { arrivals: Series; load: Series; peak: number } {
  const visible = coarsen(within(history, { from: now - HISTORY_SPAN, to: now - settings.metricDelay }), TICK);
  const first = visible.values.findIndex((rate) => rate >= 0);
  const read = within(visible, { from: visible.start + Math.max(0, first) * visible.step, to: now });
  const peak = sustainedArrivals(read, settings);
  const arrivals = clipped(read, surgeLimit(peak, read.step, settings));
  return { arrivals, load: offeredLoad(arrivals, settings), peak };
}

/** What the last fit learned, while that is recent enough to keep. */
function keepLearned({ previous, now, isQuick }: FitInput, observed: number): Model["learned"] {
  const known = previous?.learned;
  if (!known) return undefined;
  const isKept = isQuick && known.observed >= QUICK.learnedFrom && now - known.at < QUICK.keptFor;
  const isRecent = Math.abs(now - known.at) < RELEARN_AFTER && observed < RELEARN_GROWTH * known.observed;
  return isKept || isRecent ? known : undefined;
}

/** The part of a model that forecasts. It does not depend on the triggers. */
function train(input: FitInput): Model {
  const { history, summary, now, settings, priors } = input;
  const { arrivals, load, peak } = readVisible(input);
  const observed = observedSpan(arrivals);
  const kept = keepLearned(input, observed);
  const monthly = kept ? kept.monthly : findMonthlyPeaks(summary ?? summarizeHours(history, settings, now), settings);
  // A monthly peak may be many times any demand of the last weeks, and must not be cut down as a glitch.
  const monthlyPeak = Math.max(0, ...(monthly ?? []).flatMap(({ hours }) => hours.flatMap(({ demand }) => demand)));
  const peakLoad = load === arrivals ? peak : sustainedPeak(load);
  const sustained = { arrivals: Math.max(monthlyPeak, peak), load: Math.max(monthlyPeak, peakLoad) };
  const roots = takeRoots(load);
  const timezone = settings.timezone === DEFAULT_SETTINGS.timezone ? inferTimezone(roots) : undefined;
  const packed = pack(within(roots, { from: now - KEPT_SPAN, to: now }));
  const model = { version: 2, fittedAt: now, observed, past: packed, sustained, timezone } as const;
  if (observed < MIN_HISTORY) return model;
  // A throughput that has just become known changes the offered load.
  if (kept && (input.previous?.sizing || !isSized(settings))) return { ...model, learned: kept };

  const past = new History(roots, chooseCalendar(model, settings));
  const skill = learn(past, leadWindow(past.sqrtDemand, now, computeLeadTime(settings), settings.metricDelay), priors);
  return { ...model, learned: { at: now, observed, skill, monthly } };
}

/** Trains the forecast, and whenever that has learned anew, simulates the floor's settings with it. */
export function fitModel(input: FitInput): Model {
  const { settings, previous, trained: model = train(input) } = input;
  const [known, learned] = [previous?.learned, model.learned];
  if (!isSized(settings)) return model;
  if (previous?.sizing && known && learned?.at === known.at)
    return { ...model, sizing: previous.sizing, learned: known };

  const { arrivals, load } = readVisible(input);
  const sizing = simulateSizing(load, settings);
  if (!learned) return { ...model, sizing };
  // The first tuning is optimistic, because its ensemble was trained on the same days. Later ones use the last ensemble.
  const hindcaster = { ...model, sizing, learned: known?.tuning ? known : learned };
  const tuning = tune({ arrivals, load, model: hindcaster, settings, previous: known?.tuning });
  return { ...model, sizing, learned: { ...learned, tuning } };
}
