import { afterAll, beforeAll, expect, test } from "vitest";
import type { Ranking } from "../../src/backtest/report/ranking.ts";
import { alignDown, DAY, HOUR } from "../../src/series/time.ts";
import { buildCli } from "../support/built-cli.ts";
import { asYaml, modelServer, QUEUE_WORKER, recordWorkload, scaledObjectOf } from "../support/recorded-fleet.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { startPrometheus } from "../support/rig/prometheus.ts";

const models = Array.from({ length: 12 }, (_, index) => modelServer(index));
const unscraped = modelServer(12);
const list = { name: "list", trigger: { type: "redis", metadata: { listName: "jobs" } } };
let cluster: RigCluster;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
let cli: ReturnType<typeof buildCli>;
let ranking: Ranking;

async function backtest(...args) {
  const { code, stdout, stderr } = await cli.run("backtest", "--prometheus", prometheus.url, "--json", ...args);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

beforeAll(async () => {
  // It ends at a midnight, so that it is the same history at any time of day.
  const end = alignDown(Date.now() / 1000 - HOUR, DAY);
  const history = Object.assign({}, ...[...models, QUEUE_WORKER].map((target) => recordWorkload(target, 2.05, end)));
  [cluster, prometheus] = await Promise.all([startCluster(), startPrometheus(history)]);
  await cluster.apply(asYaml([...models, QUEUE_WORKER, unscraped, list].map((target) => scaledObjectOf(target))));
  cli = buildCli(cluster.directory, {
    KUBECONFIG: await cluster.kubeconfig("forewarm"),
    AWS_EC2_METADATA_DISABLED: "true",
  });
  ranking = await backtest("--all", "--price", "4");
});

afterAll(() => Promise.all([cluster?.stop(), prometheus?.stop()]));

const rowOf = ({ name }) => ranking.targets.find(({ target }) => target === `default/${name}`);

test("with a kubeconfig and an address, at least ten of twelve unannotated models get checked dollars", () => {
  const checked = models.map(rowOf).filter(({ basis, now }) => basis === "checked" && now.monthlyDollars > 0);
  expect(checked.length).toBeGreaterThanOrEqual(10);
});

test("all throughputs are within a fifth of the truth", () => {
  const errors = [...models, QUEUE_WORKER].map((target) => {
    const [, measured] = /Measured: throughput (?:at least )?([\d.]+)/.exec(rowOf(target).notes.join(" "));
    return Math.abs(measured / target.truth.throughput - 1);
  });
  expect(Math.max(...errors)).toBeLessThanOrEqual(0.2);
});

test("a queue's workers are checked too, with a service time from their completions and work in flight", () => {
  const { basis, notes } = rowOf(QUEUE_WORKER);
  expect(basis).toBe("checked");
  expect(/service-time (\d+)ms/.exec(notes.join(" "))[1] / 8000).toBeCloseTo(1, 0.5);
});

test("a target with no record of its arrivals is told what is missing", () => {
  expect(ranking.skipped).toEqual([
    { name: "default/list", why: expect.stringMatching(/own value will not do.*forewarm.dev\/demand/) },
    {
      name: "default/model-12",
      why: expect.stringMatching(/vllm:num_requests_running{model_name="model-12"}.*Scrape/),
    },
  ]);
});

test("--target learns the same, and gives the ranking's bill", async () => {
  const alone = await backtest("--target", "default/model-1", "--price", "4");
  expect(alone).toMatchObject({ basis: "checked", lateCheck: { agrees: true } });
  expect(Object.keys(alone.annotations)).not.toContain("forewarm.dev/throughput");
  expect(alone.verdict.now.monthlyDollars / rowOf(models[1]).now.monthlyDollars).toBeCloseTo(1, 1);
});
