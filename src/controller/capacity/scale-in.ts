// Has each Deployment with `scale-in` delete its pods node by node. It runs once every floor has been written.
import PQueue from "p-queue";
import { type CostChange, orderByNode, removeCosts } from "../../capacity/deletion-costs.ts";
import { findWorkload } from "../../demand/find-source.ts";
import { suspensionAt } from "../../floor/override.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { PREFIX, readAnnotation } from "../../target/annotations.ts";
import type { Placement } from "../../target/cluster.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { identifyTarget, locate } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Deadlines } from "../tick/deadline.ts";
import type { Roster } from "../tick/order.ts";
import { once, readOverrides, type TickPorts } from "../tick/reads.ts";
import type { Written } from "../tick/write.ts";

/** The most pods that a tick patches, in all and of one target. The rest wait for the next. */
const MAX_PATCHES = { tick: 200, target: 50 } as const;
/** While a Deployment does not change, other workloads' pods on its nodes are counted again this often. */
const RECOUNT_AFTER: Seconds = 5 * MINUTE;
const TARGETS_AT_ONCE = 4;

type Ordered = NonNullable<Status["ordered"]>;

/** What one tick shares among its targets. */
interface Pass extends Pick<TickPorts, "cluster" | "table" | "clock"> {
  placement: Placement;
  deadlines: Deadlines;
  patchesLeft: number;
}

/** True when every change has been made. A suspension stops them, even those of a target that has left. */
async function patchPods(pass: Pass, target: TargetId, changes: readonly CostChange[]): Promise<boolean> {
  if (changes.length > 0 && suspensionAt(await readOverrides(pass.table, target), pass.clock.now())) return false;
  let made = 0;
  for (const { pod, cost } of changes.slice(0, MAX_PATCHES.target)) {
    if (!pass.deadlines.mayWrite() || pass.patchesLeft-- <= 0) break;
    if (await pass.placement.setDeletionCost(pod, cost)) made++;
  }
  return made === changes.length;
}

/** True when no pod of the Deployment has a cost of forewarm's any longer. */
async function clear(pass: Pass, target: TargetId, { deployment: name }: Ordered): Promise<boolean> {
  if (!pass.deadlines.mayGather()) return false;
  const workloads = await pass.cluster.workloads(locate(target)?.namespace ?? "");
  const workload = findWorkload({ kind: "Deployment", name }, workloads);
  return !workload || patchPods(pass, target, removeCosts(await pass.placement.podsOf(workload)));
}

/** Read from the bare annotations, so that a target which is set aside can still opt out. */
function isWanted(object: TargetObject): boolean {
  return readAnnotation(object, "mode") === "active" && readAnnotation(object, "scale-in") !== undefined;
}

async function orderTarget(pass: Pass, result: Written, last: Ordered | undefined): Promise<Written> {
  const { object, basis, saved, decision } = result;
  const target = identifyTarget(object);
  const workload = basis?.seen.workload;
  let ordered = last;
  if (!saved || decision.reason === "suspended") return { ...result, ordered };
  try {
    if (ordered && (!isWanted(object) || (workload && workload.metadata.name !== ordered.deployment))) {
      if (!(await clear(pass, target, ordered))) return { ...result, ordered };
      ordered = undefined;
    }
    if (!workload || !isWanted(object) || !pass.deadlines.mayGather()) return { ...result, ordered };
    const { name: deployment, resourceVersion } = workload.metadata;
    const { done } = ordered ?? {};
    const isFresh = done && done.resourceVersion === resourceVersion && Math.abs(decision.at - done.at) < RECOUNT_AFTER;
    if (isFresh) return { ...result, ordered };

    ordered = { deployment };
    const own = await pass.placement.podsOf(workload);
    const nodes = new Set(own.flatMap(({ node }) => node ?? []));
    const neighbours = (await Promise.all([...nodes].map(pass.placement.podsOn))).flat();
    // A pod that gets a node leaves its Deployment's resourceVersion as it is, so the next tick must look again.
    const isDone = (await patchPods(pass, target, orderByNode(own, neighbours))) && own.every(({ node }) => node);
    if (isDone) ordered.done = { at: decision.at, resourceVersion };
    return { ...result, ordered };
  } catch (error) {
    const orderWarning = `The deletion costs for ${PREFIX}scale-in could not be written: ${errorMessage(error)}`;
    return { ...result, ordered, orderWarning };
  }
}

/** Never throws. A target that has left keeps its status until its costs are removed, since only that names its Deployment. */
export async function orderScaleIn(
  { actuator, cluster, table, clock, log }: TickPorts,
  deadlines: Deadlines,
  { previous, departed }: Roster,
  results: Written[],
): Promise<{ results: Written[]; departed: TargetId[] }> {
  if (!actuator.placement) return { results, departed };
  const placement = { ...actuator.placement, podsOn: once(actuator.placement.podsOn) };
  const pass = { cluster, table, clock, placement, deadlines, patchesLeft: MAX_PATCHES.tick };
  const queue = new PQueue({ concurrency: TARGETS_AT_ONCE });
  const hasLeft = async (target: TargetId): Promise<TargetId[]> => {
    const { ordered } = previous.get(target) ?? {};
    const warn = (error: unknown): void =>
      log.warn("Its pods keep their deletion costs for now", { target, error: errorMessage(error) });
    return !ordered || (await clear(pass, target, ordered).catch(warn)) ? [target] : [];
  };
  const ordering = results.map(
    (each) => () => orderTarget(pass, each, previous.get(identifyTarget(each.object))?.ordered),
  );
  return {
    results: await queue.addAll(ordering),
    departed: (await queue.addAll(departed.map((target) => () => hasLeft(target)))).flat(),
  };
}
