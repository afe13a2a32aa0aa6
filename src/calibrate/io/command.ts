import type { Command } from "commander";
import { addKubeconfigFlags, addPrometheusFlag } from "../../cli/io/cluster-flags.ts";
import { annotationFlag } from "../../cli/io/flags.ts";

const EXAMPLES = `
Examples:
  forewarm calibrate --target llm/chat --prometheus http://localhost:9090
  forewarm calibrate --script > load-test.js
  forewarm calibrate results.json --max-wait 10s
  forewarm calibrate clients-*.json --max-wait 5s --max-token-time 40ms --json`;

export function addCalibrateCommand(program: Command): void {
  const command = program
    .command("calibrate")
    .description(
      "find one replica's speed, the rate that keeps your limits, and trigger thresholds, in Prometheus or in a load test",
    )
    .argument("[files...]", "from k6, Locust, vllm bench serve, GuideLLM or perf_analyzer, or - for standard input")
    .option("--target <namespace/name>", "learn this target of the cluster from Prometheus, or pick it from --manifest")
    .option("--manifest <file>", "take the target from YAML")
    .addOption(annotationFlag("max-wait"))
    .addOption(annotationFlag("max-token-time"))
    .option("--script", "print a stepped k6 script for an OpenAI-style endpoint")
    .option("--json", "print the steps and the settings as JSON")
    .addHelpText("after", EXAMPLES)
    .action(async (files: string[]) => {
      const { printCalibration } = await import("./action.ts");
      await printCalibration(files, command);
    });
  addKubeconfigFlags(addPrometheusFlag(command));
}
