import { firstShortfall, forecastNeeds } from "../../capacity/shortfall.ts";
import { explainSpending } from "../../floor/describe.ts";
import { occurrencesAt } from "../../floor/override.ts";
import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { HOUR, isoTime, MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { KINDS, kindOf } from "../../target/kinds/registry.ts";
import { liveFloor, liveMinimum, minimumField, wasReset } from "../../target/minimum.ts";
import { leadTimeOf } from "../../target/settings.ts";
import type { Minimum } from "../../target/target.ts";
import { countRequiredReplicas } from "../actuators/actuator.ts";
import type { BaseNotes, RestraintNotes, WatchNotes } from "../state-store.ts";
import type { Basis } from "../tick/decide.ts";
import type { Written } from "../tick/write.ts";
import type { ServiceEvent } from "./events.ts";

/** KEDA or the HPA creates pods within seconds of a raise. */
const CREATED_WITHIN: Seconds = 3 * MINUTE;
/** Or two lead times, if that is longer. A new GPU node alone can take this long. */
const READY_WITHIN: Seconds = 10 * MINUTE;
/** One reset is a deployment. A second within the hour is a fight. */
const FIGHT = { resets: 2, within: HOUR } as const;
/** A shortfall is announced again when it has grown by this factor. */
const WORSE = 1.5;

/** Something to tell the operator: a warning for as long as it lasts, and an event when it begins. */
export interface Concern {
  kind: "no-pods" | "contested" | "shortfall" | "over-budget" | "advice";
  message: string;
  event: ServiceEvent | undefined;
}

interface Watched {
  notes: Partial<WatchNotes>;
  concern?: Concern;
}

type Watch = (result: Written, basis: Basis, notes: WatchNotes & BaseNotes & RestraintNotes) => Watched;

const watchPods: Watch = ({ after, decision: { at } }, { target, settings, seen: { workload } }, notes) => {
  const live = countRequiredReplicas(liveFloor(after), settings);
  if (!workload || live <= settings.base) return { notes: { awaited: undefined } };
  const { replicas, readyReplicas } = workload.status;
  const { awaited } = notes;
  // A floor that keeps climbing is judged by its oldest step that is still unmet.
  const unmet = awaited && readyReplicas < Math.min(awaited.floor, live) && awaited.since <= at ? awaited : undefined;
  if (!unmet) {
    // Fixed now, because pods that are stuck make the measured lead time grow as fast as the wait.
    const readyBy = at + Math.max(READY_WITHIN, 2 * leadTimeOf(settings));
    return {
      notes: {
        awaited:
          readyReplicas < live
            ? { floor: live, since: at, dueAt: at + leadTimeOf(settings), readyBy, reported: false }
            : undefined,
      },
    };
  }

  const floor = Math.min(unmet.floor, live);
  const waited = at - unmet.since;
  // A metric, unlike a minimum, is followed only as fast as the HPA's policies allow.
  if (replicas < floor && settings.actuator !== "metric" ? waited < CREATED_WITHIN : at < unmet.readyBy)
    return { notes: {} };
  const cause =
    kindOf(after).complaint?.(after) ??
    (replicas < floor
      ? "Check KEDA's triggers and the namespace's quota"
      : "Check for pods that are Pending or failing");
  const message = `The floor has been ${floor} or more for ${formatDuration(waited)}, but ${replicas} pods exist and ${readyReplicas} are Ready. ${cause}`;
  const detail = { target: target.id, at: isoTime(at), floor, readyReplicas, message };
  return {
    notes: { awaited: { ...unmet, reported: true } },
    concern: { kind: "no-pods", message, event: unmet.reported ? undefined : { type: "FloorWithoutPods", detail } },
  };
};

/** An owner that writes the whole object takes the state annotation too, so only the notes show what was there. */
function wasOverwritten({ live, state }: Minimum, { backup }: BaseNotes): boolean {
  return !state && backup !== undefined && wasReset({ live, state: backup.state });
}

function remedyFor({ metadata }: TargetObject): { owner?: string; remedy: string } {
  const [owner] = metadata.ownerReferences ?? [];
  if (!owner) return { remedy: "forewarm doctor shows the GitOps setting that ends the fight" };
  const remedy = KINDS.some(({ name }) => name === owner.kind)
    ? "Move the forewarm.dev annotations to it"
    : "Have it leave the field alone, or use forewarm.dev/actuator: metric";
  return {
    owner: `${owner.kind}/${owner.name}`,
    remedy: `${owner.kind} ${owner.name} owns this object, and overwrites it. ${remedy}`,
  };
}

const watchResets: Watch = ({ object, after, decision: { at } }, { target }, notes) => {
  const earlier = notes.resets.filter((time) => Math.abs(at - time) < FIGHT.within);
  // Counted when the floor is raised again, so that one reset counts once however long it stands.
  const reset = wasReset(target.minimum) || wasOverwritten(target.minimum, notes);
  const resets = reset && liveMinimum(after) !== liveMinimum(object) ? [...earlier, at] : earlier;
  if (resets.length < FIGHT.resets) return { notes: { resets } };
  const { remedy, ...owned } = remedyFor(object);
  const message = `Another writer has put ${minimumField(after)} back ${resets.length} times in the last hour. ${remedy}`;
  const detail = { target: target.id, at: isoTime(at), resets: resets.length, ...owned, message };
  const event = earlier.length < FIGHT.resets ? { type: "FloorContested" as const, detail } : undefined;
  return { notes: { resets }, concern: { kind: "contested", message, event } };
};

/** A pool is shared out after its members are decided, so spilling goes by what the last tick saw coming. */
const watchPool: Watch = (_, { poolShortfall: short }) => ({
  notes: { pooled: short && { from: short.from, to: short.to, floor: short.needed - short.missing } },
});

const watchIdleBudget: Watch = ({ decision: { at, steps } }, { target, restraints: { idle } }, { overBudget }) => {
  const cut = steps?.some(({ cause }) => cause === "idle-budget");
  if (!idle || idle.spent < idle.budget || !(cut || overBudget)) return { notes: { overBudget: undefined } };
  const message = `${explainSpending(idle)}. The forecast raises no floor until some of them are a day old, or the budget is raised`;
  // A floor that is only observed costs nothing, and must page nobody.
  if (target.annotations.mode === "observe")
    return { notes: {}, concern: { kind: "advice", message, event: undefined } };
  const detail = { target: target.id, at: isoTime(at), spent: idle.spent, budget: idle.budget, message };
  const event = overBudget ? undefined : { type: "IdleBudgetSpent" as const, detail };
  return { notes: { overBudget: true }, concern: { kind: "over-budget", message, event } };
};

const watchManualRaise: Watch = ({ after, decision: { at } }, { target, settings, notes: { manual } }, notes) => {
  if (!manual) return { notes: {} };
  const { floor, until } = manual;
  const { base, timezone } = settings;
  const message =
    `Someone set ${minimumField(after)} to ${floor}, above ${PREFIX}base-replicas of ${base}. That stands until ` +
    `${localDateTime(until, timezone)} ${timezone}. To keep it longer: forewarm override hold ${target.id} ${floor} --for 8h --reason WHY`;
  const detail = { target: target.id, at: isoTime(at), floor, until: isoTime(until), message };
  const isNew = notes.manual?.floor !== floor || notes.manual.until <= at;
  return {
    notes: {},
    concern: { kind: "advice", message, event: isNew ? { type: "ManualRaise", detail } : undefined },
  };
};

const watchSuspendedHold: Watch = ({ decision: { at, reason, floor } }, { overrides, settings }) => {
  if (reason !== "suspended") return { notes: {} };
  const acting = occurrencesAt(overrides, at, leadTimeOf(settings));
  const held = Math.max(0, ...acting.map(({ override }) => (override.kind === "hold" ? override.replicas : 0)));
  if (held === 0) return { notes: {} };
  const message =
    held > floor
      ? `A hold of ${held} is due, but the suspension keeps the floor at ${floor}`
      : `A hold of ${held} is in force, so the floor is kept from expiring during the suspension`;
  return { notes: {}, concern: { kind: "advice", message, event: undefined } };
};

const watchCapacity: Watch = ({ decision: { at } }, { target, settings, plan, poolShortfall }, { announced }) => {
  const { throughput, scaling } = settings;
  const needs = plan && throughput ? forecastNeeds(plan, throughput, scaling.maxReplicas, at) : [];
  const shortfall = poolShortfall ?? firstShortfall(needs);
  if (!shortfall) return { notes: {} };
  const { from, to, needed, missing } = shortfall;
  const pool = poolShortfall?.pool;
  const limit = pool === undefined ? "maxReplicaCount" : `pool ${pool}`;
  const message = `Expecting to need ${needed} replicas from ${localDateTime(from, settings.timezone)} ${settings.timezone}, which is ${missing} more than ${limit} allows`;
  if (announced && from <= announced.to && missing < WORSE * announced.missing) {
    return { notes: { announced: { ...announced, to } }, concern: { kind: "shortfall", message, event: undefined } };
  }
  const event: ServiceEvent = {
    type: "CapacityShortfall",
    detail: {
      target: target.id,
      at: isoTime(at),
      ...(pool === undefined ? { limit: "max-replicas" } : { limit: "pool", pool }),
      from: isoTime(from),
      to: isoTime(to),
      neededReplicas: needed,
      missingReplicas: missing,
      message,
    },
  };
  return { notes: { announced: { to, missing } }, concern: { kind: "shortfall", message, event } };
};

const WATCHES = [
  watchPods,
  watchResets,
  watchCapacity,
  watchPool,
  watchIdleBudget,
  watchManualRaise,
  watchSuspendedHold,
];

/** Checks what a successful patch cannot show: that pods followed, that the floor stays, and that it will be enough. */
export function watch(result: Written): { notes: Partial<WatchNotes>; concerns: Concern[] } {
  const { basis, notes } = result;
  if (!basis || !notes) return { notes: {}, concerns: [] };
  const watched = WATCHES.map((check) => check(result, basis, notes));
  return {
    notes: Object.assign({}, ...watched.map((each) => each.notes)),
    concerns: watched.flatMap(({ concern }) => concern ?? []),
  };
}
