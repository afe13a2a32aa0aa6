import { expect, test } from "vitest";
import { runSchedule } from "../../support/faults/schedule.ts";

// `npm run bench:faults` runs 20,000 of these, and shows that they notice a broken guard.
test.each(Array.from({ length: 20 }, (_, seed) => seed))("no promise is broken by fault schedule %i", async (seed) => {
  expect(await runSchedule(seed)).toEqual([]);
});
