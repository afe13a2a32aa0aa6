import type { Command } from "commander";
import { addClusterFlags } from "../../cli/io/cluster-flags.ts";

const EXAMPLES = `
A service that is still running raises a floor again at its next tick: suspend or remove it first.

Examples:
  forewarm release --dry-run
  forewarm release --namespace media
  forewarm release --expired`;

export function addReleaseCommand(program: Command): void {
  const command = program
    .command("release")
    .description("restore every base, with nothing but a kubeconfig")
    .option("--expired", "only floors that the service has stopped renewing")
    .option("--writer <name>", "only the floors of one stopped deployment, which the chart names NAMESPACE/RELEASE")
    .option("--dry-run", "say what would be restored, and change nothing")
    .addHelpText("after", EXAMPLES)
    .action(async () => {
      const { releaseFloors } = await import("./action.ts");
      await releaseFloors(command);
    });
  addClusterFlags(command);
}
