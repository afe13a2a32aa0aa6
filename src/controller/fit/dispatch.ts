import { listRecorded } from "../../savings/recorded-targets.ts";
import { type Seconds, WEEK } from "../../series/time.ts";
import { identifyTarget } from "../../target/kinds/registry.ts";
import { isOptedIn } from "../../target/read-target.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Ports } from "../ports.ts";

/** A target that has left still gets fits for this long, which only total its last days and report its last week. */
const AFTER_LEAVING: Seconds = 2 * WEEK;

/** Asks for a fit of every target. Throws if any request failed, but only after all were tried. */
export async function dispatch(
  ports: Pick<Ports, "cluster" | "fits" | "table" | "clock" | "log">,
): Promise<TargetId[]> {
  const { cluster, fits, table, clock, log } = ports;
  // Each tick reports a kind that cannot be listed.
  const present = (await cluster.objects(() => {})).filter(isOptedIn).map(identifyTarget);
  const recorded = await listRecorded(table).catch((error) =>
    log.warn("Targets that have left could not be listed", { error: errorMessage(error) }),
  );
  const recent = recorded?.entries.filter(
    ({ target, to }) => cluster.covers(target) && to > clock.now() - AFTER_LEAVING,
  );
  const ids = [...new Set([...present, ...(recent ?? []).map(({ target }) => target)])];
  const results = await Promise.allSettled(ids.map((id) => fits.request(id)));
  const failures = results.filter((result) => result.status === "rejected");
  if (failures[0]) {
    throw new Error(
      `${failures.length} of ${ids.length} fits could not be requested: ${errorMessage(failures[0].reason)}`,
    );
  }
  return ids;
}
