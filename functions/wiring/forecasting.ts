import { awsPublisher } from "../../src/controller/io/aws/publisher.ts";
import { readOperatorConfig } from "../../src/controller/io/environment.ts";
import { kubernetesEvents } from "../../src/controller/io/kubernetes-events.ts";
import { joinPublishers } from "../../src/controller/io/publishers.ts";
import type { OperatorConfig, Ports } from "../../src/controller/ports.ts";
import { liveDemand } from "../../src/demand/io/live-demand.ts";
import { PROMETHEUS_VARIABLE, parsePrometheusServers } from "../../src/demand/io/prometheus/servers.ts";
import { dynamoTable } from "../../src/platform/io/aws/table.ts";
import { systemClock } from "../../src/platform/io/system-clock.ts";
import { cluster, kubernetes } from "./cluster.ts";
import { log } from "./logger.ts";
import { stack } from "./stack.ts";

const prometheus = parsePrometheusServers(process.env[PROMETHEUS_VARIABLE]);

const events = kubernetesEvents(kubernetes, { cluster, clock: systemClock, log }, stack.name);

export const config: OperatorConfig = readOperatorConfig();

/** What fit and reconcile share. */
export const ports: Omit<Ports, "fits"> = {
  cluster,
  demand: liveDemand({ region: stack.region, account: stack.account, prometheus, kubernetes }),
  table: dynamoTable(stack.table),
  publisher: joinPublishers(awsPublisher(stack.name), { events }),
  clock: systemClock,
  log,
};
