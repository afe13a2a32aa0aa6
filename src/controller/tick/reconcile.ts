import { EVERYTHING } from "../../floor/override.ts";
import { once } from "../../platform/once.ts";
import type { Status } from "../../status/status.ts";
import type { Cluster } from "../../target/cluster.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { identifyTarget } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import { findPool, writePool } from "../capacity/pool.ts";
import { orderScaleIn } from "../capacity/scale-in.ts";
import { getWriter, withLease } from "../lease.ts";
import type { Ports, TickConfig } from "../ports.ts";
import { report } from "../report/report.ts";
import { type Deadlines, startDeadlines } from "./deadline.ts";
import { type Decided, decideFloor, isRaise } from "./decide.ts";
import { gather } from "./gather.ts";
import { listTargets } from "./order.ts";
import { skippingOutages } from "./outage.ts";
import { createSemaphores, PRIORITY } from "./semaphore.ts";
import { type Written, write } from "./write.ts";

/** The ports for one tick, which lists each namespace's workloads once, and stops asking a source that hangs. */
function forOneTick(ports: Ports): Ports {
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

/** Gather, decide, write, report. Before the report, a target waits only for its pool and its overflow sources. */
async function tick(ports: Ports, config: TickConfig, only: TargetId, deadlines: Deadlines): Promise<Status[]> {
  const { startedAt } = deadlines;
  const listed = await listTargets(ports, only, startedAt);
  const { groups, spills, previous } = listed;
  const writer = config.writer ?? (await getWriter(ports.table));
  const gatherConfig = { ...config, writer, publishesFloors: ports.actuator !== undefined };
  const semaphore = createSemaphores();
  const decided = once(async (object: TargetObject): Promise<Decided> => {
    const link = spills.get(identifyTarget(object));
    const gathered = await semaphore(object).add(() => gather(ports, gatherConfig, deadlines, object), PRIORITY.gather);
    return decideFloor(gathered, {
      ...link,
      overflowSources: await Promise.all(link?.overflowSources.map(decided) ?? []),
    });
  });
  const written = (each: Decided, urgent: boolean): Promise<Written> =>
    semaphore().add(() => write(ports, deadlines, each, writer), urgent ? PRIORITY.raise : PRIORITY.fall);

  const results = await Promise.all(
    groups.map((group) => {
      const pool = findPool(group, config);
      // In a pool, a fall makes room for a raise, and so is as urgent.
      if (pool)
        return writePool(ports, pool, group, { previous, decide: decided, write: (each) => written(each, true) });
      return Promise.all(group.map((object) => decided(object).then((each) => written(each, isRaise(each)))));
    }),
  );
  const ordered = await orderScaleIn(ports, deadlines, listed, results.flat());
  return report(ports, { ...listed, ...ordered, reserved: config.reserved, startedAt, whole: only === EVERYTHING });
}

/**
 * One tick: decides every target's floor, patches those that changed, and reports.
 * With `only`, it takes that target and those that share its pool or its overflow.
 * Throws only when no target could be read. Returns no status when another tick keeps the lease.
 */
export async function reconcile(
  ports: Ports,
  config: TickConfig,
  { only = EVERYTHING }: { only?: TargetId | undefined } = {},
): Promise<Status[]> {
  const deadlines = startDeadlines(ports.clock);
  const statuses = await withLease(ports, () => tick(forOneTick(ports), config, only, deadlines));
  if (!statuses) ports.log.warn("Another tick is still running, so this one was skipped");
  return statuses ?? [];
}
