import type { Plan } from "../floor/plan/plan.ts";
import { HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";

/** How far ahead shortfalls are announced: time to find other capacity, while the forecast is still reliable. */
export const SHORTFALL_NOTICE: Seconds = 3 * HOUR;
const CHECK_STEP: Seconds = 5 * MINUTE;

export interface Need {
  at: Instant;
  needed: number;
  available: number;
}

/** A period in which more replicas are expected to be needed than can be had. The counts are its worst. */
export interface Shortfall extends TimeRange {
  needed: number;
  missing: number;
}

/** The times, from now, at which needs are checked. */
export function timesToCheck(now: Instant): Instant[] {
  return Array.from({ length: SHORTFALL_NOTICE / CHECK_STEP }, (_, i) => now + i * CHECK_STEP);
}

/** The replicas that the median forecast needs at each of the `timesToCheck`, with the number that is `available`. */
export function forecastNeeds(plan: Plan, throughput: number, available: number, now: Instant): Need[] {
  return timesToCheck(now).map((at) => {
    const [first = 0, last = 0] = [at, at + CHECK_STEP - 1].map((time) => Math.floor((time - plan.start) / plan.step));
    const rate = Math.max(0, ...plan.p50.slice(Math.max(0, first), last + 1));
    return { at, needed: Math.round(rate / throughput), available };
  });
}

export function firstShortfall(needs: readonly Need[]): Shortfall | undefined {
  let found: Shortfall | undefined;
  for (const { at, needed, available } of needs) {
    if (needed <= available && found) break;
    if (needed <= available) continue;
    const worst = found && found.missing >= needed - available ? found : { needed, missing: needed - available };
    found = { ...worst, from: found?.from ?? at, to: at + CHECK_STEP };
  }
  return found;
}
