import type { Command } from "commander";
import { connectCluster } from "../../cli/io/cluster-flags.ts";
import { warn } from "../../cli/io/errors.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { locate } from "../../target/kinds/registry.ts";
import { printable } from "../../text/printable.ts";
import { release } from "../release.ts";

export async function releaseFloors(command: Command): Promise<void> {
  const { expired, writer, dryRun } = command.opts<{ expired?: boolean; writer?: string; dryRun?: boolean }>();
  const unread = new Set<string>();
  const { cluster } = await connectCluster(command, ({ plural }) => unread.add(plural));
  const results = await release({ cluster, clock: systemClock }, { expiredOnly: expired, writer, dryRun });
  if (unread.size > 0) warn(`these credentials may not list ${[...unread].sort().join(", ")}, so none was released.`);
  if (results.length === 0) console.log(expired ? "No floor has expired." : "No floor is raised.");
  for (const result of results) {
    if ("error" in result) {
      console.error(printable(`error: ${result.target}: ${result.error}`));
      process.exitCode = 1;
    } else if ("published" in result) {
      console.log(`${result.target}: its published floor ends at the next tick${dryRun ? " (dry run)" : ""}`);
    } else if ("costsRemoved" in result) {
      console.log(
        `${result.target}: deletion costs removed from pods: ${result.costsRemoved}${dryRun ? " (dry run)" : ""}`,
      );
    } else {
      const { target, from, to } = result;
      const field = locate(target)?.kind.minimum.path.join(".");
      console.log(`${target}: ${field} ${from ?? "absent"} -> ${to ?? "absent"}${dryRun ? " (dry run)" : ""}`);
    }
  }
}
