import type * as z from "zod";
import type * as shapes from "../../api-client/schemas.ts";
import { EVERYTHING, expiryOf } from "../../floor/override.ts";
import {
  overrideState,
  overridesBearingOn,
  readOutlook,
  requireStatus,
  type ScopedOverride,
} from "../../overrides/outlook.ts";
import {
  cancelOverride,
  createOverride,
  type Outcome,
  type OverridePorts,
  type OverrideRequest,
} from "../../overrides/overrides.ts";
import { listOverrides, type Scope } from "../../overrides/store.ts";
import type { Paging } from "../../platform/items.ts";
import { type Instant, MINUTE } from "../../series/time.ts";
import { listDecisions, listStatuses } from "../../status/store.ts";
import { splitId } from "../../target/target-id.ts";
import {
  bodyOf,
  type Call,
  cursorOf,
  identityOf,
  namespaceOf,
  overrideIdOf,
  pagingOf,
  targetOf,
  timeIn,
} from "./request.ts";

export type ApiPorts = OverridePorts;

/** The handler adds `now`. */
export type Answer<Schema extends z.ZodType> = Promise<Omit<z.output<Schema>, "now">>;

function viewOf({ scope, override }: ScopedOverride, now: Instant): shapes.OverrideView {
  // Version 0.1.0 stored starts so early that they have no ISO form.
  return { ...override, from: Math.max(0, override.from), target: scope, state: overrideState(override, now) };
}

/** The scope of a route that has a target in its path, or else that of the switch. */
const scopeOf = (call: Call): Scope => (call.path.namespace === undefined ? EVERYTHING : targetOf(call));

/** For a list of the whole fleet, or of the namespace in the path. Its cursor cannot lead out of that namespace. */
function listingOf(call: Call): [namespace: string | undefined, paging: Paging] {
  if (call.path.namespace === undefined) {
    return [undefined, pagingOf(call, (after) => after === EVERYTHING || splitId(after) !== undefined)];
  }
  const namespace = namespaceOf(call);
  return [namespace, pagingOf(call, (after) => splitId(after)?.namespace === namespace)];
}

export async function targets({ table }: ApiPorts, call: Call): Answer<typeof shapes.targetsReply> {
  const { entries, next } = await listStatuses(table, ...listingOf(call));
  return { targets: entries, next: cursorOf(next) };
}

export async function target({ table }: ApiPorts, call: Call): Answer<typeof shapes.targetReply> {
  return { target: await requireStatus(table, targetOf(call)) };
}

export function plan({ table }: ApiPorts, call: Call): Answer<typeof shapes.planReply> {
  return readOutlook(table, targetOf(call), call.now);
}

export async function decisions({ table }: ApiPorts, call: Call): Answer<typeof shapes.decisionsReply> {
  const id = targetOf(call);
  const paging = pagingOf(call, (after) => /^[\d.]{1,20}$/.test(after));
  // A decision that a wrong clock dated far ahead must not stand as the latest until then.
  const { entries, next } = await listDecisions(table, id, paging, timeIn(call, "to") ?? call.now + MINUTE);
  // The history of a target that has left is still worth reading.
  if (entries.length === 0) await requireStatus(table, id);
  return { decisions: entries, next: cursorOf(next) };
}

export async function allOverrides({ table }: ApiPorts, call: Call): Answer<typeof shapes.overridesReply> {
  const { entries, next } = await listOverrides(table, ...listingOf(call));
  const standing = entries.filter(({ override }) => call.now < expiryOf(override));
  return { overrides: standing.map((entry) => viewOf(entry, call.now)), next: cursorOf(next) };
}

export async function overrides({ table }: ApiPorts, call: Call): Answer<typeof shapes.overridesReply> {
  const scope = scopeOf(call);
  const found = await overridesBearingOn(table, scope, call.now);
  if (scope !== EVERYTHING && !found.some((entry) => entry.scope === scope)) await requireStatus(table, scope);
  return { overrides: found.map((entry) => viewOf(entry, call.now)) };
}

async function changeOf(call: Call, change: Promise<Outcome>): Answer<typeof shapes.changeReply> {
  const { entry, ...outcome } = await change;
  const view = viewOf({ scope: scopeOf(call), override: entry.override }, call.now);
  return { ...outcome, override: entry.cancelledAt === undefined ? view : { ...view, state: "cancelled" } };
}

export function create(
  ports: ApiPorts,
  call: Call,
  schema: z.ZodType<OverrideRequest>,
): Answer<typeof shapes.changeReply> {
  const scope = scopeOf(call);
  const request = bodyOf(call, schema);
  const creation = {
    scope,
    request,
    caller: call.caller,
    requestId: call.requestId,
    ...identityOf(call, scope, request),
  };
  return changeOf(call, createOverride(ports, creation));
}

export function cancel(ports: ApiPorts, call: Call): Answer<typeof shapes.changeReply> {
  return changeOf(
    call,
    cancelOverride(ports, {
      scope: scopeOf(call),
      id: overrideIdOf(call),
      caller: call.caller,
      requestId: call.requestId,
    }),
  );
}
