import { gapsIn } from "../../../series/gaps.ts";
import { type Series, valueAt } from "../../../series/series.ts";
import { MINUTE, type TimeRange } from "../../../series/time.ts";
import { PRESETS } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import type { QueueDepth, QueueHistory } from "../../demand.ts";
import type { TokenSeries } from "../../token-log.ts";
import { buildQueries } from "./preset-queries.ts";
import type { Prometheus } from "./prometheus.ts";
import { dropUnlabelled } from "./scope.ts";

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

export function presetArrivals(server: Prometheus, source: PresetSource, range: TimeRange): Promise<Series> {
  const { arrivals, unconfined } = buildQueries(server, source);
  const reading = server
    .range(arrivals, range)
    .then((series) => (PRESETS[source.kind].pod ? fillVanished(server, series) : series));
  return dropUnlabelled(server, source, unconfined, range, reading);
}

export async function presetCompletions(
  server: Prometheus,
  source: PresetSource,
  range: TimeRange,
): Promise<Series | undefined> {
  const { completions } = buildQueries(server, source);
  return completions === undefined ? undefined : server.range(completions, range);
}

export async function presetTokens(server: Prometheus, source: PresetSource, range: TimeRange): Promise<TokenSeries> {
  const queries = buildQueries(server, source);
  if (!queries.tokens || !queries.completions) throw new Error(`${source.kind} counts no tokens`);
  const read = (query: string): Promise<Series> => server.range(query, range);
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
  const queries = buildQueries(server, source);
  if (!queries.completions) return undefined;
  const read = (query: string): Promise<Series> => server.range(query, range);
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
