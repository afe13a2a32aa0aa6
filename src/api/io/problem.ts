import { STATUS_CODES } from "node:http";
import type * as z from "zod";
import type { problemSchema } from "../../api-client/schemas.ts";
import type { RefusalCode } from "../../platform/refusal.ts";

export const STATUS_OF = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  "unknown-route": 404,
  "unknown-target": 404,
  "unknown-override": 404,
  "wrong-method": 405,
  "key-reused": 409,
  "overlapping-scale": 409,
  "too-many-overrides": 409,
  "too-large": 413,
  "not-json": 415,
  "above-maximum": 422,
  "too-many-writes": 429,
  "unreadable-overrides": 500,
  internal: 500,
  unavailable: 503,
  "store-full": 507,
} as const satisfies Record<RefusalCode, number> & Record<string, number>;

export function jsonReply(status: number, body: unknown, headers: Record<string, string> = {}): Response {
  return Response.json(body, {
    status,
    headers: { "cache-control": "no-store", "x-content-type-options": "nosniff", ...headers },
  });
}

/** An error in the form of RFC 9457. */
export function problem(
  code: keyof typeof STATUS_OF,
  detail: string,
  { field, headers }: { field?: string | undefined; headers?: Record<string, string> } = {},
): Response {
  const status = STATUS_OF[code];
  const body: z.input<typeof problemSchema> = { title: STATUS_CODES[status] ?? "Error", status, code, detail, field };
  const challenge = code === "unauthorized" ? { "www-authenticate": "Bearer" } : undefined;
  return jsonReply(status, body, { "content-type": "application/problem+json", ...challenge, ...headers });
}
