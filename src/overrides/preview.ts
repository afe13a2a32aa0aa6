// What a new override will do, so that its author sees a mistake at once.
import { findRecurrence, listOccurrences, type Override } from "../floor/override.ts";
import { mixesDayFields } from "../series/recurrence.ts";
import { sum } from "../series/statistics.ts";
import { alignDown, DAY, HOUR, type Instant, rangeLength, type Seconds, type TimeRange } from "../series/time.ts";
import type { TargetOutlook } from "./outlook.ts";

const STARTS_SHOWN = 5;

export interface Schedule {
  next: Instant[];
  count: number;
  hours: number;
  replicaHours: number | undefined;
}

/** The replicas that a factor asks for in each step of `periods`. Past the plan's end, it uses the same time of day. */
function scaleForecast(
  factor: number,
  periods: readonly TimeRange[],
  { status, plan }: TargetOutlook,
): { replicas: number; length: Seconds }[] | undefined {
  const { throughputInTime: throughput = status.throughput, buffer = 0 } = status;
  if (!throughput || !plan?.usual) return undefined;
  const { start, step, usual } = plan;
  const daily = new Map<Seconds, number>();
  usual.forEach((rate, i) => {
    const timeOfDay = (start + i * step) % DAY;
    daily.set(timeOfDay, Math.max(rate, daily.get(timeOfDay) ?? 0));
  });
  const slots = [];
  for (const { from, to } of periods) {
    for (let at = alignDown(from, step); at < to; at += step) {
      const rate = usual[(at - start) / step] ?? daily.get(at % DAY) ?? 0;
      const replicas = Math.ceil((factor * rate) / throughput) + buffer;
      slots.push({ replicas, length: Math.min(to, at + step) - Math.max(from, at) });
    }
  }
  return slots;
}

/** `outlooks` are of the targets that a factor bears on. */
export function previewOverride(
  override: Override,
  outlooks: readonly TargetOutlook[],
  now: Instant,
): { schedule: Schedule | undefined; warnings: string[] } {
  const occurrences = listOccurrences([override], { from: now, to: override.to }, 0);
  // Occurrences may overlap, and no time is counted twice.
  const periods = occurrences.map(({ from, to }, i) => ({ from: Math.max(from, occurrences[i - 1]?.to ?? now), to }));
  const hours = sum(periods.map(rangeLength)) / HOUR;
  const warnings: string[] = [];
  let replicaHours = override.kind === "hold" ? override.replicas * hours : undefined;
  for (const outlook of outlooks) {
    const { target, ceiling } = outlook.status;
    const slots = override.kind === "scale" && scaleForecast(override.factor, periods, outlook);
    if (!slots || ceiling === undefined) continue;
    const asked = sum(slots.map(({ replicas, length }) => Math.min(ceiling, replicas) * length));
    replicaHours = (replicaHours ?? 0) + asked / HOUR;
    const needed = slots.reduce((most, { replicas }) => Math.max(most, replicas), 0);
    if (needed <= ceiling) continue;
    warnings.push(
      `${override.factor} times the usual demand needs about ${needed} replicas, but the floor of ${target} stops at ${ceiling}. ` +
        "Raise maxReplicaCount (and max-floor, if it is set)",
    );
  }
  const recurrence = findRecurrence(override);
  if (recurrence && mixesDayFields(recurrence)) {
    warnings.push(
      `"${recurrence.cron}" occurs on each day that matches either its day of the month or its day of the week. ` +
        'To require both, put + before the day of the week. "0 9 LW * *" is the last weekday of each month',
    );
  }
  const next = occurrences.slice(0, STARTS_SHOWN).map(({ from }) => from);
  return { schedule: recurrence && { next, count: occurrences.length, hours, replicaHours }, warnings };
}
