// What a new override will do, so that its author sees a mistake at once.
import { findRecurrence, listOccurrences, type Override } from "../floor/override.ts";
import { mixesDayFields } from "../series/recurrence.ts";
import { sum } from "../series/statistics.ts";
import {
  alignDown,
  DAY,
  HOUR,
  type Instant,
  MINUTE,
  rangeLength,
  type Seconds,
  type TimeRange,
} from "../series/time.ts";
import type { TargetOutlook } from "./outlook.ts";

const STARTS_SHOWN = 5;
const SLOT: Seconds = 5 * MINUTE;

export interface Schedule {
  next: Instant[];
  count: number;
  hours: number;
  replicaHours: number | undefined;
}

/** The replicas that a factor asks for in each slot of `periods`. Past the forecast's end, it uses the same time of day. */
function scaleForecast(
  factor: number,
  periods: readonly TimeRange[],
  { status, forecast }: TargetOutlook,
): { replicas: number; length: Seconds }[] | undefined {
  const { throughputInTime: throughput = status.throughput, buffer = 0 } = status;
  if (!throughput || forecast.length === 0) return undefined;
  const medians = new Map(forecast.map(({ at, p50 }) => [at, p50]));
  const daily = new Map<Seconds, number>();
  for (const { at, p50 } of forecast) daily.set(at % DAY, Math.max(p50, daily.get(at % DAY) ?? 0));
  const slots = [];
  for (const { from, to } of periods) {
    for (let at = alignDown(from, SLOT); at < to; at += SLOT) {
      const replicas = Math.ceil((factor * (medians.get(at) ?? daily.get(at % DAY) ?? 0)) / throughput) + buffer;
      slots.push({ replicas, length: Math.min(to, at + SLOT) - Math.max(from, at) });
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
