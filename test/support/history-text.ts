import { parseHistory } from "../../src/history/history.ts";
import { fromIsoTime, isoTime } from "../../src/series/time.ts";

export const START = fromIsoTime("2026-03-02T09:00:00Z");

/** A clean file with one row for each value, or for each `[seconds after START, value]`. */
export function historyText(values, { step = 60, header = "timestamp,value" } = {}) {
  const rows = values.map((value, i) => (Array.isArray(value) ? value : [i * step, value]));
  return [header, ...rows.map(([offset, value]) => `${isoTime(START + offset)},${value}`)].join("\n");
}

/** What was read, with `counts` as the arrivals in each bucket and null for a gap. */
export function read(text, options = {}) {
  const { series, ...rest } = parseHistory(text, { timezone: "UTC", ...options });
  const counts = Array.from(series.values, (rate) => (Number.isNaN(rate) ? null : +(rate * series.step).toFixed(6)));
  return { ...rest, start: isoTime(series.start), step: series.step, counts };
}
