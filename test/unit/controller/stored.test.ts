// What each released format looked like when it was written. These samples are never regenerated.
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { withLease } from "../../../src/controller/lease.ts";
import { getControllerState } from "../../../src/controller/state-store.ts";
import { getFit } from "../../../src/floor/fit/store.ts";
import { EVERYTHING } from "../../../src/floor/override.ts";
import { getOverrides } from "../../../src/overrides/store.ts";
import { release } from "../../../src/release/release.ts";
import { getStatus, listDecisions } from "../../../src/status/store.ts";
import { readState } from "../../../src/target/minimum.ts";
import { STATE_ANNOTATION } from "../../../src/target/state.ts";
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
