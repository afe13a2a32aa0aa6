import { expect, test } from "vitest";
import { MINUTE } from "../../../src/series/time.ts";
import { daily, scenario } from "../../support/scenario.ts";

test("with mode alone, one late peak teaches the throughput and the cold start, and the next peak is on time", async () => {
  const s = scenario({
    usual: daily({ "09:00": 20, "09:30": 0, "11:00": 20, "11:30": 0 }),
    coldStart: 9 * MINUTE,
    annotations: { throughput: undefined, "service-time": undefined, "cold-start": undefined },
    spec: { minReplicaCount: 2, maxReplicaCount: 30 },
  });
  await s.runTo("10:30");
  expect(s.statusAt("08:56")).toMatchObject({
    floor: 2,
    reason: "throughput-unknown",
    message: expect.stringContaining("backlog"),
  });
  expect(s.statusAt("10:30").throughput).toBeCloseTo(1, 1);
  expect(s.metrics("ColdStart").at(-1).value).toBe(9 * MINUTE);
  const { late } = s.worker.workload;
  expect(late).toBeGreaterThan(0);

  await s.runTo("11:30");
  expect(s.minimumAt("10:51")).toBeGreaterThanOrEqual(20);
  expect(s.worker.workload.late).toBe(late);
});
