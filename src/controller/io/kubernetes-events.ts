import { createHash } from "node:crypto";
import PQueue from "p-queue";
import { hasStatus, type KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import { findKind } from "../../target/kinds/registry.ts";
import { splitId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import { printable } from "../../text/printable.ts";
import type { Ports, Publisher } from "../ports.ts";
import type { ServiceEvent } from "../report/events.ts";

const CONTROLLER = "forewarm.dev/forewarm";
/** The API server refuses a longer note. */
const MAX_NOTE_BYTES = 1024;
const EVENTS_AT_ONCE = 24;
/** No Event is begun later than this, so that a slow API server does not hold up a tick's report. */
const START_TIMEOUT: Seconds = 5;
/** How long a namespace that refuses Events is left alone. */
const ASK_AGAIN_AFTER: Seconds = 10 * MINUTE;

const ROUTINE: readonly string[] = ["FloorChanged", "OverrideChanged"];

/** The events that are written on an object. Weekly savings are left out, since nothing happened to it. */
type News = Exclude<ServiceEvent, { type: "WeeklySavings" }>;

function describeEvent(event: News): string {
  if (event.type === "OverrideChanged") {
    const { kind, id, action, by, reason } = event.detail;
    return `Override ${id} (${kind}) was ${action} by ${by}: ${reason}`;
  }
  if (event.type !== "FloorChanged") return event.detail.message;
  const { mode, from, to, reason, message } = event.detail;
  return `${mode === "observe" ? "Would move" : "Moved"} the floor from ${from} to ${to} (${reason}). ${message}`;
}

function clipped(text: string): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(MAX_NOTE_BYTES)).read);
}

/** Writes each event on its object, for `kubectl describe`. Floors do not depend on them, so it never rejects. */
export function kubernetesEvents(
  api: KubernetesApi,
  { cluster, clock, log }: Pick<Ports, "cluster" | "clock" | "log">,
  instance: string,
): Publisher["events"] {
  const queue = new PQueue({ concurrency: EVENTS_AT_ONCE });
  const refusedAt = new Map<string, number>();

  async function write(event: News, namespace: string): Promise<void> {
    // kubectl describe finds an object's Events by its uid.
    const object = await cluster.object(event.detail.target);
    if (!object) return;
    const { name: kind, apiVersion } = findKind(object);
    const { name, uid } = object.metadata;
    const note = (object.part ? `${object.part}: ` : "") + describeEvent(event);
    // An event that is sent again has the same name, and so appears once.
    const digest = createHash("sha256").update(JSON.stringify(event)).digest("hex").slice(0, 20);
    const body = {
      apiVersion: "events.k8s.io/v1",
      kind: "Event",
      metadata: { name: `forewarm.${digest}` },
      eventTime: event.detail.at.replace("Z", ".000000Z"),
      type: ROUTINE.includes(event.type) ? "Normal" : "Warning",
      reason: event.type,
      action: "Reconcile",
      note: clipped(printable(note)),
      regarding: { apiVersion, kind, namespace, name, uid },
      reportingController: CONTROLLER,
      reportingInstance: instance.slice(0, 128),
    };
    await api({ method: "POST", path: `/apis/events.k8s.io/v1/namespaces/${namespace}/events`, body });
  }

  return async (events) => {
    const startedAt = clock.now();
    let failure: unknown;
    const attempt = async (event: News): Promise<void> => {
      const namespace = splitId(event.detail.target)?.namespace;
      if (!namespace || Math.abs(startedAt - (refusedAt.get(namespace) ?? 0)) < ASK_AGAIN_AFTER) return;
      if (clock.now() > startedAt + START_TIMEOUT)
        failure ??= `the API server took more than ${START_TIMEOUT}s over them`;
      else {
        await write(event, namespace).catch((error) => {
          const isForbidden = hasStatus(error, 403);
          if (!hasStatus(error, 409) && !(isForbidden && refusedAt.has(namespace))) failure ??= error;
          if (isForbidden) refusedAt.set(namespace, startedAt);
        });
      }
    };
    await queue.addAll(events.filter((event) => event.type !== "WeeklySavings").map((event) => () => attempt(event)));
    if (failure)
      log.warn("Some Kubernetes Events were not written. Floors do not need them", { error: errorMessage(failure) });
  };
}
