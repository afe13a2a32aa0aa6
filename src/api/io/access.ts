import { Refusal } from "../../platform/refusal.ts";
import { isOwnConnection } from "./local-user.ts";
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

/** It follows from the method and the path alone, so that no route can be left open. Only overrides are written. */
export function requiredAccess({ method }: Route, { namespace, name }: Record<string, string | undefined>): Access {
  if (method === "GET") return { verb: name === undefined ? "list" : "get", resource: "targets", namespace, name };
  return { verb: method === "POST" ? "create" : "delete", resource: "overrides", namespace, name };
}

/** API Gateway has asked IAM already. A route that was deployed with no authorizer must not be an open door. */
export const iamCaller: Authorizer = async (_headers, _access, { event }) => {
  const caller = event?.requestContext.authorizer?.iam?.userArn;
  if (!caller) throw new Refusal("forbidden", "The request carries no IAM identity");
  return caller;
};

/** A web page can reach loopback too: from its own site, or under its own name once that resolves to here. */
export const localCaller: Authorizer = async (headers, _access, { incoming }) => {
  if (!incoming || !(await isOwnConnection(incoming.socket))) {
    throw new Refusal("forbidden", "This API serves only the user who runs it. Others need run --require-tokens");
  }
  const ownName = /^(127(\.\d+){3}|localhost|\[::1\])(:\d+)?$/i.test(headers.get("host") ?? "");
  if (ownName && !headers.has("origin") && (headers.get("sec-fetch-site") ?? "none") === "none") return "localhost";
  throw new Refusal("forbidden", "This API serves local programs, not web pages");
};
