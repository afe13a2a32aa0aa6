// backtest --all, as built, on a folder of generated targets with 14 days of one-minute points: from the files to the pages.
// The number of targets is the argument.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dailyCycle, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { writeTarget } from "../support/fleet-folder.ts";

const GOAL = { targets: 50, seconds: 120, megabytes: 1024 };
const size = Number(process.argv[2] ?? GOAL.targets);
const SHAPES = [dailyCycle, scheduledBatch, (time) => dailyCycle(time) + scheduledBatch(time)];
const RECORD_USAGE = `if (require("node:worker_threads").isMainThread) process.on("exit", () => require("node:fs").writeFileSync("usage.json", JSON.stringify(process.resourceUsage())));`;

const folder = mkdtempSync(join(tmpdir(), "forewarm-bench-"));
try {
  mkdirSync(join(folder, "fleet"));
  for (let index = 0; index < size; index++) {
    // Peaks of 6 to 80 replicas, of which half serve a queue and half are model servers.
    const shape = (time) => (SHAPES[index % 3](time) * (1 + (index % 5))) / 5;
    writeTarget(join(folder, "fleet"), `worker-${index}`, {
      shape,
      days: 14,
      seed: index,
      isModelServer: index % 2 === 1,
    });
  }
  writeFileSync(join(folder, "usage.cjs"), RECORD_USAGE);
  execFileSync(process.execPath, ["scripts/build.mjs", join(folder, "forewarm.mjs")]);

  const began = performance.now();
  const command = [
    "--require",
    "./usage.cjs",
    "forewarm.mjs",
    "backtest",
    "--all",
    "fleet",
    "--json",
    "--report",
    "fleet.html",
  ];
  const { targets, skipped } = JSON.parse(
    execFileSync(process.execPath, command, { cwd: folder, stdio: "pipe" }).toString(),
  );
  const seconds = (performance.now() - began) / 1000;
  if (targets.length !== size) throw new Error(`Targets were skipped: ${JSON.stringify(skipped)}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(join(folder, "usage.json"), "utf8"));
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;

  console.log(`Backtest of ${size} generated targets, each with 14 days of one-minute points, and their reports`);
  console.log(
    `  time      ${seconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU (goal: ${GOAL.targets} in under ${GOAL.seconds} s)`,
  );
  console.log(`  peak RSS  ${(maxRSS / 1024).toFixed(0)} MB (goal: under ${GOAL.megabytes} MB)`);
} finally {
  rmSync(folder, { recursive: true });
}
