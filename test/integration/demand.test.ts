import { ReceiveMessageCommand, SendMessageCommand } from "@aws-sdk/client-sqs";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { readArrivals } from "../../src/demand/arrivals.ts";
import { type DemandOptions, liveDemand } from "../../src/demand/io/live-demand.ts";
import { type Series, valueAt, within } from "../../src/series/series.ts";
import { DAY, fromIsoTime, HOUR, MINUTE } from "../../src/series/time.ts";
import { readDemand } from "../../src/target/metrics/read-demand.ts";
import { demandContract, type QueueFacts } from "../contract/demand.ts";
import { type FakeOptions, startFakeCloudWatch, subjectOf } from "../support/fake-cloudwatch.ts";
import { startLoopback } from "../support/loopback.ts";
import { ACCOUNT, type Moto, startMoto } from "../support/rig/moto.ts";

const NOW = fromIsoTime("2026-03-02T12:03:00Z");
const last = (span: number) => ({ from: NOW - span, to: NOW });
/** A busy machine must not make a call late. */
const PATIENT = { recent: { attempt: 60, total: 120 }, history: { attempt: 60, total: 120 } };

function demandAt(url: string, options?: DemandOptions) {
  vi.stubEnv("AWS_ENDPOINT_URL", url);
  return liveDemand({ now: () => NOW, deadlines: PATIENT, ...options });
}

async function onFake(options: FakeOptions, account?: string) {
  const { url, stop, calls } = await startFakeCloudWatch({ now: () => NOW, ...options });
  onTestFinished(stop);
  const demand = demandAt(url, { region: "eu-north-1", account });
  return { calls, arrivals: (text: string, span = HOUR) => demand.arrivals(readDemand(text), last(span)) };
}

/** Each run of equal values, as its value and its length in minutes. */
function runsOf({ values }: Series) {
  const runs: [number, number][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run && Object.is(run[0], value)) run[1]++;
    else runs.push([value, 1]);
  }
  return runs;
}

/** A metric made of runs, each a rate and a length in minutes, of which the last ends now. */
function fromRuns(...runs: [number, number][]) {
  const rates = runs.flatMap(([rate, minutes]) => Array(minutes).fill(rate));
  return (_: unknown, at: number) => rates[rates.length - (NOW - at) / MINUTE] * MINUTE;
}

const GAP = Number.NaN;

afterEach(() => void vi.unstubAllEnvs());

describe("on moto", () => {
  let moto: Moto;
  beforeAll(async () => {
    moto = await startMoto();
  });
  afterAll(() => moto.stop());

  async function addQueue(name: string, { start, sent = [], deleted = [], oldestAge, depth }: QueueFacts) {
    const points = (counts: number[]) =>
      counts.flatMap((count, index): [number, number][] =>
        Number.isNaN(count) ? [] : [[start + index * MINUTE, count]],
      );
    await moto.putHistory(name, points(sent));
    await moto.putHistory(name, points(deleted), "NumberOfMessagesDeleted");
    await moto.putHistory(name, points([oldestAge ?? GAP]), "ApproximateAgeOfOldestMessage");
    const { url: QueueUrl } = await moto.createQueue(name, { VisibilityTimeout: "600" });
    const { waiting = 0, inFlight = 0, delayed = 0 } = depth ?? {};
    for (const DelaySeconds of [...Array(waiting + inFlight).fill(0), ...Array(delayed).fill(600)])
      await moto.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: "job", DelaySeconds }));
    if (inFlight) await moto.sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: inFlight }));
  }

  demandContract(() => ({ demand: demandAt(moto.endpoint, { now: undefined }), addQueue }));

  test("moto and the fake agree on both sides of the fifteenth day", async () => {
    const start = NOW - 15 * DAY - 3 * MINUTE;
    const sent = Array.from({ length: 120 }, (_, minute) => (minute % 11 === 3 ? GAP : 60 * minute));
    await addQueue("old", { start, sent });
    const range = { from: start + 2 * MINUTE, to: start + 2 * HOUR };
    const fromMoto = await demandAt(moto.endpoint).arrivals(readDemand("sqs:old"), range);
    const { arrivals } = await onFake({ valueAt: (_, at) => sent[(at - start) / MINUTE] });
    expect(within(await arrivals("sqs:old", 16 * DAY), range)).toEqual(fromMoto);
    expect([5, 9, 100].map((minute) => valueAt(fromMoto, start + minute * MINUTE))).toEqual([7, 7, 100]);
  });

  test("the host in a queue's URL is never called", async () => {
    const called = vi.fn(() => ({}));
    const other = await startLoopback(called);
    onTestFinished(other.stop);
    await addQueue("named", { start: NOW, depth: { waiting: 2, inFlight: 0, delayed: 0 } });
    const depth = await demandAt(moto.endpoint).depth(readDemand(`sqs:${other.url}/${ACCOUNT}/named`));
    expect(depth?.waiting).toBe(2);
    expect(called).not.toHaveBeenCalled();
  });
});

describe("reading CloudWatch", () => {
  test("four weeks come in pages, by the minute for 15 days and level over five minutes before", async () => {
    const { arrivals, calls } = await onFake({ valueAt: (_, at) => at % (5 * MINUTE), pointsPerPage: 3000 });
    const { start, values } = await arrivals("sqs:jobs", 28 * DAY);
    const fineFrom = NOW - 15 * DAY + 57 * MINUTE;
    const expected = (at: number) => (at < fineFrom ? 2 : (at / MINUTE) % 5);
    expect(values).toHaveLength(28 * 24 * 60);
    expect(values.findIndex((rate, index) => rate !== expected(start + index * MINUTE))).toBe(-1);
    expect(calls).toHaveLength(10);
  });

  test("a range that starts before five-minute points are kept loses only that part", async () => {
    const { arrivals } = await onFake({ valueAt: () => 60 });
    expect(runsOf(await arrivals("sqs:jobs", 70 * DAY)).map(([rate]) => rate)).toEqual([GAP, 1]);
  });

  test("1,200 targets take three calls, and each gets its own queue's demand", async () => {
    const { arrivals, calls } = await onFake({ valueAt: (query) => 60 * Number(subjectOf(query)) });
    const names = Array.from({ length: 1200 }, (_, index) => index);
    const all = await Promise.all(names.map((name) => arrivals(`sqs:${name}`, 5 * MINUTE)));
    expect(all.map(({ values }) => values[0])).toEqual(names);
    expect(calls.map((call) => call.MetricDataQueries.length).sort()).toEqual([200, 500, 500]);
  });

  test("no call asks for more than 100,800 points", async () => {
    const { arrivals, calls } = await onFake({ valueAt: () => undefined });
    await Promise.all([1, 2, 3, 4, 5, 6].map((name) => arrivals(`sqs:${name}`, 14 * DAY)));
    expect(calls.map((call) => call.MetricDataQueries.length).sort()).toEqual([1, 5]);
  });

  test("calls are paced below the region's limit", async () => {
    const { arrivals, calls } = await onFake({ valueAt: () => 1 });
    const began = performance.now();
    await Promise.all(Array.from({ length: 51 }, (_, index) => arrivals("sqs:jobs", (index + 1) * MINUTE)));
    expect((calls[50]?.receivedAt ?? 0) - began).toBeGreaterThan(1000);
  });

  test("each metric is read in its own region and account", async () => {
    const { arrivals, calls } = await onFake({ valueAt: () => 1 });
    vi.stubEnv("AWS_ACCOUNT_ID", ACCOUNT);
    await arrivals("sqs:jobs");
    await arrivals(`sqs:https://sqs.us-west-2.amazonaws.com/${ACCOUNT}/jobs`);
    await arrivals("sqs:https://sqs.us-west-2.amazonaws.com/999999999999/jobs");
    expect(calls.map(({ region, MetricDataQueries }) => [region, MetricDataQueries[0]?.AccountId])).toEqual([
      ["eu-north-1", undefined],
      ["us-west-2", undefined],
      ["us-west-2", "999999999999"],
    ]);
  });

  test("its own account is not named, even when the credentials do not say which that is", async () => {
    const { arrivals, calls } = await onFake({ valueAt: () => 1 }, ACCOUNT);
    await arrivals(`sqs:https://sqs.us-west-2.amazonaws.com/${ACCOUNT}/jobs`);
    await arrivals("sqs:https://sqs.us-west-2.amazonaws.com/999999999999/jobs");
    expect(calls.map(({ MetricDataQueries }) => MetricDataQueries[0]?.AccountId)).toEqual([undefined, "999999999999"]);
  });

  test.each(["ValidationError", "Forbidden", "PartialData"])(
    "a query that ends in %s fails only itself",
    async (code) => {
      const { arrivals } = await onFake({
        valueAt: () => 60,
        fault: (query) => (subjectOf(query) === "bad" ? code : undefined),
      });
      const outcomes = ["a", "b", "bad", "c"].map((name) => arrivals(`sqs:${name}`).then(runsOf, String));
      const good = [[1, 60]];
      expect(await Promise.all(outcomes)).toEqual([
        good,
        good,
        expect.stringMatching(`CloudWatch.*${code.replace("Error", "")}`),
        good,
      ]);
    },
  );

  test("a query that meets an internal error is sent again", async () => {
    const faults = ["InternalError"];
    const { arrivals } = await onFake({ valueAt: () => 60, fault: () => faults.pop() });
    expect(runsOf(await arrivals("sqs:jobs"))).toEqual([[1, 60]]);
  });

  test("another account that does not share its metrics is told what to do", async () => {
    const { arrivals } = await onFake({ valueAt: () => 60, fault: () => "Forbidden" });
    await expect(arrivals("rest-api:orders account=999999999999")).rejects.toThrow("account 999999999999 must share");
  });

  test("a service that never answers is given up at the deadline", async () => {
    const silent = await startLoopback(() => undefined);
    onTestFinished(silent.stop);
    const demand = demandAt(silent.url, { deadlines: { ...PATIENT, recent: { attempt: 60, total: 0.3 } } });
    const jobs = readDemand("sqs:jobs");
    await expect(demand.arrivals(jobs, last(HOUR))).rejects.toThrow(/CloudWatch.*no answer in 0.3s/);
    await expect(demand.depth(jobs)).rejects.toThrow(/SQS queue jobs.*no answer in 0.3s/);
  });
});

describe("missing minutes", () => {
  const sparse = fromRuns([GAP, 5], [2, 5], [GAP, 20], [3, 5], [GAP, 25]);

  test("of a request count are zeros, but not before its first point, nor while they may be late", async () => {
    const { arrivals } = await onFake({ valueAt: sparse });
    expect(runsOf(await arrivals("alb:app/web/50dc")).join(" ")).toBe("NaN,5 2,5 0,20 3,5 0,15 NaN,10");
  });

  test.each(["cloudwatch:Shop/Uploads", "sqs:jobs"])("of %s stay gaps", async (text) => {
    const { arrivals } = await onFake({ valueAt: sparse });
    expect(runsOf(await arrivals(text)).join(" ")).toBe("NaN,5 2,5 NaN,20 3,5 NaN,25");
  });

  test("of a request count whose name is wrong are all gaps", async () => {
    const { arrivals } = await onFake({ valueAt: () => undefined });
    expect(runsOf(await arrivals("rest-api:ordres"))).toEqual([[GAP, 60]]);
  });

  test("of a queue that sleeps are zeros, up to the quarter of an hour in which it wakes", async () => {
    const { arrivals } = await onFake({ valueAt: fromRuns([1, 60], [0, 360], [GAP, 240], [4, 60]) });
    expect(runsOf(await arrivals("sqs:jobs", 12 * HOUR)).join(" ")).toBe("1,60 0,585 NaN,15 4,60");
  });

  test("from before a second queue was created do not erase the first one's history", async () => {
    const queues = { old: fromRuns([1, 600]), young: fromRuns([2, 60]) };
    const { arrivals } = await onFake({ valueAt: (query, at) => queues[subjectOf(query) as "old"](query, at) });
    expect(runsOf(await arrivals("sqs:old,young", 12 * HOUR)).join(" ")).toBe("NaN,120 1,525 NaN,15 3,60");
  });

  test.each([
    ["has slept all along", [[GAP, 180]], "1,180"],
    [
      "falls asleep",
      [
        [0, 60],
        [GAP, 120],
      ],
      "1,180",
    ],
    [
      "wakes",
      [
        [GAP, 120],
        [2, 60],
      ],
      "1,105 NaN,15 3,60",
    ],
    [
      "is busy, and only late",
      [
        [2, 177],
        [GAP, 3],
      ],
      "3,177 NaN,3",
    ],
  ])("in a tick's three hours, beside a queue that reports, of one that %s", async (_, runs, expected) => {
    const queues = { busy: fromRuns([1, 180]), other: fromRuns(...runs) };
    const { arrivals } = await onFake({ valueAt: (query, at) => queues[subjectOf(query)](query, at) });
    expect(runsOf(await arrivals("sqs:busy,other", 3 * HOUR)).join(" ")).toBe(expected);
  });

  test("of a FIFO queue's duplicates are none, and the rest are taken off its arrivals", async () => {
    const [sent, duplicates] = [fromRuns([5, 60]), fromRuns([2, 10])];
    const { arrivals } = await onFake({
      valueAt: (query, at) => (query.MetricStat.Metric.MetricName.includes("Dedup") ? duplicates : sent)(query, at),
    });
    expect(runsOf(await arrivals("sqs:jobs.fifo")).join(" ")).toBe("5,50 3,10");
  });
});

describe("delayed messages", () => {
  /** 6,000 are sent in one minute of each day, over a steady one a second, and are held back for `delay` minutes. */
  async function delayedBy(delay: number, gaugeLag = 0) {
    const minuteOf = (at: number) => ((at - NOW + 30 * DAY + HOUR) % DAY) / MINUTE;
    const valueAt = ({ MetricStat: { Metric } }, at: number) => {
      if (Metric.MetricName === "NumberOfMessagesSent") return minuteOf(at) === 0 ? 6060 : 60;
      return minuteOf(at) >= gaugeLag && minuteOf(at) < delay + gaugeLag ? 6000 : 0;
    };
    const { url, stop, calls } = await startFakeCloudWatch({ now: () => NOW, valueAt });
    onTestFinished(stop);
    const read = (span: number, delayedAt?: number) =>
      readArrivals(demandAt(url), readDemand("sqs:jobs"), last(span), { delayedAt });
    return { read, calls };
  }

  test.each([
    [0, "1,135 101,1 1,44"],
    [1, "1,120 2,1 0,1 1,14 101,1 1,43"],
  ])("count once, when they become visible, with a gauge that is %i minutes behind", async (lag, expected) => {
    const { read } = await delayedBy(15, lag);
    expect(runsOf(await read(3 * HOUR, NOW - HOUR)).join(" ")).toBe(expected);
  });

  test("are looked for in a history, also in its five-minute points, but by a tick only where one was seen", async () => {
    const { read, calls } = await delayedBy(15);
    await read(3 * HOUR);
    expect(calls.flatMap((call) => call.MetricDataQueries)).toHaveLength(1);

    const sentAt = NOW - 16 * DAY - HOUR;
    const history = await read(17 * DAY);
    const extra = (from: number, to: number) =>
      within(history, { from: sentAt + from * MINUTE, to: sentAt + to * MINUTE }).values.reduce(
        (total, rate) => total + (rate - 1) * MINUTE,
        0,
      );
    expect(extra(-10, 9)).toBeLessThan(600);
    expect(extra(-10, 25)).toBeCloseTo(6000);
  });
});
