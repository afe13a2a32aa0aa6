import { randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import { timeout } from "hono/timeout";
import * as z from "zod";
import type { OverridePorts } from "../../overrides/overrides.ts";
import { UnreadableOverrides } from "../../overrides/store.ts";
import { StoreFull } from "../../platform/items.ts";
import type { Log } from "../../platform/ports.ts";
import { invalid, Refusal } from "../../platform/refusal.ts";
import { type Authorizer, iamCaller, requiredAccess } from "./access.ts";
import { jsonReply, problem } from "./problem.ts";
import { type Bindings, MAX_BODY_BYTES, parseScope, readBody } from "./request.ts";
import { ROUTES, type Route } from "./routes.ts";

type Env = { Bindings: Bindings; Variables: { requestId: string } };

/** Time left to answer with a problem before Lambda ends the invocation. */
const TIMEOUT_MARGIN_MS = 250;

/**
 * Routes match the exact path that IAM authorised. A URL resolves "..", and the router decodes "%6D", and either could
 * lead to another namespace. So the path comes from the event, and "%" is escaped to survive the router's decoding.
 */
function getPath(request: Request, { env }: { env?: Bindings } = {}): string {
  const path = env?.event?.rawPath ?? new URL(request.url).pathname;
  return path.replaceAll("%", "%25").replace(/\/$/, "");
}

async function readJsonText(request: Request): Promise<string> {
  const body = await readBody(request);
  if (body.length > MAX_BODY_BYTES) {
    throw new Refusal("too-large", `The body may be at most ${MAX_BODY_BYTES} bytes`, { field: "body" });
  }
  if (/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) return body.toString();
  throw new Refusal("not-json", "Content-Type must be application/json", { field: "Content-Type" });
}

async function serveRoute(
  route: Route,
  ports: OverridePorts,
  authorize: Authorizer,
  context: Context<Env>,
): Promise<Response> {
  const { req, env } = context;
  const [path, query] = [req.param(), req.query()];
  const caller = await authorize(req.raw.headers, requiredAccess(route, path), env);

  const parameters: string[] = [...(route.paged ? ["limit", "cursor"] : []), ...(route.times ?? [])];
  const unknown = Object.keys(query).find((name) => !parameters.includes(name));
  if (unknown !== undefined) throw invalid(unknown, "is not a parameter of this route");

  const body = route.body ? await readJsonText(req.raw) : "";
  const { requestId } = context.var;
  // The Lambda adapter drops an empty header and encodes one that is not ASCII, and both must be refused.
  const idempotencyKey = (env.event?.headers ?? req.header())["idempotency-key"];
  const now = ports.clock.now();
  const call = { scope: parseScope(path), path, query, idempotencyKey, body, caller, requestId, now };
  const answer = await route.answer(ports, call);
  const created = route.method === "POST" && "changed" in answer && answer.changed;
  return jsonReply(created ? 201 : 200, z.encode(route.reply, { ...answer, now }));
}

function toProblem(error: Error, context: Context<Env>, log: Log): Response {
  if (error instanceof Refusal) {
    const headers = error.retryAfter === undefined ? undefined : { "retry-after": String(error.retryAfter) };
    return problem(error.code, error.message, { field: error.field, headers });
  }
  const { requestId } = context.var;
  log.error("A request to the API failed", { requestId, method: context.req.method, path: context.req.path, error });
  if (error instanceof UnreadableOverrides) return problem("unreadable-overrides", error.message);
  if (error instanceof StoreFull) return problem("store-full", error.message);
  return problem("internal", `The request failed. The API's log has the cause, under request ${requestId}`);
}

/** The whole API, for Lambda and for Node alike. */
export function createApi(ports: OverridePorts, authorize = iamCaller): Hono<Env> {
  const app = new Hono<Env>({ getPath });
  app.use((context, next) => {
    const { event, lambdaContext } = context.env;
    context.set("requestId", event?.requestContext.requestId ?? randomUUID());
    if (!lambdaContext) return next();
    return timeout(lambdaContext.getRemainingTimeInMillis() - TIMEOUT_MARGIN_MS)(context, next);
  });
  // The router would answer a wrong method with 404, so it matches only the path.
  for (const path of new Set(ROUTES.map((route) => route.path))) {
    const routes = ROUTES.filter((route) => route.path === path);
    const allow = routes.map(({ method }) => method).join(", ");
    app.all(path.replace(/\{(\w+)\}/g, ":$1"), (context) => {
      const route = routes.find(({ method }) => method === context.req.method);
      if (route) return serveRoute(route, ports, authorize, context);
      return problem("wrong-method", `This path takes ${allow}`, { headers: { allow } });
    });
  }
  return app
    .notFound(() => problem("unknown-route", "There is no such route. GET /v1/targets lists the targets"))
    .onError((error, context) => toProblem(error, context, ports.log));
}
