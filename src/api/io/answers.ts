import type * as z from "zod";
import * as shapes from "../../api-client/schemas.ts";
import { EVERYTHING, findExpiry, parseNamespaceScope } from "../../floor/override.ts";
import { readOutlook, readOverridesAffecting, requireStatus, viewOverride } from "../../overrides/outlook.ts";
import { cancelOverride, createOverride, type Outcome, type OverridePorts } from "../../overrides/overrides.ts";
import { listOverrides, type Scope } from "../../overrides/store.ts";
import type { Paging } from "../../platform/items.ts";
import { invalid } from "../../platform/refusal.ts";
import { findTotalledTo, readDays } from "../../savings/day-store.ts";
import type { recordReply, savingsListReply, savingsReply } from "../../savings/record-reply.ts";
import { readRecord } from "../../savings/record-store.ts";
import { isRecorded, listRecorded } from "../../savings/recorded-targets.ts";
import { summarizeSavings } from "../../savings/summary.ts";
import { alignDown, DAY, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { RECORD_SPAN, SAVINGS_SPAN } from "../../status/status.ts";
import { listDecisions, listStatuses } from "../../status/store.ts";
import { splitId } from "../../target/target-id.ts";
import { type Call, identify, parseBody, parsePaging, parseTime } from "./request.ts";

/** The handler adds `now`. */
type Answer<Schema extends z.ZodType> = Promise<Omit<z.output<Schema>, "now">>;

/** A list covers the namespace in the path, or else the whole fleet. A cursor from another namespace is refused. */
function parseListing(call: Call): [namespace: string | undefined, paging: Paging] {
  const { namespace } = call.path;
  const findOwner = (after: string): string | undefined => parseNamespaceScope(after) ?? splitId(after)?.namespace;
  if (namespace !== undefined) return [namespace, parsePaging(call, (after) => findOwner(after) === namespace)];
  return [undefined, parsePaging(call, (after) => after === EVERYTHING || findOwner(after) !== undefined)];
}

const toCursor = (after: string | undefined): string | undefined => after && Buffer.from(after).toString("base64url");

export async function targets({ table }: OverridePorts, call: Call): Answer<typeof shapes.targetsReply> {
  const { entries, next } = await listStatuses(table, ...parseListing(call));
  return { targets: entries, next: toCursor(next) };
}

export async function target({ table }: OverridePorts, call: Call): Answer<typeof shapes.targetReply> {
  return { target: await requireStatus(table, call.scope) };
}

export function plan({ table }: OverridePorts, call: Call): Answer<typeof shapes.planReply> {
  return readOutlook(table, call.scope, call.now);
}

export async function decisions({ table }: OverridePorts, call: Call): Answer<typeof shapes.decisionsReply> {
  const id = call.scope;
  const paging = parsePaging(call, (after) => /^[\d.]{1,20}$/.test(after));
  // A wrong clock can date a decision in the future. It is left out, or it would show as the latest until then.
  const { entries, next } = await listDecisions(table, id, paging, parseTime(call, "to") ?? call.now + MINUTE);
  // The history of a target that has left is still worth reading.
  if (entries.length === 0) await requireStatus(table, id);
  return { decisions: entries, next: toCursor(next) };
}

function parseRange(call: Call, longest: Seconds, end = call.now): TimeRange {
  const to = Math.min(end, parseTime(call, "to") ?? end);
  const from = parseTime(call, "from") ?? to - DAY;
  if (from >= to) throw invalid("from", "must be in the past, and before to");
  if (to - from > longest) throw invalid("from", `must be at most ${longest / DAY} days before to`);
  return { from, to };
}

export async function record({ table }: OverridePorts, call: Call): Answer<typeof recordReply> {
  const id = call.scope;
  const found = await readRecord(table, id, parseRange(call, RECORD_SPAN));
  // The record of a target that has left is still worth reading.
  if (found.setups.length === 0 && !(await isRecorded(table, id))) await requireStatus(table, id);
  return { ...found, step: MINUTE };
}

/** With no times, it is the last whole day. */
const parseDays = (call: Call): TimeRange =>
  parseRange(call, SAVINGS_SPAN, (call.query.from ?? call.query.to) ? call.now : alignDown(call.now, DAY));

export async function allSavings({ table }: OverridePorts, call: Call): Answer<typeof savingsListReply> {
  const range = parseDays(call);
  const { entries, next } = await listRecorded(table, ...parseListing(call));
  const targets = entries
    .filter(({ to }) => to > range.from)
    .map(async ({ target, pool }) => ({
      target,
      pool,
      savings: summarizeSavings(await readDays(table, target, range), range),
    }));
  return { targets: await Promise.all(targets), next: toCursor(next) };
}

export async function savings({ table }: OverridePorts, call: Call): Answer<typeof savingsReply> {
  const [target, range] = [call.scope, parseDays(call)];
  const totalledTo = await findTotalledTo(table, target);
  if (totalledTo === undefined && !(await isRecorded(table, target))) await requireStatus(table, target);
  // A day that was totalled since is left out, or a client would count it again from the record.
  const days = await readDays(table, target, { ...range, to: Math.min(range.to, totalledTo ?? range.from) });
  return { target, savings: summarizeSavings(days, range), totalledTo, days };
}

export async function allOverrides({ table }: OverridePorts, call: Call): Answer<typeof shapes.overridesReply> {
  const { entries, next } = await listOverrides(table, ...parseListing(call));
  const standing = entries.filter(({ override }) => call.now < findExpiry(override));
  return { overrides: standing.map((entry) => viewOverride(entry, call.now)), next: toCursor(next) };
}

export async function overrides({ table }: OverridePorts, call: Call): Answer<typeof shapes.overridesReply> {
  const scope = call.scope;
  const found = await readOverridesAffecting(table, scope, call.now);
  if (scope !== EVERYTHING && !found.some((entry) => entry.scope === scope)) await requireStatus(table, scope);
  return { overrides: found.map((entry) => viewOverride(entry, call.now)) };
}

function viewChange(
  { entry, ...outcome }: Outcome,
  scope: Scope,
  now: Instant,
): Awaited<Answer<typeof shapes.changeReply>> {
  const view = viewOverride({ scope, override: entry.override }, now);
  return { ...outcome, override: entry.cancelledAt === undefined ? view : { ...view, state: "cancelled" } };
}

export async function create(ports: OverridePorts, call: Call): Answer<typeof shapes.changeReply> {
  const { scope, caller, requestId, now } = call;
  const wide = scope === EVERYTHING ? shapes.suspensionRequestSchema : shapes.namespaceRequestSchema;
  const request = parseBody<shapes.OverrideRequest>(call, splitId(scope) ? shapes.overrideRequestSchema : wide);
  const creation = { scope, request, caller, requestId, ...identify(call, scope, request) };
  return viewChange(await createOverride(ports, creation), scope, now);
}

export async function cancel(ports: OverridePorts, call: Call): Answer<typeof shapes.changeReply> {
  const { scope, path, caller, requestId, now } = call;
  return viewChange(await cancelOverride(ports, { scope, id: path.id ?? "", caller, requestId }), scope, now);
}
