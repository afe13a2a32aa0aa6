import { randomUUID } from "node:crypto";
import pRetry from "p-retry";
import type * as z from "zod";
import { UsageError } from "../../cli/io/errors.ts";
import type { Signer } from "../../platform/io/aws/sign.ts";
import { NAMESPACE_FORM, splitId } from "../../target/target-id.ts";
import { printable } from "../../text/printable.ts";
import { type ApiClient, ApiError, httpTransport, isLoopback, parseRegion, type Transport } from "./client.ts";
import type { ApiFlags } from "./flags.ts";

const RETRIES = { retries: 3, minTimeout: 200, randomize: true } as const;

/** These statuses mean that the request was wrong, so the command exits as for a wrong flag. */
const BAD_INPUT = [400, 404, 409, 413, 422];

async function signerFor(url: URL, flags: ApiFlags): Promise<Pick<Signer, "headers"> | undefined> {
  const token = process.env.FOREWARM_TOKEN?.trim();
  if (token && !parseRegion(url)) {
    return { headers: async ({ headers }) => ({ ...headers, authorization: `Bearer ${token}` }) };
  }
  if (isLoopback(url)) return undefined;
  if (url.protocol !== "https:") throw new UsageError("--api must be an https URL, unless it is on this machine");
  const region = parseRegion(url) ?? flags.region;
  if (!region) throw new UsageError(`${url.hostname} does not name a region. Give --region, or set AWS_REGION`);
  const { awsSigner } = await import("../../platform/io/aws/sign.ts");
  return awsSigner("execute-api", region);
}

/** `place` names the API in an error. */
async function chooseTransport(flags: ApiFlags): Promise<[Transport, place: string]> {
  // A kubeconfig that is named on the command line wins over FOREWARM_API.
  const namesCluster = flags.kubeconfig || flags.context;
  if (!flags.api || (namesCluster && flags.api === process.env.FOREWARM_API)) {
    const { clusterTransport } = await import("./cluster-transport.ts");
    return [await clusterTransport(flags), "The Service"];
  }
  if (!/^https?:\/\//.test(flags.api) || !URL.canParse(flags.api)) {
    throw new UsageError("--api must be a URL, such as https://abc123.execute-api.eu-west-1.amazonaws.com");
  }
  const url = new URL(flags.api);
  return [httpTransport(url, await signerFor(url, flags)), url.origin];
}

/** A client that retries, each time with the same idempotency key, and words its failures for the terminal. */
export async function connect(flags: ApiFlags): Promise<ApiClient> {
  const [transport, place] = await chooseTransport(flags);
  return async ({ idempotencyKey = randomUUID(), ...request }, schema) => {
    const headers: Record<string, string> =
      request.body === undefined ? {} : { "content-type": "application/json", "idempotency-key": idempotencyKey };
    const answer = await pRetry(() => transport({ ...request, headers }), {
      ...RETRIES,
      shouldRetry: ({ error }) => error instanceof ApiError && error.transient,
    }).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      const message = printable(error.message);
      if (error.code && error.status && BAD_INPUT.includes(error.status)) throw new UsageError(message);
      const unsure = error.transient && request.method !== "GET";
      throw new Error(unsure ? `${message}. The change may have been made: see forewarm override list` : message);
    });
    const reply = schema.safeParse(answer);
    if (!reply.success) throw new Error(`${place} did not answer as forewarm's API does. Check the URL`);
    return reply.data;
  };
}

/** Follows `next` to the end. */
export async function allPages<Page extends { next?: string | undefined }>(
  client: ApiClient,
  path: string,
  schema: z.ZodType<Page>,
  query?: Record<string, string>,
): Promise<[Page, ...Page[]]> {
  const pages: [Page, ...Page[]] = [await client({ method: "GET", path, query }, schema)];
  for (let cursor = pages[0].next; cursor !== undefined; cursor = pages.at(-1)?.next) {
    pages.push(await client({ method: "GET", path, query: { ...query, cursor } }, schema));
  }
  return pages;
}

export function targetPath(target: string): string {
  const id = splitId(target);
  if (!id) throw new UsageError(`A target is NAMESPACE/NAME, such as media/render, not "${printable(target)}"`);
  return `/v1/namespaces/${id.namespace}/targets/${id.name}`;
}

/** The prefix of the lists of one namespace, or of the whole fleet if none is given. */
export function listPath(namespace: string | undefined): string {
  if (namespace === undefined) return "/v1";
  if (!NAMESPACE_FORM.test(namespace)) throw new UsageError(`"${printable(namespace)}" is not the name of a namespace`);
  return `/v1/namespaces/${namespace}`;
}

/** Prints a reply as the API worded it, or for people. */
export function show<Reply>(flags: ApiFlags, schema: z.ZodType<Reply>, reply: Reply, lines: string[]): void {
  console.log(flags.json ? JSON.stringify(schema.encode(reply), null, 2) : lines.map(printable).join("\n"));
}
