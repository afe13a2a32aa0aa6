import * as z from "zod";
import { fromIsoTime, type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import type { Pod } from "../pod.ts";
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

/** A group's workers are made by the time its leader is Ready. One that is made this much later replaces another. */
const WORKERS_MADE_WITHIN: Seconds = MINUTE;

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

/** Each group as one pod, which is created with its leader and takes each later step when the last of its pods does. */
export function joinGroups(members: readonly Member[], workload: Workload): Pod[] {
  return members
    .filter(({ isLeader }) => isLeader)
    .map(({ pod: leader, group }) => {
      const pods = members.filter((each) => each.group === group && !each.pod.terminating).map(({ pod }) => pod);
      const latest = (step: "scheduledAt" | "startedAt" | "readyAt"): Instant | undefined => {
        const times = pods.flatMap((pod) => pod[step] ?? []);
        return times.length < countPodsPerReplica(workload) ? undefined : Math.max(...times);
      };
      const replaced = pods.filter(({ createdAt }) => createdAt > (leader.readyAt ?? createdAt) + WORKERS_MADE_WITHIN);
      return {
        ...leader,
        scheduledAt: latest("scheduledAt"),
        startedAt: latest("startedAt"),
        readyAt: latest("readyAt"),
        restarts: pods.reduce((sum, { restarts }) => sum + restarts, replaced.length),
      };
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
