import { valueAt } from "../series/series.ts";
import { byPeak, indexAtShare } from "../series/statistics.ts";
import type { Instant } from "../series/time.ts";
import { findAnalogDays } from "./analog-days.ts";
import type { Forecast } from "./forecast.ts";
import { type History, SATURDAY } from "./history.ts";
import { findQuantile } from "./mixture.ts";

/** A root this near another, or demand within two thirds of it, is a sighting of the same peak. */
const SIGHTING = 0.8;

/** A day had the expected demand if its root was at least this share of it, which is four fifths of the demand. */
const NEAR = 0.9;

const WEEKDAYS = ["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"];

/** A forecast in figures and words. Demand is in arrivals a second. */
export interface ForecastSummary {
  at: Instant;
  p50: number;
  p90: number;
  usual: number;
  evidence: string;
}

/** How often past days, whose peaks were `roots`, had what is expected: the median, or else a far higher 90th percentile. */
function compareWithPastDays(p50: number, p90: number, roots: readonly number[], what: string): string {
  if (roots.every((root) => root === 0)) return `none seen on ${what}`;
  const [least, most] = [NEAR * Math.sqrt(p50 >= p90 / 4 ? p50 : p90), Math.sqrt(p90) / SIGHTING];
  const seen = roots.filter((root) => root > 0 && root >= least && root <= most).length;
  if (seen > 0) return `seen on ${seen} of ${what}`;
  const higher = roots.filter((root) => root > most).length;
  return higher > 0 ? `more came on ${higher} of ${what}` : `more than on any of ${what}`;
}

/** Says when the most demand is expected, how much, and how often past days saw as much. */
export function summarize(past: History, { mixture, window, monthly }: Forecast): ForecastSummary {
  const [p50, p90] = [findQuantile(mixture, 0.5) ** 2, findQuantile(mixture, 0.9) ** 2];
  if (monthly) return { p50, p90, ...monthly };
  const { days, stratum } = findAnalogDays(past, window);
  const byHeight = byPeak(days);
  const high = byHeight[Math.max(Math.min(1, days.length - 1), indexAtShare(byHeight, 0.3))];
  if (!high) return { at: window.from, p50, p90, usual: 0, evidence: "no past day has data for this time" };
  const usual = (byHeight[indexAtShare(byHeight, 0.5)]?.peak ?? 0) ** 2;

  const { sqrtDemand } = past;
  const reaches = (time: Instant): boolean =>
    high.day.growth * valueAt(sqrtDemand, time - high.ago + sqrtDemand.step / 2) >= SIGHTING * high.peak;
  let at = window.from;
  while (at + sqrtDemand.step < window.to && !reaches(at)) at += sqrtDemand.step;

  const latest = days.slice(0, 7);
  const weekday = past.plannedWeekday(past.dayOf(window.to - 1));
  const isUnbroken = latest.every(({ day }, index) => day.daysAgo === index + 1);
  const kind = weekday < SATURDAY ? "weekdays" : "weekend days";
  const alike = latest.every(({ day }) => day.sameKind) ? kind : "comparable days";
  const what = `the last ${latest.length} ${stratum === "weekday" ? WEEKDAYS[weekday] : isUnbroken ? "days" : alike}`;
  const roots = latest.map(({ peak, day }) => peak / day.growth);
  return { at, p50, p90, usual, evidence: compareWithPastDays(p50, p90, roots, what) };
}
