import type { Command } from "commander";
import { connectCluster } from "../../../cli/io/cluster-flags.ts";
import { warn } from "../../../cli/io/errors.ts";
import { readTargetWithWorkload } from "../../../cli/io/target.ts";
import { findDemandSource, findWorkload } from "../../../demand/find-source.ts";
import type { Cluster } from "../../../target/cluster.ts";
import type { TargetObject } from "../../../target/kinds/kind.ts";
import { identifyTarget } from "../../../target/kinds/registry.ts";
import type { Pod } from "../../../target/pod.ts";
import type { Workload } from "../../../target/workload.ts";
import { errorMessage } from "../../../text/failure.ts";
import { choosePeriods } from "../../periods.ts";
import { loadLiveHistory } from "../live.ts";
import { measureTarget } from "../measure.ts";
import { fetchReplicas } from "../replicas.ts";
import { parseRange } from "../settings.ts";
import { type Fleet, type Loaded, readCandidateSettings } from "./candidate.ts";

async function load(command: Command, cluster: Cluster, object: TargetObject, workloads: Workload[]): Promise<Loaded> {
  const target = readTargetWithWorkload(object, workloads);
  const { settings } = readCandidateSettings(command, target);
  const workload = target.ownWorkload ?? findWorkload(target.workload, workloads);
  const source = await findDemandSource(cluster, target, workload);
  const history = await loadLiveHistory(command, { name: target.id, source }, settings.metricDelay);
  const { scored } = choosePeriods(history, parseRange(command.opts(), settings.timezone));
  const listPods = async (): Promise<Pod[]> => (workload ? cluster.pods(workload) : []);
  const [replicas, measured] = await Promise.all([
    fetchReplicas(command, target, scored),
    measureTarget(command, { target, source, settings, history, scored, listPods }),
  ]);
  return { target, history, replicas, ...measured };
}

/** Every autoscaler in scope, opted in or not. */
export async function fleetInCluster(command: Command): Promise<Fleet> {
  const { cluster } = await connectCluster(command, ({ name }) => warn(`these credentials may not list any ${name}.`));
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
    load: async () => load(command, cluster, object, await workloadsIn(object.metadata.namespace)),
  }));
  const { context, namespace } = command.opts<{ context?: string; namespace?: string[] }>();
  return { name: namespace?.join(", ") ?? context ?? "The cluster", candidates, skipped: [] };
}
