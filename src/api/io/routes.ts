import type * as z from "zod";
import * as shapes from "../../api-client/schemas.ts";
import { recordReply } from "../../savings/record-reply.ts";
import * as answers from "./answers.ts";
import { record } from "./record.ts";
import type { Call } from "./request.ts";

export interface Route {
  /** Every GET only reads, so IAM can grant reading by the method. */
  method: "GET" | "POST" | "DELETE";
  path: string;
  /** The operationId of the OpenAPI document. */
  name: string;
  summary: string;
  /** Whether it takes `limit` and `cursor`. */
  paged?: true;
  /** The times that it takes in its query. */
  times?: readonly ("from" | "to")[];
  body?: z.ZodType;
  reply: z.ZodType;
  answer: (ports: answers.ApiPorts, call: Call) => Promise<object>;
}

/** What API Gateway lets through to the whole API, in requests a second. */
export const THROTTLE = { rate: 20, burst: 40 } as const;

const NAMESPACE = "/v1/namespaces/{namespace}";
const TARGET = `${NAMESPACE}/targets/{name}`;

export const ROUTES: readonly Route[] = [
  {
    method: "GET",
    path: "/v1/targets",
    name: "listTargets",
    summary: "List every target, in order of name",
    paged: true,
    reply: shapes.targetsReply,
    answer: answers.targets,
  },
  {
    method: "GET",
    path: "/v1/overrides",
    name: "listOverrides",
    summary: "List every override that has not ended",
    paged: true,
    reply: shapes.overridesReply,
    answer: answers.allOverrides,
  },
  {
    method: "GET",
    path: `${NAMESPACE}/targets`,
    name: "listNamespaceTargets",
    summary: "List the targets of a namespace",
    paged: true,
    reply: shapes.targetsReply,
    answer: answers.targets,
  },
  {
    method: "GET",
    path: `${NAMESPACE}/overrides`,
    name: "listNamespaceOverrides",
    summary: "List the overrides of a namespace",
    paged: true,
    reply: shapes.overridesReply,
    answer: answers.allOverrides,
  },
  {
    method: "GET",
    path: TARGET,
    name: "getTarget",
    summary: "Get what the last tick found and did",
    reply: shapes.targetReply,
    answer: answers.target,
  },
  {
    method: "GET",
    path: `${TARGET}/plan`,
    name: "getPlan",
    summary: "Get the forecast and the planned floor of the next 48 hours",
    reply: shapes.planReply,
    answer: answers.plan,
  },
  {
    method: "GET",
    path: `${TARGET}/decisions`,
    name: "listDecisions",
    summary: "List each change of floor or reason, newest first",
    paged: true,
    times: ["to"],
    reply: shapes.decisionsReply,
    answer: answers.decisions,
  },
  {
    method: "GET",
    path: `${TARGET}/record`,
    name: "getRecord",
    summary: "Get the demand, forecast, floor, replicas and backlog of each minute",
    times: ["from", "to"],
    reply: recordReply,
    answer: record,
  },
  {
    method: "GET",
    path: `${TARGET}/overrides`,
    name: "listTargetOverrides",
    summary: "List a target's overrides, and any suspension of everything",
    reply: shapes.overridesReply,
    answer: answers.overrides,
  },
  {
    method: "POST",
    path: `${TARGET}/overrides`,
    name: "createOverride",
    summary: "Hold, scale, suspend or exclude",
    body: shapes.overrideRequestSchema,
    reply: shapes.changeReply,
    answer: (ports, call) => answers.create(ports, call, shapes.overrideRequestSchema),
  },
  {
    method: "DELETE",
    path: `${TARGET}/overrides/{id}`,
    name: "cancelOverride",
    summary: "Cancel an override",
    reply: shapes.changeReply,
    answer: answers.cancel,
  },
  {
    method: "GET",
    path: "/v1/suspensions",
    name: "listSuspensions",
    summary: "List the suspensions of everything",
    reply: shapes.overridesReply,
    answer: answers.overrides,
  },
  {
    method: "POST",
    path: "/v1/suspensions",
    name: "suspendEverything",
    summary: "Suspend every target",
    body: shapes.suspensionRequestSchema,
    reply: shapes.changeReply,
    answer: (ports, call) => answers.create(ports, call, shapes.suspensionRequestSchema),
  },
  {
    method: "DELETE",
    path: "/v1/suspensions/{id}",
    name: "cancelSuspension",
    summary: "Cancel a suspension of everything",
    reply: shapes.changeReply,
    answer: answers.cancel,
  },
];
