import { EVERYTHING, type Override } from "../../floor/override.ts";
import { getOverrides } from "../../overrides/store.ts";
import type { Table } from "../../platform/ports.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { Ports } from "../ports.ts";
import { skippingOutages } from "./outage.ts";

/** Does `work` once for each key, however many ask. */
export function once<Key, T>(work: (key: Key) => Promise<T>): (key: Key) => Promise<T> {
  const begun = new Map<Key, Promise<T>>();
  return (key) => {
    const result = begun.get(key) ?? work(key);
    begun.set(key, result);
    return result;
  };
}

function listingOnce(cluster: Cluster): Cluster {
  return {
    objects: (unlisted) => cluster.objects(unlisted),
    covers: (id) => cluster.covers(id),
    object: (id) => cluster.object(id),
    patch: (id, patch) => cluster.patch(id, patch),
    pods: (workload) => cluster.pods(workload),
    configMap: (namespace, name) => cluster.configMap(namespace, name),
    workloads: once((namespace) => cluster.workloads(namespace)),
  };
}

/** The same ports, but each namespace's workloads are listed once, and a silent source of demand is given up on. */
export function forOneTick(ports: Ports): Ports {
  return { ...ports, cluster: listingOnce(ports.cluster), demand: skippingOutages(ports.demand, ports.clock) };
}

/** A target's own overrides, and those of the whole stack. */
export async function overridesOf(table: Table, id: TargetId): Promise<Override[]> {
  return (await Promise.all([getOverrides(table, EVERYTHING), getOverrides(table, id)])).flat();
}
