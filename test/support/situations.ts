// Histories written as a rule, and the floors that a replay sets on them. Demand is in replicas' worth.

import { replay } from "../../src/backtest/replay.ts";
import { fromWallTime, toWeekday, wallTime } from "../../src/series/calendar.ts";
import { DAY, fromIsoTime, HOUR, MINUTE } from "../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../src/target/settings.ts";
import { seededRandom } from "./random.ts";
import { queueScaling } from "./scaling.ts";

/** A Monday. */
const FIRST_DAY = "2026-02-02";

/** Replicas that work on ten messages at once, with KEDA's threshold to match. */
const settingsOf = (settings = {}) => ({
  ...DEFAULT_SETTINGS,
  throughput: 1,
  serviceTime: 10,
  scaling: queueScaling({ queueLength: 10 }),
  ...settings,
});

export const morningPeak = ({ hour }) => (hour >= 9 && hour < 10 ? 20 : 0);

/** `rule` is given the local `day` since the first, its `weekday` (0 is Monday) and the `hour` with its fraction. */
export function situation(rule, { firstDay = FIRST_DAY, days = 30, step = 5 * MINUTE, noise = 0.05, ...rest } = {}) {
  const settings = settingsOf(rest);
  const origin = fromIsoTime(`${firstDay}T00:00:00Z`);
  const at = (day: number, clock = "00:00") =>
    fromWallTime(
      origin + day * DAY + Number(clock.slice(0, 2)) * HOUR + Number(clock.slice(3)) * MINUTE,
      settings.timezone,
    );
  const random = seededRandom(1);
  const values = Float64Array.from({ length: (days * DAY) / step }, (_, index) => {
    const wall = wallTime(at(0) + index * step, settings.timezone);
    const [day, hour] = [Math.floor((wall - origin) / DAY), (wall % DAY) / HOUR];
    return rule({ day, hour, weekday: toWeekday(Math.floor(wall / DAY)), random }) * (1 + noise * (2 * random() - 1));
  });
  const history = { start: at(0), step, values };

  /** The floors of `day` from one local time to another. */
  function replayed(day: number, from = "08:00", to = "11:00") {
    const range = { from: at(day, from), to: at(day, to) };
    const decisions = [];
    const onDecision = (_, decision) => decisions.push(decision);
    const [floors] = replay({ history, range, settings, lateCosts: [settings.lateCost], onDecision });
    const minuteOf = (clock: string) => (at(day, clock) - range.from) / MINUTE;
    return {
      floors,
      at: (clock: string) => floors[minuteOf(clock)],
      why: (clock: string) => decisions[minuteOf(clock)],
      most: Math.max(...floors),
      hours: floors.reduce((sum, floor) => sum + floor, 0) / 60,
    };
  }
  return { history, settings, at, replayed };
}
