import PQueue from "p-queue";
import * as z from "zod";
import { AUDIENCE, identifyCaller, TOKEN_HEADER, type User, userSchema } from "../../api-client/io/caller-token.ts";
import type { KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { Refusal } from "../../platform/refusal.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Access, Authorizer } from "./access.ts";

/** No CRD is needed: RBAC answers for any group. */
const GROUP = "forewarm.dev";

/** Anyone who can reach the port can make forewarm ask, so the API server is asked only this much at once. */
const REVIEWS_AT_ONCE = 8;
const MAX_AWAITING_REVIEW = 200;

/** The review of a bad token succeeds, and only lacks `authenticated`. */
const acceptedSchema = z.object({ status: z.object({ authenticated: z.literal(true), user: userSchema }) });
const decidedSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

function review(api: KubernetesApi, group: string, kind: string, spec: object): Promise<unknown> {
  const body = { apiVersion: `${group}/v1`, kind, spec };
  return api({ method: "POST", path: `/apis/${group}/v1/${kind.toLowerCase()}s`, body });
}

/** Tries forewarm's audience, and then the API server's default one, which a pod's ordinary token has. */
async function authenticate(api: KubernetesApi, token: string): Promise<User> {
  for (const audiences of [[AUDIENCE], undefined]) {
    const reply = await review(api, "authentication.k8s.io", "TokenReview", { token, audiences });
    const user = acceptedSchema.safeParse(reply).data?.status.user;
    if (user) return identifyCaller(api, token, user);
  }
  throw new Refusal("unauthorized", "The cluster does not accept this token. It may have expired");
}

async function requireAccess(api: KubernetesApi, { username, ...user }: User, access: Access): Promise<void> {
  const spec = { ...user, user: username, resourceAttributes: { group: GROUP, ...access } };
  if (decidedSchema.parse(await review(api, "authorization.k8s.io", "SubjectAccessReview", spec)).status.allowed)
    return;
  const { verb, resource, namespace } = access;
  const place = namespace === undefined ? "across the cluster" : `in the namespace ${namespace}`;
  const role = resource === "targets" ? "view" : "edit";
  const otherwise = verb === "list" && namespace === undefined ? "Name a namespace, or ask" : "Ask";
  const advice = `${otherwise} for a role that allows it, such as Kubernetes' own "${role}"`;
  throw new Refusal("forbidden", `${username} may not ${verb} ${resource}.${GROUP} ${place}. ${advice}`);
}

/** Asks the cluster who holds the token, and then its RBAC, on every request. */
export function kubernetesCaller(api: KubernetesApi): Authorizer {
  const reviews = new PQueue({ concurrency: REVIEWS_AT_ONCE });
  return async (headers, access) => {
    const token = headers.get(TOKEN_HEADER) || /^Bearer +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1];
    if (!token) throw new Refusal("unauthorized", "Send a Kubernetes token, as Authorization: Bearer TOKEN");
    if (reviews.size >= MAX_AWAITING_REVIEW) {
      throw new Refusal("unavailable", "Too many requests wait for the cluster to check them", { retryAfter: 1 });
    }
    const check = async (): Promise<string> => {
      const user = await authenticate(api, token);
      await requireAccess(api, user, access);
      return user.username;
    };
    return reviews.add(check).catch((error) => {
      if (error instanceof Refusal) throw error;
      throw new Refusal("unavailable", `The caller could not be checked, so nothing was done. ${errorMessage(error)}`);
    });
  };
}
