import { randomUUID } from "node:crypto";
import pRetry from "p-retry";
import * as z from "zod";
import type { Signer } from "../../platform/io/aws/sign.ts";
import { messageOf } from "../../text/failure.ts";
import { problemSchema } from "../schemas.ts";

/** Longer than a cold Lambda takes, and short enough to try again while someone waits. */
const TIMEOUT_MS = 15_000;
const RETRIES = { retries: 3, minTimeout: 200, randomize: true } as const;

/** What API Gateway says when it answers in place of the API. */
const gatewaySchema = z.object({ message: z.string() });

export class ApiError extends Error {
  /** Undefined when no answer came. */
  readonly status: number | undefined;
  /** Undefined when the answer was not the API's own. */
  readonly code: string | undefined;

  constructor(message: string, status?: number, code?: string) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** Whether another try could go differently. If so, a write may also have been made. */
  get transient(): boolean {
    if (this.code !== undefined) return this.code === "internal" || this.code === "unavailable";
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

export interface ApiRequest {
  method: "GET" | "POST" | "DELETE";
  path: string;
  query?: Record<string, string> | undefined;
  body?: unknown;
  idempotencyKey?: string | undefined;
}

export type ApiClient = <Reply>(request: ApiRequest, reply: z.ZodType<Reply>) => Promise<Reply>;

/** Makes one attempt, and gives the reply as parsed JSON. Rejects with an `ApiError`. */
export type Transport = (
  request: Omit<ApiRequest, "idempotencyKey"> & { headers: Record<string, string> },
) => Promise<unknown>;

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Undefined for a custom domain. */
export function regionOf({ hostname }: URL): string | undefined {
  return /\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?$/.exec(hostname)?.[1];
}

function errorOf(method: string, url: URL, status: number, body: unknown): ApiError {
  const problem = problemSchema.safeParse(body).data;
  if (problem) return new ApiError(problem.detail, status, problem.code);
  const said = gatewaySchema.safeParse(body).data?.message;
  const hint =
    status === 403 ? `. It needs valid AWS credentials with execute-api:Invoke on ${method} ${url.pathname}` : "";
  return new ApiError(`${url.origin} answered ${status}${said ? ` (${said})` : ""}${hint}`, status);
}

async function exchange(url: URL, init: RequestInit & { method: string }): Promise<unknown> {
  try {
    // A signature is for one host, and is not handed on.
    const response = await fetch(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) });
    const isJson = response.headers.get("content-type")?.includes("json");
    const body = isJson ? await response.json() : await response.body?.cancel();
    if (!response.ok) throw errorOf(init.method, url, response.status, body);
    return body;
  } catch (error) {
    if (error instanceof ApiError) throw error;
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    throw new ApiError(`No answer from ${url.origin}: ${messageOf(cause) || "the connection failed"}`);
  }
}

/** With no signer, requests carry no credentials. */
export function httpTransport(base: URL, signer: Pick<Signer, "headers"> | undefined): Transport {
  return async ({ method, path, query, body: json, headers: plain }) => {
    const url = new URL(base);
    url.pathname = base.pathname.replace(/\/$/, "") + path;
    url.search = new URLSearchParams(query).toString();
    const body = json === undefined ? undefined : JSON.stringify(json);
    const headers = signer ? await signer.headers({ method, url, headers: plain, body }) : plain;
    return exchange(url, { method, headers, body });
  };
}

/** Every try of one POST carries the same idempotency key. `place` names the API in an error. */
export function apiClient(transport: Transport, place: string): ApiClient {
  return async ({ idempotencyKey = randomUUID(), ...request }, schema) => {
    const headers: Record<string, string> =
      request.body === undefined ? {} : { "content-type": "application/json", "idempotency-key": idempotencyKey };
    const answer = await pRetry(() => transport({ ...request, headers }), {
      ...RETRIES,
      shouldRetry: ({ error }) => error instanceof ApiError && error.transient,
    });
    const reply = schema.safeParse(answer);
    if (!reply.success) throw new Error(`${place} did not answer as forewarm's API does. Check the URL`);
    return reply.data;
  };
}
