import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { localCaller } from "./access.ts";
import type { ApiPorts } from "./answers.ts";
import { createApiHandler } from "./handler.ts";
import type { Reply } from "./problem.ts";
import { type ApiEvent, MAX_BODY_BYTES } from "./request.ts";

/** For a client to send all of a request. */
const REQUEST_TIMEOUT_MS = 30_000;

export interface Listener {
  url: string;
  port: number;
  close(): Promise<void>;
}

/** Stops once it is past the limit, which is all that the handler needs to refuse it. */
async function readBody(request: IncomingMessage): Promise<Buffer> {
  let body = Buffer.alloc(0);
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    body = Buffer.concat([body, chunk]);
    if (body.length > MAX_BODY_BYTES) break;
  }
  request.resume();
  return body;
}

/** A request, as API Gateway would hand it over. */
async function eventOf(request: IncomingMessage): Promise<ApiEvent> {
  const [path = "", ...query] = (request.url ?? "").split("?");
  const connection = { clientPort: request.socket.remotePort, serverPort: request.socket.localPort };
  return {
    version: "2.0",
    headers: Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)])),
    queryStringParameters: Object.fromEntries(new URLSearchParams(query.join("?"))),
    body: (await readBody(request)).toString("base64"),
    isBase64Encoded: true,
    requestContext: { requestId: randomUUID(), http: { method: request.method ?? "GET", path }, connection },
  };
}

export const urlOf = (host: string, port: number | string): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}`;

/** Port 0 takes any free one. `respond` answers every failure of its own. */
export async function listen(
  respond: (event: ApiEvent) => Promise<Reply>,
  port: number,
  host: string,
): Promise<Listener> {
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
    eventOf(request)
      .then(respond)
      .then(
        ({ statusCode, headers, body }) => response.writeHead(statusCode, headers).end(body),
        () => response.destroy(),
      );
  });
  await once(server.listen(port, host), "listening");
  const bound = (server.address() as AddressInfo).port;
  return {
    url: urlOf(host, bound),
    port: bound,
    close: async () => {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Serves the API on 127.0.0.1, to this user's programs. */
export function serveApi(ports: ApiPorts, port: number): Promise<Listener> {
  return listen(createApiHandler(ports, localCaller), port, "127.0.0.1");
}
