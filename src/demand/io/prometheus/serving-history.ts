// Reads how each pod of a model server served, in at most 7 queries, whose answers do not grow with the fleet.
import { sum } from "../../../series/statistics.ts";
import { type Instant, MINUTE, rangeLength, type Seconds, type TimeRange } from "../../../series/time.ts";
import { listNames, PRESETS, type PresetMetric } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import { POD_WINDOW, type PodWindow, type ServingHistory, waitedThroughout } from "../../pod-history.ts";
import { listSpellings, SCRAPER_LABELS } from "./preset-queries.ts";
import { type Prometheus, type Row, selector } from "./prometheus.ts";
import { matchNamespaces, matchOwnPods } from "./scope.ts";

/** About this many windows are read. A larger fleet, or a longer range, has them further apart. */
const WINDOWS = 1200;
/** The moments at which the fleet's size is read. */
const MOMENTS = 100;
/** Only a backlog shows a replica's limit. Where the sample has fewer than this many, the deepest ones are read too. */
const BACKLOGS = 3;
/** Backlogs are looked for this often, and each is read for this long on both sides. */
const BACKLOG_SEARCH = { step: 2 * MINUTE, around: 2 * POD_WINDOW } as const;
const WINDOW = `[${POD_WINDOW}s]`;
/** A pod must have a scrape this near both ends of a window. A bare selector may see it for 5 minutes after its end. */
const EDGE = "[1m]";

type Form = (series: string) => string;
const rate: Form = (counter) => `rate(${counter}${WINDOW})`;
const mean: Form = (gauge) => `avg_over_time(${gauge}${WINDOW})`;
const plain: Form = (gauge) => gauge;

/** An odd number of minutes, so that the samples do not always miss the same part of the hour. */
const spread = (range: TimeRange, samples: number): number =>
  Math.max(POD_WINDOW, (Math.ceil(rangeLength(range) / samples / MINUTE) | 1) * MINUTE);

/** Joins each pod's series, whose label `field` names what they hold. A window without `running` was not whole. */
function toWindows(rows: readonly Row[], modelLabel: string): PodWindow[] {
  const windows = new Map<string, Partial<PodWindow>>();
  for (const { labels, values } of rows) {
    const { field = "", instance = "", pod = instance, [modelLabel]: model = "" } = labels;
    for (const [endedAt, value] of values.filter(([, value]) => !Number.isNaN(value))) {
      const key = `${pod} ${instance} ${model} ${endedAt}`;
      windows.set(key, Object.assign(windows.get(key) ?? { pod, instance, model, endedAt }, { [field]: value }));
    }
  }
  return [...windows.values()].filter((window): window is PodWindow => window.running !== undefined);
}

/** The times around the deepest backlogs, none of which overlap. */
function chooseBacklogs(depths: Row["values"]): TimeRange[] {
  const { around } = BACKLOG_SEARCH;
  const chosen: Instant[] = [];
  for (const [at] of depths.toSorted((a, b) => b[1] - a[1])) {
    if (chosen.length < BACKLOGS && chosen.every((other) => Math.abs(other - at) > 3 * around)) chosen.push(at);
  }
  return chosen.map((at) => ({ from: at - around, to: at + around }));
}

/** Undefined for a source that has no metrics of single pods. */
export async function readServing(
  server: Prometheus,
  source: PresetSource,
  range: TimeRange,
): Promise<ServingHistory | undefined> {
  const { pod: metrics, anchor, completed, inFlight, tokens } = PRESETS[source.kind];
  if (!metrics || !completed) return undefined;
  const { modelLabel = "model", waiting, running, kvUsage, tokenTime, firstTokenTime } = metrics;
  const scope = [...matchOwnPods(server, source), ...matchNamespaces(server, source)];
  const pod = `pod, instance, ${modelLabel}`;

  const select = (metric: PresetMetric, form: Form, suffix = ""): string =>
    listNames(metric)
      .flatMap((name) => listSpellings(name + suffix, metric.isCounter && !suffix))
      .map((name) => form(selector(name, source.labels, ...scope, ...(metric.where ? [metric.where] : []))))
      .join(" or ");
  // Where a pod is scraped twice, its second copy of a window replaces the first.
  const total = (metric: PresetMetric, form: Form, suffix?: string): string =>
    `sum by (${pod}, ${SCRAPER_LABELS}) (${select(metric, form, suffix)})${metric.times ? ` * ${metric.times}` : ""}`;
  const average = (histogram: PresetMetric): string =>
    `${total(histogram, rate, "_sum")} / ${total(histogram, rate, "_count")}`;
  const busy = inFlight.map((metric) => total(metric, metric.isCounter ? rate : mean)).join(" + ");
  const throughout = total(
    anchor,
    (gauge) => `(count_over_time(${gauge}${EDGE}) and count_over_time(${gauge}${EDGE} offset ${POD_WINDOW}s))`,
  );

  const scrapes = `count by (${pod}) (count by (${pod}, ${SCRAPER_LABELS}) (${select(anchor, plain)}))`;
  const momentStep = spread(range, MOMENTS);
  const [sizes, [copies]] = await Promise.all([
    server.rows(`count(${scrapes})`, range, momentStep),
    server.rows(`min(${scrapes})`, range, momentStep),
  ]);
  const podTime = momentStep * sum(sizes[0]?.values.map(([, pods]) => pods) ?? []);
  const step = spread(range, WINDOWS / Math.max(1, podTime / rangeLength(range)));

  const queries = {
    running: `(${busy}) and ${throughout}`,
    completions: total(completed, rate),
    runningVariance: running && total(running, (gauge) => `stdvar_over_time(${gauge}${WINDOW})`),
    runningAtEnd: running && total(running, plain),
    promptRate: tokens && total(tokens.prompt, rate),
    outputRate: tokens && total(tokens.output, rate),
    waiting: total(waiting, mean),
    leastWaiting: total(waiting, (gauge) => `min_over_time(${gauge}${WINDOW})`),
    kvUsage: kvUsage && `avg by (${pod}) (${select(kvUsage, mean)})`,
    tokenTime: tokenTime && average(tokenTime),
    firstTokenTime: firstTokenTime && average(firstTokenTime),
  };
  const everything = Object.entries(queries)
    .flatMap(([field, query]) => (query ? `label_replace(${query}, "field", "${field}", "", "")` : []))
    .join(" or ");
  const read = async (part: TimeRange, every: Seconds): Promise<PodWindow[]> =>
    toWindows(await server.rows(everything, part, every), modelLabel);

  const windows = await read(range, step);
  const isLacking = windows.filter(waitedThroughout).length < BACKLOGS;
  const [deepest] = isLacking ? await server.rows(`max(${queries.leastWaiting}) >= 1`, range, BACKLOG_SEARCH.step) : [];
  const found = await Promise.all(chooseBacklogs(deepest?.values ?? []).map((part) => read(part, POD_WINDOW)));
  const backlogs = found.flat().filter((window) => waitedThroughout(window) && window.endedAt <= range.to);
  return { windows, backlogs, copies: copies?.values.at(-1)?.[1] ?? 1 };
}
