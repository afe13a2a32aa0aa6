import { valueAt } from "../series/series.ts";
import { byPeak, indexAtShare } from "../series/statistics.ts";
import type { Instant } from "../series/time.ts";
import { findAnalogDays } from "./analog-days.ts";
import type { Forecast } from "./forecast.ts";
import { type History, SATURDAY } from "./history.ts";
import { findQuantile } from "./mixture.ts";

/** A root this near another, or demand within two thirds of it, is a sighting of the same peak. */
const SIGHTING = 0.8;

const WEEKDAYS = ["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"];

/** A forecast in figures and words. Demand is in arrivals a second. */
export interface ForecastSummary {
  at: Instant;
  p50: number;
  p90: number;
  usual: number;
  evidence: string;
}

/** Says when the most demand is expected, how much, and how often past days saw as much. */
export function summarize(past: History, { mixture, window }: Forecast): ForecastSummary {
  const { days, stratum } = findAnalogDays(past, window);
  const [p50, p90] = [findQuantile(mixture, 0.5) ** 2, findQuantile(mixture, 0.9) ** 2];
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
  const seen = latest.filter(({ peak }) => peak > 0 && peak >= SIGHTING * high.peak).length;
  return { at, p50, p90, usual, evidence: seen > 0 ? `seen on ${seen} of ${what}` : `none seen on ${what}` };
}
