// The whole backtest command, as built, on 28 days of generated one-minute points: from the CSV file to the report.
// Another number of days may be given as an argument.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { dailyCycle, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { csvOf, historyOf } from "../support/backtests.ts";

const DAYS = Number(process.argv[2] ?? 28);
const GOAL = { seconds: 5, megabytes: 400 };
// Ten requests at a time give the widest choice of thresholds, and so the longest search.
const FLAGS = ["--throughput", "0.1", "--service-time", "100s", "--report", "report.html"];
const RECORD_USAGE = `if (require("node:worker_threads").isMainThread) process.on("exit", () => require("node:fs").writeFileSync("usage.json", JSON.stringify(process.resourceUsage())));`;

const folder = mkdtempSync(join(tmpdir(), "forewarm-bench-"));
try {
  const history = historyOf((time) => dailyCycle(time) + scheduledBatch(time), DAYS);
  writeFileSync(join(folder, "history.csv"), csvOf(history));
  writeFileSync(join(folder, "usage.cjs"), RECORD_USAGE);
  execFileSync(process.execPath, ["scripts/build.mjs", join(folder, "forewarm.mjs")]);

  const began = performance.now();
  const command = ["--require", "./usage.cjs", "forewarm.mjs", "backtest", "history.csv", ...FLAGS];
  execFileSync(process.execPath, command, { cwd: folder, stdio: "pipe" });
  const seconds = (performance.now() - began) / 1000;
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(join(folder, "usage.json"), "utf8"));
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;

  console.log(
    `Backtest of ${DAYS} days of generated one-minute points, on ${availableParallelism()} cores (${history.values.length} rows)`,
  );
  console.log(`  time      ${seconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU (goal: under ${GOAL.seconds} s)`);
  console.log(`  peak RSS  ${(maxRSS / 1024).toFixed(0)} MB (goal: under ${GOAL.megabytes} MB)`);
} finally {
  rmSync(folder, { recursive: true });
}
