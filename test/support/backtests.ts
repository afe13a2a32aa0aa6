import { runBacktest } from "../../src/backtest/backtest.ts";
import { generateDemand, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { DAY, fromIsoTime, isoTime } from "../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../src/target/settings.ts";
import { queueScaling } from "./scaling.ts";

/** A Monday. */
export const START = fromIsoTime("2026-03-02T00:00:00Z");

/** Replicas that take one message at a time, ten seconds each, with KEDA's threshold to match. */
export const settingsOf = (settings = {}, scaling = {}) => ({
  ...DEFAULT_SETTINGS,
  throughput: 0.1,
  ...settings,
  scaling: queueScaling({ queueLength: 1, ...scaling }),
});

export const historyOf = (shape, days) => generateDemand(shape, { from: START, to: START + days * DAY }, 0.1, 1);

/** As a history file, in whole arrivals a bucket. */
export function csvOf({ start, step, values }) {
  const rows = Array.from(values, (rate, index) => `${isoTime(start + index * step)},${Math.round(rate * step)}`);
  return ["timestamp,value", ...rows].join("\n");
}

let batch: ReturnType<typeof runBacktest> | undefined;

/** One scored day of a batch that KEDA alone is always late for. It is run once, so leave it unchanged. */
export function batchBacktest() {
  batch ??= runBacktest(historyOf(scheduledBatch, 9), settingsOf(), { from: START + 8 * DAY });
  return batch;
}
