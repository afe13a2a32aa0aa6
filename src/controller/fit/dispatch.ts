import { identifyTarget } from "../../target/kinds/registry.ts";
import { isOptedIn } from "../../target/read-target.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Ports } from "../ports.ts";

/** Asks for a fit of every target. Throws if any request failed, but only after all were tried. */
export async function dispatch({ cluster, fits }: Pick<Ports, "cluster" | "fits">): Promise<TargetId[]> {
  // Each tick reports a kind that cannot be listed.
  const ids = (await cluster.objects(() => {})).filter(isOptedIn).map(identifyTarget);
  const results = await Promise.allSettled(ids.map((id) => fits.request(id)));
  const failures = results.filter((result) => result.status === "rejected");
  if (failures[0]) {
    throw new Error(
      `${failures.length} of ${ids.length} fits could not be requested: ${errorMessage(failures[0].reason)}`,
    );
  }
  return ids;
}
