import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { progressBar } from "../../../src/cli/io/progress.ts";
import { HOUR, isoTime } from "../../../src/series/time.ts";
import { START } from "../../support/backtests.ts";
import { forewarm, scratchFolder } from "../../support/cli.ts";
import { startLoopback } from "../../support/loopback.ts";

const { folder, fileOf } = scratchFolder();

// Two days of one message a second, of which the last two hours are scored.
const rows = Array.from({ length: 48 }, (_, hour) => `${isoTime(START + hour * HOUR)},3600`);
const history = fileOf("jobs.csv", ["timestamp,value", ...rows].join("\n"));
const lastHours = [history, "--from", isoTime(START + 46 * HOUR)];

const scaledObject = (name) => `
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ${name}
  namespace: media
  annotations: { forewarm.dev/throughput: "0.5", forewarm.dev/cold-start: 7m, forewarm.dev/late-cost: "25", forewarm.dev/price: "3" }
spec:
  scaleTargetRef: { name: ${name} }
  minReplicaCount: 6
  triggers: [{ type: aws-sqs-queue, metadata: { queueURL: jobs, awsRegion: us-east-1, queueLength: "2" } }]
`;
const manifest = fileOf("two.yaml", `${scaledObject("render")}---${scaledObject("encode")}`);

const backtest = async (...args) => (await forewarm("backtest", ...args)).stdout;

const policy = (result, name) => result.policies.find((each) => each.name === name);

test("--peak-replicas derives the throughput, and --json prices every policy", async () => {
  const report = join(folder, "report.html");
  const flags = ["--peak-replicas", "4", "--price", "2.5", "--json", "--report", report];
  const result = JSON.parse(await backtest(...lastHours, ...flags));
  expect(result).toMatchObject({
    version: 1,
    basis: "assumed",
    check: null,
    annotations: { "forewarm.dev/throughput": "0.25" },
  });
  expect(policy(result, "static")).toMatchObject({ replicaHours: 10, cost: 25 });
  expect(result.policies.map(({ name }) => name)).toEqual(expect.arrayContaining(["keda", "forewarm"]));
  expect(readFileSync(report, "utf8")).toContain("<h1>jobs.csv</h1>");
});

test("a manifest gives the settings, and a flag wins over it", async () => {
  const flags = ["--manifest", manifest, "--target", "media/encode", "--cold-start", "2m", "--json"];
  const result = JSON.parse(await backtest(...lastHours, ...flags));
  expect(result).toMatchObject({ name: "media/encode", basis: "configured", verdict: { now: { policy: "keda" } } });
  expect(policy(result, "keda").replicaHours).toBeCloseTo(12, 0);
  expect(result.verdict.now.monthlyDollars / (3 * 6 * 720)).toBeCloseTo(1, 1);
  expect(result.annotations).toMatchObject({ "forewarm.dev/cold-start": "2m", "forewarm.dev/late-cost": "25" });
});

test("the default cold start is not among the annotations to paste", async () => {
  const text = scaledObject("encode").replace("forewarm.dev/cold-start: 7m,", "");
  const result = JSON.parse(await backtest(...lastHours, "--manifest", fileOf("unknown.yaml", text), "--json"));
  expect(result.annotations).toHaveProperty(["forewarm.dev/late-cost"]);
  expect(result.annotations).not.toHaveProperty(["forewarm.dev/cold-start"]);
});

test("today's KEDA has its own minimum, while base-replicas is not in force", async () => {
  const text = scaledObject("encode").replace("annotations: {", 'annotations: { forewarm.dev/base-replicas: "1",');
  const result = JSON.parse(await backtest(...lastHours, "--manifest", fileOf("base.yaml", text), "--json"));
  expect(policy(result, "keda").replicaHours).toBeCloseTo(12, 0);
  expect(policy(result, "forewarm").changes).toMatchObject([{ setting: "minReplicaCount", from: 6, to: 1 }]);
});

test("a manifest whose name is still a placeholder is not taken for a guess", async () => {
  const draft = fileOf("draft.yaml", scaledObject("MY_WORKER"));
  expect(JSON.parse(await backtest(...lastHours, "--manifest", draft, "--json")).basis).toBe("configured");
});

const encode = [...lastHours, "--manifest", manifest, "--target", "media/encode", "--json"];
const replicasFile = (name, count, hours = 48) =>
  fileOf(name, ["time,replicas", ...rows.slice(0, hours).map((row) => row.replace(",3600", `,${count}`))].join("\n"));

test.each([
  [6, "checked", expect.any(Number)],
  [15, "contradicted", null],
])("%i real replicas make the basis %s", async (count, basis, monthlySaving) => {
  const result = JSON.parse(await backtest(...encode, "--replicas", replicasFile("real.csv", count)));
  expect(result).toMatchObject({ basis, check: { observedHours: 2 * count }, verdict: { monthlySaving } });
  expect(result.check.simulatedHours).toBeCloseTo(12, 0);
});

test("--compare runs the shipped examples on the same demand, and --what-if gives both policies", async () => {
  const examples = readdirSync("infra/examples/compare").map((file) => join("infra/examples/compare", file));
  const { compared, whatIf } = JSON.parse(await backtest(...encode, "--compare", ...examples, "--what-if", "surge"));
  expect(compared).toMatchObject([
    { name: "cpu-hpa.yaml", unmodelled: [] },
    { name: "multi-metric-hpa.yaml", unmodelled: [] },
    { name: "static.yaml", replicaHours: 20, lateShare: 0 },
  ]);
  expect(compared[0].lateShare).toBeGreaterThan(10 * compared[1].lateShare);
  expect(whatIf).toMatchObject([{ name: "surge", policies: [{ name: "keda" }, { name: "forewarm" }] }]);
});

const withTriggers = (name, triggers) =>
  fileOf(`${name}.yaml`, scaledObject(name).replace(/triggers: .*/, `triggers: [${triggers}]`));

test("a cron trigger is a part of KEDA as configured", async () => {
  const cron =
    '{ type: cron, metadata: { timezone: UTC, start: "0 20 * * *", end: "0 2 * * *", desiredReplicas: "10" } }';
  const result = JSON.parse(await backtest(...lastHours, "--manifest", withTriggers("cron", cron), "--json"));
  expect(policy(result, "keda").replicaHours).toBeCloseTo(20, 0);
});

test("a queue whose arrivals the service cannot read is given the missing annotation", async () => {
  const rabbit =
    '{ type: rabbitmq, metadata: { mode: QueueLength, value: "2", queueName: "jobs.*", useRegex: "true" } }';
  const text = await backtest(...lastHours, "--manifest", withTriggers("rabbit", rabbit));
  expect(text).toContain('forewarm.dev/demand: "rabbitmq:SERVER{queue=QUEUE}"');
  expect(text).toContain('forewarm.dev/mode: "observe"');
});

test("a trigger's name cannot send codes to the terminal", async () => {
  const text = await backtest(...lastHours, "--manifest", withTriggers("odd", '{ type: solr, name: "a\\e[2J" }'));
  expect(text).toContain("a?[2J");
  expect(text).not.toContain("\x1b");
});

test("a ScaledJob's queue is found in the variables of its own pods", async () => {
  const { url, stop } = await startLoopback(() => ({ metadata: {}, items: [] }));
  onTestFinished(stop);
  const cluster = { server: url, "insecure-skip-tls-verify": true };
  const config = {
    "current-context": "a",
    clusters: [{ name: "a", cluster }],
    contexts: [{ name: "a", context: { cluster: "a" } }],
  };
  const containers = [{ name: "job", env: [{ name: "QUEUE", value: "not a queue" }] }];
  const job = {
    kind: "ScaledJob",
    metadata: { name: "job", namespace: "media" },
    spec: {
      jobTargetRef: { template: { spec: { containers } } },
      triggers: [{ type: "aws-sqs-queue", metadata: { queueURLFromEnv: "QUEUE", awsRegion: "us-east-1" } }],
    },
  };
  const flags = [
    "--manifest",
    fileOf("job.yaml", JSON.stringify(job)),
    "--target",
    "media/sj_job",
    "--throughput",
    "1",
  ];
  await expect(backtest(...flags, "--kubeconfig", fileOf("kubeconfig", JSON.stringify(config)))).rejects.toThrow(
    'queueURL is "not a queue"',
  );
});

test("a progress bar is drawn on a terminal alone, and never goes back", () => {
  const drawn = (isTTY) => {
    const lines = [];
    const bar = progressBar("Simulating", { isTTY, write: (text) => lines.push(text) });
    [0.5, 0.4, 0.501].forEach(bar.show);
    bar.clear();
    return lines;
  };
  expect(drawn(false)).toEqual([]);
  expect(drawn(true)).toEqual([expect.stringMatching(/Simulating \[#{15}\.{15}\] 50%$/), "\r\x1b[K"]);
});

const known = [history, "--throughput", "1"];

test.each([
  [/name a history/, ["--throughput", "1"]],
  [/--throughput N.*NumberOfMessagesDeleted.*--peak-replicas N/s, [history]],
  [/--target: "media\/render", "media\/encode"/, [history, "--manifest", manifest]],
  [/holds no ScaledObject/, [history, "--manifest", fileOf("none.yaml", "kind: Service")]],
  [/cold-start is "7"/, [history, "--manifest", fileOf("bad.yaml", scaledObject("a").replace("7m", "7"))]],
  [/--from must be before --to/, [...known, "--from", "2026-03-03T00:00Z", "--to", "2026-03-02T00:00Z"]],
  [/the history runs from 2026-03-02/, [...known, "--from", "2027-01-01T00:00Z"]],
  [/an SLO needs 2d/, [...known, "--slo", "99"]],
  [/--max-replicas from 1 to/, [...known, "--max-replicas", "0"]],
  [/--target must be NAMESPACE\/NAME/, [...known, "--target", "render"]],
  [/not both/, [...known, "--queue", "jobs"]],
  [/there is no folder/, [...known, "--report", join(folder, "absent", "out.html")]],
  [
    /2 series: 1 "{app=arrivals}", 2 "{app=b}". Choose the replicas with --replicas-column$/,
    [...known, "--replicas", fileOf("two.txt", '{app="arrivals"} 1 1772409600\n{app="b"} 1 1772409600')],
  ],
  [/cover 0s of the scored period/, [...known, "--replicas", replicasFile("early.csv", 1, 5)]],
  [
    /--replicas .*Choose the replicas with --replicas-column$/,
    [...known, "--replicas", fileOf("wide.csv", rows.map((row) => `${row},1`).join("\n"))],
  ],
  [/--compare .*none.yaml: holds no/, [...known, "--compare", join(folder, "none.yaml")]],
  [/cannot be longer/, [...known, "--model-load", "6m"]],
  [/would overwrite/, [...known, "--report", history]],
])("bad usage is refused with %s", async (message, args) => {
  const error = await backtest(...args).catch((caught) => caught);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});

const fromPrometheus = fileOf(
  "query.yaml",
  scaledObject("chat").replace("annotations: {", 'annotations: { forewarm.dev/demand: "prometheus:main up",'),
);

function withServers(text) {
  vi.stubEnv("FOREWARM_PROMETHEUS", text);
  onTestFinished(() => void vi.unstubAllEnvs());
  return backtest("--manifest", fromPrometheus, "--target", "media/chat").catch((caught) => caught);
}

test("Prometheus servers that cannot be read are bad usage", async () => {
  const error = await withServers("{");
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain("FOREWARM_PROMETHEUS must be JSON");
});

test("a server with a URL needs no kubeconfig, although another is inside the cluster", async () => {
  const { url, stop } = await startLoopback(() => ({ data: { result: [] } }));
  onTestFinished(stop);
  const error = await withServers(JSON.stringify({ main: { url }, other: { service: "monitoring/prometheus:9090" } }));
  expect(error.message).toContain("media/chat has no arrivals in the last 28d");
});
