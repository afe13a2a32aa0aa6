// How the command line says who calls, without handing over a credential of the cluster. The caller asks the API server
// for a token of an account that may do nothing, with the caller's own identity written into its audiences. The
// admission policy in infra/chart/templates/callers.yaml refuses any other identity, and the API server signs the rest.
import * as z from "zod";
import { hasStatus, type KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { Refusal } from "../../platform/refusal.ts";
import { parseStored } from "../../platform/stored.ts";
import { fromIsoTime, type Seconds } from "../../series/time.ts";

/** A token for this audience is good for nothing else in the cluster. */
export const AUDIENCE = "forewarm";

/** An API server enforces a new policy within about a second. */
const POLICY_DELAY: Seconds = 5;

export const userSchema = z.object({
  username: z.string(),
  uid: z.string().optional(),
  groups: z.array(z.string()).optional(),
  extra: z.record(z.string(), z.array(z.string())).optional(),
});
export type User = z.infer<typeof userSchema>;

const claimsSchema = z.object({ aud: z.array(z.string()), iat: z.number() });
const createdSchema = z.object({ metadata: z.object({ creationTimestamp: z.string() }) });

/** The admission policy builds the same list. */
export function toAudiences({ username, uid = "", groups = [], extra = {} }: User): string[] {
  return [
    AUDIENCE,
    `${AUDIENCE}:user:${username}`,
    `${AUDIENCE}:uid:${uid}`,
    ...groups.map((group) => `${AUDIENCE}:group:${group}`),
    ...Object.entries(extra).map(([key, values]) => `${AUDIENCE}:extra:${key}\n${values.join("\n")}`),
  ];
}

function fromAudiences(audiences: readonly string[]): User | undefined {
  const all = (field: string): string[] => {
    const prefix = `${AUDIENCE}:${field}:`;
    return audiences.filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
  };
  const [username] = all("user");
  if (username === undefined) return undefined;
  const extra = all("extra").map((lines) => lines.split("\n"));
  return {
    username,
    uid: all("uid")[0],
    groups: all("group"),
    extra: Object.fromEntries(extra.map(([key, ...values]) => [key, values])),
  };
}

/** Refuses a token that is older than the admission policy, since it could name anyone. Both times are the API server's. */
async function requirePolicy(api: KubernetesApi, account: string, issuedAt: number): Promise<void> {
  const name = encodeURIComponent(
    `forewarm-callers.${account.replace("system:serviceaccount:", "").replace(":", ".")}`,
  );
  for (const resource of ["validatingadmissionpolicies", "validatingadmissionpolicybindings"]) {
    const path = `/apis/admissionregistration.k8s.io/v1/${resource}/${name}`;
    const reply = await api({ method: "GET", path }).catch((error) => {
      if (hasStatus(error, 403) || hasStatus(error, 404)) return undefined;
      throw error;
    });
    const createdAt = createdSchema.safeParse(reply).data?.metadata.creationTimestamp;
    if (createdAt && issuedAt >= fromIsoTime(createdAt) + POLICY_DELAY) continue;
    throw new Refusal(
      "unauthorized",
      `The token names a caller, but the admission policy ${name} was not in force when it was issued. ` +
        "If the chart was installed just now, try again",
    );
  }
}

/** The cluster has accepted `token` as `holder`'s. Gives the caller that its audiences name, or else the holder. */
export async function identifyCaller(api: KubernetesApi, token: string, holder: User): Promise<User> {
  if (!holder.username.startsWith("system:serviceaccount:")) return holder;
  const claims = parseStored(claimsSchema, Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  const named = claims && fromAudiences(claims.aud);
  if (!named) return holder;
  await requirePolicy(api, holder.username, claims.iat);
  return named;
}

/** The API server's proxy takes the Authorization header for itself, so a caller who comes through it uses this. */
export const TOKEN_HEADER = "x-forewarm-token";
