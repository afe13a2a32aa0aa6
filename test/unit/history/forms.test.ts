import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isoTime } from "../../../src/series/time.ts";
import { historyText, read, START } from "../../support/history-text.ts";

const CLEAN = { start: "2026-03-02T09:00:00Z", step: 300, counts: [1200, 0, 450, null, 30] };
const ROWS = [
  [0, 1200],
  [5, 0],
  [10, 450],
  [20, 30],
];
const clock = (minute, hour = 9) => `${String(hour).padStart(2, "0")}:${String(minute).padStart(2, "0")}`;
const iso = (minute) => isoTime(START + minute * 60);
const rows = (write) => ROWS.map(([minute, value], index) => write(minute, value, index)).join("\n");
const body = rows((m, v) => `${iso(m)},${v}`);
const clean = `timestamp,value\n${body}\n`;

describe("an export gives the same demand as a clean file", () => {
  test.each(["cloudwatch-console.csv", "get-metric-data.json", "get-metric-statistics.json", "grafana.csv"])(
    "%s",
    (name) => {
      expect(read(readFileSync(`test/fixtures/history/${name}`, "utf8"))).toMatchObject({ ...CLEAN, warnings: [] });
    },
  );

  test("query-range.json, with a warning that its unit was assumed", () => {
    expect(read(readFileSync("test/fixtures/history/query-range.json", "utf8"))).toMatchObject({
      ...CLEAN,
      perSecond: 1,
      warnings: [expect.stringContaining("read as a rate a second")],
    });
  });
});

describe("a file gives the same demand as a clean one with", () => {
  test.each(
    Object.entries({
      CRLF: clean.replaceAll("\n", "\r\n"),
      "two kinds of line end": clean.replace("\n", "\r\n"),
      tabs: clean.replaceAll(",", "\t"),
      spaces: rows((m, v) => `2026-03-02 ${clock(m)}:00 ${v}`),
      "semicolons and decimal commas": rows((m, v) => `${iso(m)};${v},0`),
      "thousands points": rows((m, v) => `${iso(m)};${v.toLocaleString("de")},00`),
      "thousands commas": rows((m, v) => `${iso(m)},"${v.toLocaleString("en")}"`),
      "thousands spaces": rows((m, v) => `${iso(m)};${v.toLocaleString("fr")}`),
      "Grafana's multiples": clean.replace("1200", "1.20 K"),
      "every cell quoted": rows((m, v) => `"${iso(m)}","${v}"`),
      "a title and export details": `Render jobs, March\nExported,2026-03-03\n\n${clean}`,
      "Excel's separator line": `sep=;\n${clean.replaceAll(",", ";")}`,
      "a title that starts with a date": `2026-03-03 export\n${clean}`,
      "a title about rates": `Rate limiter jobs\n${clean}`,
      "a space before a quoted cell": rows((m, v) => `${iso(m)}, "${v}"`),
      "no header": body,
      "blank rows and comments": `${clean.replace(",0\n", ",0\n\n , \n# restarted\n")},\n`,
      "a total row": `${clean}Total,1680`,
      "the newest row first": body.split("\n").reverse().join("\n"),
      "two overlapping files joined": clean + clean,
      "the value first": `value,time\n${rows((m, v) => `${v},${iso(m)}`)}\n1680,Total`,
      "a column of words": `Series;Time;Value\n${rows((m, v) => `render;${iso(m)};${v}`)}`,
      "pandas' row numbers": `,timestamp,value\n${rows((m, v, i) => `${i},${iso(m)},${v}`)}`,
      "date and time apart": `date,time,sent\n${rows((m, v) => `2026-03-02,${clock(m)},${v}`)}`,
      "epoch seconds": rows((m, v) => `${START + m * 60},${v}`),
      "epoch milliseconds": rows((m, v) => `${(START + m * 60) * 1000},${v}`),
      "an offset": rows((m, v) => `2026-03-02T${clock(m + 30, 14)}:00.000+05:30,${v}`),
      "month names and AM": rows((m, v) => `"Mar 2, 2026 9:${clock(m).slice(3)} AM",${v}`),
      "no space before AM": rows((m, v) => `2026-03-02 9:${clock(m).slice(3)}AM,${v}`),
      "a clock that jitters": rows((m, v, i) => `${isoTime(START + m * 60 + [2, -1, 4, 0][i])},${v}`),
      "NaN for a gap": `${clean}${iso(15)},NaN`,
      "a JSON list of rows": `[${rows((m, v, i) => `${i ? "," : ""}{"time":"${iso(m)}","value":${v}}`)}]`,
    }),
  )("%s", (_, text) => {
    expect(read(text)).toMatchObject(CLEAN);
  });

  test("its rows in any order", () => {
    const lines = historyText(Array.from({ length: 30 }, (_, i) => (i * 37) % 11)).split("\n");
    const expected = read(lines.join("\n"));
    fc.assert(
      fc.property(fc.shuffledSubarray(lines.slice(1), { minLength: 30 }), (shuffled) => {
        expect(read(shuffled.join("\n"))).toEqual(expected);
      }),
      { seed: 1, numRuns: 20 },
    );
  });
});

describe("a request log is counted by the minute, and a quiet minute is a zero", () => {
  const log = (write) => [3, 3, 41, 130, 171].map((second, i) => write(isoTime(START + second), i)).join("\n");

  test.each(
    Object.entries({
      "times alone": log((time) => time),
      "with fields": `time,method,status,latency_ms\n${log((time, i) => `${time},POST,200,${i + 80}`)}`,
      "with an id": `request_id,time,frames\n${log((time, i) => `r${i},${time},${i}`)}`,
      "with fields in camel case": `Time,ContextTokens,GeneratedTokens\n${log((time, i) => `${time},374,${i}`)}`,
      "from nginx": log((time) => `10.0.0.1 - - [02/Mar/2026:${time.slice(11, 19)} +0000] "GET / HTTP/1.1" 200 612`),
      "as JSON Lines": log((time) => `{"ts":"${time}","prompt_tokens":12,"user":{"id":1}}`),
    }),
  )("%s", (_, text) => {
    expect(read(text)).toMatchObject({ start: CLEAN.start, step: 60, counts: [3, 0, 2], perSecond: 60 });
  });

  test("only on request when its numbers could be counts", () => {
    const text = `time,frames\n${log((time, i) => `${time},${i}`)}`;
    expect(() => read(text)).toThrow("--unit request");
    expect(read(text, { unit: "request", step: 120 }).counts).toEqual([3, 2]);
  });

  test("but a series that only mentions a status is not taken for one", () => {
    const text = historyText([5, 7, [60, 7]], { header: 'Time,"requests{status=200}"' });
    expect(read(text).counts).toEqual([5, 7]);
  });
});

test("the summary states rows, step, span, gaps and unit", () => {
  expect(read(clean).summary).toBe(
    "4 rows, step 5m, span 25m (2026-03-02T09:00:00Z to 2026-03-02T09:25:00Z), 1 gap, " +
      "unit: a count of arrivals in each bucket",
  );
});
