import type { Command } from "commander";
import { addApiFlags } from "../../api-client/io/flags.ts";
import { flag } from "../../cli/io/flags.ts";
import { HOUR, WEEK } from "../../series/time.ts";
import { SAVINGS_SPAN } from "../../status/status.ts";
import { ANNOTATIONS } from "../../target/annotations.ts";
import { durationBetween } from "../../target/value-readers.ts";

const EXAMPLES = `
Examples:
  forewarm savings                                 # every target, over the last week
  forewarm savings media --last 30d --report savings.html
  forewarm savings --from 2026-03-01 --to 2026-04-01
  forewarm savings media/render --price 4.10       # with its missed peaks`;

export function addSavingsCommand(program: Command): void {
  const savings = program
    .command("savings")
    .description("show what the floors have bought: the replica-hours that ran, beside a simulation of KEDA alone")
    .argument("[scope]", "NAMESPACE, or NAMESPACE/NAME (default: every target)")
    .addOption(
      flag("--last <duration>", "the length of the period", durationBetween(HOUR, SAVINGS_SPAN, "7d"))
        .default(WEEK, "7d")
        .conflicts("from"),
    )
    .option("--from <time>", "the start of the period, such as 2026-03-01; in UTC unless it has an offset")
    .option("--to <time>", "its end, which is not part of it (default: now)")
    .addOption(flag("--price <dollars>", "a replica-hour, for times with no price annotation", ANNOTATIONS.price))
    .option("--report <file>", "also write one HTML page of the savings");
  addApiFlags(savings)
    .addHelpText("after", EXAMPLES)
    .action(async (scope, flags) => (await import("./action.ts")).showSavings(scope, flags));
}
