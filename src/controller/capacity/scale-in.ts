// Has each Deployment with `scale-in` delete its pods node by node. It runs once every floor has been written.

import PQueue from "p-queue";
import { type CostChange, orderByNode, removeCosts } from "../../capacity/deletion-costs.ts";
import { allocatePool } from "../../capacity/pool.ts";
import { findWorkload } from "../../demand/find-source.ts";
import { suspensionAt } from "../../floor/override.ts";
import { readOverrides } from "../../overrides/store.ts";
import { once } from "../../platform/once.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { PREFIX, readAnnotation } from "../../target/annotations.ts";
import type { Placement } from "../../target/cluster.ts";
import { identifyTarget, locate } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Ports } from "../ports.ts";
import type { Deadlines } from "../tick/deadline.ts";
import type { TargetList } from "../tick/order.ts";
import type { Written } from "../tick/write.ts";

/** The most pods that a tick patches, in all and of one target. The rest wait for the next. */
const MAX_PATCHES = { tick: 200, target: 50 } as const;
/** While a Deployment does not change, other workloads' pods on its nodes are counted again this often. */
const RECOUNT_AFTER: Seconds = 5 * MINUTE;
const TARGETS_AT_ONCE = 16;

type Ordered = Status["ordered"];
type OrderPorts = Pick<Ports, "cluster" | "table" | "clock"> & { placement: Placement };

/** The pod patches that one target needs, and what its status says before and after all of them are made. */
interface PodPlan {
  changes: readonly CostChange[];
  before: Ordered;
  after: Ordered;
  warning?: string;
}

const unchanged = (ordered: Ordered): PodPlan => ({ changes: [], before: ordered, after: ordered });

function failed(ordered: Ordered, error: unknown): PodPlan {
  const warning = `The deletion costs for ${PREFIX}scale-in could not be written: ${errorMessage(error)}`;
  return { ...unchanged(ordered), warning };
}

/** With no status, as after the store was lost, any Deployment may have costs from before. */
function findOrdered(last: Status | undefined, result: Written | undefined): Ordered {
  const workload = result?.basis?.seen.workload;
  return last || workload?.kind !== "Deployment" ? last?.ordered : { deployment: workload.metadata.name };
}

/** `result` is undefined for a target that has left. */
async function planPods(
  { cluster, clock, placement }: OrderPorts,
  namespace: string,
  result: Written | undefined,
  last: Ordered,
): Promise<PodPlan> {
  // Read from the bare annotations, so that an invalid target can still opt out.
  const isWanted =
    result && readAnnotation(result.object, "mode") === "active" && readAnnotation(result.object, "scale-in");
  const workload = result?.basis?.seen.workload;
  if (last && (!isWanted || (workload && workload.metadata.name !== last.deployment))) {
    const former = findWorkload({ kind: "Deployment", name: last.deployment }, await cluster.workloads(namespace));
    return { changes: former ? removeCosts(await placement.podsOf(former)) : [], before: last, after: undefined };
  }
  if (!workload || !isWanted) return unchanged(last);
  const { name: deployment, resourceVersion } = workload.metadata;
  const [at, done] = [clock.now(), last?.done];
  if (done && done.resourceVersion === resourceVersion && Math.abs(at - done.at) < RECOUNT_AFTER)
    return unchanged(last);

  const own = await placement.podsOf(workload);
  const nodes = new Set(own.flatMap(({ node }) => node ?? []));
  const neighbours = (await Promise.all([...nodes].map(placement.podsOn))).flat();
  // A pod that gets a node leaves its Deployment's resourceVersion as it is, so the next tick must look again.
  const after = own.every(({ node }) => node) ? { deployment, done: { at, resourceVersion } } : { deployment };
  return { changes: orderByNode(own, neighbours), before: { deployment }, after };
}

/** True when all of `changes` were made. A suspension stops them, even those of a target that has left. */
async function patchPods(
  { table, clock, placement }: OrderPorts,
  deadlines: Deadlines,
  target: TargetId,
  changes: readonly CostChange[],
): Promise<boolean> {
  if (changes.length > 0 && suspensionAt(await readOverrides(table, target), clock.now())) return false;
  let made = 0;
  for (const { pod, cost } of changes) if (deadlines.mayWrite() && (await placement.setDeletionCost(pod, cost))) made++;
  return made === changes.length;
}

/** Never throws. A target that has left keeps its status until its costs are removed, since only that names its Deployment. */
export async function orderScaleIn(
  ports: Ports,
  deadlines: Deadlines,
  { previous, departed }: TargetList,
  results: Written[],
): Promise<{ results: Written[]; departed: TargetId[] }> {
  const { placement } = ports.cluster;
  if (!placement) return { results, departed };
  const orderPorts = { ...ports, placement: { ...placement, podsOn: once(placement.podsOn) } };
  const queue = new PQueue({ concurrency: TARGETS_AT_ONCE });
  const present = new Map(results.map((result) => [identifyTarget(result.object), result]));

  const claims = await queue.addAll(
    [...present.keys(), ...departed].map((target) => async () => {
      const [namespace, result] = [locate(target)?.namespace ?? "", present.get(target)];
      const last = findOrdered(previous.get(target), result);
      const waits = !deadlines.mayGather() || (result && (!result.saved || result.decision.reason === "suspended"));
      const plan = waits
        ? unchanged(last)
        : await planPods(orderPorts, namespace, result, last).catch((error) => failed(last, error));
      const patches = Math.min(MAX_PATCHES.target, plan.changes.length);
      return { target, plan, namespace, replicas: patches, demand: patches, gpus: 1, priority: 0 };
    }),
  );
  // The tick's patches are shared as a pool's GPUs are, so one namespace takes none that another needs of its equal share.
  const needy = claims.filter(({ replicas }) => replicas > 0);
  const grants = allocatePool({ name: "patches", budget: MAX_PATCHES.tick }, [], needy);
  const outcomes = await queue.addAll(
    claims.map((claim) => async () => {
      const { target, plan } = claim;
      const granted = plan.changes.slice(0, grants.get(claim) ?? 0);
      const { after: ordered, warning: orderWarning } = await patchPods(orderPorts, deadlines, target, granted).then(
        (isMade) => (isMade && granted.length === plan.changes.length ? plan : unchanged(plan.before)),
        (error) => failed(plan.before, error),
      );
      if (orderWarning && !present.has(target)) ports.log.warn(orderWarning, { target });
      return [target, { ordered, orderWarning }] as const;
    }),
  );
  const byTarget = new Map(outcomes);
  return {
    results: [...present].map(([target, result]) => ({ ...result, ...byTarget.get(target) })),
    departed: departed.filter((target) => !byTarget.get(target)?.ordered),
  };
}
