import { Sha256 } from "@aws-crypto/sha256-js";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { SignatureV4 } from "@smithy/signature-v4";
import type { Seconds } from "../../../series/time.ts";

export interface UnsignedRequest {
  method: string;
  url: URL;
  headers?: Record<string, string> | undefined;
  body?: string | undefined;
}

export interface Signer {
  /** The request's headers, with the signature among them. */
  headers(request: UnsignedRequest): Promise<Record<string, string>>;
  /** The request's URL, with the signature in its query. Its headers are signed, and must be sent as they are. */
  presign(request: UnsignedRequest, lifetime: Seconds): Promise<URL>;
}

function toSign({ method, url, headers, body }: UnsignedRequest): Parameters<SignatureV4["presign"]>[0] {
  return {
    method,
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    headers: { ...headers, host: url.host },
    body,
  };
}

/** Signs with SigV4, as the credentials at hand. Keep it: it holds them until they expire. */
export function awsSigner(service: string, region: string): Signer {
  const signer = new SignatureV4({ service, region, credentials: defaultProvider(), sha256: Sha256 });
  return {
    headers: async (request) => (await signer.sign(toSign(request))).headers,
    async presign(request, lifetime): Promise<URL> {
      const { query = {} } = await signer.presign(toSign(request), { expiresIn: lifetime });
      const url = new URL(request.url);
      for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
      return url;
    },
  };
}
