import { occurrencesIn } from "../../series/recurrence.ts";
import { DAY, type Instant } from "../../series/time.ts";
import type { CronTrigger } from "../../target/triggers/trigger.ts";

/** Far enough for a yearly schedule. */
const LOOK_AHEAD_DAYS = [1, 8, 367];

function nextAfter(cron: string, timezone: string, time: Instant): Instant {
  for (const days of LOOK_AHEAD_DAYS) {
    const [next] = occurrencesIn({ cron, timezone, duration: 1 }, { from: time + 1, to: time + days * DAY });
    if (next) return next.from;
  }
  return Number.POSITIVE_INFINITY;
}

/** The replicas that a cron trigger asks for at `time`, and until when. KEDA takes it as open if it ends before it next starts. */
export function cronAt(
  { start, end, timezone, replicas }: CronTrigger,
  time: Instant,
): { replicas: number; until: Instant } {
  const [starts, ends] = [nextAfter(start, timezone, time), nextAfter(end, timezone, time)];
  return { replicas: ends <= starts && Number.isFinite(ends) ? replicas : 0, until: Math.min(starts, ends) };
}
