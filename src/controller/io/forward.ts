import { problem, type Reply } from "../../api/io/problem.ts";
import type { ApiEvent } from "../../api/io/request.ts";
import { TOKEN_HEADER } from "../../api-client/io/caller-token.ts";

/** Within the time that a client waits. */
const TIMEOUT_MS = 8000;
/** Marks a request that has been passed on, so that two replicas which each think the other leads do not loop. */
const FORWARDED = "x-forewarm-forwarded";
const PASSED = ["authorization", TOKEN_HEADER, "content-type", "idempotency-key"];

/** Passes a request on to the leader, which checks its token. */
export async function forward(event: ApiEvent, address: string): Promise<Reply> {
  const unavailable = problem("unavailable", "The lead is passing from one replica to another. Try again shortly");
  if (event.headers[FORWARDED]) return unavailable;
  const { method, path } = event.requestContext.http;
  const headers = PASSED.flatMap((name): [string, string][] =>
    event.headers[name] ? [[name, event.headers[name]]] : [],
  );
  try {
    const url = new URL(address);
    url.pathname = path;
    url.search = new URLSearchParams(event.queryStringParameters as Record<string, string>).toString();
    const response = await fetch(url, {
      method,
      headers: [...headers, [FORWARDED, "1"]],
      body: method === "POST" ? Buffer.from(event.body ?? "", "base64") : undefined,
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const own = [...response.headers].filter(([name]) => !/^(connection|keep-alive|transfer-encoding)$/.test(name));
    return { statusCode: response.status, headers: Object.fromEntries(own), body: await response.text() };
  } catch {
    return unavailable;
  }
}
