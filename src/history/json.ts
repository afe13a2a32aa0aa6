import * as z from "zod";
import { InvalidInput } from "../text/input.ts";
import { type Exported, fromLabels, type Points, readExports, toText } from "./exports.ts";
import { checkJsonSize, checkLimit } from "./limits.ts";
import { type HistoryOptions, quote, type Readings, type Warn } from "./readings.ts";
import type { CellTable } from "./rows.ts";
import { readTable } from "./table.ts";
import { isTime } from "./times.ts";

/** A list's items are checked later, up to the first bad one. zod would collect an issue for each of millions. */
const list = z.custom<unknown[]>(Array.isArray, "expected a list");
const pairs = z.custom<unknown[][]>((json) => Array.isArray(json) && json.every(Array.isArray), "expected pairs");
const records = z.custom<Record<string, unknown>[]>(
  (json) => Array.isArray(json) && json.every((item) => typeof item === "object" && item !== null),
  "expected a list of objects",
);
const text = z.string().default("");
const labels = z.record(z.string(), z.string()).default({});

const metricData = z.object({ Id: text, Label: text, Timestamps: list, Values: list, StatusCode: text });
const metricDataList = z.object({ MetricDataResults: z.array(metricData) }).transform((all) => all.MetricDataResults);
const points = pairs.transform(
  (rows): Points => ({ times: rows.map(([time]) => time), values: rows.map(([, value]) => value) }),
);
const matrix = z
  .object({ metric: labels, values: points })
  .transform(({ metric, values }) => fromLabels(metric, values));
const victoriaExport = z
  .object({ metric: labels, timestamps: list, values: list })
  .transform(({ metric, timestamps, values }) => fromLabels(metric, { times: timestamps, values }));
const datadogUnit = z.array(z.object({ name: text }).nullable()).nullish();
const datadogV1 = z.object({
  query: text,
  series: z.array(z.object({ expression: text, scope: text, unit: datadogUnit, pointlist: points })),
});
const datadogGroup = z.object({
  query_index: z.number().default(0),
  group_tags: z.array(z.string()).default([]),
  unit: datadogUnit,
});
const datadogV2 = z.object({
  data: z.object({ attributes: z.object({ series: z.array(datadogGroup), times: list, values: pairs }) }),
});
const queryRange = z.object({
  data: z.object({
    resultType: z.literal("matrix", "expected the matrix that query_range returns"),
    result: z.array(matrix),
  }),
});
const queryError = z.object({ status: z.literal("error"), error: z.string(), res_type: text });

const STATISTICS = ["Sum", "SampleCount", "Average", "Maximum", "Minimum"];

export function fromMetricData(pages: readonly z.infer<typeof metricData>[], warn: Warn): Exported[] {
  const identify = ({ Id, Label }: z.infer<typeof metricData>): string => `${Id} ${Label}`.trim();
  // Every page but a metric's last is partial.
  for (const [key, status] of new Map(pages.map((page) => [identify(page), page.StatusCode || "Complete"]))) {
    if (status !== "Complete") warn(`CloudWatch reported ${quote(status)} for ${quote(key)}, so data may be missing.`);
  }
  return pages.map((page) => ({
    kind: "cloudwatch",
    names: [identify(page), page.Id, page.Label],
    times: page.Timestamps,
    values: page.Values,
  }));
}

function fromMetricStatistics(json: unknown, { column }: HistoryOptions): Exported[] {
  const { Label, Datapoints } = parse(z.object({ Label: text, Datapoints: records }), json);
  const present = STATISTICS.filter((statistic) => Datapoints.some((point) => statistic in point));
  return (column === undefined && present.includes("Sum") ? ["Sum"] : present).map((statistic) => ({
    kind: "cloudwatch",
    names: [statistic, Label, toText(Datapoints[0]?.Unit)],
    times: Datapoints.map((point) => point.Timestamp),
    values: Datapoints.map((point) => point[statistic]),
  }));
}

function fromDatadog(name: string, query: string, unit: z.infer<typeof datadogUnit>, points: Points): Exported {
  // A second unit is the divisor, as in requests per second. With as_count(), the values are counts despite it.
  const per = unit?.[1] && !query.includes("as_count(") ? ` per ${unit[1].name}` : "";
  return { kind: "datadog", names: [name.trim()], description: query + per, ...points };
}

function fromDatadogV1(json: unknown): Exported[] {
  const { series, query } = parse(datadogV1, json);
  return series.map(({ expression, scope, unit, pointlist }) =>
    fromDatadog(`${scope} ${expression}`, expression || query, unit, pointlist),
  );
}

function fromDatadogV2(json: unknown): Exported[] {
  const { series, times, values } = parse(datadogV2, json).data.attributes;
  return series.map(({ query_index, group_tags, unit }, index) =>
    fromDatadog(`${group_tags} query ${query_index}`, "", unit, { times, values: values[index] ?? [] }),
  );
}

/** What `--query` leaves of a result, in a list or under any keys: its times, its values, and perhaps its name. */
function fromProjection(json: unknown, index: number): Exported | undefined {
  const parts = typeof json === "object" && json !== null ? Object.values(json) : [];
  const lists = parts.filter(Array.isArray);
  if (lists.length !== 2) return undefined;
  const [first = [], second = []] = lists.map((each) => each.flat());
  const holdsTimes = (each: unknown[]): boolean => each.slice(0, 3).every((item) => isTime(toText(item)));
  const [times, values] = holdsTimes(first) ? [first, second] : [second, first];
  const names = parts.filter((part) => typeof part === "string");
  const name = names.join(" ") || `result ${index + 1}`;
  return holdsTimes(times) ? { kind: "table", names: [name, ...names], times, values } : undefined;
}

function fromProjections(json: unknown): Exported[] | undefined {
  const documents = Array.isArray(json) ? json : [json];
  if (!fromProjection(documents[0], 0)) return undefined;
  const pages = documents.map(fromProjection);
  return pages.every((page) => page !== undefined) ? pages : undefined;
}

type Reader = (json: unknown, options: HistoryOptions, warn: Warn) => Exported | Exported[];

/** A document is in the first format whose `paths` it has. */
const FORMATS: readonly [name: string, paths: string[], read: Reader][] = [
  ["get-metric-data", ["MetricDataResults"], (json, _, warn) => fromMetricData(parse(metricDataList, json), warn)],
  [
    "one of its results",
    ["Timestamps.0", "Values"],
    (json, _, warn) => fromMetricData([parse(metricData, json)], warn),
  ],
  ["get-metric-statistics", ["Datapoints"], fromMetricStatistics],
  ["Datadog's v1 query", ["series.0.pointlist"], fromDatadogV1],
  ["its v2 query", ["data.attributes"], fromDatadogV2],
  ["query_range", ["data.result"], (json) => parse(queryRange, json).data.result],
  ["VictoriaMetrics' export", ["timestamps.0", "values"], (json) => parse(victoriaExport, json)],
  ["promtool", ["metric", "values.0"], (json) => parse(matrix, json)],
];

/** As in `[1, 2]` or `["a", "b"]`. A line of a log that starts with a date in brackets is not one. */
const BARE_LIST = /^\s*\[\s*(-?[\d.]+|"[^"]{0,500}"|null)\s*,/;

/** A selector of promtool starts with a brace too, but then has a bare label or an arrow. */
export function isJson(source: string): boolean {
  return /^\s*(\{(?!\w+="|\} =>)|\[\s*[{[\]])/.test(source) || BARE_LIST.test(source);
}

export function readJson(source: string, options: HistoryOptions, warn: Warn): Readings[] {
  const json = parseJson(source.trim());
  const documents: unknown[] = Array.isArray(json) ? json : [json];
  const failed = queryError.safeParse(json).data;
  const tool = failed?.res_type ? "Datadog" : "Prometheus";
  if (failed) throw new InvalidInput(`it holds an error from ${tool}: ${quote(failed.error)}`);
  const has = (path: string): boolean =>
    path.split(".").reduce((at, key) => Object(at)[key], documents[0]) !== undefined;
  const [, , read] = FORMATS.find(([, paths]) => paths.every(has)) ?? [];
  const pages = read ? documents.flatMap((document) => read(document, options, warn)) : fromProjections(json);
  if (pages) return readExports(pages, options);
  if (Array.isArray(json)) return readTable(toTable(json, options), options, warn);
  throw new InvalidInput(
    `not a list of rows, nor the JSON of any of these: ${FORMATS.map(([name]) => name).join(", ")}`,
  );
}

/** One document, or JSON Lines as a list. `source` starts with a bracket. */
function parseJson(source: string): unknown {
  if (BARE_LIST.test(source)) {
    throw new InvalidInput(
      'it is a list of single values. Give each row a time, as in [["2026-03-01T09:00:00Z", 120]]',
    );
  }
  checkJsonSize(source);
  const isLines = /^\{.*\}[^\S\n]*\n\s*\{/.test(source);
  try {
    return JSON.parse(isLines ? `[${source.replace(/\}[^\S\n]*\n\s*\{/g, "},{")}]` : source);
  } catch (error) {
    throw new InvalidInput(`not valid JSON: ${quote((error as Error).message)}`);
  }
}

function parse<T>(schema: z.ZodType<T>, json: unknown): T {
  const { success, data, error } = schema.safeParse(json);
  if (success) return data;
  throw new InvalidInput(`${quote(error.issues[0]?.path.join(".") ?? "")}: ${error.issues[0]?.message}`);
}

/** Rows are lists of cells, or objects with the keys of the first. */
function toTable(items: unknown[], { weigh }: HistoryOptions): CellTable {
  if (items.every(Array.isArray)) {
    return { rows: items.map((row) => row.map(toText)), delimiter: ",", locate: (index) => `record ${index + 1}` };
  }
  // OpenAI's replies keep their token counts under `usage`.
  const objects = parse(records, items).map((record) => (weigh ? { ...Object(record.usage), ...record } : record));
  const header = Object.keys(objects[0] ?? {});
  checkLimit("columns", header.length);
  checkLimit("JSON values", header.length * objects.length);
  const rows = objects.map((record) => header.map((key) => toText(record[key])));
  return { rows: [header, ...rows], delimiter: ",", locate: (index) => `record ${index}` };
}
