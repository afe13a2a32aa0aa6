import { describe, expect, test, vi } from "vitest";
import { REASONS } from "../../../../src/floor/decision.ts";
import { getFit, putFit } from "../../../../src/floor/fit/store.ts";
import { DAY } from "../../../../src/series/time.ts";
import { daily, ID, scenario, workerOf } from "../../../support/scenario.ts";

const fail = (message) => async () => {
  throw new Error(message);
};

describe("9. failure leads toward the base, slowly", () => {
  test("without recent data, the seasonal forecast alone raises and lowers the floor", async () => {
    const s = scenario();
    await s.runTo("08:40");
    s.world.demand.arrivals = fail("CloudWatch is down");
    s.world.demand.depth = fail("SQS is down");
    await s.runTo("09:55");
    expect(s.minimumAt("08:56")).toBeGreaterThanOrEqual(20);
    expect(s.statusAt("08:56").warnings.join()).toMatch(/CloudWatch is down/);
    expect(s.minimumAt("09:55")).toBeNull();
  });

  test.each([
    ["no-model", () => undefined],
    ["stale-model", (fit) => ({ ...fit, model: { ...fit.model, fittedAt: fit.model.fittedAt - 2 * DAY } })],
  ])("with %s, the floor returns to the base after the quiet window", async (reason, spoil) => {
    const s = scenario({ usual: daily({ "09:00": 20, "09:10": 0 }), annotations: { "quiet-window": "10m" } });
    await s.runTo("09:09");
    s.world.fits.request = async () => {};
    const fit = spoil(await getFit(s.world.table, ID));
    await (fit ? putFit(s.world.table, ID, fit) : s.world.table.delete({ partition: `target/${ID}`, sort: "fit" }));
    await s.runTo("09:30");
    expect(s.minimumAt("09:17")).toBeGreaterThanOrEqual(20);
    expect(s.minimumAt("09:30")).toBeNull();
    expect(s.statusAt("09:30").reason).toBe(reason);
  });

  test("a target that is set aside keeps its floor until that expires", async () => {
    const s = scenario({ spec: { minReplicaCount: 2 } });
    await s.runTo("09:00");
    s.edit({ annotations: { "forewarm.dev/late-cost": "high" } });
    await s.runTo("09:31");
    expect(s.minimumAt("09:14")).toBeGreaterThanOrEqual(20);
    expect(s.minimumAt("09:31")).toBe(2);
  });

  test("one target's failure does not touch another", async () => {
    const s = scenario();
    s.world.add(workerOf({ name: "broken" }));
    s.world.add(workerOf({ name: "mistyped", annotations: { "cold-start": "5" } }));
    const patch = s.world.cluster.patch.bind(s.world.cluster);
    s.world.cluster.patch = (id, body) => (id === "media/broken" ? fail("the webhook said no")() : patch(id, body));
    await s.runTo("08:58");
    expect(s.minimumAt("08:58")).toBeGreaterThanOrEqual(20);
    expect(s.statusAt("08:58", "broken")).toMatchObject({
      state: "failing",
      floor: 0,
      message: expect.stringContaining("webhook"),
    });
    expect(s.statusAt("08:58", "mistyped")).toMatchObject({
      state: "set-aside",
      message: expect.stringMatching(/forewarm.dev\/cold-start.*"5m"/),
    });
    expect(s.events("TargetSetAside")).toHaveLength(1);
    expect(s.metrics("TargetErrors").at(-1).value).toBe(2);
  });
});

describe("10. every decision is a value", () => {
  test("each minute has a reason code and a sentence, also when nothing is done", async () => {
    const s = scenario();
    await s.runTo("09:55");
    for (const clock of s.clocks()) {
      expect(REASONS).toContain(s.statusAt(clock).reason);
      expect(s.statusAt(clock).message).toMatch(/^[A-Z]\S* .+/);
    }
    expect(s.statusAt("08:41")).toMatchObject({ reason: "no-peak", state: "at-base" });
    expect(s.statusAt("08:56")).toMatchObject({ reason: "peak-ahead", message: expect.stringContaining("09:00") });
  });
});

describe("11. only the operator names endpoints", () => {
  test("of a queue's URL and endpoint, only region, account and name reach a port", async () => {
    const metadata = {
      queueURL: "https://tenant.example/123456789012/render",
      awsEndpoint: "https://tenant.example",
      awsRegion: "eu-west-1",
    };
    const config = { grants: new Map([["media", ["sqs:*"]]]) };
    const s = scenario({ config, spec: { triggers: [{ type: "aws-sqs-queue", metadata }] } });
    const spies = ["arrivals", "depth"].map((method) => vi.spyOn(s.world.demand, method));
    await s.runTo("08:41");
    const sources = spies.flatMap((spy) => spy.mock.calls.map(([source]) => source));
    expect(sources.length).toBeGreaterThan(2);
    for (const { delays: _, ...source } of sources) {
      expect(source).toEqual({
        kind: "sqs",
        queues: [{ region: "eu-west-1", account: "123456789012", name: "render" }],
      });
    }
  });

  test("a region that is really a host sets the target aside", async () => {
    const metadata = { queueURL: "render", awsRegion: "tenant.example/#" };
    const s = scenario({ spec: { triggers: [{ type: "aws-sqs-queue", metadata }] } });
    const arrivals = vi.spyOn(s.world.demand, "arrivals");
    await s.runTo("08:41");
    expect(arrivals).not.toHaveBeenCalled();
    expect(s.statusAt("08:41")).toMatchObject({ state: "set-aside", message: expect.stringContaining("awsRegion") });
  });
});
