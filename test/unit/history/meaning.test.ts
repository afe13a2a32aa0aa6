import { describe, expect, test } from "vitest";
import { historyText, read, START } from "../../support/history-text.ts";

const upTo = (length) => Array.from({ length }, (_, i) => i);
const prometheus = (values, metric = {}) =>
  JSON.stringify({
    data: { resultType: "matrix", result: [{ metric, values: values.map((v, i) => [START + i * 60, `${v}`]) }] },
  });

describe("times with no zone", () => {
  const berlin = { timezone: "Europe/Berlin" };
  const local = (date, clocks) => clocks.map((clock, i) => `${date} ${clock},${i}`);
  const autumn = local("2026-10-25", ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]);

  test("run on through the hour that spring skips", () => {
    const text = local("2026-03-29", ["01:00", "01:30", "03:00", "03:30"]).join("\n");
    expect(read(text, berlin)).toMatchObject({ start: "2026-03-29T00:00:00Z", counts: [0, 1, 2, 3] });
  });

  test.each([
    ["oldest first", autumn],
    ["newest first", autumn.toReversed()],
    ["sorted as text", autumn.toSorted()],
  ])("keep both passes of the hour that autumn repeats, %s", (_, lines) => {
    expect(read(lines.join("\n"), berlin)).toMatchObject({ start: "2026-10-24T23:30:00Z", counts: upTo(6) });
  });

  test("follow a log through the repeated hour", () => {
    const text = ["02:10:07", "02:10:07", "02:55:01", "02:20:33"].map((clock) => `2026-10-25 ${clock}`).join("\n");
    expect(read(text, { ...berlin, step: 3600 }).counts).toEqual([3, 1]);
  });

  test("are refused when the zone never showed them", () => {
    expect(() => read(local("2026-03-29", ["01:30", "02:00"]).join("\n"), berlin)).toThrow(/line 2: .*--timezone/);
  });
});

test.each([
  ["12/03/2026 23:00,1\n13/03/2026 00:00,2", "2026-03-12T23:00:00Z"],
  ["3/12/26 11:00 PM,1\n3/13/26 12:00 AM,2", "2026-03-12T23:00:00Z"],
])("one day past the twelfth settles the date order of %j", (text, start) => {
  expect(read(text)).toMatchObject({ start, step: 3600 });
});

describe("the unit", () => {
  test.each([
    ["requests/s", 1],
    ["qps", 1],
    ["messages_per_second", 1],
    ["Requests per minute", 60],
    ["sum(rate(x[5m])) * 60", 60],
    ["jobs/h", 3600],
    ["sum(increase(x_total[5m]))", 300],
    ["AWS/SQS QueueName:high-qps NumberOfMessagesSent", 300],
  ])("is taken from the header %j", (name, perSecond) => {
    const text = historyText([6, 3], { step: 300, header: `time,${name}` });
    expect(read(text)).toMatchObject({ perSecond, counts: [1800 / perSecond, 900 / perSecond], warnings: [] });
  });

  test.each(["rate(x[5m])", "increase(x[5m])", "req/s"])("is the same for %j in full-width characters", (name) => {
    const wide = name.replace(/./g, (each) => String.fromCharCode(each.charCodeAt(0) + 0xfee0));
    const [plain, typed] = [name, wide].map((each) => read(historyText([6, 3], { step: 300, header: `time,${each}` })));
    expect(typed).toEqual(plain);
  });

  test("gets a warning when a count has fractions, until --unit settles it", () => {
    const text = historyText([0.5, 1.25]);
    expect(read(text).warnings).toEqual([expect.stringContaining("--unit per-second")]);
    expect(read(text, { unit: "per-second" })).toMatchObject({ counts: [30, 75], warnings: [] });
  });

  test("gets a warning when Prometheus gives whole numbers", () => {
    expect(read(prometheus([5, 2]))).toMatchObject({ counts: [5, 2], warnings: [expect.stringContaining("--unit")] });
  });

  test("is a running total for a Prometheus counter, whose restart is a gap", () => {
    const totals = [...upTo(30).map((i) => 1000 + i * 10), 4, 9];
    expect(read(prometheus(totals, { __name__: "requests_total" }))).toMatchObject({
      start: "2026-03-02T09:00:00Z",
      counts: [...Array(29).fill(10), null, 5],
    });
  });

  test("gets a warning when unnamed values only rise", () => {
    expect(read(historyText(upTo(12))).warnings).toEqual([expect.stringContaining("--unit counter")]);
  });

  test("gets a warning when the metric is a backlog", () => {
    const text = historyText([3, 1], { header: "Label,ApproximateNumberOfMessagesVisible" });
    expect(read(text).warnings).toEqual([expect.stringContaining("backlog")]);
  });

  test("does not move a rate's buckets when --timestamps says that they name the start", () => {
    expect(read(prometheus([0.5, 2])).start).toBe("2026-03-02T08:59:00Z");
    expect(read(prometheus([0.5, 2]), { timestamps: "start" }).start).toBe("2026-03-02T09:00:00Z");
  });
});

describe("buckets", () => {
  const mixed = historyText([...upTo(30).map((i) => [i * 300, 50]), ...upTo(20).map((i) => [9000 + i * 60, 10])]);

  test("of five minutes are spread out beside buckets of one", () => {
    expect(read(mixed)).toMatchObject({ step: 60, counts: Array(170).fill(10), warnings: [expect.any(String)] });
  });

  test("are all one step long when --step says so", () => {
    expect(read(mixed, { step: 60 }).counts.slice(0, 6)).toEqual([50, null, null, null, null, 50]);
  });

  test("can be joined into longer ones", () => {
    expect(read(historyText(Array(10).fill(2)), { step: 300, duplicates: "sum" }).counts).toEqual([10, 10]);
  });

  test("that are missing stay gaps, unless the source leaves out its zeros", () => {
    const text = historyText([4, 2, [240, 1]]);
    expect(read(text)).toMatchObject({ counts: [4, 2, null, null, 1], warnings: [expect.stringContaining("--gaps")] });
    expect(read(text, { gaps: "zero" })).toMatchObject({ counts: [4, 2, 0, 0, 1], warnings: [] });
  });

  test("keep the half hour of a zone that has one", () => {
    expect(read("2026-03-02 09:00,1\n2026-03-02 10:00,2", { timezone: "Asia/Kolkata" }).start).toBe(
      "2026-03-02T03:30:00Z",
    );
  });
});
