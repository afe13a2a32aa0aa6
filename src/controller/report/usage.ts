import type { ConfigSnapshot } from "../../savings/config-snapshots.ts";
import { sum } from "../../series/statistics.ts";
import type { TargetId } from "../../target/target-id.ts";
import { countGpus } from "../../target/workload.ts";
import type { OperatorConfig } from "../ports.ts";
import type { Written } from "../tick/write.ts";

/** What a target's record keeps of the nodes and the pool that it shares with others. */
export interface Usage extends Pick<ConfigSnapshot, "reservation"> {
  nodes?: number | undefined;
  poolGpus?: number | undefined;
}

function addUp(pairs: readonly [name: string, amount: number][]): Map<string, number> {
  const totals = new Map<string, number>();
  for (const [name, amount] of pairs) totals.set(name, (totals.get(name) ?? 0) + amount);
  return totals;
}

/** A node is split among the targets on it, by how much of it each fills. Only a `whole` tick sees them all. */
export function measureUsage(
  results: readonly Pick<Written, "basis">[],
  reserved: OperatorConfig["reserved"],
  whole: boolean,
): Map<TargetId, Usage> {
  const targets = results.flatMap(({ basis }) => {
    if (!basis?.seen.workload) return [];
    const { id, annotations } = basis.target;
    const { podsPerNode = 1 } = basis.settings;
    const placed = podsPerNode > 1 ? basis.seen.measurements.listed?.nodes : undefined;
    const filled = placed?.pods.map(([node, pods]): [string, number] => [node, pods / podsPerNode]);
    // A node is billed while it starts, before any pod is placed on it.
    const starting = Math.ceil((placed?.waiting ?? 0) / podsPerNode);
    return { id, pool: annotations.pool ?? "", workload: basis.seen.workload, podsPerNode, filled, starting };
  });
  const taken = addUp(targets.flatMap(({ filled }) => filled ?? []));
  const used = targets.map(({ id, pool, workload, podsPerNode, filled, starting }) => {
    const nodes = filled && starting + sum(filled.map(([node, part]) => part / (taken.get(node) ?? part)));
    const gpusPerReplica = countGpus(workload);
    const inUse = gpusPerReplica * (nodes === undefined ? workload.status.replicas : nodes * podsPerNode);
    return { id, pool, nodes, gpusPerReplica, inUse };
  });
  const pools = addUp(used.map(({ pool, inUse }) => [pool, inUse]));
  return new Map(
    used.map(({ id, pool, nodes, gpusPerReplica }) => {
      const gpus = reserved?.get(pool);
      const reservation = gpus ? { pool, gpus, gpusPerReplica } : undefined;
      return [id, { reservation, ...(whole && { nodes, poolGpus: reservation && pools.get(pool) }) }];
    }),
  );
}
