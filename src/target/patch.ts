import { fromIsoTime, type Instant, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import { InvalidTarget } from "./annotations.ts";
import { describeRefusal, type TargetObject } from "./kinds/kind.ts";
import { findKind } from "./kinds/registry.ts";
import { readMinimum } from "./minimum.ts";
import { STATE_ANNOTATION } from "./state.ts";
import type { Minimum, State } from "./target.ts";

/** How long a raised floor outlives a dead service. It is renewed halfway, so 15 missed ticks do no harm. */
export const FLOOR_LIFETIME: Seconds = 30 * MINUTE;
/** The name under which the API server records forewarm's writes. */
export const FIELD_MANAGER = "forewarm";
/** The most that two machines' clocks are expected to differ by. */
const CLOCK_SKEW: Seconds = 5 * MINUTE;

interface Fields {
  [name: string]: Fields | string | number | null;
}

/** A JSON merge patch, in which null removes a field. The resourceVersion makes it conditional. */
export interface Patch {
  metadata: { resourceVersion: string | undefined; annotations: Record<string, string | null> };
  spec?: Fields;
}

export interface Floor {
  replicas: number;
  /** Hold KEDA's force-activation annotation, without which an idle target ignores its minimum. */
  activate: boolean;
}

function nested([name = "", ...rest]: readonly string[], value: number | null): Fields {
  return { [name]: rest.length > 0 ? nested(rest, value) : value };
}

/** The smallest patch that leaves `minimum` and `state` on the object. Undefined when they are there already. */
function patchTo(
  object: TargetObject,
  now: Minimum,
  minimum: number | null,
  state: State | undefined,
): Patch | undefined {
  const wanted: Record<string, string | undefined> = { [STATE_ANNOTATION]: state && JSON.stringify(state) };
  const { activation, minimum: field } = findKind(object);
  if (activation && state?.forcedActivation) wanted[activation] = "true";
  else if (activation && now.state?.forcedActivation) wanted[activation] = undefined;

  const changed = Object.entries(wanted).filter(([name, text]) => object.metadata.annotations?.[name] !== text);
  if (changed.length === 0 && minimum === now.live) return undefined;
  const refusal = minimum === now.live ? undefined : findKind(object).refusal?.(object);
  if (refusal?.barsRelease) throw new InvalidTarget(describeRefusal(refusal));
  const annotations = Object.fromEntries(changed.map(([name, text]) => [name, text ?? null]));
  return {
    metadata: { resourceVersion: object.metadata.resourceVersion, annotations },
    ...(minimum !== now.live && { spec: nested(field.path, minimum) }),
  };
}

/**
 * Undefined when there is none, or it lies further ahead than forewarm ever writes: the clock has been set back since,
 * or someone else wrote it.
 */
export function trustedExpiry(state: State | undefined, now: Instant): Instant | undefined {
  const expiresAt = state?.expiresAt === undefined ? undefined : fromIsoTime(state.expiresAt);
  return expiresAt !== undefined && expiresAt <= now + FLOOR_LIFETIME + CLOCK_SKEW ? expiresAt : undefined;
}

function expiry(state: State | undefined, now: Instant): string {
  const current = trustedExpiry(state, now) ?? now;
  return isoTime(current - now > FLOOR_LIFETIME / 2 ? current : now + FLOOR_LIFETIME);
}

/** Sets the floor and records the base, in one write. Undefined when nothing would change. */
export function floorPatch(
  object: TargetObject,
  { replicas, activate }: Floor,
  now: Instant,
  writer?: string,
): Patch | undefined {
  // NaN would be sent as null, which deletes the field and succeeds.
  if (!Number.isSafeInteger(replicas)) throw new RangeError(`A floor must be a whole number, not ${replicas}`);
  const minimum = readMinimum(object);
  const { own, base, state } = minimum;
  const { activation, minimum: field } = findKind(object);
  const isOurSwitch = (name: string): boolean =>
    !(name in (object.metadata.annotations ?? {})) || !!state?.forcedActivation;
  const forced = activate && activation !== undefined && isOurSwitch(activation);
  if (replicas === (own ?? field.absent) && !forced) return patchTo(object, minimum, own, undefined);
  return patchTo(object, minimum, replicas, {
    version: 1,
    base: own,
    floor: replicas,
    ...((replicas > base || forced) && { expiresAt: expiry(state, now), writer }),
    ...(forced && { forcedActivation: true }),
  });
}

/**
 * Undoes all that forewarm did to the object. Undefined when it did nothing.
 * With `actuator: metric` the floor is in the service's store, which a patch cannot change. `withdraw` then writes a state
 * whose floor is the base, and the service drops its floor when it reads that state.
 */
export function releasePatch(object: TargetObject, withdraw = false): Patch | undefined {
  const minimum = readMinimum(object);
  const { live, own, declared, state } = minimum;
  const base = live === state?.floor && !isWithdrawal(state) ? (declared ?? own) : live;
  return patchTo(object, minimum, base, withdraw ? { version: 1, base, floor: base ?? 0 } : undefined);
}

/** An expiry that cannot be trusted counts as passed, so that a wrong clock cannot keep a floor raised. */
export function hasExpired(state: State | undefined, now: Instant): boolean {
  return state?.expiresAt !== undefined && (trustedExpiry(state, now) ?? now) <= now;
}

export function isWithdrawal(state: State | undefined): boolean {
  return state !== undefined && state.expiresAt === undefined && state.floor === (state.base ?? 0);
}

function merge(old: unknown, changes: Fields): Record<string, unknown> {
  const merged: Record<string, unknown> = { ...Object(old) };
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) delete merged[name];
    else merged[name] = typeof value === "object" ? merge(merged[name], value) : value;
  }
  return merged;
}

/** The object that the API server makes of a patch, but for its new resourceVersion. */
export function applyPatch(object: TargetObject, { metadata, spec }: Patch): TargetObject {
  const annotations = merge(object.metadata.annotations, metadata.annotations) as Record<string, string>;
  if (!spec) return { ...object, metadata: { ...object.metadata, annotations } };
  // An HPA has no generation.
  const generation = object.metadata.generation && object.metadata.generation + 1;
  return {
    ...object,
    metadata: { ...object.metadata, annotations, generation },
    spec: merge(object.spec, spec),
  };
}
