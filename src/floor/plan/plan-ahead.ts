import { isSized, type Sized } from "../../fleet/fleet.ts";
import type { Window } from "../../forecast/analog-days.ts";
import { dayAhead } from "../../forecast/day-ahead.ts";
import { leadWindow, seasonalForecast } from "../../forecast/forecast.ts";
import { addMonthlyPeak, monthlyPeakAt } from "../../forecast/monthly.ts";
import { coarsen, takeRoots } from "../../forecast/sqrt-demand.ts";
import { summarize } from "../../forecast/summary.ts";
import { seriesEnd } from "../../series/series.ts";
import { quantile } from "../../series/statistics.ts";
import { alignDown, type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import { computeLeadTime, type Settings, TICK } from "../../target/settings.ts";
import { chooseCalendar, type Model, policyFor, unpackHistory } from "../fit/model.ts";
import { DEFAULT_SIZING } from "../fit/sizing.ts";
import { highestFloor } from "../load.ts";
import { withholdsFloor } from "../policy.ts";
import { prepareOutlook, type Recommendation, recommend } from "../recommend.ts";
import { PLAN_HORIZON, type Plan } from "./plan.ts";

const STEP: Seconds = 5 * MINUTE;

/** The usual demand has risen when it passes that of the step before by this factor. Less is noise. */
const USUAL_RISE = 1.2;

type PlannedSteps = Pick<Plan, "wanted" | "usual" | "delay">;

/** For each step, if demand is as on past days: the most replicas that a tick wants, and the tick at which they rise. */
function planSteps(times: readonly Instant[], model: Model, settings: Sized): PlannedSteps {
  if (!model.learned) return { wanted: [] };
  const { skill: ensemble, monthly = [] } = model.learned;
  const past = unpackHistory(model, settings);
  const policy = policyFor(model, settings);
  const limit = highestFloor(model.sustained.load, settings);
  const windowAt = (now: Instant): Window =>
    leadWindow(past.sqrtDemand, now, computeLeadTime(settings), settings.metricDelay);
  const expectFor = (first: Instant, last: Instant): Recommendation & { usual: number } => {
    const window = { ...windowAt(first), to: windowAt(last).to };
    const expected = addMonthlyPeak(seasonalForecast(past, ensemble, window), monthly, settings, undefined);
    const { usual } = summarize(past, expected);
    if (withholdsFloor(policy, expected)) return { scaleUp: 0, scaleDown: 0, usual };
    const outlook = prepareOutlook(expected, model.sizing ?? DEFAULT_SIZING, limit, settings);
    return { ...recommend({ ...outlook, isFresh: true }, policy.setting), usual };
  };
  // As in a tick with no memory, the replicas that are worth keeping count as warm.
  const [start = 0] = times;
  const first = expectFor(start - TICK, start - TICK);
  let before = { held: first.scaleDown, usual: first.usual };
  const steps = times.map((time) => {
    const { scaleUp, scaleDown, usual } = expectFor(time, time + STEP - TICK);
    const held = Math.max(scaleUp, Math.min(before.held, scaleDown));
    // A rise is dated by the first tick that has made over half of it.
    const hasRisen = (delay: Seconds): boolean => {
      const tick = expectFor(time, time + delay);
      return held > before.held ? tick.scaleUp > (before.held + held) / 2 : tick.usual > (before.usual + usual) / 2;
    };
    const rises = held > before.held || usual > USUAL_RISE * before.usual;
    let delay = 0;
    while (rises && delay < STEP - TICK && !hasRisen(delay)) delay += TICK;
    before = { held, usual };
    return { held, usual, delay };
  });
  return {
    wanted: steps.map(({ held }) => held + settings.buffer),
    usual: steps.map(({ usual }) => Number(usual.toPrecision(4))),
    delay: steps.map(({ delay }) => delay),
  };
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

  const steps = isSized(settings) ? planSteps(times, model, settings) : { wanted: times.map(() => 0) };
  return { start, step: STEP, p10: atTimes(p10, 0), p50: atTimes(p50, 0.5), p90: atTimes(p90, 1), ...steps };
}
