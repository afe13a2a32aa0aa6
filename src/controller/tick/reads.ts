import { listScopes, type Override } from "../../floor/override.ts";
import { getOverrides } from "../../overrides/store.ts";
import { once } from "../../platform/once.ts";
import type { ItemTable } from "../../platform/ports.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { TargetId } from "../../target/target-id.ts";
import { patchActuator } from "../actuators/actuator.ts";
import type { Ports } from "../ports.ts";
import { skippingOutages } from "./outage.ts";

export type TickPorts = Required<Ports>;

/** The ports for one tick, which lists each namespace's workloads and stops asking a source that hangs. */
export function forOneTick(ports: Ports): TickPorts {
  const { cluster, demand, clock, actuator = patchActuator(cluster) } = ports;
  const cached: Cluster = {
    objects: (unlisted) => cluster.objects(unlisted),
    covers: (id) => cluster.covers(id),
    object: (id) => cluster.object(id),
    patch: (id, patch) => cluster.patch(id, patch),
    pods: (workload) => cluster.pods(workload),
    configMap: (namespace, name) => cluster.configMap(namespace, name),
    workloads: once((namespace) => cluster.workloads(namespace)),
  };
  return { ...ports, actuator, cluster: cached, demand: skippingOutages(demand, clock) };
}

/** A target's own overrides, and those of its namespace and of the whole stack. */
export async function readOverrides(table: ItemTable, id: TargetId): Promise<Override[]> {
  return (await Promise.all(listScopes(id).map((scope) => getOverrides(table, scope)))).flat();
}
