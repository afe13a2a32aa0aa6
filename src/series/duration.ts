import { DAY, HOUR, MINUTE, type Seconds } from "./time.ts";

const UNITS: ReadonlyMap<string, Seconds> = new Map([
  ["d", DAY],
  ["h", HOUR],
  ["m", MINUTE],
  ["s", 1],
  ["ms", 0.001],
]);
/** Sticky, or a long run of digits would be searched again from each of them. */
const TERM = /(\d+(?:\.\d+)?)(ms|[dhms]) ?/gy;

/** Reads `90s`, `1.5h` or `4m10s`. A number with no unit could mean anything, so only `0` may omit it. */
export function parseDuration(text: string): Seconds | undefined {
  if (text === "0") return 0;
  if (text === "" || text.replace(TERM, "") !== "") return undefined;
  const terms = [...text.matchAll(TERM)];
  return terms.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNITS.get(unit ?? "") ?? 0), 0);
}

/** The two largest units, as in `4m 10s`. `parseDuration` reads the result. */
export function formatDuration(duration: Seconds): string {
  if (Number.isNaN(duration)) return "-";
  if (duration < MINUTE) return `${Number(duration.toPrecision(3))}s`;
  const whole = Math.round(duration);
  const parts: [number, string][] = [
    [Math.floor(whole / DAY), "d"],
    [Math.floor((whole % DAY) / HOUR), "h"],
    [Math.floor((whole % HOUR) / MINUTE), "m"],
    [whole % MINUTE, "s"],
  ];
  const first = parts.findIndex(([amount]) => amount > 0);
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(""))
    .join(" ");
}
