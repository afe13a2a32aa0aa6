import { once } from "node:events";
import type { Agent } from "node:http";
import {
  createConfiguration,
  HttpMethod,
  type KubeConfig,
  PatchStrategy,
  RequestContext,
} from "@kubernetes/client-node";
import pRetry from "p-retry";
import * as z from "zod";
import type { Seconds } from "../../../series/time.ts";
import { parseStored } from "../../stored.ts";
import { cached } from "../cached.ts";

/** For a call and all its attempts. A page of 500 objects takes about a second. */
const DEADLINE: Seconds = 10;
/** KEDA's webhook may hold a patch for 10 s, and then let it through. */
const PATCH_DEADLINE: Seconds = 15;
/** The share of a patch's remaining time that the server gets. The rest is for its answer to come back. */
const SERVER_SHARE = 0.8;
/** Credentials are reused for this long, because a program may have to run to get them. All kinds last longer. */
const CREDENTIALS_LIFETIME: Seconds = 60;
/** Load balancers drop idle connections silently. */
const IDLE_SOCKET_LIFETIME: Seconds = 30;
const MAX_SOCKETS = 64;
const BACKOFF = { retries: 2, minTimeout: 200, randomize: true };

const MEANINGS: Record<number, string> = {
  401: "The cluster does not accept these credentials. On EKS, check the role's access entry",
  403: "The cluster knows this identity, but does not allow the call. Check that infra/rbac.yaml is applied",
};

export type Query = Record<string, string | undefined>;

export interface KubernetesCall {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  headers?: Record<string, string>;
  /** Sent as JSON. That of a PATCH is a merge patch. */
  body?: unknown;
}

/** Gives the reply as parsed JSON. Rejects with a `KubernetesError` when the server refuses the call. */
export type KubernetesApi = (call: KubernetesCall) => Promise<unknown>;

export class KubernetesError extends Error {
  readonly status: number;
  /** The reply as it came. */
  readonly body: string;

  constructor(status: number, body: string) {
    const meaning = MEANINGS[status];
    super(`Kubernetes answered ${status}: ${reasonIn(body)}${meaning ? `. ${meaning}` : ""}`);
    this.status = status;
    this.body = body;
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof KubernetesError && error.status === status;
}

/** The API server replies with a Status object, but a proxy on the way may not. */
function reasonIn(body: string): string {
  return parseStored(z.object({ message: z.string() }), body)?.message ?? body.slice(0, 200).trim();
}

/** Every write of forewarm's is conditional, so it is safe to send again. */
function isTransient(error: NodeJS.ErrnoException): boolean {
  if (error instanceof KubernetesError) return error.status === 429 || error.status >= 500;
  return error.code === "ECONNRESET" || error.code === "EPIPE";
}

const { httpApi } = createConfiguration();

/**
 * A request to the server's root, with its credentials and its agent. Calls share it, because the client's generated
 * classes would authenticate, and open a TLS connection, for each one.
 */
async function connect(config: KubeConfig): Promise<RequestContext> {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error("the current context names no cluster");
  const root = new RequestContext(cluster.server, HttpMethod.GET);
  await config.applySecurityAuthentication(root);
  const agent = Object.assign(root.getAgent() as Agent & { options: object }, {
    keepAlive: true,
    maxSockets: MAX_SOCKETS,
  });
  Object.assign(agent.options, { timeout: IDLE_SOCKET_LIFETIME * 1000 });
  return root;
}

/** The client follows redirects, and asks for an agent at each. A proxied Service must not send our credentials on. */
function forOneRequest(agent: Agent | undefined): Agent {
  const unused = [agent];
  const take = (): Agent | undefined => {
    if (unused.length === 0) throw new Error("the reply is a redirect, which is not followed");
    return unused.pop();
  };
  return take as unknown as Agent;
}

async function send(root: RequestContext, call: KubernetesCall, signal: AbortSignal): Promise<unknown> {
  const request = new RequestContext(root.getUrl() + call.path, HttpMethod[call.method]);
  const headers = {
    ...root.getHeaders(),
    "user-agent": "forewarm",
    "content-type": call.method === "PATCH" ? PatchStrategy.MergePatch : "application/json",
    ...call.headers,
  };
  for (const [name, value] of Object.entries(headers)) request.setHeaderParam(name, value);
  for (const [name, value] of Object.entries(call.query ?? {}))
    if (value !== undefined) request.setQueryParam(name, value);
  request.setBody(JSON.stringify(call.body));
  request.setAgent(forOneRequest(root.getAgent()));
  request.setSignal(signal);
  const { httpStatusCode, body } = await httpApi.send(request).toPromise();
  const reply = await body.text();
  if (httpStatusCode >= 300) throw new KubernetesError(httpStatusCode, reply);
  return reply === "" ? undefined : JSON.parse(reply);
}

/** Has the server give up on a patch before we do, so that none lands after it was reported as failed. */
function endingBefore(call: KubernetesCall, endsAt: number): KubernetesCall {
  if (call.method !== "PATCH") return call;
  const timeout = Math.max(1, Math.round(SERVER_SHARE * (endsAt - performance.now())));
  return { ...call, query: { ...call.query, timeout: `${timeout}ms` } };
}

/** `config` is a function where the credentials in it expire. A `deadline` replaces those of reads and of patches. */
export function kubernetesApi(config: KubeConfig | (() => Promise<KubeConfig>), deadline?: Seconds): KubernetesApi {
  const connection = cached(CREDENTIALS_LIFETIME, async () =>
    connect(typeof config === "function" ? await config() : config),
  );

  return async (call) => {
    const allowed = deadline ?? (call.method === "PATCH" ? PATCH_DEADLINE : DEADLINE);
    const [signal, endsAt] = [AbortSignal.timeout(allowed * 1000), performance.now() + allowed * 1000];
    const sendOn = async (root: Promise<RequestContext>): Promise<unknown> =>
      send(await root, endingBefore(call, endsAt), signal);
    const attempt = (): Promise<unknown> => {
      const root = connection.read();
      return sendOn(root).catch((error) => {
        if (!hasStatus(error, 401)) throw error;
        // The token may have been rotated since it was read. Of the calls that it failed, only the first reads it again.
        if (connection.read() === root) connection.forget();
        return sendOn(connection.read());
      });
    };
    const attempts = pRetry(attempt, { ...BACKOFF, shouldRetry: ({ error }) => !signal.aborted && isTransient(error) });
    // A credential program that hangs does not see the signal.
    const expiry = once(signal, "abort").then(() => Promise.reject(signal.reason));
    return Promise.race([attempts, expiry]).catch((error: Error) => {
      if (error instanceof KubernetesError) throw error;
      const cause = signal.aborted
        ? `no answer in ${allowed}s`
        : error.message.replace(/^request to \S+ failed, reason: /, "");
      throw new Error(`Kubernetes: ${call.method} ${call.path}: ${cause}`, { cause: error });
    });
  };
}
