import { gapsIn } from "../../../series/gaps.ts";
import { gaps, type Series, valueAt } from "../../../series/series.ts";
import { DAY, MINUTE, rangeLength, type TimeRange } from "../../../series/time.ts";
import { PRESETS } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import type { QueueDepth, QueueHistory } from "../../demand.ts";
import type { TokenSeries } from "../../token-log.ts";
import { buildQueries, type Queries } from "./preset-queries.ts";
import type { Prometheus } from "./prometheus.ts";
import { dropUnlabelled } from "./scope.ts";
import { findStored } from "./stored-series.ts";

type Reader = Queries & { read(query: string): Promise<Series> };

/** A range of over a day is read only from the series, and in the days, that Prometheus has. */
async function prepare(server: Prometheus, source: PresetSource, range: TimeRange): Promise<Reader> {
  const all = buildQueries(server, source);
  if (rangeLength(range) <= DAY) return { ...all, read: (query) => server.range(query, range) };
  const { selectors, from } = await findStored(server, all.selectors, range);
  const skipped = Math.floor((from - range.from) / MINUTE);
  async function read(query: string): Promise<Series> {
    const series = gaps(range, MINUTE);
    const { values } = await server.range(query, { from: range.from + skipped * MINUTE, to: range.to });
    series.values.set(values, skipped);
    return series;
  }
  return { ...buildQueries(server, source, selectors), read };
}

/** At zero replicas the pods' series vanish. That is no demand, if they were there before and Prometheus was collecting. */
async function fillVanished(server: Prometheus, series: Series): Promise<Series> {
  const vanished = gapsIn(series).filter(({ from }) => from > series.start);
  const [first, last] = [vanished[0], vanished.at(-1)];
  if (!first || !last) return series;
  const heartbeat = await server.range(server.heartbeat, { from: first.from, to: last.to });
  const collecting = (index: number): boolean => !Number.isNaN(valueAt(heartbeat, series.start + index * MINUTE));
  return {
    ...series,
    values: series.values.map((rate, index) => (Number.isNaN(rate) && collecting(index) ? 0 : rate)),
  };
}

export async function presetArrivals(server: Prometheus, source: PresetSource, range: TimeRange): Promise<Series> {
  const { arrivals, unconfined, read } = await prepare(server, source, range);
  const reading = read(arrivals).then((series) => (PRESETS[source.kind].pod ? fillVanished(server, series) : series));
  return dropUnlabelled(server, source, unconfined, range, reading);
}

export async function presetCompletions(
  server: Prometheus,
  source: PresetSource,
  range: TimeRange,
): Promise<Series | undefined> {
  const { completions, read } = await prepare(server, source, range);
  return completions === undefined ? undefined : read(completions);
}

export async function presetTokens(server: Prometheus, source: PresetSource, range: TimeRange): Promise<TokenSeries> {
  const { read, ...queries } = await prepare(server, source, range);
  if (!queries.tokens || !queries.completions) throw new Error(`${source.kind} counts no tokens`);
  const [requests, inFlight, prompt, output] = await Promise.all([
    read(queries.completions),
    read(queries.inFlight),
    read(queries.tokens.prompt),
    read(queries.tokens.output),
  ]);
  return { requests, inFlight, prompt, output };
}

export async function presetQueueHistory(
  server: Prometheus,
  source: PresetSource,
  range: TimeRange,
): Promise<QueueHistory | undefined> {
  const { read, ...queries } = await prepare(server, source, range);
  if (!queries.completions) return undefined;
  const [waiting, inFlight, completions] = await Promise.all([
    read(queries.waiting),
    read(queries.inFlight),
    read(queries.completions),
  ]);
  return { waiting, inFlight, completions };
}

/** Undefined while the server is not scraped. */
export async function presetDepth(server: Prometheus, source: PresetSource): Promise<QueueDepth | undefined> {
  const queries = buildQueries(server, source);
  const [waiting, inFlight] = await Promise.all([server.value(queries.waiting), server.value(queries.inFlight)]);
  return waiting === undefined || inFlight === undefined ? undefined : { waiting, inFlight, delayed: 0 };
}
