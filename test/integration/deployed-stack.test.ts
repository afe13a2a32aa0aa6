import { afterAll, beforeAll, expect, test } from "vitest";
import { DAY, fromIsoTime, HOUR, MINUTE, WEEK } from "../../src/series/time.ts";
import { computeLeadTime, DEFAULT_SETTINGS } from "../../src/target/settings.ts";
import { STATE_ANNOTATION } from "../../src/target/state.ts";
import { scaledObjectPath } from "../support/rig/api-client.ts";
import { deployStack, STACK_NAME } from "../support/rig/deployed-stack.ts";
import { configMapGrant, scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";
import { statementsOf } from "../support/rig/package.ts";

// One story, in order: from Monday to Friday, a batch of ten replicas' worth arrives from 09:00 to 09:30.
const MONDAY = fromIsoTime("2026-03-02T00:00:00Z");
const PEAK = MONDAY + 4 * DAY + 9 * HOUR;
const PEAK_END = PEAK + 30 * MINUTE;
const LATER = PEAK + HOUR + 10 * MINUTE;
const BASE = 1;
const RENDER = "media/render";
const ACTIVE = { "forewarm.dev/mode": "active", "forewarm.dev/throughput": "1" };
const SCHEDULED = { source: "aws.events", "detail-type": "Scheduled Event", detail: {} };

const stops: (() => Promise<void>)[] = [];
let aws: Awaited<ReturnType<typeof deployStack>>;

const read = (id: string) => aws.cluster.get(scaledObjectPath(id));

async function addTarget(id: string, annotations: Record<string, string>, spec?: object) {
  await aws.moto.createQueue(id.split("/")[1] as string);
  await aws.cluster.apply(workloadManifest(id), scaledObjectManifest(id, { annotations, spec }));
}

/** One tick, after which the pods follow the floor. Gives the floor. */
async function tick(at: number, event: object = SCHEDULED) {
  await aws.reconcile.invoke(event, at);
  const floor = (await read(RENDER)).spec.minReplicaCount;
  const status = { replicas: floor, readyReplicas: floor };
  await aws.cluster.patch("/apis/apps/v1/namespaces/media/deployments/render/status", { status });
  return floor;
}

async function callApi(method: string, path: string, body?: object) {
  const requestContext = {
    requestId: "1",
    http: { method, path },
    authorizer: { iam: { userArn: "arn:aws:iam::123456789012:user/ops" } },
  };
  const headers = { "content-type": "application/json" };
  const reply = await aws.api.invoke(
    { version: "2.0", rawPath: path, headers, requestContext, body: JSON.stringify(body) },
    LATER,
  );
  return { status: reply.statusCode, text: reply.body };
}

beforeAll(async () => {
  aws = await deployStack(stops, MONDAY);
  const minutes = Array.from({ length: (LATER - MONDAY) / MINUTE }, (_, index) => MONDAY + index * MINUTE);
  const isPeak = (at: number) => at % DAY >= PEAK % DAY && at % DAY < PEAK_END % DAY;
  await aws.moto.putHistory(
    "render",
    minutes.map((at) => [at, isPeak(at) ? 600 : 6]),
  );
  await aws.cluster.createNamespace("media");
  await addTarget(RENDER, ACTIVE, { minReplicaCount: BASE });
  await addTarget("media/broken", { ...ACTIVE, "forewarm.dev/demand": "prometheus:unknown up" });
  await addTarget("media/not-ours", {});
}, 300_000);

afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
});

test("a fit that fails fails only its own message, which ends in the dead-letter queue", async () => {
  await aws.dispatch.invoke(SCHEDULED, PEAK - 30 * MINUTE);
  expect(await aws.runFits(PEAK - 30 * MINUTE), aws.fit.log()).toEqual([
    ["media/broken"],
    ["media/broken"],
    ["media/broken"],
  ]);
  expect(await aws.moto.drain(aws.queues.deadLetters.url)).toEqual([{ version: 1, target: "media/broken" }]);
  expect(aws.fit.log()).toContain("FOREWARM_PROMETHEUS has no server");
  await aws.cluster.delete(scaledObjectPath("media/broken"));
});

test("the floor rises one lead time before the peak, holds through it, and is the base again after the quiet window", async () => {
  const leadTime = computeLeadTime(DEFAULT_SETTINGS);
  const floors = new Map<number, number>();
  for (let at = PEAK - 15 * MINUTE; at <= PEAK_END + 22 * MINUTE; at += MINUTE) floors.set(at, await tick(at));
  const between = (from: number, to: number) =>
    [...floors].filter(([at]) => at >= from && at <= to).map(([, floor]) => floor);
  const story = `The floors from 08:45 were ${[...floors.values()]}`;

  expect(new Set(between(0, PEAK - 2 * leadTime)), story).toEqual(new Set([BASE]));
  expect(
    Math.min(...between(PEAK - leadTime, PEAK_END + DEFAULT_SETTINGS.quietWindow - 2 * MINUTE)),
    story,
  ).toBeGreaterThanOrEqual(10);
  expect(new Set(between(PEAK_END + 20 * MINUTE, PEAK + HOUR)), story).toEqual(new Set([BASE]));
  expect((await read(RENDER)).metadata.annotations).toEqual(ACTIVE);
  expect((await read("media/not-ours")).metadata.generation).toBe(1);
});

test("each change of floor arrives in a queue as an event", async () => {
  const changes = (await aws.moto.drain(aws.queues.events.url)).filter(
    (event) => event["detail-type"] === "FloorChanged",
  );
  const common = { version: 1, stack: STACK_NAME, target: RENDER, base: BASE };
  expect(changes.at(0)).toMatchObject({ source: "forewarm", detail: { ...common, from: BASE, reason: "peak-ahead" } });
  expect(changes.at(-1)).toMatchObject({ detail: { ...common, to: BASE } });
  const { items } = await aws.cluster.get(
    "/apis/events.k8s.io/v1/namespaces/media/events?fieldSelector=reason=FloorChanged",
  );
  expect(items.filter(({ regarding }) => regarding.name === "render")).toHaveLength(changes.length);
});

test("a hold made through the API starts a tick that sets it, by the stack's own rule", async () => {
  const hold = { kind: "hold", replicas: 20, duration: HOUR, reason: "launch" };
  expect(await callApi("POST", "/v1/namespaces/media/targets/render/overrides", hold)).toMatchObject({ status: 201 });
  const events = await aws.moto.drain(aws.queues.overrideRule.url);
  expect(events).toHaveLength(1);
  expect(await tick(LATER + 5, events[0])).toBe(20);
  expect(aws.reconcile.log()).toContain(`"only":"${RENDER}"`);
  expect(JSON.parse((await read(RENDER)).metadata.annotations[STATE_ANNOTATION])).toMatchObject({
    base: BASE,
    floor: 20,
  });
  expect(await callApi("GET", "/v1/targets")).toEqual({ status: 200, text: expect.stringContaining('"floor":20') });
});

test("the widget draws the plan", async () => {
  const html = await aws.widget.invoke({ target: RENDER, widgetContext: { width: 900, theme: "light" } }, LATER + 10);
  expect(html).toMatch(/<svg.*launch/s);
});

test("a new target, whose queue is named in a ConfigMap, gets its first fit at once", async () => {
  const workload = workloadManifest("media/fresh");
  Object.assign(workload.spec.template.spec.containers[0] ?? {}, { envFrom: [{ configMapRef: { name: "queues" } }] });
  const triggers = [{ type: "aws-sqs-queue", metadata: { queueURLFromEnv: "QUEUE", awsRegion: "us-east-1" } }];
  await addTarget("media/fresh", ACTIVE, { triggers });
  const metadata = { namespace: "media", name: "queues" };
  await aws.cluster.apply(...configMapGrant("media", "queues"));
  await aws.cluster.apply(workload, { apiVersion: "v1", kind: "ConfigMap", metadata, data: { QUEUE: "fresh" } });
  await tick(LATER + MINUTE);
  expect(await aws.moto.drain(aws.queues.fits.url)).toContainEqual({ version: 1, target: "media/fresh" });
});

test("the first fit of the next week sends the last one's savings", async () => {
  // Savings come from the ticks' record, and moto would take a minute over a week of history.
  aws.forgetHistoryBefore(MONDAY + WEEK);
  const Records = [{ messageId: "1", body: JSON.stringify({ version: 1, target: RENDER }) }];
  expect(await aws.fit.invoke({ Records }, MONDAY + WEEK + HOUR), aws.fit.log()).toEqual({ batchItemFailures: [] });
  const events = await aws.moto.drain(aws.queues.events.url);
  expect(
    events.filter((event) => event["detail-type"] === "WeeklySavings"),
    aws.fit.log(),
  ).toMatchObject([
    {
      source: "forewarm",
      detail: { stack: STACK_NAME, target: RENDER, mode: "active", savedHours: expect.any(Number) },
    },
  ]);
});

test("the shipped RBAC refused nothing", () => {
  expect([aws.dispatch, aws.fit, aws.reconcile].map(({ log }) => log()).join()).not.toContain("Kubernetes answered");
});

test.each(["Dispatch", "Fit", "Reconcile", "Api", "Widget"])(
  "the role of %s allows the calls it made, and no others",
  (name) => {
    // Lambda makes these on the function's behalf.
    const poller = name === "Fit" ? ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"] : [];
    const made = [...aws.actionsOf(name), "logs:CreateLogStream", "logs:PutLogEvents", ...poller];
    expect(made.sort()).toEqual(
      statementsOf(aws.stack, name)
        .flatMap(({ Action }) => Action)
        .sort(),
    );
  },
);
