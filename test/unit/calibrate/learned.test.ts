import { expect, test } from "vitest";
import { learnRouter } from "../../../src/calibrate/learn/fleet.ts";
import { applyLearned } from "../../../src/calibrate/learn/learned.ts";
import { Random } from "../../../src/series/random.ts";
import { readTarget } from "../../../src/target/read-target.ts";

const RANGE = { low: 1.1, high: 1.3 };

function apply(annotations, { query = "sum(vllm:num_requests_waiting)", threshold = "3", lowerBound = false } = {}) {
  const target = readTarget({
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: { name: "chat", namespace: "llm", annotations },
    spec: {
      scaleTargetRef: { name: "chat" },
      triggers: [{ type: "prometheus", metricType: "Value", metadata: { query, threshold } }],
    },
  });
  const { settings, origins } = applyLearned(target, {
    version: 1,
    settings: {
      throughput: { value: "1.2", range: RANGE, lowerBound, from: "backlogs" },
      "max-batch": { value: "55", from: "backlogs" },
    },
    achieved: { firstTokenTime: 2 },
    warnings: [],
  });
  return { settings, origins: Object.fromEntries(origins.map((origin) => [origin.name, origin])) };
}

test("an annotation wins, and each setting says where it came from", () => {
  const { settings, origins } = apply({ "forewarm.dev/throughput": "1" });
  expect(settings).toMatchObject({ throughput: 1, maxBatch: 55, maxWait: 30 });
  expect(origins).toMatchObject({
    throughput: { origin: "annotated", value: "1", contradictedBy: undefined },
    "max-batch": { origin: "measured", from: "backlogs" },
    "max-wait": { origin: "assumed", value: "30s", from: expect.stringContaining("2s or less") },
  });
});

test.each([
  ["0.6", false, "1.2"],
  ["2.4", false, "1.2"],
  ["0.6", true, "1.2"],
  ["2.4", true, undefined],
])("a throughput of %s against 1.2 (a lower bound: %s) is contradicted by %s", (value, lowerBound, expected) => {
  const { settings, origins } = apply({ "forewarm.dev/throughput": value }, { lowerBound });
  expect(origins.throughput.contradictedBy).toBe(expected);
  expect(settings).toMatchObject({ throughput: Number(value) });
  expect(settings.maxBatch).toBeUndefined();
});

const p95 = (metric) => `histogram_quantile(0.95, sum by (le) (rate(vllm:${metric}_seconds_bucket[1m])))`;

test.each([
  ["time_to_first_token", "2", { maxWait: 2 }],
  ["inter_token_latency", "0.05", { maxWait: 30, maxTokenTime: 0.05 }],
  ["e2e_request_latency", "20", { maxWait: 30 }],
])("a trigger on %s at %s gives the limits %o", (metric, threshold, limits) => {
  expect(apply({}, { query: p95(metric), threshold }).settings).toMatchObject(limits);
});

test.each([2, 3, 12])("%i pods whose loads are independent are routed at random", (pods) => {
  const random = new Random(1);
  const windows = Array.from({ length: 1000 * pods }, (_, index) => ({
    endedAt: Math.floor(index / pods),
    runningAtEnd: random.poisson(12),
  }));
  expect(learnRouter(windows).routing.value).toBe("random");
  expect(learnRouter(windows.slice(0, 5 * pods))).toEqual({});
});
