// Reads how each pod of a model server served, in at most 13 queries, whose answers do not grow with the fleet.
import { sum } from "../../../series/statistics.ts";
import { MINUTE, rangeLength, type TimeRange } from "../../../series/time.ts";
import { listNames, PRESETS, type PresetMetric } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import { POD_WINDOW, type PodWindow, type ServingHistory } from "../../pod-history.ts";
import { listSpellings, SCRAPER_LABELS } from "./preset-queries.ts";
import { type Prometheus, selector } from "./prometheus.ts";
import { matchNamespaces, matchOwnPods } from "./scope.ts";

/** About this many windows are read. A larger fleet, or a longer range, has them further apart. */
const WINDOWS = 1200;
/** The moments at which the fleet's size is read. */
const MOMENTS = 100;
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
  const answers = await Promise.all(
    Object.values(queries).map((query) => (query ? server.rows(query, range, step) : [])),
  );

  const windows = new Map<string, PodWindow>();
  Object.keys(queries).forEach((field, index) => {
    for (const { labels, values } of answers[index] ?? []) {
      const { instance = "", pod = instance, [modelLabel]: model = "" } = labels;
      for (const [endedAt, value] of values.filter(([, value]) => !Number.isNaN(value))) {
        const key = `${pod} ${instance} ${model} ${endedAt}`;
        if (field === "running") windows.set(key, { pod, instance, model, endedAt, running: value });
        const window = windows.get(key);
        if (window) window[field as keyof typeof queries] = value;
      }
    }
  });
  return { windows: [...windows.values()], copies: copies?.values.at(-1)?.[1] ?? 1 };
}
