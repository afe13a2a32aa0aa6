import { randomUUID } from "node:crypto";
import { GetMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { readFitRequest, sqsFitQueue } from "../../src/controller/io/aws/fit-queue.ts";
import { awsPublisher } from "../../src/controller/io/aws/publisher.ts";
import { dynamoTable } from "../../src/platform/io/aws/table.ts";
import { fitQueueContract } from "../contract/fit-queue.ts";
import { PUBLISHED_AT, publisherContract } from "../contract/publisher.ts";
import { tableContract } from "../contract/table.ts";
import { type Moto, PATIENT_CLIENT, startMoto } from "../support/rig/moto.ts";

let moto: Moto;

beforeAll(async () => {
  moto = await startMoto();
  for (const [name, value] of Object.entries(moto.env)) vi.stubEnv(name, value);
  await moto.createTable("contract");
});
afterAll(() => moto?.stop());

const openTable = () => dynamoTable("contract", PATIENT_CLIENT);

tableContract(openTable);

fitQueueContract(async () => {
  const { url } = await moto.createQueue(randomUUID());
  return {
    fits: sqsFitQueue(url, PATIENT_CLIENT),
    received: async () => (await moto.drain(url)).map((body) => readFitRequest(JSON.stringify(body))),
  };
});

publisherContract(async () => {
  const stack = randomUUID();
  const { url } = await moto.createEventQueue(stack, {
    source: ["forewarm"],
    detail: { stack: [stack], version: [1] },
  });
  return {
    publisher: awsPublisher(stack, PATIENT_CLIENT),
    events: async () =>
      (await moto.drain(url)).map(({ "detail-type": type, detail: { stack, version, ...detail } }) => ({
        type,
        detail,
      })),
    async floors(target) {
      const Dimensions = Object.entries({ Stack: stack, Target: target }).map(([Name, Value]) => ({ Name, Value }));
      const MetricStat = {
        Metric: { Namespace: "Forewarm", MetricName: "Floor", Dimensions },
        Period: 60,
        Stat: "Maximum",
      };
      const { MetricDataResults: [{ Timestamps = [], Values = [] } = {}] = [] } = await moto.cloudWatch.send(
        new GetMetricDataCommand({
          MetricDataQueries: [{ Id: "floor", MetricStat }],
          StartTime: new Date(PUBLISHED_AT * 1000),
          EndTime: new Date((PUBLISHED_AT + 600) * 1000),
          ScanBy: "TimestampAscending",
        }),
      );
      return Timestamps.map((at, index) => [at.getTime() / 1000, Values[index] as number]);
    },
  };
});

test("an item too large for DynamoDB fails alone, and the rest of its batch is written", async () => {
  const table = openTable();
  const items = ["{}", "x".repeat(500_000), "{}"].map((body, index) => ({
    partition: "sizes",
    sort: `${index}`,
    body,
  }));
  const results = await Promise.allSettled(items.map((item) => table.put(item)));
  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(await table.query({ partition: "sizes" })).toEqual([items[0], items[2]]);
});

test("a query follows DynamoDB's pages of one megabyte", async () => {
  const table = openTable();
  const items = ["a", "b", "c", "d", "e"].map((sort) => ({ partition: "pages", sort, body: "x".repeat(350_000) }));
  await Promise.all(items.map((item) => table.put(item)));
  const sorts = async (limit?: number) =>
    (await table.query({ partition: "pages", limit })).map(({ sort }) => sort).join("");
  expect([await sorts(), await sorts(4)]).toEqual(["abcde", "abcd"]);
});

test("a row that was edited by hand reads as an item with an empty body", async () => {
  await moto.dynamoDb.send(
    new PutItemCommand({ TableName: "contract", Item: { pk: { S: "hand" }, sk: { S: "a" }, body: { N: "1" } } }),
  );
  expect(await openTable().get({ partition: "hand", sort: "a" })).toEqual({ partition: "hand", sort: "a", body: "" });
});

test("a missing table is an error that names DynamoDB", async () => {
  const read = dynamoTable("absent", PATIENT_CLIENT).get({ partition: "a", sort: "b" });
  await expect(read).rejects.toThrow(/^DynamoDB: ResourceNotFoundException/);
});
