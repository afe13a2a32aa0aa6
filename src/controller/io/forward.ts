import { problem } from "../../api/io/problem.ts";
import { readBody } from "../../api/io/request.ts";
import { TOKEN_HEADER } from "../../api-client/io/caller-token.ts";

/** Within the time that a client waits. */
const TIMEOUT_MS = 8000;
/** Marks a request that has been passed on, so that two replicas which each think the other leads do not loop. */
const FORWARDED = "x-forewarm-forwarded";
const PASSED = ["authorization", TOKEN_HEADER, "content-type", "idempotency-key"];

/** Passes a request on to the leader, which checks its token. */
export async function forward(request: Request, address: string): Promise<Response> {
  const unavailable = problem("unavailable", "The lead is passing from one replica to another. Try again shortly");
  if (request.headers.has(FORWARDED)) return unavailable;
  const { method } = request;
  const headers = [...request.headers].filter(([name]) => PASSED.includes(name));
  const { pathname, search } = new URL(request.url);
  try {
    const url = Object.assign(new URL(address), { pathname, search });
    const response = await fetch(url, {
      method,
      headers: [...headers, [FORWARDED, "1"]],
      body: method === "POST" ? await readBody(request) : undefined,
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const own = [...response.headers].filter(([name]) => !/^(connection|keep-alive|transfer-encoding)$/.test(name));
    return new Response(await response.text(), { status: response.status, headers: own });
  } catch {
    return unavailable;
  }
}
