import { applyMeasurements, measure, measurementsSchema, NO_MEASUREMENTS } from "../../src/calibrate/live/measure.ts";
import type { Ports } from "../../src/controller/ports.ts";
import type { QueueDepth } from "../../src/demand/demand.ts";
import { gaps } from "../../src/series/series.ts";
import { alignDown, fromIsoTime, MINUTE, type TimeRange } from "../../src/series/time.ts";
import type { DemandSource } from "../../src/target/metrics/source.ts";
import type { Pod } from "../../src/target/pod.ts";
import { readTarget } from "../../src/target/read-target.ts";
import { workloadSchema } from "../../src/target/workload.ts";

export const START = fromIsoTime("2026-03-02T00:00:00Z");
const METRIC_DELAY = 2 * MINUTE;
const QUEUE: DemandSource = { kind: "sqs", queues: [{ region: undefined, account: undefined, name: "jobs" }] };

let serial = 0;

/** A pod on a warm node that is not yet Ready, unless `fields` say otherwise. */
export function pod(createdAt: number, fields: Partial<Pod> = {}): Pod {
  const times = { createdAt, scheduledAt: createdAt, startedAt: undefined, readyAt: undefined };
  return { uid: `00000000-pod-${++serial}`, ...times, restarts: 0, terminating: false, ...fields };
}

/** Runs `measure` as the service does, with its result stored as JSON between ticks, and counts what it reads. */
export function measuring(
  annotations: Record<string, string> = {},
  source = QUEUE,
  demand: Partial<Ports["demand"]> = {},
) {
  const prefixed = Object.entries(annotations).map(([name, text]) => [`forewarm.dev/${name}`, text]);
  const target = readTarget({
    metadata: { namespace: "media", name: "worker", annotations: Object.fromEntries(prefixed) },
    spec: { scaleTargetRef: { name: "worker" }, triggers: [{ type: "cron" }] },
  });
  const idle = workloadSchema.parse({
    kind: "Deployment",
    metadata: { name: "worker" },
    spec: { selector: {}, template: { spec: { containers: [] } } },
  });
  const completed = new Map<number, number>();
  const reads = { pods: 0, completions: 0 };
  const failing = { pods: false, completions: false };
  let stored = JSON.stringify(NO_MEASUREMENTS);
  let largest = 0;
  let latest = START;

  async function completions(_: DemandSource, range: TimeRange) {
    reads.completions++;
    if (failing.completions) throw new Error("CloudWatch is down");
    const series = gaps(range, MINUTE);
    // A minute that is read too early has only half of its count.
    const share = (start: number) => (start + MINUTE + METRIC_DELAY <= latest ? 1 : 0.5);
    const rateFrom = (start: number) => ((completed.get(start) ?? 0) * share(start)) / MINUTE;
    return { ...series, values: series.values.map((_, index) => rateFrom(range.from + index * MINUTE)) };
  }

  return {
    target,
    source,
    reads,
    failing,
    measurements: () => measurementsSchema.parse(JSON.parse(stored)),
    settings: (now = latest) => applyMeasurements(target, JSON.parse(stored), undefined, now).settings,
    largestStored: () => largest,
    complete(at: number, count: number) {
      const minute = alignDown(at, MINUTE);
      completed.set(minute, (completed.get(minute) ?? 0) + count);
    },
    /** A pod whose `readyAt` is still to come is shown as not Ready. */
    async tick(now: number, planned: Pod[], queue?: Omit<QueueDepth, "delayed">) {
      latest = now;
      const pods = planned.map((each) => ((each.readyAt ?? 0) > now ? { ...each, readyAt: undefined } : each));
      const status = { replicas: pods.length, readyReplicas: pods.filter(({ readyAt }) => readyAt).length };
      const resourceVersion = pods.reduce((sum, { createdAt, readyAt = 0 }) => (sum + createdAt + readyAt) % 1e9, 0);
      const workload = { ...idle, metadata: { ...idle.metadata, resourceVersion: String(resourceVersion) }, status };
      const listPods = async () => {
        reads.pods++;
        if (failing.pods) throw new Error("Kubernetes is down");
        return pods;
      };
      const ports = { cluster: { pods: listPods }, demand: { completions, ...demand } } as unknown as Ports;
      const depth = queue && { ...queue, delayed: 0 };
      const previous = JSON.parse(stored);
      const result = await measure(ports, {
        target,
        workload,
        source,
        depth,
        previous,
        metricDelay: METRIC_DELAY,
        now,
      });
      stored = JSON.stringify(result.measurements);
      largest = Math.max(largest, stored.length);
      return result;
    },
  };
}
