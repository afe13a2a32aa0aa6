import type * as z from "zod";
import * as shapes from "../../api-client/schemas.ts";
import { EVERYTHING, parseNamespaceScope } from "../../floor/override.ts";
import { dropEnded, readOutlook, requireStatus, viewOverride } from "../../overrides/outlook.ts";
import { cancelOverride, createOverride, type Outcome, type OverridePorts } from "../../overrides/overrides.ts";
import { listOverrides, readOverrides } from "../../overrides/store.ts";
import type { Paging } from "../../platform/items.ts";
import { invalid } from "../../platform/refusal.ts";
import { findTotalledTo, readDays } from "../../savings/day-store.ts";
import { recordReply, savingsListReply, savingsReply } from "../../savings/record-reply.ts";
import { readRecord } from "../../savings/record-store.ts";
import { isRecorded, listRecorded } from "../../savings/recorded-targets.ts";
import { summarizeSavings } from "../../savings/summary.ts";
import { alignDown, DAY, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { RECORD_SPAN, SAVINGS_SPAN } from "../../status/status.ts";
import { listDecisions, listStatuses } from "../../status/store.ts";
import { splitId } from "../../target/target-id.ts";
import { type Call, identify, parseBody, parsePaging, parseTime } from "./request.ts";

/** What the API does for one method. Several paths may share an operation. */
export interface Operation<Reply extends z.ZodType = z.ZodType> {
  /** Every GET only reads, so IAM can grant reading by the method. */
  method: "GET" | "POST" | "DELETE";
  /** Whether it takes `limit` and `cursor`. */
  paged?: true;
  /** The times that it takes in its query. */
  times?: readonly ("from" | "to")[];
  body?: z.ZodType;
  reply: Reply;
  /** The handler adds `now`. */
  answer: (ports: OverridePorts, call: Call) => Promise<Omit<z.output<Reply>, "now">>;
}

type Query = Pick<Operation, "paged" | "times">;

function get<Reply extends z.ZodType>(reply: Reply, query: Query, answer: Operation<Reply>["answer"]): Operation {
  return { method: "GET", ...query, reply, answer };
}

const PAGED: Query = { paged: true };
const RANGE: Query = { times: ["from", "to"] };

/** A list covers the namespace in the path, or else the whole fleet. A cursor from another namespace is refused. */
function parseListing(call: Call): [namespace: string | undefined, paging: Paging] {
  const { namespace } = call.path;
  const findOwner = (after: string): string | undefined => parseNamespaceScope(after) ?? splitId(after)?.namespace;
  if (namespace !== undefined) return [namespace, parsePaging(call, (after) => findOwner(after) === namespace)];
  return [undefined, parsePaging(call, (after) => after === EVERYTHING || findOwner(after) !== undefined)];
}

const toCursor = (after: string | undefined): string | undefined => after && Buffer.from(after).toString("base64url");

export const listTargets = get(shapes.targetsReply, PAGED, async ({ table }, call) => {
  const { entries, next } = await listStatuses(table, ...parseListing(call));
  return { targets: entries, next: toCursor(next) };
});

export const getTarget = get(shapes.targetReply, {}, async ({ table }, call) => {
  return { target: await requireStatus(table, call.scope) };
});

export const getPlan = get(shapes.planReply, {}, ({ table }, call) => readOutlook(table, call.scope, call.now));

export const getDecisions = get(shapes.decisionsReply, { ...PAGED, times: ["to"] }, async ({ table }, call) => {
  const id = call.scope;
  const paging = parsePaging(call, (after) => /^[\d.]{1,20}$/.test(after));
  // A wrong clock can date a decision in the future. It is left out, or it would show as the latest until then.
  const { entries, next } = await listDecisions(table, id, paging, parseTime(call, "to") ?? call.now + MINUTE);
  // The history of a target that has left is still worth reading.
  if (entries.length === 0) await requireStatus(table, id);
  return { decisions: entries, next: toCursor(next) };
});

function parseRange(call: Call, longest: Seconds, end = call.now): TimeRange {
  const to = Math.min(end, parseTime(call, "to") ?? end);
  const from = parseTime(call, "from") ?? to - DAY;
  if (from >= to) throw invalid("from", "must be in the past, and before to");
  if (to - from > longest) throw invalid("from", `must be at most ${longest / DAY} days before to`);
  return { from, to };
}

export const getRecord = get(recordReply, RANGE, async ({ table }, call) => {
  const id = call.scope;
  const found = await readRecord(table, id, parseRange(call, RECORD_SPAN));
  // The record of a target that has left is still worth reading.
  if (found.setups.length === 0 && !(await isRecorded(table, id))) await requireStatus(table, id);
  return { ...found, step: MINUTE };
});

/** With no times, it is the last whole day. */
const parseDays = (call: Call): TimeRange =>
  parseRange(call, SAVINGS_SPAN, (call.query.from ?? call.query.to) ? call.now : alignDown(call.now, DAY));

export const listSavings = get(savingsListReply, { ...PAGED, ...RANGE }, async ({ table }, call) => {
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
});

export const getSavings = get(savingsReply, RANGE, async ({ table }, call) => {
  const [target, range] = [call.scope, parseDays(call)];
  const totalledTo = await findTotalledTo(table, target);
  if (totalledTo === undefined && !(await isRecorded(table, target))) await requireStatus(table, target);
  // A day that was totalled since is left out, or a client would count it again from the record.
  const days = await readDays(table, target, { ...range, to: Math.min(range.to, totalledTo ?? range.from) });
  return { target, savings: summarizeSavings(days, range), totalledTo, days };
});

export const listAllOverrides = get(shapes.overridesReply, PAGED, async ({ table }, call) => {
  const { entries, next } = await listOverrides(table, ...parseListing(call));
  return {
    overrides: dropEnded(entries, call.now).map((entry) => viewOverride(entry, call.now)),
    next: toCursor(next),
  };
});

export const getOverrides = get(shapes.overridesReply, {}, async ({ table }, call) => {
  const scope = call.scope;
  const found = dropEnded(await readOverrides(table, scope), call.now);
  if (scope !== EVERYTHING && !found.some((entry) => entry.target === scope)) await requireStatus(table, scope);
  return { overrides: found.map((entry) => viewOverride(entry, call.now)) };
});

function viewChange({ entry, ...outcome }: Outcome, { scope, now }: Call): Omit<shapes.Change, "now"> {
  const view = viewOverride({ ...entry.override, target: scope }, now);
  return { ...outcome, override: entry.cancelledAt === undefined ? view : { ...view, state: "cancelled" } };
}

/** `body` allows the kinds of override that the path's scope can have. */
export const create = (body: z.ZodType<shapes.OverrideRequest>): Operation => ({
  method: "POST",
  body,
  reply: shapes.changeReply,
  answer: async (ports, call) => {
    const request = parseBody(call, body);
    return viewChange(await createOverride(ports, { ...call, request, ...identify(call, request) }), call);
  },
});

export const cancel: Operation = {
  method: "DELETE",
  reply: shapes.changeReply,
  answer: async (ports, call) => viewChange(await cancelOverride(ports, { ...call, id: call.path.id ?? "" }), call),
};
