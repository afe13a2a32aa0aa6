import type { Command } from "commander";
import { addKubeconfigFlags } from "../../../cli/io/cluster-flags.ts";
import { addSettingsFlags, flag } from "../../../cli/io/flags.ts";
import { addHistoryFlags } from "../../../cli/io/history-input.ts";
import { ANNOTATIONS } from "../../../target/annotations.ts";
import { DEFAULT_SETTINGS } from "../../../target/settings.ts";
import type { ValueReader } from "../../../target/value-readers.ts";

/** Far more late costs than a chart can show. */
const MAX_LATE_COSTS = 100;

const EXAMPLES = `
Examples:
  forewarm replay history.csv --throughput 0.5
  forewarm replay history.csv --manifest scaledobject.yaml --throughput 1 --service-time 16s
  forewarm replay history.csv --throughput 0.5 --cold-start 8m --late-cost 1,10,100 > floors.csv
  forewarm replay history.csv --throughput 0.5 --from 2026-03-02 --to 2026-03-03 --timezone Europe/Berlin --explain`;

const lateCostList: ValueReader<number[]> = {
  read: (text) => {
    const costs = text.split(",").map((part) => ANNOTATIONS["late-cost"].read(part.trim()));
    return costs.length <= MAX_LATE_COSTS && costs.every((cost) => cost !== undefined) ? costs : undefined;
  },
  expects: `up to ${MAX_LATE_COSTS} values separated by commas, each ${ANNOTATIONS["late-cost"].expects}`,
  example: "1,10,100",
};

export function addReplayCommand(program: Command): void {
  const { lateCost } = DEFAULT_SETTINGS;
  const command = program
    .command("replay")
    .description("print the floors that the service would have set, knowing only what was visible then")
    .argument("<file>", "a history of arrivals, or - for standard input")
    .option("--target <namespace/name>", "take the target from the cluster, or pick it from --manifest")
    .option("--manifest <file>", "take the target from YAML")
    .option("--from <time>", "the first minute (default: the start of the history, or a year before --to)")
    .option("--to <time>", "the end (default: the end of the history)")
    .addOption(
      flag(
        "--late-cost <numbers>",
        `how many times its own GPU time a late message costs; a column for each value (default: ${lateCost})`,
        lateCostList,
      ),
    )
    .option("--explain", "also say on stderr why the floor in the first column changes")
    .addHelpText("after", EXAMPLES)
    .action(async (file: string) => {
      const { printReplay } = await import("./action.ts");
      await printReplay(file, command);
    });
  addHistoryFlags(addSettingsFlags(addKubeconfigFlags(command)));
}
