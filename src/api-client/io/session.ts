import type * as z from "zod";
import { UsageError } from "../../cli/io/errors.ts";
import type { Signer } from "../../platform/io/aws/sign.ts";
import { NAMESPACE_FORM, splitId } from "../../target/target-id.ts";
import { printable } from "../../text/printable.ts";
import { type ApiClient, ApiError, apiClient, httpTransport, isLoopback, regionOf } from "./client.ts";
import type { ApiFlags } from "./flags.ts";

/** The answers that blame the request. */
const BAD_INPUT = [400, 404, 409, 413, 422];

async function signerFor(url: URL, flags: ApiFlags): Promise<Pick<Signer, "headers"> | undefined> {
  const token = process.env.FOREWARM_TOKEN?.trim();
  if (token && !regionOf(url)) {
    return { headers: async ({ headers }) => ({ ...headers, authorization: `Bearer ${token}` }) };
  }
  if (isLoopback(url)) return undefined;
  if (url.protocol !== "https:") throw new UsageError("--api must be an https URL, unless it is on this machine");
  const region = regionOf(url) ?? flags.region;
  if (!region) throw new UsageError(`${url.hostname} does not name a region. Give --region, or set AWS_REGION`);
  const { awsSigner } = await import("../../platform/io/aws/sign.ts");
  return awsSigner("execute-api", region);
}

async function clientFor(flags: ApiFlags): Promise<ApiClient> {
  // A kubeconfig that is named on the command line wins over FOREWARM_API.
  const namesCluster = flags.kubeconfig || flags.context;
  if (!flags.api || (namesCluster && flags.api === process.env.FOREWARM_API)) {
    const { clusterTransport } = await import("./cluster-transport.ts");
    return apiClient(await clusterTransport(flags), "The Service");
  }
  if (!/^https?:\/\//.test(flags.api) || !URL.canParse(flags.api)) {
    throw new UsageError("--api must be a URL, such as https://abc123.execute-api.eu-west-1.amazonaws.com");
  }
  const url = new URL(flags.api);
  return apiClient(httpTransport(url, await signerFor(url, flags)), url.origin);
}

/** A client whose failures are worded for the terminal, and carry the right exit code. */
export async function connect(flags: ApiFlags): Promise<ApiClient> {
  const client = await clientFor(flags);
  return (request, reply) =>
    client(request, reply).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      const message = printable(error.message);
      if (error.code && error.status && BAD_INPUT.includes(error.status)) throw new UsageError(message);
      const unsure = error.transient && request.method !== "GET";
      throw new Error(unsure ? `${message}. The change may have been made: see forewarm override list` : message);
    });
}

/** Follows `next` to the end. */
export async function allPages<Page extends { next?: string | undefined }>(
  client: ApiClient,
  path: string,
  schema: z.ZodType<Page>,
): Promise<[Page, ...Page[]]> {
  const pages: [Page, ...Page[]] = [await client({ method: "GET", path }, schema)];
  for (let cursor = pages[0].next; cursor !== undefined; cursor = pages.at(-1)?.next) {
    pages.push(await client({ method: "GET", path, query: { cursor } }, schema));
  }
  return pages;
}

export function targetPath(target: string): string {
  const id = splitId(target);
  if (!id) throw new UsageError(`A target is NAMESPACE/NAME, such as media/render, not "${printable(target)}"`);
  return `/v1/namespaces/${id.namespace}/targets/${id.name}`;
}

/** Under which the lists of one namespace lie, or else those of the whole fleet. */
export function listPath(namespace: string | undefined): string {
  if (namespace === undefined) return "/v1";
  if (!NAMESPACE_FORM.test(namespace)) throw new UsageError(`"${printable(namespace)}" is not the name of a namespace`);
  return `/v1/namespaces/${namespace}`;
}

/** Prints a reply as the API worded it, or for people. */
export function show<Reply>(flags: ApiFlags, schema: z.ZodType<Reply>, reply: Reply, lines: string[]): void {
  console.log(flags.json ? JSON.stringify(schema.encode(reply), null, 2) : lines.map(printable).join("\n"));
}
