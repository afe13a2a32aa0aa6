import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { Command } from "commander";
import { afterEach, expect, test, vi } from "vitest";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { addHistoryFlags, loadHistory, parseTimeFlag } from "../../../src/cli/io/history-input.ts";
import { readText } from "../../../src/text/io/read-text.ts";
import { scratchFolder } from "../../support/cli.ts";
import { historyText, START } from "../../support/history-text.ts";

const { folder, fileOf } = scratchFolder();
const saved = (text) => fileOf("jobs.csv", text);
afterEach(() => vi.restoreAllMocks());

const command = (...flags) => addHistoryFlags(new Command().option("--timezone <zone>")).parse(flags, { from: "user" });

test("a file with a byte-order mark is read by its flags, and described on stderr", async () => {
  const stderr = vi.spyOn(console, "error").mockReturnValue();
  const file = saved('\ufeff"time",a,b\n2026-03-02 10:00,1,6\n2026-03-02 10:05,2,3');
  const flags = command("--column", "b", "--unit", "per-minute", "--timezone", "Europe/Berlin");
  expect(await loadHistory(file, flags)).toEqual({
    name: "jobs.csv",
    perSecond: 60,
    series: { start: START, step: 300, values: Float64Array.of(0.1, 0.05) },
  });
  expect(stderr.mock.calls).toEqual([[expect.stringMatching(/^Read .*jobs.csv: 2 rows, .*per minute/)]]);
});

test.each([
  ["UTF-16 with tabs", Buffer.from('\ufeff"Time"\t"jobs"\r\n1772442000000\t60\r\n1772442060000\t30', "utf16le")],
  ["the older UTF-8", '\ufeffsep=,\r\n"Time","jobs"\r\n1772442000000,60\r\n1772442060000,30'],
])("Grafana's download for Excel is read as %s", async (_, content) => {
  vi.spyOn(console, "error").mockReturnValue();
  const { series } = await loadHistory(saved(content), command());
  expect(series).toEqual({ start: START, step: 60, values: Float64Array.of(1, 0.5) });
});

test("a dash is standard input", async () => {
  vi.spyOn(console, "error").mockReturnValue();
  vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(historyText([60, 30]))]));
  expect(await loadHistory("-", command())).toMatchObject({
    name: "standard input",
    series: { values: Float64Array.of(1, 0.5) },
  });
});

test("a missing or bad file is a usage error that names it", async () => {
  await expect(loadHistory(join(folder, "none.csv"), command())).rejects.toThrow(/none.csv: cannot be read/);
  await expect(loadHistory(saved("hello"), command())).rejects.toThrow(UsageError);
});

test("reading stops at the size limit", async () => {
  await expect(readText(saved("12345"), 5)).resolves.toBe("12345");
  await expect(readText(saved("123456"), 5)).rejects.toThrow("larger than the limit");
});

test("a time flag is read in the zone, unless it has an offset", () => {
  expect(parseTimeFlag("from", "2026-03-02T10:00", "Europe/Berlin")).toBe(START);
  expect(parseTimeFlag("from", "2026-03-02T09:00:00Z", "Europe/Berlin")).toBe(START);
  expect(parseTimeFlag("from", "2026-03-02", "UTC")).toBe(START - 9 * 3600);
});

test.each(["tomorrow", "2026-02-30", "01/02/2026"])("the time flag %s is a usage error", (text) => {
  expect(() => parseTimeFlag("from", text, "UTC")).toThrow(UsageError);
  expect(() => parseTimeFlag("from", text, "UTC")).toThrow("--from");
});

test("the manual describes every flag", () => {
  const manual = readFileSync("docs/demand.md", "utf8");
  expect(command().options.filter(({ long }) => !manual.includes(`| \`${long}`))).toEqual([]);
});
