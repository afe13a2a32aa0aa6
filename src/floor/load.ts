import { isSized, readFleet } from "../fleet/fleet.ts";
import { highest } from "../forecast/sqrt-demand.ts";
import type { Series } from "../series/series.ts";
import { DAY, MINUTE, type Seconds } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";

/** Demand is sustained once it has lasted this long in all, or has come on this many days. Two sightings are the least. */
const SUSTAINED = { span: 10 * MINUTE, days: 3 } as const;

/** No reading counts for more than this many times the sustained peak, and no forecast floor passes that. */
const MAX_SURGE = 4;

/** The maximum replicas stand for the fleet's size within these limits: a small fleet may overflow, and a huge maximum is no limit. */
const [LEAST_FLEET, MOST_FLEET] = [20, 200];

/** Whether a request's work reaches well into the buckets after its own. */
export function isCarried(serviceTime: Seconds, step: Seconds): boolean {
  return Math.round(serviceTime / step) > 1;
}

/**
 * The offered load: each arrival is carried over its service time. Ten half-hour jobs that come together are ten
 * replicas for half an hour, and not three hundred for a minute. It is still a rate, and a gap is still a gap.
 */
export function offeredLoad(arrivals: Series, settings: Settings): Series {
  const serviceTime = isSized(settings) ? readFleet(settings).replica.soloTime : (settings.serviceTime ?? 0);
  if (!isCarried(serviceTime, arrivals.step)) return arrivals;
  const span = Math.round(serviceTime / arrivals.step);
  const rates = arrivals.values;
  const values = new Float64Array(rates.length);
  let sum = 0;
  let known = 0;
  // Counted, so that a sum which has lost its last arrival is exactly zero.
  let busy = 0;
  for (let index = 0; index < rates.length; index++) {
    const ended = index >= span ? (rates[index - span] as number) : Number.NaN;
    const rate = rates[index] as number;
    if (ended >= 0) known--;
    if (ended > 0) sum = --busy === 0 ? 0 : sum - ended;
    if (rate >= 0) known++;
    if (rate > 0) {
      busy++;
      sum += rate;
    }
    values[index] = rate >= 0 ? Math.max(0, sum) / Math.max(known, span / 2) : rate;
  }
  return { start: arrivals.start, step: arrivals.step, values };
}

/** The least of the `count` highest values. 0 if there are fewer. */
function nthHighest(values: ArrayLike<number>, count: number): number {
  const top = new Float64Array(count);
  for (let index = 0; index < values.length; index++) {
    const value = values[index] ?? 0;
    if (!(value > (top[0] ?? 0))) continue;
    let place = 0;
    for (; value > (top[place + 1] ?? Infinity); place++) top[place] = top[place + 1] ?? 0;
    top[place] = value;
  }
  return top[0] ?? 0;
}

/** The most demand that lasted ten minutes in all, or that came on three days. One high reading does not count. */
export function sustainedPeak(series: Series): number {
  const { start, step, values } = series;
  const days = Math.ceil((values.length * step) / DAY);
  const daily = Array.from({ length: days }, (_, day) => highest(series, start + (day + 1) * DAY, DAY));
  const lasting = nthHighest(values, Math.max(2, Math.floor(SUSTAINED.span / step)));
  return Math.max(lasting, nthHighest(daily, Math.max(2, Math.min(days - 1, SUSTAINED.days))));
}

/**
 * The sustained peak, ignoring any minute whose requests would take the whole fleet over a day to serve. Such a reading
 * is a glitch, such as a counter that wraps, and one that recurs would otherwise hide the real peaks.
 */
export function sustainedArrivals(arrivals: Series, settings: Settings): number {
  if (settings.throughput === undefined) return sustainedPeak(arrivals);
  const fleet = Math.min(MOST_FLEET, Math.max(LEAST_FLEET, settings.scaling.maxReplicas));
  const most = (fleet * settings.throughput * (DAY + readFleet(settings).replica.soloTime)) / MINUTE;
  if (clipped(arrivals, most) === arrivals) return sustainedPeak(arrivals);
  return sustainedPeak({ ...arrivals, values: arrivals.values.map((rate) => (rate > most ? Number.NaN : rate)) });
}

/** The highest rate that one bucket may count for. It always allows four replicas' load, and four requests. */
export function surgeLimit(sustained: number, step: Seconds, { throughput = 0 }: Settings): number {
  return MAX_SURGE * Math.max(sustained, throughput, 1 / step);
}

/** In replicas. */
export function highestFloor(sustainedLoad: number, settings: Settings): number {
  const throughput = isSized(settings) ? readFleet(settings).throughput : 1;
  return Math.min(2 ** 30, MAX_SURGE * Math.max(1, sustainedLoad / throughput));
}

export function clipped(series: Series, limit: number): Series {
  const { values } = series;
  for (let index = 0; index < values.length; index++) {
    if ((values[index] ?? 0) > limit) return { ...series, values: values.map((rate) => Math.min(rate, limit)) };
  }
  return series;
}
