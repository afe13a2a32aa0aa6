import * as z from "zod";
import { InvalidInput } from "../text/input.ts";
import { type Exported, labelled, readExports, textOf } from "./exports.ts";
import { checkJsonSize, MAX_COLUMNS, MAX_JSON_VALUES, tooManyColumns, tooManyValues } from "./limits.ts";
import { type HistoryOptions, quote, type Readings, type Warn } from "./readings.ts";
import type { Table } from "./rows.ts";
import { readTable } from "./table.ts";

/** The items are checked as they are read, which stops at the first bad one. A schema would list millions. */
const list = z.custom<unknown[]>(Array.isArray, "expected a list");
const pairs = z.custom<unknown[][]>((json) => Array.isArray(json) && json.every(Array.isArray), "expected pairs");
const records = z.custom<Record<string, unknown>[]>(
  (json) => Array.isArray(json) && json.every((item) => typeof item === "object" && item !== null),
  "expected a list of objects",
);
const text = z.string().default("");
const labels = z.record(z.string(), z.string()).default({});

const metricData = z.object({ Id: text, Label: text, Timestamps: list, Values: list, StatusCode: text });
const matrix = z.object({ metric: labels, values: pairs });
const datadogUnit = z.array(z.object({ name: text }).nullable()).nullish();
const datadogV1 = z.object({
  query: text,
  series: z.array(z.object({ expression: text, scope: text, unit: datadogUnit, pointlist: pairs })),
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

const unzip = (points: unknown[][]): [unknown[], unknown[]] => [
  points.map(([time]) => time),
  points.map(([, value]) => value),
];

const fromMatrix = ({ metric, values }: z.infer<typeof matrix>): Exported => labelled(metric, ...unzip(values));

export function fromMetricData(pages: readonly z.infer<typeof metricData>[], warn: Warn): Exported[] {
  const keyOf = ({ Id, Label }: z.infer<typeof metricData>): string => `${Id} ${Label}`.trim();
  // Every page but a metric's last is partial.
  for (const [key, status] of new Map(pages.map((page) => [keyOf(page), page.StatusCode || "Complete"]))) {
    if (status !== "Complete") warn(`CloudWatch reported ${quote(status)} for ${quote(key)}, so data may be missing.`);
  }
  return pages.map((page) => ({
    kind: "cloudwatch",
    names: [keyOf(page), page.Id, page.Label],
    times: page.Timestamps,
    values: page.Values,
  }));
}

function fromDatadog(
  name: string,
  query: string,
  unit: z.infer<typeof datadogUnit>,
  [times, values]: [unknown[], unknown[]],
): Exported {
  // The second unit is the one that the first is divided by. It is the metric's, which as_count() undoes.
  const per = unit?.[1] && !query.includes("as_count(") ? ` per ${unit[1].name}` : "";
  return { kind: "datadog", names: [name], description: query + per, times, values };
}

type Read<T> = (data: T, options: HistoryOptions, warn: Warn) => Exported[];

interface Format {
  /** Keys, or paths of keys, that a document of this format has and no earlier format's has. */
  marks: string[];
  read: Read<unknown>;
}

function format<T>(marks: string, schema: z.ZodType<T>, read: Read<T>): Format {
  return { marks: marks.split(" "), read: (json, options, warn) => read(parse(schema, json), options, warn) };
}

const FORMATS: Readonly<Record<string, Format>> = {
  "get-metric-data": format(
    "MetricDataResults",
    z.object({ MetricDataResults: z.array(metricData) }),
    (data, _, warn) => fromMetricData(data.MetricDataResults, warn),
  ),
  "one of its results": format("Timestamps.0 Values", metricData, (page, _, warn) => fromMetricData([page], warn)),
  "get-metric-statistics": format(
    "Datapoints",
    z.object({ Label: text, Datapoints: records }),
    ({ Label, Datapoints }, { column }) => {
      const present = STATISTICS.filter((statistic) => Datapoints.some((point) => statistic in point));
      return (column === undefined && present.includes("Sum") ? ["Sum"] : present).map((statistic) => ({
        kind: "cloudwatch",
        names: [statistic, Label, textOf(Datapoints[0]?.Unit)],
        times: Datapoints.map((point) => point.Timestamp),
        values: Datapoints.map((point) => point[statistic]),
      }));
    },
  ),
  "Datadog's v1 query": format("series.0.pointlist", datadogV1, ({ series, query }) =>
    series.map(({ expression, scope, unit, pointlist }) =>
      fromDatadog(`${scope} ${expression}`.trim(), expression || query, unit, unzip(pointlist)),
    ),
  ),
  "its v2 query": format(
    "data.attributes",
    datadogV2,
    ({
      data: {
        attributes: { series, times, values },
      },
    }) =>
      series.map(({ query_index, group_tags, unit }, index) =>
        fromDatadog(`${group_tags} query ${query_index}`.trim(), "", unit, [times, values[index] ?? []]),
      ),
  ),
  query_range: format("data.result", queryRange, ({ data }) => data.result.map(fromMatrix)),
  "VictoriaMetrics' export": format(
    "timestamps.0 values",
    z.object({ metric: labels, timestamps: list, values: list }),
    ({ metric, timestamps, values }) => [labelled(metric, timestamps, values)],
  ),
  promtool: format("metric values.0", matrix, (series) => [fromMatrix(series)]),
};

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
  if (failed)
    throw new InvalidInput(
      `it holds an error from ${failed.res_type ? "Datadog" : "Prometheus"}: ${quote(failed.error)}`,
    );
  const has = (path: string): boolean =>
    path.split(".").reduce((at, key) => Object(at)[key], documents[0]) !== undefined;
  const found = Object.values(FORMATS).find(({ marks }) => marks.every(has));
  if (found)
    return readExports(
      documents.flatMap((document) => found.read(document, options, warn)),
      options,
    );
  if (Array.isArray(json)) return readTable(tableOf(json, options), options, warn);
  throw new InvalidInput(`not a list of rows, nor the JSON of any of these: ${Object.keys(FORMATS).join(", ")}`);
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
function tableOf(items: unknown[], { weigh }: HistoryOptions): Table {
  if (items.every(Array.isArray)) {
    return { rows: items.map((row) => row.map(textOf)), delimiter: ",", locate: (index) => `record ${index + 1}` };
  }
  // OpenAI's replies keep their token counts under `usage`.
  const objects = parse(records, items).map((record) => (weigh ? { ...Object(record.usage), ...record } : record));
  const header = Object.keys(objects[0] ?? {});
  if (header.length > MAX_COLUMNS) throw tooManyColumns();
  if (header.length * objects.length > MAX_JSON_VALUES) throw tooManyValues();
  const rows = objects.map((record) => header.map((key) => textOf(record[key])));
  return { rows: [header, ...rows], delimiter: ",", locate: (index) => `record ${index}` };
}
