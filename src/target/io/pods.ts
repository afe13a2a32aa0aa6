import * as z from "zod";
import { fromIsoTime } from "../../series/time.ts";
import type { Pod } from "../pod.ts";
import type { Workload } from "../workload.ts";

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
