import { describe, expect, test } from "vitest";
import { MAX_ROWS } from "../../../src/history/limits.ts";
import { isoTime } from "../../../src/series/time.ts";
import { historyText, read, START } from "../../support/history-text.ts";

const COUNTS = [90, 30, 150, 60];
const CLEAN = { start: "2026-03-02T09:00:00Z", step: 60, counts: COUNTS };
const epoch = (minute) => START + 60 * minute;
const iso = (minute) => isoTime(epoch(minute));
const lines = (write, values = COUNTS) => values.map((value, minute) => write(minute, value)).join("\n");
const minutes = [...COUNTS.keys()];
const [isos, millis] = [minutes.map(iso), minutes.map((minute) => 1000 * epoch(minute))];
const rates = COUNTS.map((count, minute) => [epoch(minute + 1), `${count / 60}`]);
const page = (status, some) => [
  `METRICDATARESULTS\tm1\tJobs sent\t${status}`,
  ...some.map((minute) => `TIMESTAMPS\t${iso(minute)}`),
  ...some.map((minute) => `VALUES\t${COUNTS[minute]}.0`),
];
const awsText = [...page("PartialData", [3, 2]), ...page("Complete", [1, 0])].join("\n");
const datadog = (expression, per = 1, unit = null) =>
  JSON.stringify({
    status: "ok",
    series: [{ expression, unit, pointlist: COUNTS.map((count, i) => [millis[i], count / per]) }],
  });
const promtool = `{job="a,b"} =>\n${rates.map(([time, rate]) => `${rate} @[${time}]`).join("\n")}\n`;

describe("a tool's output gives the same demand as a clean file, with either line end", () => {
  test.each(
    Object.entries({
      "promtool's text": promtool,
      "promtool's text below its command": `$ promtool query range localhost up\n${promtool}`,
      "promtool's JSON": JSON.stringify([{ metric: {}, values: rates }]),
      "get-metric-data as text, in pages": awsText,
      "the same from a spreadsheet": awsText.replaceAll("\t", ";").replace(/^[TV].*/gm, "$&;;"),
      "get-metric-statistics as text": `Sent\n${lines((m, v) => `DATAPOINTS\t${v}.0\t${iso(m)}\tCount`)}`,
      "a row of times over a row of values": `${isos.join("\t")}\n${COUNTS.join("\t")}\n`,
      "the same with names": `Jobs\nTime,${isos}\nsent,${COUNTS}\n`,
      "the same as JSON": JSON.stringify([isos, COUNTS]),
      "--query MetricDataResults[].[Timestamps,Values]": JSON.stringify([[isos, COUNTS]]),
      "the same with a label": JSON.stringify([["Jobs sent", isos, COUNTS]]),
      "--query with keys of its own": JSON.stringify([{ n: COUNTS, at: isos }]),
      "the same for one result": JSON.stringify({ at: [isos], n: [COUNTS] }),
      "one result of get-metric-data": JSON.stringify([{ Timestamps: isos, Values: COUNTS }]),
      "JSON pairs": JSON.stringify(COUNTS.map((count, minute) => [iso(minute), count])),
      "psql's table": ` minute | n\n----+---\n${lines((m, v) => ` ${iso(m)} | ${v}`)}\n(4 rows)\n`,
      "Datadog's counts": datadog("sum:jobs.sent{queue:high-qps}.as_count()"),
      "Datadog's rates": datadog("sum:jobs.sent{*}.as_rate()", 60),
      "Datadog's unit": datadog("sum:jobs.sent{*}", 60, [{ name: "job" }, { name: "second" }]),
      "Datadog's v2": JSON.stringify({ data: { attributes: { series: [{}], times: millis, values: [COUNTS] } } }),
      "Datadog's CSV": `query,group,time,value\n${lines((m, v) => `sum:a.b{*}.as_rate(),*,${iso(m)},${v / 60}`)}`,
    }),
  )("%s", (_, text) => {
    expect(read(text)).toMatchObject(CLEAN);
    expect(read(text.replaceAll("\n", "\r\n"))).toMatchObject(CLEAN);
  });
});

describe("counters", () => {
  /** A pod that is scraped every 15 s, at its own second, and takes one request a second. */
  const scrapes = (pod, from, to, total = (n) => 500 + 15 * n) => {
    const numbers = Array.from({ length: 4 * (to - from) + 1 }, (_, n) => n);
    const timestamps = numbers.map((n) => 1000 * (epoch(from) + 15 * n) + 3100 * pod);
    return { metric: { __name__: "jobs_total", pod: `p${pod}` }, values: numbers.map(total), timestamps };
  };
  const exported = (...series) => series.map((each) => JSON.stringify(each)).join("\n");
  const flags = { duplicates: "sum", step: 60 };

  test("of pods that come and go gain before they are summed", () => {
    const text = exported(scrapes(0, 0, 4), scrapes(2, 2, 6));
    expect(read(text, flags)).toMatchObject({ start: CLEAN.start, counts: [60, 60, 120, 120, 60, 60] });
    expect(read(text, { duplicates: "sum" }).counts.slice(7, 9)).toEqual([15, 30]);
  });

  test("leave a gap where one pod restarts", () => {
    const restarting = scrapes(1, 0, 8, (n) => 15 * (n % 30));
    expect(read(exported(scrapes(0, 0, 8), restarting), flags).counts.slice(6)).toEqual([120, null]);
  });

  test("are read from a dump of Prometheus's database", () => {
    const { values, timestamps } = scrapes(0, 0, 3);
    const text = values.map((value, n) => `{__name__="jobs_total", pod="a"} ${value} ${timestamps[n]}`).join("\n");
    expect(read(text, { step: 60 }).counts).toEqual([60, 60, 60]);
  });
});

describe("several series are never merged unasked", () => {
  const stacked = (header, a, b) =>
    `${header},time,value\n${lines((m, v) => `${a},${iso(m)},${v}\n${b},${iso(m)},${v}`)}`;

  test.each([
    ["stacked in rows", stacked("pod", "chat-a", "chat-b"), "chat-b"],
    ["stacked under a number", stacked("gpu", 10, 11), "11"],
    ["stacked under an id", stacked("model_id", 4101, 4102), "4102"],
    ["stacked under an id in camel case", stacked("customerId", 7, 8), "8"],
    ["in two results of --query", JSON.stringify(["a", "b"].map((name) => [name, isos, COUNTS])), "b"],
    ["side by side", `time,a,b\n${lines((m, v) => `${iso(m)},${v},${v}`)}`, "b"],
    ["in promtool's text", promtool + promtool.replace("a,b", "c"), "job=c"],
  ])("%s", (_, text, column) => {
    expect(() => read(text)).toThrow("--duplicates sum");
    const summed = read(text, { duplicates: "sum" });
    expect(summed.counts).toEqual(COUNTS.map((count) => 2 * count));
    expect(summed.warnings[0]).toContain("2 series were added up");
    expect(read(text, { column }).counts).toEqual(COUNTS);
  });

  test("a number that may tell stacked rows apart is never added to their values", () => {
    const text = stacked("shop", 4101, 4102);
    expect(() => read(text, { duplicates: "sum" })).toThrow(/shop.*--column/s);
    expect(read(text, { duplicates: "sum", column: "value" }).counts).toEqual(COUNTS.map((count) => 2 * count));
  });

  test("an absent series is a zero, and a bucket with none is a gap", () => {
    const text = historyText(["1,", "2,5", ",", ",7"], { header: "time,a,b" });
    expect(read(text, { duplicates: "sum" }).counts).toEqual([1, 7, null, 7]);
  });

  test("nor are those of different units", () => {
    expect(() => read(historyText(["1,2", "2,5"], { header: "time,qps,rpm" }), { duplicates: "sum" })).toThrow("units");
  });
});

test("rates that are joined into longer buckets keep their size", () => {
  const text = historyText([1, 3, 2, 2], { step: 30, header: "time,qps" });
  expect(read(text, { step: 60, duplicates: "sum" }).counts).toEqual([120, 120]);
});

describe("a file that may be misread gets a warning", () => {
  const uneven = historyText(
    [
      [7, 74],
      [100, 262],
      [131, 9],
      [290, 40],
    ],
    { header: "at,frames" },
  );

  test.each([
    ["an Average", historyText([0, 0, 1, 1, 1, 0, 1, 1, 0, 0, 1, 0]), {}, /Average.*Sum/],
    ["a log with one number", uneven, { step: 300, duplicates: "sum" }, /--unit request/],
    ["a Datadog query with no unit", datadog("sum:jobs.sent{*}"), {}, /as_count/],
    ["a mean of hosts", datadog("avg:jobs.sent{*}.as_count()"), {}, /avg of its hosts/],
    ["equal rows with no label", historyText([4, 5, [0, 4], [60, 5]]), {}, /2 rows repeat.*--duplicates sum/],
  ])("%s", (_, text, flags, warning) => {
    expect(read(text, flags).warnings).toEqual([expect.stringMatching(warning)]);
  });
});

describe("offsets", () => {
  const start = CLEAN.start;

  test.each([
    ["seconds", `time,requests\n${lines((m, v) => `${60 * m},${v}`)}`, {}],
    ["a unit in the header", `requests;minute\n${lines((m, v) => `${v};${m}`)}`, {}],
    [
      "export details and thousands",
      `# Exported: 2026-03-09\nRows,4\n\nms,n\n${lines((m, v) => `"${(60_000 * m).toLocaleString("en")}",${v}`)}`,
      {},
    ],
    ["no header", lines((m, v) => `${m} ${v}`), { offsetUnit: "m" }],
    ["a JSON list", JSON.stringify(COUNTS.map((n, m) => ({ n, offset_ms: 60_000 * m }))), {}],
  ])("ask for a start, and are read from it: %s", (_, text, flags) => {
    expect(() => read(text)).toThrow(/offsets.*--start/);
    expect(read(text, { start, ...flags })).toMatchObject(CLEAN);
  });

  test("are not looked for in a file that has times", () => {
    expect(read(historyText(COUNTS), { start: "2020-01-01" })).toMatchObject({
      ...CLEAN,
      warnings: [expect.stringContaining("--start")],
    });
  });

  test("of a log are counted", () => {
    const text = [0, 900, 61_000].map((timestamp) => JSON.stringify({ timestamp, input_length: 5 })).join("\n");
    expect(read(text, { start, offsetUnit: "ms" }).counts).toEqual([2, 1]);
  });
});

describe("--weigh tokens", () => {
  const log = (header) =>
    historyText(
      [
        [3, "400,100"],
        [9, "400,100"],
        [71, "1600,400"],
      ],
      { header },
    );

  test("counts a log in mean requests", () => {
    const { counts, summary } = read(log("time,ContextTokens,GeneratedTokens"), { weigh: "tokens" });
    expect(counts).toEqual([1, 2]);
    expect(summary).toContain("800 prompt and 200 output tokens");
  });

  test("names the columns that it lacks, and says that counts are not weighed", () => {
    expect(() => read(log("time,status,bytes"), { weigh: "tokens" })).toThrow("prompt_tokens");
    expect(read(historyText(COUNTS), { weigh: "tokens" }).warnings).toEqual([expect.stringContaining("request log")]);
  });
});

test("JSON with too many rows is refused before it is parsed", () => {
  expect(() => read(`[${"{},".repeat(MAX_ROWS + 2)} not JSON`)).toThrow(`limit of ${MAX_ROWS} rows`);
});
