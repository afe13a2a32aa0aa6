// Reads how each pod of a model server served, in at most 11 queries, whose answers do not grow with the fleet.
import { sum } from "../../../series/statistics.ts";
import { MINUTE, rangeLength, type TimeRange } from "../../../series/time.ts";
import { listNames, PRESETS, type PresetMetric } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import { POD_WINDOW, type PodWindow, type ServingHistory } from "../../pod-history.ts";
import { listSpellings } from "./preset-queries.ts";
import { type Prometheus, type Row, selector } from "./prometheus.ts";
import { matchNamespaces, matchOwnPods } from "./scope.ts";

/** About this many windows are read. A larger fleet, or a longer range, has them further apart. */
const WINDOWS = 3000;
/** The moments at which the fleet's size and balance are read. */
const MOMENTS = 100;
const WINDOW = `[${POD_WINDOW}s]`;

type Form = (series: string) => string;
const rate: Form = (counter) => `rate(${counter}${WINDOW})`;
const mean: Form = (gauge) => `avg_over_time(${gauge}${WINDOW})`;
const plain: Form = (gauge) => gauge;

/** An odd number of minutes, so that the samples do not always miss the same part of the hour. */
const spread = (range: TimeRange, samples: number): number =>
  Math.max(POD_WINDOW, (Math.ceil(rangeLength(range) / samples / MINUTE) | 1) * MINUTE);

const listValues = (rows: readonly Row[]): number[] => rows.flatMap(({ values }) => values.map(([, value]) => value));

/** Undefined for a source that has no metrics of single pods. */
export async function readServing(
  server: Prometheus,
  source: PresetSource,
  range: TimeRange,
): Promise<ServingHistory | undefined> {
  const { pod: metrics, anchor, completed, inFlight, tokens } = PRESETS[source.kind];
  if (!metrics || !completed) return undefined;
  const { modelLabel = "model", parts = [], waiting, running, kvUsage, tokenTime, firstTokenTime } = metrics;
  const scope = [...matchOwnPods(server, source), ...matchNamespaces(server, source)];
  const pod = `pod, instance, ${modelLabel}`;
  const part = [pod, ...parts].join(", ");

  const select = (metric: PresetMetric, form: Form, suffix = ""): string =>
    listNames(metric)
      .flatMap((name) => (suffix ? [name + suffix] : listSpellings(name, metric.isCounter)))
      .flatMap((name) => [...new Set([name, name.replace(":", "_")])])
      .map((name) => form(selector(name, source.labels, ...scope, ...(metric.where ? [metric.where] : []))))
      .join(" or ");
  // A pod's own parts add up. Series that differ in any other label are copies of each other.
  const total = (metric: PresetMetric, form: Form, suffix?: string): string =>
    `sum by (${pod}) (max by (${part}) (${select(metric, form, suffix)}))${metric.times ? ` * ${metric.times}` : ""}`;
  const average = (histogram: PresetMetric): string =>
    `${total(histogram, rate, "_sum")} / ${total(histogram, rate, "_count")}`;
  const busy = inFlight.map((metric) => total(metric, metric.isCounter ? rate : mean)).join(" + ");
  const throughout = total(anchor, (gauge) => `(${gauge} and ${gauge} offset ${POD_WINDOW}s)`);

  const held = [waiting, ...(running ? [running] : [])].map((gauge) => total(gauge, plain)).join(" + ");
  const copies = `min(count by (${part}) (${select(anchor, plain)}))`;
  const figures = { pods: `count(${held})`, mean: `avg(${held})`, variance: `stdvar(${held})`, copies };
  const named = Object.entries(figures).map(([name, query]) => `label_replace(${query}, "figure", "${name}", "", "")`);
  const momentStep = spread(range, MOMENTS);
  const fleet = await server.rows(named.join(" or "), range, momentStep);
  const figure = (name: string): number[] => listValues(fleet.filter(({ labels }) => labels.figure === name));
  const [counts, means, variances] = [figure("pods"), figure("mean"), figure("variance")];
  const meanPods = Math.max(1, (sum(counts) * momentStep) / rangeLength(range));
  const step = spread(range, WINDOWS / meanPods);

  const queries = {
    running: `(${busy}) and ${throughout}`,
    completions: total(completed, rate),
    waiting: total(waiting, mean),
    leastWaiting: total(waiting, (gauge) => `min_over_time(${gauge}${WINDOW})`),
    kvUsage: kvUsage && `avg by (${pod}) (${select(kvUsage, mean)})`,
    tokenTime: tokenTime && average(tokenTime),
    firstTokenTime: firstTokenTime && average(firstTokenTime),
  };
  const lastDay = { from: Math.max(range.from, range.to - 24 * 60 * MINUTE), to: range.to };
  const count = async (metric: PresetMetric): Promise<number> =>
    sum(listValues(await server.rows(`sum(${total(metric, rate)})`, lastDay, spread(lastDay, MOMENTS))));
  const [answers, [requests = 0, prompt = 0, output = 0]] = await Promise.all([
    Promise.all(Object.values(queries).map((query) => (query ? server.rows(query, range, step) : []))),
    Promise.all((tokens ? [completed, tokens.prompt, tokens.output] : []).map(count)),
  ]);

  const windows = new Map<string, PodWindow>();
  Object.keys(queries).forEach((field, index) => {
    for (const { labels, values } of answers[index] ?? []) {
      const { instance = "", pod = instance, [modelLabel]: model = "" } = labels;
      for (const [endedAt, value] of values.filter(([, value]) => !Number.isNaN(value))) {
        const key = `${pod} ${instance} ${model} ${endedAt}`;
        if (field === "running") windows.set(key, { pod, instance, model, endedAt, running: value });
        else Object.assign(windows.get(key) ?? {}, { [field]: value });
      }
    }
  });
  return {
    windows: [...windows.values()],
    balance: running ? counts.map((pods, at) => ({ pods, mean: means[at] ?? 0, variance: variances[at] ?? 0 })) : [],
    copies: figure("copies").at(-1) ?? 1,
    request: requests && output ? { prompt: prompt / requests, output: output / requests } : undefined,
  };
}
