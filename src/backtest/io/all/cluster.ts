import type { Command } from "commander";
import { pastThroughput } from "../../../calibrate/live/past-throughput.ts";
import { measureStarts, startQuantile } from "../../../calibrate/live/pod-start.ts";
import { type ClusterConnection, connectCluster } from "../../../cli/io/cluster-flags.ts";
import { warn } from "../../../cli/io/errors.ts";
import { connectDemand } from "../../../cli/io/live-demand.ts";
import { readTargetWithWorkload } from "../../../cli/io/target.ts";
import { findDemandSource, findWorkload } from "../../../demand/find-source.ts";
import { formatDuration } from "../../../series/duration.ts";
import { seriesEnd } from "../../../series/series.ts";
import type { TargetObject } from "../../../target/kinds/kind.ts";
import { identifyTarget } from "../../../target/kinds/registry.ts";
import { weighsTokens } from "../../../target/metrics/source.ts";
import { LEAD_QUANTILE } from "../../../target/settings.ts";
import type { Workload } from "../../../target/workload.ts";
import { errorMessage } from "../../../text/failure.ts";
import { formatNumber } from "../../../text/format.ts";
import { choosePeriods } from "../../periods.ts";
import { loadLiveHistory } from "../live.ts";
import { fetchReplicas } from "../replicas.ts";
import { type Fleet, type Loaded, readCandidateSettings } from "./candidate.ts";

async function load(
  command: Command,
  { cluster, api }: ClusterConnection,
  object: TargetObject,
  workloads: Workload[],
): Promise<Loaded> {
  const target = readTargetWithWorkload(object, workloads);
  const { settings, assumedColdStart } = readCandidateSettings(command, target);
  const workload = target.ownWorkload ?? findWorkload(target.workload, workloads);
  const source = await findDemandSource(cluster, target, workload);
  const history = await loadLiveHistory(command, { name: target.id, source }, settings.metricDelay);
  const range = { from: history.start, to: seriesEnd(history) };
  const replicas = await fetchReplicas(command, target, choosePeriods(history, {}).scored);

  const notes: string[] = [];
  const failed = (what: string) => (error: unknown) =>
    void notes.push(`Its ${what} cannot be read: ${errorMessage(error)}.`);
  const pods = workload && (await cluster.pods(workload).catch(failed("pods")));
  const coldStart = startQuantile(measureStarts(pods ?? []), LEAD_QUANTILE);
  if (coldStart !== undefined) notes.push(`Its pods' cold start was measured as ${formatDuration(coldStart)}.`);
  const measured = coldStart === undefined ? settings : { ...settings, coldStart, coldStartRange: undefined };
  const loaded = { target, history, replicas, notes, assumedColdStart: assumedColdStart && coldStart === undefined };
  // Completions count requests, which is not the unit of a demand that is weighed.
  if (settings.throughput !== undefined || !replicas || weighsTokens(source)) return { ...loaded, settings: measured };

  const completions = await connectDemand(api).completions(source, range).catch(failed("completions"));
  const throughput = completions && pastThroughput(completions, replicas, measured.coldStart);
  if (throughput)
    notes.push(
      `Its throughput was taken as ${formatNumber(throughput)} a second, the most that its replicas have finished.`,
    );
  return { ...loaded, settings: { ...measured, throughput } };
}

/** Every autoscaler in scope, opted in or not. */
export async function fleetInCluster(command: Command): Promise<Fleet> {
  const connection = await connectCluster(command, ({ name }) => warn(`these credentials may not list any ${name}.`));
  const { cluster } = connection;
  const listed = new Map<string, Promise<Workload[]>>();
  const workloadsIn = (namespace: string): Promise<Workload[]> => {
    const found =
      listed.get(namespace) ??
      cluster.workloads(namespace).catch((error) => {
        warn(`no cold start is measured in ${namespace}: ${errorMessage(error)}`);
        return [];
      });
    listed.set(namespace, found);
    return found;
  };
  const candidates = (await cluster.objects()).map((object) => ({
    id: identifyTarget(object),
    load: async () => load(command, connection, object, await workloadsIn(object.metadata.namespace)),
  }));
  const { context, namespace } = command.opts<{ context?: string; namespace?: string[] }>();
  return { name: namespace?.join(", ") ?? context ?? "The cluster", candidates, skipped: [] };
}
