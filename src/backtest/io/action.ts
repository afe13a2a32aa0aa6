import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { UsageError } from "../../cli/io/errors.ts";
import { progressBar } from "../../cli/io/progress.ts";
import { checkReportPath } from "../../cli/io/report-path.ts";
import { DAY, rangeLength, type Seconds } from "../../series/time.ts";
import { type Backtest, runBacktest } from "../backtest.ts";
import { CannotBacktest } from "../periods.ts";
import { renderBacktestJson } from "../report/json.ts";
import { type BacktestInput, loadBacktestInput } from "./input.ts";
import { renderBacktestPage, renderBacktestText } from "./output.tsx";
import type { Flags } from "./settings.ts";
import { startWorkers } from "./workers.ts";

/** A shorter scored period is done before a second thread has warmed up. */
const WORTH_THREADS: Seconds = 3 * DAY;

async function run({ history, settings, scored, options }: BacktestInput, skipsDial: boolean): Promise<Backtest> {
  const workers = rangeLength(scored) >= WORTH_THREADS ? startWorkers() : undefined;
  const bar = progressBar("Simulating");
  try {
    return await runBacktest(history, settings, { ...options, skipsDial, run: workers?.run, onProgress: bar.show });
  } finally {
    await workers?.stop();
    bar.clear();
  }
}

async function runAndPrint(file: string | undefined, command: Command): Promise<void> {
  const { manifest, replicas, compare = [], report, json, dial } = command.opts<Flags>();
  const inputs = [file, manifest, replicas, ...compare].filter((input) => input !== undefined);
  if (inputs.filter((input) => input === "-").length > 1) {
    throw new UsageError("only one of FILE, --manifest, --replicas and --compare can be standard input");
  }
  if (report !== undefined) await checkReportPath(report, inputs);
  const input = await loadBacktestInput(file, command);
  const result = await run(input, !dial && !json && report === undefined);
  const options = { name: input.name, price: input.price, showsDial: dial };
  if (report !== undefined) {
    await writeFile(report, renderBacktestPage(result, options));
    console.error(`Wrote ${report}.`);
  }
  console.log((json ? renderBacktestJson : renderBacktestText)(result, options));
}

export function backtest(file: string | undefined, command: Command): Promise<void> {
  return runAndPrint(file, command).catch((error) => {
    throw error instanceof CannotBacktest ? new UsageError(error.message) : error;
  });
}
