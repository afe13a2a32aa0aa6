import { isIP } from "node:net";
import { type Command, Option } from "commander";
import { OBJECT_NAME } from "../../../api-client/io/flags.ts";
import { addClusterFlags, addPrometheusFlag } from "../../../cli/io/cluster-flags.ts";
import { flag, metricDelayFlag, portFlag } from "../../../cli/io/flags.ts";
import { ANNOTATIONS } from "../../../target/annotations.ts";
import { GRANTS, POOLS, PRIORITIES, SHARES } from "../../../target/operator-values.ts";
import { type ValueReader, wholeNumberBetween } from "../../../target/value-readers.ts";

const EXAMPLES = `
It needs nothing deployed, and AWS credentials only for demand that is in CloudWatch or SQS.
Ctrl-C restores the bases. SIGTERM leaves the floors for a restart to take over, as does any stop under --lease or --table.

Examples:
  forewarm run --once --namespace media
  forewarm run --port 8080 --pools a100=16
  forewarm run --host 0.0.0.0 --port 8080 --store /var/lib/forewarm --lease forewarm/forewarm`;

const ADDRESS: ValueReader<string> = {
  read: (text) => (isIP(text) ? text : undefined),
  expects: "an IP address",
  example: "0.0.0.0",
};

/** The flags that make no sense with `--once`. */
const servingFlags = (): Option[] => [
  portFlag("serve the API, /metrics, /healthz and /readyz on this port (default: any free one)"),
  flag("--metrics-port <number>", "serve all but the API on this port instead", wholeNumberBetween(0, 65_535, "9090")),
  flag(
    "--host <address>",
    "the address to listen on; off loopback, the API takes Kubernetes tokens (default: 127.0.0.1)",
    ADDRESS,
  ),
  new Option("--require-tokens", "take Kubernetes tokens on loopback too"),
  flag("--lease <namespace/name>", "work only while holding this Kubernetes Lease", OBJECT_NAME),
];

export function addRunCommand(program: Command): void {
  const command = program
    .command("run")
    .description("run the service in this process, from a terminal or in a pod")
    .option("--once", "fit every target, run one tick, and exit with 1 if any target had an error")
    .addOption(flag("--pools <budgets>", "the GPUs of each pool, such as a100=16,l4=8", POOLS))
    .addOption(flag("--reserved <gpus>", "the GPUs of each pool that are paid for in advance, such as a100=8", POOLS))
    .addOption(
      flag("--priorities <limits>", "each namespace's highest priority, such as search=10 (default: 0)", PRIORITIES),
    )
    .addOption(
      flag("--shares <limits>", "the most of a pool that each namespace may take, such as search=75%,*=25%", SHARES),
    )
    .addOption(
      flag("--grants <grants>", "what a namespace may read beside its own, such as shop=prometheus:rabbitmq", GRANTS),
    )
    .addOption(metricDelayFlag())
    .addOption(
      flag(
        "--timezone <zone>",
        "the IANA zone of targets with no timezone annotation and no cron trigger (default: UTC)",
        ANNOTATIONS.timezone,
      ),
    )
    .addOption(
      new Option(
        "--store <folder>",
        "keep models, overrides and the record here (default: under ~/.local/state/forewarm)",
      ).conflicts("table"),
    )
    .option("--table <name>", "keep them in this DynamoDB table, such as a deployed stack's")
    .option("--publish <stack>", "also publish metrics to CloudWatch and events to EventBridge, under this name")
    .addOption(
      new Option("--log-format <format>", "default: text on a terminal or with --once, and otherwise json").choices([
        "text",
        "json",
      ]),
    )
    .addHelpText("after", EXAMPLES)
    .action(async () => {
      const { run } = await import("./action.ts");
      await run(command);
    });
  for (const option of servingFlags()) command.addOption(option.conflicts("once"));
  addPrometheusFlag(addClusterFlags(command));
}
