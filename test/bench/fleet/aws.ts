import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { HOUR } from "../../../src/series/time.ts";
import { startFakeCloudWatch, subjectOf } from "../../support/fake-cloudwatch.ts";
import { makeCertificate } from "../../support/rig/control-plane.ts";
import { quotas, Refusal, refuseUnless } from "./quota.ts";
import { dynamoDb } from "./table.ts";

export const LATENCY_MS = 20;

/** What was used since the last reading. `subject` is any text that names the target it was used for. */
function freshMeter() {
  const used: { item: string; amount: number; subject: string }[] = [];
  const count = (item: string, amount: number, subject = "") => used.push({ item, amount, subject });
  return { used, count, calls: {}, quotas: quotas(), largestBatchGet: 0 };
}

function otherServices(aws, meter, queues, cloudWatchUrl: string) {
  const limit = (entries: unknown[], most: number) => refuseUnless(entries.length <= most, "ValidationException");
  const pace = (...claims) => refuseUnless(meter.quotas.take(...claims), "ThrottlingException");
  return {
    async GetMetricData(call) {
      const { MetricDataQueries: queries, StartTime, EndTime } = call;
      const points = queries.reduce((sum, { MetricStat }) => sum + (EndTime - StartTime) / MetricStat.Period, 0);
      const [age, rate] = aws.now - StartTime > 3 * HOUR ? ["older", 396_000] : ["recent", 180_000];
      pace(["GetMetricData calls", 50, 1], [`GetMetricData points, ${age}`, rate, Math.min(points, 100_800)]);
      for (const query of queries) meter.count("metricReads", 1, subjectOf(query));
      return (await fetch(cloudWatchUrl, { method: "POST", body: JSON.stringify(call) })).text();
    },
    PutMetricData({ MetricData }, bytes: number) {
      limit(MetricData, 1000);
      refuseUnless(bytes <= 1024 * 1024, "RequestEntityTooLarge");
      pace(["PutMetricData calls", 500, 1]);
      meter.count("metricPuts", 1);
      for (const { MetricName, Dimensions } of MetricData)
        aws.metrics.add([MetricName, ...Dimensions.map(({ Value }) => Value)].join(" "));
      return {};
    },
    PutEvents({ Entries }) {
      limit(Entries, 10);
      // The quota of the smallest regions.
      pace(["PutEvents calls", 400, 1]);
      for (const { Detail } of Entries) meter.count("events", 1, Detail);
      return { Entries: Entries.map(() => ({ EventId: "sent" })) };
    },
    GetQueueAttributes({ QueueUrl }) {
      meter.count("queueCalls", 1, QueueUrl);
      const { waiting, inFlight } = queues.depth(QueueUrl, aws.now);
      return {
        Attributes: {
          ApproximateNumberOfMessages: String(waiting),
          ApproximateNumberOfMessagesNotVisible: String(inFlight),
          ApproximateNumberOfMessagesDelayed: "0",
        },
      };
    },
    SendMessageBatch({ Entries }) {
      limit(Entries, 10);
      meter.count("queueCalls", 1);
      aws.fitRequests.push(...Entries.map(({ MessageBody }) => MessageBody));
      const md5 = (body: string) => createHash("md5").update(body).digest("hex");
      return { Successful: Entries.map(({ Id, MessageBody }) => ({ Id, MD5OfMessageBody: md5(MessageBody) })) };
    },
  };
}

/** DynamoDB, CloudWatch, SQS and EventBridge on one TLS port. It counts what is billed, and throttles as they do. */
export async function startAws(directory: string, queues) {
  const aws = {
    now: 0,
    rows: new Map(),
    fitRequests: [] as string[],
    metrics: new Set<string>(),
    meter: freshMeter(),
    /** A call for which this is true is never answered. */
    hangs: (_operation: string, _body: string) => false,
    readMeter() {
      const { meter } = aws;
      aws.meter = freshMeter();
      return meter;
    },
  };
  const cloudWatch = await startFakeCloudWatch({ valueAt: queues.valueAt, now: () => aws.now });
  const { cert, key } = await makeCertificate(directory, "aws");

  const server = createServer({ cert: await readFile(cert), key: await readFile(key) }, async (request, response) => {
    const operation = String(request.headers["x-amz-target"]).split(".")[1];
    const { meter } = aws;
    const body = await text(request).catch(() => undefined);
    // The client timed out and hung up before it had sent the request.
    if (body === undefined) return;
    meter.calls[operation] = (meter.calls[operation] ?? 0) + 1;
    if (aws.hangs(operation, body)) return;
    await sleep(LATENCY_MS);
    const operations = { ...dynamoDb(aws.rows, meter), ...otherServices(aws, meter, queues, cloudWatch.url) };
    response.setHeader("content-type", "application/x-amz-json-1.0");
    try {
      const reply = await operations[operation](JSON.parse(body), body.length);
      response.end(typeof reply === "string" ? reply : JSON.stringify(reply));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      response.writeHead(400).end(JSON.stringify({ __type: error.message, message: error.message }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return Object.assign(aws, {
    url: `https://127.0.0.1:${server.address().port}`,
    certificate: cert,
    async stop() {
      server.closeAllConnections();
      await Promise.all([once(server.close(), "close"), cloudWatch.stop()]);
    },
  });
}
