import type { Access, Authorizer } from "../../api/io/access.ts";
import { Refusal } from "../../platform/refusal.ts";

/** The per-target series reveal as much as a list of all targets, so they need the same right. */
const EVERY_TARGET: Access = { verb: "list", resource: "targets", namespace: undefined, name: undefined };
/** Far more than the scrapers of one cluster, though their tokens rotate. */
const MAX_KNOWN = 100;
const TARGET_SERIES = /^\w+\{(.*,)?target=.*\n/gm;

/**
 * Gives a function that takes each target's series out of a reply to `/metrics`, unless the scraper may list every
 * target. Floors can depend on scrapes. So a token that passed before has its own queue of checks, which strangers
 * cannot fill, and it still passes while the API server is down.
 */
export function guardScrapes(
  newAuthorizer: () => Authorizer,
): (request: Request, reply: Response) => Promise<Response> {
  const [authorizeKnown, authorizeNew] = [newAuthorizer(), newAuthorizer()];
  const known = new Set<string | undefined>();
  return async (request, reply) => {
    if (new URL(request.url).pathname !== "/metrics") return reply;
    const authorization = request.headers.get("authorization") ?? "";
    const isKnown = known.has(authorization);
    const allowed = await (isKnown ? authorizeKnown : authorizeNew)(
      new Headers({ authorization }),
      EVERY_TARGET,
      {},
    ).then(
      () => true,
      (error) => isKnown && error instanceof Refusal && error.code === "unavailable",
    );
    known.delete(authorization);
    if (!allowed) return new Response((await reply.text()).replace(TARGET_SERIES, ""), reply);
    if (known.add(authorization).size > MAX_KNOWN) known.delete(known.values().next().value);
    return reply;
  };
}
