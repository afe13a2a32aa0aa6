// What each released format looked like when it was written. These samples are never regenerated.

import { readdirSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openLearned } from "../../../src/controller/fit/fit.ts";
import { getWriter, withLease } from "../../../src/controller/lease.ts";
import { getControllerState } from "../../../src/controller/state-store.ts";
import { updateSummary } from "../../../src/floor/fit/hourly-summary.ts";
import { getFit } from "../../../src/floor/fit/store.ts";
import { EVERYTHING } from "../../../src/floor/override.ts";
import { getOverrides, readOverrides } from "../../../src/overrides/store.ts";
import { FileTable } from "../../../src/platform/io/file-table/table.ts";
import { MemoryTable } from "../../../src/platform/memory-table.ts";
import { release } from "../../../src/release/release.ts";
import { readRecord } from "../../../src/savings/record-store.ts";
import { getWeek } from "../../../src/savings/week-store.ts";
import { gaps, valueAt } from "../../../src/series/series.ts";
import { DAY, fromIsoTime, HOUR, MINUTE } from "../../../src/series/time.ts";
import { getStatus, listDecisions } from "../../../src/status/store.ts";
import { readState } from "../../../src/target/minimum.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { STATE_ANNOTATION } from "../../../src/target/state.ts";
import { gatewayTo, HOLD, RENDER } from "../../support/api.ts";
import { daily, ID, scenario } from "../../support/scenario.ts";

const SAMPLES = "test/fixtures/stored";

/** A fit as version 2 of the model has it: the simulated results have other names, and all else is as it was. */
function migrated({ model: { learned, ...model }, ...fit }) {
  const { payoff, ...rest } = learned;
  const renamed = ({ replicaHours, ...others }) => ({ billedHours: replicaHours, ...others });
  const tuning = payoff && {
    ...payoff,
    alone: renamed(payoff.alone),
    tried: expect.arrayContaining(payoff.tried.map((each) => expect.objectContaining(renamed(each)))),
  };
  return { ...fit, model: { ...model, version: 2, learned: { ...rest, tuning } } };
}

describe.each(readdirSync(SAMPLES).filter((name) => name.startsWith("version-")))(
  "what was stored in %s",
  (version) => {
    const read = (name) => JSON.parse(readFileSync(`${SAMPLES}/${version}/${name}.json`, "utf8"));
    const [items, object] = [read("table"), read("scaledobject")];
    const bodyOf = (partition, sort) =>
      JSON.parse(items.find((item) => item.partition === partition && item.sort === sort).body);

    /** The samples were taken at 10:53, during the pre-warm for a peak at 11:00. */
    async function upgraded() {
      const s = scenario({ from: "10:54", usual: daily({ "11:00": 20, "11:30": 0 }) });
      s.world.cluster.put(object);
      for (const item of items) await s.world.table.put(item);
      return s;
    }

    test("opens whole", async () => {
      const { table } = (await upgraded()).world;
      expect(readState(object)).toMatchObject(JSON.parse(object.metadata.annotations[STATE_ANNOTATION]));
      expect(await getFit(table, ID)).toMatchObject(migrated(bodyOf(`target/${ID}`, "fit")));
      expect(await getControllerState(table, object)).toMatchObject(bodyOf(`target/${ID}`, "notes"));
      expect(await getStatus(table, ID)).toMatchObject(bodyOf("status", ID));
      expect((await listDecisions(table, ID)).entries.reverse()).toMatchObject(
        items.filter(({ partition }) => partition === `decisions/${ID}`).map(({ body }) => JSON.parse(body)),
      );
      for (const scope of [ID, EVERYTHING]) {
        const standing = bodyOf("overrides", scope).entries.filter(({ cancelledAt }) => !cancelledAt);
        expect(await getOverrides(table, scope)).toMatchObject(standing.map(({ override }) => override));
      }
    });

    test("keeps a pre-warm going, on the stored model and measurements", async () => {
      const s = await upgraded();
      s.world.fits.request = async () => {};
      await s.runTo("10:55");
      expect(s.statusAt("10:55")).toMatchObject({ base: 2, reason: "peak-ahead", throughput: 1, leadTime: 645 });
      expect(s.minimumAt("10:55")).toBeGreaterThanOrEqual(20);
    });

    test("gives the base back", async () => {
      const s = await upgraded();
      expect(await release(s.world)).toEqual([{ target: ID, from: 22, to: 2 }]);
      expect(s.annotations()).toEqual({ "forewarm.dev/mode": "active" });
    });

    test("a lease that is held keeps a tick out", async () => {
      const { world } = await upgraded();
      const held = { ...bodyOf("lease", "reconcile"), until: world.clock.now() + 55 };
      await world.table.put({ partition: "lease", sort: "reconcile", body: JSON.stringify(held), revision: 1 });
      expect(await withLease(world, async () => "ran")).toBeUndefined();
    });
  },
);

test("controller state and a status with an idle tally, a person's raise and a pool open whole", async () => {
  const items = JSON.parse(readFileSync(`${SAMPLES}/restraints-1.json`, "utf8"));
  const { table } = scenario({ days: 0 }).world;
  for (const item of items) await table.put(item);
  const [notes, status] = items.map(({ body }) => JSON.parse(body));
  const object = { metadata: { namespace: "media", name: "render", uid: notes.uid } };
  expect(await getControllerState(table, object)).toMatchObject(notes);
  expect(await getStatus(table, ID)).toMatchObject(status);
});

test("a fit with a warning and a record of its floors, and a status with a pool and a spill target, open whole", async () => {
  const items = JSON.parse(readFileSync(`${SAMPLES}/fit-and-links-1.json`, "utf8"));
  const { table } = scenario({ days: 0 }).world;
  for (const item of items) await table.put(item);
  const [fit, status] = items.map(({ body }) => JSON.parse(body));
  expect([fit.warning, status.pool, status.spillsTo]).toEqual([
    expect.stringContaining("retention"),
    "a100",
    "media/cloud",
  ]);
  expect(await getFit(table, ID)).toMatchObject(migrated(fit));
  expect(await getStatus(table, ID)).toMatchObject(status);
});

describe("the shapes in table-2.json", () => {
  const items = JSON.parse(readFileSync(`${SAMPLES}/table-2.json`, "utf8"));
  const bodyOf = (name) => JSON.parse(items.find(({ partition, sort }) => [partition, sort].includes(name)).body);
  const table = new MemoryTable();
  const now = bodyOf("status").at;
  beforeAll(() => Promise.all(items.map((item) => table.put(item))));

  test("a fit with version 2 of the model, a monthly peak and a learned replica opens whole", async () => {
    const [fit, sample] = [await getFit(table, ID), bodyOf("fit")];
    expect(fit).toMatchObject(sample);
    expect(sample.model).toMatchObject({ version: 2, learned: { monthly: [{ rule: 15 }] } });
    expect(openLearned(fit, JSON.parse(sample.source))).toMatchObject(sample.learned);
  });

  test("the controller state, the status, the writer and the week's savings open whole", async () => {
    const object = { metadata: { namespace: "media", name: "render", uid: bodyOf("notes").uid } };
    expect(await getControllerState(table, object)).toMatchObject(bodyOf("notes"));
    expect(await getStatus(table, ID)).toMatchObject(bodyOf("status"));
    expect(await getWriter(table)).toBe(bodyOf("writer").name);
    expect(await getWeek(table, ID)).toMatchObject(bodyOf("savings"));
  });

  test("a namespace's recurring factor reaches its targets", async () => {
    expect(await readOverrides(table, ID)).toMatchObject([bodyOf("overrides").entries[0].override]);
  });

  test("the hourly summary gives each hour's most demand", async () => {
    const { source } = bodyOf("hours");
    const arrivals = gaps({ from: now - HOUR, to: now }, MINUTE);
    const update = { id: ID, source, arrivals, excluded: [], settings: DEFAULT_SETTINGS, now };
    const summary = await updateSummary(table, update, (error) => expect.unreachable(error));
    const times = ["2026-01-14T10:00:00Z", "2026-01-15T10:00:00Z", "2026-01-15T20:00:00Z"];
    expect(times.map((time) => Math.round(valueAt(summary, fromIsoTime(time))))).toEqual([8, 32, 0]);
  });

  test("the record gives its nodes, its pool's GPUs and its reservation", async () => {
    const record = await readRecord(table, ID, { from: now, to: now + MINUTE });
    expect([record.floor[0], record.nodes[0], record.poolGpus[0]]).toEqual([8, 2, 8]);
    expect(record.setups).toMatchObject(bodyOf(`record/${ID}`).setups);
  });

  test("a folder goes on from the time of its last sweep", async () => {
    const folder = await mkdtemp(join(tmpdir(), "forewarm-stored-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    const { until } = bodyOf("swept");
    const files = new FileTable(folder, { now: () => until + DAY });
    await files.put(items.find(({ partition }) => partition === "swept"));
    await files.put({ partition: "p", sort: "ended", body: "{}", expiresAt: until - 1 });
    await files.put({ partition: "p", sort: "later", body: "{}", expiresAt: until + HOUR });
    await files.sweep();
    expect(await files.query({ partition: "p" })).toMatchObject([{ sort: "later" }]);
  });
});

test("every kind and version of item that the service writes has a sample", async () => {
  const describeItem = ({ partition, sort, body }) =>
    `${partition.startsWith("target/") ? sort : partition.split("/")[0]} ${JSON.parse(body).version}`;
  const files = readdirSync(SAMPLES, { recursive: true }).filter((name) => name.endsWith(".json"));
  const samples = files.map((name) => JSON.parse(readFileSync(`${SAMPLES}/${name}`, "utf8"))).filter(Array.isArray);
  const { world } = scenario();
  const put = vi.spyOn(world.table, "put");
  await world.tick();
  await gatewayTo(world)("POST", `${RENDER}/overrides`, HOLD);
  world.clock.time += DAY;
  await world.tick();
  const written = new Set(put.mock.calls.map(([item]) => describeItem(item)));
  expect([...written]).toEqual(expect.arrayContaining(["days 1", "hours 1", "overrides 1"]));
  expect(samples.flat().map(describeItem)).toEqual(expect.arrayContaining([...written]));
});
