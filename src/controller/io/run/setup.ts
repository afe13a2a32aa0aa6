import { hostname } from "node:os";
import type { Command } from "commander";
import { connectCluster } from "../../../cli/io/cluster-flags.ts";
import { connectDemand } from "../../../cli/io/live-demand.ts";
import type { KubernetesApi } from "../../../platform/io/kubernetes/api.ts";
import { systemClock } from "../../../platform/io/system-clock.ts";
import { DEFAULT_SETTINGS } from "../../../target/settings.ts";
import type { OperatorConfig, Ports, TickConfig } from "../../ports.ts";
import { kubernetesEvents } from "../kubernetes-events.ts";
import { joinPublishers } from "../publishers.ts";
import type { Output } from "./output.ts";
import { chooseStore, type StoreChoice } from "./store.ts";

export interface RunFlags extends Partial<OperatorConfig> {
  once?: boolean;
  port?: number;
  metricsPort?: number;
  host?: string;
  requireTokens?: boolean;
  lease?: { namespace: string; name: string };
  store?: string;
  table?: string;
  publish?: string;
  logFormat?: "text" | "json";
  namespace?: string[];
  selector?: string;
}

/** What `run` needs, with or without `--once`. */
export interface Run {
  flags: RunFlags;
  ports: Omit<Ports, "table" | "fits">;
  config: TickConfig;
  store: StoreChoice;
  output: Output;
  connect(): KubernetesApi;
}

export async function setUp(command: Command, output: Output): Promise<Run> {
  const flags = command.opts<RunFlags>();
  const { once, publish, namespace, selector, pools = new Map(), metricDelay = DEFAULT_SETTINGS.metricDelay } = flags;
  const { reserved, priorities, shares, grants, timezone } = flags;
  const { cluster, api, server, connect } = await connectCluster(command);
  const { log } = output;
  // The replicas under a Lease are one writer, even after their store is lost or moved.
  const writer = flags.lease && `${flags.lease.namespace}/${flags.lease.name}`;
  const aws = publish === undefined ? {} : (await import("../aws/publisher.ts")).awsPublisher(publish);
  const events = kubernetesEvents(api, { cluster, clock: systemClock, log }, hostname());
  // Only `--once` waits for Events, because it exits after its tick.
  const publisher = joinPublishers(aws, { events: once ? events : (batch) => void events(batch) });
  return {
    flags,
    ports: { cluster, demand: connectDemand(api), publisher, clock: systemClock, log },
    config: { pools, reserved, priorities, shares, grants, metricDelay, timezone, writer },
    store: await chooseStore(flags, [server, namespace?.toSorted(), selector], log),
    output,
    connect,
  };
}
