import { addToRecord } from "../../savings/record-store.ts";
import type { Instant } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { deleteStatus, putStatus, recordDecision } from "../../status/store.ts";
import { PREFIX } from "../../target/annotations.ts";
import { identifyTarget } from "../../target/kinds/registry.ts";
import { restingMinimum } from "../../target/minimum.ts";
import { errorMessage } from "../../text/failure.ts";
import { readPoolName } from "../capacity/pool.ts";
import type { OperatorConfig, Ports } from "../ports.ts";
import { putControllerState } from "../state-store.ts";
import type { TargetList } from "../tick/order.ts";
import type { Written } from "../tick/write.ts";
import { summarize, type TargetReport } from "./summary.ts";
import { fleetMetrics, targetMetrics } from "./tick-metrics.ts";
import { measureUsage, type Usage } from "./usage.ts";

type ReportPorts = Pick<Ports, "table" | "publisher" | "clock" | "log">;

/** The most unsent events that a target keeps while EventBridge is down. Older ones are dropped. */
const MAX_UNSENT = 20;

/** The floors are set by now, so a failure here is logged and stops nothing. False if any of `calls` failed. */
async function attempt({ log }: ReportPorts, what: string, calls: readonly Promise<void>[]): Promise<boolean> {
  const failures = (await Promise.allSettled(calls)).filter((result) => result.status === "rejected");
  if (failures[0])
    log.error(`Could not ${what}`, { failures: failures.length, error: errorMessage(failures[0].reason) });
  return failures.length === 0;
}

function logChange({ log }: ReportPorts, { status }: TargetReport): void {
  const { target, mode, floor, reason, message, state } = status;
  const level = state === "failing" ? "error" : state === "set-aside" ? "warn" : "info";
  log[level](message, { target, mode, floor, reason });
}

async function publishThenSave(ports: ReportPorts, summaries: readonly TargetReport[]): Promise<void> {
  const events = summaries.flatMap((summary) => summary.events);
  const sent = events.length === 0 || (await attempt(ports, "publish events", [ports.publisher.events(events)]));
  const puts = summaries.flatMap(({ status, saved, events }) =>
    saved
      ? [
          putControllerState(
            ports.table,
            status.target,
            { ...saved, unsent: sent ? [] : events.slice(-MAX_UNSENT) },
            status.at,
          ),
        ]
      : [],
  );
  await attempt(ports, "store the controller state", puts);
}

/** Adds what a tick found and did to the target's record. A target that could not be decided leaves a gap. */
async function keepRecord(
  { table }: ReportPorts,
  { status, result: { basis, decision } }: TargetReport,
  { reservation, ...usage }: Usage = {},
): Promise<void> {
  if (!basis || !status.mode) return;
  const { target, settings, desired, seen } = basis;
  const isPaused = target.pause.raising || target.pause.lowering;
  const maySleep = decision.wanted === 0 && status.floor <= settings.base;
  const minimum = restingMinimum(target) === settings.base ? undefined : restingMinimum(target);
  await addToRecord(table, status.target, {
    at: status.at,
    demand: seen.recent,
    p50: desired.expected?.p50,
    p90: desired.expected?.p90,
    leadTime: status.leadTime,
    floor: maySleep ? (settings.scaling.idleReplicas ?? status.floor) : status.floor,
    replicas: seen.workload?.status.replicas,
    ready: status.readyReplicas,
    backlog: seen.queue?.waiting,
    ...usage,
    setup: { mode: isPaused ? "paused" : status.mode, price: target.annotations.price, minimum, reservation, settings },
  });
}

export interface TickOutcome
  extends Pick<TargetList, "previous" | "departed" | "unreached">,
    Pick<OperatorConfig, "reserved"> {
  results: readonly Written[];
  startedAt: Instant;
  /** False for a tick of only some targets, which publishes no totals. */
  whole: boolean;
}

/** Shows a reservation whose pool name is mistyped. Its GPUs would otherwise be counted as billed, unnoticed. */
function warnOfEmptyPools({ log }: ReportPorts, { results, reserved }: TickOutcome): void {
  const named = new Set(results.map(({ object }) => readPoolName(object)));
  for (const pool of reserved?.keys() ?? []) {
    if (!named.has(pool)) log.warn(`No target has ${PREFIX}pool: ${pool}, so its reservation is left out`);
  }
}

/** Publishes and stores what a tick did. Gives the statuses, in order of name. */
export async function report(ports: ReportPorts, outcome: TickOutcome): Promise<Status[]> {
  const { table, publisher, clock } = ports;
  const { results, previous, departed, unreached, startedAt, whole } = outcome;
  const summaries = results.map((result) => summarize(result, previous.get(identifyTarget(result.object))));
  const fleet = whole ? fleetMetrics(summaries, unreached, startedAt, clock.now()) : [];
  const changed = summaries.filter((summary) => summary.changed);
  for (const summary of changed) logChange(ports, summary);
  if (whole && unreached === 0) warnOfEmptyPools(ports, outcome);
  await Promise.all([
    publishThenSave(ports, summaries),
    attempt(ports, "publish metrics", [publisher.metrics([...fleet, ...summaries.flatMap(targetMetrics)])]),
    attempt(ports, "store statuses", [
      ...summaries.map(({ status }) => putStatus(table, status)),
      ...changed.map(({ status }) => recordDecision(table, status)),
      ...departed.map((id) => deleteStatus(table, id)),
    ]),
  ]);
  // The record goes last, so that a throttled table first takes the smaller writes that the next tick needs.
  const usage = measureUsage(results, outcome.reserved, whole);
  const entries = summaries.map((summary) => keepRecord(ports, summary, usage.get(summary.status.target)));
  await attempt(ports, "keep the record", entries);
  return summaries.map(({ status }) => status).sort((a, b) => (a.target < b.target ? -1 : 1));
}
