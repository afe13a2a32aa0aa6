import type { Access, Authorizer } from "../../api/io/access.ts";
import type { Reply } from "../../api/io/problem.ts";
import type { ApiEvent } from "../../api/io/request.ts";
import { Refusal } from "../../platform/refusal.ts";

/** The series of each target tell what a list of all targets does. */
const EVERY_TARGET: Access = { verb: "list", resource: "targets", namespace: undefined, name: undefined };
/** Far more than the scrapers of one cluster, though their tokens rotate. */
const MAX_KNOWN = 100;
const TARGET_SERIES = /^\w+\{(.*,)?target=.*\n/gm;

/**
 * Gives a function that takes each target's series out of a reply to `/metrics`, unless the scraper may list every
 * target. Floors can depend on a scrape, so a token that has passed is checked apart from strangers' requests, and
 * passes again while the cluster cannot be asked.
 */
export function guardScrapes(newAuthorizer: () => Authorizer): (event: ApiEvent, reply: Reply) => Promise<Reply> {
  const [authorizeKnown, authorizeNew] = [newAuthorizer(), newAuthorizer()];
  const known = new Set<string | undefined>();
  return async (event, reply) => {
    if (event.requestContext.http.path !== "/metrics") return reply;
    const { authorization } = event.headers;
    const isKnown = known.has(authorization);
    const allowed = await (isKnown ? authorizeKnown : authorizeNew)(
      { ...event, headers: { authorization } },
      EVERY_TARGET,
    ).then(
      () => true,
      (error) => isKnown && error instanceof Refusal && error.code === "unavailable",
    );
    known.delete(authorization);
    if (!allowed) return { ...reply, body: reply.body.replace(TARGET_SERIES, "") };
    if (known.add(authorization).size > MAX_KNOWN) known.delete(known.values().next().value);
    return reply;
  };
}
