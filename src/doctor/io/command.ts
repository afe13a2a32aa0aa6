import { type Command, Option } from "commander";
import { addClusterFlags, addPrometheusFlag } from "../../cli/io/cluster-flags.ts";

const EXAMPLES = `
Examples:
  forewarm doctor                       # the cluster of the current kubeconfig
  forewarm doctor worker.yaml auth.yaml
  helm template ./chart | forewarm doctor - --json
  forewarm doctor k8s/*.yaml --format github

Exits with 1 if any finding is an error.`;

export function addDoctorCommand(program: Command): void {
  addPrometheusFlag(addClusterFlags(program.command("doctor")))
    .description("check autoscalers for settings that make scaling late, costly or impossible")
    .argument("[files...]", "manifests in YAML or JSON, or - for standard input (default: the live cluster)")
    .addOption(
      new Option("--format <name>", "sarif and github put each finding on its line in a pull request")
        .choices(["text", "json", "sarif", "github"])
        .default("text"),
    )
    .addOption(new Option("--json", "print the findings as JSON").conflicts("format"))
    .option("--no-history", "do not read the demand of a live cluster from CloudWatch or Prometheus")
    .addHelpText("after", EXAMPLES)
    .action(async (files: string[], _options, command: Command) => {
      const { runDoctor } = await import("./action.ts");
      await runDoctor(files, command);
    });
}
