import { isSized, type Sized } from "../../fleet/fleet.ts";
import type { Window } from "../../forecast/analog-days.ts";
import { dayAhead } from "../../forecast/day-ahead.ts";
import { leadWindow, seasonalForecast } from "../../forecast/forecast.ts";
import { addMonthlyPeak, monthlyPeakAt } from "../../forecast/monthly.ts";
import { coarsen, takeRoots } from "../../forecast/sqrt-demand.ts";
import { seriesEnd } from "../../series/series.ts";
import { quantile } from "../../series/statistics.ts";
import { alignDown, type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import { computeLeadTime, type Settings, TICK } from "../../target/settings.ts";
import { chooseCalendar, type Model, policyFor, unpackHistory } from "../fit/model.ts";
import { DEFAULT_SIZING } from "../fit/sizing.ts";
import { highestFloor } from "../load.ts";
import { withholdsFloor } from "../policy.ts";
import { prepareOutlook, recommend } from "../recommend.ts";
import { PLAN_HORIZON, type Plan } from "./plan.ts";

const STEP: Seconds = 5 * MINUTE;

/** The most replicas wanted at any tick of each step, if demand comes as on past days. */
function wantedAt(times: readonly Instant[], model: Model, settings: Sized): number[] {
  if (!model.learned) return [];
  const { skill: ensemble, monthly = [] } = model.learned;
  const past = unpackHistory(model, settings);
  const policy = policyFor(model, settings);
  const limit = highestFloor(model.sustained.load, settings);
  const windowAt = (now: Instant): Window =>
    leadWindow(past.sqrtDemand, now, computeLeadTime(settings), settings.metricDelay);
  let held = 0;
  return times.map((time) => {
    const window = { ...windowAt(time), to: windowAt(time + STEP - TICK).to };
    const expected = addMonthlyPeak(seasonalForecast(past, ensemble, window), monthly, settings, undefined);
    if (withholdsFloor(policy, expected)) return 0;
    const outlook = prepareOutlook(expected, model.sizing ?? DEFAULT_SIZING, limit, settings);
    const { scaleUp, scaleDown } = recommend({ ...outlook, isFresh: true }, policy.setting);
    held = Math.max(scaleUp, Math.min(held, scaleDown));
    return held + settings.buffer;
  });
}

/** What `model` expects of the next two days, and the replicas that it would want warm. */
export function planAhead({ model, settings, now }: { model: Model; settings: Settings; now: Instant }): Plan {
  const start = alignDown(now, STEP);
  if (!model.learned) return { start, step: STEP, p10: [], p50: [], p90: [], wanted: [] };
  const { monthly = [] } = model.learned;
  const past = unpackHistory(model, settings);
  const times = Array.from({ length: PLAN_HORIZON / STEP }, (_, index) => start + index * STEP);

  const roots = takeRoots(
    coarsen({ ...past.sqrtDemand, values: past.sqrtDemand.values.map((root) => root * root) }, STEP),
  );
  const indexOf = (time: Instant): number => Math.max(0, Math.floor((time - seriesEnd(roots)) / roots.step));
  const { p10, p50, p90 } = dayAhead(roots, chooseCalendar(model, settings), indexOf(start + PLAN_HORIZON) + 1);
  const atTimes = (rates: number[], share: number): number[] =>
    times.map((time) => {
      const due = monthlyPeakAt(monthly, settings, time);
      return Number((due ? quantile(due.demand, share) : rates[indexOf(time)])?.toPrecision(4));
    });

  const wanted = isSized(settings) ? wantedAt(times, model, settings) : times.map(() => 0);
  return { start, step: STEP, p10: atTimes(p10, 0), p50: atTimes(p50, 0.5), p90: atTimes(p90, 1), wanted };
}
