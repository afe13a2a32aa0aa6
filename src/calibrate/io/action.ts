import type { Command } from "commander";
import { blaming, UsageError, warn } from "../../cli/io/errors.ts";
import { settingsFromFlags } from "../../cli/io/flags.ts";
import { loadTarget } from "../../cli/io/target.ts";
import { inputName } from "../../text/input.ts";
import { calibrate } from "../load-test/calibration.ts";
import type { LoadTest } from "../load-test/step.ts";
import { calibrationJson, calibrationText } from "../report.ts";
import { printLearning } from "./learn.ts";
import { readLoadTest } from "./load-test/load-test.ts";
import { K6_SCRIPT } from "./script.ts";

const NO_TOKEN_TIMES =
  "these results have no token times, so --max-token-time cannot be checked. Test with vllm bench serve, GuideLLM or " +
  "the k6 script from --script";

export async function printCalibration(files: readonly string[], command: Command): Promise<void> {
  const { script, json } = command.opts<{ script?: boolean; json?: boolean }>();
  if (script && (files.length > 0 || json)) throw new UsageError("--script takes no file and no --json");
  if (script) return console.log(K6_SCRIPT);
  const { manifest, target: id } = command.opts<{ manifest?: string; target?: string }>();
  if (files.length > 0 && (manifest ?? id) !== undefined) {
    throw new UsageError("give either the results of a load test, or a target to learn from Prometheus");
  }
  const target = await loadTarget(command);
  if (target) return printLearning(target, command);
  if (files.length === 0) {
    throw new UsageError(
      "name the results of a load test, or a --target or --manifest to learn from Prometheus, or pass --script for a test to run",
    );
  }

  const tests: LoadTest[] = [];
  for (const file of new Set(files)) tests.push(await blaming(inputName(file), () => readLoadTest(file)));
  const calibration = calibrate(tests, settingsFromFlags(command));
  if (!calibration) throw new UsageError("no request succeeded. Check the test's URL, model name and key");
  if (calibration.settings.maxTokenTime && !calibration.curve.tokenTime) throw new UsageError(NO_TOKEN_TIMES);
  calibration.warnings.forEach(warn);
  console.log(json ? JSON.stringify(calibrationJson(calibration), null, 2) : calibrationText(calibration));
}
