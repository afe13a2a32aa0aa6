import { PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { runBacktest } from "../../src/backtest/backtest.ts";
import { startWorkers } from "../../src/backtest/io/workers.ts";
import { renderBacktestJson } from "../../src/backtest/report/json.ts";
import { liveDemand } from "../../src/demand/io/live-demand.ts";
import { containerInsightsReplicas } from "../../src/demand/io/replica-history.ts";
import { scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { alignDown, DAY, fromIsoTime, HOUR, MINUTE } from "../../src/series/time.ts";
import { historyOf, START, settingsOf } from "../support/backtests.ts";
import { buildCli } from "../support/built-cli.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { ACCOUNT, type Moto, REGION, startMoto } from "../support/rig/moto.ts";
import { startPrometheus } from "../support/rig/prometheus.ts";

const QUEUE_URL = `https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/jobs`;
const today = alignDown(Date.now() / 1000, DAY);
let cluster: RigCluster;
let moto: Moto;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
let cli: ReturnType<typeof buildCli>;

beforeAll(async () => {
  [cluster, moto] = [await startCluster(), await startMoto()];
  const scrapes = (replicas) => Array.from({ length: 1080 }, (_, i) => [today - 3 * DAY + i * 4 * MINUTE, replicas]);
  prometheus = await startPrometheus({
    'kube_deployment_spec_replicas{namespace="monitoring",exported_namespace="default",deployment="render"}':
      scrapes(7),
    'kube_deployment_spec_replicas{namespace="other",deployment="render"}': scrapes(50),
  });
  cli = buildCli(cluster.directory, {
    ...moto.env,
    KUBECONFIG: await cluster.kubeconfig("forewarm"),
    FOREWARM_PROMETHEUS: JSON.stringify({ main: { url: prometheus.url } }),
  });
  // Ten messages a second in the first minute of each hour, on the three days before today.
  const hours = Array.from({ length: 72 }, (_, hour) => today - 3 * DAY + hour * HOUR);
  await moto.putHistory(
    "jobs",
    hours.map((hour) => [hour, 600]),
  );
  await cluster.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: { name: render }
spec:
  selector: { matchLabels: { app: render } }
  template:
    metadata: { labels: { app: render } }
    spec: { containers: [{ name: worker, image: worker, env: [{ name: QUEUE, value: "${QUEUE_URL}" }] }] }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: render, annotations: { forewarm.dev/throughput: "2" } }
spec:
  scaleTargetRef: { name: render }
  minReplicaCount: 7
  maxReplicaCount: 7
  triggers: [{ type: aws-sqs-queue, metadata: { queueURLFromEnv: QUEUE, awsRegion: ${REGION} } }]
`);
});

afterAll(() => Promise.all([cluster?.stop(), moto?.stop(), prometheus?.stop()]));

async function backtest(...args) {
  const { code, stdout, stderr } = await cli.run("backtest", "--json", ...args);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** The mean size of a policy's fleet. */
function replicasOf({ policies, scored }, name) {
  const hours = (fromIsoTime(scored.to) - fromIsoTime(scored.from)) / HOUR;
  return policies.find((policy) => policy.name === name).replicaHours / hours;
}

test("--queue reads the history from CloudWatch, from its first value on", async () => {
  const result = await backtest("--queue", QUEUE_URL, "--throughput", "1");
  expect(fromIsoTime(result.training.from)).toBe(today - 3 * DAY);
  expect(replicasOf(result, "static")).toBeCloseTo(11);
});

test("--target takes the settings and the queue from the cluster, and the real replicas from kube-state-metrics", async () => {
  const result = await backtest("--target", "default/render");
  expect(result).toMatchObject({ name: "default/render", basis: "checked" });
  expect(replicasOf(result, "static")).toBeCloseTo(6);
  expect(replicasOf(result, "keda")).toBeCloseTo(7);
  expect(result.check.observedHours).toBeCloseTo(result.check.simulatedHours);
});

test.each([`arn:aws:eks:${REGION}:${ACCOUNT}:cluster/gpus`, `gpus.${REGION}.eksctl.io`])(
  "Container Insights gives each minute's mean replicas, for the cluster %s",
  async (name) => {
    for (const [variable, value] of Object.entries(moto.env)) vi.stubEnv(variable, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const from = today - HOUR;
    const Dimensions = Object.entries({ ClusterName: "gpus", Namespace: "default", PodName: "render" }).map(
      ([Name, Value]) => ({ Name, Value }),
    );
    const MetricData = [
      [0, 4],
      [30, 6],
      [120, 9],
    ].map(([second, Value]) => ({
      ...{ MetricName: "replicas_desired", Dimensions, Value },
      Timestamp: new Date((from + second) * 1000),
    }));
    await moto.cloudWatch.send(new PutMetricDataCommand({ Namespace: "ContainerInsights", MetricData }));
    const source = containerInsightsReplicas(
      { namespace: "default", workload: { kind: "Deployment", name: "render" } },
      name,
    );
    const { values } = await source.read(liveDemand(), { from, to: from + 3 * MINUTE });
    expect(Array.from(values, Math.round)).toEqual([5, Number.NaN, 9]);
  },
);

test("threads give the same result as one thread, from the source too, and pass on a job's failure", async () => {
  const workers = startWorkers(2);
  onTestFinished(workers.stop);
  const json = async (run) => {
    const result = await runBacktest(historyOf(scheduledBatch, 3), settingsOf(), { from: START + 2.5 * DAY, run });
    return renderBacktestJson(result, { name: "jobs" });
  };
  const [threaded, plain] = await Promise.all([json(workers.run), json(undefined)]);
  expect(threaded).toBe(plain);
  const period = { history: historyOf(scheduledBatch, 1), range: { from: START, to: START + HOUR } };
  const policies = [{ settings: settingsOf({ throughput: undefined }), floors: [] }];
  await expect(workers.run("simulate", { ...period, policies })).rejects.toThrow("needs the throughput");
});

test("--all ranks what is in the cluster with no opt-in, and says why it skipped the rest", async () => {
  await cluster.apply(`
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: blind }
spec:
  scaleTargetRef: { name: blind }
  triggers: [{ type: rabbitmq, metadata: { queueName: jobs, mode: QueueLength, value: "5" } }]
`);
  const { targets, skipped } = await backtest("--all", "--price", "2");
  expect(targets).toMatchObject([{ target: "default/render", basis: "checked" }]);
  expect(targets[0].now.monthlyDollars).toBeCloseTo(7 * 720 * 2);
  expect(skipped).toEqual([{ name: "default/blind", why: expect.stringContaining("forewarm.dev/demand") }]);
});

test.each([
  [["--target", "default/absent"], "no such ScaledObject"],
  [["--queue", "absent", "--throughput", "1"], "absent has no arrivals in the last 28d"],
  [["--queue", "not a queue", "--throughput", "1"], "--queue must be a name or a URL"],
])("%j is bad usage", async (args, message) => {
  expect(await cli.run("backtest", ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
