import type * as z from "zod";
import * as shapes from "../../api-client/schemas.ts";
import type { OverridePorts } from "../../overrides/overrides.ts";
import { recordReply, savingsListReply, savingsReply } from "../../savings/record-reply.ts";
import * as answers from "./answers.ts";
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
  answer: (ports: OverridePorts, call: Call) => Promise<object>;
}

/** What API Gateway lets through to the whole API, in requests a second. */
export const THROTTLE = { rate: 20, burst: 40 } as const;

const NAMESPACE = "/v1/namespaces/{namespace}";
const TARGET = `${NAMESPACE}/targets/{name}`;

// The operations that are served under two paths.
const LIST_TARGETS = { method: "GET", paged: true, reply: shapes.targetsReply, answer: answers.targets } as const;
const LIST_ALL = { method: "GET", paged: true, reply: shapes.overridesReply, answer: answers.allOverrides } as const;
const LIST_SCOPE = { method: "GET", reply: shapes.overridesReply, answer: answers.overrides } as const;
const LIST_SAVINGS = {
  method: "GET",
  paged: true,
  times: ["from", "to"],
  reply: savingsListReply,
  answer: answers.allSavings,
} as const;
const CREATE = { method: "POST", reply: shapes.changeReply, answer: answers.create } as const;
const CANCEL = { method: "DELETE", reply: shapes.changeReply, answer: answers.cancel } as const;

export const ROUTES: readonly Route[] = [
  {
    ...LIST_TARGETS,
    path: "/v1/targets",
    name: "listTargets",
    summary: "List every target, in order of name",
  },
  {
    ...LIST_ALL,
    path: "/v1/overrides",
    name: "listOverrides",
    summary: "List every override that has not ended",
  },
  {
    ...LIST_TARGETS,
    path: `${NAMESPACE}/targets`,
    name: "listNamespaceTargets",
    summary: "List the targets of a namespace",
  },
  {
    ...LIST_ALL,
    path: `${NAMESPACE}/overrides`,
    name: "listNamespaceOverrides",
    summary: "List the overrides of a namespace",
  },
  {
    ...CREATE,
    path: `${NAMESPACE}/overrides`,
    name: "createNamespaceOverride",
    summary: "Scale or suspend every target of a namespace",
    body: shapes.namespaceRequestSchema,
  },
  {
    ...CANCEL,
    path: `${NAMESPACE}/overrides/{id}`,
    name: "cancelNamespaceOverride",
    summary: "Cancel an override of a whole namespace",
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
    answer: answers.record,
  },
  {
    ...LIST_SAVINGS,
    path: "/v1/savings",
    name: "listSavings",
    summary: "List the savings of every target that ran, also one that has left",
  },
  {
    ...LIST_SAVINGS,
    path: `${NAMESPACE}/savings`,
    name: "listNamespaceSavings",
    summary: "List the savings of a namespace's targets",
  },
  {
    method: "GET",
    path: `${TARGET}/savings`,
    name: "getSavings",
    summary: "Get a target's savings, with the totals of each day",
    times: ["from", "to"],
    reply: savingsReply,
    answer: answers.savings,
  },
  {
    ...LIST_SCOPE,
    path: `${TARGET}/overrides`,
    name: "listTargetOverrides",
    summary: "List a target's overrides, its namespace's, and any suspension of everything",
  },
  {
    ...CREATE,
    path: `${TARGET}/overrides`,
    name: "createOverride",
    summary: "Hold, scale, suspend or exclude",
    body: shapes.overrideRequestSchema,
  },
  {
    ...CANCEL,
    path: `${TARGET}/overrides/{id}`,
    name: "cancelOverride",
    summary: "Cancel an override",
  },
  {
    ...LIST_SCOPE,
    path: "/v1/suspensions",
    name: "listSuspensions",
    summary: "List the suspensions of everything",
  },
  {
    ...CREATE,
    path: "/v1/suspensions",
    name: "suspendEverything",
    summary: "Suspend every target",
    body: shapes.suspensionRequestSchema,
  },
  {
    ...CANCEL,
    path: "/v1/suspensions/{id}",
    name: "cancelSuspension",
    summary: "Cancel a suspension of everything",
  },
];
