// Whose queues and CloudWatch metrics a target may read. test/integration/prometheus.test.ts has the queries.
import { expect, test, vi } from "vitest";
import { gaps } from "../../../src/series/series.ts";
import { MINUTE } from "../../../src/series/time.ts";
import { GRANTS } from "../../../src/target/operator-values.ts";
import { ID, scenario } from "../../support/scenario.ts";

const URL = "https://sqs.eu-west-1.amazonaws.com/222222222222";
const sqs = (metadata = {}) => ({
  type: "aws-sqs-queue",
  metadata: { queueURL: `${URL}/render`, awsRegion: "eu-west-1", ...metadata },
});
const UPLOADS = {
  type: "aws-cloudwatch",
  metadata: {
    awsRegion: "eu-west-1",
    namespace: "Shop",
    metricName: "Uploads",
    dimensionName: "Stage;Service",
    dimensionValue: "prod;images",
    targetMetricValue: "5",
    minMetricValue: "0",
  },
};

/** One tick and its fit: the status, and every source that reached a port. */
async function read(demand, triggers, grants = undefined) {
  const config = { grants: grants && GRANTS.read(grants) };
  const s = scenario({ config, annotations: demand && { demand }, spec: { triggers } });
  const arrivals = vi.spyOn(s.world.demand, "arrivals").mockImplementation(async (_, range) => gaps(range, MINUTE));
  const depth = vi.spyOn(s.world.demand, "depth").mockResolvedValue(undefined);
  await s.runTo("08:41");
  const sources = [...arrivals.mock.calls, ...depth.mock.calls].map(([source]) => source);
  return { status: s.statusAt("08:41"), sources };
}

test.each([
  ["sqs:payroll", [sqs()], "sqs:payroll"],
  ["sqs:render, payroll", [sqs()], "sqs:payroll"],
  ["sqs:https://sqs.eu-west-1.amazonaws.com/111111111111/render", [sqs()], "sqs:111111111111/render"],
  [undefined, [sqs({ awsEndpoint: "https://sqs.tenant.example" })], "sqs:222222222222/render"],
  ["sqs:render", [sqs({ queueURL: "", queueURLFromEnv: "IN_A_SECRET" })], "sqs:render"],
  ["alb:app/bank/50dc", [UPLOADS], "cloudwatch:AWS/ApplicationELB/RequestCount/app/bank/50dc"],
  ['cloudwatch:Shop/Uploads{Stage=prod, Service="a, b"}', [UPLOADS], "cloudwatch:Shop/Uploads/a%2C%20b/prod"],
  ["cloudwatch:AWS/SQS/NumberOfMessagesSent{QueueName=pay}", [sqs()], "cloudwatch:AWS/SQS/NumberOfMessagesSent/pay"],
  ["rabbitmq:main{queue=jobs, namespace=brokers}", [UPLOADS], "prometheus:brokers"],
  ['prometheus:main sum(up) + sum(up{namespace="bank"})', [UPLOADS], "prometheus:bank"],
  ["prometheus:main sum(info(up))", [UPLOADS], "prometheus:*"],
  ['prometheus:main up{job="open\n}', [UPLOADS], "prometheus:*"],
  ["prometheus:main sum(up) default 0", [UPLOADS], "prometheus:*"],
])("%j is not read until the operator sets the grant that the status names", async (demand, triggers, grant) => {
  const refused = await read(demand, triggers, `bank=${grant}`);
  expect(refused.sources).toEqual([]);
  expect(refused.status).toMatchObject({
    state: "set-aside",
    message: expect.stringContaining(`media=${grant} in FOREWARM_GRANTS`),
  });
  const granted = await read(demand, triggers, `media=${grant}`);
  expect(granted.status.state).not.toBe("set-aside");
  expect(granted.sources).not.toEqual([]);
});

test.each(["media=sqs:pay*", "*=sqs:*", "media=prometheus:a, media=*"])("%s grants a queue", async (grants) => {
  expect((await read("sqs:payroll", [sqs()], grants)).sources[0].queues[0].name).toBe("payroll");
});

test.each(["media", "media=jobs", "media=sqs:", "media=sqs:*jobs", "media=prometheus:a*", "Media=*"])(
  "%j is no list of grants",
  (text) => expect(GRANTS.read(text)).toBeUndefined(),
);

test("a trigger's queue or metric is read in the trigger's own account and region", async () => {
  const place = { region: "eu-west-1", account: "222222222222" };
  const endpoint = { awsEndpoint: "https://vpce-0a1b-c2d3.sqs.eu-west-1.vpce.amazonaws.com" };
  expect((await read("sqs:render", [sqs(endpoint)])).sources[0].queues).toEqual([{ ...place, name: "render" }]);
  const sent = await read("cloudwatch:AWS/SQS/NumberOfMessagesSent{QueueName=render}", [sqs()]);
  expect(sent.sources[0].metric).toMatchObject(place);
  const uploads = await read("cloudwatch:Shop/Uploads{Service=images, Stage=prod}", [UPLOADS]);
  expect(uploads.sources[0].metric).toMatchObject({ region: "eu-west-1", name: "Uploads" });
});

test("the live queue of a trigger that proves nothing is not read beside another source", async () => {
  const { sources, status } = await read("prometheus:main sum(up)", [sqs({ awsEndpoint: "https://tenant.example" })]);
  expect(new Set(sources.map(({ kind }) => kind))).toEqual(new Set(["prometheus"]));
  expect(status.warnings.join()).toContain("media=sqs:222222222222/render");
});

const notReady = (object) => ({ ...object, status: { conditions: [{ type: "Ready", status: "False" }] } });
const paused = (object) => {
  const annotations = { ...object.metadata.annotations, "autoscaling.keda.sh/paused": "true" };
  return { ...object, metadata: { ...object.metadata, annotations } };
};

test.each([notReady, paused])(
  "no queue is read through a trigger that KEDA cannot or does not read",
  async (change) => {
    const s = scenario();
    s.world.cluster.put(change(s.world.cluster.get(ID)));
    const reads = ["arrivals", "depth", "completions"].map((method) => vi.spyOn(s.world.demand, method));
    await s.runTo("08:42");
    expect(reads.flatMap((spy) => spy.mock.calls)).toEqual([]);
    expect(s.statusAt("08:42").warnings.join()).toMatch(/only while its own trigger works.*media=sqs:/);
  },
);

test("a trigger that starts to fail does not cost the peak that was learnt before", async () => {
  const s = scenario();
  await s.runTo("08:42");
  s.world.cluster.put(notReady(s.world.cluster.get(ID)));
  await s.runTo("08:58");
  expect(s.minimumAt("08:58")).toBeGreaterThanOrEqual(20);
});

test("a confined source with no demand at all says where else it may be", async () => {
  const warningsFor = async (demand) => (await read(demand, [UPLOADS])).status.warnings.join();
  expect(await warningsFor("rabbitmq:main{queue=jobs}")).toContain("media=prometheus:NAMESPACE in FOREWARM_GRANTS");
  expect(await warningsFor("vllm:main{model_name=chat}")).toMatch(/pods of Deployment render in media.*pods=all/);
});
