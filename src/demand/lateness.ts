// The share of requests that were really late, as far as recorded means can bound it.
import { sum } from "../series/statistics.ts";
import { MINUTE, type Seconds } from "../series/time.ts";
import type { LateShare, QueueHistory } from "./demand.ts";

/**
 * A mean hides its spread. Requests count as surely late where their mean is the `low` multiple of a limit, and as
 * possibly late where it is the `high` one. Waits spread far more than the time between tokens does.
 */
export const MARGINS = { low: { wait: 2, tokenTime: 1.1 }, high: { wait: 1 / 3, tokenTime: 0.9 } } as const;

/** By Little's law, a minute's wait is the messages that wait over the rate at which they are finished. */
export function boundQueueLateness({ waiting, completions }: QueueHistory, maxWait: Seconds): LateShare | undefined {
  const minutes = Array.from(completions.values, (rate, index) => ({
    rate,
    depth: waiting.values[index] ?? Number.NaN,
  }));
  const known = minutes.filter(({ rate, depth }) => rate >= 0 && depth >= 0);
  const total = sum(known.map(({ rate }) => rate));
  const shareAbove = (limit: Seconds): number => {
    let [late, owed] = [0, 0];
    for (const { rate, depth } of known) {
      // A backlog that has waited too long stays late, although new replicas then clear it at once.
      if (depth > rate * limit) owed = Math.max(owed, depth / MINUTE + rate);
      late += Math.min(owed, rate);
      owed -= Math.min(owed, rate);
    }
    return late / total;
  };
  return total > 0
    ? { low: shareAbove(MARGINS.low.wait * maxWait), high: shareAbove(MARGINS.high.wait * maxWait) }
    : undefined;
}
