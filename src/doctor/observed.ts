import { type ColdStart, startQuantile } from "../calibrate/live/pod-start.ts";
import { WEEKLY_PATTERN } from "../demand/arrivals.ts";
import { observedSpan } from "../floor/fit/fit.ts";
import { formatDuration } from "../series/duration.ts";
import type { Series } from "../series/series.ts";
import { DAY, type Instant, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import { PREFIX } from "../target/annotations.ts";
import { getField, type KubernetesObject } from "../target/inventory.ts";
import { replicasAboveBase } from "../target/minimum.ts";
import { hasExpired } from "../target/patch.ts";
import { readableState } from "../target/state.ts";
import type { Problem, Severity } from "./finding.ts";

/** A daily pattern must be seen twice to be told from chance. */
const DAILY_HISTORY: Seconds = 2 * DAY;
/** How much history to look at. The extra day allows for gaps. */
export const EXAMINED_HISTORY: Seconds = WEEKLY_PATTERN + DAY;

/** A quicker start is not worth shortening. */
const SLOW_START: Seconds = MINUTE;

const PHASES = [
  {
    phase: "waitingForNode",
    name: "waiting for a node",
    fix: "Keep spare nodes, with low-priority placeholder pods that a real pod evicts.",
  },
  {
    phase: "starting",
    name: "pulling images and starting containers",
    fix: "Pre-pull the image, in the node's disk image or with a DaemonSet, and keep weights out of it.",
  },
  {
    phase: "loading",
    name: "loading the model",
    fix: "Cache the weights on the node's local disk, so that each pod does not download them.",
  },
] as const;

/** Takes medians, since one look at a pod can mistake a readiness flap for a slow start. */
export function slowestPhase(starts: readonly ColdStart[]): Problem[] {
  const total = startQuantile(starts, 0.5) ?? 0;
  const [slowest] = PHASES.map((each) => ({ ...each, time: startQuantile(starts, 0.5, each.phase) ?? 0 })).sort(
    (a, b) => b.time - a.time,
  );
  if (!slowest || total < SLOW_START) return [];
  const pods = starts.length === 1 ? "1 pod" : `the median of ${starts.length} pods`;
  return [
    {
      code: "cold-start-phase",
      message:
        `A cold start takes ${formatDuration(total)} (${pods}), and its longest phase is ${slowest.name}, at ` +
        `${formatDuration(slowest.time)}. Demand that was not forecast waits for all of it.`,
      fix: slowest.fix,
    },
  ];
}

/** `retention` is the warning to give when the cause is the server's short retention. */
export function shortHistory(history: Series, retention?: string): Problem[] {
  const known = observedSpan(history);
  const problem = (severity: Severity, message: string, fix: string): Problem[] => [
    { code: "short-history", severity, message, fix },
  ];
  if (known >= WEEKLY_PATTERN) return [];
  if (retention) return problem("warning", `${retention}.`, "Raise the retention. Waiting does not help.");
  if (known === 0) {
    return problem(
      "warning",
      `No demand was recorded in the last ${formatDuration(EXAMINED_HISTORY)}, so forewarm has nothing to forecast from.`,
      `Check the queue's name, region and account, or ${PREFIX}demand. A wrong name gives no error, only no data.`,
    );
  }
  const [severity, pattern, wanted] =
    known < DAILY_HISTORY
      ? (["warning", "daily", DAILY_HISTORY] as const)
      : (["info", "weekly", WEEKLY_PATTERN] as const);
  return problem(
    severity,
    `Only ${formatDuration(known)} of demand is recorded, so forewarm cannot yet be sure of a ${pattern} peak.`,
    `Let it collect ${formatDuration(wanted)}. Until then, cover a known peak with forewarm override.`,
  );
}

export function expiredFloor(object: KubernetesObject, now: Instant): Problem[] {
  const state = readableState(object);
  if (!hasExpired(state, now) || !(replicasAboveBase(object) > 0 || state?.forcedActivation)) return [];
  const message = `The floor of ${state?.floor} that forewarm raised expired at ${state?.expiresAt}, and is still in force. Nothing renews or restores it, so idle replicas are paid for.`;
  const fix = "Run forewarm release. Then find out why forewarm, and the CronJob that restores floors, have stopped.";
  return [{ code: "expired-floor", message, fix }];
}

/** KEDA renews its Lease every 2 seconds. The rest allows for a restart, and for this machine's clock. */
const STALE_LEASE: Seconds = 2 * MINUTE;

/** Takes the Deployments and the Leases of KEDA's operator, each undefined if it cannot be listed. */
export function missingOperator(
  checked: readonly KubernetesObject[],
  deployments: readonly object[] | undefined,
  leases: readonly object[] | undefined,
  now: Instant,
): Problem[] {
  const scaled = checked.filter(({ apiVersion }) => apiVersion.startsWith("keda.sh/"));
  const signs = [
    ...(deployments ?? []).map((each) => Number(getField(each, "status", "readyReplicas")) > 0),
    ...(leases ?? []).map((each) => String(getField(each, "spec", "renewTime") ?? "") > isoTime(now - STALE_LEASE)),
  ];
  // The operator may run where the doctor cannot see it. A status on any object shows that it has run at some time.
  const isUnsure = signs.length === 0 && scaled.some(({ status }) => getField(status, "conditions"));
  if (scaled.length === 0 || signs.includes(true) || (isUnsure && !(deployments && leases))) return [];
  const cause = signs.length > 0 ? "has no ready pod and holds no Lease" : "was not found";
  const message = `KEDA's operator ${cause}${isUnsure || signs.length > 0 ? "" : ", and has written no status"}. While it is not running, nothing scales and a raised floor starts no pod.`;
  const fix = "Install KEDA, or find out why it is down: kubectl get pods --all-namespaces -l app=keda-operator.";
  return [{ code: "keda-not-running", severity: isUnsure ? "warning" : "error", message, fix }];
}
