import middy from "@middy/core";
import httpRouterHandler from "@middy/http-router";
import type { APIGatewayProxyEventV2, Context } from "aws-lambda";
import * as z from "zod";
import { UnreadableOverrides } from "../../overrides/store.ts";
import { StoreFull } from "../../platform/items.ts";
import type { Log } from "../../platform/ports.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { type Authorizer, accessOf, iamCaller } from "./access.ts";
import type { ApiPorts } from "./answers.ts";
import { jsonReply, problem, type Reply } from "./problem.ts";
import { type ApiEvent, MAX_BODY_BYTES } from "./request.ts";
import { ROUTES, type Route } from "./routes.ts";

export type ApiHandler = (event: ApiEvent, context?: Context) => Promise<Reply>;

/** Time left to answer with a problem before Lambda ends the invocation. */
const TIMEOUT_MARGIN_MS = 250;

function refuseBody(event: ApiEvent, body: Buffer): Reply | undefined {
  if (body.length > MAX_BODY_BYTES) {
    return problem("too-large", `The body may be at most ${MAX_BODY_BYTES} bytes`, { field: "body" });
  }
  if (/^application\/json\s*(;|$)/i.test(event.headers["content-type"] ?? "")) return undefined;
  return problem("not-json", "Content-Type must be application/json", { field: "Content-Type" });
}

async function follow(route: Route, ports: ApiPorts, authorize: Authorizer, event: ApiEvent): Promise<Reply> {
  const caller = await authorize(event, accessOf(route, event.pathParameters ?? {}));

  const query = event.queryStringParameters ?? {};
  const parameters: string[] = [...(route.paged ? ["limit", "cursor"] : []), ...(route.times ?? [])];
  const unknown = Object.keys(query).find((name) => !parameters.includes(name));
  if (unknown !== undefined) throw invalid(unknown, "is not a parameter of this route");

  const body = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
  const refused = route.body && refuseBody(event, body);
  if (refused) return refused;

  const now = ports.clock.now();
  const answer = await route.answer(ports, {
    path: event.pathParameters ?? {},
    query,
    idempotencyKey: event.headers["idempotency-key"],
    body: body.toString(),
    caller,
    requestId: event.requestContext.requestId,
    now,
  });
  const created = route.method === "POST" && "changed" in answer && answer.changed;
  return jsonReply(created ? 201 : 200, z.encode(route.reply, { ...answer, now }));
}

/** The router answers a wrong method with 404, so it matches only the path and this picks the method. */
async function dispatch(path: string, ports: ApiPorts, authorize: Authorizer, event: ApiEvent): Promise<Reply> {
  const routes = ROUTES.filter((route) => route.path === path);
  const route = routes.find(({ method }) => method === event.requestContext.http.method);
  if (route) return follow(route, ports, authorize, event);
  const allow = routes.map(({ method }) => method).join(", ");
  return problem("wrong-method", `This path takes ${allow}`, { headers: { allow } });
}

function problemOf(error: unknown, { requestContext }: ApiEvent, log: Log): Reply {
  if (error instanceof Refusal) {
    const headers = error.retryAfter === undefined ? undefined : { "retry-after": String(error.retryAfter) };
    return problem(error.code, error.message, { field: error.field, headers });
  }
  const { requestId, http } = requestContext;
  log.error("A request to the API failed", { requestId, method: http.method, path: http.path, error });
  if (error instanceof UnreadableOverrides) return problem("unreadable-overrides", error.message);
  if (error instanceof StoreFull) return problem("store-full", error.message);
  return problem("internal", `The request failed. The API's log has the cause, under request ${requestId}`);
}

export function createApiHandler(ports: ApiPorts, authorize = iamCaller): ApiHandler {
  const router = httpRouterHandler<APIGatewayProxyEventV2, Reply>({
    routes: [...new Set(ROUTES.map(({ path }) => path))].map((path) => ({
      method: "ANY",
      path,
      handler: (event: ApiEvent) => dispatch(path, ports, authorize, event),
    })),
    notFoundResponse: () => {
      throw new Refusal("unknown-route", "There is no such route. GET /v1/targets lists the targets");
    },
  });
  return middy<APIGatewayProxyEventV2, Reply>({ timeoutEarlyInMillis: TIMEOUT_MARGIN_MS })
    .onError(({ error, event }) => problemOf(error, event, ports.log))
    .handler(router) as ApiHandler;
}
