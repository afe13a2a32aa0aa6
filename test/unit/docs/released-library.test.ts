// A program that uses only what docs/library.md of 0.1.0 shows. If a change breaks it, CHANGELOG.md needs an upgrade step.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import {
  DEFAULT_SCALING,
  DEFAULT_SETTINGS,
  type DecideInput,
  type Decision,
  decide,
  type Expectation,
  type FitInput,
  fitModel,
  type Instant,
  type Memory,
  type Model,
  type Outcome,
  type Plan,
  planAhead,
  type Reason,
  type ReplayInput,
  type Run,
  replay,
  type Scaling,
  type Seconds,
  type Series,
  type Settings,
  simulate,
  type TimeRange,
} from "../../../src/library.ts";

const settings: Settings = { ...DEFAULT_SETTINGS, throughput: 1, maxFloor: 20 };
const at = (clock: string): Instant => Date.parse(`2026-03-12T${clock}:00Z`) / 1000;
const step: Seconds = 60;

/** 20 a second from 11:00 to 11:30, on three days and today. */
const history: Series = {
  start: at("00:00") - 3 * 86_400,
  step,
  values: Float64Array.from({ length: 4 * 1440 }, (_, i) => (i % 1440 >= 660 && i % 1440 < 690 ? 20 : 0)),
};

test("by default the floor rises five minutes before a peak, and a longer cold start moves it earlier", () => {
  const range: TimeRange = { from: at("10:30"), to: at("11:05") };
  const minutesAhead = (given: Settings) => {
    const [floors = []] = replay({ history, range, settings: given, lateCosts: [10] });
    return 30 - [...floors].indexOf(20);
  };
  // A decision is made once a minute, so the floor may rise up to two decisions early.
  expect(minutesAhead(settings)).toBeOneOf([5, 6, 7]);
  expect(minutesAhead({ ...settings, coldStart: 900 })).toBe(minutesAhead(settings) + 10);
});

test("with KEDA's defaults and no floor, a fleet rests at zero and grows to 100 replicas, or to a lower maximum", () => {
  const range: TimeRange = { from: at("10:00"), to: at("11:00") };
  const afterQuiet = (rate: number, scaling: Scaling): Outcome => {
    const values = Float64Array.from({ length: 60 }, (_, minute) => (minute < 10 ? 0 : rate));
    return simulate({
      demand: { start: range.from, step, values },
      range,
      floors: [],
      settings: { ...settings, scaling },
    });
  };
  expect(afterQuiet(0, DEFAULT_SCALING).replicaHours).toBe(0);
  expect(afterQuiet(200, DEFAULT_SCALING).coldStarts).toBe(100);
  expect(afterQuiet(200, { ...DEFAULT_SCALING, maxReplicas: 30 }).coldStarts).toBe(30);
});

test("a model and a memory that were kept as JSON still decide, plan and refit", () => {
  const items: { sort: string; body: string }[] = JSON.parse(
    readFileSync("test/fixtures/stored/version-1/table.json", "utf8"),
  );
  // The sample is older than the last release, whose models also hold their sustained peak.
  const { model: sample } = JSON.parse(items.find(({ sort }) => sort === "fit")?.body ?? "");
  const kept: Model = { ...sample, sustained: { arrivals: 20, load: 20 } };
  const memory: Memory = { version: 1, held: 20, marks: [{ replicas: 20, at: at("10:54") }] };
  const now = at("10:55");
  const fitInput: FitInput = { history, now, settings, previous: kept };

  for (const model of [kept, fitModel(fitInput)]) {
    const input: DecideInput = { model, recent: history, queue: { waiting: 0, inFlight: 0 }, settings, memory, now };
    const next: { decision: Decision; memory: Memory } = decide(input);
    const reason: Reason = "peak-ahead";
    const expected: Expectation | undefined = next.decision.expected;
    expect(next.decision).toMatchObject({ at: now, floor: 20, reason });
    expect(expected?.p50).toBeCloseTo(20, -1);
    expect(decide({ ...input, memory: next.memory, now: now + step }).decision.floor).toBe(20);

    const plan: Plan = planAhead({ model, settings, now });
    const peak = Math.floor((at("11:15") - plan.start) / plan.step);
    expect(
      Math.min(plan.p10[peak] ?? 0, plan.p50[peak] ?? 0, plan.p90[peak] ?? 0, plan.wanted[peak] ?? 0),
    ).toBeGreaterThan(15);
  }
});

test("replayed floors run through the simulator, and make fewer requests late than none", () => {
  const range: TimeRange = { from: at("10:30"), to: at("12:00") };
  const decisions: Decision[] = [];
  const shares: number[] = [];
  const input: ReplayInput = {
    history,
    range,
    settings,
    lateCosts: [10],
    onDecision: (_column, decision) => decisions.push(decision),
    onProgress: (share) => shares.push(share),
  };
  const [floors = []] = replay(input);
  expect(decisions.map(({ floor }) => floor)).toEqual([...floors]);
  expect([floors.length, floors[0], floors[30], shares[0]]).toEqual([90, 0, 20, 0]);

  const run: Run = { demand: history, range, floors, settings };
  const [warmed, alone]: [Outcome, Outcome] = [simulate(run), simulate({ ...run, floors: [] })];
  expect(warmed.lateShare).toBeLessThan(alone.lateShare);
  expect(warmed.replicaHours).toBeGreaterThan(10);
  expect(warmed.coldStarts).toBeGreaterThanOrEqual(20);
});
