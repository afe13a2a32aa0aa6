import { mkdir, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { dirname, join, parse } from "node:path";
import type { Command } from "commander";
import PQueue from "p-queue";
import { UsageError, warn } from "../../../cli/io/errors.ts";
import { progressBar } from "../../../cli/io/progress.ts";
import { checkReportPath } from "../../../cli/io/report-path.ts";
import { PREFIX } from "../../../target/annotations.ts";
import { errorMessage } from "../../../text/failure.ts";
import { runBacktest } from "../../backtest.ts";
import type { Runner } from "../../jobs.ts";
import { billPools, type Member, type PooledRanking, toMember } from "../../report/pools.ts";
import { byGain, rankTarget } from "../../report/ranking.ts";
import { renderBacktestPage } from "../output.tsx";
import { canSimulate, type Flags, parseRange, readFacts } from "../settings.ts";
import { startWorkers } from "../workers.ts";
import type { Candidate, Fleet } from "./candidate.ts";
import { renderRankingCsv, renderRankingJson, renderRankingPage, renderRankingText } from "./output.tsx";

/** Each thread takes a few hundred megabytes. */
const MAX_THREADS = 8;

async function rank({ id, load }: Candidate, flags: Flags, run: Runner): Promise<Member> {
  const { target, history, settings, ...known } = await load();
  const { notes } = known;
  const { throughput, scaling, timezone } = settings;
  if (throughput === undefined)
    throw new Error(
      ["its throughput is not known.", ...notes, `Annotate ${PREFIX}throughput, or give --throughput`].join(" "),
    );
  if (!canSimulate(scaling)) {
    throw new Error(`its maximum is ${scaling.maxReplicas} replicas. Backtest it alone, with --max-replicas`);
  }
  const options = {
    ...readFacts(target),
    ...known,
    ...parseRange(flags, timezone),
    slo: flags.slo,
    isQuick: flags.slo === undefined,
    run,
  };
  const backtest = await runBacktest(history, settings, options);
  const price = target.annotations.price ?? flags.price;
  const ranked = rankTarget(id, backtest, price, notes);
  if (flags.report === undefined) return toMember(ranked, backtest, target, price);

  // A manifest's name need not be one that Kubernetes allows, and must not lead out of the folder.
  const report = `${parse(flags.report).name}-reports/${encodeURIComponent(id.replace("/", "_"))}.html`;
  const path = join(dirname(flags.report), report);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, renderBacktestPage(backtest, { name: id, price }));
  return toMember({ ...ranked, report }, backtest, target, price);
}

/** A target that fails, for whatever cause, is listed with that cause and stops no other. */
async function rankAll({ name, candidates, skipped }: Fleet, flags: Flags): Promise<PooledRanking> {
  const threads = Math.min(MAX_THREADS, availableParallelism());
  const workers = startWorkers(threads);
  const bar = progressBar(`Simulating ${candidates.length} targets`);
  const members: Member[] = [];
  const failed = [...skipped];
  let done = 0;
  const tasks = candidates.map((candidate) => async () => {
    await rank(candidate, flags, workers.run).then(
      (member) => members.push(member),
      (error) => failed.push({ name: candidate.id, why: errorMessage(error) }),
    );
    bar.show(++done / candidates.length);
  });
  // One more than there are threads, so that they have work while a history is read.
  await new PQueue({ concurrency: threads + 1 }).addAll(tasks).finally(() => workers.stop());
  bar.clear();
  const ranking = { name, ...billPools(members, flags.reserved), skipped: failed };
  for (const pool of flags.reserved?.keys() ?? []) {
    if (!ranking.pools.some((use) => use.pool === pool))
      warn(`no target has ${PREFIX}pool: ${pool}, so its reservation is left out.`);
  }
  ranking.targets.sort(byGain);
  ranking.skipped.sort((a, b) => (a.name < b.name ? -1 : 1));
  return ranking;
}

export async function backtestAll(folder: string | undefined, command: Command): Promise<void> {
  const flags = command.opts<Flags>();
  const { report, json, csv } = flags;
  if (folder !== undefined && flags.selector !== undefined)
    throw new UsageError("--selector is for a cluster, and not a folder");
  if (report !== undefined) await checkReportPath(report, []);
  // Refuses a mistyped time once, and not for each target.
  parseRange(flags, "UTC");
  const fleet =
    folder === undefined
      ? await (await import("./cluster.ts")).fleetInCluster(command)
      : await (await import("./folder.ts")).fleetInFolder(folder, command);
  if (fleet.candidates.length + fleet.skipped.length === 0) {
    throw new UsageError(`${folder ?? "the cluster"} holds no autoscaler to backtest`);
  }
  const ranking = await rankAll(fleet, flags);
  if (report !== undefined) {
    await writeFile(report, renderRankingPage(ranking));
    console.error(`Wrote ${report}, and a report for each target beside it.`);
  }
  console.log((json ? renderRankingJson : csv ? renderRankingCsv : renderRankingText)(ranking));
  if (ranking.targets.length === 0) throw new Error("every target was skipped");
}
