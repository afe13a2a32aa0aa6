import { expect, test } from "vitest";
import { configSnapshotSchema } from "../../../src/savings/config-snapshots.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";

const schema = configSnapshotSchema.shape.settings;
const limits = { maxReplicas: 20, pollingInterval: 30, cooldownPeriod: 300 };
const queue = { queueLength: 8, activationQueueLength: 2, scaleOnInFlight: false };
const cron = { signal: "cron", start: "0 8 * * *", end: "0 9 * * *", timezone: "UTC", replicas: 3 };

test.each([
  ["a queue's three fields", queue, { signal: "waiting", reads: "queue", threshold: 8, activation: 2 }],
  ["a queue that counts messages in flight", { ...queue, scaleOnInFlight: true }, { signal: "inside", threshold: 8 }],
  ["no queueLength", { activationQueueLength: 0, scaleOnInFlight: true }, { signal: "unknown" }],
  ["triggers beside the three fields", { ...queue, triggers: [cron] }, cron],
])("the second release's settings with %s open as triggers alone", (_, fields, trigger) => {
  const { scaling } = schema.parse({ scaling: { ...limits, ...fields } });
  expect(scaling).toEqual({ ...limits, triggers: [expect.objectContaining(trigger)] });
});

test("today's settings open unchanged, in the same order", () => {
  const text = JSON.stringify(DEFAULT_SETTINGS);
  expect(JSON.stringify(schema.parse(JSON.parse(text)))).toBe(text);
});

test.each([
  ["coldStart", { coldStart: "5m" }],
  ["scaling.maxReplicas", { scaling: null }],
  ["scaling.triggers.0.threshold", { scaling: { ...limits, queueLength: "8" } }],
])("a damaged %s is refused by name", (path, recorded) => {
  expect(schema.safeParse(recorded).error?.issues[0].path.join(".")).toBe(path);
});
