import { once } from "../../platform/once.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { Ports } from "../ports.ts";
import { skippingOutages } from "./outage.ts";

/** The ports for one tick, which lists each namespace's workloads once, and stops asking a source that hangs. */
export function forOneTick(ports: Ports): Ports {
  const { cluster, demand, clock, actuator = cluster } = ports;
  const cached: Cluster = {
    placement: actuator.placement,
    objects: (unlisted) => actuator.objects(unlisted),
    object: (id) => actuator.object(id),
    patch: (id, patch) => actuator.patch(id, patch),
    covers: (id) => cluster.covers(id),
    pods: (workload) => cluster.pods(workload),
    configMap: (namespace, name) => cluster.configMap(namespace, name),
    workloads: once((namespace) => cluster.workloads(namespace)),
  };
  return { ...ports, cluster: cached, demand: skippingOutages(demand, clock) };
}
