import type { Command } from "commander";
import { measureStarts, startQuantile } from "../../calibrate/live/pod-start.ts";
import { connectCluster } from "../../cli/io/cluster-flags.ts";
import { warn } from "../../cli/io/errors.ts";
import { connectDemand, prometheusServers } from "../../cli/io/live-demand.ts";
import { type LoadedTarget, listPods } from "../../cli/io/target.ts";
import { type Counted, containerInsightsReplicas, kubeStateReplicas } from "../../demand/io/replica-history.ts";
import { loadKubeConfig } from "../../platform/io/kubernetes/kubeconfig.ts";
import type { Series } from "../../series/series.ts";
import type { Seconds, TimeRange } from "../../series/time.ts";
import type { Pod } from "../../target/pod.ts";
import type { Target } from "../../target/target.ts";
import { errorMessage } from "../../text/failure.ts";
import { tooLittleToCheck } from "../basis.ts";
import { tell } from "./live.ts";

/** The kubeconfig's cluster. Empty with --manifest, since the manifest may belong to another cluster. */
function clusterName(command: Command): string {
  const { manifest, kubeconfig, context } = command.opts<Record<string, string | undefined>>();
  return manifest === undefined ? (loadKubeConfig(kubeconfig, context).getCurrentCluster()?.name ?? "") : "";
}

/** The replicas that really ran in `range`, from the first place that has enough of them. A backtest can do without. */
export async function fetchReplicas(
  command: Command,
  target: Target,
  range: TimeRange,
  counted: Counted = "desired",
): Promise<Series | undefined> {
  const own = target.demand && "server" in target.demand ? target.demand.server : undefined;
  const servers = Object.entries(prometheusServers())
    .filter(([, { namespaces }]) => namespaces?.includes(target.namespace) ?? true)
    .sort(([a], [b]) => Number(b === own) - Number(a === own));
  const places = [
    ...servers.map(([name, { service }]) => ({ source: kubeStateReplicas(target, name, counted), proxied: service })),
    { source: containerInsightsReplicas(target, clusterName(command), counted), proxied: undefined },
  ];
  for (const { source, proxied } of places) {
    if (!source) continue;
    try {
      const replicas = await source.read(
        connectDemand(proxied ? (await connectCluster(command)).api : undefined),
        range,
      );
      if (tooLittleToCheck(replicas, range)) continue;
      tell(command, `Read the ${counted} replicas of ${target.id} from ${source.name}.`);
      return replicas;
    } catch (error) {
      warn(`the replicas of ${target.id} cannot be read from ${source.name}: ${errorMessage(error)}`);
    }
  }
  return undefined;
}

export async function fetchPods(command: Command, target: LoadedTarget): Promise<Pod[]> {
  return listPods((await connectCluster(command)).cluster, target);
}

/** The median time from running to Ready, among the target's present pods. */
export async function measureModelLoad(command: Command, target: LoadedTarget): Promise<Seconds | undefined> {
  return startQuantile(measureStarts(await fetchPods(command, target)), 0.5, "loading");
}
