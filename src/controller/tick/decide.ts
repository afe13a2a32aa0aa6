import type { SpillLink } from "../../capacity/overflow-links.ts";
import type { Shortfall } from "../../capacity/shortfall.ts";
import type { Decision, FloorStep } from "../../floor/decision.ts";
import { describeDecision } from "../../floor/describe.ts";
import { policyFor } from "../../floor/fit/model.ts";
import { countBusyReplicas, tallyIdleSpending, withIdle } from "../../floor/idle-budget.ts";
import { explainOverride, type Override, occurrencesAt, suspensionAt } from "../../floor/override.ts";
import type { Plan } from "../../floor/plan/plan.ts";
import { type LiveConstraints, readFloorLimits, resolve, toDesired } from "../../floor/resolve.ts";
import type { Instant } from "../../series/time.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { liveFloor } from "../../target/minimum.ts";
import { type Floor, hasExpired, trustedExpiry } from "../../target/patch.ts";
import { readObjectPause } from "../../target/read-target.ts";
import { computeLeadTime } from "../../target/settings.ts";
import { readableState } from "../../target/state.ts";
import type { Minimum } from "../../target/target.ts";
import { type OverflowSource, withSpill } from "../capacity/overflow.ts";
import type { ControllerState, ForecastState } from "../state-store.ts";
import { manualRaiseOn } from "./base.ts";
import { decideDesired } from "./desired-replicas.ts";
import { type Facts, type Gathered, type Obstacle, toObstacle } from "./gather.ts";

/** What a floor was resolved from. */
export interface Basis extends Facts {
  /** What the forecast alone would do. */
  desired: Decision;
  saved: ForecastState & Pick<ControllerState, "idle" | "manual">;
  /** The forecast's plan, if the floor follows it. */
  plan: Plan | undefined;
  overrides: readonly Override[];
  constraints: LiveConstraints;
  /** The replicas that have work. */
  busy: number;
  /** The targets that spill to this one. */
  overflowSources: readonly OverflowSource[];
  overflowWarning: string | undefined;
  /** The first period ahead in which its pool cannot give it its planned floor. */
  poolShortfall?: (Shortfall & { pool: string }) | undefined;
}

export interface Decided {
  object: TargetObject;
  decision: Decision;
  /** What to do to the object: set a floor, restore the base, or nothing. */
  action: Floor | "release" | undefined;
  /** What the last tick saved. Undefined when it could not be read, and so must not be overwritten. */
  saved: ControllerState | undefined;
  /** Undefined when the target could not be decided. */
  basis: Basis | undefined;
}

export function isRaise({ object, action }: Decided): boolean {
  return typeof action === "object" && (action.replicas > liveFloor(object) || action.activate);
}

/** The decision to leave an object's minimum as it is. */
export function asItIs(object: TargetObject, why: Obstacle, at: Instant): Decision {
  return { at, floor: liveFloor(object), wanted: 0, ...why };
}

/** When the raised floor on the object expires, if it is forewarm's. */
function findExpiry({ live, state }: Minimum, now: Instant): Instant | undefined {
  return state?.floor === live ? trustedExpiry(state, now) : undefined;
}

function actionOn(decision: Decision, { target, settings }: Basis, isHeld: boolean): Decided["action"] {
  const { at, floor, wanted, steps = [] } = decision;
  const { annotations, minimum, pause } = target;
  const took = (cause: FloorStep["cause"]): boolean => steps.some((step) => step.cause === cause);
  if (took("suspension")) {
    // A suspension leaves the floor where it is. During a hold, the floor is renewed so that it does not expire.
    const { live, state } = minimum;
    const renews =
      isHeld && annotations.mode === "active" && !pause.lowering && state?.floor === live && state.expiresAt;
    // If the maximum has been lowered below the floor, the API server refuses every patch.
    return renews && floor <= settings.scaling.maxReplicas
      ? { replicas: floor, activate: state.forcedActivation === true }
      : undefined;
  }
  if (took("kept")) return undefined;
  // Observe mode writes only to release a floor that was raised while the target was active.
  if (annotations.mode === "observe") return minimum.state && !pause.lowering ? "release" : undefined;
  // If the pause only blocks scale-out, a raised floor that has not expired is still renewed.
  if (took("pause") && (pause.lowering || (findExpiry(minimum, at) ?? at) <= at)) return undefined;
  const idles = settings.scaling.idleReplicas !== undefined;
  const mayActivate = !pause.raising || minimum.state?.forcedActivation === true;
  return { replicas: floor, activate: idles && mayActivate && Math.min(wanted, floor) > 0 };
}

/** Resolves the desired replicas to a floor and an action. A pool calls it again for each member that it limits. */
export function decideFrom({ object, saved }: Pick<Decided, "object" | "saved">, basis: Basis): Decided {
  const { desired, settings, overrides, constraints } = basis;
  const acting = occurrencesAt(overrides, desired.at, computeLeadTime(settings));
  const all = { ...constraints, limits: readFloorLimits(settings), live: liveFloor(object), acting };
  const resolution = resolve(toDesired(desired, settings), all, desired.at);
  const decision = describeDecision(desired, resolution, constraints, settings);
  const isHeld = acting.some(({ override }) => override.kind === "hold");
  const idle = basis.saved.idle && withIdle(basis.saved.idle, resolution);
  const action = actionOn(decision, basis, isHeld);
  return { object, saved, basis: { ...basis, saved: { ...basis.saved, idle } }, decision, action };
}

/** Nothing renews the floor of a target that cannot be decided, so it returns to the base when it expires. */
function undecided({ object, at, stored }: Gathered, obstacle: Obstacle): Decided {
  const suspension = stored && suspensionAt(stored.overrides, at);
  const why = suspension
    ? { reason: "suspended" as const, message: explainOverride(suspension, "UTC"), overrideId: suspension.id }
    : obstacle;
  const due = obstacle.reason === "opted-out" || hasExpired(readableState(object), at);
  const action = stored && !suspension && due && !readObjectPause(object).lowering ? "release" : undefined;
  return { object, decision: asItIs(object, why, at), action, saved: stored?.saved, basis: undefined };
}

/** A target's overflow link, with its sources already decided. */
type Spill = Omit<SpillLink, "overflowSources"> & { overflowSources: readonly OverflowSource[] };

function buildBasis(
  facts: Facts,
  saved: ControllerState,
  overrides: readonly Override[],
  { overflowSources, warning }: Spill,
  now: Instant,
): Basis {
  const { target, settings, seen, fit } = facts;
  const { annotations, minimum, pause } = target;
  const { desired: own, saved: forecastState } = decideDesired(facts, saved, now);
  const load = {
    desired: own,
    busy: countBusyReplicas({ ...seen, usual: toDesired(own, settings).usual, settings, now }),
  };
  const { desired, busy } = withSpill(facts, load, overflowSources, now);
  const { spending, tally } = tallyIdleSpending(saved.idle, {
    settings,
    usual: policyFor(fit.fit?.model, settings).usualIdleHours,
    busy,
    now,
  });
  const raise = manualRaiseOn(target, saved, now);
  // The maximum may have been lowered since.
  const manual = raise && { ...raise, floor: Math.min(raise.floor, settings.scaling.maxReplicas) };
  const keptUntil = forecastState.memory || annotations.mode === "observe" ? undefined : findExpiry(minimum, now);
  return {
    ...facts,
    desired,
    plan: desired.reason === "spill-over" ? undefined : fit.fit?.plan,
    busy,
    overflowSources,
    overflowWarning: warning,
    overrides,
    constraints: { pause, idle: spending, manual, keptUntil },
    saved: { ...forecastState, idle: tally, manual: raise },
  };
}

/** Decides what to do with one object, with no I/O. Never throws: an error becomes a decision to leave it as it is. */
export function decideFloor(gathered: Gathered, spill: Spill): Decided {
  const { object, at, stored, found } = gathered;
  if ("reason" in found) return undecided(gathered, found);
  if (spill.refusal) return undecided(gathered, { reason: "set-aside", message: spill.refusal });
  try {
    if (!stored) throw new Error("Its controller state could not be read");
    return decideFrom({ object, saved: stored.saved }, buildBasis(found, stored.saved, stored.overrides, spill, at));
  } catch (error) {
    return undecided(gathered, toObstacle(error));
  }
}
