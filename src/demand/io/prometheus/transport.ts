import pRetry from "p-retry";
import * as z from "zod";
import { storedSecret } from "../../../platform/io/aws/secrets.ts";
import { awsSigner } from "../../../platform/io/aws/sign.ts";
import { type KubernetesApi, KubernetesError } from "../../../platform/io/kubernetes/api.ts";
import { parseStored } from "../../../platform/stored.ts";
import type { PrometheusServer } from "./servers.ts";

const BACKOFF = { retries: 2, minTimeout: 200, randomize: true };

/** Thanos would otherwise answer from the stores that it could reach, and demand would look low. */
const NO_PARTIAL_RESPONSE = { partial_response: "false" };

/** Calls one path of the HTTP API, and gives the reply as parsed JSON. */
export type Transport = (path: string, parameters: Record<string, string>, signal: AbortSignal) => Promise<unknown>;

class PrometheusError extends Error {
  readonly status: number;

  /** Only Prometheus's own words are quoted: a gateway's page can hold anything, and tenants read this. */
  constructor(status: number, body: string) {
    const reason = status < 400 ? "redirects are not followed, so name the final URL" : errorIn(body);
    super(`answered ${status}${reason ? `: ${reason}` : ""}`);
    this.status = status;
  }
}

function errorIn(body: string): string | undefined {
  return parseStored(z.object({ error: z.string() }), body)?.error.slice(0, 300);
}

/** `fetch` reports a failed connection as a TypeError. */
function isTransient(error: Error): boolean {
  return error instanceof PrometheusError ? error.status === 429 || error.status >= 500 : error instanceof TypeError;
}

function direct(base: string, server: PrometheusServer): Transport {
  const { sigv4, bearerToken, bearerTokenSecret, headerSecrets = {} } = server;
  const signer = sigv4 === undefined ? undefined : awsSigner("aps", sigv4);
  const stored = Object.entries(headerSecrets).map(([name, id]) => ({ name, prefix: "", secret: storedSecret(id) }));
  if (bearerTokenSecret)
    stored.push({ name: "authorization", prefix: "Bearer ", secret: storedSecret(bearerTokenSecret) });

  const send: Transport = async (path, parameters, signal) => {
    const url = new URL(base.replace(/\/+$/, "") + path);
    const body = new URLSearchParams(signer ? parameters : { ...parameters, ...NO_PARTIAL_RESPONSE }).toString();
    const fetched = stored.map(async ({ name, prefix, secret }) => [name, prefix + (await secret.read())]);
    const unsigned: Record<string, string> = {
      ...server.headers,
      ...(bearerToken && { authorization: `Bearer ${bearerToken}` }),
      ...Object.fromEntries(await Promise.all(fetched)),
      "content-type": "application/x-www-form-urlencoded",
    };
    const headers = (await signer?.headers({ method: "POST", url, headers: unsigned, body })) ?? unsigned;
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    // The secret may have been rotated, so the next call fetches it again.
    if (response.status === 401 || response.status === 403) for (const { secret } of stored) secret.forget();
    if (!response.ok) throw new PrometheusError(response.status, await response.text());
    return response.json().catch(() => Promise.reject(new Error("the reply is not JSON. Check the server's url")));
  };

  return (path, parameters, signal) =>
    pRetry(() => send(path, parameters, signal), {
      ...BACKOFF,
      signal,
      shouldRetry: ({ error }) => isTransient(error),
    }).catch((error: Error) => Promise.reject(error instanceof TypeError ? (error.cause ?? error) : error));
}

/** For a Service that only the cluster can reach. It takes RBAC's `get` on `services/proxy`. */
function proxied(address: string, api: KubernetesApi): Transport {
  const [namespace, service, ...prefix] = address.split("/");
  const base = [`/api/v1/namespaces/${namespace}/services/${service}/proxy`, ...prefix].join("/");
  return (path, query) =>
    api({ method: "GET", path: base + path, query: { ...query, ...NO_PARTIAL_RESPONSE } }).catch((error) => {
      throw error instanceof KubernetesError && errorIn(error.body)
        ? new PrometheusError(error.status, error.body)
        : error;
    });
}

export function transportTo(server: PrometheusServer, api: KubernetesApi | undefined): Transport {
  if (server.url) return direct(server.url, server);
  if (server.service && api) return proxied(server.service, api);
  return () => Promise.reject(new Error("it is inside the cluster, and there is no connection to the cluster"));
}
