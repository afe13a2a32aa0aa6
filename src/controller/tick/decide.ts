import type { SpillLink } from "../../capacity/overflow-links.ts";
import type { Shortfall } from "../../capacity/shortfall.ts";
import type { Decision, Step } from "../../floor/decision.ts";
import { decisionOf } from "../../floor/describe.ts";
import { policyFor } from "../../floor/fit/model.ts";
import { busyReplicasOf, spendingOf, withIdle } from "../../floor/idle-budget.ts";
import { explainOverride, type Override, occurrencesAt, suspensionAt } from "../../floor/override.ts";
import type { Plan } from "../../floor/plan/plan.ts";
import { limitsOf, type Restraints, resolve, wishOf } from "../../floor/resolve.ts";
import type { Instant } from "../../series/time.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { liveFloor } from "../../target/minimum.ts";
import { type Floor, hasExpired, trustedExpiry } from "../../target/patch.ts";
import { pauseOf } from "../../target/read-target.ts";
import { leadTimeOf } from "../../target/settings.ts";
import { readableState } from "../../target/state.ts";
import type { Minimum } from "../../target/target.ts";
import { type Feeder, withSpill } from "../capacity/overflow.ts";
import type { ForecastNotes, Notes, RestraintNotes } from "../state-store.ts";
import { manualRaiseOn } from "./base.ts";
import { forecastWish } from "./desired-replicas.ts";
import { type Facts, type Gathered, type Obstacle, obstacleOf } from "./gather.ts";

/** What a floor was resolved from. */
export interface Basis extends Facts {
  /** What the forecast alone would do. */
  wish: Decision;
  notes: ForecastNotes & RestraintNotes;
  /** The forecast's plan, if the floor follows it. */
  plan: Plan | undefined;
  overrides: readonly Override[];
  restraints: Restraints;
  /** The replicas that have work. */
  busy: number;
  /** The targets that spill to this one. */
  feeders: readonly Feeder[];
  warnings: string[];
  /** The first stretch ahead in which its pool cannot give it its planned floor. */
  poolShortfall?: (Shortfall & { pool: string }) | undefined;
}

export interface Decided {
  object: TargetObject;
  decision: Decision;
  /** What to do to the object: set a floor, restore the base, or nothing. */
  action: Floor | "release" | undefined;
  /** As the last tick left them. Undefined when they could not be read, and so must not be overwritten. */
  notes: Notes | undefined;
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
function expiryOf({ live, state }: Minimum, now: Instant): Instant | undefined {
  return state?.floor === live ? trustedExpiry(state, now) : undefined;
}

function actionOn(decision: Decision, { target, settings }: Basis, isHeld: boolean): Decided["action"] {
  const { at, floor, wanted, steps = [] } = decision;
  const { annotations, minimum, pause } = target;
  const took = (cause: Step["cause"]): boolean => steps.some((step) => step.cause === cause);
  if (took("suspension")) {
    // A suspension leaves the floor where it is. Under a hold, that takes renewing it.
    const { live, state } = minimum;
    const renews =
      isHeld && annotations.mode === "active" && !pause.lowering && state?.floor === live && state.expiresAt;
    // Above a maximum that was lowered since, the API server takes no patch at all.
    return renews && floor <= settings.scaling.maxReplicas
      ? { replicas: floor, activate: state.forcedActivation === true }
      : undefined;
  }
  if (took("kept")) return undefined;
  // The one write of observe mode hands back a floor from before the switch to it.
  if (annotations.mode === "observe") return minimum.state && !pause.lowering ? "release" : undefined;
  // A floor that is only kept from rising is still wanted, and goes on to be renewed.
  if (took("pause") && (pause.lowering || (expiryOf(minimum, at) ?? at) <= at)) return undefined;
  const idles = settings.scaling.idleReplicas !== undefined;
  const mayActivate = !pause.raising || minimum.state?.forcedActivation === true;
  return { replicas: floor, activate: idles && mayActivate && Math.min(wanted, floor) > 0 };
}

/** Resolves a wish, and finds what to write. A pool does this again for those that it holds back. */
export function decideFrom({ object, notes }: Pick<Decided, "object" | "notes">, basis: Basis): Decided {
  const { wish, settings, overrides, restraints } = basis;
  const acting = occurrencesAt(overrides, wish.at, leadTimeOf(settings));
  const constraints = { ...restraints, limits: limitsOf(settings), live: liveFloor(object), acting };
  const resolution = resolve(wishOf(wish, settings), constraints, wish.at);
  const decision = decisionOf(wish, resolution, restraints, settings);
  const isHeld = acting.some(({ override }) => override.kind === "hold");
  const idle = basis.notes.idle && withIdle(basis.notes.idle, resolution);
  return {
    object,
    notes,
    basis: { ...basis, notes: { ...basis.notes, idle } },
    decision,
    action: actionOn(decision, basis, isHeld),
  };
}

/** Nothing renews the floor of a target that cannot be decided, so it returns to the base when it expires. */
function undecided({ object, at, stored }: Gathered, obstacle: Obstacle): Decided {
  const suspension = stored && suspensionAt(stored.overrides, at);
  const why: Obstacle = suspension ? { reason: "suspended", message: explainOverride(suspension, "UTC") } : obstacle;
  const due = obstacle.reason === "opted-out" || hasExpired(readableState(object), at);
  const action = stored && !suspension && due && !pauseOf(object).lowering ? "release" : undefined;
  return { object, decision: asItIs(object, why, at), action, notes: stored?.notes, basis: undefined };
}

/** A target's link, with its feeders decided. */
type Spill = Omit<SpillLink, "feeders"> & { feeders: readonly Feeder[] };

function basisOf(
  facts: Facts,
  notes: Notes,
  overrides: readonly Override[],
  { feeders, warning }: Spill,
  now: Instant,
): Basis {
  const { target, settings, seen, fit } = facts;
  const { annotations, minimum, pause } = target;
  const { wish: own, notes: forecastNotes } = forecastWish(facts, notes, now);
  const load = { wish: own, busy: busyReplicasOf({ ...seen, usual: wishOf(own, settings).usual, settings, now }) };
  const { wish, busy } = withSpill(facts, load, feeders, now);
  const { spending, tally } = spendingOf(notes.idle, {
    settings,
    usual: policyFor(fit.fit?.model, settings).usualIdleHours,
    busy,
    now,
  });
  const raise = manualRaiseOn(target, notes, now);
  // The maximum may have been lowered since.
  const manual = raise && { ...raise, floor: Math.min(raise.floor, settings.scaling.maxReplicas) };
  const keptUntil = forecastNotes.memory || annotations.mode === "observe" ? undefined : expiryOf(minimum, now);
  return {
    ...facts,
    wish,
    plan: wish.reason === "spill-over" ? undefined : fit.fit?.plan,
    busy,
    feeders,
    warnings: warning ? [warning] : [],
    overrides,
    restraints: { pause, idle: spending, manual, keptUntil },
    notes: { ...forecastNotes, idle: tally, manual: raise },
  };
}

/** Decides what to do with one object, and does none of it. Never throws: a failure is a decision too. */
export function decideFloor(gathered: Gathered, spill: Spill): Decided {
  const { object, at, stored, found } = gathered;
  if ("reason" in found) return undecided(gathered, found);
  if (spill.refusal) return undecided(gathered, { reason: "set-aside", message: spill.refusal });
  try {
    if (!stored) throw new Error("Its notes could not be read");
    return decideFrom({ object, notes: stored.notes }, basisOf(found, stored.notes, stored.overrides, spill, at));
  } catch (error) {
    return undecided(gathered, obstacleOf(error));
  }
}
