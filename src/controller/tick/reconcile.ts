import { EVERYTHING } from "../../floor/override.ts";
import type { Status } from "../../status/status.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { idOf } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import { poolOf, writePool } from "../capacity/pool.ts";
import { getWriter, withLease } from "../lease.ts";
import type { Ports } from "../ports.ts";
import { report } from "../report/report.ts";
import type { TickConfig } from "./actuator.ts";
import { type Deadlines, deadlinesOf } from "./deadline.ts";
import { type Decided, decideFloor, isRaise } from "./decide.ts";
import { gather } from "./gather.ts";
import { listTargets } from "./order.ts";
import { forOneTick, once } from "./reads.ts";
import { takingTurns } from "./semaphore.ts";
import { type Written, write } from "./write.ts";

/** Gather, decide, write, report. Each target goes its own way to the report, and waits only for its pool and its feeders. */
async function tick(ports: Ports, config: TickConfig, only: TargetId, deadlines: Deadlines): Promise<Status[]> {
  const { startedAt } = deadlines;
  const { groups, spills, previous, departed, unreached } = await listTargets(ports, only, startedAt);
  const writer = config.writer ?? (await getWriter(ports.table));
  const turns = takingTurns();
  const decided = once(async (object: TargetObject): Promise<Decided> => {
    const link = spills.get(idOf(object));
    const gathered = await turns.toGather(object, () => gather(ports, { ...config, writer }, deadlines, object));
    return decideFloor(gathered, { ...link, feeders: await Promise.all(link?.feeders.map(decided) ?? []) });
  });
  const written = (each: Decided, urgent: boolean): Promise<Written> =>
    turns.toWrite(urgent, () => write(ports, deadlines, each, writer));

  const results = await Promise.all(
    groups.map((group) => {
      const pool = poolOf(group, config);
      // In a pool, a fall makes room for a raise, and so is as urgent.
      if (pool)
        return writePool(ports, pool, group, { previous, decide: decided, write: (each) => written(each, true) });
      return Promise.all(group.map((object) => decided(object).then((each) => written(each, isRaise(each)))));
    }),
  );
  return report(ports, {
    results: results.flat(),
    previous,
    departed,
    unreached,
    startedAt,
    whole: only === EVERYTHING,
  });
}

export interface ReconcileOptions {
  /** Just this target, and those that share its pool or its overflow. */
  only?: TargetId | undefined;
}

/**
 * One tick: decides every target's floor, patches those that changed, and reports.
 * Throws only when no target could be read. Returns nothing when another tick would not make way.
 */
export async function reconcile(
  ports: Ports,
  config: TickConfig,
  { only = EVERYTHING }: ReconcileOptions = {},
): Promise<Status[]> {
  const deadlines = deadlinesOf(ports.clock);
  const statuses = await withLease(ports, () => tick(forOneTick(ports), config, only, deadlines));
  if (!statuses) ports.log.warn("Another tick is still running, so this one was skipped");
  return statuses ?? [];
}
