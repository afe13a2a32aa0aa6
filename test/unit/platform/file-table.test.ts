import { mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { getOverrides } from "../../../src/overrides/store.ts";
import { FileTable } from "../../../src/platform/io/file-table/table.ts";
import { VirtualClock } from "../../../src/platform/virtual-clock.ts";
import { DAY, HOUR } from "../../../src/series/time.ts";
import { putStatus } from "../../../src/status/store.ts";
import { tableContract } from "../../contract/table.ts";
import { gatewayTo, HOLD, portsWith, RENDER, statusOf } from "../../support/api.ts";
import { scratchFolder } from "../../support/cli.ts";

const scratch = scratchFolder();
const item = (sort, body = "{}", more = {}) => ({ partition: "target/media/render", sort, body, ...more });

function store() {
  const folder = mkdtempSync(join(scratch.folder, "store-"));
  const clock = new VirtualClock(1000);
  const log = { warn: vi.fn() };
  const open = (reserve = 0) => new FileTable(folder, clock, { reserve, log });
  const stored = () => open().query({ partition: "target/media/render" });
  return { folder, clock, log, open, stored, file: () => join(folder, readdirSync(folder)[0]) };
}

tableContract(() => store().open());

test("of many conditional writes at once, one wins", async () => {
  const table = store().open();
  const wins = await Promise.all(
    ["1", "2", "3"].map((body) => table.putIf(item("a", body, { revision: 1 }), undefined)),
  );
  expect([wins, (await table.get(item("a"))).body]).toEqual([[true, false, false], "1"]);
});

test("a crash at any byte of a write loses only that write", async () => {
  const { open, stored, file } = store();
  await open().put(item("a", "naïve\n"));
  const first = statSync(file()).size;
  await open().put(item("a", "✓"));
  const whole = readFileSync(file());
  for (let length = 0; length < whole.length; length += length < first ? 9 : 1) {
    writeFileSync(file(), whole.subarray(0, length));
    await open().put(item("b"));
    expect(await stored()).toEqual([...(length < first ? [] : [item("a", "naïve\n")]), item("b")]);
  }
});

test.each([
  ["overrides", '"sort"', "sort", "is damaged"],
  ["overrides", '"body"', '"bodx"', "is damaged"],
  ["status", '"version":1', '"version":2', "is from a newer forewarm"],
])("a file of %s with %s changed to %s is named, and left as it is", async (partition, right, wrong, message) => {
  const { open, file } = store();
  const [a, b] = ["a", "b"].map((sort) => item(sort, "{}", { partition }));
  await open().put(a);
  const text = readFileSync(file(), "utf8").replace(right, wrong);
  writeFileSync(file(), text);
  const table = open();
  for (const call of [table.get(a), table.put(b), table.sweep()].map((each) => each.catch(String))) {
    expect(await call).toContain(`${file()} ${message}`);
  }
  expect(readFileSync(file(), "utf8")).toBe(text);
});

test.each([
  ["status", '"sort":"a"', "?", ["b", "c"]],
  ["lease", '"revision"', '"revisiom"', ["b", "c"]],
  ["record/media/render", '{"version"', "\0\0", ["a", "b", "c"]],
  ["target/media/render", '{"sort":"b"', 'stray\n{"sort":"b"', ["a", "b", "c"]],
])("damage in a file of %s costs only its own line, running or restarted", async (partition, right, wrong, left) => {
  for (const restarts of [true, false]) {
    const { open, file, log } = store();
    const running = open();
    for (const sort of ["a", "b"]) await running.put(item(sort, "{}", { partition, revision: 1 }));
    writeFileSync(file(), readFileSync(file(), "utf8").replace(right, wrong));
    const table = restarts ? open() : running;
    expect(await table.query({ partition })).toHaveLength(left.length - 1);
    await table.put(item("c", "{}", { partition }));
    expect((await open().query({ partition })).map(({ sort }) => sort)).toEqual(left);
    expect(log.warn.mock.calls).toEqual([[expect.any(String), { path: file(), lines: 1 }]]);
  }
});

test("an item that is written again and again does not grow its file", async () => {
  const { open, stored, file } = store();
  const table = open();
  await table.put(item("fit"));
  for (let round = 0; round < 40; round++) await table.put(item("notes", `${round}`.padEnd(10_000)));
  expect(statSync(file()).size).toBeLessThan(100_000);
  expect((await stored()).map(({ body }) => body.trim())).toEqual(["{}", "39"]);
});

/** Gives a function that lets time pass, both on `clock` and for the process. */
function passing(clock) {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  return (seconds) => {
    clock.time += seconds;
    vi.advanceTimersByTime(seconds * 1000);
  };
}

test("a sweep drops what has expired, and then the empty file", async () => {
  const { open, stored, clock, folder } = store();
  const [table, pass] = [open(), passing(clock)];
  await Promise.all([table.put(item("a", "{}", { expiresAt: 1500 })), table.put(item("b", "{}", { expiresAt: 2500 }))]);
  await table.sweep();
  pass(1000);
  await table.sweep();
  expect(await stored()).toMatchObject([{ sort: "b" }]);
  pass(1000);
  await table.sweep();
  expect([readdirSync(folder), await table.get(item("b"))]).toEqual([[expect.stringMatching(/^swept/)], undefined]);
});

test.each(["while it runs", "across a restart"])("a clock that jumps 40 days %s deletes nothing", async (when) => {
  const { open, stored, clock } = store();
  const [before, pass] = [open(), passing(clock)];
  await before.put(item("a", "{}", { expiresAt: clock.now() + DAY }));
  await before.sweep();
  clock.time += 40 * DAY;
  const table = when === "while it runs" ? before : open();
  for (let hour = 0; hour < 20; hour++) {
    await table.put(item("notes", "".padEnd(30_000)));
    await table.sweep();
    pass(HOUR);
  }
  expect(await stored()).toMatchObject([{ sort: "a" }, { sort: "notes" }]);
  pass(4 * HOUR);
  await table.sweep();
  expect(await stored()).toMatchObject([{ sort: "notes" }]);
});

test("an override that is made while the clock is 40 days ahead drops no other", async () => {
  const ports = await portsWith();
  const call = gatewayTo(ports);
  const first = await call("POST", `${RENDER}/overrides`, HOLD);
  ports.clock.time += 40 * DAY;
  expect((await call("POST", `${RENDER}/overrides`, HOLD)).status).toBe(201);
  expect((await call("GET", `${RENDER}/overrides`)).body.overrides).toHaveLength(1);
  expect(await getOverrides(ports.table, "media/render")).toMatchObject([{ id: first.body.override.id }, {}]);
});

test("a disk that is nearly full still takes overrides, and a full one says so and loses none", async () => {
  const { open, folder } = store();
  await putStatus(open(), statusOf());
  const table = open(Number.POSITIVE_INFINITY);
  const call = gatewayTo({ ...(await portsWith()), table });
  const full = await putStatus(table, statusOf()).catch((error) => error);
  expect(full.message).toContain(`The store in ${folder} is full`);
  expect((await call("POST", `${RENDER}/overrides`, HOLD)).status).toBe(201);

  vi.spyOn(table, "putIf").mockRejectedValue(full);
  expect((await call("POST", `${RENDER}/overrides`, HOLD)).body).toMatchObject({ status: 507, detail: full.message });
  expect((await call("GET", `${RENDER}/overrides`)).body.overrides).toHaveLength(1);
});
