import { toWeekday, utcOffset } from "../series/calendar.ts";
import { seriesEnd } from "../series/series.ts";
import { quantile } from "../series/statistics.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, WEEK } from "../series/time.ts";
import { ANALOG_DAYS, SATURDAY } from "./history.ts";
import { average, type SqrtDemand } from "./sqrt-demand.ts";

/** One zone for each set of dates on which clocks change: in Europe, in North America, and in the south of Australia. */
const ZONES = ["Europe/London", "America/New_York", "Australia/Sydney"];

/** Demand is compared in means of this long, with the same times in the week before the change. */
const SLOT: Seconds = 20 * MINUTE;

/** Demand follows a clock change when allowing for it leaves less than this share of the squared error. */
const CLEARLY_BETTER = 0.8;

const isWeekend = (time: Instant): boolean => toWeekday(Math.floor(time / DAY)) >= SATURDAY;

/** The squared error of the week after `change`, if demand comes `shift` earlier than in the week before. */
function measureError(demand: SqrtDemand, change: Instant, shift: Seconds): number {
  let error = 0;
  for (let time = change + SLOT; time <= Math.min(seriesEnd(demand), change + WEEK); time += SLOT) {
    const latest = time - Math.ceil((time + HOUR - change) / DAY) * DAY;
    const before = Array.from({ length: WEEK / DAY }, (_, back) => latest - back * DAY);
    const alike = before.filter((then) => isWeekend(then) === isWeekend(time));
    const usual = quantile(
      alike.map((then) => average(demand, then + shift, SLOT)),
      0.5,
    );
    error += (average(demand, time, SLOT) - usual) ** 2 || 0;
  }
  return error;
}

/**
 * For a target with no time zone: a zone whose recent clock change the demand has plainly followed. The first peak after
 * a change shows that, so only that one is missed. Once the change is older than every analog day, the zone is dropped.
 */
export function inferTimezone(demand: SqrtDemand): string | undefined {
  const end = alignDown(seriesEnd(demand), HOUR);
  const since = end - (ANALOG_DAYS + 1) * DAY;
  return ZONES.find((zone) => {
    const shift = utcOffset(end, zone) - utcOffset(since, zone);
    if (shift === 0) return false;
    let change = since;
    while (utcOffset(change, zone) !== utcOffset(end, zone)) change += HOUR;
    return measureError(demand, change, shift) < CLEARLY_BETTER * measureError(demand, change, 0);
  });
}
