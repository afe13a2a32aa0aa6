import * as z from "zod";
import type { Signer } from "../../platform/io/aws/sign.ts";
import { errorMessage } from "../../text/failure.ts";
import { problemSchema } from "../schemas.ts";

/** Longer than a cold Lambda takes, and short enough to try again while someone waits. */
const TIMEOUT_MS = 15_000;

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

  /** Whether a retry could succeed. After such an error, a write may or may not have been made. */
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
export function parseRegion({ hostname }: URL): string | undefined {
  return /\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?$/.exec(hostname)?.[1];
}

function toApiError(method: string, url: URL, status: number, body: unknown): ApiError {
  const problem = problemSchema.safeParse(body).data;
  if (problem) return new ApiError(problem.detail, status, problem.code);
  const said = gatewaySchema.safeParse(body).data?.message;
  const hint =
    status === 403 ? `. It needs valid AWS credentials with execute-api:Invoke on ${method} ${url.pathname}` : "";
  return new ApiError(`${url.origin} answered ${status}${said ? ` (${said})` : ""}${hint}`, status);
}

/** With no signer, requests carry no credentials. */
export function httpTransport(base: URL, signer: Pick<Signer, "headers"> | undefined): Transport {
  return async ({ method, path, query, body: json, headers: plain }) => {
    const url = new URL(base);
    url.pathname = base.pathname.replace(/\/$/, "") + path;
    url.search = new URLSearchParams(query).toString();
    const body = json === undefined ? undefined : JSON.stringify(json);
    const headers = signer ? await signer.headers({ method, url, headers: plain, body }) : plain;
    try {
      // Following a redirect would hand the signature to another host.
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(url, { method, headers, body, redirect: "manual", signal });
      const isJson = response.headers.get("content-type")?.includes("json");
      const reply = isJson ? await response.json() : await response.body?.cancel();
      if (!response.ok) throw toApiError(method, url, response.status, reply);
      return reply;
    } catch (error) {
      if (error instanceof ApiError) throw error;
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      throw new ApiError(`No answer from ${url.origin}: ${errorMessage(cause) || "the connection failed"}`);
    }
  };
}
