import { expect, test } from "vitest";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { columns } from "../../../src/text/terminal.ts";
import { csvOf } from "../../support/backtests.ts";
import { forewarm, scratchFolder } from "../../support/cli.ts";
import { morningPeak, situation } from "../../support/situations.ts";

const { fileOf } = scratchFolder();
const fileFor = (days) => fileOf(`${days}.csv`, csvOf(situation(morningPeak, { days, noise: 0 }).history));

// From Monday 2 February, in five-minute buckets: 6,000 arrivals in each from 09:00 to 10:00.
const [fourDays, oneDay] = [fileFor(4), fileFor(1)];
const FLEET = ["--throughput", "1", "--service-time", "10s", "--queue-length", "10"];
const MORNING = ["--from", "2026-02-05T08:00:00Z", "--to", "2026-02-05T11:00:00Z"];
const rowsOf = (csv) => csv.split("\n").map((line) => line.split(","));

test("a forecast starts after the last row, in the file's own step and unit", async () => {
  const [header, ...rows] = rowsOf((await forewarm("forecast", fourDays, "--horizon", "1d", "--format", "csv")).stdout);
  expect(header).toEqual(["timestamp", "p10", "p50", "p90"]);
  expect(rows).toHaveLength(288);
  const medianAt = (clock) => Number(rows.find(([time]) => time === `2026-02-06T${clock}:00Z`)[2]);
  expect(["00:00", "08:55", "09:00", "09:55", "10:00"].map(medianAt)).toEqual([0, 0, 6000, 6000, 0]);
});

test("the table is in the given zone, and the JSON in UTC", async () => {
  const flags = ["forecast", fourDays, "--horizon", "1h", "--timezone", "Asia/Tokyo"];
  expect((await forewarm(...flags)).stdout).toMatch(/^time \(Asia\/Tokyo\).*\n2026-02-06 09:00 /);
  const { stepSeconds, points } = JSON.parse((await forewarm(...flags, "--format", "json")).stdout);
  expect([stepSeconds, points.length, points[0].timestamp]).toEqual([300, 12, "2026-02-06T00:00:00Z"]);
});

test("a table of more rows than a call takes arguments is printed", () => {
  expect(columns(Array(200_000).fill(["a", "b"])).at(-1)).toBe("a  b");
});

test("a replay has a column for each late cost, and a row for each change", async () => {
  const { stdout, stderr } = await forewarm(
    "replay",
    fourDays,
    ...FLEET,
    ...MORNING,
    "--late-cost",
    "10,1",
    "--explain",
  );
  const [header, first, raise, ...rest] = rowsOf(stdout);
  expect(header).toEqual(["timestamp", "late-cost-10", "late-cost-1"]);
  expect(first).toEqual(["2026-02-05T08:00:00Z", "0", "0"]);
  expect(raise[0]).toBe("2026-02-05T08:54:00Z");
  expect(Number(raise[1])).toBeGreaterThanOrEqual(20);
  expect(rest.at(-1).slice(1)).toEqual(["0", "0"]);
  expect(stderr).toMatch(
    /08:54 +2\d {2}peak-ahead: Expecting work for 20.* at 09:00 UTC \(seen on 3 of the last 3 days\)/,
  );
});

test.each([[["forecast"]], [["replay", ...FLEET]]])("%j warns when there is too little history", async (args) => {
  expect((await forewarm(...args, oneDay)).stderr).toContain("the other 12h will be in by 2026-02-03 12:00 UTC");
});

test.each([
  [[], "--throughput is needed"],
  [[...FLEET, "--from", "2026-02-05", "--to", "2026-02-04"], "must be before --to"],
  [[...FLEET, "--from", "2020-01-01", "--to", "2020-01-02"], "the history runs from 2026-02-02T00:00:00Z"],
  [[...FLEET, "--from", "2020-01-01"], "longer than the limit of 366d"],
])("replay %j is refused: %s", async (flags, message) => {
  const refusal = await forewarm("replay", fourDays, ...flags).catch((error) => error);
  expect(refusal).toBeInstanceOf(UsageError);
  expect(refusal.message).toContain(message);
});
