import type { Command } from "commander";
import type { KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { Kind } from "../../target/kinds/kind.ts";
import { readUsage, UsageError } from "./errors.ts";

interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string[];
  selector?: string;
}

export interface ClusterConnection {
  cluster: Cluster;
  /** For the calls that the `Cluster` port does not make. */
  api: KubernetesApi;
  /** The API server's URL. */
  server: string | undefined;
  /** Another `api`, with connections of its own. */
  connect(): KubernetesApi;
}

export function addKubeconfigFlags(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)")
    .option("--context <name>", "the kubeconfig's context to use (default: its current one)");
}

/** Adds every flag that `connectCluster` reads. */
export function addClusterFlags(command: Command): Command {
  return addKubeconfigFlags(command)
    .option(
      "-n, --namespace <names>",
      "only these namespaces, separated by commas (default: all)",
      (text: string, earlier: string[] = []) => [...earlier, ...text.split(",").map((name) => name.trim())],
    )
    .option("-l, --selector <labels>", "only objects with these labels, such as team=media");
}

/** Reads the kubeconfig, but makes no call yet. */
export async function connectCluster(command: Command, forbidden?: (kind: Kind) => void): Promise<ClusterConnection> {
  const { kubeconfig, context, namespace, selector } = command.opts<ClusterFlags>();
  // An unset shell variable must not widen a command to the whole cluster.
  if (namespace?.includes("")) throw new UsageError("--namespace needs a name, such as media");
  const [{ loadKubeConfig }, { kubernetesApi }, { kubernetesCluster }] = await Promise.all([
    import("../../platform/io/kubernetes/kubeconfig.ts"),
    import("../../platform/io/kubernetes/api.ts"),
    import("../../target/io/kubernetes-cluster.ts"),
  ]);
  const config = readUsage(() => loadKubeConfig(kubeconfig, context));
  const connect = (): KubernetesApi => kubernetesApi(config);
  const api = readUsage(connect);
  const cluster = readUsage(() =>
    kubernetesCluster(api, { namespaces: namespace, labelSelector: selector }, forbidden),
  );
  return { api, connect, cluster, server: config.getCurrentCluster()?.server };
}

/** It sets the variable, so that a command's other processes read the same server. */
export function addPrometheusFlag(command: Command): Command {
  return command
    .option(
      "--prometheus <url>",
      "the address of Prometheus, or its Service as NAMESPACE/NAME:PORT (default: $FOREWARM_PROMETHEUS)",
    )
    .on("option:prometheus", (address: string) => {
      process.env.FOREWARM_PROMETHEUS = address;
    });
}
