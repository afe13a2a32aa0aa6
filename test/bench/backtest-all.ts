// backtest --all, as built, on unannotated model servers: from a real API server and 14 days in Prometheus to the pages.
// The number of targets is the argument. They share six simulated workloads, and each is read and simulated by itself.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { alignDown, MINUTE } from "../../src/series/time.ts";
import { buildCli } from "../support/built-cli.ts";
import { asYaml, modelServer, recordWorkload, scaledObjectOf } from "../support/recorded-fleet.ts";
import { startCluster } from "../support/rig/cluster.ts";
import { startPrometheus } from "../support/rig/prometheus.ts";

const GOAL = { targets: 50, seconds: 60, megabytes: 600 };
const size = Number(process.argv[2] ?? GOAL.targets);
const RECORD_USAGE = `if (require("node:worker_threads").isMainThread) process.on("exit", () => require("node:fs").writeFileSync("usage.json", JSON.stringify(process.resourceUsage())));`;

const models = Array.from({ length: Math.min(6, size) }, (_, index) => modelServer(index));
const end = alignDown(Date.now() / 1000, MINUTE);
const prometheus = await startPrometheus(Object.assign({}, ...models.map((model) => recordWorkload(model, 14.1, end))));
const readPrometheusCpu = async () =>
  Number(/^process_cpu_seconds_total (.*)/m.exec(await (await fetch(`${prometheus.url}/metrics`)).text())[1]);
const cluster = await startCluster();
try {
  const targets = Array.from({ length: size }, (_, index) =>
    scaledObjectOf(models[index % 6], { name: `target-${index}` }),
  );
  await cluster.apply(asYaml(targets));
  writeFileSync(join(cluster.directory, "usage.cjs"), RECORD_USAGE);
  const cli = buildCli(cluster.directory, {
    KUBECONFIG: await cluster.kubeconfig("forewarm"),
    NODE_OPTIONS: "--require ./usage.cjs",
  });

  const [began, servedBefore] = [performance.now(), await readPrometheusCpu()];
  const { stdout, stderr } = await cli.run(
    "backtest",
    "--all",
    "--prometheus",
    prometheus.url,
    "--json",
    "--report",
    "fleet.html",
  );
  const seconds = (performance.now() - began) / 1000;
  const ranked = JSON.parse(stdout || "{}").targets ?? [];
  if (ranked.length !== size) throw new Error(`Targets were skipped: ${stdout}${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(
    readFileSync(join(cluster.directory, "usage.json"), "utf8"),
  );
  const [own, served] = [(userCPUTime + systemCPUTime) / 1e6, (await readPrometheusCpu()) - servedBefore];

  console.log(`Backtest of ${size} simulated vLLM targets, each with 14 days in Prometheus, and their reports`);
  console.log(`  time      ${seconds.toFixed(1)} s (goal: ${GOAL.targets} in under ${GOAL.seconds} s)`);
  console.log(`  CPU       ${own.toFixed(1)} s, and ${served.toFixed(1)} s in Prometheus`);
  console.log(`  peak RSS  ${(maxRSS / 1024).toFixed(0)} MB (goal: under ${GOAL.megabytes} MB)`);
  console.log(`  checked   ${ranked.filter(({ basis }) => basis === "checked").length}`);
} finally {
  await Promise.all([cluster.stop(), prometheus.stop()]);
}
