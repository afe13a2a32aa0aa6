import { quantile } from "../../series/statistics.ts";
import type { Instant, Seconds } from "../../series/time.ts";
import type { Pod } from "../../target/pod.ts";
import { MAX_COLD_START } from "../../target/settings.ts";

/** The scheduler places a pod on a node with room in a second or two, and no new node joins in under half a minute. */
const NEW_NODE_WAIT: Seconds = 20;

/** One pod's way from creation to Ready. The three phases add up to `total`. */
export interface ColdStart {
  total: Seconds;
  waitingForNode: Seconds;
  /** Pulling images, running init containers and starting the containers. */
  starting: Seconds;
  /** From running to Ready, which for a model server is loading the model. */
  loading: Seconds;
  newNode: boolean;
}

/** Nodes cannot be read, so a new one is inferred from how long the pod waited, or has waited by `now`, to be scheduled. */
export function needsNewNode({ createdAt, scheduledAt }: Pod, now: Instant): boolean {
  return (scheduledAt ?? now) - createdAt >= NEW_NODE_WAIT;
}

/** Undefined unless the pod is Ready, and its times can still be those of its first start. */
export function measureStart(pod: Pod): ColdStart | undefined {
  const { createdAt, readyAt } = pod;
  if (readyAt === undefined || pod.restarts > 0 || pod.terminating) return undefined;
  const total = readyAt - createdAt;
  if (total < 0 || total > MAX_COLD_START) return undefined;
  // The times come from the clocks of two machines, so they can be a little out of order.
  const scheduledAt = Math.min(readyAt, Math.max(createdAt, pod.scheduledAt ?? createdAt));
  const startedAt = Math.min(readyAt, Math.max(scheduledAt, pod.startedAt ?? readyAt));
  return {
    total,
    waitingForNode: scheduledAt - createdAt,
    starting: startedAt - scheduledAt,
    loading: readyAt - startedAt,
    newNode: needsNewNode(pod, scheduledAt),
  };
}

/** The cold starts that one look at `pods` shows. An early readiness flap looks like a slow start. */
export function measureStarts(pods: readonly Pod[]): ColdStart[] {
  return pods.flatMap((pod) => measureStart(pod) ?? []);
}

/** How long `phase` takes at the quantile `share` of `starts`. Undefined if there are none. */
export function startQuantile(
  starts: readonly ColdStart[],
  share: number,
  phase: Exclude<keyof ColdStart, "newNode"> = "total",
): Seconds | undefined {
  const durations = starts.map((start) => start[phase]);
  return durations.length > 0 ? quantile(durations, share) : undefined;
}
