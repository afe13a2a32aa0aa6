import { describe, expect, test } from "vitest";
import { MAX_ROWS } from "../../../src/history/limits.ts";
import { InvalidInput } from "../../../src/text/input.ts";
import { historyText, read, START } from "../../support/history-text.ts";

const metric = (Id, Values) => ({ Id, Timestamps: [START, START + 60], Values });
const average = [0, 60].map((offset) => ({ Timestamp: START + offset, Average: 1 }));

describe("what is ambiguous is refused with its line and the flag that settles it", () => {
  test.each([
    {
      name: "several value columns",
      text: historyText(["1,5", "2,6"], { header: "time,sent,deleted" }),
      message: /line 2: .*2 "sent", 3 "deleted".*--column/,
      flags: { column: "Deleted" },
      counts: [5, 6],
    },
    {
      name: "several series",
      text: JSON.stringify({ MetricDataResults: [metric("m1", [1, 2]), metric("m2", [5, 6])] }),
      message: /1 "m1", 2 "m2".*--column/,
      flags: { column: "2" },
      counts: [5, 6],
    },
    {
      name: "dates in either order",
      text: "time,value\n01/02/2026 00:00,1\n02/02/2026 00:00,2",
      message: /line 2: "01\/02\/2026 00:00".*--date-order/,
      flags: { dateOrder: "day-first" },
      counts: [1, 2],
    },
    {
      name: "a point that could group thousands",
      text: historyText([900, "1.431"]).replaceAll(",", ";"),
      message: /line 3: "1.431" could be 1.431 or 1431.*--decimal/,
      flags: { decimal: "comma" },
      counts: [900, 1431],
    },
    {
      name: "conflicting duplicates",
      text: historyText([1, 2, [0, 7]]),
      message: /line 4: .*value 7, but line 2 gave it 1.*--duplicates/,
      flags: { duplicates: "max" },
      counts: [7, 2],
    },
    {
      name: "a negative value",
      text: historyText([1, -2, 3]),
      message: /line 3: -2 .*--bad-values/,
      flags: { badValues: "gap" },
      counts: [1, null, 3],
    },
    {
      name: "a word, below a title of two lines",
      text: `"Render\njobs"\n${historyText([1, "many", 3])}`,
      message: /line 5: "many" .*--bad-values/,
      flags: { badValues: "gap" },
      counts: [1, null, 3],
    },
    {
      name: "an Average",
      text: JSON.stringify({ Datapoints: average }),
      message: /Average.*Sum.*--unit/,
      flags: { unit: "count" },
      counts: [1, 1],
    },
    {
      name: "a row off the step",
      text: historyText([1, 2, 3, 4, [267, 5]]),
      message: /line 6: .*--step/,
      flags: { step: 60 },
      counts: [1, 2, 3, 4, 5],
    },
    {
      name: "even times with no values",
      text: historyText(["", ""], { header: "time" }),
      message: /line 2: no column holds numbers.*--unit request/,
      flags: { unit: "request" },
      counts: [1, 1],
    },
  ])("$name", ({ text, message, flags, counts }) => {
    expect(() => read(text)).toThrow(message);
    expect(read(text, flags).counts).toEqual(counts);
  });
});

describe("what is broken is refused with its cause", () => {
  const clean = historyText([1, 2, 3]);

  test.each([
    ["nothing", " \n", "it is empty"],
    ["a header alone", "timestamp,value\n", "no row has a time"],
    ["one row", historyText([1]), "at least two"],
    ["no values", historyText(["", ""]), "no row has a value"],
    ["30 February", clean.replace("03-02T09:01", "02-30T09:01"), /line 3: .* is not a time/],
    ["a minute that no clock shows", clean.replace("09:01", "09:60"), /line 3: .* is not a time/],
    ["a bad first time", clean.replace("09:00:00Z", "9h"), /line 2: .* is not a time/],
    ["a word for the first time", clean.replace("\n", "\nsoon,4\n"), 'line 2: "soon" is not a time'],
    ["an offset that no zone has", clean.replace("01:00Z", "01:00+99:00"), /line 3: .* is not a time/],
    ["two units", historyText(["1 req/s", "2 req/m"]), "line 3: the unit changes"],
    ["a word for a time", `${clean}\nsoon,4`, 'line 5: "soon" is not a time'],
    ["a bare thousands comma", historyText([1, "1,200"]), "line 3: the row has more than the table's 2 cells"],
    ["an open quote", historyText([1, '"2', 3]), "line 3: a quoted cell"],
    ["a hexadecimal value", historyText([1, "0x10"]), '"0x10" is not a number'],
    ["an endless value", historyText([1, "1e999"]), "line 3: Infinity cannot be arrivals"],
    ["a time decades early", `${clean}\n1970-01-01T00:00:00Z,4`, /line 5: 1970.*limit of 1100d/],
    ["a time decades late", clean.replace("2026", "2062"), /line 2: 2062.*limit of 1100d/],
    ["too many buckets", historyText([1, [1, 2], [2, 1], [3e6, 1]]), "buckets. Pass a longer --step"],
    ["a list of numbers", "[1, 1, 1]", "a list of single values. Give each row a time"],
    ["a list of dates", '["2026-03-01", "2026-03-02"]', "a list of single values"],
    ["a list too long", `{"a":[${"1,".repeat(MAX_ROWS + 1)} not JSON`, `limit of ${MAX_ROWS} rows`],
    ["endless brackets", "[".repeat(MAX_ROWS), "nested deeper than the limit"],
    ["a line too long", "1,".repeat(MAX_ROWS + 1), `one line has more than the limit of ${MAX_ROWS} cells`],
    ["too many columns with no time", "1,".repeat(1001), "limit of 1000 columns"],
    ["too many rows", clean + "\n".repeat(MAX_ROWS + 1), `limit of ${MAX_ROWS} rows`],
    ["cut JSON", '{"Datapoints": [', "not valid JSON"],
    ["other JSON", '{"a": 1}', "get-metric-data"],
    ["an empty export", '{"Datapoints": []}', "the export is empty"],
    ["a failed query", '{"status":"error","error":"too many points"}', 'from Prometheus: "too many points"'],
    ["an instant query", '{"data":{"resultType":"vector","result":[]}}', "query_range"],
    ["terminal codes, which stay text", historyText([1, "\u001b[2J"]), '"?[2J" is not a number'],
  ])("%s", (_, text, message) => {
    expect(() => read(text)).toThrow(InvalidInput);
    expect(() => read(text)).toThrow(message);
  });
});
