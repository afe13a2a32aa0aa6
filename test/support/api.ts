import { randomUUID } from "node:crypto";
import { handle } from "@hono/aws-lambda";
import { createApi } from "../../src/api/io/handler.ts";
import { MemoryPublisher } from "../../src/controller/memory-publisher.ts";
import { MemoryTable } from "../../src/platform/memory-table.ts";
import { VirtualClock } from "../../src/platform/virtual-clock.ts";
import { fromIsoTime } from "../../src/series/time.ts";
import { putStatus } from "../../src/status/store.ts";

export const NOW = fromIsoTime("2026-03-12T08:00:00Z");
export const CALLER = "arn:aws:sts::123456789012:assumed-role/OnCall/night-shift";
export const RENDER = "/v1/namespaces/media/targets/render";
export const HOLD = { kind: "hold", replicas: 20, duration: 7200, reason: "launch" };

export function statusOf(fields = {}) {
  return {
    version: 1,
    target: "media/render",
    at: NOW,
    mode: "active",
    state: "at-base",
    base: 1,
    floor: 1,
    ceiling: 40,
    readyReplicas: 1,
    reason: "no-peak",
    message: "No peak is expected",
    leadTime: 375,
    throughput: 0.5,
    timezone: "UTC",
    warnings: [],
    ...fields,
  };
}

/** Ports in memory, with a status for each of `targets`. */
export async function portsWith(targets = [{}]) {
  const logged = [];
  const note = (message, fields) => logged.push({ message, ...fields });
  const ports = {
    table: new MemoryTable(),
    publisher: new MemoryPublisher(),
    clock: new VirtualClock(NOW),
    log: { info: note, warn: note, error: note },
    logged,
  };
  for (const fields of targets) await putStatus(ports.table, statusOf(fields));
  return ports;
}

/** Calls the Lambda handler as API Gateway does. */
export function gatewayTo(ports, lambdaContext = undefined) {
  const handler = handle(createApi(ports));
  return async (method, url, body = undefined, { headers = {}, authorizer = { iam: { userArn: CALLER } } } = {}) => {
    const [path, query] = url.split("?");
    const reply = await handler(
      {
        version: "2.0",
        headers: { "content-type": "application/json", ...headers },
        rawPath: path,
        rawQueryString: query ?? "",
        body: typeof body === "string" ? body : JSON.stringify(body),
        requestContext: { requestId: randomUUID(), http: { method, path }, authorizer },
      },
      lambdaContext,
    );
    return { status: reply.statusCode, headers: reply.headers, body: JSON.parse(reply.body) };
  };
}
