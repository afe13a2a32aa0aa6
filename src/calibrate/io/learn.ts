import type { Command } from "commander";
import { connectCluster } from "../../cli/io/cluster-flags.ts";
import { blaming, UsageError, warn } from "../../cli/io/errors.ts";
import { annotationsFromFlags, settingsFromFlags } from "../../cli/io/flags.ts";
import { connectDemand, isProxied } from "../../cli/io/live-demand.ts";
import { type LoadedTarget, listPods } from "../../cli/io/target.ts";
import { findDemandSource } from "../../demand/find-source.ts";
import { isSized } from "../../fleet/fleet.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { alignDown, MINUTE } from "../../series/time.ts";
import { errorMessage } from "../../text/failure.ts";
import { learnTarget } from "../learn/learn.ts";
import { applyLearned } from "../learn/learned.ts";
import { learningJson, learningText } from "../learn/report.ts";

function warnOfPods(error: unknown): undefined {
  warn(`the present pods cannot be read, so their starts are left out: ${errorMessage(error)}`);
}

export async function printLearning(target: LoadedTarget, command: Command): Promise<void> {
  const { manifest, json } = command.opts<{ manifest?: string; json?: boolean }>();
  const noConfigMaps = { configMap: async (): Promise<undefined> => undefined };
  if (target.sqsTriggers.length > 0 && !target.demand) {
    throw new UsageError(`${target.id} works on an SQS queue, whose speed the service measures as it runs`);
  }
  const source = await blaming(target.id, () => findDemandSource(noConfigMaps, target));
  const connection = manifest === undefined || isProxied(source) ? await connectCluster(command) : undefined;
  const pods = connection && (await listPods(connection.cluster, target).catch(warnOfPods));
  const range = { from: 0, to: alignDown(systemClock.now(), MINUTE) };
  const learning = await learnTarget(connectDemand(connection?.api), { target, source, range, pods });
  const annotations = { ...target.annotations, ...annotationsFromFlags(command) };
  const given = { annotations, settings: settingsFromFlags(command, target.settings) };
  const { settings, origins } = applyLearned(given, learning.learned);
  const { warnings } = learning.learned;
  if (!learning.curve || !isSized(settings)) throw new UsageError(`${target.id}: ${warnings[0]}`);
  warnings.forEach(warn);
  const report = { ...learning, settings, origins };
  console.log(json ? JSON.stringify(learningJson(report), null, 2) : learningText(report));
}
