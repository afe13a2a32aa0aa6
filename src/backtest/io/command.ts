import { type Command, Option } from "commander";
import { addClusterFlags, addPrometheusFlag } from "../../cli/io/cluster-flags.ts";
import { UsageError } from "../../cli/io/errors.ts";
import { addSettingsFlags, flag } from "../../cli/io/flags.ts";
import { addHistoryFlags } from "../../cli/io/history-input.ts";
import { ANNOTATIONS, MAX_REPLICAS } from "../../target/annotations.ts";
import { POOLS } from "../../target/operator-values.ts";
import { DEFAULT_SETTINGS } from "../../target/settings.ts";
import { numberBetween, wholeNumberBetween } from "../../target/value-readers.ts";
import { WHAT_IF_NAMES } from "../what-if/names.ts";

const EXAMPLES = `
Examples:
  forewarm backtest history.csv --peak-replicas 20 --cold-start 6m --report report.html
  forewarm backtest history.csv --manifest scaledobject.yaml --throughput 0.5 --price 4.10
  forewarm backtest --queue https://sqs.us-east-1.amazonaws.com/123456789012/render --throughput 0.5
  forewarm backtest --target media/render --slo 99 --max-wait 1m
  forewarm backtest history.csv --manifest scaledobject.yaml --replicas replicas.csv
  forewarm backtest --target ml/chat --compare cpu-hpa.yaml static.yaml --what-if metrics-down surge
  forewarm backtest --all --prometheus http://localhost:9090 --price 4.10 --report fleet.html`;

const FOR_ONE_TARGET = [
  "queue",
  "target",
  "manifest",
  "peakReplicas",
  "replicas",
  "compare",
  "whatIf",
  "dial",
  "queueLength",
  "maxReplicas",
];

export function addBacktestCommand(program: Command): void {
  const command = program
    .command("backtest")
    .description("simulate what forewarm would have saved on your own history")
    .argument("[file]", "a history of arrivals, or - for standard input; with --all, a folder")
    .addOption(
      new Option("--all", "rank every target in the cluster, or in the folder, by dollars a month").conflicts(
        FOR_ONE_TARGET,
      ),
    )
    .option("--queue <url>", "read the history of this SQS queue from CloudWatch")
    .option("--target <namespace/name>", "take the ScaledObject from the cluster, or pick it from --manifest")
    .option("--manifest <file>", "take the ScaledObject from YAML")
    .option("--from <time>", "the start of the scored period (default: after the training period)")
    .option("--to <time>", "its end (default: the end of the history)")
    .addOption(
      flag(
        "--peak-replicas <count>",
        "derive the throughput from the replicas that the highest peak needs",
        wholeNumberBetween(1, MAX_REPLICAS, "20"),
      ).conflicts("throughput"),
    )
    .addOption(
      flag(
        "--late-cost <number>",
        `how many times its own GPU time a late message costs (default: ${DEFAULT_SETTINGS.lateCost})`,
        ANNOTATIONS["late-cost"],
      ),
    )
    .addOption(
      flag("--slo <percent>", "find the cheapest way to serve this share in time", numberBetween(50, 100, "99")),
    )
    .addOption(flag("--price <dollars>", "the price of a replica-hour (default: the annotation)", ANNOTATIONS.price))
    .addOption(
      flag("--reserved <gpus>", "with --all, each pool's GPUs that are paid for in advance, as in a100=8", POOLS),
    )
    .option(
      "--replicas <file>",
      "check the simulation against the replicas that really ran (default: fetched with --target)",
    )
    .option("--replicas-column <name>", "the column or series of that file, by name or number")
    .option("--compare <files...>", "set these other manifests beside this one")
    .addOption(new Option("--what-if <names...>", "replay the busiest day with one thing wrong").choices(WHAT_IF_NAMES))
    .option("--dial", "also print a table of forewarm at other late costs")
    .option("--report <file>", "also write the result as one HTML page")
    .option("--json", "print JSON instead of text")
    .addOption(new Option("--csv", "with --all, print CSV instead of text").conflicts("json"))
    .addHelpText("after", EXAMPLES)
    .action(async (file: string | undefined) => {
      const { all, csv, namespace, selector, reserved } = command.opts();
      const [name] =
        Object.entries({ csv, namespace, selector, reserved }).find(([, value]) => value !== undefined) ?? [];
      if (all) return (await import("./all/action.ts")).backtestAll(file, command);
      if (name) throw new UsageError(`--${name} needs --all`);
      const { backtest } = await import("./action.ts");
      await backtest(file, command);
    });
  addHistoryFlags(addSettingsFlags(addPrometheusFlag(addClusterFlags(command))));
}
