import { expect, test } from "vitest";
import { MemoryFitQueue } from "../../../src/controller/memory-fit-queue.ts";
import { MemoryPublisher } from "../../../src/controller/memory-publisher.ts";
import { MemoryTable } from "../../../src/platform/memory-table.ts";
import { VirtualClock } from "../../../src/platform/virtual-clock.ts";
import { MemoryCluster } from "../../../src/target/memory-cluster.ts";
import { workloadSchema } from "../../../src/target/workload.ts";
import { clusterContract } from "../../contract/cluster.ts";
import { fitQueueContract } from "../../contract/fit-queue.ts";
import { publisherContract } from "../../contract/publisher.ts";
import { tableContract } from "../../contract/table.ts";

tableContract(() => new MemoryTable());

test("a table in memory drops what has expired", async () => {
  const clock = new VirtualClock(10_000);
  const table = new MemoryTable(clock);
  const put = (sort, expiresAt) => table.put({ partition: "p", sort, body: "{}", expiresAt });
  await Promise.all([put("brief", 11_000), put("long", 20_000)]);
  await clock.sleep(3600);
  await put("lasting", undefined);
  expect((await table.query({ partition: "p" })).map(({ sort }) => sort)).toEqual(["lasting", "long"]);
});

clusterContract(() => {
  const cluster = new MemoryCluster();
  return {
    cluster,
    createNamespace: async () => {},
    putScaledObject: async (manifest) => cluster.put(manifest),
    putConfigMap: async (namespace, name, data) => cluster.putConfigMap(namespace, name, data),
    async putWorkload(manifest, readyAt) {
      const times = { createdAt: readyAt, scheduledAt: readyAt, startedAt: readyAt, readyAt };
      cluster.putWorkload(workloadSchema.parse(manifest), [{ uid: "pod", ...times, restarts: 0, terminating: false }]);
    },
  };
});

fitQueueContract(async () => {
  const fits = new MemoryFitQueue();
  return { fits, received: async () => fits.take() };
});

publisherContract(async () => {
  const publisher = new MemoryPublisher();
  return {
    publisher,
    events: async () => publisher.published.events,
    floors: async (target) =>
      publisher.published.metrics
        .filter((metric) => metric.name === "Floor" && metric.dimensions.Target === target)
        .map(({ at, value }) => [at, value]),
  };
});
