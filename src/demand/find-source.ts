import { InvalidTarget, PREFIX } from "../target/annotations.ts";
import type { Cluster } from "../target/cluster.ts";
import { resolveVariable } from "../target/environment.ts";
import { PRESETS } from "../target/metrics/presets.ts";
import type { DemandSource } from "../target/metrics/source.ts";
import type { SqsQueue } from "../target/metrics/sqs-queue.ts";
import type { Target, WorkloadRef } from "../target/target.ts";
import { countsDelayedMessages, queueVariable, readSqsQueue } from "../target/triggers/sqs.ts";
import type { Workload } from "../target/workload.ts";
import type { QueueDepth } from "./demand.ts";

export function findWorkload(wanted: WorkloadRef, workloads: readonly Workload[]): Workload | undefined {
  return workloads.find(({ kind, metadata }) => kind === wanted.kind && metadata.name === wanted.name);
}

type ConfigMaps = Pick<Cluster, "configMap">;

export async function resolveQueue(
  cluster: ConfigMaps,
  target: Target,
  metadata: Target["sqsTriggers"][number],
  workload?: Workload,
): Promise<SqsQueue> {
  const variable = queueVariable(metadata);
  if (!variable) return readSqsQueue(metadata);
  const { kind, name, container: wanted } = target.workload;
  const container = workload?.spec.template.spec.containers.find((each) => !wanted || each.name === wanted);
  if (!container) {
    throw new InvalidTarget(
      `queueURLFromEnv needs the container ${wanted ?? "spec"} of ${kind} ${name}, which was not found`,
      { lacks: "workload" },
    );
  }
  const { namespace } = target;
  return readSqsQueue(metadata, await resolveVariable(container, variable, (map) => cluster.configMap(namespace, map)));
}

/** Two triggers may watch one queue, whose messages must count once. */
export function joinQueues(queues: readonly SqsQueue[]): DemandSource {
  const distinct = new Map(queues.map((queue) => [`${queue.region}/${queue.name}/${queue.account}`, queue]));
  return { kind: "sqs", queues: [...distinct.values()] };
}

/** Other workloads may serve a model of the same name. Labels that name a pod or another namespace mean other pods. */
function withOwnPods(source: DemandSource, { namespace, workload: { kind, name } }: Target): DemandSource {
  if (!("labels" in source) || !PRESETS[source.kind].pod || source.pods === "all") return source;
  const namesOthers = "pod" in source.labels || (source.labels.namespace ?? namespace) !== namespace;
  return namesOthers ? source : { ...source, workload: { kind, name } };
}

/** Says what a target with no source of demand lacks, and how to supply it. */
export function explainMissingDemand({ demand }: Target): string {
  if (demand)
    return 'Its arrivals are in Prometheus, but FOREWARM_PROMETHEUS names no server for its namespace, or several and no "main"';
  return (
    "Its triggers and pods show no single model server, queue or topic whose arrivals can be counted. A trigger's own " +
    `value will not do, since more replicas lower it. Name a count of arrivals in ${PREFIX}demand, such as ` +
    '"sqs:render-jobs" or "prometheus:main sum(rate(jobs_received_total[2m]))"'
  );
}

/** Where a target's arrivals are counted: its `demand` annotation, or else what its triggers and pods show. */
export async function findDemandSource(
  cluster: ConfigMaps,
  target: Target,
  workload?: Workload,
): Promise<DemandSource> {
  if (target.demand) return withOwnPods(target.demand, target);
  const queues = await Promise.all(
    target.sqsTriggers.map((trigger) => resolveQueue(cluster, target, trigger, workload)),
  );
  if (queues.length === 0) {
    throw new InvalidTarget(explainMissingDemand(target), { annotation: "demand", lacks: "demand" });
  }
  return joinQueues(queues);
}

/** The queues of the triggers which name theirs. Undefined when there are none. */
export function findTriggerQueues({ sqsTriggers }: Target): DemandSource | undefined {
  const named = sqsTriggers.filter((metadata) => metadata.queueURL);
  return named.length > 0 ? joinQueues(named.map((metadata) => readSqsQueue(metadata))) : undefined;
}

/** The messages that KEDA counts as waiting. */
export function countBacklog(target: Target, { waiting, delayed }: QueueDepth): number {
  const countsDelayed = target.sqsTriggers.some(countsDelayedMessages);
  return waiting + (countsDelayed ? delayed : 0);
}
