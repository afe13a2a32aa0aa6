import { expect, test } from "vitest";
import type { FitQueue } from "../../src/controller/ports.ts";

export function fitQueueContract(open: () => Promise<{ fits: FitQueue; received(): Promise<string[]> }>) {
  test("a fit queue delivers each of many requests made together, once", async () => {
    const { fits, received } = await open();
    const ids = Array.from({ length: 23 }, (_, index) => `media/worker-${index}`).sort();
    await Promise.all(ids.map((id) => fits.request(id)));
    expect((await received()).sort()).toEqual(ids);
    expect(await received()).toEqual([]);
  });
}
