import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { OverridePorts } from "../../overrides/overrides.ts";
import { localCaller } from "./access.ts";
import { createApi } from "./handler.ts";
import type { Bindings, Handler } from "./request.ts";

/** For a client to send all of a request. */
const REQUEST_TIMEOUT_MS = 30_000;

export interface Listener {
  url: string;
  port: number;
  close(): Promise<void>;
}

export const httpUrl = (host: string, port: number | string): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}`;

/** Port 0 takes any free one. */
export async function listen(respond: Handler, port: number, host: string): Promise<Listener> {
  // `hostname` stands in for the Host header, which a load balancer's health check may leave out.
  const options = { hostname: "localhost", overrideGlobalObjects: false };
  const listener = getRequestListener((request, bindings) => respond(request, bindings as Bindings), options);
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, listener);
  await once(server.listen(port, host), "listening");
  const bound = (server.address() as AddressInfo).port;
  return {
    url: httpUrl(host, bound),
    port: bound,
    close: async () => {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

/** Serves the API on 127.0.0.1, to this user's programs. */
export function serveApi(ports: OverridePorts, port: number): Promise<Listener> {
  return listen(createApi(ports, localCaller).fetch, port, "127.0.0.1");
}
