import type { Command } from "commander";
import { portFlag } from "../../cli/io/flags.ts";

const EXAMPLES = `
Examples:
  forewarm demo
  forewarm demo --port 8080    # then, in another terminal: forewarm status --api http://127.0.0.1:8080`;

export function addDemoCommand(program: Command): void {
  program
    .command("demo")
    .description("run the whole service for a day, against a simulated cluster")
    .option("--report <file>", "where to write a backtest report of the generated batch", "forewarm-report.html")
    .option("--no-report", "write no report")
    .addOption(portFlag("afterwards, go on at a minute a second, and serve the API on this loopback port"))
    .addHelpText("after", EXAMPLES)
    .action(async (flags) => {
      const { demo } = await import("./action.ts");
      await demo(flags);
    });
}
