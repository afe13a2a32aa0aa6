import { readFleet } from "../../fleet/fleet.ts";
import { offeredLoad } from "../../floor/load.ts";
import { SATURDAY } from "../../forecast/history.ts";
import { toWeekday, wallTime } from "../../series/calendar.ts";
import { valueAt } from "../../series/series.ts";
import { highest, quantile } from "../../series/statistics.ts";
import { DAY, HOUR, MINUTE, rangeLength, type Seconds, WEEK } from "../../series/time.ts";
import { countUsableReplicas } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { CronTrigger } from "../../target/triggers/trigger.ts";
import type { Period } from "../policy.ts";
import { highestAhead, replicasFor } from "./baselines.ts";
import { withScaling } from "./tuning.ts";

/** A schedule is kept to what a person would maintain: 15-minute windows, 5 levels and 12 triggers. */
export const CRON_WINDOW: Seconds = 15 * MINUTE;
const LEVELS = 5;
export const MAX_CRON_TRIGGERS = 12;
/** The sizes of schedule to try, as multiples of the usual demand. */
const SIZES = [0.75, 1, 1.25];
const MINUTES_A_WEEK = WEEK / MINUTE;

/**
 * For each minute from Monday 00:00, the median across days of the highest load in its window. With a week of history
 * or more, weekends have their own medians.
 */
function usualWeek({ history, range }: Period, settings: Settings): Float64Array {
  const findWindow = (weekday: number, timeOfDay: Seconds): number =>
    Math.floor((timeOfDay + (rangeLength(range) >= WEEK && weekday >= SATURDAY ? DAY : 0)) / CRON_WINDOW);
  const load = offeredLoad(history, settings);
  const seen = new Map<number, number[]>();
  let previous: number | undefined;
  for (let time = range.from; time < range.to; time += Math.min(MINUTE, history.step)) {
    const rate = valueAt(load, time);
    if (Number.isNaN(rate)) continue;
    const wall = wallTime(time, settings.timezone);
    const day = Math.floor(wall / DAY);
    const window = findWindow(toWeekday(day), wall - day * DAY);
    const peaks = seen.get(window) ?? [];
    peaks.push(Math.max(rate, window === previous ? (peaks.pop() ?? 0) : 0));
    seen.set(window, peaks);
    previous = window;
  }
  const usual = new Map(
    [...seen].map(([window, peaks]) => [window, quantile(peaks, 0.5) / readFleet(settings).throughput]),
  );
  return new Float64Array(MINUTES_A_WEEK).map(
    (_, minute) => usual.get(findWindow(Math.floor((minute * MINUTE) / DAY), (minute * MINUTE) % DAY)) ?? 0,
  );
}

/** The times at which a cron expression fires. */
interface Times {
  minute: number;
  hours: number[];
  /** 0 is Sunday, as in cron. */
  days: number[];
}

interface Layer {
  level: number;
  start: Times;
  end: Times;
  minutes: number;
}

function timesAt(minuteOfWeek: number): Times {
  const time = minuteOfWeek * MINUTE;
  const day = (Math.floor(time / DAY) + 1) % 7;
  return { minute: (time % HOUR) / MINUTE, hours: [Math.floor((time % DAY) / HOUR)], days: [day] };
}

/** The spans of the week at each level above the lowest. They may overlap, since the HPA obeys its highest trigger. */
function findLayers(levels: Float64Array): Layer[] {
  const least = Math.min(...levels);
  const origin = levels.indexOf(least);
  const layers: Layer[] = [];
  const open: { level: number; from: number }[] = [];
  for (let minute = origin; minute <= origin + MINUTES_A_WEEK; minute++) {
    const level = levels[minute % MINUTES_A_WEEK] ?? least;
    let from = minute;
    for (let top = open.at(-1); top && top.level > level; top = open.at(-1)) {
      layers.push({ level: top.level, start: timesAt(top.from), end: timesAt(minute), minutes: minute - top.from });
      from = top.from;
      open.pop();
    }
    if (level > (open.at(-1)?.level ?? least)) open.push({ level, from });
  }
  return layers;
}

/** Joins the layers that differ only in `field`. */
function joined(layers: readonly Layer[], field: "days" | "hours"): Layer[] {
  const union = (a: Times, b: Times): Times => ({
    ...a,
    [field]: [...new Set([...a[field], ...b[field]])].sort((x, y) => x - y),
  });
  const groups = new Map<string, Layer>();
  for (const layer of layers) {
    const key = JSON.stringify([layer.level, { ...layer.start, [field]: 0 }, { ...layer.end, [field]: 0 }]);
    const { start, end, minutes } = groups.get(key) ?? { ...layer, minutes: 0 };
    const both = { start: union(start, layer.start), end: union(end, layer.end), minutes: minutes + layer.minutes };
    groups.set(key, { ...layer, ...both });
  }
  return [...groups.values()];
}

function formatCron({ minute, hours, days }: Times): string {
  const list = (values: readonly number[], all: number): string => (values.length === all ? "*" : values.join());
  return `${minute} ${list(hours, DAY / HOUR)} * * ${list(days, 7)}`;
}

/** `settings` with more cron triggers, and a minimum that holds whatever is wanted all week. */
export type Schedule = (settings: Settings) => Settings;

/** A weekly schedule fitted to `training`, in several sizes. Each window opens a cold start early. */
export function cronSchedules(training: Period, settings: Settings): Schedule[] {
  const { coldStart, warmUp, scaling, timezone } = settings;
  const week = usualWeek(training, settings);
  const top = highest(week);
  // A formula hides every trigger that it does not name.
  if (top === 0 || scaling.formula) return [];
  const twice = Float64Array.from([...week, ...week], (load) => Math.round((load / top) * LEVELS));
  const levels = highestAhead(twice, coldStart + warmUp + scaling.pollingInterval).subarray(0, MINUTES_A_WEEK);

  return SIZES.map((size) => {
    const replicas = levels.map((level) =>
      Math.min(countUsableReplicas(scaling), replicasFor((level / LEVELS) * top * size)),
    );
    const triggers = joined(joined(findLayers(replicas), "days"), "hours")
      .sort((a, b) => b.level * b.minutes - a.level * a.minutes)
      .slice(0, MAX_CRON_TRIGGERS)
      .map(
        ({ level, start, end }, index): CronTrigger => ({
          label: `schedule-${index + 1}`,
          type: "cron",
          signal: "cron",
          start: formatCron(start),
          end: formatCron(end),
          timezone,
          replicas: level,
        }),
      );
    const base = Math.min(...replicas);
    return (before) =>
      withScaling(
        { ...before, base: Math.max(before.base, base) },
        { triggers: [...before.scaling.triggers, ...triggers] },
      );
  });
}

/** The cron triggers that a schedule added to those `configured`. */
export function addedCronTriggers(configured: Settings, { scaling }: Settings): CronTrigger[] {
  return scaling.triggers.slice(configured.scaling.triggers.length).filter((trigger) => trigger.signal === "cron");
}
