import { createHash, randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { APIGatewayProxyEventV2, Context } from "aws-lambda";
import type * as z from "zod";
import { time } from "../../api-client/schemas.ts";
import { EVERYTHING, toNamespaceScope } from "../../floor/override.ts";
import type { Scope } from "../../overrides/store.ts";
import type { Paging } from "../../platform/items.ts";
import { invalid } from "../../platform/refusal.ts";
import type { Instant } from "../../series/time.ts";
import { NAMESPACE_FORM, splitId } from "../../target/target-id.ts";

/** Several times the largest override. */
export const MAX_BODY_BYTES = 8192;

/** Keeps a reply far below Lambda's 6 MB. */
export const MAX_PAGE_SIZE = 100;

export const IDEMPOTENCY_KEY_FORM = /^[!-~]{1,128}$/;

/** Long enough never to collide within a scope, and short enough to type. */
const ID_LENGTH = 10;

/** What hono's adapters pass beside a request: `event` and `lambdaContext` on Lambda, and `incoming` on Node. */
export interface Bindings {
  event?: APIGatewayProxyEventV2 & { requestContext: { authorizer?: { iam?: { userArn: string } } } };
  lambdaContext?: Context;
  incoming?: IncomingMessage;
}

export type Handler = (request: Request, bindings: Bindings) => Response | Promise<Response>;

/** One request, as a route sees it. Its query, key and body are not checked yet. */
export interface Call {
  scope: Scope;
  path: Record<string, string | undefined>;
  query: Record<string, string | undefined>;
  idempotencyKey: string | undefined;
  body: string;
  caller: string;
  requestId: string;
  now: Instant;
}

/** Returns as soon as the body is past `MAX_BODY_BYTES`. The rest is discarded, so the connection can be used again. */
export async function readBody(request: Request): Promise<Buffer> {
  let body = Buffer.alloc(0);
  for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
    body = Buffer.concat([body, chunk]);
    if (body.length > MAX_BODY_BYTES) break;
  }
  request.body?.pipeTo(new WritableStream()).catch(() => {});
  return body;
}

/** Checks every name in a path, and gives the target or namespace that it names, or `EVERYTHING` if it names neither. */
export function parseScope({ namespace, name, id }: Call["path"]): Scope {
  const complaint = "must be a name that Kubernetes allows";
  if (namespace !== undefined && !NAMESPACE_FORM.test(namespace)) throw invalid("namespace", complaint);
  if (name !== undefined && !splitId(`${namespace}/${name}`)) throw invalid("name", complaint);
  if (id !== undefined && !/^[0-9a-z]{1,64}$/.test(id)) throw invalid("id", "must be the id of an override");
  if (namespace === undefined) return EVERYTHING;
  return name === undefined ? toNamespaceScope(namespace) : `${namespace}/${name}`;
}

/** `belongs` says whether a cursor could have come from this list. */
export function parsePaging({ query: { limit, cursor } }: Call, belongs: (cursor: string) => boolean): Paging {
  const size = limit === undefined ? MAX_PAGE_SIZE : /^\d+$/.test(limit) ? Number(limit) : 0;
  if (size < 1 || size > MAX_PAGE_SIZE) throw invalid("limit", `must be a whole number from 1 to ${MAX_PAGE_SIZE}`);
  const after = cursor === undefined ? undefined : Buffer.from(cursor, "base64url").toString();
  if (after !== undefined && !belongs(after))
    throw invalid("cursor", "must be the next of an earlier page of this list");
  return { limit: size, after };
}

export function parseTime({ query }: Call, name: "from" | "to"): Instant | undefined {
  const { data, error } = time.optional().safeParse(query[name]);
  if (error) throw invalid(name, error.issues[0]?.message ?? "is not valid");
  return data;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw invalid("body", "must be valid JSON");
  }
}

export function parseBody<T>({ body }: Call, schema: z.ZodType<T>): T {
  const result = schema.safeParse(parseJson(body), {
    error: (issue) => (issue.code === "invalid_type" ? `must be a JSON ${issue.expected}` : undefined),
  });
  if (result.success) return result.data;
  // A misspelt field is the cause of the missing one, so it is named first.
  const { issues } = result.error;
  const unknown = issues.find((issue) => issue.code === "unrecognized_keys");
  if (unknown) throw invalid([...unknown.path, unknown.keys[0]].join("."), "is not a field of this request");
  throw invalid(issues[0]?.path.join(".") || "body", issues[0]?.message ?? "is not valid");
}

const digest = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");

/** The id is a hash of the key, so a retry finds its own override. Parsing gave `request` a fixed order of fields. */
export function identify(call: Call, request: unknown): { id: string; fingerprint: string } {
  const { scope, idempotencyKey = randomUUID() } = call;
  if (!IDEMPOTENCY_KEY_FORM.test(idempotencyKey)) {
    throw invalid("Idempotency-Key", "must be 1 to 128 ASCII characters, with no spaces");
  }
  return { id: digest([scope, idempotencyKey]).slice(0, ID_LENGTH), fingerprint: digest(request) };
}
