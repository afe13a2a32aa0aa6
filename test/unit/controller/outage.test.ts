import { expect, test, vi } from "vitest";
import { skippingOutages } from "../../../src/controller/tick/outage.ts";

const sourceIn = (region) => ({ kind: "sqs", queues: [{ region, account: "123456789012", name: "render" }] });
const RANGE = { from: 0, to: 60 };

/** CloudWatch in eu-west-1 fails each read after `seconds`. Everything else answers. */
async function afterThirtyReads(seconds) {
  let time = 0;
  const arrivals = vi.fn(async ({ queues }) => {
    if (queues[0].region !== "eu-west-1") return "a series";
    time += seconds;
    throw new Error("no answer");
  });
  const demand = skippingOutages({ arrivals, depth: async () => "a depth" }, { now: () => time });
  for (let read = 0; read < 30; read++) await expect(demand.arrivals(sourceIn("eu-west-1"), RANGE)).rejects.toThrow();
  return { demand, calls: arrivals.mock.calls.length };
}

test("a tick stops asking a dependency that has gone silent, and still asks the others", async () => {
  const { demand, calls } = await afterThirtyReads(10);
  expect(calls).toBe(20);
  await expect(demand.arrivals(sourceIn("eu-west-1"), RANGE)).rejects.toThrow("20 reads of this tick unanswered");
  expect(await demand.arrivals(sourceIn("us-east-1"), RANGE)).toBe("a series");
  expect(await demand.depth(sourceIn("eu-west-1"))).toBe("a depth");
});

test("reads that fail at once hold nobody up, so all are made", async () => {
  expect((await afterThirtyReads(0)).calls).toBe(30);
});

test("a tenant whose queries are slow is given up on, and another on the same server is not", async () => {
  let time = 0;
  const arrivals = async ({ tenant }) => (time += tenant === "slow" ? 8 : 0);
  const demand = skippingOutages({ arrivals }, { now: () => time });
  const read = (tenant) => demand.arrivals({ kind: "prometheus", server: "main", tenant }, RANGE);
  expect([await read("slow"), await read("slow")]).toEqual([8, 16]);
  await expect(read("slow")).rejects.toThrow("too slow");
  expect([await read("media"), await read("media")]).toEqual([16, 16]);
});
