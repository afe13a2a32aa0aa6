import { toWeekday, utcOffset } from "../series/calendar.ts";
import { seriesEnd } from "../series/series.ts";
import { quantile, sum } from "../series/statistics.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, WEEK } from "../series/time.ts";
import { ANALOG_DAYS, SATURDAY } from "./history.ts";
import { average, type SqrtDemand } from "./sqrt-demand.ts";

/** One zone for each set of dates on which clocks change: in Europe, in North America, and in the south of Australia. */
const ZONES = ["Europe/London", "America/New_York", "Australia/Sydney"];

/** Demand is compared in means of this long, with the same times in the week before the change. */
const SLOT: Seconds = 20 * MINUTE;

/**
 * Demand follows a clock change when allowing for it removes this share of the squared error, and as much as this many
 * slots still have. Without the second, the noise of the first night would move a job that keeps to UTC.
 */
const CLEAR_GAIN = { share: 0.2, slots: 50 } as const;

const isWeekend = (time: Instant): boolean => toWeekday(Math.floor(time / DAY)) >= SATURDAY;

/** The squared error of each slot in the week after `change`, if demand comes `shift` earlier than in the week before. */
function listErrors(demand: SqrtDemand, change: Instant, shift: Seconds): number[] {
  const errors: number[] = [];
  for (let first = change + SLOT; first <= change + DAY; first += SLOT) {
    const latest = first - Math.ceil((first + HOUR - change) / DAY) * DAY;
    const [weekdays, weekend]: [number[], number[]] = [[], []];
    for (let then = latest; then > latest - WEEK; then -= DAY) {
      (isWeekend(then) ? weekend : weekdays).push(average(demand, then + shift, SLOT));
    }
    const [onWeekdays, onWeekend] = [quantile(weekdays, 0.5), quantile(weekend, 0.5)];
    for (let time = first; time <= Math.min(seriesEnd(demand), change + WEEK); time += DAY) {
      errors.push((average(demand, time, SLOT) - (isWeekend(time) ? onWeekend : onWeekdays)) ** 2 || 0);
    }
  }
  return errors;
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
    const errors = listErrors(demand, change, shift);
    const [shifted, unshifted] = [sum(errors), sum(listErrors(demand, change, 0))];
    return unshifted - shifted > Math.max(CLEAR_GAIN.share * unshifted, (CLEAR_GAIN.slots * shifted) / errors.length);
  });
}
