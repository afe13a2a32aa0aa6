import type { Command } from "commander";
import { addApiFlags } from "../../../api-client/io/flags.ts";
import { flag } from "../../../cli/io/flags.ts";
import { ANNOTATIONS } from "../../../target/annotations.ts";

const EXAMPLES = `
Examples:
  forewarm explain media/render --at 09:00                  # the last time that the target's clock read so
  forewarm explain media/render --at "2027-03-01 09:00"
  forewarm explain media/render --at "2h ago"`;

export function addExplainCommand(program: Command): void {
  const explain = program
    .command("explain")
    .description("say what was expected at a time, what came, what the floor and the pods did, and which fell short")
    .argument("<target>", "NAMESPACE/NAME")
    .requiredOption("--at <time>", "within half an hour of the peak or the wait, and within the last 35 days")
    .addOption(flag("--timezone <zone>", "the IANA zone of times (default: the target's own)", ANNOTATIONS.timezone));
  addApiFlags(explain)
    .addHelpText("after", EXAMPLES)
    .action(async (target, flags) => (await import("./action.ts")).explain(target, flags));
}
