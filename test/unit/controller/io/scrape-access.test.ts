import { expect, test, vi } from "vitest";
import { PrometheusMetrics } from "../../../../src/controller/io/metrics.ts";
import { guardScrapes } from "../../../../src/controller/io/scrape-access.ts";
import { Refusal } from "../../../../src/platform/refusal.ts";

test("a scraper that has passed keeps its floors while the cluster cannot be asked, and loses them once refused", async () => {
  const authorize = vi.fn(async () => "prometheus");
  const guard = guardScrapes(() => authorize);
  const { text } = await new PrometheusMetrics().scrape(new Map([["media/render", 7]]));
  const sees = async (authorization) => {
    const request = new Request("http://localhost/metrics", { headers: { authorization } });
    return (await (await guard(request, new Response(text))).text()).includes("media/render");
  };
  expect(await sees("Bearer a")).toBe(true);
  authorize.mockRejectedValue(new Refusal("unavailable", "no answer"));
  expect([await sees("Bearer a"), await sees("Bearer b")]).toEqual([true, false]);
  authorize.mockRejectedValueOnce(new Refusal("forbidden", "no role"));
  expect([await sees("Bearer a"), await sees("Bearer a")]).toEqual([false, false]);
});
