import { localDateTime } from "../series/calendar.ts";
import { formatDuration } from "../series/duration.ts";
import { rangeLength, type TimeRange } from "../series/time.ts";

/** Whole from 100 up, and three digits below. */
export function formatNumber(value: number): string {
  return value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

export function formatMoney(dollars: number): string {
  const digits = dollars >= 100 ? 0 : 2;
  return `$${dollars.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

/** Two digits, or a dash for NaN. A share is never rounded to none or all. */
export function formatShare(share: number): string {
  if (Number.isNaN(share)) return "-";
  if (share > 0 && share < 0.0001) return "<0.01%";
  if (share >= 0.995 && share < 1) return ">99%";
  return `${(share * 100).toLocaleString("en-US", share >= 1 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 2 })}%`;
}

/** The share that was not late, rounded down so that a miss never reads as a hit. */
export function formatInTime(lateShare: number): string {
  return `${Math.floor((1 - lateShare) * 10_000 + 1e-6) / 100}%`;
}

/** As in `16.7ms`. */
export const formatTokenTime = (time: number): string => `${Number((1000 * time).toPrecision(4))}ms`;

export function formatRange(range: TimeRange, timezone: string): string {
  const [from, to] = [range.from, range.to].map((time) => localDateTime(time, timezone));
  return `${from} to ${to} ${timezone} (${formatDuration(rangeLength(range))})`;
}

/** As in `a, b and c`. */
export function formatList(items: readonly string[]): string {
  return new Intl.ListFormat("en-GB").format(items);
}

export const counted = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export const signed = (value: number, format: (size: number) => string): string =>
  (value < 0 ? "-" : "") + format(Math.abs(value));
