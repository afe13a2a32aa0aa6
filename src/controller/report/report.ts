import type { Instant } from "../../series/time.ts";
import type { Status } from "../../status/status.ts";
import { deleteStatus, putStatus, recordDecision } from "../../status/store.ts";
import { idOf } from "../../target/kinds/registry.ts";
import type { TargetId } from "../../target/target-id.ts";
import { messageOf } from "../../text/failure.ts";
import type { Ports } from "../ports.ts";
import { putNotes } from "../state-store.ts";
import type { Written } from "../tick/write.ts";
import { fleetMetrics } from "./fleet-metrics.ts";
import { keepRecord } from "./record.ts";
import { type Summary, summarize } from "./summary.ts";

type ReportPorts = Pick<Ports, "table" | "publisher" | "clock" | "log">;

/** For each target. Past this, an outage of EventBridge loses the oldest events, and the notes stay small. */
const MAX_UNSENT = 20;

/** The floors are set by now, so a failure here is logged and stops nothing. False if any of `calls` failed. */
async function attempt({ log }: ReportPorts, what: string, calls: readonly Promise<void>[]): Promise<boolean> {
  const failures = (await Promise.allSettled(calls)).filter((result) => result.status === "rejected");
  if (failures[0]) log.error(`Could not ${what}`, { failures: failures.length, error: messageOf(failures[0].reason) });
  return failures.length === 0;
}

function logChange({ log }: ReportPorts, { status }: Summary): void {
  const { target, mode, floor, reason, message, state } = status;
  const level = state === "failing" ? "error" : state === "set-aside" ? "warn" : "info";
  log[level](message, { target, mode, floor, reason });
}

async function publishEventsThenNotes(ports: ReportPorts, summaries: readonly Summary[]): Promise<void> {
  const events = summaries.flatMap((summary) => summary.events);
  const sent = events.length === 0 || (await attempt(ports, "publish events", [ports.publisher.events(events)]));
  const puts = summaries.flatMap(({ status, notes, events }) =>
    notes
      ? [putNotes(ports.table, status.target, { ...notes, unsent: sent ? [] : events.slice(-MAX_UNSENT) }, status.at)]
      : [],
  );
  await attempt(ports, "store notes", puts);
}

export interface TickOutcome {
  results: readonly Written[];
  previous: ReadonlyMap<TargetId, Status>;
  /** Targets to forget. */
  departed: readonly TargetId[];
  /** Targets that the tick could not take. */
  unreached: number;
  startedAt: Instant;
  /** False for a tick of one target, which says nothing of the fleet. */
  whole: boolean;
}

/** Publishes and stores what a tick did. Gives the statuses, in order of name. */
export async function report(ports: ReportPorts, outcome: TickOutcome): Promise<Status[]> {
  const { table, publisher, clock } = ports;
  const { results, previous, departed, unreached, startedAt, whole } = outcome;
  const summaries = results.map((result) => summarize(result, previous.get(idOf(result.object))));
  const fleet = whole ? fleetMetrics(summaries, unreached, startedAt, clock.now()) : [];
  const changed = summaries.filter((summary) => summary.changed);
  for (const summary of changed) logChange(ports, summary);
  await Promise.all([
    publishEventsThenNotes(ports, summaries),
    attempt(ports, "publish metrics", [publisher.metrics([...fleet, ...summaries.flatMap(({ metrics }) => metrics)])]),
    attempt(ports, "store statuses", [
      ...summaries.map(({ status }) => putStatus(table, status)),
      ...changed.map(({ status }) => recordDecision(table, status)),
      ...departed.map((id) => deleteStatus(table, id)),
    ]),
  ]);
  // Last, so that in a throttled table these larger writes crowd out nothing that the next tick needs.
  const entries = summaries.map((summary) => keepRecord(table, summary));
  await attempt(ports, "keep the record", entries);
  return summaries.map(({ status }) => status).sort((a, b) => (a.target < b.target ? -1 : 1));
}
