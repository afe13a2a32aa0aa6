import PQueue from "p-queue";

/** Half of the queries that Prometheus runs at once, so that dashboards and KEDA keep theirs. */
const QUERIES_AT_ONCE = 10;
/** A namespace whose queries hang leaves the rest to the others, and one that is alone still has most. */
const FOR_ONE_TENANT = 7;

export type Turn = <T>(tenant: string | undefined, call: () => Promise<T>, signal: AbortSignal) => Promise<T>;

/** Shares one server among its tenants. A free turn goes to the one that was asking for least. */
export function turns(): Turn {
  const shared = new PQueue({ concurrency: QUERIES_AT_ONCE });
  const lanes = new Map<string | undefined, PQueue>();
  return (tenant, call, signal) => {
    const lane =
      lanes.get(tenant) ?? new PQueue({ concurrency: FOR_ONE_TENANT }).on("idle", () => lanes.delete(tenant));
    lanes.set(tenant, lane);
    return lane.add(() => shared.add(call, { signal, priority: -lane.pending }), { signal });
  };
}
