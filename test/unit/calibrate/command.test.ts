import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { readAnnotations } from "../../../src/target/annotations.ts";
import { forewarm, scratchFolder } from "../../support/cli.ts";
import {
  atRandom,
  atRate,
  k6Csv,
  k6Json,
  ladder,
  locustHistory,
  summaryOf,
  withClients,
} from "../../support/load-tests.ts";

const { folder } = scratchFolder();
let serial = 0;
function saved(content, extension = "txt") {
  const file = join(folder, `${++serial}.${extension}`);
  writeFileSync(file, content);
  return file;
}
const run = async (...args) => JSON.parse((await forewarm("calibrate", "--json", ...args)).stdout);
const calibrated = (...contents) => run(...contents.map((content) => saved(content)));
const near = (truth, share = 0.1) => expect.toSatisfy((value) => Math.abs(value / truth - 1) <= share, `near ${truth}`);

/** Eight requests a second. */
const REPLICA = { slots: 8, serviceTime: 1 };
const FOUND = { throughput: near(8), serviceTimeSeconds: near(1, 0.15), lowerBound: false };
const RATES = [2, 4, 6, 10, 14];
const CLIENTS = [1, 2, 4, 8, 16, 32];
const STEPPED = atRate(REPLICA, ladder(RATES, 30), 150);
const clientsAt = ladder(CLIENTS, 25);
const CLOSED = withClients(REPLICA, clientsAt, 150);

describe.each([
  ["JSON", k6Json],
  ["CSV", k6Csv],
])("in k6's %s", (_, write) => {
  test("the steps of a rate are found, and the knee among them", async () => {
    const result = await calibrated(write(STEPPED));
    expect(result).toMatchObject({ ...FOUND, warmUpSeconds: 0, warnings: [] });
    expect(result.steps.map(({ offered }) => offered)).toEqual(RATES.map((rate) => near(rate)));
    expect(result.steps[0].p95Seconds).toEqual(near(1.36));
  });

  test("so are steps of VUs", async () => {
    const result = await calibrated(write(CLOSED, clientsAt));
    expect(result).toMatchObject(FOUND);
    expect(result.steps.map(({ clients }) => clients)).toEqual(CLIENTS);
  });

  test("quick refusals on a ramp are not throughput", async () => {
    const result = await calibrated(write(atRate({ ...REPLICA, patience: 0.3 }, (at) => 1 + at / 8, 150)));
    expect(result).toMatchObject(FOUND);
    expect(result.steps.at(-1)).toMatchObject({ offered: near(19), lostShare: near(0.58) });
  });

  test("dropped iterations are offered, and not served", async () => {
    const result = await calibrated(write(atRate(REPLICA, ladder(RATES, 20), 100, 12)));
    expect(result).toMatchObject(FOUND);
    expect(result.steps.at(-1)).toMatchObject({ offered: near(14), throughput: near(8) });
  });

  test("a run a step, in any order, gives the same", async () => {
    const result = await calibrated(...[10, 2, 6, 14].map((rate) => write(atRate(REPLICA, () => rate, 30))));
    expect(result).toMatchObject(FOUND);
    expect(result.steps.map(({ offered }) => offered)).toEqual([2, 6, 10, 14].map((rate) => near(rate)));
  });
});

test.each([
  ["slow answers", { slots: 16, serviceTime: 16 }, (at) => 0.2 + at / 800, 1200],
  ["one request at a time", { slots: 1, serviceTime: 4 }, ladder([0.05, 0.1, 0.2, 0.4], 300), 1200],
  ["quick answers", { slots: 4, serviceTime: 0.1 }, (at) => 5 + 3 * at, 25],
  ["a ramp down at the end", REPLICA, (at) => Math.min(1 + at / 6, 1 + (120 - at) / 2), 120],
])("the knee is found with %s", async (_, replica, rateAt, seconds) => {
  expect(await calibrated(k6Json(atRate(replica, rateAt, seconds)))).toMatchObject({
    throughput: near(replica.slots / replica.serviceTime, 0.12),
    serviceTimeSeconds: near(replica.serviceTime, 0.2),
    lowerBound: false,
  });
});

test("a cold replica's first seconds are its warm-up, and do not count against it", async () => {
  const result = await calibrated(k6Json(atRate({ ...REPLICA, warmUp: 12 }, ladder([1, 4, 6, 12], 30), 120)));
  expect(result).toMatchObject({ ...FOUND, warmUpSeconds: near(14, 0.2) });
  expect(result.steps[0].meanSeconds).toEqual(near(1, 0.15));
});

test("a test that never fills the replica gives a lower bound, and says so", async () => {
  const file = saved(k6Json(atRate(REPLICA, ladder([1, 3, 5], 20), 60)));
  expect(await run(file)).toMatchObject({ throughput: near(5), lowerBound: true });
  const { stdout, stderr } = await forewarm("calibrate", file);
  expect(stdout).toContain("at least");
  expect(stderr).toContain("lower bound");
});

test("requests that fail at any load are no knee", async () => {
  const sent = atRate(REPLICA, ladder([2, 4, 6], 30), 90);
  const flawed = sent.map((request, index) => (index % 7 ? request : { ...request, outcome: "refused" }));
  expect(await calibrated(k6Json(flawed))).toMatchObject({ lowerBound: true });
});

test("Locust's totals are differenced, and its percentiles are believed only in a full history", async () => {
  const [plain, full] = [false, true].map((fullHistory) => locustHistory(CLOSED, clientsAt, { fullHistory }));
  expect(await calibrated(plain)).toMatchObject({
    ...FOUND,
    warnings: [expect.stringContaining("--csv-full-history")],
  });
  expect((await calibrated(plain)).steps.map(({ p95Seconds }) => p95Seconds)).toEqual(CLIENTS.map(() => null));
  const result = await calibrated(full);
  expect(result).toMatchObject({ ...FOUND, warnings: [] });
  expect(result.steps.at(-1)).toMatchObject({ clients: 32, p95Seconds: near(4.5) });
  expect(await calibrated(full.replace(/^\d{10}/gm, "$&000"))).toEqual(result);
});

test("Locust's users that all start within seconds do not turn waiting into service time", async () => {
  const usersAt = (at) => Math.min(20, 5 + 5 * Math.floor(at));
  const sent = withClients({ slots: 4, serviceTime: 0.1, spread: 0.05 }, usersAt, 30);
  for (const file of [locustHistory(sent, usersAt), k6Json(sent, usersAt)]) {
    expect(await calibrated(file)).toMatchObject({ throughput: near(40), serviceTimeSeconds: near(0.1) });
  }
});

test("the totals of Locust's workers, which come every 3 s, are spread over those seconds", async () => {
  const usersAt = ladder([1, 2, 4, 8, 16], 10);
  const sent = withClients({ slots: 4, serviceTime: 0.1 }, usersAt, 50);
  const result = await calibrated(locustHistory(sent, usersAt, { reportEvery: 3 }));
  expect(result).toMatchObject({ throughput: near(40, 0.03), serviceTimeSeconds: near(0.1), lowerBound: false });
});

const atRates = (rates) => rates.map((rate) => ({ rate, ...summaryOf(atRate(REPLICA, () => rate, 40)) }));
const byClients = CLIENTS.map((clients) => ({ clients, ...summaryOf(withClients(REPLICA, () => clients, 40)) }));

describe("vllm bench serve", () => {
  const runOf = ({ rate = "inf", clients = null, completed, failed, throughput, mean, p95 }) => ({
    request_rate: rate,
    max_concurrency: clients,
    completed,
    failed,
    request_throughput: throughput,
    mean_e2el_ms: 1000 * mean,
    p95_e2el_ms: 1000 * p95,
  });

  test("is read as a file a run, or appended to one", async () => {
    const runs = atRates(RATES).map(runOf);
    const result = await calibrated(...runs.map((each) => JSON.stringify(each, null, 2)));
    expect(result).toMatchObject({ ...FOUND, warmUpSeconds: null });
    expect(await calibrated(runs.map((each) => JSON.stringify(each)).join("\n"))).toEqual(result);
  });

  test("with its default metrics has a latency pieced together from the tokens' times", async () => {
    const runs = byClients.map(runOf).map(({ mean_e2el_ms, p95_e2el_ms: _, ...rest }) => ({
      ...rest,
      total_output_tokens: 101 * rest.completed,
      mean_ttft_ms: mean_e2el_ms - 800,
      mean_tpot_ms: 8,
    }));
    const result = await calibrated(...runs.map((each) => JSON.stringify(each)));
    expect(result).toMatchObject({ ...FOUND, warnings: [expect.stringContaining("--metric-percentiles 95")] });
  });

  test("at random rates on one slot does not take the waits for service time", async () => {
    const sent = [0.3, 0.5, 0.6, 0.8, 1.3].map((rate) => [rate, atRandom({ slots: 1, serviceTime: 1 }, rate, 3000)]);
    const result = await calibrated(...sent.map(([rate, each]) => JSON.stringify(runOf({ rate, ...summaryOf(each) }))));
    expect(result).toMatchObject({ throughput: near(1, 0.03), serviceTimeSeconds: near(1, 0.05), maxBatch: near(1) });
  });

  test("in one run of everything at once counts the time before the first token as waiting", async () => {
    const whole = { request_rate: "inf", completed: 1000, request_throughput: 10, mean_e2el_ms: 57_000 };
    const result = await calibrated(JSON.stringify({ ...whole, mean_ttft_ms: 45_000, mean_tpot_ms: 60 }));
    expect(result).toMatchObject({ throughput: 10, serviceTimeSeconds: near(12, 0.02), lowerBound: false });
    expect(await calibrated(JSON.stringify(whole))).toMatchObject({ serviceTimeSeconds: null });
  });

  test("at a rate does not count the time that its last answers took against the throughput", async () => {
    // Two requests a second for 100 s, and then a last answer of 20 s.
    const whole = { request_rate: 2, completed: 200, request_throughput: 200 / 120, total_output_tokens: 200_000 };
    const { throughput } = await calibrated(JSON.stringify({ ...whole, mean_ttft_ms: 100, mean_tpot_ms: 20 }));
    expect(throughput).toSatisfy((rate) => rate > 1.8 && rate <= 2);
  });

  test("may hold Python's Infinity and NaN", async () => {
    const text = JSON.stringify({ ...runOf(byClients[2]), mean_tpot_ms: null }, null, 1);
    const python = text.replace('"inf"', "Infinity").replace("null", "NaN");
    expect(await calibrated(python)).toEqual(await calibrated(text));
  });

  test("in short runs, whose last answers lower the rate, is not taken to be full", async () => {
    const runs = [2, 4, 6].map((rate) => runOf({ rate, ...summaryOf(atRate(REPLICA, () => rate, 3)) }));
    expect(await calibrated(...runs.map((each) => JSON.stringify(each)))).toMatchObject({ lowerBound: true });
  });
});

describe("a server that batches", () => {
  // Alone, a request takes 0.2 s and then 500 tokens of 20 ms. Each other request adds 4%, and 50 fit.
  const slowness = (running) => 1 + 0.04 * (running - 1);
  function benchmark(clients) {
    const [running, completed] = [Math.min(clients, 50), 10 * clients];
    const work = 10.2 * slowness(running);
    // The clients stop one by one, so fewer are inside at the end, and the run's rate is below the steady one.
    const latency = Math.max(work, (0.95 * work * clients) / running);
    // A prompt waits for the others' prompts, and not for their answers.
    const prompt = 0.2 / (1 - (0.2 * (running - 1)) / work);
    return JSON.stringify({
      request_rate: "inf",
      max_concurrency: clients,
      completed,
      request_throughput: (clients === 1 ? 1 : 0.88 * clients) / latency,
      mean_e2el_ms: 1000 * latency,
      p95_e2el_ms: 1500 * latency,
      mean_ttft_ms: 1000 * (latency - work + prompt),
      mean_tpot_ms: 20 * slowness(running),
    });
  }
  const sweep = (clients = [1, 4, 16, 32, 64, 128]) => saved(clients.map(benchmark).join("\n"));

  test("has its curve in the annotations, whatever waited and however the runs ended", async () => {
    const { annotations, warnings } = await run(sweep());
    expect(warnings).toEqual([]);
    expect(readAnnotations(annotations)).toEqual({
      throughput: near(50 / (10.2 * slowness(50)), 0.02),
      "service-time": near(10.2, 0.03),
      "max-batch": near(50, 0.02),
      "token-time": near(0.02, 0.03),
      "first-token-time": near(0.2, 0.03),
    });
  });

  test("that never queued is a lower bound, however little its last step gained", async () => {
    expect(await run(sweep([1, 16, 32, 48]))).toMatchObject({ lowerBound: true, maxBatch: near(48, 0.06) });
  });

  test("gets thresholds at which tokens are on time, and none that waits for a queue", async () => {
    const { rateWithinLimits, triggers } = await run(sweep(), "--max-token-time", "40ms");
    // Tokens take 40 ms in a batch of 26, which finishes 1.27 a second. Random arrivals need room below that.
    expect(rateWithinLimits).toSatisfy((rate) => rate > 0.7 && rate < 1.1);
    expect(triggers).toMatchObject([
      { signal: "inside", threshold: expect.toSatisfy((inside) => inside > 10 && inside < 20) },
      { signal: "arrivals", threshold: expect.toSatisfy((rate) => rate < rateWithinLimits / 1.09) },
      { signal: "token-time", threshold: expect.toSatisfy((time) => time > 0.025 && time < 0.04 / 1.1) },
    ]);
    const { stdout } = await forewarm("calibrate", sweep(), "--max-token-time", "40ms");
    expect(stdout).toMatch(/\n32 clients .* 44.8ms +<- tokens late\n64 clients .*<- full, tokens late\n/);
  });

  test.each([
    ["--max-token-time", "15ms"],
    ["--max-wait", "100ms"],
  ])("gets no threshold under %s %s, which a request alone misses", async (...limit) => {
    const warnings = [expect.stringContaining("misses the limits")];
    expect(await run(sweep(), ...limit)).toMatchObject({ rateWithinLimits: 0, triggers: [], warnings });
  });
});

test("k6 has token times only if its script counted the tokens", async () => {
  const plain = k6Csv(CLOSED, clientsAt);
  await expect(run(saved(plain), "--max-token-time", "40ms")).rejects.toThrow(/no token times/);
  const counted = plain + [90, 110].map((tokens) => `output_tokens,1780000010,${tokens},,test,\n`).join("");
  expect(await run(saved(counted), "--max-token-time", "40ms")).toMatchObject({ tokenTimeSeconds: near(0.01) });
});

test("GuideLLM's sweep is put in order of load", async () => {
  const benchmarkOf = (strategy, { throughput, mean, p95 }) => ({
    config: { strategy },
    metrics: {
      requests_per_second: { successful: { mean: throughput }, errored: { mean: 0 } },
      request_latency: { successful: { mean, percentiles: { p95 } } },
    },
  });
  const benchmarks = [
    benchmarkOf({ type_: "synchronous" }, byClients[0]),
    benchmarkOf({ type_: "throughput" }, byClients[5]),
    ...atRates([3, 5, 7]).map((each) => benchmarkOf({ type_: "constant", rate: each.rate }, each)),
  ];
  const result = await calibrated(JSON.stringify({ metadata: { version: 2 }, benchmarks }));
  expect(result).toMatchObject(FOUND);
  expect(result.steps.map(({ throughput }) => Math.round(throughput))).toEqual([1, 3, 5, 7, 8]);
});

describe("perf_analyzer", () => {
  const csvOf = (steps, batch = 1) =>
    [
      "Concurrency,Inferences/Second,Server Queue,p50 latency,p95 latency",
      ...steps.map(({ clients, throughput, mean, p95 }) => [clients, batch * throughput, 0, 1e6 * mean, 1e6 * p95]),
    ].join("\n");

  test("has microseconds, and rows in the order of their throughput", async () => {
    const result = await calibrated(csvOf(byClients.toReversed()));
    expect(result).toMatchObject({ ...FOUND, warnings: [] });
    expect(result.steps.map(({ clients }) => clients)).toEqual(CLIENTS);
  });

  test("is read whole with mixed line ends, other capitals, or its columns in another order", async () => {
    const lines = csvOf(byClients).split("\n");
    const clean = await calibrated(lines.join("\n"));
    expect(await calibrated(`${lines.slice(0, 4).join("\r\n")}\r\n${lines.slice(4).join("\n")}`)).toEqual(clean);
    expect(await calibrated(lines.join("\r"))).toEqual(clean);
    expect(await calibrated(lines.join("\n").toUpperCase())).toEqual(clean);
    expect(await calibrated(lines.map((line) => line.split(",").reverse()).join("\n"))).toEqual(clean);
  });

  test("counts inferences, which is pointed out when requests held several", async () => {
    expect((await calibrated(csvOf(byClients, 4))).warnings).toEqual([expect.stringContaining("held 4")]);
  });

  test("of a server that batches, and so slows gradually, is full only where its throughput levels off", async () => {
    const steps = [1, 4, 16, 64, 128, 256].map((clients) => {
      const throughput = Math.min(clients, 64) / (1 + Math.min(clients, 64) / 32);
      return { clients, throughput, mean: clients / throughput, p95: (1.3 * clients) / throughput };
    });
    expect(await calibrated(csvOf(steps))).toMatchObject({
      throughput: near(64 / 3, 0.01),
      maxBatch: near(64, 0.02),
      lowerBound: false,
    });
    expect(await calibrated(csvOf(steps.slice(0, 4)))).toMatchObject({ lowerBound: true });
  });
});

test("the annotations are valid, and the thresholds tighten with --max-wait", async () => {
  const file = saved(k6Json(STEPPED));
  const [patient, strict] = [await run(file, "--max-wait", "10s"), await run(file, "--max-wait", "0.2s")];
  expect(readAnnotations(patient.annotations)).toEqual({ throughput: near(8), "service-time": near(1), "warm-up": 0 });
  const thresholds = ({ triggers }) => Object.fromEntries(triggers.map(({ signal, threshold }) => [signal, threshold]));
  expect(thresholds(patient)).toEqual({
    inside: near(6.4),
    arrivals: near(6.4),
    waiting: near(40),
    latency: near(11.4),
  });
  // By Erlang C, 4.6 requests a second on eight slots of a second leave 5% waiting over 0.2 s.
  expect(strict.rateWithinLimits).toEqual(near(4.6));
  // The HPA lets a metric pass its threshold by a tenth.
  expect(thresholds(strict)).toEqual({
    inside: near(4.6 / 1.1),
    arrivals: near(4.6 / 1.1),
    waiting: 1,
    latency: near(1.7),
  });

  const { stdout } = await forewarm("calibrate", file);
  expect(stdout).toMatch(/^load +served\/s +p95/);
  expect(stdout).toMatch(/\n10\/s .*█+.*<- full\n/);
});

test("a file gives the same however it was saved", async () => {
  const [json, csv] = [k6Json, k6Csv].map((write) => write(atRate(REPLICA, ladder([4, 12], 10), 20)));
  for (const text of [json, csv]) {
    const clean = await calibrated(text);
    const windows = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    expect(await calibrated(windows)).toEqual(clean);
    expect(await calibrated(Buffer.from(windows, "utf16le"))).toEqual(clean);
    expect(await run(saved(gzipSync(text), "gz"))).toEqual(clean);
    // A run that was killed.
    expect(await calibrated(text + text.trim().split("\n").at(-1).slice(0, 34))).toEqual(clean);
  }
  expect(await calibrated(csv.replaceAll(",", ";").replaceAll("true", "TRUE"))).toEqual(await calibrated(csv));
});

const POINT = k6Json(STEPPED.slice(0, 1)).split("\n")[2];

test.each([
  ['{\n "metrics": {"http_reqs": {"count": 9, "rate": 3}}\n}', /k6 summary.*--out json=/],
  ["  HTTP\n  http_req_duration.......: avg=1s", /k6 summary.*--out json=/],
  ["Type,Name,Request Count,Failure Count\n", /_stats_history.csv/],
  ["Timestamp,User Count,Name\n1780000000,1,/chat\n", /no row whose Name is "Aggregated"/],
  ["", /empty/],
  ["timestamp,value\n2026-03-01T00:00:00Z,4", /not a load test's results/],
  ['{"benchmarks": [{"metrics": {}}]}', /GuideLLM.*benchmarks.0.metrics.requests_per_second/],
  ['{"request_throughput": 3, "request_ra', /not valid JSON/],
  [`${POINT}\n${POINT.slice(0, 60)}\n${POINT}\n`, /line 2: it is not a point/],
  [`${POINT}\n${POINT.replace("2026", "2027")}\n`, /line 2: the test spans more than 1d/],
  [`${POINT}\n`, /too few requests/],
  ["Concurrency;Inferences/Second\n1;2,5", /line 2: Inferences\/Second is "2,5", which is not a number/],
  [k6Json(STEPPED.slice(0, 99).map((each) => ({ ...each, outcome: "refused" }))), /no request succeeded/],
])("bad input %# is refused with its cause", async (content, message) => {
  await expect(calibrated(content)).rejects.toThrow(message);
  await expect(calibrated(content)).rejects.toThrow(UsageError);
});

test("a file that is missing, or not compressed as its name says, is named", async () => {
  await expect(run(join(folder, "absent.json"))).rejects.toThrow(/absent.json: cannot be read/);
  await expect(run(saved("plain", "gz"))).rejects.toThrow(/gz: cannot be read/);
});
