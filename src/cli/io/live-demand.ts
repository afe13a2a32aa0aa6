import type { Demand, Evidence } from "../../demand/demand.ts";
import { liveDemand } from "../../demand/io/live-demand.ts";
import {
  chooseServer,
  PROMETHEUS_VARIABLE,
  type PrometheusServers,
  parsePrometheusServers,
} from "../../demand/io/prometheus/servers.ts";
import type { KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import type { DemandSource } from "../../target/metrics/source.ts";
import { readUsage } from "./errors.ts";

/** The servers in `FOREWARM_PROMETHEUS`. */
export function prometheusServers(): PrometheusServers {
  return readUsage(() => parsePrometheusServers(process.env[PROMETHEUS_VARIABLE]));
}

/** Demand on the AWS credentials at hand, and on the environment's Prometheus servers. */
export function connectDemand(kubernetes: KubernetesApi | undefined): Demand & Evidence {
  return liveDemand({ kubernetes, prometheus: prometheusServers() });
}

/** Whether a source's server is reached through the API server, so that reading it needs a kubeconfig. */
export function isProxied(source: DemandSource): boolean {
  const servers = prometheusServers();
  return "server" in source && servers[chooseServer(servers, source).chosen ?? ""]?.service !== undefined;
}
