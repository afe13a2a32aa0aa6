import { expect, test } from "vitest";
import { PrometheusMetrics } from "../../../../src/controller/io/metrics.ts";

const sample = (name, value, Target) => ({ name, value, at: 0, dimensions: Target && { Target } });

test("every cold start of a tick is published, and stays until its target leaves", async () => {
  const metrics = new PrometheusMetrics();
  async function tick(target, ...starts) {
    const coldStarts = starts.map((seconds) => sample("ColdStart", seconds, target));
    metrics.record([sample("Ticks", 1), ...coldStarts, sample("Floor", 3, target)]);
    return (await metrics.scrape(new Map())).text;
  }
  expect(await tick("media/render")).toContain('forewarm_cold_start_seconds_count{target="media/render"} 0');
  await tick("media/render", 500, 100, 110);
  const later = await tick("media/render");
  expect(later).toContain('forewarm_cold_start_seconds_count{target="media/render"} 3');
  expect(later).toContain('forewarm_cold_start_seconds_sum{target="media/render"} 710');
  expect(later).toContain('forewarm_cold_start_seconds_bucket{le="120",target="media/render"} 2');
  expect(await tick("media/other")).not.toContain("media/render");
});
