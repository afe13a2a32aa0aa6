import type { Command } from "commander";
import { type ApiFlags, addApiFlags } from "../../../api-client/io/flags.ts";

const EXAMPLES = `
Examples:
  export FOREWARM_API=https://abc123.execute-api.eu-west-1.amazonaws.com
  forewarm status                 # every target
  forewarm status media           # one namespace
  forewarm status media/render    # why its floor is what it is, and what comes next`;

export function addStatusCommand(program: Command): void {
  const status = program
    .command("status")
    .description("show each target's floor, the reason for it, and the next change")
    .argument("[scope]", "NAMESPACE, or NAMESPACE/NAME (default: every target)");
  addApiFlags(status)
    .addHelpText("after", EXAMPLES)
    .action(async (scope: string | undefined, flags: ApiFlags) => {
      const { showTarget, showTargets } = await import("./action.ts");
      await (scope?.includes("/") ? showTarget(scope, flags) : showTargets(scope, flags));
    });
}
