import { STATUS_CODES } from "node:http";
import type * as z from "zod";
import type { problemSchema } from "../../api-client/schemas.ts";
import { HTTP_STATUS, type ProblemCode } from "../../platform/refusal.ts";

export function jsonReply(status: number, body: unknown, headers: Record<string, string> = {}): Response {
  return Response.json(body, {
    status,
    headers: { "cache-control": "no-store", "x-content-type-options": "nosniff", ...headers },
  });
}

/** An error in the form of RFC 9457. */
export function problem(
  code: ProblemCode,
  detail: string,
  { field, headers }: { field?: string | undefined; headers?: Record<string, string> } = {},
): Response {
  const status = HTTP_STATUS[code];
  const body: z.input<typeof problemSchema> = { title: STATUS_CODES[status] ?? "Error", status, code, detail, field };
  const challenge = code === "unauthorized" ? { "www-authenticate": "Bearer" } : undefined;
  return jsonReply(status, body, { "content-type": "application/problem+json", ...challenge, ...headers });
}
