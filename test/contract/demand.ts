import { expect, test } from "vitest";
import type { Demand, QueueDepth } from "../../src/demand/demand.ts";
import { alignDown, MINUTE } from "../../src/series/time.ts";
import { readDemand } from "../../src/target/metrics/read-demand.ts";

/** Lists hold a count for each minute from `start`, and NaN for a minute without a point. */
export interface QueueFacts {
  start: number;
  sent?: number[];
  deleted?: number[];
  /** Of the first minute. */
  oldestAge?: number;
  depth?: QueueDepth;
}

const start = alignDown(Date.now() / 1000, MINUTE) - 30 * MINUTE;
const range = { from: start, to: start + 3 * MINUTE };
const rates = (...values: number[]) => ({ start, step: MINUTE, values: Float64Array.from(values) });

export function demandContract(
  open: () => { demand: Demand; addQueue(name: string, facts: QueueFacts): Promise<void> },
) {
  test("demand is a rate for each minute of the range, in which a gap is not a zero", async () => {
    const { demand, addQueue } = open();
    await addQueue("rates", { start: start - MINUTE, sent: [600, 120, Number.NaN, 0, 600], deleted: [0, 30, 60] });
    expect(await demand.arrivals(readDemand("sqs:rates"), range)).toEqual(rates(2, Number.NaN, 0));
    expect(await demand.completions(readDemand("sqs:rates"), range)).toEqual(rates(0.5, 1, Number.NaN));
  });

  test("the demand of several queues is their sum, with a gap where one has a gap", async () => {
    const { demand, addQueue } = open();
    await addQueue("left", { start, sent: [60, 60, 60], oldestAge: 7, depth: { waiting: 3, inFlight: 1, delayed: 0 } });
    await addQueue("right", {
      start,
      sent: [120, Number.NaN, 0],
      oldestAge: 40,
      depth: { waiting: 1, inFlight: 2, delayed: 2 },
    });
    const both = readDemand("sqs:left,right");
    expect(await demand.arrivals(both, range)).toEqual(rates(3, Number.NaN, 1));
    expect(await demand.depth(both)).toEqual({ waiting: 4, inFlight: 3, delayed: 2 });
    expect(await demand.oldestAge(both, range)).toBe(40);
  });

  test("a queue that does not exist has only gaps for demand, and its depth is an error", async () => {
    const { demand } = open();
    const absent = readDemand("sqs:absent");
    expect(await demand.arrivals(absent, range)).toEqual(rates(Number.NaN, Number.NaN, Number.NaN));
    expect(await demand.oldestAge(absent, range)).toBeUndefined();
    await expect(demand.depth(absent)).rejects.toThrow(/SQS.*does not exist/);
  });
}
