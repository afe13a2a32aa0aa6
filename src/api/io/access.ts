import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { Refusal } from "../../platform/refusal.ts";
import type { Bindings } from "./request.ts";
import type { Route } from "./routes.ts";

/** What a request needs, in the words of Kubernetes RBAC. With no namespace, it needs it in all of them. */
export interface Access {
  verb: "get" | "list" | "create" | "delete";
  resource: "targets" | "overrides";
  namespace: string | undefined;
  /** The target, for a role that lists `resourceNames`. */
  name: string | undefined;
}

/** Gives the name of the caller, or rejects with a `Refusal`. */
export type Authorizer = (headers: Headers, access: Access, bindings: Bindings) => Promise<string>;

/** Derived from the method and the path, so that no route can lack a check. Every write is of an override. */
export function requiredAccess({ method }: Route, { namespace, name }: Record<string, string | undefined>): Access {
  if (method === "GET") return { verb: name === undefined ? "list" : "get", resource: "targets", namespace, name };
  return { verb: method === "POST" ? "create" : "delete", resource: "overrides", namespace, name };
}

/** API Gateway has asked IAM already. This refuses requests to a route that was deployed with no authorizer. */
export const iamCaller: Authorizer = async (_headers, _access, { event }) => {
  const caller = event?.requestContext.authorizer?.iam?.userArn;
  if (!caller) throw new Refusal("forbidden", "The request carries no IAM identity");
  return caller;
};

const readSockets = (path: string): Promise<string[]> =>
  readFile(path, "utf8").then(
    (text) => text.trim().split("\n").slice(1),
    () => [],
  );

/**
 * Whether a program of this process's user, or of root, opened the connection. Linux lists each socket with its owner.
 * Where the system lists none, any local program passes.
 */
async function isOwnConnection({ remotePort: clientPort, localPort: serverPort }: Socket): Promise<boolean> {
  const lines = (await Promise.all(["/proc/net/tcp", "/proc/net/tcp6"].map(readSockets))).flat();
  if (lines.length === 0) return true;
  const readPort = (address = ""): number => Number.parseInt(address.slice(-4), 16);
  const owners = lines.flatMap((line) => {
    const [, local, remote, , , , , uid, , inode] = line.trim().split(/\s+/);
    if (readPort(local) !== clientPort || readPort(remote) !== serverPort) return [];
    // A socket that has been closed has no inode, and is listed as root's.
    return inode === "0" ? Number.NaN : Number(uid);
  });
  return owners.length > 0 && owners.every((uid) => uid === 0 || uid === process.geteuid?.());
}

/** Refuses browsers too: a web page can call loopback across sites, or under its own name by DNS rebinding. */
export const localCaller: Authorizer = async (headers, _access, { incoming }) => {
  if (!incoming || !(await isOwnConnection(incoming.socket))) {
    throw new Refusal("forbidden", "This API serves only the user who runs it. Others need run --require-tokens");
  }
  const ownName = /^(127(\.\d+){3}|localhost|\[::1\])(:\d+)?$/i.test(headers.get("host") ?? "");
  if (ownName && !headers.has("origin") && (headers.get("sec-fetch-site") ?? "none") === "none") return "localhost";
  throw new Refusal("forbidden", "This API serves local programs, not web pages");
};
