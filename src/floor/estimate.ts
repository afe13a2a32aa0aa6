import { isSized, readFleet } from "../fleet/fleet.ts";
import { LEVEL_SPAN } from "../forecast/analog-days.ts";
import { type Forecast, forecast, leadWindow } from "../forecast/forecast.ts";
import type { History } from "../forecast/history.ts";
import { findQuantile } from "../forecast/mixture.ts";
import { addMonthlyPeak } from "../forecast/monthly.ts";
import { average, coarsen, highest, takeRoots } from "../forecast/sqrt-demand.ts";
import { type Series, seriesEnd, within } from "../series/series.ts";
import { DAY, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { computeLeadTime, type Settings, TICK } from "../target/settings.ts";
import { type Model, unpackHistory } from "./fit/model.ts";
import { DEFAULT_SIZING } from "./fit/sizing.ts";
import { clipped, highestFloor, offeredLoad, surgeLimit, sustainedArrivals, sustainedPeak } from "./load.ts";
import { type Outlook, prepareOutlook, type Recommendation, SLIVER } from "./recommend.ts";

/** Fits are hourly, so a model this old has missed a day of them. */
const STALE_MODEL: Seconds = DAY;

/** A peak is over when this share of the forecast puts the whole lead window under this share of the present demand. */
const OVER = { certainty: 0.9, share: 1 / 3 } as const;

/** With no forecast, a floor follows the mean of this long, with this headroom. */
const FOLLOWED_SPAN: Seconds = 3 * MINUTE;
const FOLLOWED_HEADROOM = 1.08;

/** What a floor can rest on. */
export type FloorBasis =
  | { kind: "nothing" }
  /** There is no forecast, and the triggers oscillate, so the floor follows the present demand. */
  | { kind: "present-demand"; recommendation: Recommendation }
  /** `afterPeak` is the most replicas worth having, once the forecast is sure that the demand still in view has ended. */
  | { kind: "forecast"; outlook: Outlook; afterPeak: number | undefined };

/** What one tick knows, apart from the late cost and the floor that it holds. */
export interface Estimate {
  now: Instant;
  model: Model | undefined;
  /** As offered load: the present level, and the highest bucket that has just come in. 0 when not known. */
  demand: number;
  newest: number;
  /** Whether there is demand that is not stale. */
  isFresh: boolean;
  /** Absent when there is no usable model. */
  ahead: { past: History; forecast: Forecast } | undefined;
  basis: FloorBasis;
}

/** The load that is visible at `now`, with isolated spikes clipped, and the highest floor that sustained demand allows. */
function visibleLoad(
  model: Model | undefined,
  recent: Series | undefined,
  settings: Settings,
  now: Instant,
): { load: Series | undefined; limit: number } {
  const { arrivals: peakArrivals = 0, load: peakLoad = 0 } = model?.sustained ?? {};
  if (!recent) return { load: undefined, limit: highestFloor(peakLoad, settings) };
  const arrivals = coarsen(within(recent, { from: recent.start, to: now - settings.metricDelay }), TICK);
  const limitOf = (peak: number): number => surgeLimit(peak, arrivals.step, settings);
  if (clipped(arrivals, limitOf(peakArrivals)) === arrivals) {
    return { load: offeredLoad(arrivals, settings), limit: highestFloor(peakLoad, settings) };
  }
  // A surge that has lasted since the last fit is no longer an isolated spike.
  const load = offeredLoad(
    clipped(arrivals, limitOf(Math.max(peakArrivals, sustainedArrivals(arrivals, settings)))),
    settings,
  );
  return { load, limit: highestFloor(Math.max(peakLoad, sustainedPeak(load)), settings) };
}

/** `capacity` is the demand that one replica serves in time. */
function follow(load: Series | undefined, capacity: number): Recommendation {
  const replicasBefore = (ago: Seconds, span: Seconds): number => {
    const replicas = load ? average(load, seriesEnd(load) - ago, span) / capacity : 0;
    return replicas > SLIVER ? Math.ceil(FOLLOWED_HEADROOM * replicas - SLIVER) : 0;
  };
  const scaleUp = Math.max(replicasBefore(0, FOLLOWED_SPAN), replicasBefore(0, LEVEL_SPAN));
  const earlier = [1, 2].map((spans) => replicasBefore(spans * FOLLOWED_SPAN, FOLLOWED_SPAN));
  return { scaleUp, scaleDown: Math.max(scaleUp, ...earlier) };
}

/** `present` is the most demand still in view, in replicas. */
function replicasAfterPeak({ mixture }: Forecast, present: number, throughput: number): number | undefined {
  const low = Math.sqrt(OVER.share * present * throughput);
  let weight = 0;
  for (const component of mixture) if (component.peak < low) weight += component.weight;
  if (weight < OVER.certainty) return undefined;
  const root = findQuantile(mixture, OVER.certainty);
  return root < low ? Math.ceil((root * root) / throughput - SLIVER) : undefined;
}

function forecastAhead(model: Model, load: Series | undefined, settings: Settings, now: Instant): Estimate["ahead"] {
  if (!model.learned || now - model.fittedAt > STALE_MODEL) return undefined;
  const past = unpackHistory(model, settings);
  const window = leadWindow(past.sqrtDemand, now, computeLeadTime(settings), settings.metricDelay);
  const { skill, monthly = [] } = model.learned;
  const roots = load && takeRoots(load);
  return { past, forecast: addMonthlyPeak(forecast(past, skill, roots, window), monthly, settings, roots) };
}

export function estimateAt(
  model: Model | undefined,
  recent: Series | undefined,
  settings: Settings,
  now: Instant,
): Estimate {
  const { load, limit } = visibleLoad(model, recent, settings, now);
  const end = load ? seriesEnd(load) : 0;
  const age = now - settings.metricDelay - end;
  const level = load && age < LEVEL_SPAN + load.step ? average(load, end, LEVEL_SPAN) : Number.NaN;
  const throughput = isSized(settings) ? readFleet(settings).throughput : Number.NaN;
  const demand = level / throughput || 0;
  const newest = load && age < TICK ? highest(load, end, TICK) / throughput || 0 : 0;
  const isFresh = level >= 0;
  const ahead = model && forecastAhead(model, load, settings, now);
  const sizing = model?.sizing ?? DEFAULT_SIZING;

  let basis: FloorBasis = { kind: "nothing" };
  if (isSized(settings) && ahead) {
    const afterPeak = replicasAfterPeak(ahead.forecast, Math.max(demand, newest), throughput);
    basis = { kind: "forecast", outlook: prepareOutlook(ahead.forecast, sizing, limit, settings), afterPeak };
  } else if (isSized(settings) && sizing.oscillates) {
    const recommendation = follow(isFresh ? load : undefined, sizing.utilization * throughput);
    basis = { kind: "present-demand", recommendation };
  }
  return { now, model, demand, newest, isFresh, ahead, basis };
}
