import type { Table } from "../../platform/ports.ts";
import { addToRecord } from "../../savings/record-store.ts";
import type { Summary } from "./summary.ts";

/** Adds what a tick found and did to the target's record. A target that could not be decided leaves a gap. */
export async function keepRecord(table: Table, { status, result: { basis, decision } }: Summary): Promise<void> {
  if (!basis || !status.mode) return;
  const { target, settings, wish, seen } = basis;
  const isPaused = target.pause.raising || target.pause.lowering;
  const maySleep = decision.wanted === 0 && status.floor <= settings.base;
  await addToRecord(table, status.target, {
    at: status.at,
    demand: seen.recent,
    p50: wish.expected?.p50,
    p90: wish.expected?.p90,
    leadTime: status.leadTime,
    floor: maySleep ? (settings.scaling.idleReplicas ?? status.floor) : status.floor,
    replicas: seen.workload?.status.replicas,
    ready: status.readyReplicas,
    backlog: seen.queue?.waiting,
    setup: { mode: isPaused ? "paused" : status.mode, price: target.annotations.price, settings },
  });
}
