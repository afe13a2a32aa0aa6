import { namespaceRequestSchema, overrideRequestSchema, suspensionRequestSchema } from "../../api-client/schemas.ts";
import * as api from "./operations.ts";

export interface Route extends api.Operation {
  /** The operationId of the OpenAPI document. */
  name: string;
  path: string;
  summary: string;
}

/** What API Gateway lets through to the whole API, in requests a second. */
export const THROTTLE = { rate: 20, burst: 40 } as const;

const NAMESPACE = "/v1/namespaces/{namespace}";
const TARGET = `${NAMESPACE}/targets/{name}`;

function route(name: string, path: string, operation: api.Operation, summary: string): Route {
  return { ...operation, name, path, summary };
}

export const ROUTES: readonly Route[] = [
  route("listTargets", "/v1/targets", api.listTargets, "List every target, in order of name"),
  route("listOverrides", "/v1/overrides", api.listAllOverrides, "List every override that has not ended"),
  route("listNamespaceTargets", `${NAMESPACE}/targets`, api.listTargets, "List the targets of a namespace"),
  route("listNamespaceOverrides", `${NAMESPACE}/overrides`, api.listAllOverrides, "List the overrides of a namespace"),
  route(
    "createNamespaceOverride",
    `${NAMESPACE}/overrides`,
    api.create(namespaceRequestSchema),
    "Scale or suspend every target of a namespace",
  ),
  route(
    "cancelNamespaceOverride",
    `${NAMESPACE}/overrides/{id}`,
    api.cancel,
    "Cancel an override of a whole namespace",
  ),
  route("getTarget", TARGET, api.getTarget, "Get what the last tick found and did"),
  route("getPlan", `${TARGET}/plan`, api.getPlan, "Get the forecast and the planned floor of the next 48 hours"),
  route("listDecisions", `${TARGET}/decisions`, api.getDecisions, "List each change of floor or reason, newest first"),
  route(
    "getRecord",
    `${TARGET}/record`,
    api.getRecord,
    "Get the demand, forecast, floor, replicas and backlog of each minute",
  ),
  route(
    "listSavings",
    "/v1/savings",
    api.listSavings,
    "List the savings of every target that ran, also one that has left",
  ),
  route("listNamespaceSavings", `${NAMESPACE}/savings`, api.listSavings, "List the savings of a namespace's targets"),
  route("getSavings", `${TARGET}/savings`, api.getSavings, "Get a target's savings, with the totals of each day"),
  route(
    "listTargetOverrides",
    `${TARGET}/overrides`,
    api.getOverrides,
    "List a target's overrides, its namespace's, and any suspension of everything",
  ),
  route("createOverride", `${TARGET}/overrides`, api.create(overrideRequestSchema), "Hold, scale, suspend or exclude"),
  route("cancelOverride", `${TARGET}/overrides/{id}`, api.cancel, "Cancel an override"),
  route("listSuspensions", "/v1/suspensions", api.getOverrides, "List the suspensions of everything"),
  route("suspendEverything", "/v1/suspensions", api.create(suspensionRequestSchema), "Suspend every target"),
  route("cancelSuspension", "/v1/suspensions/{id}", api.cancel, "Cancel a suspension of everything"),
];
