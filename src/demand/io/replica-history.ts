import type { Series } from "../../series/series.ts";
import type { TimeRange } from "../../series/time.ts";
import type { CloudWatchSource } from "../../target/metrics/source.ts";
import type { Target } from "../../target/target.ts";
import type { Demand } from "../demand.ts";
import { selector } from "./prometheus/prometheus.ts";

/** The replicas that were asked for, which are those that are billed, and the label that holds the workload's name. */
const KUBE_STATE: Readonly<Record<string, { metric: string; label: string }>> = {
  Deployment: { metric: "kube_deployment_spec_replicas", label: "deployment" },
  StatefulSet: { metric: "kube_statefulset_replicas", label: "statefulset" },
  // Its leaders, one a group, are a StatefulSet of the same name.
  LeaderWorkerSet: { metric: "kube_statefulset_replicas", label: "statefulset" },
};

/** How the AWS CLI and eksctl name an EKS cluster in a kubeconfig. */
const EKS_NAMES = [
  /^arn:[\w-]+:eks:(?<region>[\w-]+):\d+:cluster\/(?<name>[\w-]+)$/,
  /^(?<name>[\w-]+)\.(?<region>[\w-]+)\.eksctl\.io$/,
];

/** One place that may hold a workload's past replicas. A minute that it does not know is a gap. */
export interface ReplicaSource {
  name: string;
  read(demand: Pick<Demand, "arrivals">, range: TimeRange): Promise<Series>;
}

/** The replicas that were asked for, or only those that could work. */
export type Counted = "desired" | "ready";

type Subject = Pick<Target, "namespace" | "workload">;

export function kubeStateReplicas(
  { namespace, workload }: Subject,
  server: string,
  counted: Counted = "desired",
): ReplicaSource | undefined {
  const known = KUBE_STATE[workload.kind];
  if (!known) return undefined;
  const metric = counted === "ready" ? `kube_${known.label}_status_replicas_ready` : known.metric;
  // A scrape that does not honour labels renames the workload's namespace. Several clusters give several series, and an error.
  const forms = ["namespace", "exported_namespace"].map((label) =>
    selector(metric, { [label]: namespace, [known.label]: workload.name }),
  );
  const query = `max by (cluster) (${forms.join(" or ")})`;
  return {
    name: `kube-state-metrics on "${server}"`,
    read: (demand, range) => demand.arrivals({ kind: "prometheus", server, tenant: namespace, query }, range),
  };
}

/** `cluster` is the name that the kubeconfig has. Only Container Insights with enhanced observability has the metric. */
export function containerInsightsReplicas(
  { namespace, workload }: Subject,
  cluster: string,
  counted: Counted = "desired",
): ReplicaSource | undefined {
  const { name, region } = EKS_NAMES.map((form) => form.exec(cluster)?.groups).find(Boolean) ?? {};
  if (!name || !KUBE_STATE[workload.kind]) return undefined;
  const dimensions = { ClusterName: name, Namespace: namespace, PodName: workload.name };
  const metric = {
    region,
    account: undefined,
    namespace: "ContainerInsights",
    name: `replicas_${counted}`,
    dimensions,
  };
  return {
    name: "Container Insights",
    async read(demand, range): Promise<Series> {
      const readAs = (statistic: CloudWatchSource["statistic"]): Promise<Series> =>
        demand.arrivals({ kind: "cloudwatch", metric, statistic, missing: "gap" }, range);
      const [sums, counts] = await Promise.all([readAs("Sum"), readAs("SampleCount")]);
      return { ...sums, values: sums.values.map((sum, minute) => sum / (counts.values[minute] ?? Number.NaN)) };
    },
  };
}
