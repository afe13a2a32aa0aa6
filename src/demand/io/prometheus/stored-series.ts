// Each operator of a query costs Prometheus time at every step, even with no series. So a long read first asks what is there.
import { alignDown, DAY, type Instant, MINUTE, type TimeRange } from "../../../series/time.ts";
import type { Prometheus } from "./prometheus.ts";

export interface Stored {
  /** Those that match a series. */
  selectors: ReadonlySet<string>;
  /** None matches a series before this time. */
  from: Instant;
}

/** In two queries, however long the range is. */
export async function findStored(server: Prometheus, selectors: readonly string[], range: TimeRange): Promise<Stored> {
  const query = selectors
    .map((selector, index) => `label_replace(count(count_over_time(${selector}[1d])), "index", "${index}", "", "")`)
    .join(" or ");
  // A query frontend rounds a range down to whole steps, so the last day is asked for by itself.
  const answers = await Promise.all([
    server.rows(query, { from: alignDown(range.from, DAY), to: alignDown(range.to, DAY) }, DAY),
    server.rows(query, { from: range.to, to: range.to }, MINUTE),
  ]);
  const rows = answers.flat();
  const starts = rows.flatMap(({ values }) => values.map(([at]) => at - DAY));
  return {
    selectors: new Set(rows.flatMap(({ labels }) => selectors[Number(labels.index)] ?? [])),
    from: Math.max(range.from, Math.min(range.to, ...starts)),
  };
}
