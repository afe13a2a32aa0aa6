import fc from "fast-check";
import { expect, test } from "vitest";
import { replay } from "../../../src/backtest/replay.ts";
import { decide } from "../../../src/floor/decide.ts";
import { fitModel } from "../../../src/floor/fit/fit.ts";
import { modelSchema } from "../../../src/floor/fit/model.ts";
import { planAhead } from "../../../src/floor/plan/plan-ahead.ts";
import { seriesEnd, within } from "../../../src/series/series.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { situation } from "../../support/situations.ts";

const RUNS = { seed: 7, numRuns: 12 };

/** A level, a daily burst, bursts at random and gaps, at any size and in any step. */
const situations = fc
  .record({
    size: fc.constantFrom(0, 1e-6, 0.3, 4, 60, 1e9),
    level: fc.constantFrom(0, 0.1, 1),
    burstAt: fc.integer({ min: 18, max: 23 }),
    surprises: fc.constantFrom(0, 0.01, 0.3),
    gaps: fc.constantFrom(0, 0.05, 0.4),
    noise: fc.constantFrom(0, 0.1, 1),
    days: fc.integer({ min: 3, max: 6 }),
    step: fc.constantFrom(5 * MINUTE, 10 * MINUTE, HOUR),
    coldStart: fc.constantFrom(0, MINUTE, 5 * MINUTE, 15 * MINUTE),
    timezone: fc.constantFrom("UTC", "Asia/Kathmandu", "America/Los_Angeles"),
  })
  .map(({ size, level, burstAt, surprises, gaps, ...options }) => {
    const rule = ({ hour, random }) =>
      random() < gaps
        ? Number.NaN
        : size * (level + Number(Math.floor(hour) === burstAt) + Number(random() < surprises));
    const { history, settings } = situation(rule, options);
    return { history, settings, range: { from: seriesEnd(history) - 6 * HOUR, to: seriesEnd(history) } };
  });

const holds = (check) => fc.assert(fc.property(situations, check), RUNS);

test("a plan is finite, not negative, and ordered by quantile", () => {
  holds(({ history, settings, range }) => {
    const model = fitModel({ history, now: range.to, settings });
    const { p10, p50, p90, wanted } = planAhead({ model, settings, now: range.to });
    const isSound = (i) => 0 <= p10[i] && p10[i] <= p50[i] && p50[i] <= p90[i] && Number.isFinite(p90[i] + wanted[i]);
    expect(wanted.length > 0).toBe(model.learned !== undefined);
    expect(wanted.findIndex((_, i) => !isSound(i))).toBe(-1);
  });
});

test("a model decides the same after it has been stored", () => {
  holds(({ history, settings, range }) => {
    const model = fitModel({ history, now: range.from, settings });
    const stored = modelSchema.parse(JSON.parse(JSON.stringify(model)));
    const input = { recent: history, settings, memory: undefined, now: range.from + HOUR };
    const { decision } = decide({ ...input, model });
    expect(decide({ ...input, model: stored }).decision).toEqual(decision);
    expect(decision.message).not.toMatch(/NaN|undefined|Infinity/);
  });
});

test("a higher late cost never gives a lower floor, in any minute", () => {
  holds((input) => {
    const timelines = replay({ ...input, lateCosts: [0, 1, 3, 10, 11, 100, 3000] });
    for (const [index, floors] of timelines.entries()) {
      expect(floors.findIndex((floor, minute) => floor < (timelines[index - 1]?.[minute] ?? 0))).toBe(-1);
    }
  });
});

test("floors repeat exactly, whatever the demand that is not yet visible", () => {
  holds(({ history, settings, range }) => {
    const cut = seriesEnd(within(history, { from: history.start, to: range.from + 3 * HOUR }));
    const values = history.values.map((rate, index) => (history.start + index * history.step < cut ? rate : 77));
    const blind = { from: range.from, to: cut + history.step + settings.metricDelay };
    const [floors, altered] = [history, { ...history, values }].map((each) =>
      replay({ history: each, range: blind, settings, lateCosts: [10, 1000] }),
    );
    expect(altered).toEqual(floors);
  });
});
