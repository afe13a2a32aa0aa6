// A generated chat service whose requests never change in number, and whose prompts triple each afternoon.

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { replay } from "../../../src/backtest/replay.ts";
import { applyMeasurements, measurementsSchema, NO_MEASUREMENTS } from "../../../src/calibrate/live/measure.ts";
import { relearn } from "../../../src/calibrate/live/relearn.ts";
import { Scheduler } from "../../../src/controller/scheduler.ts";
import { explainShortRetention } from "../../../src/demand/arrivals.ts";
import { estimateWeights, NO_TOKENS, observeTokens, weighed } from "../../../src/demand/token-log.ts";
import { weighRequests } from "../../../src/demand/tokens.ts";
import { World } from "../../../src/demo/world.ts";
import { generateDemand, scheduledBatch } from "../../../src/fleet/requests/generated-demand.ts";
import { gaps } from "../../../src/series/series.ts";
import { sum } from "../../../src/series/statistics.ts";
import { DAY, HOUR, MINUTE } from "../../../src/series/time.ts";
import { readDemand } from "../../../src/target/metrics/read-demand.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { measuring, START } from "../../support/measuring.ts";
import { seededRandom } from "../../support/random.ts";
import { queueScaling } from "../../support/scaling.ts";

const RATE = 10;
const OUTPUT = 100;
const isAfternoon = (time) => time % DAY >= 12 * HOUR && time % DAY < 18 * HOUR;
const promptAt = (time) => (isAfternoon(time) ? 3000 : 1000);
/** A prompt token costs a tenth of an output token. So a request takes 8 s, or 16 s, and 10 s over the day. */
const secondsFor = (prompt, output = OUTPUT) => 0.004 * prompt + 0.04 * output;

function seriesOf(range, valueAt) {
  const series = gaps(range, MINUTE);
  const times = series.values.map((_, index) => range.from + index * MINUTE);
  return { ...series, values: times.map((time) => (time < START - 4 * DAY ? Number.NaN : valueAt(time))) };
}

function tokensIn(range, rateAt = () => RATE) {
  const random = seededRandom(range.from);
  return {
    requests: seriesOf(range, rateAt),
    prompt: seriesOf(range, (time) => rateAt(time) * promptAt(time)),
    output: seriesOf(range, (time) => rateAt(time) * OUTPUT),
    inFlight: seriesOf(range, (time) => rateAt(time) * secondsFor(promptAt(time)) * (0.8 + 0.4 * random())),
  };
}

const DAY_BEFORE = { from: START - DAY, to: START };
const near = (truth, share = 0.05) =>
  expect.toSatisfy((value) => Math.abs(value / truth - 1) <= share, `near ${truth}`);

async function floorsAt(demandText, times) {
  const world = new World(START);
  const annotations = { mode: "observe", demand: demandText, throughput: "1", "service-time": "10s" };
  world.cluster.put({
    metadata: {
      namespace: "chat",
      name: "llama",
      annotations: Object.fromEntries(
        Object.entries(annotations).map(([name, text]) => [`forewarm.dev/${name}`, text]),
      ),
    },
    spec: {
      scaleTargetRef: { name: "llama" },
      minReplicaCount: 1,
      triggers: [{ type: "prometheus", metadata: { query: "sum(vllm:num_requests_waiting)", threshold: "5" } }],
    },
  });
  const demand = {
    arrivals: async (_, range) => seriesOf(range, () => RATE),
    tokens: async (_, range) => tokensIn(range),
    depth: async () => undefined,
  };
  const service = new Scheduler({ ...world, demand }, world.config);
  const statuses = [];
  for (const time of times) {
    // Twice, so that the quiet window has passed.
    for (world.clock.time = START + time - 2 * MINUTE; world.clock.time < START + time; world.clock.time += MINUTE) {
      await service.tick();
    }
    statuses.push(...(await service.tick()));
  }
  return statuses;
}

test("with weigh=tokens the floor rises ahead of the long prompts and falls after them, and without it does not", async () => {
  const times = [11 * HOUR, 12 * HOUR - 4 * MINUTE, 19 * HOUR];
  const floors = async (text) => (await floorsAt(text, times)).map(({ floor }) => floor);
  const [morning, ahead, evening] = await floors("vllm:main{model_name=llama} weigh=tokens");
  expect(ahead).toBeGreaterThanOrEqual(16);
  expect(Math.max(morning, evening)).toBeLessThan(0.7 * ahead);
  const [before, unweighed] = await floors("vllm:main{model_name=llama}");
  expect(unweighed).toBeLessThanOrEqual(before);
});

test("a Prometheus that keeps too little for a weekly pattern is named in the status", async () => {
  const [status] = await floorsAt("vllm:main{model_name=llama}", [HOUR]);
  expect(status.warnings).toContainEqual(expect.stringMatching(/Prometheus "main" has only 4d.*weekly.*retention/));
  const month = seriesOf({ from: START - 10 * DAY, to: START + 18 * DAY }, () => RATE);
  expect(explainShortRetention(readDemand("vllm:main{model_name=llama}"), month)).toBeUndefined();
});

describe("the weights", () => {
  const log = observeTokens(NO_TOKENS, tokensIn(DAY_BEFORE));

  test("are measured from the requests in flight", () => {
    const { prompt, output } = estimateWeights(log);
    expect([prompt, output]).toEqual([near(0.004 / 10, 0.1), near(0.04 / 10, 0.1)]);
  });

  test("keep the first day's mean request as their unit when prompts grow for good", () => {
    const afternoon = tokensIn({ from: START + 12 * HOUR, to: START + 18 * HOUR });
    const later = [1, 2, 3].reduce((sofar) => observeTokens(sofar, afternoon), log);
    expect(weighed(afternoon.requests, afternoon, estimateWeights(later)).values.at(-1)).toEqual(near(16));
  });

  test("apply to all that arrives, although the tokens of a full server flatten", () => {
    const range = { from: START + 13 * HOUR, to: START + 14 * HOUR };
    const offered = seriesOf(range, () => 30);
    expect(weighed(offered, tokensIn(range), estimateWeights(log)).values.at(-1)).toEqual(near(48));
  });

  test("are stored in a form that opens", () => {
    const sample = JSON.parse(readFileSync("test/fixtures/stored/measurements-with-tokens.json", "utf8"));
    expect(measurementsSchema.parse(sample)).toEqual(sample);
    expect(estimateWeights(sample.tokens).output).toEqual(near(0.004, 0.1));
  });
});

test("a throughput that is measured on long prompts is in mean requests", async () => {
  // Four replicas of ten slots, under a backlog. Each finishes 0.625 afternoon requests a second.
  const source = readDemand("vllm:main{model_name=llama} weigh=tokens");
  const windows = ["a", "b", "c", "d"].flatMap((pod) =>
    Array.from({ length: 12 }, (_, index) => {
      const endedAt = START + 13 * HOUR + index * 5 * MINUTE;
      return {
        pod,
        instance: pod,
        model: "llama",
        endedAt,
        running: 10,
        completions: 0.625,
        promptRate: 0.625 * 3000,
        outputRate: 0.625 * OUTPUT,
        waiting: 50,
        leastWaiting: 50,
      };
    }),
  );
  const demand = {
    serving: async () => ({ windows, balance: [], copies: 1 }),
    starts: async () => undefined,
  };
  const { target } = measuring();
  const measurements = {
    ...NO_MEASUREMENTS,
    tokens: observeTokens(NO_TOKENS, tokensIn(DAY_BEFORE)),
    revision: { digest: 1, since: START + 12.5 * HOUR },
  };
  const range = { from: START - DAY, to: START + 14 * HOUR };
  const learned = await relearn(demand, { target, source, range }, measurements);
  const { settings } = applyMeasurements(target, measurements, learned, range.to);
  expect(settings).toMatchObject({ throughput: near(1), serviceTime: near(10) });
});

describe("a request log", () => {
  const random = seededRandom(1);
  const prompt = Array.from({ length: 2000 }, () => 2000 * random());
  const output = prompt.map(() => 200 * random());

  test("is weighed by its durations, and still adds up to its rows", () => {
    const duration = prompt.map((tokens, index) => 1000 * secondsFor(tokens, output[index]) * (0.5 + random()));
    const { work, summary } = weighRequests({ prompt, output, duration });
    expect(sum(work)).toBeCloseTo(2000);
    expect(work[0]).toEqual(near(secondsFor(prompt[0], output[0]) / 8, 0.1));
    expect(summary).toMatch(/measured to cost 0\.(09\d|1[01])/);
  });

  test("with no durations says that its weights are assumed, and counts a row with no tokens as a mean one", () => {
    const { work, summary } = weighRequests({ prompt: [400, 1200, Number.NaN], output: [100, 100, Number.NaN] });
    expect(work).toEqual([near(2 / 3), near(4 / 3), 1]);
    expect(summary).toContain("assumed");
  });
});

test.each([
  ["it is told", { requestSize: 500 }],
  ["it is not told", {}],
])("a history and a throughput in tokens give the floors that requests do, if %s their size", (_, told) => {
  const inRequests = { throughput: 0.5, serviceTime: 8, scaling: queueScaling({ queueLength: 4 }) };
  const floorsOf = (settings) => {
    const range = { from: START - 3 * DAY, to: START + 3 * HOUR };
    const history = generateDemand(scheduledBatch, range, settings.throughput, 1);
    const scored = { from: START, to: range.to };
    return [...replay({ history, range: scored, settings: { ...DEFAULT_SETTINGS, ...settings }, lateCosts: [10] })[0]];
  };
  const inTokens = floorsOf({ ...inRequests, throughput: 250, ...told });
  expect(Math.max(...inTokens)).toBeGreaterThanOrEqual(28);
  expect(sum(inTokens)).toEqual(near(sum(floorsOf(inRequests)), 0.02));
});
