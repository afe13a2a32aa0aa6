import { firstShortfall, forecastNeeds } from "../../capacity/shortfall.ts";
import { findThroughput } from "../../fleet/fleet.ts";
import { explainSpending } from "../../floor/describe.ts";
import { occurrencesAt } from "../../floor/override.ts";
import { highestHold } from "../../floor/resolve.ts";
import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { HOUR, isoTime, MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind, KINDS } from "../../target/kinds/registry.ts";
import { liveFloor, liveMinimum, maximumField, minimumField, wasReset } from "../../target/minimum.ts";
import { countUsableReplicas } from "../../target/scaling.ts";
import { computeLeadTime } from "../../target/settings.ts";
import type { Minimum } from "../../target/target.ts";
import { countRequiredReplicas } from "../actuators/actuator.ts";
import type { ControllerState } from "../state-store.ts";
import type { Basis } from "../tick/decide.ts";
import type { Written } from "../tick/write.ts";
import type { ServiceEvent } from "./events.ts";

/** KEDA or the HPA creates pods within seconds of a raise. */
const CREATED_WITHIN: Seconds = 3 * MINUTE;
/** Or two lead times, if that is longer. A new GPU node alone can take this long. */
const READY_WITHIN: Seconds = 10 * MINUTE;
/** A deployment may reset the minimum once. Two resets within an hour mean that another writer keeps undoing the floor. */
const FIGHT = { resets: 2, within: HOUR } as const;
/** A shortfall is announced again when it has grown by this factor. */
const WORSE = 1.5;
/** A measurement near the limit comes and goes, so a contradiction is new only after this long without one. */
const ANNOUNCE_AGAIN_AFTER: Seconds = 6 * HOUR;

/** Something to tell the operator: a warning for as long as it lasts, and an event when it begins. */
export interface Concern {
  kind: "no-pods" | "contested" | "shortfall" | "over-budget" | "contradicted" | "advice";
  message: string;
  event?: ServiceEvent | undefined;
}

/** What a check saves for the next tick, and what it has to report. */
type Watched = Partial<ControllerState> & { concern?: Concern };
type Watch = (result: Written, basis: Basis, saved: ControllerState) => Watched;

const watchPods: Watch = ({ after, decision: { at } }, { target, settings, seen: { workload } }, saved) => {
  const live = countRequiredReplicas(liveFloor(after), settings);
  if (!workload || live <= settings.base) return { awaited: undefined };
  const { replicas, readyReplicas } = workload.status;
  const { awaited } = saved;
  // While the floor keeps rising, the wait counts from the oldest raise whose pods are not Ready.
  const unmet = awaited && readyReplicas < Math.min(awaited.floor, live) && awaited.since <= at ? awaited : undefined;
  if (!unmet) {
    // The deadline is fixed at the raise, because stuck pods lengthen the measured lead time as fast as time passes.
    const readyBy = at + Math.max(READY_WITHIN, 2 * computeLeadTime(settings));
    const raised = { floor: live, since: at, dueAt: at + computeLeadTime(settings), readyBy, reported: false };
    return { awaited: readyReplicas < live ? raised : undefined };
  }

  const floor = Math.min(unmet.floor, live);
  const waited = at - unmet.since;
  // A metric, unlike a minimum, is followed only as fast as the HPA's policies allow.
  if (replicas < floor && settings.actuator !== "metric" ? waited < CREATED_WITHIN : at < unmet.readyBy) return {};
  const cause =
    findKind(after).complaint?.(after) ??
    (replicas < floor
      ? "Check KEDA's triggers and the namespace's quota"
      : "Check for pods that are Pending or failing");
  const message = `The floor has been ${floor} or more for ${formatDuration(waited)}, but ${replicas} pods exist and ${readyReplicas} are Ready. ${cause}`;
  const detail = { target: target.id, at: isoTime(at), floor, readyReplicas, message };
  return {
    awaited: { ...unmet, reported: true },
    concern: { kind: "no-pods", message, event: unmet.reported ? undefined : { type: "FloorWithoutPods", detail } },
  };
};

/** An owner that rewrites the whole object also removes the state annotation, so this looks at its backup. */
function wasOverwritten({ live, state }: Minimum, { backup }: ControllerState): boolean {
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

const watchResets: Watch = ({ object, after, decision: { at } }, { target }, saved) => {
  const earlier = saved.resets.filter((time) => Math.abs(at - time) < FIGHT.within);
  // Counted when the floor is raised again, so that one reset counts once however long it stands.
  const reset = wasReset(target.minimum) || wasOverwritten(target.minimum, saved);
  const resets = reset && liveMinimum(after) !== liveMinimum(object) ? [...earlier, at] : earlier;
  if (resets.length < FIGHT.resets) return { resets };
  const { remedy, ...owned } = remedyFor(object);
  const message = `Another writer has put ${minimumField(after)} back ${resets.length} times in the last hour. ${remedy}`;
  const detail = { target: target.id, at: isoTime(at), resets: resets.length, ...owned, message };
  const event = earlier.length < FIGHT.resets ? { type: "FloorContested" as const, detail } : undefined;
  return { resets, concern: { kind: "contested", message, event } };
};

/** Saves the pool's expected shortfall for the next tick's overflow, which is decided before pools are allocated. */
const watchPool: Watch = (_, { poolShortfall: short }) => ({
  pooled: short && { from: short.from, to: short.to, floor: short.needed - short.missing },
});

const watchIdleBudget: Watch = ({ decision: { at, steps } }, { target, constraints: { idle } }, { overBudget }) => {
  const cut = steps?.some(({ cause }) => cause === "idle-budget");
  if (!idle || idle.spent < idle.budget || !(cut || overBudget)) return { overBudget: undefined };
  const message = `${explainSpending(idle)}. The forecast raises no floor until some of them are a day old, or the budget is raised`;
  // A floor that is only observed costs nothing, and must page nobody.
  if (target.annotations.mode === "observe") return { concern: { kind: "advice", message } };
  const detail = { target: target.id, at: isoTime(at), spent: idle.spent, budget: idle.budget, message };
  const event = overBudget ? undefined : { type: "IdleBudgetSpent" as const, detail };
  return { overBudget: true, concern: { kind: "over-budget", message, event } };
};

const watchAnnotations: Watch = ({ decision: { at } }, { target, origins }, { contradictedAt }) => {
  const { name, value: annotated, contradictedBy: measured } = origins.find((each) => each.contradictedBy) ?? {};
  if (!annotated || !measured) return {};
  const annotation = PREFIX + name;
  const message = `${annotation} is ${annotated}, but was measured at ${measured}. Floors still follow the annotation: correct it, or remove it to use the measurement`;
  const detail = { target: target.id, at: isoTime(at), annotation, annotated, measured, message };
  const isNew = Math.abs(at - (contradictedAt ?? 0)) > ANNOUNCE_AGAIN_AFTER;
  const event = isNew ? { type: "AnnotationContradicted" as const, detail } : undefined;
  return { contradictedAt: at, concern: { kind: "contradicted", message, event } };
};

const watchManualRaise: Watch = ({ after, decision: { at } }, { target, settings, saved: { manual } }, saved) => {
  if (!manual) return {};
  const { floor, until } = manual;
  const { base, timezone } = settings;
  const message =
    `Someone set ${minimumField(after)} to ${floor}, above ${PREFIX}base-replicas of ${base}. That stands until ` +
    `${localDateTime(until, timezone)} ${timezone}. To keep it longer: forewarm override hold ${target.id} ${floor} --for 8h --reason WHY`;
  const detail = { target: target.id, at: isoTime(at), floor, until: isoTime(until), message };
  const isNew = saved.manual?.floor !== floor || saved.manual.until <= at;
  return { concern: { kind: "advice", message, event: isNew ? { type: "ManualRaise", detail } : undefined } };
};

const watchHold: Watch = ({ decision: { at, reason, floor } }, { overrides, settings }) => {
  if (reason !== "suspended") return {};
  const held = highestHold(occurrencesAt(overrides, at, computeLeadTime(settings)));
  if (held === 0) return {};
  const message =
    held > floor
      ? `A hold of ${held} is due, but the suspension keeps the floor at ${floor}`
      : `A hold of ${held} is in force, so the floor is kept from expiring during the suspension`;
  return { concern: { kind: "advice", message } };
};

const watchCapacity: Watch = (
  { after, decision: { at } },
  { target, settings, plan, poolShortfall },
  { announced },
) => {
  const throughput = findThroughput(settings);
  const usable = countUsableReplicas(settings.scaling);
  const needs = plan && throughput ? forecastNeeds(plan, throughput, usable, at) : [];
  const shortfall = poolShortfall ?? firstShortfall(needs);
  if (!shortfall) return {};
  const { from, to, needed, missing } = shortfall;
  const pool = poolShortfall?.pool;
  const limit = pool !== undefined ? "pool" : usable < settings.scaling.maxReplicas ? "partitions" : "max-replicas";
  const named = { pool: `pool ${pool}`, partitions: "the number of partitions", "max-replicas": maximumField(after) };
  const message = `Expecting to need ${needed} replicas from ${localDateTime(from, settings.timezone)} ${settings.timezone}, which is ${missing} more than ${named[limit]} allows`;
  if (announced && from <= announced.to && missing < WORSE * announced.missing)
    return { announced: { ...announced, to }, concern: { kind: "shortfall", message } };
  const event: ServiceEvent = {
    type: "CapacityShortfall",
    detail: {
      target: target.id,
      at: isoTime(at),
      limit,
      ...(pool !== undefined && { pool }),
      from: isoTime(from),
      to: isoTime(to),
      neededReplicas: needed,
      missingReplicas: missing,
      message,
    },
  };
  return { announced: { to, missing }, concern: { kind: "shortfall", message, event } };
};

/** Checks what a successful patch cannot show: that pods followed, that the floor stays, and that it will be enough. */
export function watch(result: Written): { saved: Partial<ControllerState>; concerns: Concern[] } {
  const { basis, saved } = result;
  if (!basis || !saved) return { saved: {}, concerns: [] };
  const checks = [
    watchPods,
    watchResets,
    watchCapacity,
    watchPool,
    watchIdleBudget,
    watchAnnotations,
    watchManualRaise,
    watchHold,
  ];
  const watched = checks.map((check) => check(result, basis, saved));
  return {
    saved: Object.assign({}, ...watched.map(({ concern, ...saved }) => saved)),
    concerns: watched.flatMap(({ concern }) => concern ?? []),
  };
}
