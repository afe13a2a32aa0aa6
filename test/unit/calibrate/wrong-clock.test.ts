import { expect, test } from "vitest";
import { dueTokens, NO_TOKENS } from "../../../src/demand/token-log.ts";
import { DAY, MINUTE } from "../../../src/series/time.ts";
import { measuring, pod, START } from "../../support/measuring.ts";

test("after one tick with the clock 40 days ahead, throughput is still measured", async () => {
  const service = measuring();
  const pods = [1, 2].map(() => pod(START - DAY, { readyAt: START - DAY + MINUTE }));
  for (let minute = 0; minute < 60; minute++) {
    const at = START + minute * MINUTE;
    service.complete(at, 120);
    await service.tick(minute === 4 ? at + 40 * DAY : at, pods, { waiting: 100, inFlight: 2 });
  }
  expect(service.settings().throughput).toBe(1);
});

test("tokens that were read up to 40 days ahead are read again from now", () => {
  expect(dueTokens({ ...NO_TOKENS, readTo: START + 40 * DAY }, 0, START)?.to).toBe(START);
});
