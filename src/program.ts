import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addStatusCommand } from "./api/io/status/command.ts";
import { addBacktestCommand } from "./backtest/io/command.ts";
import { addReplayCommand } from "./backtest/io/replay/command.ts";
import { addCalibrateCommand } from "./calibrate/io/command.ts";
import { addRunCommand } from "./controller/io/run/command.ts";
import { addDemoCommand } from "./demo/io/command.ts";
import { addDoctorCommand } from "./doctor/io/command.ts";
import { addForecastCommand } from "./floor/io/forecast/command.ts";
import { addOverrideCommand } from "./overrides/io/command.ts";
import { addReleaseCommand } from "./release/io/command.ts";
import { addSavingsCommand } from "./savings/io/command.ts";
import { addExplainCommand } from "./savings/io/explain/command.ts";

const EXAMPLES = `
Examples:
  forewarm demo
  forewarm backtest history.csv --peak-replicas 20 --cold-start 6m --report report.html
  forewarm doctor manifests.yaml
  forewarm override hold media/render 20 --for 2h --reason launch`;

export function createProgram(): Command {
  const program = new Command("forewarm")
    .description("Raises a KEDA ScaledObject's floor one cold start before each forecast peak.")
    .version(manifest.version)
    .addHelpText("after", EXAMPLES)
    .exitOverride();

  addDemoCommand(program);
  addCalibrateCommand(program);
  addBacktestCommand(program);
  addForecastCommand(program);
  addReplayCommand(program);
  addDoctorCommand(program);
  addStatusCommand(program);
  addSavingsCommand(program);
  addExplainCommand(program);
  addOverrideCommand(program);
  addRunCommand(program);
  addReleaseCommand(program);

  return program;
}
