import { expect, onTestFinished, test, vi } from "vitest";
import { scheduledBatch } from "../../../src/fleet/requests/generated-demand.ts";
import { WorkerPool } from "../../../src/platform/io/worker-pool.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { historyOf, START, settingsOf } from "../../support/backtests.ts";

test("a job that runs out of time or of memory fails alone, and the next one gets a new process", async () => {
  const pool = new WorkerPool({ size: 1, heapMb: 128, timeout: 5 * MINUTE });
  onTestFinished(() => pool.stop());
  const input = { history: historyOf(scheduledBatch, 9), settings: settingsOf() };
  const fitFor = (span) => pool.run("models", { ...input, range: { from: START + DAY, to: START + DAY + span } });
  expect(await fitFor(HOUR)).toHaveLength(1);

  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const slow = expect(fitFor(10_000 * DAY)).rejects.toThrow("it took more than 300s");
  await vi.advanceTimersByTimeAsync(5 * MINUTE * 1000 + 10);
  vi.useRealTimers();
  await slow;

  await expect(fitFor(1_000_000 * DAY)).rejects.toThrow("it took more than 128 MB");
  expect(await fitFor(2 * HOUR)).toHaveLength(2);
});
