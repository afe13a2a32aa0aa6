import * as z from "zod";
import { fromIsoTime } from "../../series/time.ts";
import { joinGroup, type Pod } from "../pod.ts";
import { countPodsPerReplica, LWS_PREFIX, type Workload } from "../workload.ts";

const time = z.string().transform(fromIsoTime);

const podSchema = z.object({
  metadata: z.object({ uid: z.string(), creationTimestamp: time, deletionTimestamp: z.string().nullish() }),
  spec: z.object({ nodeName: z.string().optional() }).optional(),
  status: z.object({
    phase: z.string().optional(),
    conditions: z
      .array(z.object({ type: z.string(), status: z.string(), lastTransitionTime: time.nullish() }))
      .default([]),
    containerStatuses: z
      .array(
        z.object({
          restartCount: z.number(),
          state: z.object({ running: z.object({ startedAt: time.nullish() }).optional() }).optional(),
        }),
      )
      .default([]),
  }),
});

export function readPod(object: unknown): Pod {
  const { metadata, spec, status } = podSchema.parse(object);
  const since = (type: string): number | undefined =>
    status.conditions.find((each) => each.type === type && each.status === "True")?.lastTransitionTime ?? undefined;
  const starts = status.containerStatuses.flatMap(({ state }) => state?.running?.startedAt ?? []);
  const allRun = starts.length > 0 && starts.length === status.containerStatuses.length;
  return {
    uid: metadata.uid,
    createdAt: metadata.creationTimestamp,
    scheduledAt: since("PodScheduled"),
    node: spec?.nodeName,
    startedAt: allRun ? Math.max(...starts) : undefined,
    readyAt: since("Ready"),
    restarts: status.containerStatuses.reduce((sum, { restartCount }) => sum + restartCount, 0),
    terminating: Boolean(metadata.deletionTimestamp) || status.phase === "Succeeded" || status.phase === "Failed",
  };
}

const labelsSchema = z.object({ metadata: z.object({ labels: z.record(z.string(), z.string()).default({}) }) });

interface Member {
  pod: Pod;
  group: string | undefined;
  isLeader: boolean;
}

export function readGroupMember(object: unknown): Member {
  const { labels } = labelsSchema.parse(object).metadata;
  const isLeader = labels[`${LWS_PREFIX}worker-index`] === "0";
  return { pod: readPod(object), group: labels[`${LWS_PREFIX}group-index`], isLeader };
}

export function joinGroups(members: readonly Member[], workload: Workload): Pod[] {
  return members
    .filter(({ isLeader }) => isLeader)
    .map(({ pod: leader, group }) => {
      const pods = members.filter((each) => each.group === group && !each.pod.terminating).map(({ pod }) => pod);
      return joinGroup(leader, pods, countPodsPerReplica(workload));
    });
}

/** The workload's selector, in the form that a query takes. */
export function podSelector({ spec: { selector } }: Workload): string {
  const labels = Object.entries(selector.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`);
  const expressions = (selector.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    if (operator === "DoesNotExist") return `!${key}`;
    return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return [...labels, ...expressions].join(",");
}
