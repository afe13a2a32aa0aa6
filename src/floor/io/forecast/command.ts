import { type Command, Option } from "commander";
import { annotationFlag, flag } from "../../../cli/io/flags.ts";
import { addHistoryFlags } from "../../../cli/io/history-input.ts";
import { DAY, MINUTE } from "../../../series/time.ts";
import { durationBetween } from "../../../target/value-readers.ts";

const EXAMPLES = `
Examples:
  forewarm forecast history.csv
  forewarm forecast history.csv --horizon 7d --format csv > forecast.csv
  forewarm forecast history.csv --timezone Europe/Berlin --holidays 2026-12-25,2026-12-26`;

export function addForecastCommand(program: Command): void {
  const command = program
    .command("forecast")
    .description("forecast the buckets after a history, in its own step and unit")
    .argument("<file>", "a history of arrivals, or - for standard input")
    .addOption(
      flag("--horizon <duration>", "how far ahead", durationBetween(MINUTE, 366 * DAY, "48h")).default(2 * DAY, "48h"),
    )
    .addOption(new Option("--format <format>", "how to print it").choices(["table", "csv", "json"]).default("table"))
    .addOption(annotationFlag("timezone"))
    .addOption(annotationFlag("holidays"))
    .addHelpText("after", EXAMPLES)
    .action(async (file: string) => {
      const { printForecast } = await import("./action.ts");
      await printForecast(file, command);
    });
  addHistoryFlags(command);
}
