import { type Measurements, measure } from "../../calibrate/live/measure.ts";
import { readArrivals, visibleRange } from "../../demand/arrivals.ts";
import type { QueueDepth } from "../../demand/demand.ts";
import { countBacklog, findTriggerQueues } from "../../demand/find-source.ts";
import { RECENT_SPAN } from "../../floor/decide.ts";
import type { Series } from "../../series/series.ts";
import { type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import type { DemandSource } from "../../target/metrics/source.ts";
import type { Workload } from "../../target/workload.ts";
import { errorMessage } from "../../text/failure.ts";
import { confine, findConfinedSource, type Tenant } from "../confine.ts";
import type { Ports } from "../ports.ts";

/** Looking further back would report the age of a backlog that is long gone. */
const AGE_SPAN: Seconds = 5 * MINUTE;

/** A target with no source of demand is measured with this one, so that its cold starts are still known. */
const NO_QUEUES: DemandSource = { kind: "sqs", queues: [] };

export interface Observation {
  workload: Workload | undefined;
  /** Undefined when the target names no demand, so that only holds raise its floor. */
  source: DemandSource | undefined;
  /** The source may not be read for now, so no fit can be expected either. */
  isWithheld: boolean;
  recent: Series | undefined;
  queue: { waiting: number; inFlight: number } | undefined;
  measurements: Measurements;
  oldestAge: Seconds | undefined;
  /** Of the pods that became Ready since the last tick. */
  coldStarts: readonly Seconds[];
  warnings: string[];
}

/** The live queue: the source's own, or else that of the triggers. */
async function readDepth(
  { cluster, demand }: Pick<Ports, "cluster" | "demand">,
  tenant: Tenant,
  source: DemandSource,
): Promise<QueueDepth | undefined> {
  const own = await demand.depth(source);
  const queues = own ? undefined : findTriggerQueues(tenant.target);
  if (!queues) return own;
  const confined = await confine(cluster, tenant, queues);
  if (confined.withheld) throw new Error(confined.withheld);
  return demand.depth(confined.source);
}

interface ObserveInput extends Tenant {
  previous: Measurements;
  metricDelay: Seconds;
  now: Instant;
}

/** Reads a target's demand, queue and pods. A decision can do without them, so their failures only warn. */
export async function observe(
  ports: Pick<Ports, "cluster" | "demand">,
  { previous, metricDelay, now, ...tenant }: ObserveInput,
): Promise<Observation> {
  const { demand } = ports;
  const { target, workload } = tenant;
  const warnings: string[] = [];
  const ifReadable = <T>(what: string, read: Promise<T>): Promise<T | undefined> =>
    read.catch((error) => void warnings.push(`${what} could not be read: ${errorMessage(error)}`));

  if (!workload) {
    const { kind, name } = target.workload;
    warnings.push(
      `${kind} ${name} is no Deployment, StatefulSet or LeaderWorkerSet that forewarm can list, so nothing is measured or checked`,
    );
  }
  const confined = await findConfinedSource(ports, tenant);
  if (confined?.withheld) warnings.push(confined.withheld);
  const source = confined?.withheld ? undefined : confined?.source;
  const [recent, depth] = await Promise.all([
    source &&
      ifReadable("Recent demand", readArrivals(demand, source, visibleRange(RECENT_SPAN, metricDelay, now), previous)),
    source && ifReadable("The live queue", readDepth(ports, tenant, source)),
  ]);
  const [measured, oldestAge] = await Promise.all([
    workload && !confined?.withheld
      ? measure(ports, { target, workload, source: source ?? NO_QUEUES, depth, previous, metricDelay, now })
      : undefined,
    // Each read is billed, and an empty queue has no oldest message.
    source && depth?.waiting
      ? ifReadable("The oldest message's age", demand.oldestAge(source, visibleRange(AGE_SPAN, 0, now)))
      : undefined,
  ]);

  const queue = depth && { waiting: countBacklog(target, depth), inFlight: depth.inFlight };
  return {
    workload,
    source: confined?.source,
    isWithheld: confined?.withheld !== undefined,
    recent,
    queue,
    measurements: measured?.measurements ?? previous,
    warnings: [...warnings, ...(measured?.warnings ?? [])],
    oldestAge,
    coldStarts: measured?.coldStarts ?? [],
  };
}
