import { sum } from "../../../series/statistics.ts";
import { MINUTE, rangeLength, type Seconds, type TimeRange } from "../../../series/time.ts";
import { listNames, PRESETS, type PresetMetric } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import type { LatencyLimits } from "../../../target/settings.ts";
import type { LateShare } from "../../demand.ts";
import { MARGINS } from "../../lateness.ts";
import { listSpellings } from "./preset-queries.ts";
import { type Prometheus, selector } from "./prometheus.ts";
import { matchNamespaces, matchOwnPods } from "./scope.ts";

/** Short enough for a burst to show in a mean, and long enough for three scrapes. */
const WINDOW: Seconds = 3 * MINUTE;
/** A range of over three days has its windows further apart. */
const MAX_WINDOWS = 1500;
/** Each step of a query visits every pod of its whole range, so short ranges are cheaper where pods come and go. */
const STEPS_A_QUERY = 500;

/** From each pod's mean time to the first token, and between tokens. Undefined where the first is not recorded. */
export async function readLateShare(
  server: Prometheus,
  source: PresetSource,
  range: TimeRange,
  { maxWait, maxTokenTime }: LatencyLimits,
): Promise<LateShare | undefined> {
  const { firstTokenTime, tokenTime } = PRESETS[source.kind].pod ?? {};
  if (!firstTokenTime) return undefined;
  const scope = [...matchOwnPods(server, source), ...matchNamespaces(server, source)];
  const rate = (histogram: PresetMetric, part: string): string =>
    `sum by (pod, instance) (${listNames(histogram)
      .flatMap((name) => listSpellings(`${name}_${part}`, false))
      .map((name) => `rate(${selector(name, source.labels, ...scope)}[${WINDOW}s])`)
      .join(" or ")})`;
  const above = (histogram: PresetMetric, limit: Seconds): string =>
    `${rate(histogram, "sum")} / ${rate(histogram, "count")} > ${limit}`;
  const step = Math.max(WINDOW, (Math.ceil(rangeLength(range) / MAX_WINDOWS / MINUTE) | 1) * MINUTE);
  const count = async (filter = ""): Promise<number> => {
    const query = `sum(${rate(firstTokenTime, "count")}${filter})`;
    const rows = [];
    for (let from = range.from; from < range.to; from += STEPS_A_QUERY * step) {
      const to = Math.min(range.to, from + (STEPS_A_QUERY - 1) * step);
      rows.push(...(await server.rows(query, { from, to }, step)));
    }
    return sum(rows.flatMap(({ values }) => values.map(([, value]) => value || 0)));
  };
  const countLate = (margin: (typeof MARGINS)[keyof LateShare]): Promise<number> => {
    const slow = tokenTime && maxTokenTime ? ` or ${above(tokenTime, margin.tokenTime * maxTokenTime)}` : "";
    return count(` and (${above(firstTokenTime, margin.wait * maxWait)}${slow})`);
  };
  const [all, low, high] = await Promise.all([count(), countLate(MARGINS.low), countLate(MARGINS.high)]);
  return all > 0 ? { low: low / all, high: high / all } : undefined;
}
